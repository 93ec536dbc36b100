"""Regression by the mean of the nearest training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._types import Array
from .folds import fold_masks

COUNTS = (1, 3, 10, 30, 100, 300)
"""The numbers of neighbours that are searched."""

_BLOCK_ENTRIES = 1 << 21


@dataclass(frozen=True)
class Neighbours:
    """Training `rows` (N, F), their `targets` (N, outputs), and how many to average for each output."""

    rows: Array
    targets: Array
    counts: Array

    def predict(self, X: Array) -> Array:
        """(rows, outputs) for the (rows, F) `X`."""
        means = neighbour_means(self.rows, self.targets, X, self.counts.tolist())
        return means.diagonal(axis1=1, axis2=2).copy()


def neighbour_means(rows: Array, targets: Array, X: Array, counts: Sequence[int]) -> Array:
    """(len(X), len(counts), outputs): the mean target of each count of nearest rows, or of all if fewer."""
    sizes = np.minimum(counts, len(rows))
    centre = rows.mean(axis=0)
    rows, most = rows - centre, int(sizes.max())
    half_squares = np.vecdot(rows, rows) / 2
    means = []
    for block in np.array_split(X, 1 + len(X) * len(rows) // _BLOCK_ENTRIES):
        distance = half_squares - (block - centre) @ rows.T  # in the order of the squared distances
        nearest = np.argpartition(distance, most - 1, axis=1)[:, :most]
        nearest = np.take_along_axis(nearest, np.take_along_axis(distance, nearest, 1).argsort(axis=1), 1)
        means.append(np.cumsum(targets[nearest], axis=1)[:, sizes - 1] / sizes[:, None])
    return np.concatenate(means)


def search_count(X: Array, Y: Array, folds: Array) -> tuple[Array, Array]:
    """For each column of `Y`, the count with the least squared error on `folds`; and the held-out means."""
    held_out = np.empty((len(X), len(COUNTS), Y.shape[1]))
    for test in fold_masks(folds):
        held_out[test] = neighbour_means(X[~test], Y[~test], X[test], COUNTS)
    best = ((held_out - Y[:, None]) ** 2).sum(axis=0).argmin(axis=0)
    return np.array(COUNTS)[best], held_out[:, best, range(Y.shape[1])]
