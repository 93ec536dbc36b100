"""Seeded frames and densities for the benchmarks."""

import numpy as np
from scipy.signal import lfilter

import affetto
from affetto._types import Array
from affetto.densities import Batch

FAMILIES = ["gaussian-diag", "gaussian-full", "dar", "var", "gmm-diag", "gmm-full", "vq", "markov", "hmm"]
FAMILIES += ["hmm-diag", "hmm-full"]
SIZES = {"dar": 10, "var": 4, "gmm-diag": 8, "gmm-full": 8, "vq": 1024, "markov": 32, "hmm": 8}
SIZES |= {"hmm-diag": 8, "hmm-full": 8}


def frames(count: int, length: int = 2583, dimension: int = 20) -> list[Array]:
    """Tracks that wander among a few clusters, by default as long as 30 s of MFCCs."""
    rng = np.random.default_rng(0)

    def track() -> Array:
        centres = rng.standard_normal((6, dimension))[rng.integers(6, size=length // 20 + 1)]
        noise = lfilter([0.6], [1, -0.8], rng.standard_normal((length, dimension)), axis=0)
        return (centres.repeat(20, axis=0)[:length] + noise).astype(np.float32)

    return [track() for _ in range(count)]


def distinct(batch: Batch, count: int) -> Batch:
    """`count` tracks drawn from `batch`, with their means or first probabilities scattered."""
    rng = np.random.default_rng(0)
    arrays = dict(zip(batch.axes, batch[rng.integers(len(batch), size=count)].arrays, strict=True))
    name = "mean" if "mean" in arrays else next(iter(arrays))
    arrays[name] = arrays[name] * rng.uniform(0.5, 1.5, arrays[name].shape)
    if name != "mean":
        arrays[name] /= arrays[name].sum(axis=1, keepdims=True)
    return batch.unchecked(*arrays.values())


def densities(family: str, count: int, dimension: int = 20, size: int | None = None) -> Batch:
    """`size` is the order, or the number of components, codewords or states. A discrete HMM has 16 codewords."""
    rng, size = np.random.default_rng(0), size or SIZES.get(family, 0)

    def simplex(*shape: int) -> Array:
        return rng.dirichlet(np.ones(shape[-1]), shape[:-1])

    def fitted(estimator: object, count: int, order: int = 0) -> Batch:
        distinct = estimator.fit_transform(frames(min(count, 256), 100 + 3 * dimension * (order + 1), dimension))
        return distinct[rng.permutation(count) % len(distinct)]

    match family.split("-"):
        case ["gaussian", covariance]:
            return fitted(affetto.Gaussian(covariance), count)
        case ["dar" | "var"]:
            return fitted((affetto.DAR if family == "dar" else affetto.VAR)(size), count, size)
        case ["gmm", covariance]:
            parts = fitted(affetto.Gaussian(covariance), count * size).arrays
            return affetto.Mixtures(simplex(count, size), *(a.reshape(count, size, *a.shape[1:]) for a in parts))
        case ["hmm", covariance]:
            weight, *states = densities(f"gmm-{covariance}", count, dimension, size).arrays
            return affetto.GaussianHiddenMarkovModels(weight, simplex(count, size, size), *states)
        case ["vq"]:
            return affetto.Histograms(simplex(count, size))
        case ["markov"]:
            return affetto.MarkovChains(simplex(count, size), simplex(count, size, size))
    return affetto.HiddenMarkovModels(simplex(count, size), simplex(count, size, size), simplex(count, size, 16))
