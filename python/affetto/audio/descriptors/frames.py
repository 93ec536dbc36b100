"""How the descriptors frame a signal, and the context that some of them look at."""

from functools import lru_cache

import numpy as np

from ..._types import Array
from ..decode import RATE
from ..spectra import frame_starts


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient, and 0 where the denominator is: the value of every descriptor on silence."""
    return numerator / np.where(denominator > 1e-12, denominator, np.inf)


class Framing:
    """The whole Hamming-windowed frames of `y`, padded to a power of two. A shorter signal is padded to one frame."""

    def __init__(self, y: Array, length: int, hop: float) -> None:
        self.y = np.pad(y, (0, length - len(y))) if len(y) < length else y
        self.starts = frame_starts(len(self.y), length, hop)
        self.taper = _hamming(length, y.dtype)
        self.size = 1 << (length - 1).bit_length()
        self.rate = RATE / hop
        self.times = (self.starts + length / 2) / RATE


@lru_cache(maxsize=8)
def _hamming(length: int, dtype: np.dtype) -> Array:
    return np.hamming(length).astype(dtype)


def context_ranges(frames: int, rate: float, centres: Array, seconds: float) -> tuple[Array, int]:
    """First frame and length of `seconds` of context round each centre, moved to lie inside the clip."""
    length = min(frames, round(seconds * rate))
    return np.clip(np.floor(centres * rate - length / 2 + 0.25).astype(np.intp), 0, frames - length), length
