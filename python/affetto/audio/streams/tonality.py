"""Streams of where the music rests within its scale, and of how its partials lie against one another."""

from functools import cache

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..spectra import triangles
from .analysis import Analysis, pooled, row
from .bearings import Terms, bears_on, numbered
from .harmony import DIATONIC, MAJOR_TRIAD, MINOR_TRIAD, class_banks, templates
from .pitch import NOTES, STEPS, pitches, salience

OVERTONES = {12: 0.5, 19: 0.4, 24: 0.25, 28: 0.25, 31: 0.15, 34: 0.1}
"""Semitones above a note, and the share of its strength that is taken for its own overtone there."""

GAPS = (*range(1, 4 * STEPS + 1), *range(5 * STEPS, 13 * STEPS + 1, STEPS), 16 * STEPS, 19 * STEPS)
"""In steps of the fine scale: all up to a major third, the semitones up to a ninth, then the tenth and the twelfth."""

_STEPS = np.arange(STEPS * len(NOTES))
_HEARD_ABOVE = sum(share * np.eye(len(NOTES), k=gap) for gap, share in OVERTONES.items())
_WITHOUT_OVERTONES = (np.eye(len(NOTES)) - _HEARD_ABOVE).astype(np.float32)
_REGISTERS = triangles(_STEPS, [0, 70, 120, 165, 210, 260])
_RANGES = triangles(_STEPS[1::STEPS], np.linspace(20, 260, 8))

# The columns of `degrees` and `fundamentals` that are in the scale, from the tonic; and those of `intervals`.
_MAJOR_ROOT, _MINOR_ROOT, _BASS, _MIDDLE, _TOP = numbered(5, 12)[:, np.flatnonzero(DIATONIC)]
_MODE: Terms = [(1, _MAJOR_ROOT[[0, 3, 4]]), (-1, _MINOR_ROOT[[1, 2, 5]])]  # I, IV and V, against ii, iii and vi
_GAP = dict(zip(GAPS, numbered(len(GAPS), 4), strict=True))


@bears_on(mode=_MODE, dissonance=[(-1, [_MIDDLE, _TOP])])
def degrees(analysis: Analysis) -> Array:
    """(1, 7 × 12): how much rests on each degree, counted from the major tonic of the scale that fits best.

    The rows are the roots of major and of minor triads; all notes of the bass, the middle and the top; and the
    strongest note of the bass and of the top. A major key and its relative minor share a scale, so the mode shows in
    where the weight lies, and no tonic has to be found.
    """
    return row(core.degrees(salience(analysis), *_banks()))


@bears_on(mode=[*_MODE, (0.5, _MAJOR_ROOT[0]), (-0.25, _BASS[5])], dissonance=[(-1, [_BASS, _MIDDLE, _TOP])])
def fundamentals(analysis: Analysis) -> Array:
    """(1, 7 × 12): `degrees` without the overtones, whose major thirds and fifths brighten a minor chord."""
    notes = np.maximum(pooled(salience(analysis), _WITHOUT_OVERTONES), 0)
    return row(core.degrees(notes, *_banks()))


@bears_on(
    dissonance=[
        (2, [_GAP[STEPS * semitones] for semitones in (1, 6, 11, 13)]),
        (-1, [_GAP[STEPS * semitones] for semitones in (3, 4, 5, 7, 9)]),
        (-1, [_GAP[steps] for steps in (4, 5, 7)]),  # noise fills every gap alike, even those out of tune
    ]
)
def intervals(analysis: Analysis) -> Array:
    """(1, 23 × 4): how much partials sound together at each of `GAPS`, in four registers. The narrow gaps are rough."""
    sums = core.together(pitches(analysis).fine, (0, *GAPS)) @ _REGISTERS
    return row(sums[1:] / (sums[0] + 1e-3))


def intonation(analysis: Analysis) -> Array:
    """(1, 5 × 6 + 4): by register, the share of the partials that is in tune; then how few partials hold the power.

    The first three rows weigh the strong partials more and more. The fourth is the share's deviation over time, and
    the fifth is the sharp less the flat.
    """
    return row(core.intonation(pitches(analysis).fine, _RANGES))


@cache
def _banks() -> list[Array]:
    """The notes' local mean; their folding into classes in four ranges; and the profiles of triads and of scales."""
    banks = [
        *class_banks((42, 7), (62, 9), (80, 9), (70, 18)),
        np.hstack([*templates(MAJOR_TRIAD, MINOR_TRIAD)]),
        templates(DIATONIC)[0],
    ]
    return [np.asfortranarray(bank, np.float32) for bank in banks]  # as the core reads them
