"""Likely neighbours, from a Euclidean embedding that serves every family of densities.

A track is placed by its kernels with a few hundred *landmark* tracks (landmark multidimensional scaling). The points
are then cut into cells, and a group of nearby tracks is compared with the points of the cells around it.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._runtime.threads import one_blas_thread, parallel_map
from .._types import Array
from .job import PreparedKernel

EMBEDDING_LANDMARKS = 256
_DIMENSIONS = 64
_LEAST_EIGENVALUE = 1e-6  # as a share of the largest
_UNIT = 0.2, 0.01  # shares of the landmarks' median distance and 99th percentile; the second wins if most are alike
_FARTHEST = 1e3  # in those units; tracks that share no support are put here
_RESIDUAL_WEIGHT = 0.35  # this and the unit gave the best recall on real music
_CELL = 256  # tracks, on average
_LLOYD_STEPS = 4
_POOL = 16384  # points that a group is compared with
_BLOCK = 2048  # tracks that are placed at a time


class Embedding:
    """Places tracks so that their squared distances are near log(1 + d / unit), where d = −log k.

    A point is its coordinates, a 1, and the square of its length. The square includes a share of what the dimensions
    miss, which holds back unusual tracks: they would otherwise seem near to everything.
    """

    def __init__(self, kernel: PreparedKernel, columns: int, rng: np.random.Generator) -> None:
        self._kernel, self._landmarks = kernel, rng.choice(columns, EMBEDDING_LANDMARKS, replace=False)
        among = -kernel.gram(-1, self._landmarks, self._landmarks)
        apart = among[np.isfinite(among) & (among > 0)]
        self._unit = np.max(np.quantile(apart, [0.5, 0.99]) * _UNIT) if apart.size else 1.0
        squares = self._squared_distances(among)
        self._mean = squares.mean(axis=0)
        with one_blas_thread():
            values, vectors = np.linalg.eigh(self._inner_products(squares))
        kept = np.flatnonzero(values > _LEAST_EIGENVALUE * values[-1])[-_DIMENSIONS:]
        self._projection = vectors[:, kept] / np.sqrt(values[kept])

    def points(self, side: int, count: int) -> Array:
        """Those of one side of the kernel, (count, dimensions + 2)."""

        def place(rows: Array) -> Array:
            squares = self._squared_distances(-self._kernel.gram(side, rows, self._landmarks))
            points = self._inner_products(squares) @ self._projection
            missed = squares.mean(axis=1) - self._mean.mean() / 2 - np.square(points).sum(axis=1)
            return _point(points, _RESIDUAL_WEIGHT * missed)

        return np.concatenate(list(parallel_map(place, _blocks(np.arange(count), _BLOCK))))

    def _squared_distances(self, distances: Array) -> Array:
        return np.log1p(np.clip(distances, 0, _FARTHEST * self._unit) / self._unit)

    def _inner_products(self, squares: Array) -> Array:
        centred = squares - self._mean
        return (centred.mean(axis=1, keepdims=True) - centred) / 2


class CellIndex:
    """An embedding's points, in the clusters of a few steps of k-means."""

    def __init__(self, points: Array, rng: np.random.Generator) -> None:
        self._points, count = points, 1 + len(points) // _CELL
        sample = points[rng.permutation(len(points))[: 32 * count]]
        self._centres = _point(sample[:count, :-2])
        for _ in range(_LLOYD_STEPS):
            self._centres = _point(np.array([sample[m, :-2].mean(axis=0) for m in self._sort(sample) if len(m)]))
        self._members = self._sort(points)
        self._sizes = np.array(list(map(len, self._members)))

    def groups(self, queries: Array) -> list[Array]:
        """The indices of `queries`, in small groups that lie together."""
        cells = self._members if queries is self._points else self._sort(queries)
        return [group for cell in cells for group in _blocks(cell, _CELL)]

    def nearest(self, group: Array, count: int) -> Array:
        """For each point of one group, the indices of about the `count` nearest, in no order."""
        distances = _distances(group, self._centres)
        order = (distances - distances.min(axis=1, keepdims=True)).min(axis=0).argsort(kind="stable")
        size = max(_POOL, 4 * count)
        cells = order[: 1 + np.searchsorted(self._sizes[order].cumsum(), size)]
        pool = np.concatenate([self._members[cell] for cell in cells])[:size]
        # With each place in the low bits of its distance, a partition does the work of the far slower argpartition.
        distances, low = _distances(group, self._points[pool]), (1 << (len(pool) - 1).bit_length()) - 1
        bits = distances.view(np.int32)
        bits &= ~low
        bits |= np.arange(len(pool), dtype=np.int32)
        distances.partition(count - 1, axis=1)
        return pool[bits[:, :count] & low]

    def _sort(self, points: Array) -> list[Array]:
        """The indices of the `points` in each cell."""
        nearest = parallel_map(lambda block: _distances(block, self._centres).argmin(axis=1), _blocks(points, _BLOCK))
        cell = np.concatenate(list(nearest))
        order, ends = cell.argsort(kind="stable"), np.bincount(cell, minlength=len(self._centres)).cumsum()
        return [order[start:end] for start, end in pairwise([0, *ends])]


def _point(coordinates: Array, extra: Array | float = 0) -> Array:
    squares = np.square(coordinates).sum(axis=1) + extra
    return np.column_stack([coordinates, np.ones_like(squares), squares]).astype(np.float32)


def _distances(queries: Array, points: Array) -> Array:
    """The squared distances, as one matrix product."""
    return np.hstack([-2 * queries[:, :-2], queries[:, :-3:-1]]) @ points.T


def _blocks(array: Array, size: int) -> Iterator[Array]:
    return (array[start : start + size] for start in range(0, len(array), size))
