"""From an audio file to mono float32 samples at 22,050 Hz."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import soxr

from .._runtime.native import core
from .._types import Array, StrPath
from .codecs import BLOCK, LONG_BLOCK, read_blocks
from .errors import AudioError

__all__ = ["RATE", "AudioError", "cut", "load", "load_excerpt", "stream"]

RATE = 22050
REVISION = 3
"""Raise this when any file is decoded or cut into windows differently, so that caches forget what they hold."""

RATES = range(1000, 6_144_001)
"""The sample rates that a file may have."""

_LONGEST = 1e9  # seconds


def load(path: StrPath) -> Array:
    """Decode an audio file to mono float32 at 22,050 Hz, with full scale at 1. Its level and silences are kept.

    The channels are averaged, after turning back any that are inverted. A file that is cut off is read as far as it
    goes. One that is missing, empty, undecodable or not finite raises `AudioError`.

    Examples
    --------
    >>> affetto.load("song.wav").shape  # 2 s
    (44100,)
    """
    return np.concatenate(list(stream(path, short=True)))


def stream(path: StrPath, *, short: bool = False) -> Iterator[Array]:
    """Yield the samples of `load(path)` in blocks of some seconds, in constant memory.

    `short` blocks stay in the cache, and less is decoded in vain if the caller stops. Long ones hold the GIL less.
    """
    mix = Mixer(path)
    for rate, blocks in groupby(read_blocks(path, BLOCK if short else LONG_BLOCK), itemgetter(1)):
        if rate not in RATES:
            raise AudioError(path, f"the header is damaged: it gives a sample rate of {rate} Hz")
        if rate == RATE:
            yield from (mix(block) for block, _ in blocks)
            continue
        resampler = soxr.ResampleStream(rate, RATE, 1, dtype="float32")
        for block, _ in blocks:
            yield resampler.resample_chunk(mix(block))
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def load_excerpt(path: StrPath, start: float, duration: float) -> Array:
    """The samples of `load(path)` from `start` for `duration` seconds, or up to the file's end."""
    return ExcerptReader(path).read(start, duration)


class ExcerptReader:
    """Reads a file's excerpts. If they are asked for in the order of their starts, it is decoded only once."""

    def __init__(self, path: StrPath) -> None:
        self._path = path
        self._rewind()

    def read(self, start: float, duration: float) -> Array:
        """As `load_excerpt`."""
        if not (0 <= start < _LONGEST and 0 < duration < _LONGEST):
            raise AudioError(self._path, f"there is no excerpt of {duration:g} s from {start:g} s")
        first = round(start * RATE)
        stop = first + round(duration * RATE)
        if first < self._start:
            self._rewind()
        self._drop_before(first)
        while self._stop < stop and (block := self._next_block()) is not None:
            self._held.append(block)
            self._stop += len(block)
            self._drop_before(first)
        (samples,) = cut(self._held, [(first - self._start, stop - self._start)])
        if not len(samples):
            raise AudioError(self._path, f"ends before the excerpt that starts at {start:g} s")
        self._drop_before(stop - 1)  # rounding may give the next excerpt this sample too
        return samples

    def _rewind(self) -> None:
        self._blocks = stream(self._path, short=True)
        self._held: deque[Array] = deque()
        self._start = self._stop = 0  # of the held samples
        self._failure = ""

    def _next_block(self) -> Array | None:
        """An error ends the stream, so it holds for all later excerpts too."""
        if self._failure:
            raise AudioError(self._path, self._failure)
        try:
            return next(self._blocks, None)
        except AudioError as error:
            self._failure = error.cause
            raise

    def _drop_before(self, sample: int) -> None:
        while self._held and self._start + len(self._held[0]) <= sample:
            self._start += len(self._held.popleft())


def cut(blocks: Iterable[Array], spans: Sequence[tuple[int, int]]) -> list[Array]:
    """A copy of each (start, stop) span of a stream, which is read no further than they reach."""
    pieces: list[list[Array]] = [[np.empty(0, np.float32)] for _ in spans]
    position, last = 0, max(stop for _, stop in spans)
    for block in blocks:
        end = position + len(block)
        for parts, (start, stop) in zip(pieces, spans, strict=True):
            if start < end and stop > position:
                parts.append(block[max(0, start - position) : stop - position])
                if stop <= end:  # copied now, to let go of the blocks
                    parts[:] = [np.concatenate(parts)]
        position = end
        if position >= last:
            break
    return [parts[0] if len(parts) == 1 else np.concatenate(parts) for parts in pieces]


class Mixer:
    """Averages the channels of a file's blocks, and turns inverted ones back while the blocks so far cancel."""

    def __init__(self, path: StrPath) -> None:
        self._path, self._mixer = path, core.Mixer()

    def __call__(self, block: Array) -> Array:
        if (mono := self._mixer.mix(np.ascontiguousarray(block).T)) is None:
            raise AudioError(self._path, "has samples that are not finite (NaN or infinite) or are absurdly large")
        return mono
