"""Streams of where the music rests within its scale, and of how its partials lie against one another."""

from functools import cache

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..spectra import triangles
from .analysis import Analysis, pooled, row
from .harmony import DIATONIC, MAJOR_TRIAD, MINOR_TRIAD, class_banks, templates
from .pitch import NOTES, STEPS, pitches, salience

OVERTONES = {12: 0.5, 19: 0.4, 24: 0.25, 28: 0.25, 31: 0.15, 34: 0.1}
"""Semitones above a note, and the share of its strength that is taken for its own overtone there."""

GAPS = (*range(1, 4 * STEPS + 1), *range(5 * STEPS, 13 * STEPS + 1, STEPS), 16 * STEPS, 19 * STEPS)
"""In steps of the fine scale: all up to a major third, the semitones up to a ninth, then the tenth and the twelfth."""

_STEPS = np.arange(STEPS * len(NOTES))


def degrees(analysis: Analysis) -> Array:
    """(1, 7 × 12): how much rests on each degree, counted from the major tonic of the scale that fits best.

    The rows are the roots of major and of minor triads; all notes of the bass, the middle and the top; and the
    strongest note of the bass and of the top. A major key and its relative minor share a scale, so the mode shows in
    where the weight lies, and no tonic has to be found.
    """
    return row(core.degrees(salience(analysis), *_banks()))


def fundamentals(analysis: Analysis) -> Array:
    """(1, 7 × 12): `degrees` without the overtones, whose major thirds and fifths brighten a minor chord."""
    notes = np.maximum(pooled(salience(analysis), _without_overtones()), 0)
    return row(core.degrees(notes, *_banks()))


def intervals(analysis: Analysis) -> Array:
    """(1, 23 × 4): how much partials sound together at each of `GAPS`, in four registers. The narrow gaps are rough."""
    sums = core.together(pitches(analysis).fine, (0, *GAPS)) @ _registers()
    return row(sums[1:] / (sums[0] + 1e-3))


def intonation(analysis: Analysis) -> Array:
    """(1, 5 × 6 + 4): by register, the share of the partials that is in tune; then how few partials hold the power.

    The first three rows weigh the strong partials more and more. The fourth is the share's deviation over time, and
    the fifth is the sharp less the flat.
    """
    return row(core.intonation(pitches(analysis).fine, _ranges()))


@cache
def _banks() -> list[Array]:
    """The notes' local mean; their folding into classes in four ranges; and the profiles of triads and of scales."""
    banks = [
        *class_banks((42, 7), (62, 9), (80, 9), (70, 18)),
        np.hstack([*templates(MAJOR_TRIAD, MINOR_TRIAD)]),
        templates(DIATONIC)[0],
    ]
    return [np.asfortranarray(bank, np.float32) for bank in banks]  # as the core reads them


@cache
def _without_overtones() -> Array:
    overtones = sum(share * np.eye(len(NOTES), k=gap) for gap, share in OVERTONES.items())
    return (np.eye(len(NOTES)) - overtones).astype(np.float32)


@cache
def _registers() -> Array:
    return triangles(_STEPS, [0, 70, 120, 165, 210, 260])


@cache
def _ranges() -> Array:
    return triangles(_STEPS[1::STEPS], np.linspace(20, 260, 8))
