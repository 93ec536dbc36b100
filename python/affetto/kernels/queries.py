"""A few tracks against many. The many are prepared once, and that work is kept for as long as their batch lives."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .._runtime import Runtime
from .._runtime.resources import require_memory
from .._runtime.threads import Result, parallel_map, stop_if_abandoned
from .._types import Array
from ..densities.batch import Batch, is_frozen, widest
from . import single
from .job import checked_gram, may_underflow, prepared
from .records import native_kernel, safe_run
from .settings import KernelSettings
from .tiles import LONGEST_SIDE, SIDE_BYTES, Tile, Tiling

_FEW, _MANY = 100, 500  # tracks
_FEW_FOR_SINGLE = 80  # up to here, what is kept in double precision beats preparing again in single
_ROOM = 4  # the free memory that is needed, as a multiple of what is kept


class _Kept(NamedTuple):
    settings: KernelSettings
    width: int  # components or states
    records: Array
    offset: Array
    run: int
    may_underflow: bool


# An entry is replaced whole and never changed, so threads need no lock.
_kept: WeakKeyDictionary[Batch, _Kept] = WeakKeyDictionary()


def best_tiling(batches: list[Batch], settings: KernelSettings, runtime: Runtime) -> Tiling:
    """The quickest way to the matrix between comparable batches."""
    few, many = min(batches, key=len), max(batches, key=len)
    is_query = 0 < len(few) <= _FEW and len(many) >= _MANY and runtime.client is None
    if is_query and settings.precision == "single" and len(few) > _FEW_FOR_SINGLE:
        is_query = not single.is_quicker(batches, native_kernel([few], settings.q, settings.steps))
    kept = _keep(many, replace(settings, precision="double"), widest(batches)) if is_query else None
    return Tiling(batches, settings, runtime) if kept is None else _Strips(batches, runtime, kept)


def _keep(batch: Batch, settings: KernelSettings, width: int) -> _Kept | None:
    """None for a batch that could change, is on disk, or is too large to hold twice."""
    if not is_frozen(batch):
        return None
    if (kept := _kept.get(batch)) and kept.settings == settings and kept.width >= width:
        return kept
    del kept
    _kept.pop(batch, None)
    try:
        require_memory(_ROOM * len(batch) * batch[:1].padded(width).nbytes, "keeping the tracks ready", "")
    except MemoryError:
        return None
    kept = _kept[batch] = _prepare(batch, settings, width)
    return kept


def _prepare(batch: Batch, settings: KernelSettings, width: int) -> _Kept:
    """In parts, so that the temporary arrays are small."""
    run, size = safe_run(batch), 1 + SIDE_BYTES // batch[:1].padded(width).nbytes
    kernel = native_kernel([batch[:0].padded(width)], settings.q, settings.steps, run)
    records, offset = np.empty((len(batch), kernel.record_size)), np.empty(len(batch))

    def fill(first: int) -> None:
        part = slice(first, first + size)
        records[part], offset[part], _ = prepared(batch[part].padded(width), kernel, settings, first=first)

    list((parallel_map if size < len(batch) else map)(fill, range(0, len(batch), size)))
    return _Kept(settings, width, records, offset, run, may_underflow([batch], settings.q))


class _Strips(Tiling):
    """Tiles of all the few tracks and a stretch of the many, each computed on all cores."""

    def __init__(self, batches: list[Batch], runtime: Runtime, kept: _Kept) -> None:
        super().__init__(batches, kept.settings, runtime)
        settings, few = kept.settings, min(batches, key=len)
        self.side = LONGEST_SIDE**2 // len(few)
        self._kept, self._few_first = kept, few is batches[0]
        few = few.padded(kept.width)
        self._kernel = native_kernel([few], settings.q, settings.steps, kept.run)
        self._few = prepared(few, self._kernel, settings)
        self._may_underflow = kept.may_underflow or may_underflow([few], settings.q)

    def whole(self) -> Array:
        return self._values(slice(None), partial(self.runtime.progress, "kernel"))

    def map(self, reduce: Callable[[Array], Result], skip: int = 0) -> Iterator[tuple[Tile, Result]]:
        for done, tile in enumerate(list(self)[skip:], skip + 1):
            yield tile, reduce(self._values(tile.columns if self._few_first else tile.rows, stop_if_abandoned))
            self.runtime.progress("kernel", done, len(self))

    def _values(self, stretch: slice, report: Callable[[int, int], None]) -> Array:
        many = self._kept.records[stretch], self._kept.offset[stretch], None
        sides = [self._few, many] if self._few_first else [many, self._few]
        return checked_gram(self._kernel, sides, self.settings, self._may_underflow, report)
