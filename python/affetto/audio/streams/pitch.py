"""Spectral peaks on a tuned scale of pitch, and streams of their register, intonation and movement."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..decode import RATE
from ..spectra import triangles
from .analysis import Analysis, average, long_spectrum, row, shared
from .bands import LONG
from .bearings import bears_on, numbered

NOTES = np.arange(28, 108)
"""MIDI numbers of the pitch scale: 41 Hz to 4 kHz."""

FIRST_BIN, LAST_BIN = 9, 760
STEPS = 3
"""Steps of the fine scale in a semitone."""

MOVES = (*range(STEPS), *range(STEPS, 8 * STEPS, STEPS))
"""The sizes of the moves that `melody` counts, in steps."""

_MOVE = numbered(4, len(MOVES)).T  # the columns of `melody`, by size and lag
_IN_TUNE, _AGREEMENT = numbered(5, first=40), 45


class Pitches(NamedTuple):
    fine: Array
    """(T / 4, 3 × notes): peak heights on the tuned scale; each note's middle step is in tune."""
    tuning: list[float]
    """The offset from A = 440 Hz in semitones, −0.5..0.5, and how well the peaks agree on it, 0..1."""


@shared
def pitches(analysis: Analysis) -> Pitches:
    """The peaks of the long spectrum.

    A peak's height is how far its root stands above the mean of the 15 bins (80 Hz) around it, so a peak that noise
    makes or hides weighs next to nothing.
    """
    magnitudes, scale, floor, _ = long_spectrum(analysis)
    lowest, width = NOTES[0] - 1 / STEPS, STEPS * len(NOTES)
    return Pitches(*core.fine_pitch(magnitudes, scale, floor, FIRST_BIN, LAST_BIN, RATE / LONG, lowest, STEPS, width))


@shared
def salience(analysis: Analysis) -> Array:
    """(T / 4, notes): the strength of each note."""
    fine = pitches(analysis).fine
    return fine[:, 1::STEPS] + (fine[:, ::STEPS] + fine[:, 2::STEPS]) / 2


def register(analysis: Analysis) -> Array:
    """(1, 2 × 14): the notes' mean and greatest salience, in ranges about half an octave apart."""
    notes = salience(analysis)
    return row(np.sqrt(np.stack([average(notes), notes.max(axis=0)]) @ _ranges(14)))


@bears_on(
    # Moves of ⅔, 1 and 6 semitones. Overtones fill those of 4, 5 and 7, and are not noise.
    noisiness=[(4, _MOVE[[2, 3, 8]]), (-1.5, _MOVE[[6, 7, 9]])],
    intonation=[(-1, _AGREEMENT), (-1.5, _IN_TUNE), (-1.2, _MOVE[STEPS:])],  # the last are whole semitones
)
def melody(analysis: Analysis) -> Array:
    """(1, 47): how much moves by 0, ⅓, ⅔ and 1 to 7 semitones over four lags; then intonation and tuning."""
    fine, (offset, agreement) = pitches(analysis)
    lags = [min(lag, len(fine) // 2) for lag in (1, 2, 4, 8)]
    energy = np.vecdot(fine.T, fine.T)
    power = energy.reshape(-1, STEPS).T @ _ranges(5) / len(fine)
    return row(
        core.moves(fine, lags, MOVES) / (energy.sum() + 1e-3),
        power[1] / (power.sum(axis=0) + 1e-6),
        agreement,
        agreement * np.cos(2 * np.pi * offset),
    )


@cache
def _ranges(count: int) -> Array:
    return triangles(np.arange(len(NOTES)), np.linspace(0, len(NOTES), count + 2))
