"""The spectra that a window's streams share, each computed once.

Three things keep the streams steady across encodings of one recording: nothing above `TOP` is used,
every spectrum is scaled by the window's own power, and bins far below that power are floored.
"""

from collections.abc import Callable, Iterator
from functools import wraps

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._types import Array
from ..decode import RATE
from .bands import LONG, SHORT, frequencies, hann, mel_bank

HOP = 256
FRAME_RATE = RATE / HOP
"""Frames a second of the short spectrum, about 86; the long spectrum has a quarter as many."""

BLOCK = 54
"""Long frames worked on at a time, so that temporaries stay in cache."""

MEL_FLOOR = 1e-6
BIN_FLOOR = 1e-2
"""A bin's magnitude floor is this over the root of the transform's size: white noise at about −45 dB."""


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


@shared
def short_spectrum(analysis: Analysis) -> Array:
    """Magnitudes (T, bins) of 46 ms frames."""
    return _magnitudes(analysis.samples, SHORT, HOP)


@shared
def short_roots(analysis: Analysis) -> Array:
    """Square roots of the floored `short_spectrum`."""
    roots = short_spectrum(analysis) + BIN_FLOOR / SHORT**0.5
    return np.sqrt(roots, out=roots)


@shared
def long_roots(analysis: Analysis) -> Array:
    """Square roots (T / 4, bins) of the floored magnitudes of 186 ms frames, which resolve partials."""
    roots = _magnitudes(analysis.samples, LONG, 4 * HOP)
    roots += BIN_FLOOR / LONG**0.5
    return np.sqrt(roots, out=roots)


@shared
def prominence(analysis: Analysis) -> Array:
    """How far each of `long_roots` stands above the mean of the 15 bins (80 Hz) around it."""
    roots = long_roots(analysis)
    bins = roots.shape[1]
    result = np.empty_like(roots)
    for first in range(0, len(roots), BLOCK):
        block, sums = roots[first : first + BLOCK], result[first : first + BLOCK]
        padded = np.concatenate([block[:, 7:0:-1], block, block[:, -2:-9:-1]], axis=1)
        threes = padded[:, :-2] + padded[:, 1:-1]
        threes += padded[:, 2:]
        np.add(threes[:, :bins], threes[:, 3 : 3 + bins], out=sums)
        for start in 6, 9, 12:
            sums += threes[:, start : start + bins]
    result *= -1 / 15
    result += roots
    return result


@shared
def mel_power(analysis: Analysis) -> Array:
    """Floored power (T, 48) in mel bands."""
    return np.square(short_spectrum(analysis)) @ mel_bank() + MEL_FLOOR


@shared
def log_mel(analysis: Analysis) -> Array:
    """The logarithm of `mel_power`, in which quiet sounds count as much as loud ones."""
    return np.log(mel_power(analysis))


@shared
def mel_loudness(analysis: Analysis) -> Array:
    """The fourth root of `mel_power`, which grows about as loudness does."""
    return np.sqrt(np.sqrt(mel_power(analysis)))


def row(*parts: Array | float) -> Array:
    """A summary stream: all the values of `parts` as one frame, (1, D)."""
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)[None]


def average(frames: Array) -> Array:
    """The mean of (T, D) frames over time, as a matrix product: several times faster on narrow arrays."""
    return np.full(len(frames), 1 / len(frames), np.float32) @ frames


def moments(frames: Array) -> Array:
    """Mean, log standard deviation and skewness over time, (3, D)."""
    mean = average(frames)
    centred = frames - mean
    squares = centred * centred
    spread = np.sqrt(average(squares)) + 1e-3
    return np.stack([mean, np.log(spread), average(squares * centred) / spread**3])


def standardised(frames: Array) -> Array:
    """Columns with mean 0 and, unless they are all but constant, variance 1."""
    centred = frames - average(frames)
    return centred / (np.sqrt(average(centred * centred)) + 1e-4)


def lagged(frames: Array, lag: int) -> tuple[Array, Array]:
    """The frames `lag` steps later and earlier; in a short window the lag is cut to half its length."""
    lag = min(lag, len(frames) // 2)
    return frames[lag:], frames[:-lag]


def softmax(scores: Array, sharpness: float) -> Array:
    """Shares along the last axis that favour the highest score without jumping at a tie."""
    shares = np.exp(sharpness * (scores - scores.max(axis=-1, keepdims=True)))
    return shares / shares.sum(axis=-1, keepdims=True)


def _magnitudes(samples: Array, size: int, hop: int) -> Array:
    """Magnitudes (T, bins) up to `TOP`, scaled so that the mean frame has unit power above the sub-bass."""
    hertz = frequencies(size)
    result = np.empty((1 + (len(samples) - size) // hop, len(hertz)), np.float32)
    done = 0
    for spectra in _frame_spectra(samples, hann(size), hop):
        np.abs(spectra[:, : len(hertz)], out=result[done : done + len(spectra)])
        done += len(spectra)
    power = np.einsum("tf,tf->f", result, result) @ (hertz**2 / (hertz**2 + 100**2)) / len(result)
    result *= float(power + 1e-20) ** -0.5
    return result


def _frame_spectra(samples: Array, taper: Array, hop: int) -> Iterator[Array]:
    """The complex64 spectra of the whole frames, in (frames, bins) blocks that stay in cache."""
    frames = sliding_window_view(samples, len(taper))[::hop]
    step = max(16, (1 << 17) // len(taper))
    # NumPy's FFT stays in float32, several frames to a vector, only if it divides by the length.
    taper = (np.asarray(taper, np.float64) * len(taper)).astype(np.float32)
    for start in range(0, len(frames), step):
        yield np.fft.rfft(frames[start : start + step] * taper, norm="forward")
