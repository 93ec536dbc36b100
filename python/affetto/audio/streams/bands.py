"""Filter banks: float32 matrices that pool bins into overlapping bands. Callers must not write to them."""

from functools import cache, lru_cache

import numpy as np

from ..._types import Array
from ..decode import RATE
from ..spectra import bin_frequencies, triangles

_MOST_DENSE_FRAMES = 500  # of pitch classes, about 23 s

TOP = 9000.0
"""Highest frequency used, in Hz: above it, codecs and resamplers disagree."""

SHORT, LONG = 1024, 4096
MEL_BANDS = 48
OCTAVE_EDGES = (20, 90, 200, 400, 800, 1500, 2700, 4500, 7000, TOP)


def triangular_means(count: int, centres: Array, reach: Array) -> Array:
    """(centres, count): means of `count` frames, with weights that fall to 0 at `reach` frames from each centre.

    For a window of minutes the matrix is sparse, since a dense one would take gigabytes.
    """
    point = np.repeat(np.arange(len(centres)), 2 * reach)
    frame = np.arange(len(point)) + (centres.astype(int) + reach + 1 - np.cumsum(2 * reach))[point]
    inside = (frame >= 0) & (frame < count)
    point, frame = point[inside], frame[inside]
    weight = 1 - abs(frame - centres[point]) / reach[point]
    weight = (weight / np.bincount(point, weight)[point]).astype(np.float32)
    if count > _MOST_DENSE_FRAMES:
        from scipy import sparse  # slow to import, and the usual windows do not need it

        return sparse.csr_array((weight, (point, frame)), (len(centres), count))
    matrix = np.zeros((len(centres), count), np.float32)
    matrix[point, frame] = weight
    return matrix


def averaging(bank: Array) -> Array:
    """`bank` with each band's weights summing to 1."""
    return bank / bank.sum(axis=0)


@lru_cache(maxsize=32)
def hann(size: int) -> Array:
    """A Hann taper without its zero ends."""
    return np.hanning(size + 2)[1:-1].astype(np.float32)


@cache
def frequencies(size: int) -> Array:
    """Centres in Hz of the bins below `TOP` of a `size`-point transform."""
    return bin_frequencies(size)[: int(TOP * size / RATE)]


@cache
def mel_bank() -> Array:
    """(bins, 48): sums of the short spectrum in mel bands from 30 Hz."""
    return triangles(frequencies(SHORT), np.geomspace(700 + 30, 700 + TOP, MEL_BANDS + 2) - 700)


@cache
def mel_groups(count: int) -> Array:
    """(48, count): means of neighbouring mel bands."""
    return averaging(triangles(np.arange(MEL_BANDS), group_edges(count)))


def group_edges(count: int) -> Array:
    """The corners of the triangles of `mel_groups`, in mel bands."""
    margin = MEL_BANDS / count / 2
    return np.linspace(-margin, MEL_BANDS - 1 + margin, count + 2)


@cache
def octave_bank(size: int) -> Array:
    """(bins, 8): means of a spectrum in bands about an octave apart."""
    return np.asfortranarray(averaging(triangles(frequencies(size), OCTAVE_EDGES)))


@lru_cache(maxsize=32)
def rate_bank(size: int, frame_rate: float, low: float, high: float, count: int) -> Array:
    """(size // 2 + 1, count): sums of a transform over time in bands from `low` to `high` Hz, log-spaced."""
    rates = np.fft.rfftfreq(size, 1 / frame_rate).clip(low)
    return triangles(np.log(rates), np.log(np.geomspace(low, high, count + 2)))
