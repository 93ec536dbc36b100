"""Comparisons as a graph over tracks, their logistic likelihood, and the checks of a learner's input."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._checks import check_pairs
from .._names import Names, match_columns, match_rows, names_of_rows
from .._types import Array
from .._units import imbalance
from ..kernels.lowrank import Kernel, LowRank

_BLOCK = 256
_MOST_IMBALANCE = 1e6  # if columns differ in size by more, rounding in β swamps the small ones
_SMALL = 2**21  # float32 features up to this size are cheap to copy, and a small γ needs the precision


def incidence(pairs: Array, n_tracks: int) -> sparse.csr_array:
    """The sparse (M, N) matrix that turns scores into margins: the winner's score minus the loser's."""
    signs = np.tile([1.0, -1.0], len(pairs))
    return sparse.csr_array((signs, pairs.flatten(), np.arange(0, pairs.size + 1, 2)), (len(pairs), n_tracks))


def laplacian(differences: sparse.csr_array, edge_weight: Array) -> sparse.csr_array:
    """The graph's (N, N) Laplacian. Weighted by `curvature`, it is the loss's Hessian in the scores."""
    return (differences.T @ (sparse.diags_array(edge_weight) @ differences)).tocsr()


def win_chance(margin: Array) -> Array:
    """The logistic function: the chance of winning, for a track that leads by `margin`."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-margin))


def log_loss(margin: Array) -> Array:
    """−log `win_chance`, without overflow."""
    return np.maximum(-margin, 0) + np.log1p(np.exp(-np.abs(margin)))


def curvature(margin: Array) -> Array:
    """The second derivative of `log_loss`."""
    odds = np.exp(-np.abs(margin))
    return odds / (1 + odds) ** 2


def check_comparisons(pairs: ArrayLike, weight: ArrayLike | None, n_tracks: int) -> tuple[Array, Array]:
    """Check the comparisons, and return the (M, 2) pairs and their (M,) weights."""
    rows, pairs = names_of_rows(pairs), check_pairs(pairs, n_tracks)
    if (same := pairs[:, 0] == pairs[:, 1]).any():
        row = same.argmax()
        raise ValueError(f"pairs, row {row}: track {pairs[row, 0]} is compared with itself")
    weight = np.ones(len(pairs)) if weight is None else check_vector(weight, len(pairs), "weight", rows)
    if (weight < 0).any():
        raise ValueError(f"weight, row {weight.argmin()}: {weight.min()} is negative")
    if not weight.any():
        raise ValueError("there are no comparisons to learn from")
    return pairs, weight


def check_vector(values: ArrayLike, length: int, name: str, rows: Names = None) -> Array:
    """`values` as a finite float64 array of shape (length,), in the order of `rows` if it has names too."""
    values = np.asarray(match_rows(values, rows, name), np.float64)
    if values.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},); got {values.shape}")
    if not (finite := np.isfinite(values)).all():
        raise ValueError(f"{name}, row {finite.argmin()}: not a finite number")
    return values


def check_rows(rows: ArrayLike, name: str) -> Array:
    """`rows` as a finite float32 or float64 matrix with a row for each track."""
    rows = np.asarray(rows)
    if rows.ndim != 2:
        raise ValueError(f"{name} must be a matrix with a row for each track; got shape {rows.shape}")
    if rows.dtype != np.float32:
        rows = rows.astype(np.float64, copy=False)
    if not (rows.flags.c_contiguous or rows.flags.f_contiguous):
        rows = rows.copy()
    for first in range(0, len(rows), _BLOCK):
        if not (finite := np.isfinite(rows[first : first + _BLOCK]).all(axis=1)).all():
            raise ValueError(f"{name}, track {first + finite.argmin()}: holds a NaN or an infinity")
    return rows


def check_kernel(K: ArrayLike | LowRank) -> Kernel:
    """`K` as a finite, symmetric float64 matrix or a finite `LowRank`."""
    if isinstance(K, LowRank):
        features = check_rows(K.features, "features")
        if (factor := imbalance(features)) > _MOST_IMBALANCE:
            raise ValueError(f"features: some columns are {factor:.0e} times larger than the rest; standardise them")
        return LowRank(features if features.size > _SMALL else features.astype(np.float64, copy=False))
    K = check_rows(match_columns(K, names_of_rows(K), "K"), "K").astype(np.float64, copy=False)
    if K.shape[0] != K.shape[1] or not K.size:
        raise ValueError(f"K must be a square (N, N) kernel matrix of at least two tracks; got {K.shape}")
    if not K.diagonal().any() and K.min() < 0:
        raise ValueError("K has a diagonal of zeros, like a log Gram matrix; PPK makes a kernel from densities")
    if K.diagonal().min() < -1e-8 * abs(K.diagonal()).max():
        raise ValueError(f"K, track {K.diagonal().argmin()}: the diagonal is negative, so K is not a kernel")
    probe = np.cos(np.arange(len(K)))
    asymmetry = np.abs(K @ probe - probe @ K)
    if asymmetry.max() > 1e-5 * np.sqrt(len(K)) * K.diagonal().max():
        raise ValueError(f"K, track {asymmetry.argmax()}: its row and its column differ; K must be symmetric")
    return K


def renumber(pairs: Array) -> tuple[Array, Array]:
    """The tracks that `pairs` name, and the pairs as indices into those."""
    tracks, ends = np.unique(pairs, return_inverse=True)
    return tracks, ends.reshape(-1, 2)
