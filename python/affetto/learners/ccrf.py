"""The continuous conditional random field of Baltrušaitis, Banda and Robinson (2013).

For one track with base predictions X (T, K), the curve y has a density proportional to exp(−energy):

    energy = Σ_k α_k |y − X_k|² + Σ_m β_m yᵀ L_m y

L_0 is the Laplacian of the edges between neighbouring steps, and L_1, where there are features, that of
their similarities. The weights are one vector, the α and then the β. The density is Gaussian, with
precision 2 (Σα I + Σ β_m L_m), and an exponential family in the weights: the gradient of its negative
log-likelihood is each energy term minus that term's expectation, and the Hessian is the terms' covariance.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import scipy.fft

from .._runtime.threads import one_blas_thread
from .._types import Array

Derivatives = tuple[float, Array, Array]
"""A value, its gradient (W,) and its Hessian (W, W)."""

_NEWTON_STEPS = 200
_BATCH_ENTRIES = 1 << 16


def fit_ccrf(
    predictions: Sequence[Array],
    targets: Sequence[Array],
    features: Sequence[Array] | None = None,
    *,
    penalties: tuple[float, float] = (1e-3, 1e-3),
) -> Array:
    """The non-negative weights, K α and then one or two β, of greatest penalised likelihood.

    Parameters
    ----------
    predictions, targets
        For each track, (T_i, K) predictions by regressors that did not train on it, and the (T_i,) labels.
    features
        (T_i, F) for each track, in units where the similarity is exp(−distance).
    penalties
        λ for α and for β, in (λ / 2) |weights × the targets' variance|².
    """
    from scipy.optimize import nnls  # slow to import, and not needed to predict

    X, y = np.concatenate(predictions), np.concatenate(targets)
    inputs, edges = X.shape[1], 1 if features is None else 2
    error = np.mean((X.mean(axis=1) - y) ** 2)
    variance = y.var() + 1e-6 * error or 1.0
    ridge = np.repeat(penalties, [inputs, edges]) * variance**2
    likelihood = negative_log_likelihood(predictions, targets, features)

    def objective(weights: Array) -> Derivatives:
        value, gradient, hessian = likelihood(weights)
        return value + ridge @ weights**2 / 2, gradient + ridge * weights, hessian + np.diag(ridge)

    weights = np.repeat([1 / inputs, 0], [inputs, edges]) / (2 * (error + 1e-3 * variance))
    with one_blas_thread():
        value, gradient, hessian = objective(weights)
        for _ in range(_NEWTON_STEPS):
            scale = np.sqrt(hessian.diagonal()) + 1e-150
            root = np.linalg.cholesky(hessian / np.outer(scale, scale) + 1e-12 * np.eye(len(scale)))
            goal = root.T @ (weights * scale) - np.linalg.solve(root, gradient / scale)
            step = nnls(root.T, goal)[0] / scale - weights  # Newton's step, kept non-negative
            if -gradient @ step < 1e-12 * len(y):
                return weights
            for length in 0.5 ** np.arange(40):
                trial = weights + length * step
                if trial[:inputs].sum() > 1e-6 * weights[:inputs].sum():
                    derivatives = objective(trial)
                    if derivatives[0] <= value + 1e-4 * length * gradient @ step:
                        break
            else:  # rounding hides any further descent
                return weights
            weights, (value, gradient, hessian) = trial, derivatives
    warnings.warn("the CCRF did not converge; use larger penalties", RuntimeWarning, stacklevel=3)
    return weights


def negative_log_likelihood(
    predictions: Sequence[Array], targets: Sequence[Array], features: Sequence[Array] | None = None
) -> Callable[[Array], Derivatives]:
    """Return a function of the weights that gives the value and two derivatives, without (steps / 2) log 2π."""
    by_length = defaultdict(list)
    for track, target in enumerate(targets):
        by_length[len(target)].append(track)
    if features is None:  # the cosine transform makes the steps independent
        stacks = [
            np.stack([np.column_stack([predictions[i], targets[i]]) for i in tracks]) for tracks in by_length.values()
        ]
        spectra = np.vstack([np.vstack(scipy.fft.dct(stack, axis=1, norm="ortho")) for stack in stacks])
        eigenvalues = np.concatenate([np.tile(_chain_eigenvalues(n), len(t)) for n, t in by_length.items()])
        return partial(_diagonal_terms, np.ascontiguousarray(spectra.T), eigenvalues)
    batches = [
        (
            np.stack([predictions[i] for i in part]),
            np.stack([targets[i] for i in part]),
            np.stack([laplacians(features[i]) for i in part]),
        )
        for length, tracks in by_length.items()
        for part in np.array_split(tracks, min(len(tracks), 1 + len(tracks) * length**2 // _BATCH_ENTRIES))
    ]

    def total(weights: Array) -> Derivatives:
        values, gradients, hessians = zip(*(_dense_terms(*batch, weights) for batch in batches), strict=True)
        return sum(values), np.sum(gradients, axis=0), np.sum(hessians, axis=0)

    return total


def _diagonal_terms(spectra: Array, eigenvalues: Array, weights: Array) -> Derivatives:
    """The likelihood with neighbour edges only. `spectra` holds the K predictions' and the targets' DCTs."""
    X, y, alpha = spectra[:-1], spectra[-1], weights[:-1]
    variance = 0.5 / (alpha.sum() + weights[-1] * eigenvalues)
    mean = 2 * variance * (alpha @ X)
    factors = np.vstack([np.ones_like(X), eigenvalues])  # term j is Σ factors_j (y − centres_j)²
    offsets = np.vstack([mean - X, mean])
    slopes, residual = factors * offsets, y - mean
    value = np.sum(residual**2 / variance + np.log(variance)) / 2
    gradient = factors @ (residual**2 - variance) + 2 * slopes @ residual
    return value, gradient, 2 * (factors * variance**2) @ factors.T + 4 * (slopes * variance) @ slopes.T


def _dense_terms(X: Array, y: Array, edges: Array, weights: Array) -> Derivatives:
    """The likelihood of B tracks of one length: X (B, T, K), y (B, T) and the Laplacians (B, M, T, T)."""
    inputs = X.shape[2]
    precision = _precision(edges, weights)
    covariance = np.linalg.inv(precision)
    mean = covariance @ (2 * X @ weights[:inputs, None])
    residual = y[..., None] - mean
    slopes = np.concatenate([mean - X, (edges @ mean[:, None])[..., 0].mT], axis=2)
    products = np.concatenate([covariance[:, None], covariance[:, None] @ edges], axis=1)
    kind = np.maximum(np.arange(len(weights)) - inputs + 1, 0)  # every α has the identity for its matrix
    squares = np.append(np.sum(residual**2), (residual[:, None] * (edges @ residual[:, None])).sum((0, 2, 3)))
    log_determinant = 2 * np.log(np.linalg.cholesky(precision).diagonal(axis1=1, axis2=2)).sum()
    value = squares[kind] @ weights - log_determinant / 2
    gradient = (squares - np.einsum("bmii->m", products))[kind] + 2 * (slopes * residual).sum((0, 1))
    shape = (*products.shape[:2], -1)
    traces = (products.reshape(shape) @ products.mT.reshape(shape).mT).sum(axis=0)
    return value, gradient, 2 * traces[np.ix_(kind, kind)] + 4 * (slopes.mT @ covariance @ slopes).sum(axis=0)


def predict_ccrf(predictions: Array, weights: Array, features: Array | None = None) -> tuple[Array, Array]:
    """The mean and variance, both (T,), of one track's curve; in time linear in T without features."""
    steps, alpha = len(predictions), weights[: predictions.shape[1]]
    if features is not None:
        covariance = np.linalg.inv(_precision(laplacians(features), weights))
        return covariance @ (2 * predictions @ alpha), covariance.diagonal().copy()
    from scipy.linalg import solve_banded  # slow to import, and the default model has no CCRF

    a, b = alpha.sum(), weights[-1]
    bands = np.repeat([[-b], [a + 2 * b], [-b]], steps, axis=1)
    np.subtract.at(bands[1], [0, -1], b)
    mean = solve_banded((1, 1), bands, predictions @ alpha, check_finite=False)
    root = np.sqrt(a * (a + 4 * b))
    decay = 2 * b / (a + 2 * b + root)  # how much of a step's influence reaches the next one
    echo = 1 + decay ** (2 * np.arange(steps) + 1)
    return mean, echo * echo[::-1] / (2 * root * (1 - decay ** (2 * steps)))


def laplacians(features: Array) -> Array:
    """(2, T, T): the Laplacians of the neighbour edges and of the similarities exp(−distance)."""
    steps = len(features)
    edges = -np.stack([np.eye(steps, k=1) + np.eye(steps, k=-1), np.exp(-step_distances(features))])
    edges[:, range(steps), range(steps)] -= edges.sum(axis=2)
    return edges


def step_distances(features: Array) -> Array:
    """(T, T) Euclidean distances between the steps' (T, F) features."""
    from scipy.spatial.distance import cdist  # slow to import, and only similarity edges need it

    return cdist(features, features)


def _precision(edges: Array, weights: Array) -> Array:
    count, steps = edges.shape[-3:-1]
    return 2 * (weights[:-count].sum() * np.eye(steps) + np.einsum("m,...mij->...ij", weights[-count:], edges))


def _chain_eigenvalues(steps: int) -> Array:
    return 2 - 2 * np.cos(np.pi * np.arange(steps) / steps)
