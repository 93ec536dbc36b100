"""Each track's nearest neighbours, kept on the GPU so that no tile has to leave it."""

from functools import cache

import numpy as np

from ..._types import Array, Progress
from ..tiles import Tile
from .card import Card, Function
from .tiles import CudaTiling, Workspace

_THREADS = 128
_ROWS = _THREADS // 32  # a warp takes one


class NeighbourTiling(CudaTiling):
    longest_side = 8192  # enough rows to keep a large card's warps busy

    def nearest(self, k: int, progress: Progress) -> tuple[Array, Array]:
        """The indices and log kernels of each row's `k` largest entries, without a symmetric matrix's diagonal."""
        count = self.shape[0]
        if not k * count:
            return np.zeros((count, k), np.int64), np.zeros((count, k))
        (space,) = self.workspaces(1, 16 * count * k)
        queue, (offer, rank) = space.queue, _functions(self.card)
        # All bits set make a NaN, which is farther than any track.
        value, index = (queue.empty(count * k, dtype, byte=255) for dtype in (np.float64, np.int64))

        def keep_best(tile: Tile, space: Workspace) -> None:
            ways = [(space.values, tile.rows, tile.columns), (space.mirror, tile.columns, tile.rows)]
            for values, rows, columns in ways[: 1 + tile.mirrored]:
                height, width, first = rows.stop - rows.start, columns.stop - columns.start, rows.start * k
                skip_diagonal = int(self.symmetric and not tile.mirrored)
                arguments = values, height, width, columns.start, skip_diagonal, k, value[first:], index[first:]
                queue.launch(offer, (-(-height // _ROWS),), _THREADS, *arguments)

        for _ in self.run([space], keep_best, progress):
            pass
        queue.launch(rank, (-(-count // _THREADS),), _THREADS, count, k, value, index)
        return queue.download(index).reshape(count, k), queue.download(value).reshape(count, k)


@cache
def _functions(card: Card) -> list[Function]:
    return card.compile('#include "affetto/gram/cuda_neighbours.hpp"\n', ["offer", "rank"])
