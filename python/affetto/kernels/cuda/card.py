"""The GPU, through CuPy: its memory, its streams and its compiler. No other module imports CuPy."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._native import core
from ..._resources import require_room
from ..._types import Array

DeviceArray = Any
"""A C-contiguous `cupy.ndarray`."""

Function = Any
"""A compiled `__global__` function."""

HEADERS = Path(core.__file__).parent / "include"
_WAY_OUT = 'free some, split the tracks, or use device="cpu"'
_OUT_OF_MEMORY = 2  # the status in both of CUDA's interfaces


@cache
def open_card() -> "Card":
    """The first GPU that CUDA shows. Raises ImportError or OSError, with the remedy, if there is none to use."""
    try:
        import cupy
    except ImportError as error:
        raise ImportError(
            f'the device "cuda" needs CuPy: install Affetto\'s cuda extra, as in pip install ".[cuda]" ({error})'
        ) from None
    try:
        return Card(cupy)
    except RuntimeError as error:
        raise OSError(
            f'the device "cuda" needs an NVIDIA GPU and a driver for CuPy\'s CUDA; see nvidia-smi ({error})'
        ) from None


class Card:
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy
        properties = cupy.cuda.runtime.getDeviceProperties(0)
        cupy.cuda.nvrtc.getVersion()  # fails now if the compiler is missing
        self.name: str = properties["name"].decode()
        self.tensor_cores: bool = properties["major"] >= 8  # that multiply doubles
        self._threads: int = properties["multiProcessorCount"] * properties["maxThreadsPerMultiProcessor"]

    @contextmanager
    def using(self, stream: Any = None) -> Iterator[None]:
        """Direct this thread's calls to the card and `stream`, and turn CUDA's errors into Python's."""
        cuda = self.cupy.cuda
        try:
            with cuda.Device(0), stream or cuda.Stream.null:
                yield
        except (cuda.memory.OutOfMemoryError, cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError) as error:
            if getattr(error, "status", _OUT_OF_MEMORY) == _OUT_OF_MEMORY:
                raise MemoryError(f"the {self.name} ran out of memory; {_WAY_OUT} ({error})") from None
            raise OSError(f"the {self.name} failed: {error}") from error

    def compile(self, source: str, names: list[str]) -> list[Function]:
        """The functions `names` of `source`. CuPy keeps compiled code on disk, by a digest of the source."""
        with self.using():
            options = ("-std=c++20", f"-I{HEADERS}")
            module = self.cupy.RawModule(code=f"// headers {_headers_digest()}\n{source}", options=options)
            return [module.get_function(name) for name in names]

    def require_memory(self, size: int, functions: list[Function], what: str) -> None:
        """Raise MemoryError unless `size` bytes fit, with the working memory that CUDA reserves for `functions`."""
        with self.using():
            reserved = self._threads * max(function.local_size_bytes for function in functions)
            require_room(
                size + reserved, self.cupy.cuda.runtime.memGetInfo()[0], what, f"the {self.name}'s memory", _WAY_OUT
            )

    def queue(self) -> "Queue":
        return Queue(self)


class Queue:
    """Work that the card does in order, while Python goes on. Its memory goes back to the card with its last array."""

    def __init__(self, card: Card) -> None:
        self._card, self._cupy = card, card.cupy
        with card.using():
            self._stream, self._pool = card.cupy.cuda.Stream(non_blocking=True), card.cupy.cuda.MemoryPool()

    def empty(self, size: int, dtype: DTypeLike = np.float64, byte: int | None = None) -> DeviceArray:
        """`size` numbers on the card, with each of their bytes set to `byte` if that is given."""
        with self._card.using(self._stream):
            array = self._cupy.ndarray(size, dtype, self._pool.malloc(size * np.dtype(dtype).itemsize))
            if byte is not None:
                array.data.memset_async(byte, array.nbytes, self._stream)
        return array

    def pinned(self, size: int) -> Array:
        """`size` doubles of the computer's memory that the card can write to while it computes."""
        with self._card.using():
            return np.frombuffer(self._cupy.cuda.alloc_pinned_memory(8 * size), np.float64, size)

    def upload(self, array: Array) -> DeviceArray:
        """A flat copy on the card."""
        copy = self.empty(array.size, array.dtype)
        with self._card.using(self._stream):
            copy.set(array.ravel(), self._stream)
        return copy

    def download(self, array: DeviceArray, pinned: Array | None = None) -> Array:
        """A copy in the computer's memory. One into `pinned` is complete only after `wait`."""
        with self._card.using(self._stream):
            return array.get(self._stream, out=pinned, blocking=pinned is None)

    def launch(self, function: Function, blocks: tuple[int, ...], threads: int, *arguments: object) -> None:
        """Call `function`. A Python int is passed as a `long long`, and a float as a `double`."""
        with self._card.using(self._stream):
            function(blocks, (threads,), arguments)

    def mark(self) -> Any:
        """This point of the queue, for `wait`."""
        with self._card.using(self._stream):
            return self._stream.record()

    def wait(self, mark: Any = None) -> None:
        """Return when the work before `mark`, or all of it, is done."""
        with self._card.using():
            (mark or self._stream).synchronize()


@cache
def _headers_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(HEADERS.rglob("*.hpp")))).hexdigest()
