"""Streams of the spectrum's shape: its balance, its peakedness and its steady and percussive parts."""

import numpy as np
import scipy  # loads scipy.fft on first use, which a model of MFCCs never makes

from ..._types import Array
from .analysis import (
    Analysis,
    average,
    lagged,
    log_mel,
    long_roots,
    mel_power,
    moments,
    prominence,
    row,
    shared,
    short_roots,
)
from .bands import LONG, SHORT, mel_groups, octave_bank


def cepstrum(analysis: Analysis) -> Array:
    """(T, 20) mel cepstra: unlike MFCCs, band-limited and floored relative to the window's level."""
    return scipy.fft.dct(log_mel(analysis), norm="ortho")[:, :20]


def levels(analysis: Analysis) -> Array:
    """(1, 5 × 16): each band's log mean power, mean log power, and the gaps between four quantiles."""
    power = mel_power(analysis) @ mel_groups(16)
    logs = np.log(power)
    ranks = (np.array([0.1, 0.5, 0.9, 0.98]) * len(logs)).astype(int)
    return row(np.log(average(power)), average(logs), np.diff(np.sort(logs.T).T[ranks], axis=0))


@shared
def flux(analysis: Analysis) -> Array:
    """(T − 2, 8): in each octave band, the mean rise of the bins over two frames."""
    roots = short_roots(analysis)
    rise = np.maximum(roots[2:], roots[:-2])
    rise -= roots[:-2]
    return rise @ octave_bank(SHORT)


def contrast(analysis: Analysis) -> Array:
    """(1, 3 × 3 × 8): moments, by octave band, of peakedness, of relative flux and of the harmonic share.

    The harmonic part of a bin is what lasts for 90 ms, its least value over three frames that do not
    overlap; the rest is percussive.
    """
    roots, bank = short_roots(analysis), octave_bank(SHORT)
    level = roots @ bank
    work = roots * roots
    peakedness = np.log(work @ bank / level**2 - 0.98)
    lasting = np.minimum(roots[8:], roots[:-8], out=work[8:])
    harmonic = np.minimum(lasting, roots[4:-4], out=lasting) @ bank / level[4:-4]
    return row(moments(peakedness), moments(flux(analysis) / (level[2:] + level[:-2])), moments(harmonic))


def partials(analysis: Analysis) -> Array:
    """(1, 10 × 8): by octave band, how far partials stand out, and their correlation 0.05 to 1.5 s later."""
    peaks, bank = prominence(analysis), octave_bank(LONG)
    level = long_roots(analysis) @ bank

    def product(later: Array, earlier: Array) -> Array:
        return np.einsum("tf,tf->f", later, earlier) @ bank / len(later)

    energy = product(peaks, peaks)
    return row(
        moments(np.abs(peaks) @ bank / (2 * level)),
        np.log(energy / average(level * level) + 1e-3),
        *(product(*lagged(peaks, lag)) / (energy + 1e-7) for lag in (1, 2, 4, 8, 16, 32)),
    )
