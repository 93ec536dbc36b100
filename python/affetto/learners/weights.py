"""Weights for a sum of kernels, from the evidence of a Gaussian process on the training labels."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from .._types import Array

SPREAD = 1.0
"""Prior standard deviation of a kernel's log weight: with few labels the weights stay near equal."""

MAX_TRACKS = 2000
"""Above this many labelled tracks, a seeded sample of them decides."""

MIN_TRACKS = 8
MAX_STEPS = 8
TOLERANCE = 0.1
"""Steps end when the next one promises less log evidence than this."""

JITTER = 1e-3

_BLOCK = 192  # rows that stay in cache


def kernel_weights(
    kernels: Sequence[Array],
    *,
    values: Array | None = None,
    pairs: Array | None = None,
    weight: Array | None = None,
    groups: Array | None = None,
) -> Array:
    """Weights (V,), positive and summing to 1, for V positive semi-definite (N, N) kernels.

    Give either ratings, `values` (N,) with NaN where missing, or comparisons, `pairs` (M, 2) of winner
    and loser. `weight` has one entry for each rating or comparison. What the tracks of one of `groups`
    (N,) share is set aside, so that a kernel earns little for recognising an artist.
    """
    if not len(kernels):
        raise ValueError("there are no kernels to weigh")
    count = len(kernels[0])
    if any(np.shape(kernel) != (count, count) for kernel in kernels):
        raise ValueError(f"kernels must be square and of one size, not {[np.shape(k) for k in kernels]}")
    if pairs is not None and values is None:
        values, precision = win_rates(count, np.asarray(pairs), weight)
    elif values is not None and pairs is None:
        values = np.asarray(values, np.float64)
        precision = np.ones(count) if weight is None else np.asarray(weight, np.float64)
    else:
        raise ValueError("give either values or pairs")
    if not values.shape == precision.shape == (count,):
        raise ValueError(f"{count} tracks need as many ratings and weights: {values.shape}, {precision.shape}")

    rows = np.flatnonzero(np.isfinite(values) & (precision > 0))
    if len(rows) > MAX_TRACKS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_TRACKS, replace=False))
    if len(kernels) == 1 or len(rows) < MIN_TRACKS or np.ptp(values[rows]) == 0:
        return np.full(len(kernels), 1 / len(kernels))

    parts = np.zeros((len(kernels) + (1 if groups is None else 2), len(rows), len(rows)), np.float32)
    sizes = np.array([np.asarray(kernel).diagonal()[rows].mean(dtype=float) for kernel in kernels])
    sizes[sizes <= 0] = 1
    for part, kernel, size in zip(parts, map(np.asarray, kernels), sizes.tolist(), strict=False):
        for first in range(0, len(rows), _BLOCK):
            block = slice(first, first + _BLOCK)
            among = kernel[block] if len(rows) == count else kernel[rows[block]].take(rows, axis=1, mode="clip")
            np.multiply(among, 1 / size, out=part[block])
    np.fill_diagonal(parts[len(kernels)], precision[rows].mean() / precision[rows])
    if groups is not None:
        labels = np.asarray(groups)[rows]
        parts[-1] = labels[:, None] == labels
    target = (values[rows] - values[rows].mean()) / values[rows].std()
    weights = _part_variances(parts, target.astype(np.float32), len(kernels))[: len(kernels)] / sizes
    return weights / weights.sum()


def win_rates(count: int, pairs: Array, weight: Array | None) -> tuple[Array, Array]:
    """Ratings whose differences fit the comparisons by least squares, and how well each is known."""
    winner, loser = pairs.reshape(-1, 2).astype(np.intp).T
    weight = np.ones(len(winner)) if weight is None else np.asarray(weight, np.float64)
    degree = np.bincount(winner, weight, count) + np.bincount(loser, weight, count)
    values = np.zeros(count)
    for _ in range(30):
        values = (
            np.bincount(winner, weight * (values[loser] + 1), count)
            + np.bincount(loser, weight * (values[winner] - 1), count)
            + values * degree
        ) / (2 * degree + 1)
    return values, degree / (degree + 4)


def _part_variances(parts: Array, target: Array, kernels: int) -> Array:
    """The most probable θ in `target ~ N(0, Σ θ_v parts[v])`, by Newton steps in log θ.

    The Hessian is the average information matrix, which needs no product of two N × N matrices. The
    first `kernels` log variances are drawn towards their mean, and every one weakly towards its start.
    """
    count, size = len(parts), len(target)
    flat = parts.reshape(count, -1)
    root = np.zeros((size, size), np.float32)
    start = np.log(np.where(np.arange(count) < kernels, 1 / kernels, 0.15))
    prior = np.eye(count) / 3**2
    prior[:kernels, :kernels] = (np.eye(kernels) - 1 / kernels) / SPREAD**2 + 1 / (2 * kernels) ** 2
    logs = start.copy()
    for _ in range(MAX_STEPS):
        variances = np.exp(logs).astype(np.float32)
        covariance = (variances @ flat).reshape(size, size)
        covariance.flat[:: size + 1] += JITTER
        _invert_factor(covariance, root)
        solved = root @ (target @ root)
        pulls = variances[:, None] * (parts.reshape(-1, size) @ solved).reshape(count, size)
        information = (whitened := pulls @ root) @ whitened.T / 2 + prior
        traces = flat.dot(np.matmul(root, root.T, out=covariance).ravel())  # `@` keeps the GIL for so short a result
        gradient = (pulls @ solved - variances * traces) / 2 - prior @ (logs - start)
        step = np.linalg.solve(information, gradient)
        logs += step / max(1, np.abs(step).max() / 1.5)
        if step @ gradient / 2 < TOLERANCE:
            break
    return np.exp(logs)


def _invert_factor(matrix: Array, root: Array) -> None:
    """Fill the upper triangle of `root`, so that root rootᵀ is the inverse of `matrix`.

    Halving leaves nearly all the work to matrix products. They release the GIL, which SciPy's LAPACK does not.
    """
    if len(matrix) <= _BLOCK:
        factor, failed = lapack.spotrf(matrix)
        if failed or not np.isfinite(factor.diagonal()).all():
            raise ValueError("the kernels must be finite and positive semi-definite")
        root[:] = lapack.strtri(factor)[0]
        return
    a, b = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    _invert_factor(matrix[a, a], root[a, a])
    shared = root[a, a].T @ matrix[a, b]
    _invert_factor(matrix[b, b] - shared.T @ shared, root[b, b])
    root[a, b] = -(root[a, a] @ shared) @ root[b, b]
