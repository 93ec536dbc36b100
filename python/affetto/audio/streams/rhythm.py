"""Streams of periodicity: pulse clarity, tempo, metre and repetition. No beat is tracked or picked."""

from functools import lru_cache

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..spectra import frame_starts, row_magnitudes, spectra, triangles
from .analysis import FRAME_RATE, Analysis, average, mel_levels, row, shared, short_spectrum, softmax, standardised
from .bands import MEL_BANDS, SHORT, averaging, hann, octave_bank, rate_bank
from .bearings import bears_on, numbered

LAG_EDGES = (8, 16, 32, 64, 128, 256, 430)
"""Octaves of lag in frames, from 0.09 to 5 s."""

TEMPI = np.geomspace(200, 50, 200)
"""Candidate tempi in beats a minute."""

BEAT_MULTIPLES = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 5 / 4, 3 / 2, 2, 3, 4])
_BEAT_LAGS = 60 * FRAME_RATE / TEMPI[:, None] * BEAT_MULTIPLES  # in frames
_SALIENT_LAGS = _BEAT_LAGS[:, [2, 1, 5, 8, 10]].T  # of ½, ⅓, 1, 2 and 4 beats
_PREFERENCE = -0.12 * np.log2(TEMPI / 110) ** 2
_LAGS = np.arange(LAG_EDGES[-1], dtype=float)
# Each of the beats' lags is shared between two cells of a table (multiples, lags).
_CELLS = (np.array([_BEAT_LAGS, _BEAT_LAGS + 1], np.intp) + len(_LAGS) * np.arange(len(BEAT_MULTIPLES))).ravel()
_CELL_SHARES = np.array([1 - _BEAT_LAGS % 1, _BEAT_LAGS % 1])
_EVERY_BAND = np.full((MEL_BANDS, 1), 1 / MEL_BANDS, np.float32)
_BIN_RANGES = np.asfortranarray(np.add.reduceat(octave_bank(SHORT), [0, 2, 5], axis=1))  # bass, middle and treble
_TEMPO_BANK = triangles(np.arange(len(TEMPI)), np.linspace(-20, len(TEMPI) + 20, 9))
_RANGE_BANK = triangles(np.arange(MEL_BANDS), [-12, 2, 18, 40, 60]).T
_RECURRENCE = numbered(4, len(BEAT_MULTIPLES)).T  # the first columns of `metre`, by multiple and onset signal

SPAN = 256
"""Frames (3 s) over which a drifting pulse is taken to be steady."""


@shared
def strengths(analysis: Analysis) -> Array:
    """(T − 2, 4) standardised onset strengths: of bass, middle and treble, and of the log spectrum."""
    magnitudes, scale, floor, _ = short_spectrum(analysis)
    (ranges,) = core.band_textures(magnitudes, scale, floor, _BIN_RANGES, False)
    overall = core.rises(mel_levels(analysis).logs, _EVERY_BAND)
    return standardised(np.concatenate([ranges.T, overall.T]).T)


@shared
def onset_power(analysis: Analysis) -> Array:
    """(4, rates): the power spectrum of each of the `strengths`."""
    return _power(strengths(analysis))


@bears_on(
    tempo=[(0.9, numbered(4, 4, first=108))],  # the spread of the local pulse
    attack=[(-4, numbered(3, 4, first=72))],  # how long the onsets last
)
def pulse(analysis: Analysis) -> Array:
    """(1, 35 × 4): how clear each onset signal's pulse is by octave of lag, overall and within 3 s."""
    onsets = strengths(analysis)
    overall = _autocorrelation(onset_power(analysis), len(onsets))
    padded = np.pad(onsets, ((0, SPAN - len(onsets)), (0, 0))) if len(onsets) < SPAN else onsets
    starts = (frame_starts(len(padded), SPAN, SPAN // 4)[:, None] + len(padded) * np.arange(4)).ravel()
    spans, _ = spectra(padded.T.ravel(), starts, hann(SPAN), size=2 * SPAN, bins=SPAN + 1)
    return row(
        core.clarity(overall, LAG_EDGES),
        np.minimum.reduceat(overall, LAG_EDGES[:-1]),
        overall[2:8:2],
        average(onsets * onsets * onsets),
        average(np.abs(onsets)),
        core.local_pulse(spans, 4),
    )


def tempo(analysis: Analysis) -> Array:
    """(1, 2 × 30): the log tempogram from 0.5 to 16 Hz, of the bass and of the other onsets."""
    power = onset_power(analysis)
    bank = rate_bank(2 * (power.shape[1] - 1), FRAME_RATE, 0.5, 16, 30)
    return row(np.log(np.stack([power[0], power[1:].mean(axis=0)]) @ averaging(bank) + 0.05))


@bears_on(
    # The log tempo is easily halved or doubled, so the notes between the beats count for more.
    tempo=[(1.2, 51), (2.4, _RECURRENCE[np.isin(BEAT_MULTIPLES, [1 / 4, 3 / 4, 5 / 4])])],
    pulse=[(1, _RECURRENCE[np.isin(BEAT_MULTIPLES, [1, 2, 3, 4])])],
)
def metre(analysis: Analysis) -> Array:
    """(1, 53): onset correlations at 11 multiples of the beat, then the tempo's spread, log and salience.

    Every candidate tempo counts by its salience, with a preference for those near 110 beats a minute.
    """
    power = onset_power(analysis)
    correlation = _autocorrelation(power * _without_drift(power.shape[1]), len(strengths(analysis)))
    half, third, *whole = np.interp(_SALIENT_LAGS, _LAGS, average(correlation.T))
    salience = (np.maximum(half, third) + sum(whole)) / 4 + _PREFERENCE
    shares = softmax(salience, 25)
    multiples = np.bincount(_CELLS, (shares[:, None] * _CELL_SHARES).ravel(), len(BEAT_MULTIPLES) * len(_LAGS))
    return row(
        (multiples.reshape(-1, len(_LAGS)) @ correlation).T,
        np.sqrt(shares @ _TEMPO_BANK),
        shares @ np.log(TEMPI),
        salience.max(),
    )


def repetition(analysis: Analysis) -> Array:
    """(1, 3 × 12 × 3): how exactly the spectrum's changes, its detail and its levels recur, in 3 ranges."""
    _, logs, loudness = mel_levels(analysis)
    detail = logs[2:] - logs[:-2]
    detail -= detail.mean(axis=1, keepdims=True)
    parts = []
    for frames in loudness[2:] - loudness[:-2], detail, logs - average(logs):
        correlation = _autocorrelation(_RANGE_BANK @ _power(frames), len(frames))
        parts.append(core.clarity(correlation / (correlation[0] + 1e-7), LAG_EDGES))
    return row(*parts)


def _power(frames: Array) -> Array:
    """(D, rates): each column's power spectrum, padded so that no lag of `LAG_EDGES` wraps round."""
    size = -(-(len(frames) + LAG_EDGES[-1]) // 1296) * 1296
    return row_magnitudes(frames.T, size) ** 2 / len(frames)


def _autocorrelation(power: Array, length: int) -> Array:
    """(lags, D), corrected for most of the overlap that signals of `length` frames lose at each lag."""
    return core.autocorrelation(power, len(_LAGS)) / _overlap(length)


@lru_cache(maxsize=32)
def _overlap(length: int) -> Array:
    return (1 - 0.8 * np.minimum(_LAGS[:, None] / length, 0.5)).astype(np.float32)


@lru_cache(maxsize=32)
def _without_drift(count: int) -> Array:
    """Weights of `count` rates that fade out those under 0.7 Hz."""
    rates = np.linspace(0, FRAME_RATE / 2, count, dtype=np.float32)
    return rates**2 / (rates**2 + 0.5)
