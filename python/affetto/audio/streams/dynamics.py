"""Streams of how the bands' levels move: the shape of their changes, and their modulation spectra."""

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..spectra import cosines, spectra, triangles
from .analysis import FRAME_RATE, Analysis, average, mel_levels, pooled, row, shared, standardised
from .bands import MEL_BANDS, hann, mel_groups, rate_bank
from .bearings import bears_on, numbered

LAGS = (1, 2, 4, 8, 16, 32, 64)
"""In frames: from 12 ms to 0.74 s."""

_SCALE_BANK = triangles(np.arange(MEL_BANDS), [-1, 0, 1, 2, 4, 7, 12, 20, 32, MEL_BANDS])
_, _ASYMMETRY, _EVENNESS = numbered(len(LAGS), 3, 8).swapaxes(0, 1)  # the columns of `attacks`, by lag and band


@shared
def band_loudness(analysis: Analysis) -> Array:
    """(T, 8) loudness in broad bands."""
    return pooled(mel_levels(analysis).loudness, mel_groups(8))


@shared
def band_onsets(analysis: Analysis) -> Array:
    """(T − 2, 8) rises of loudness over two frames."""
    return core.rises(mel_levels(analysis).loudness, mel_groups(8))


def onsets(analysis: Analysis) -> Array:
    """(T − 2, 8) frames: the root of each broad band's rise in loudness."""
    return np.sqrt(band_onsets(analysis) + 1e-4)


@bears_on(dynamics=[(1, numbered(4, first=5))])  # the gaps
def crest(analysis: Analysis) -> Array:
    """(1, 13): how far the waveform's peaks stand above its RMS, which tells how hard it was limited.

    Five log quantiles of the peaks of 23 ms blocks over the window's RMS, their gaps, three quantiles of
    the peaks over their own block's RMS, and the peaks' log fourth moment.
    """
    peaks, powers = core.block_peaks(analysis.samples, 512).T
    level = np.sqrt(average(powers)) + 1e-10
    peaks = peaks / level + 0.02
    overall = np.log(_quantiles(peaks, [0.5, 0.75, 0.9, 0.97, 0.995]))
    local = np.log(_quantiles(peaks / (np.sqrt(powers) / level + 0.01), [0.1, 0.5, 0.9]))
    return row(overall, np.diff(overall), local, np.log(average(np.square(peaks * peaks))))


@bears_on(
    tempo=[(-3.2, _ASYMMETRY[4]), (2, _EVENNESS[2:4])],  # over 190 ms, and over 46 and 93
    attack=[(3, _ASYMMETRY[:2])],  # over 12 and 23 ms
)
def attacks(analysis: Analysis) -> Array:
    """(1, 7 × 3 × 8): by lag and band, the size, asymmetry and evenness of changes in loudness."""
    return row(core.changes(band_loudness(analysis), LAGS, 1e-4))


def swings(analysis: Analysis) -> Array:
    """(1, 4 × 3 × 8): the same for changes of log power in narrow bands, which hear quiet events too."""
    return row(core.changes(mel_levels(analysis).logs, LAGS[::2], 1e-3) @ mel_groups(8))


@bears_on(articulation=[(-1, numbered(11, 8)[4:7])])  # 2.2 to 5.2 Hz
def modulation(analysis: Analysis) -> Array:
    """(1, 12 × 8): each band's modulation spectrum at 11 rates from 0.4 to 29 Hz, then its depth."""
    logs = np.log(_rate_powers(mel_levels(analysis).loudness) @ mel_groups(8) + 1e-7)
    depth = logs.mean(axis=0)
    return row(logs - depth, depth - 2 * np.log(average(band_loudness(analysis))))


@bears_on(articulation=[(-0.5, numbered(11, 8)[3:6])])  # 1.4 to 3.4 Hz
def ripples(analysis: Analysis) -> Array:
    """(1, 11 × 8): modulation power by rate and by spectral scale, from overall level to fine structure."""
    cepstra = pooled(mel_levels(analysis).logs, cosines(MEL_BANDS))
    return row(np.log(_rate_powers(cepstra) @ _SCALE_BANK + 1e-5))


def synchrony(analysis: Analysis) -> Array:
    """(1, 2 × 28): the correlation of each pair of bands in their onsets, then in their loudness."""
    pairs = ~np.tri(8, dtype=bool)
    both = standardised(band_onsets(analysis)), standardised(band_loudness(analysis))
    return row(*((frames.T @ frames)[pairs] / len(frames) for frames in both))


def _quantiles(values: Array, shares: list[float]) -> Array:
    """As `np.quantile`, in a fifth of its time."""
    return np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values))


def _rate_powers(frames: Array) -> Array:
    """(11, D): the power of each column's fluctuation in bands of rate."""
    size = -(-len(frames) // 1024) * 1024
    columns, bank = (frames - average(frames)).ravel("F"), rate_bank(size, FRAME_RATE, 0.25, 45, 11)
    starts, taper = np.arange(0, frames.size, len(frames)), np.sqrt(hann(len(frames)))
    return spectra(columns, starts, taper, size=size, bank=bank)[1].T / (size * len(frames))
