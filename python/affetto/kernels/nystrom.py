"""The Nyström form of a kernel: explicit features from each track's kernel with a few landmarks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from .._runtime.resources import require_memory
from .._types import Array

LANDMARKS = 1024
"""How many are drawn when there are too many tracks to keep them all."""

CHUNK = 1536
"""How many kernel rows are computed at a time."""

_DAMPING = 1e-7  # of the largest eigenvalue: the rounding of a float32 kernel
_INDEFINITE_DAMPING = 0.05  # of the size of the most negative eigenvalue


def landmark_order(n_tracks: int, seed: int = 0) -> Array:
    """The indices of all tracks, in the random order in which they are drawn as landmarks."""
    return np.random.default_rng(seed).permutation(n_tracks)


def draw_landmarks(n_tracks: int, count: int, seed: int = 0) -> Array:
    """The sorted indices of the first `count` tracks in `landmark_order`, or of all."""
    return np.sort(landmark_order(n_tracks, seed)[:count])


def feature_basis(kernel: Array, flip: bool = False) -> Array:
    """The (L, R) matrix that turns kernel rows against L landmarks into features; `kernel` is the landmarks' own.

    Negative eigenvalues are dropped, or with `flip` made positive. Those near 0 are damped, because a new track's
    row need not be small along their vectors, and its features would explode. An indefinite kernel needs more of that.
    """
    kernel = kernel.astype(np.float64, copy=False)
    least = _DAMPING * abs(kernel).sum(axis=1).max()  # that sum is near the largest eigenvalue
    if (basis := inverse_factor(kernel, least, ridge=least)) is not None:  # nothing to drop
        return basis
    values, vectors = np.linalg.eigh(kernel)
    values = abs(values) if flip else values
    kept = values > least / 100
    return vectors[:, kept] / np.sqrt(values[kept] + least + _INDEFINITE_DAMPING * max(0, -values.min()))


def inverse_factor(matrix: Array, least: float, ridge: float = 0.0) -> Array | None:
    """B with B Bᵀ = (`matrix` + `ridge` I)⁻¹, by Cholesky; or None unless the matrix's eigenvalues are over `least`."""
    from scipy.linalg import lapack

    identity = np.eye(len(matrix))
    if lapack.dpotrf(matrix - least * identity, overwrite_a=True)[1]:
        return None
    return lapack.dtrtri(lapack.dpotrf(matrix + ridge * identity, overwrite_a=True)[0], overwrite_c=True)[0]


def nystrom_features(chunks: Iterable[Array], n_tracks: int, basis: Array, dtype: DTypeLike = np.float32) -> Array:
    """The (N, R) features of tracks whose kernel rows arrive in `chunks`, so that the rows are never all held."""
    size = 1.5 * np.dtype(dtype).itemsize * n_tracks * basis.shape[1]  # with room for a learner's working copy
    require_memory(size, f"learning on {n_tracks:,} tracks with {len(basis):,} landmarks", "use fewer landmarks")
    features, done = np.empty((n_tracks, basis.shape[1]), dtype), 0
    for rows in chunks:
        basis = basis.astype(rows.dtype, copy=False)
        np.matmul(rows, basis, out=features[done : done + len(rows)])
        done += len(rows)
    return features
