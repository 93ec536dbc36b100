"""Weights for a sum of kernels, from the evidence of a Gaussian process on the training labels."""

from collections.abc import Sequence

import numpy as np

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
_LEAF = 48  # rows of a matrix that is not worth halving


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

    parts = [np.asarray(kernel) for kernel in kernels]
    if len(rows) < count:
        parts = [part.take(rows, axis=0).take(rows, axis=1, mode="clip") for part in parts]
    parts.append(np.diag((precision[rows].mean() / precision[rows]).astype(np.float32)))
    if groups is not None:
        labels = np.asarray(groups)[rows]
        parts.append(labels[:, None] == labels)
    parts = [np.ascontiguousarray(part, np.float32) for part in parts]
    target = (values[rows] - values[rows].mean()) / values[rows].std()
    weights = _part_variances(parts, target.astype(np.float32), len(kernels))[: len(kernels)]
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


def _part_variances(parts: list[Array], target: Array, kernels: int) -> Array:
    """The most probable θ in `target ~ N(0, Σ θ_v parts[v])`, by Newton steps in log θ.

    The Hessian is the average information matrix, which needs no product of two N × N matrices. The
    first `kernels` log variances are drawn towards their mean, and every one weakly towards its start.
    """
    count, size = len(parts), len(target)
    scales = np.array([part.diagonal().mean(dtype=float) for part in parts])
    scales[(scales <= 0) | (np.arange(count) >= kernels)] = 1
    root, covariance = np.zeros((2, size, size), np.float32)
    start = np.log(np.where(np.arange(count) < kernels, 1 / kernels, 0.15))
    prior = np.eye(count) / 3**2
    prior[:kernels, :kernels] = (np.eye(kernels) - 1 / kernels) / SPREAD**2 + 1 / (2 * kernels) ** 2
    logs = start.copy()
    for _ in range(MAX_STEPS):
        variances = (np.exp(logs) / scales).astype(np.float32)
        for first in range(0, size, _BLOCK):
            rows = slice(first, first + _BLOCK)
            total = np.multiply(parts[0][rows], variances[0], out=covariance[rows])
            for part, variance in zip(parts[1:], variances[1:], strict=True):
                total += part[rows] * variance
        covariance.flat[:: size + 1] += JITTER
        _invert_factor(covariance, root)
        solved = root @ (target @ root)
        pulls = variances[:, None] * np.array([part @ solved for part in parts])
        information = (whitened := pulls @ root) @ whitened.T / 2 + prior
        inverse = np.matmul(root, root.T, out=covariance)
        traces = np.array([np.vecdot(part, inverse).sum() for part in parts])
        gradient = (pulls @ solved - variances * traces) / 2 - prior @ (logs - start)
        step = np.linalg.solve(information, gradient)
        logs += step / max(1, np.abs(step).max() / 1.5)
        if step @ gradient / 2 < TOLERANCE:
            break
    return np.exp(logs) / scales


def _invert_factor(matrix: Array, root: Array) -> None:
    """Fill the upper triangle of `root`, so that root rootᵀ is the inverse of `matrix`.

    Halving leaves nearly all the work to NumPy's matrix products. SciPy's LAPACK would hold the GIL, and its threads
    would fight with NumPy's.
    """
    if len(matrix) <= _LEAF:
        try:
            root[:] = np.linalg.inv(np.linalg.cholesky(matrix, upper=True))
        except np.linalg.LinAlgError:
            root[:] = np.nan
        if not np.isfinite(root).all():
            raise ValueError("the kernels must be finite and positive semi-definite")
        return
    a, b = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    _invert_factor(matrix[a, a], root[a, a])
    shared = root[a, a].T @ matrix[a, b]
    _invert_factor(matrix[b, b] - shared.T @ shared, root[b, b])
    root[a, b] = -(root[a, a] @ shared) @ root[b, b]
