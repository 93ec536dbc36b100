"""Which columns of the streams bear on which musical property."""

import numpy as np
from numpy.typing import ArrayLike

from ..._types import Array
from .constants import BEAT_MULTIPLES, DIATONIC, GAPS, LAGS, MOVES, STEPS

Terms = list[tuple[float, ArrayLike]]
"""Each term is a weight and the numbers of some columns. It stands for the weight times their mean."""


def _numbered(*shape: int, first: int = 0) -> Array:
    """The numbers of a block of columns, in the shape that the block has before its stream flattens it."""
    return first + np.arange(np.prod(shape)).reshape(shape)


_POWER, _LEVEL, _, _MIDDLE_GAP, _UPPER_GAP = _numbered(5, 16)  # the columns of `levels`, by band
_PROMINENCE, _PERSISTENCE = _numbered(8), _numbered(6, 8, first=32)  # of `partials`, by lag and octave
_, _ASYMMETRY, _EVENNESS = _numbered(len(LAGS), 3, 8).swapaxes(0, 1)  # of `attacks`, by lag and band
_RECURRENCE = _numbered(4, len(BEAT_MULTIPLES)).T  # of `metre`, by multiple and onset signal
_MOVE, _IN_TUNE, _AGREEMENT = _numbered(4, len(MOVES)).T, _numbered(5, first=40), 45  # of `melody`, by size and lag
_GAP = dict(zip(GAPS, _numbered(len(GAPS), 4), strict=True))  # of `intervals`
# The columns of `degrees` and `fundamentals` that are in the scale, from the tonic.
_MAJOR_ROOT, _MINOR_ROOT, _BASS, _MIDDLE, _TOP = _numbered(5, 12)[:, np.flatnonzero(DIATONIC)]
_MODE: Terms = [(1, _MAJOR_ROOT[[0, 3, 4]]), (-1, _MINOR_ROOT[[1, 2, 5]])]  # I, IV and V, against ii, iii and vi

BEARINGS: dict[str, dict[str, Terms]] = {
    "crest": {"dynamics": [(1, _numbered(4, first=5))]},  # the gaps
    "attacks": {
        "tempo": [(-3.2, _ASYMMETRY[4]), (2, _EVENNESS[2:4])],  # over 190 ms, and over 46 and 93
        "attack": [(3, _ASYMMETRY[:2])],  # over 12 and 23 ms
    },
    "modulation": {"articulation": [(-1, _numbered(11, 8)[4:7])]},  # 2.2 to 5.2 Hz
    "ripples": {"articulation": [(-0.5, _numbered(11, 8)[3:6])]},  # 1.4 to 3.4 Hz
    "melody": {
        # Moves of ⅔, 1 and 6 semitones. Overtones fill those of 4, 5 and 7, and are not noise.
        "noisiness": [(4, _MOVE[[2, 3, 8]]), (-1.5, _MOVE[[6, 7, 9]])],
        "intonation": [(-1, _AGREEMENT), (-1.5, _IN_TUNE), (-1.2, _MOVE[STEPS:])],  # the last are whole semitones
    },
    "chords": {"dissonance": [(1.5, _numbered(3, 25)[:, 0]), (0.5, _numbered(3, 25)[:, 5])]},  # semitones and tritones
    "key": {"mode": [(1, _numbered(3, 5)[:, :2])], "dissonance": [(-1, _numbered(3, 5)[:, 4])]},  # diatonic clarity
    "pulse": {
        "tempo": [(0.9, _numbered(4, 4, first=108))],  # the spread of the local pulse
        "attack": [(-4, _numbered(3, 4, first=72))],  # how long the onsets last
    },
    "metre": {
        # The log tempo is easily halved or doubled, so the notes between the beats count for more.
        "tempo": [(1.2, 51), (2.4, _RECURRENCE[np.isin(BEAT_MULTIPLES, [1 / 4, 3 / 4, 5 / 4])])],
        "pulse": [(1, _RECURRENCE[np.isin(BEAT_MULTIPLES, [1, 2, 3, 4])])],
    },
    "levels": {
        "articulation": [(-0.25, _MIDDLE_GAP)],
        "dynamics": [(1, _UPPER_GAP)],
        # From 2 kHz, against 0.4 to 1.1.
        "brightness": [(1, [_POWER[8:], _LEVEL[8:]]), (-0.5, [_POWER[2:6], _LEVEL[2:6]])],
        "register": [(0.3, _POWER[3:5]), (-0.3, _POWER[0])],  # 620 and 850 Hz, against 130
    },
    "partials": {
        "articulation": [(5, _PERSISTENCE[3:5]), (-5, _PERSISTENCE[:2])],  # after 370 and 740 ms, against 46 and 93
        "register": [(4, _PROMINENCE[3:5]), (-4, _PROMINENCE[:2])],  # 800 and 1500 Hz, against 90 and 200
        "noisiness": [(-4, _PERSISTENCE[0])],
    },
    "degrees": {"mode": _MODE, "dissonance": [(-1, [_MIDDLE, _TOP])]},
    "fundamentals": {
        "mode": [*_MODE, (0.5, _MAJOR_ROOT[0]), (-0.25, _BASS[5])],
        "dissonance": [(-1, [_BASS, _MIDDLE, _TOP])],
    },
    "intervals": {
        "dissonance": [
            (2, [_GAP[STEPS * semitones] for semitones in (1, 6, 11, 13)]),
            (-1, [_GAP[STEPS * semitones] for semitones in (3, 4, 5, 7, 9)]),
            (-1, [_GAP[steps] for steps in (4, 5, 7)]),  # noise fills every gap alike, even those out of tune
        ]
    },
}
"""By stream and by property."""
