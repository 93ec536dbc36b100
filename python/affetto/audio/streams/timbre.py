"""Streams of the spectrum's shape: its balance, its peakedness and its steady and percussive parts."""

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..spectra import cosines
from .analysis import Analysis, average, long_spectrum, mel_levels, pooled, row, short_spectrum
from .bands import LONG, MEL_BANDS, SHORT, mel_groups, octave_bank
from .bearings import bears_on, numbered

_POWER, _LEVEL, _, _MIDDLE_GAP, _UPPER_GAP = numbered(5, 16)  # the columns of `levels`, by band
_PROMINENCE, _PERSISTENCE = numbered(8), numbered(6, 8, first=32)  # of `partials`, by lag and octave


def cepstrum(analysis: Analysis) -> Array:
    """(T, 20) mel cepstra: unlike MFCCs, band-limited and floored relative to the window's level."""
    return mel_levels(analysis).logs @ cosines(MEL_BANDS)[:, :20]


@bears_on(
    articulation=[(-0.25, _MIDDLE_GAP)],
    dynamics=[(1, _UPPER_GAP)],
    brightness=[(1, [_POWER[8:], _LEVEL[8:]]), (-0.5, [_POWER[2:6], _LEVEL[2:6]])],  # from 2 kHz, against 0.4 to 1.1
    register=[(0.3, _POWER[3:5]), (-0.3, _POWER[0])],  # 620 and 850 Hz, against 130
)
def levels(analysis: Analysis) -> Array:
    """(1, 5 × 16): each band's log mean power, mean log power, and the gaps between four quantiles."""
    power = pooled(mel_levels(analysis).power, mel_groups(16))
    logs = np.log(power)
    ranks = (np.array([0.1, 0.5, 0.9, 0.98]) * len(logs)).astype(int)
    return row(np.log(average(power)), average(logs), np.diff(np.sort(logs.T).T[ranks], axis=0))


def contrast(analysis: Analysis) -> Array:
    """(1, 3 × 3 × 8): moments, by octave band, of peakedness, of relative flux and of the harmonic share.

    Flux is the rise of the spectrum's roots over two frames. The harmonic part of a bin is what lasts for 90 ms, its
    least value over three frames that do not overlap; the rest is percussive.
    """
    magnitudes, scale, floor, _ = short_spectrum(analysis)
    rise, level, squares, harmonic = core.band_textures(magnitudes, scale, floor, octave_bank(SHORT), True)
    parts = np.log(squares / level**2 - 0.98), rise / (level[2:] + level[:-2]), harmonic / level[4:-4]
    return row(*map(core.mean_spread_skew, parts))


@bears_on(
    articulation=[(5, _PERSISTENCE[3:5]), (-5, _PERSISTENCE[:2])],  # after 370 and 740 ms, against 46 and 93
    register=[(4, _PROMINENCE[3:5]), (-4, _PROMINENCE[:2])],  # 800 and 1500 Hz, against 90 and 200
    noisiness=[(-4, _PERSISTENCE[0])],
)
def partials(analysis: Analysis) -> Array:
    """(1, 10 × 8): by octave band, how far partials stand out, and their correlation 0.05 to 1.5 s later."""
    magnitudes, scale, floor, _ = long_spectrum(analysis)
    lags = [min(lag, len(magnitudes) // 2) for lag in (0, 1, 2, 4, 8, 16, 32)]
    level, size, products = core.band_partials(magnitudes, scale, floor, octave_bank(LONG), lags)
    return row(
        core.mean_spread_skew(size / (2 * level)),
        np.log(products[0] / average(level * level) + 1e-3),
        products[1:] / (products[0] + 1e-7),
    )
