"""A Gram matrix's tiles on the GPU. The tracks stay on the card, and each tile leaves while the next is computed."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from ..._parallel import parallel_map, thread_count
from ..._types import Array, Client, Progress
from ...densities import Batch
from ..job import GramJob
from ..records import records
from ..settings import Settings
from ..tiles import Block, Tile, Tiling
from . import card as cards
from .card import Queue
from .program import Chunk, Shape, compiled, source

Result = TypeVar("Result")

_TILE_WORK = 2e11  # multiplications: tens of milliseconds on a large card, so that Ctrl-C works on a small one
_SIDE_BYTES = 32 << 20  # of densities
_SIDE_STEP = 32  # a warp's width
_BAND_VALUES = 1 << 17  # copied by one thread at a time


class Workspace:
    """A queue, with room for one tile, its mirror image and its packed sides."""

    def __init__(self, queue: Queue, sizes: list[int]) -> None:
        self.queue = queue
        self.values, self.mirror, *self.packed = map(queue.empty, sizes)


class CudaTiling(Tiling):
    """Nothing is put on the card until the first tile is asked for."""

    longest_side = 2048
    """Longer tiles would cost more in pinned memory than they save."""

    def __init__(self, batches: list[Batch], settings: Settings, client: Client | None) -> None:
        if client is not None:
            raise ValueError('device="cuda" uses this machine\'s GPU, and cannot be combined with a Dask client')
        super().__init__(batches, settings, client)
        self.card, self.job = cards.open_card(), GramJob(batches, settings)
        formula = self.job.formula
        reals = ["float"] * self.job.single + ["double"]
        self._sources = [source(formula, real, self.card.tensor_cores) for real in reals]
        self._record_size = records(batches[0][:0], 1).shape[1]
        side = min(
            self.longest_side, math.sqrt(_TILE_WORK / Shape.of(formula).work), _SIDE_BYTES / 8 / self._record_size
        )
        self.side = _SIDE_STEP * max(1, int(side) // _SIDE_STEP)
        height, width = (min(size, self.side) for size in self.shape)
        self._tile_size = height * width
        packed = [(max(height, width) + _SIDE_STEP) * self._record_size] * 2
        self._room = [self._tile_size, self._tile_size if self.symmetric and len(self) > 1 else 0, *packed]

    def blocks(self, dtype: np.dtype, progress: Progress, skip: int = 0) -> Iterator[Block]:
        for tile, values, mirror in self._downloads(progress, skip):
            yield tile, values.astype(dtype, copy=False), None if mirror is None else mirror.astype(dtype, copy=False)

    def fill(self, out: Array, progress: Progress) -> None:
        # One thread cannot touch new memory as fast as the card fills it.
        with ThreadPoolExecutor(thread_count()) as pool:
            for tile, values, mirror in self._downloads(progress):
                targets, parts = [], []
                for target, part in ((out[tile.rows, tile.columns], values), (out[tile.columns, tile.rows], mirror)):
                    if part is not None:
                        targets += np.array_split(target, 1 + part.size // _BAND_VALUES)
                        parts += np.array_split(part, 1 + part.size // _BAND_VALUES)
                list(pool.map(np.copyto, targets, parts))

    def _downloads(self, progress: Progress, skip: int = 0) -> Iterator[Block]:
        """Each block is in pinned memory, which is used again once the next has been asked for."""
        if skip == len(self):
            return
        spaces = self.workspaces(min(2, len(self) - skip))
        pinned = {space: [space.queue.pinned(size) for size in self._room[:2] if size] for space in spaces}

        def download(tile: Tile, space: Workspace) -> Block:
            (height, width), size = tile.shape, math.prod(tile.shape)
            values = space.queue.download(space.values[:size], pinned[space][0][:size]).reshape(height, width)
            if not tile.mirrored:
                return tile, values, None
            return (
                tile,
                values,
                space.queue.download(space.mirror[:size], pinned[space][1][:size]).reshape(width, height),
            )

        yield from self.run(spaces, download, progress, skip)

    def workspaces(self, count: int, extra_bytes: int = 0) -> list[Workspace]:
        """Compile the kernel, and check that the job fits on the card, with `extra_bytes` more."""
        self._programs = list(parallel_map(lambda text: compiled(self.card, text), self._sources))
        tracks = sum(map(len, self.batches))
        size = 8 * (tracks * (self._record_size + 6) + count * sum(self._room)) + extra_bytes
        self.card.require_memory(size, [program.gram for program in self._programs], f"comparing {tracks:,} tracks")
        return [Workspace(self.card.queue(), self._room) for _ in range(count)]

    def run(
        self, spaces: list[Workspace], then: Callable[[Tile, Workspace], Result], progress: Progress, skip: int = 0
    ) -> Iterator[Result]:
        """Compute each tile in the next of `spaces`, and call `then`, which queues what is to be done with it.

        Yields the results of `then`, each when its work is done. The card is kept one tile ahead.
        """
        queue, job = spaces[0].queue, self.job
        infinite = queue.empty(1, np.int64, byte=0)

        def start(number: int, tile: Tile) -> tuple[Queue, Result, object]:
            space = spaces[number % len(spaces)]
            rows, columns = sides[0][tile.rows.start // self.side], sides[-1][tile.columns.start // self.side]
            on_diagonal = self.symmetric and not tile.mirrored
            band = 0 if on_diagonal else -self.side, self.side
            mirror = space.mirror if tile.mirrored else space.values if on_diagonal else 0
            for mend, program in enumerate(self._programs):
                rest = *band, job.settings.q, job.ceiling, mend, space.values, columns.size, mirror, infinite
                program.run(space.queue, rows, columns, space.packed, *rest)
            return space.queue, then(tile, space), space.queue.mark()

        try:
            sides = [self._upload(batch, spaces[0]) for batch in job.batches]
            queue.wait()
            started = (start(number, tile) for number, tile in enumerate(islice(self, skip, None)))
            ahead = next(started)
            for done in range(skip + 1, len(self) + 1):
                (its_queue, result, mark), ahead = ahead, next(started, ahead)
                its_queue.wait(mark)
                job.refuse_underflow(lambda: not queue.download(infinite)[0])
                yield result
                progress("kernel", done, len(self))
        finally:  # the card must have finished with the memory before it is given back
            for space in spaces:
                space.queue.wait()

    def _upload(self, batch: Batch, space: Workspace) -> list[Chunk]:
        """The batch in chunks of a tile's side."""
        queue, q, starts = space.queue, self.settings.q, range(0, len(batch), self.side)
        parts = [batch[first : first + self.side] for first in starts]
        uploaded = []
        for part, rows in zip(parts, parallel_map(lambda part: records(part, q), parts, ahead=1), strict=True):
            plain = np.column_stack([np.arange(len(part)), np.zeros((len(part), 2))])
            chunk, own = Chunk(queue.upload(rows), queue.upload(plain), len(part)), queue.empty(len(part))
            # The card's own diagonal, so that a normalised one is exactly 0.
            self._programs[-1].run(queue, chunk, chunk, space.packed, 0, 0, q, 0.0, 0, own, 0, 0, 0)
            uploaded.append((chunk, own, rows[:, 0].copy() if batch.ragged else np.zeros(len(part))))

        def finish(index: int) -> Chunk:
            chunk, own, count = uploaded[index]
            offset, margin = self.job.terms(parts[index], lambda: queue.download(own), starts[index])
            margin = np.zeros(chunk.size) if margin is None else margin
            order = np.lexsort((margin, count))
            return chunk._replace(tracks=queue.upload(np.column_stack([order, offset[order], margin[order]])))

        return list(parallel_map(finish, range(len(parts))))
