"""The filter banks, lags and profiles that the core's streams are made with."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ..._types import Array
from ..decode import RATE
from ..spectra import bin_frequencies, cosines, triangles

TOP = 9000.0
"""Highest frequency used, in Hz: above it, codecs and resamplers disagree."""

SHORT, LONG = 1024, 4096
FRAME_RATE = RATE / (SHORT // 4)
"""Frames a second of the short spectrum, about 86; the long spectrum has a quarter as many."""

MEL_BANDS = 48
OCTAVE_EDGES = (20, 90, 200, 400, 800, 1500, 2700, 4500, 7000, TOP)

LAGS = (1, 2, 4, 8, 16, 32, 64)
"""Over which changes are measured, in frames: from 12 ms to 0.74 s."""

LAG_EDGES = (8, 16, 32, 64, 128, 256, 430)
"""Octaves of lag in frames, from 0.09 to 5 s."""

TEMPI = np.geomspace(200, 50, 200)
"""Candidate tempi in beats a minute."""

BEAT_MULTIPLES = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 5 / 4, 3 / 2, 2, 3, 4])

NOTES = np.arange(28, 108)
"""MIDI numbers of the pitch scale: 41 Hz to 4 kHz."""

STEPS = 3
"""Steps of the fine scale in a semitone."""

MOVES = (*range(STEPS), *range(STEPS, 8 * STEPS, STEPS))
"""The sizes of the moves that `melody` counts, in steps."""

GAPS = (*range(1, 4 * STEPS + 1), *range(5 * STEPS, 13 * STEPS + 1, STEPS), 16 * STEPS, 19 * STEPS)
"""In steps of the fine scale: all up to a major third, the semitones up to a ninth, then the tenth and the twelfth."""

PERIODS = np.arange(22, 280, 2)
"""Of a voice, in samples: pitches from 1000 Hz down to 79 Hz."""

OVERTONES = {12: 0.5, 19: 0.4, 24: 0.25, 28: 0.25, 31: 0.15, 34: 0.1}
"""Semitones above a note, and the share of its strength that is taken for its own overtone there."""

TRICHORDS = sorted({min(tuple(sorted((n - r) % 12 for n in c)) for r in c) for c in combinations(range(12), 3)})
"""The 19 sets of three pitch classes, up to transposition."""

MAJOR_KEY = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
MINOR_KEY = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)
"""Krumhansl and Kessler's probe-tone profiles."""

MAJOR_TRIAD = (1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0)
MINOR_TRIAD = (1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0)
DIATONIC = (1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1)

_CLASSES = np.arange(12)


def constants() -> dict[str, ArrayLike]:
    """By the names that the core knows them by. A bank is (inputs, bands)."""
    return _of_spectra() | _of_time() | _of_pitch()


def group_edges(count: int) -> Array:
    """The corners, in mel bands, of the triangles that average neighbouring bands in `count` groups."""
    margin = MEL_BANDS / count / 2
    return np.linspace(-margin, MEL_BANDS - 1 + margin, count + 2)


def _of_spectra() -> dict[str, ArrayLike]:
    short, long = (bin_frequencies(size)[: int(TOP * size / RATE)] for size in (SHORT, LONG))
    mel, bands = triangles(short, np.geomspace(700 + 30, 700 + TOP, MEL_BANDS + 2) - 700), np.arange(MEL_BANDS)
    octaves = _averaging(triangles(short, OCTAVE_EDGES))
    voice = 1 / (1 + (short[:232] / 3000) ** 4)
    voice[0] /= 2
    return {
        "short_taper": np.hanning(SHORT + 2)[1:-1],
        "long_taper": np.hanning(LONG + 2)[1:-1],
        "short_bank": np.column_stack([_above_sub_bass(short), mel]),
        "long_bank": _above_sub_bass(long),
        "short_octaves": octaves,
        "long_octaves": _averaging(triangles(long, OCTAVE_EDGES)),
        "bin_ranges": np.add.reduceat(octaves, [0, 2, 5], axis=1),  # bass, middle and treble
        "mel_ranges": triangles(bands, [-12, 2, 18, 40, 60]),
        "1_group": np.full(MEL_BANDS, 1 / MEL_BANDS),
        **{f"{count}_groups": _averaging(triangles(bands, group_edges(count))) for count in (8, 16)},
        "cosines": cosines(MEL_BANDS),
        "spectral_scales": triangles(bands, [-1, 0, 1, 2, 4, 7, 12, 20, 32, MEL_BANDS]),
        "voice_weights": voice,  # up to 5 kHz, fading out above 3
    }


def _of_time() -> dict[str, ArrayLike]:
    return {
        "lags": LAGS,
        "swing_lags": LAGS[::2],
        "lag_edges": LAG_EDGES,
        "tempi": TEMPI,
        "beat_multiples": BEAT_MULTIPLES,
        "tempo_ranges": triangles(np.arange(len(TEMPI)), np.linspace(-20, len(TEMPI) + 20, 9)),
        "periods": PERIODS,
        "period_ranges": triangles(np.log(PERIODS), np.linspace(np.log(18), np.log(330), 8)),
    }


def _of_pitch() -> dict[str, ArrayLike]:
    notes, steps = np.arange(len(NOTES)), np.arange(STEPS * len(NOTES))
    overtones = sum(share * np.eye(len(NOTES), k=gap) for gap, share in OVERTONES.items())
    return {
        "notes": NOTES,
        "moves": MOVES,
        "gaps": (0, *GAPS),
        **{f"{count}_ranges": triangles(notes, np.linspace(0, len(NOTES), count + 2)) for count in (5, 14)},
        "6_ranges": triangles(steps[1::STEPS], np.linspace(20, 260, 8)),
        "registers": triangles(steps, [0, 70, 120, 165, 210, 260]),
        "without_overtones": np.eye(len(NOTES)) - overtones,
        "neighbours": _note_bell(NOTES, 6) * (abs(NOTES[:, None] - NOTES) < 30) / 15,  # the notes' local mean
        "2_foldings": _folding((70, 18), (42, 7)),
        "4_foldings": _folding((42, 7), (62, 9), (80, 9), (70, 18)),
        "trichords": TRICHORDS,
        "keys": _templates(MAJOR_KEY, MINOR_KEY),
        "triads": _templates(MAJOR_TRIAD, MINOR_TRIAD),
        "scales": _templates(DIATONIC),
    }


def _above_sub_bass(hertz: Array) -> Array:
    return hertz**2 / (hertz**2 + 100**2)


def _averaging(bank: Array) -> Array:
    """`bank` with each band's weights summing to 1."""
    return bank / bank.sum(axis=0)


def _templates(*shapes: tuple[float, ...]) -> Array:
    """(12, shapes × 12): each shape on every root, centred and of unit length."""
    centred = np.hstack(
        [(shape - np.mean(shape))[(_CLASSES[:, None] - _CLASSES) % 12] for shape in map(np.array, shapes)]
    )
    return centred / np.linalg.norm(centred, axis=0)


def _folding(*ranges: tuple[int, int]) -> Array:
    """(notes, ranges × 12): folds the notes into classes, for each range's centre and width."""
    folding = NOTES[:, None] % 12 == _CLASSES
    return np.hstack([folding * _note_bell(centre, width).clip(1e-9) for centre, width in ranges])


def _note_bell(centre: Array | float, width: float) -> Array:
    """(notes, centres): Gaussian weights of the notes around each centre."""
    return np.exp(-0.5 * ((NOTES[:, None] - centre) / width) ** 2)
