"""Nearest neighbours from a few hundred kernels a track.

A short list (see shortlist.py) is ranked by the exact kernel. Then each track tries its neighbours' neighbours, as in
NN-descent, which finds most of what the embedding has misplaced.
"""

from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np

from .._runtime.threads import parallel_map
from .._types import Array, Progress
from ..densities import Batch
from .job import PreparedKernel
from .settings import KernelSettings
from .shortlist import EMBEDDING_LANDMARKS, CellIndex, Embedding

Found = tuple[Array, Array]
"""Indices and log kernels, both (N, k), nearest first."""

_LISTED = 128  # tracks in a short list, beside two for each neighbour that is wanted
_FOLLOWED = 20  # neighbours whose own neighbours are tried
_LINKS = 20  # of those, in each direction
_ROUNDS = 3
_NONE = -1


def is_quicker(batches: list[Batch], k: int) -> bool:
    """Whether the search is likely to be well ahead of the exact one."""
    cost = EMBEDDING_LANDMARKS + 8 * _listed(k)  # for each track, in pairs of a Gram matrix
    rows, columns = len(batches[0]), len(batches[-1])
    return rows * columns > 2 * cost * (rows + columns)


def search(batches: list[Batch], k: int, settings: KernelSettings, progress: Progress) -> Found:
    """For each track of the first batch, about the `k` nearest of the last. A single batch's tracks find themselves."""
    kernel, rng = PreparedKernel(batches, settings.q, settings.steps), np.random.default_rng(0)
    stages, done = len(batches) * (1 + _ROUNDS), count()
    embedding = Embedding(kernel, len(batches[-1]), rng)
    points = embedding.points(-1, len(batches[-1]))
    cells = CellIndex(points, rng)

    def over(groups: list[Array], width: int, work: Callable[[Array], Found]) -> Found:
        rows, stage = sum(map(len, groups)), next(done)
        index, value = np.empty((rows, width), np.int64), np.empty((rows, width))
        for number, (group, found) in enumerate(zip(groups, parallel_map(work, groups), strict=True), 1):
            index[group], value[group] = found
            progress("neighbours", stage * 100 + 100 * number // len(groups), stages * 100)
        return index, value

    def descend(side: int, queries: Array, k: int, links: Array | None) -> Found:
        groups, width = cells.groups(queries), max(k, _FOLLOWED, _LINKS)

        def first(rows: Array) -> Found:
            listed = cells.nearest(queries[rows], _listed(k))
            if links is None:
                listed = np.c_[rows, np.where(listed == rows[:, None], _NONE, listed)]
            return _best(listed, kernel.pairs(side, rows, listed), width)

        found, followed = over(groups, width, first), np.empty((len(queries), 0), np.int64)
        for _ in range(_ROUNDS):
            follow = partial(_follow, partial(kernel.pairs, side), _links(found) if links is None else links)
            found, followed = over(groups, width, partial(follow, found, followed)), found[0][:, :_FOLLOWED]
        return found

    found = descend(-1, points, k if len(batches) == 1 else _LINKS, None)
    if len(batches) > 1:
        found = descend(0, embedding.points(0, len(batches[0])), k, _links(found))
    return found[0][:, :k], found[1][:, :k]


def _listed(k: int) -> int:
    return _LISTED + 2 * k


def _best(index: Array, value: Array, k: int) -> Found:
    # NaN would sort last too, but NumPy's fast sort does not take it.
    best = np.argsort(np.nan_to_num(-value, copy=False, nan=np.inf), axis=1)[:, :k]
    return np.take_along_axis(index, best, 1), np.take_along_axis(value, best, 1)


def _links(found: Found) -> Array:
    """Each track's nearest, and tracks that have it among theirs: (N, 2 `_LINKS`)."""
    index = found[0][:, :_LINKS]
    places = np.arange(index.size)  # down the columns, so that a nearer rank comes first
    by_target = np.sort(index.ravel("F") * index.size + places)
    sizes = np.bincount(index.ravel(), minlength=len(index))
    sources = by_target.take((sizes.cumsum() - sizes)[:, None] + np.arange(_LINKS), mode="clip") % len(index)
    return np.c_[index, np.where(np.arange(_LINKS) < sizes[:, None], sources, _NONE)].astype(np.int32)


def _follow(pairs: Callable[[Array, Array], Array], links: Array, found: Found, followed: Array, rows: Array) -> Found:
    """Improve what `rows` have found, by the links of their neighbours but those that were `followed` before."""
    index, value = (array[rows] for array in found)
    leads = index[:, :_FOLLOWED]
    offered = links[leads]
    offered[(leads[..., None] == followed[rows, None]).any(axis=2)] = _NONE
    # Doubled, with 1 added to the offered, so that a track which is already held sorts before its repeats.
    keys = np.sort(np.c_[2 * index, 2 * offered.reshape(len(rows), -1) + 1].astype(np.int32), axis=1)
    tracks = keys >> 1
    tracks[keys & 1 == 0] = _NONE
    tracks[:, 1:][keys[:, 1:] >> 1 == keys[:, :-1] >> 1] = _NONE
    return _best(np.c_[index, tracks], np.c_[value, pairs(rows, tracks)], index.shape[1])
