"""A Gram matrix as independent tiles, for results that go to disk, to neighbours or to a cluster."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._runtime import Runtime
from .._runtime.threads import Result, stop_if_abandoned
from .._types import Array
from ..densities import Batch
from ..densities.batch import aligned
from .job import gram_block
from .settings import KernelSettings

LONGEST_SIDE = 1920  # 29 MB of values, which malloc still reuses
_SHORTEST_SIDE = 192
SIDE_BYTES = 4 << 20  # of densities; a large density makes a slow kernel, and so gets a small tile


class Tile(NamedTuple):
    rows: slice
    columns: slice
    mirrored: bool
    """Whether its transpose is part of the matrix too."""


class Tiling:
    """The tiles between two batches, or the upper triangle of one, in an order fixed by their shapes."""

    def __init__(self, batches: list[Batch], settings: KernelSettings, runtime: Runtime) -> None:
        self.batches, self.settings, self.runtime = batches, settings, runtime
        self.shape = len(batches[0]), len(batches[-1])
        self.symmetric = len(batches) == 1
        self._track_bytes = 8 * max(sum(math.prod(array.shape[1:]) for array in each.arrays) for each in batches)
        fitting = SIDE_BYTES // self._track_bytes
        self.side = max(_SHORTEST_SIDE, min(LONGEST_SIDE, fitting, max(self.shape) // 4) // 48 * 48)

    def __len__(self) -> int:
        down, across = (-(-size // self.side) for size in self.shape)
        return down * (down + 1) // 2 if self.symmetric else down * across

    def __iter__(self) -> Iterator[Tile]:
        side, (height, width) = self.side, self.shape
        for top in range(0, height, side):
            for left in range(top if self.symmetric else 0, width, side):
                rows, columns = slice(top, min(top + side, height)), slice(left, min(left + side, width))
                yield Tile(rows, columns, self.symmetric and left != top)

    def whole(self) -> Array:
        """The matrix in float64. It is one block, unless that would copy a large batch for only a few tracks."""
        lopsided = min(self.shape) <= _SHORTEST_SIDE < max(self.shape) // 4
        lopsided &= self._track_bytes * max(self.shape) > 4 * SIDE_BYTES
        if self.runtime.client is None and not lopsided:
            return gram_block(aligned(self.batches), self.settings, partial(self.runtime.progress, "kernel"))
        return self.fill(np.empty(self.shape))

    def fill(self, out: Array) -> Array:
        """Write the whole matrix into `out`, and return that."""
        for tile, values in self.map(partial(np.asarray, dtype=out.dtype)):
            out[tile.rows, tile.columns] = values
            if tile.mirrored:
                out[tile.columns, tile.rows] = values.T
        return out

    def map(self, reduce: Callable[[Array], Result], skip: int = 0) -> Iterator[tuple[Tile, Result]]:
        """Yield each tile after the first `skip`, with `reduce` of its values, which runs where they are made."""
        tasks = map(self._task, islice(self, skip, None))
        results = self.runtime.map(partial(_compute, self.settings, reduce), tasks, ahead=2)
        for done, pair in enumerate(zip(islice(self, skip, None), results, strict=True), skip + 1):
            yield pair
            self.runtime.progress("kernel", done, len(self))

    def _task(self, tile: Tile) -> tuple[list[Batch], tuple[int, int]]:
        parts = [self.batches[0][tile.rows]]
        if tile.mirrored or not self.symmetric:
            parts.append(self.batches[-1][tile.columns])
        return parts, (tile.rows.start, tile.columns.start)


def _compute(
    settings: KernelSettings, reduce: Callable[[Array], Result], task: tuple[list[Batch], tuple[int, int]]
) -> Result:
    batches, first = task
    return reduce(gram_block(aligned(batches), settings, stop_if_abandoned, first))
