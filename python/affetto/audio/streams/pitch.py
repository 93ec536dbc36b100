"""Spectral peaks on a tuned scale of pitch, and streams of their register, intonation and movement."""

from functools import cache

import numpy as np
import scipy

from ..._types import Array
from ..decode import RATE
from .analysis import Analysis, average, lagged, long_roots, prominence, row, shared
from .bands import LONG, triangles

NOTES = np.arange(28, 108)
"""MIDI numbers of the pitch scale: 41 Hz to 4 kHz."""

FIRST_BIN, LAST_BIN = 9, 760
STEPS = 3
"""Steps of the fine scale in a semitone."""


@shared
def peaks(analysis: Analysis) -> Array:
    """(3, peaks): the frame, MIDI pitch and height of each peak of the long spectrum.

    The height is the prominence, so a peak that noise makes or hides weighs next to nothing.
    """
    roots, heights = long_roots(analysis), prominence(analysis)
    inner = np.s_[:, FIRST_BIN:LAST_BIN]
    found = np.zeros(roots.shape, bool)
    np.greater(roots[inner], roots[:, FIRST_BIN - 1 : LAST_BIN - 1], out=found[inner])
    found[inner] &= roots[inner] >= roots[:, FIRST_BIN + 1 : LAST_BIN + 1]
    found[inner] &= heights[inner] > 0
    places = np.flatnonzero(found)
    frame, column = np.divmod(places.astype(np.int32), roots.shape[1])
    top = roots.take(places)
    rise, fall = top - roots.take(places - 1), top - roots.take(places + 1)
    hertz = (column.astype(np.float32) + (rise - fall) / (2 * (rise + fall))) * (RATE / LONG)
    return np.stack([frame, 69 + 12 * np.log2(hertz / 440), heights.take(places)], dtype=np.float32)


@shared
def tuning(analysis: Analysis) -> Array:
    """(2,): the offset from A = 440 Hz in semitones, −0.5..0.5, and how well the peaks agree on it, 0..1."""
    _, pitch, height = peaks(analysis)
    angle, weight = 2 * np.pi * pitch, height * height
    across, up = weight @ np.cos(angle), weight @ np.sin(angle)
    offset, agreement = np.arctan2(up, across) / (2 * np.pi), np.hypot(across, up) / (weight.sum() + 1e-3)
    return np.array([offset, agreement], np.float32)


@shared
def fine_pitch(analysis: Analysis) -> Array:
    """(T / 4, 3 × notes): peak heights on the tuned scale; each note's middle step is in tune."""
    frame, pitch, height = peaks(analysis)
    count, width = len(long_roots(analysis)), STEPS * (len(NOTES) + 3)
    position = (pitch - (tuning(analysis)[0] + int(NOTES[0]))) * STEPS + STEPS // 2
    below = np.floor(position)
    places = frame.astype(np.intp) * width + below.astype(np.intp)
    upper = height * (position - below)
    scale = np.bincount(places, height - upper, count * width) + np.bincount(places + 1, upper, count * width)
    return scale.reshape(count, width)[:, : STEPS * len(NOTES)].astype(np.float32)


@shared
def salience(analysis: Analysis) -> Array:
    """(T / 4, notes): the strength of each note."""
    fine = fine_pitch(analysis)
    return fine[:, 1::STEPS] + (fine[:, ::STEPS] + fine[:, 2::STEPS]) / 2


def register(analysis: Analysis) -> Array:
    """(1, 2 × 14): the notes' mean and greatest salience, in ranges about half an octave apart."""
    notes = salience(analysis)
    return row(np.sqrt(np.stack([average(notes), notes.max(axis=0)]) @ _ranges(14)))


def melody(analysis: Analysis) -> Array:
    """(1, 47): how much moves by 0, ⅓, ⅔ and 1 to 7 semitones over four lags; then intonation and tuning."""
    fine = fine_pitch(analysis)
    spectra = scipy.fft.rfft(fine, 270)
    energy = np.vdot(fine, fine) + 1e-3
    pairs = (lagged(spectra, lag) for lag in (1, 2, 4, 8))
    moves = scipy.fft.irfft([(later * earlier.conj()).sum(axis=0) for later, earlier in pairs]) / energy
    steps = np.r_[:STEPS, STEPS : 8 * STEPS : STEPS]
    power = average(fine * fine).reshape(-1, STEPS).T @ _ranges(5)
    offset, agreement = tuning(analysis)
    return row(
        moves[:, steps] + moves[:, -steps],
        power[1] / (power.sum(axis=0) + 1e-6),
        agreement,
        agreement * np.cos(2 * np.pi * offset),
    )


@cache
def _ranges(count: int) -> Array:
    return triangles(np.arange(len(NOTES)), np.linspace(0, len(NOTES), count + 2))
