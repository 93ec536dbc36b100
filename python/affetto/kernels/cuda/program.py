"""A C++ kernel compiled for the GPU, for one shape and precision. Its driver is cpp/include/affetto/gram/cuda.hpp."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..records import Formula
from .card import Card, DeviceArray, Function, Queue


class Shape(NamedTuple):
    """What decides how a kernel is laid out on the GPU."""

    rows: int
    """Of the matrices that a pair works on."""
    work: float
    """Multiplications for a pair, roughly."""
    in_thread: int
    """The most rows that one thread's registers hold."""
    in_warp: int
    """The most rows that a warp's registers hold; 0 for a kernel with no matrix products."""
    limit: int = 1024
    """The most rows that fit in a thread's working memory, which CUDA limits to 512 KB."""

    @staticmethod
    def of(formula: Formula) -> "Shape":
        match formula.name, formula.sizes:
            case "DiagonalAutoregression", (dimension, order):
                return Shape(order, dimension * (order + 4) ** 2, 40, 0)
            case "FullGaussian", (dimension, order):
                rows = dimension * (order + 1)
                return Shape(rows, (rows + 4) ** 3 / 6, 22, 127)
            case (("DiagonalMixture" | "FullMixture") as name, (count, *sizes)):
                component = Shape.of(formula._replace(name=name.replace("Mixture", "Gaussian"), sizes=tuple(sizes)))
                return component._replace(work=count**2 * component.work)
            case "MarkovChain", (symbols, steps):
                return Shape(symbols, 4 * symbols**2 * min(steps + 1, 16 * symbols), 8, 72, 512)
            case "HiddenMarkovModel", (states, symbols, steps):
                few = symbols <= 256  # or unrolling the loop over them takes long
                return Shape(states, states**2 * (2 * states * steps + symbols), 4 * few, 32 * few or 1, 512)
        return Shape(0, 5 * formula.sizes[0], 0, 0)


def source(formula: Formula, real: str, tensor_cores: bool) -> str:
    """The CUDA source of `formula` over the C++ type `real`. Only q is left open."""
    shape = Shape.of(formula)
    if shape.rows > shape.limit:
        raise ValueError(
            f"a GPU serves this family up to {shape.limit} stacked values, lags, states or codewords, "
            f'not {shape.rows}; use device="cpu"'
        )
    warp = tensor_cores and shape.in_warp > 0 and shape.rows > shape.in_thread
    arguments = list(map(str, formula.sizes))
    if formula.run is not None:  # in a few steps, so that other tracks of this shape need no new code
        arguments += ["q", str(max(run for run in (1, 4, 8) if run <= formula.run))]
    kernel = f"{formula.name}<{'PairInWarp' if warp else 'PairInLane'}<{real}>>{{{', '.join(arguments)}}}"
    unrolled = "#define AFFETTO_IN_REGISTERS\n" * (shape.rows <= (shape.in_warp if warp else shape.in_thread))
    return f'{unrolled}#define AFFETTO_KERNEL {kernel}\n#include "affetto/gram/cuda.hpp"\n'


class Chunk(NamedTuple):
    """The tracks along one side of a tile, on the card."""

    records: DeviceArray
    tracks: DeviceArray
    """Position, offset and margin, in the order of visiting."""
    size: int


class Program(NamedTuple):
    pack: Function
    gram: Function
    threads: int
    rows: int
    """That a block of `threads` serves."""
    lanes: int
    """Columns that it serves."""

    def packed(self, queue: Queue, chunk: Chunk, lanes: int, out: DeviceArray) -> DeviceArray:
        """`out`, filled with the chunk's records in this precision, with each `lanes` of them interleaved."""
        queue.launch(self.pack, (-(-chunk.size // lanes),), self.threads, *chunk, lanes, out)
        return out

    def run(self, queue: Queue, rows: Chunk, columns: Chunk, room: list[DeviceArray], *rest: object) -> None:
        """Compute a tile. `room` holds the packed sides, and `rest` are the driver's arguments from `lowest` on."""
        a, b = self.packed(queue, rows, 1, room[0]), self.packed(queue, columns, self.lanes, room[1])
        blocks = -(-rows.size // self.rows), -(-columns.size // self.lanes)
        queue.launch(self.gram, blocks, self.threads, a, rows.tracks, rows.size, b, columns.tracks, columns.size, *rest)


@cache
def compiled(card: Card, text: str) -> Program:
    """The program whose `source` is `text`."""
    describe, pack, gram = card.compile(text, ["describe", "pack", "gram"])
    queue = card.queue()
    launch = queue.empty(3, np.int64)
    queue.launch(describe, (1,), 1, launch)
    return Program(pack, gram, *queue.download(launch).tolist())
