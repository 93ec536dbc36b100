"""Cutting a signal into blocks of frames that share their spectra between descriptors."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from ..._types import Array
from ..decode import RATE

BLOCK_SAMPLES = 1 << 17  # a block's frames and spectra stay in the processor's cache
TINY = 1e-12


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient, and 0 where the denominator is: the value of every descriptor on silence."""
    return numerator / np.where(denominator > TINY, denominator, np.inf)


class Block:
    """Consecutive frames, (frames, length), with their Hamming-windowed magnitude spectra."""

    def __init__(self, frames: Array, taper: Array) -> None:
        self.frames = frames
        self.taper = taper
        self.size = 1 << (len(taper) - 1).bit_length()
        self.frequencies = bin_frequencies(self.size)

    @cached_property
    def magnitude(self) -> Array:
        """(frames, bins), unscaled."""
        return np.abs(scipy.fft.rfft(self.frames * self.taper, self.size))

    @cached_property
    def power(self) -> Array:
        return np.square(self.magnitude)


def bin_frequencies(size: int) -> Array:
    """The frequency, in hertz, of each bin of a real transform of `size` points."""
    return np.arange(size // 2 + 1) * (RATE / size)


class Framing:
    """The whole frames of `y`, from its first sample; a shorter signal is padded to one frame."""

    def __init__(self, y: Array, length: int, hop: float) -> None:
        if len(y) < length:
            y = np.pad(y, (0, length - len(y)))
        self.rate = RATE / hop
        self._windows = sliding_window_view(y, length)
        self._starts = (np.arange((len(y) - length) // hop + 1) * hop).astype(np.intp)
        self._taper = np.hamming(length).astype(y.dtype)
        self.times = (self._starts + length / 2) / RATE

    def blocks(self) -> Iterator[Block]:
        count = max(1, BLOCK_SAMPLES // len(self._taper))
        for first in range(0, len(self._starts), count):
            yield Block(self._windows[self._starts[first : first + count]], self._taper)


def context_ranges(frames: int, rate: float, centres: Array, seconds: float) -> tuple[Array, int]:
    """First frame and length of `seconds` of context round each centre, moved to lie inside the clip."""
    length = min(frames, round(seconds * rate))
    return np.clip(np.floor(centres * rate - length / 2 + 0.25).astype(np.intp), 0, frames - length), length
