"""Each track's nearest neighbours under the kernel, without holding the Gram matrix."""

import hashlib
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from .._checks import whole_number
from .._runtime import LOCAL, Runtime
from .._runtime.resources import require_memory
from .._types import Array, Client, Progress, no_progress
from ..densities.batch import Batch, aligned, comparable
from .approximate import Found, is_quicker, search
from .nystrom import draw_landmarks
from .queries import best_tiling
from .settings import KernelSettings, Precision
from .tiles import Tiling

_CHECKED = 24  # tracks on which an approximate search is checked
_LEAST_RECALL = 0.85


def nearest_neighbours(
    a: Batch,
    b: Batch | None = None,
    *,
    k: int = 10,
    exact: bool = True,
    q: float = 0.5,
    steps: int = 10,
    precision: Precision = "double",
    client: Client | None = None,
    progress: Progress = no_progress,
) -> Found:
    """For each density of `a`, find the `k` of `b` with the largest normalised kernel, without holding the matrix.

    Without `b`, the neighbours are the other densities of `a`. The other options are those of `log_gram`.

    With `exact=False`, each density is compared with only several hundred others, so that time grows about linearly.
    The log kernels are exact, but some true neighbours are missed; it warns if a sample shows that to be over 15%.
    This search runs on the calling machine, in double precision. Inputs that are too small to gain, under about 6000
    densities, get the exact search.

    Returns
    -------
    index, log_kernel : ndarray of shape (len(a), k)
        The neighbours and their log kernels, nearest first. With fewer than `k` candidates there are fewer columns.

    Examples
    --------
    >>> index, log_kernel = affetto.nearest_neighbours(tracks, k=2)
    >>> index[0].tolist()
    [1, 2]
    """
    batches, settings = comparable([a] if b is None else [a, b]), KernelSettings(q, steps, True, precision)
    k = min(whole_number(k, "k"), max(0, len(a) - 1) if b is None else len(b))
    require_memory(16 * len(a) * k, f"{k:,} neighbours of {len(a):,} tracks", "ask for fewer")
    runtime = Runtime(client, progress)
    if exact or not is_quicker(batches := aligned(batches), k):
        return _exact(best_tiling(batches, settings, runtime), k)
    return _approximate(batches, k, settings, runtime)


def _approximate(batches: list[Batch], k: int, settings: KernelSettings, runtime: Runtime) -> Found:
    """Copies of a density are searched as one, or they would fill the short lists."""
    symmetric, (first, original) = len(batches) == 1, _originals(batches[-1])
    distinct = [*batches[:-1], batches[-1] if len(first) == len(original) else batches[-1][first]]
    with_itself = k + 1 if symmetric else k
    wanted = min(with_itself, len(first))
    if is_quicker(distinct, wanted):
        found = search(distinct, wanted, settings, runtime.progress)
        _warn_of_misses(distinct, found[1], settings)
    else:
        found = _exact(Tiling([distinct[0], distinct[-1]], settings, runtime), wanted)
    index, value = _with_copies(found, original, with_itself)
    if not symmetric:
        return index, value
    index, value = index[original], value[original]
    others = index != np.arange(len(index))[:, None]
    others[others.all(axis=1), -1] = False  # its own place went to earlier copies
    return index[others].reshape(-1, k), value[others].reshape(-1, k)


def _warn_of_misses(batches: list[Batch], values: Array, settings: KernelSettings) -> None:
    """Search exactly for a few tracks, and compare with the log kernels that were found for them."""
    rows = draw_landmarks(len(values), _CHECKED)
    found = values[rows, 1:] if len(batches) == 1 else values[rows]  # a track finds itself first
    sample = Tiling([batches[0][rows], batches[-1]], replace(settings, precision="double"), LOCAL)
    farthest = _exact(sample, values.shape[1])[1][:, -1:]
    recall = np.mean(found >= farthest - 1e-9 * (1 + abs(farthest)))
    if recall < _LEAST_RECALL:
        warnings.warn(
            f"the approximate search found only about {recall:.0%} of the true neighbours, since these densities are "
            "hard to embed; use the exact search",
            stacklevel=4,
        )


def _originals(batch: Batch) -> tuple[Array, Array]:
    """The first track with each distinct density, and for each track its density's place among those."""
    places: dict[bytes, int] = {}
    digests = (
        hashlib.sha256(b"".join(map(np.ndarray.tobytes, track))).digest() for track in zip(*batch.arrays, strict=True)
    )
    original = np.array([places.setdefault(digest, len(places)) for digest in digests])
    return np.unique(original, return_index=True)[1], original


def _with_copies(found: Found, original: Array, k: int) -> Found:
    """The first `k` tracks of each row, when each distinct density in it gives way to all that have it."""
    sizes, members = np.bincount(original), original.argsort(kind="stable")
    taken = np.diff(np.minimum(sizes[found[0]].cumsum(axis=1), k), prepend=0).ravel()
    starts = (sizes.cumsum() - sizes)[found[0]].ravel() - (taken.cumsum() - taken)
    index = members[starts.repeat(taken) + np.arange(taken.sum())].reshape(-1, k)
    return _first(index, found[1].repeat(taken).reshape(-1, k), k)


def _first(index: Array, value: Array, k: int) -> Found:
    """The `k` nearest of each row, in order. Of equals, the earlier track comes first."""
    if index.shape[1] == k == 1:
        return index, value
    best = np.lexsort((index, -value))[:, :k]  # NaN sorts last
    return np.take_along_axis(index, best, 1), np.take_along_axis(value, best, 1)


def _exact(tiling: Tiling, k: int) -> Found:
    index, value = np.zeros((tiling.shape[0], k), np.int64), np.full((tiling.shape[0], k), np.nan)

    def merge(rows: slice, first_column: int, found: Found) -> None:
        indices, values = found[0] + first_column, found[1]
        if tiling.symmetric or tiling.side < tiling.shape[1]:  # other tiles have these rows too
            indices, values = np.hstack([index[rows], indices]), np.hstack([value[rows], values])
        if tiling.symmetric:
            values[indices == np.arange(rows.start, rows.stop)[:, None]] = np.nan
        index[rows], value[rows] = _first(indices, values, k)

    for tile, found in tiling.map(partial(_best, k + 1 if tiling.symmetric else k, tiling.symmetric)):
        merge(tile.rows, tile.columns.start, found[0])
        if tile.mirrored:
            merge(tile.columns, tile.rows.start, found[1])
    return index, value


def _best(k: int, both_ways: bool, values: Array) -> list[Found]:
    """The k largest of each row of a tile, and then of each column."""
    found = []
    matrices = [values, values.T] if both_ways else [values]
    for matrix in matrices:
        if matrix.shape[1] <= k:
            found.append((np.broadcast_to(np.arange(matrix.shape[1]), matrix.shape), matrix))
        else:
            index = np.argpartition(matrix, -k, axis=1)[:, -k:].copy()
            found.append((index, np.take_along_axis(matrix, index, 1)))
    return found
