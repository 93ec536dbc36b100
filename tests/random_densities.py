"""Random batches of every family, and slow, obviously right kernels between them."""

import itertools

import numpy as np
from numpy.testing import assert_allclose
from scipy.signal import butter, lfilter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import affetto

FAMILIES = ["gaussian-diag", "gaussian-full", "dar", "var", "gmm-diag", "gmm-full", "vq", "markov", "hmm"]
FAMILIES += ["hmm-diag", "hmm-full"]


def simplex(rng, *shape):
    return rng.dirichlet(np.ones(shape[-1]), shape[:-1])


def autocovariances(rng, count, dimension, order):
    length = 30 + 3 * dimension * (order + 1)
    noise = rng.standard_normal((count, length + 1, dimension))
    x = (noise[:, 1:] + 0.7 * np.roll(noise[:, :-1], 1, 2) + 0.3 * noise[:, :-1]) * rng.uniform(0.5, 2, (count, 1, 1))
    return np.stack([x[:, k:].swapaxes(1, 2) @ x[:, : length - k] / length for k in range(order + 1)], 1)


def random_batch(rng, family, count, dimension=3, size=3):
    """`size` is the order, or the most components or states: tracks have fewer too, padded anywhere."""

    def mean(*shape):
        return rng.standard_normal((*shape, dimension))

    def lags(count, order):
        full = autocovariances(rng, count, dimension, order)
        return full.diagonal(0, 2, 3) if family.endswith("diag") or family == "dar" else full

    used = rng.random((count, size)) < 0.7 if size else None
    if size:
        used[np.arange(count), rng.integers(size, size=count)] = True

    def over_used(probability, mask):
        return probability * mask / (probability * mask).sum(-1, keepdims=True)

    if family.startswith("gaussian"):
        return affetto.Gaussians(mean(count), lags(count, 0)[:, 0])
    if family in ("dar", "var"):
        return affetto.Autoregressions(mean(count), lags(count, size))

    def chain():
        start = over_used(simplex(rng, count, size), used)
        return start, over_used(simplex(rng, count, size, size), used[:, None]) * used[..., None]

    if family.startswith(("gmm", "hmm-")):
        covariance = lags(count * size, 0)[:, 0].copy()
        covariance[~used.ravel()] = 0
        covariance = covariance.reshape(count, size, *covariance.shape[1:])
        if family.startswith("hmm"):
            return affetto.GaussianHiddenMarkovModels(*chain(), mean(count, size), covariance)
        return affetto.Mixtures(over_used(simplex(rng, count, size), used), mean(count, size), covariance)
    if family == "vq":
        return affetto.Histograms(simplex(rng, count, dimension))
    if family == "markov":
        return affetto.MarkovChains(simplex(rng, count, dimension), simplex(rng, count, dimension, dimension))
    return affetto.HiddenMarkovModels(*chain(), simplex(rng, count, size, dimension) * used[..., None])


def gaussian_kernel(mean, covariance, other_mean, other_covariance, q):
    """p^q is a multiple of N(m, S/q), and the integral of two Gaussians' product is a Gaussian density."""
    covariances = [np.diag(s) if s.ndim == 1 else s for s in (covariance, other_covariance)]
    logs = [np.linalg.slogdet(2 * np.pi * s / q)[1] - q * np.linalg.slogdet(2 * np.pi * s)[1] for s in covariances]
    return sum(logs) / 2 + multivariate_normal.logpdf(mean, other_mean, sum(covariances) / q)


def stacked(mean, lags):
    lags = [np.diag(lag) if lag.ndim == 1 else lag for lag in lags]
    steps = range(len(lags))
    return np.tile(mean, len(lags)), np.block(
        [[lags[i - j] if i >= j else lags[j - i].T for j in steps] for i in steps]
    )


def path_probabilities(start, transition, steps):
    """Every sequence of steps + 1 states, and its probability."""
    paths = np.array(list(itertools.product(range(len(start)), repeat=steps + 1)))
    return paths, start[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(1)


def joint_probabilities(start, transition, emission, steps):
    """(paths, sequences): the probability of each path of states together with each sequence of codewords."""
    paths, probability = path_probabilities(start, transition, steps)
    sequences = np.array(list(itertools.product(range(emission.shape[1]), repeat=steps + 1)))
    return probability[:, None] * emission[paths[:, None], sequences].prod(2)


def gaussian_hmm_kernel(a, b, q, steps):
    """The sum over every pair of paths that can be taken, in logarithms."""
    paths, logs = [], []
    for start, transition, *_ in (a, b):
        every = path_probabilities(start, transition, steps)[0]
        factors = np.c_[start[every[:, 0]], transition[every[:, :-1], every[:, 1:]]]
        possible = factors.all(axis=1)
        paths.append(every[possible])
        logs.append(q * np.log(factors[possible]).sum(axis=1))
    overlap = np.zeros((len(a[0]), len(b[0])))
    for i, j in itertools.product(*map(np.unique, paths)):
        overlap[i, j] = gaussian_kernel(a[2][i], a[3][i], b[2][j], b[3][j], q)
    return logsumexp(logs[0][:, None] + logs[1] + overlap[paths[0][:, None], paths[1]].sum(axis=2))


def reference_kernel(family, a, b, q, steps):
    """The log kernel between two tracks, each given as its arrays. Sequences and paths are enumerated."""
    if family is affetto.Gaussians:
        return gaussian_kernel(*a, *b, q)
    if family is affetto.Autoregressions:
        return gaussian_kernel(*stacked(*a), *stacked(*b), q)
    if family is affetto.Mixtures:
        pairs = itertools.product(zip(*a, strict=True), zip(*b, strict=True))
        return logsumexp([q * np.log(v * w) + gaussian_kernel(*x, *y, q) for (v, *x), (w, *y) in pairs if v * w])
    if family is affetto.GaussianHiddenMarkovModels:
        return gaussian_hmm_kernel(a, b, q, steps)
    if family is affetto.Histograms:
        return np.log(np.sum((a[0] * b[0]) ** q))
    if family is affetto.MarkovChains:
        return np.log(np.sum((path_probabilities(*a, steps)[1] * path_probabilities(*b, steps)[1]) ** q))
    return np.log((joint_probabilities(*a, steps) ** q).sum(0) @ (joint_probabilities(*b, steps) ** q).sum(0))


def reference_gram(a, b, q=0.5, steps=10, normalize=False):
    rows, columns = (list(zip(*batch.arrays, strict=True)) for batch in (a, b))
    gram = np.array([[reference_kernel(type(a), x, y, q, steps) for y in columns] for x in rows])
    if normalize:
        own = [np.array([reference_kernel(type(a), x, x, q, steps) for x in side]) for side in (rows, columns)]
        gram -= (own[0][:, None] + own[1]) / 2
    return gram


def nearly_singular(rng, family, count, dimension=6, size=2):
    """Fits to frames that lie in a plane, or are very smooth, up to noise of between 1e-4 and 1 of their size."""
    frames = []
    plane = rng.standard_normal((2, dimension))
    for track, noise in enumerate(np.geomspace(1e-4, 1, count)):
        x = rng.standard_normal((400, 2)) @ plane if track % 2 else rng.standard_normal((400, dimension))
        if track % 3 == 0:
            x = lfilter(*butter(6, 0.1), x, axis=0) * np.hanning(400)[:, None]
        frames.append(x + noise * (rng.standard_normal(x.shape) + rng.standard_normal(dimension)))
    estimators = {"gaussian-full": affetto.Gaussian(), "gmm-full": affetto.GMM(size)}
    return (estimators | {"dar": affetto.DAR(size), "var": affetto.VAR(size)})[family].fit_transform(frames)


def assert_single_precision(actual, expected):
    """The documented bound."""
    assert_allclose(actual, expected, rtol=1e-3, atol=1e-3)
