"""Tempo and fluctuation, each 500 ms, from several seconds of context."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._types import Array
from ..decode import RATE
from ..spectra import bin_frequencies, row_magnitudes, spectra
from .frames import Framing, context_ranges, ratio
from .series import Series
from .settings import DescriptorSettings

_BARK_EDGES = np.array(
    [100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700, 4400,
     5300, 6400, 7700, 9500, 12000]
)  # fmt: skip
_BARK_FLOOR = 1e-4  # about white noise 80 dB under full scale
_SHORTEST_BEAT, _LONGEST_BEAT = 0.3, 1.5  # seconds: 200 and 40 beats a minute
_LAG_RATE = 168.0  # autocorrelations are read at this many lags a second
_WEAKEST_PULSE = 0.05


@lru_cache(maxsize=4)
def _bark_bank(size: int, dtype: np.dtype) -> Array:
    """Sums the power in Bark bands, after the outer ear's response and masking between bands."""
    frequencies = bin_frequencies(size)
    k = frequencies[1:] / 1000
    ear = np.append(0, 10 ** ((-3.64 * k**-0.8 + 6.5 * np.exp(-0.6 * (k - 3.3) ** 2) - 0.001 * k**4) / 10))
    d = np.arange(len(_BARK_EDGES)) - np.searchsorted(_BARK_EDGES, frequencies)[:, None] + 0.474
    bank = ear[:, None] * 10 ** ((15.81 + 7.5 * d - 17.5 * np.sqrt(1 + d**2)) / 10)
    return np.where(bank > np.finfo(dtype).tiny ** 0.5, bank, 0).astype(dtype, order="F")  # subnormals are slow


def fluctuation(y: Array, times: Array, settings: DescriptorSettings) -> dict[str, Series]:
    """The spectrum of loudness changes from 0 to 10 Hz, its tallest peak's height and its centroid.

    MIRtoolbox has frames of its own, keeps each band's mean, and pads to 8192 points.
    """
    framing = Framing(y, 507, 275.625) if settings.mirtoolbox else Framing(y, settings.frame, settings.hop)
    _, bark = spectra(
        framing.y, framing.starts, framing.taper, size=framing.size, bank=_bark_bank(framing.size, y.dtype)
    )
    rate = framing.rate
    level = 10 * np.log10(bark + (1e-30 if settings.mirtoolbox else _BARK_FLOOR))
    first, length = context_ranges(len(level), rate, times, settings.context)
    size = 8192 if settings.mirtoolbox else 1 << round(settings.context * rate).bit_length()
    frequencies = np.arange(int(10 * size / rate) + 1) * (rate / size)
    windows = sliding_window_view(level, length, axis=0)
    parts = []
    for block in np.array_split(first, 1 + len(first) * size // 16384):
        bands = windows[block]
        if not settings.mirtoolbox:
            bands = bands - bands[..., :1]
            bands -= bands.mean(axis=2, keepdims=True)
        parts.append(row_magnitudes(bands, size, bins=len(frequencies)).sum(axis=1))
    weight = np.minimum(frequencies / 4, 1 - 0.05 * (frequencies - 4))
    duration = framing.times[0] + framing.times[length - 1] - 1 / RATE  # first sample to last
    spectrum = np.concatenate(parts) * weight / duration
    return {
        "fluctuation_spectrum": Series(times, spectrum),
        "fluctuation_peak": Series(times, _interior_peaks(spectrum).max(axis=1)),
        "fluctuation_centroid": Series(times, ratio(spectrum @ frequencies, spectrum.sum(axis=1))),
    }


def tempo(strength: Array, rate: float, times: Array, context: float) -> dict[str, Series]:
    """Beats a minute, from 40 to 200, and the autocorrelation's height there; both 0 without a pulse."""
    first, length = context_ranges(len(strength), rate, times, context)
    windows = sliding_window_view(strength.astype(float), length)[first]
    size = 2 << length.bit_length()
    power = row_magnitudes(windows - windows.mean(axis=1, keepdims=True), size) ** 2
    smoothing, lags, cosines = _beat_cosines(power.shape[1], rate)
    power *= smoothing
    correlation = np.maximum(ratio(power @ cosines, power.sum(axis=1, keepdims=True)), 0)
    weighted = correlation * np.maximum(1 - 0.25 * np.log2(lags / 0.5) ** 2, 0)

    salience = weighted.copy()  # a period's multiples are no evidence for a slower tempo
    for factor in range(2, 6):
        source = np.rint((lags / factor - lags[0]) * _LAG_RATE).astype(np.intp)
        salience -= np.where(source >= 0, weighted[:, np.maximum(source, 0)], 0)
    candidates = (_interior_peaks(correlation) > 0) & (lags[1:-1] <= length / rate / 2)
    salience = np.where(candidates, salience[:, 1:-1], 0)
    best, found = salience.argmax(axis=1) + 1, salience.max(axis=1) > _WEAKEST_PULSE

    before, height, after = (correlation[np.arange(len(best)), best + shift] for shift in (-1, 0, 1))
    beat = lags[best] + np.where(found, ratio(after - before, 2 * (2 * height - before - after)), 0) / _LAG_RATE
    return {"tempo": Series(times, found * 60 / beat), "pulse_clarity": Series(times, found * height)}


@lru_cache(maxsize=8)
def _beat_cosines(bins: int, rate: float) -> tuple[Array, Array, Array]:
    """Weights of the bins, the beats' lags in seconds, and what turns a power spectrum into correlations at them."""
    lags = np.arange(round(_SHORTEST_BEAT * _LAG_RATE) - 1, round(_LONGEST_BEAT * _LAG_RATE) + 2) / _LAG_RATE
    angles = np.linspace(0, np.pi, bins)
    smoothing = np.cos(angles / 2) ** 2  # a beat between two frames is as tall
    return smoothing, lags, np.cos(np.outer(angles, lags * rate))


def _interior_peaks(rows: Array) -> Array:
    """`rows` without its end columns, and 0 wherever it is not a local maximum."""
    middle = rows[:, 1:-1]
    return np.where((middle > rows[:, :-2]) & (middle >= rows[:, 2:]), middle, 0)
