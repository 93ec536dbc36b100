"""The spectra that a window's streams share, each computed once.

Three things keep the streams steady across encodings of one recording: nothing above `TOP` is used,
every spectrum is scaled by the window's own power, and bins far below that power are floored.
"""

from collections.abc import Callable
from functools import cache, lru_cache, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..decode import RATE
from ..spectra import frame_starts, spectra
from .bands import LONG, SHORT, frequencies, hann, mel_bank

HOP = 256
FRAME_RATE = RATE / HOP
"""Frames a second of the short spectrum, about 86; the long spectrum has a quarter as many."""

MEL_FLOOR = 1e-6
BIN_FLOOR = 1e-2
"""A bin's magnitude floor is this over the root of the transform's size: white noise at about −45 dB."""


class Analysis:
    """One window of samples, and the results derived from it so far."""

    def __init__(self, samples: Array) -> None:
        self.samples = samples
        self.results: dict[Callable[..., Any], Any] = {}


Step = Callable[[Analysis], Array]
Result = TypeVar("Result")


class Spectrum(NamedTuple):
    """Magnitudes (T, bins) up to `TOP`. The streams use their roots, √(`scale` · magnitude + `floor`)."""

    magnitudes: Array
    scale: float
    """Gives the mean frame unit power above the sub-bass."""
    floor: float
    mel: Array
    """Unscaled power (T, 48) in mel bands. The long spectrum has none."""


class MelLevels(NamedTuple):
    """Three measures (T, 48) of the mel bands."""

    power: Array
    """Scaled and floored."""
    logs: Array
    """Its logarithm, in which quiet sounds count as much as loud ones."""
    loudness: Array
    """Its fourth root, which grows about as loudness does."""


def shared(step: Callable[[Analysis], Result]) -> Callable[[Analysis], Result]:
    """Compute `step` once for each `Analysis`. Callers must not write to the result."""

    @wraps(step)
    def remembered(analysis: Analysis) -> Result:
        if step not in analysis.results:
            analysis.results[step] = step(analysis)
        return analysis.results[step]

    return remembered


@shared
def short_spectrum(analysis: Analysis) -> Spectrum:
    """Of 46 ms frames."""
    return _spectrum(analysis.samples, SHORT)


@shared
def long_spectrum(analysis: Analysis) -> Spectrum:
    """Of 186 ms frames, which resolve partials."""
    return _spectrum(analysis.samples, LONG)


@shared
def mel_levels(analysis: Analysis) -> MelLevels:
    spectrum = short_spectrum(analysis)
    return MelLevels(*core.mel_levels(spectrum.mel, spectrum.scale**2, MEL_FLOOR))


def row(*parts: Array | float) -> Array:
    """A summary stream: all the values of `parts` as one frame, (1, D)."""
    return np.concatenate(parts, axis=None, dtype=np.float32)[None]


def average(frames: Array) -> Array:
    """The mean of (T, D) frames over time, as a matrix product: several times faster on narrow arrays."""
    return _equal_shares(len(frames)) @ frames


@lru_cache(maxsize=64)
def _equal_shares(count: int) -> Array:
    return np.full(count, 1 / count, np.float32)


def pooled(frames: Array, bank: Array) -> Array:
    """`frames @ bank`, stored column by column as the core reads it."""
    return (bank.T @ frames.T).T


def standardised(frames: Array) -> Array:
    """Columns with mean 0 and, unless they are all but constant, variance 1."""
    return core.standardised(frames, 1e-4)


def softmax(scores: Array, sharpness: float) -> Array:
    """Shares along the last axis that favour the highest score without jumping at a tie."""
    return core.softmax(scores.reshape(-1, scores.shape[-1]).T, sharpness).T.reshape(scores.shape)


def _spectrum(samples: Array, size: int) -> Spectrum:
    starts, bank = frame_starts(len(samples), size, HOP * size // SHORT), _bank(size)
    magnitudes, bands = spectra(samples, starts, hann(size), bins=len(bank), bank=bank)
    return Spectrum(magnitudes, (float(bands[:, 0].mean()) + 1e-20) ** -0.5, BIN_FLOOR / size**0.5, bands[:, 1:])


@cache
def _bank(size: int) -> Array:
    """A band for the power above the sub-bass; then, for the short spectrum, the mel bands."""
    hertz = frequencies(size)[:, None]
    above = hertz**2 / (hertz**2 + 100**2)
    return np.asfortranarray(np.hstack([above, mel_bank()]) if size == SHORT else above, np.float32)
