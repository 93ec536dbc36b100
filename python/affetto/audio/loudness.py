"""How loud a track is, whatever silence lies around or inside it."""

import numpy as np

from .._runtime.native import core
from .._types import Array

STANDARD_LEVEL = 0.1
"""The gated RMS level that tracks are brought to: −20 dB of full scale."""

HOP = 1024
"""Samples whose power is measured together."""

_DITHER = 10 ** (-85 / 10)
_EDGE = 3  # hops at each end in which resampling or a codec turns a constant offset into a click


class Loudness:
    """A track's level, fed block by block; the sizes of the blocks do not matter.

    The level is the RMS over moments of 0.4 s, with those 20 dB under the loud ones faded out of
    the mean. The gate is relative, so the level scales exactly with the signal. It has no frequency
    weighting, so a codec's low-pass hardly moves it, and a constant offset does not count.
    """

    def __init__(self) -> None:
        self.samples = 0
        self._powers: list[Array] = []
        self._rest: Array = np.empty(0, np.float32)

    def add(self, block: Array) -> None:
        self.samples += len(block)
        pending = np.concatenate([self._rest, block], dtype=np.float32)
        self._rest = pending[len(pending) // HOP * HOP :].copy()
        self._powers.append(core.hop_powers(pending, HOP)[: len(pending) // HOP])

    def powers(self) -> Array:
        """The variance in each run of `HOP` samples; the last run is filled up with silence."""
        last = core.hop_powers(self._rest, HOP) if len(self._rest) else [0.0]
        return np.concatenate([*self._powers, last], dtype=np.float64)

    def is_silent(self) -> bool:
        """Whether there is nothing but zeros, a constant offset or dither: under −85 dB throughout."""
        powers = self.powers()
        inner = powers[_EDGE:-_EDGE] if len(powers) > 2 * _EDGE else powers
        return bool(core.momentary_powers(inner).max() < _DITHER)

    def gain(self) -> float:
        """The factor that brings the track to the standard level; 1 for silence."""
        return 1.0 if self.is_silent() else STANDARD_LEVEL / core.gated_power(self.powers()) ** 0.5


def loudness_gain(samples: Array) -> float:
    """The factor that brings a whole track to the standard level; 1 for silence."""
    loudness = Loudness()
    loudness.add(samples)
    return loudness.gain()
