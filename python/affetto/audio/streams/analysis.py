"""The spectra that a window's streams share, each computed once."""

from collections.abc import Callable
from functools import cache, wraps

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from ..._types import Array
from ..decode import RATE

TOP = 9000.0
"""Highest frequency used, in Hz: above it, codecs and resamplers disagree."""

SHORT, HOP = 1024, 256
FRAME_RATE = RATE / HOP
BANDS = 48
FLOOR = 1e-6
"""Power added to each mel band, relative to the whole window's."""


class Analysis:
    """One window of samples, and the results derived from it so far."""

    def __init__(self, samples: Array) -> None:
        self.samples = samples
        self.results: dict[Callable[..., Array], Array] = {}


Step = Callable[[Analysis], Array]


def shared(step: Step) -> Step:
    """Compute `step` once for each `Analysis`. Callers must not write to the result."""

    @wraps(step)
    def remembered(analysis: Analysis) -> Array:
        if step not in analysis.results:
            analysis.results[step] = step(analysis)
        return analysis.results[step]

    return remembered


@cache
def frequencies(size: int) -> Array:
    """Centres in Hz of the bins below `TOP` of a `size`-point transform."""
    return np.arange(int(TOP * size / RATE)) * (RATE / size)


@cache
def taper(size: int) -> Array:
    """A Hann window without its zero ends."""
    return np.hanning(size + 2)[1:-1].astype(np.float32)


def triangles(points: Array, edges: Array) -> Array:
    """Overlapping triangular bands, (len(points), len(edges) − 2), each of height 1."""
    peaks = np.eye(len(edges))[1:-1]
    return np.stack([np.interp(points, edges, peak) for peak in peaks], axis=1).astype(np.float32)


@cache
def mel_bank() -> Array:
    """(bins, BANDS) for the short spectrum."""
    edges = np.geomspace(700 + 30, 700 + TOP, BANDS + 2) - 700
    return triangles(frequencies(SHORT), edges)


def magnitudes(samples: Array, size: int, hop: int) -> Array:
    """Magnitudes (T, bins) up to `TOP`, scaled so that the mean frame has unit power above the sub-bass."""
    hertz = frequencies(size)
    frames = sliding_window_view(samples, size)[::hop]
    result = np.empty((len(frames), len(hertz)), np.float32)
    block = (1 << 17) // size  # frames that stay in the processor's cache
    for start in range(0, len(frames), block):
        spectra = scipy.fft.rfft(frames[start : start + block] * taper(size), overwrite_x=True)
        np.abs(spectra[:, : len(hertz)], out=result[start : start + block])
    power = np.einsum("tf,tf->f", result, result) @ (hertz**2 / (hertz**2 + 100**2)) / len(frames)
    result *= np.float32(1 / np.sqrt(power + 1e-20))
    return result


@shared
def short_spectrum(analysis: Analysis) -> Array:
    """Magnitudes (T, bins) of 46 ms frames at `FRAME_RATE`."""
    return magnitudes(analysis.samples, SHORT, HOP)


@shared
def mel_power(analysis: Analysis) -> Array:
    """Power (T, BANDS), floored."""
    return short_spectrum(analysis) ** 2 @ mel_bank() + FLOOR


@shared
def log_mel(analysis: Analysis) -> Array:
    """Natural logarithm of `mel_power`."""
    return np.log(mel_power(analysis))
