"""How loud a track is, whatever silence lies around or inside it."""

from .._runtime.native import core
from .._types import Array

STANDARD_LEVEL = 0.1
"""The gated RMS level that tracks are brought to: −20 dB of full scale."""

HOP = 1024
"""Samples whose power is measured together."""

_DITHER = 10 ** (-85 / 10)
_EDGE = 3  # hops at each end in which resampling or a codec turns a constant offset into a click


class Loudness(core.HopPowers):
    """A track's level, fed block by block; the sizes of the blocks do not matter.

    The level is the RMS over moments of 0.4 s, with those 20 dB under the loud ones faded out of
    the mean. The gate is relative, so the level scales exactly with the signal. It has no frequency
    weighting, so a codec's low-pass hardly moves it, and a constant offset does not count.

    Its `powers` are the variance in each run of `HOP` samples; the last run is filled up with silence.
    """

    def __init__(self) -> None:
        super().__init__(HOP)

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
