"""A kernel matrix held as explicit features, for sizes where N × N does not fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._names import Names, names_of_columns, names_of_rows
from .._types import Array
from .._units import imbalance

NOT_A_KERNEL = "K is not positive semi-definite; drop the negative part of its spectrum"


@dataclass(frozen=True)
class LowRank:
    """The kernel `features @ features.T`, for when that matrix is too large to hold. The learners take it as K.

    `features` is (N, R), float32 or float64. It may be a data frame, whose index then names the tracks.

    Examples
    --------
    >>> affetto.PairwiseKGLM().fit(affetto.LowRank(np.eye(6, 4)), pairs).coef_.shape
    (4,)
    """

    features: Array

    @staticmethod
    def of(K: "Array | LowRank", span: Array | None = None) -> "LowRank":
        """Features that give back the positive semi-definite `K`, as few as its rank: a pivoted Cholesky.

        With `span`, an index array, only the rows of K that belong to those tracks are given back.
        """
        if isinstance(K, LowRank):
            return K
        from scipy.linalg import lapack, solve_triangular

        span = np.arange(len(K)) if span is None else span
        factor, pivots, rank, _ = lapack.dpstrf(restrict(K, span), lower=True)
        features = np.zeros((len(K), max(rank, 1)))
        order, others = span[pivots - 1], np.setdiff1d(np.arange(len(K)), span)
        features[order, :rank] = np.tril(factor[:, :rank])
        if len(others) and rank:
            shared = K[np.ix_(order[:rank], others)]
            features[others] = solve_triangular(factor[:rank, :rank], shared, lower=True).T
        if np.abs(K[span, span] - np.square(features[span]).sum(axis=1)).max() > 1e-3 * K.diagonal().max():
            raise ValueError(NOT_A_KERNEL)
        return LowRank(features)

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError(
            "a LowRank kernel is not a matrix. PPK gives one above 5000 tracks: for another learner than Affetto's, "
            'set its output to "features", "kernel" or "distance"'
        )

    def __len__(self) -> int:
        return len(self.features)

    def __matmul__(self, vectors: Array) -> Array:
        """The product with (N,) or (N, B) `vectors`: float64, computed in the features' precision."""
        return self.expand(self.project(vectors))

    def project(self, vectors: Array) -> Array:
        """`features.T @ vectors` as float64, with no float64 copy of the features."""
        return (vectors.T.astype(self.features.dtype) @ self.features).T.astype(np.float64)

    def expand(self, weights: Array) -> Array:
        """`features @ weights` as float64, with no float64 copy of the features."""
        return (self.features @ weights.astype(self.features.dtype)).astype(np.float64)

    def is_raw(self) -> bool:
        """Whether a few columns dwarf the rest, as measurements in their own units do.

        No one penalty suits such columns, so whatever tunes a penalty standardises them first.
        """
        return imbalance(self.features) > 1

    def diagonal(self) -> Array:
        return np.einsum("nr,nr->n", self.features, self.features).astype(np.float64)


Kernel = Array | LowRank
"""What the learners take: a dense (N, N) positive semi-definite matrix, or its low-rank form."""


def restrict(K: Kernel, tracks: Array) -> Kernel:
    """The kernel among `tracks`, an index array. Few tracks of a `LowRank` give a matrix, which is then quicker."""
    if not isinstance(K, LowRank):
        return K[tracks].take(tracks, axis=1)
    features = K.features if np.array_equal(tracks, np.arange(len(K))) else K.features[tracks]
    return LowRank(features) if len(tracks) > 2 * features.shape[1] else (dense := features.astype(float)) @ dense.T


def table_of(K: Any) -> Any:
    """What holds a row for each track: the features of a `LowRank`, or else `K` itself."""
    return K.features if isinstance(K, LowRank) else K


def track_names(K: Any) -> Names:
    """The names of the tracks of a kernel that was given as a data frame."""
    names = names_of_rows(table_of(K))
    return names if isinstance(K, LowRank) or isinstance(names, np.ndarray) else names_of_columns(K)
