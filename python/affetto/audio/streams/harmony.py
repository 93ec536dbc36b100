"""Streams of harmony. None of them changes when the music is transposed."""

from functools import cache, lru_cache
from itertools import combinations

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from .analysis import Analysis, average, row, shared, softmax
from .bands import averaging, triangular_means
from .bearings import bears_on, numbered
from .pitch import NOTES, salience

CLASSES = np.arange(12)
ABOVE = (CLASSES[:, None] + CLASSES) % 12
"""`ABOVE[root, interval]` is the pitch class that lies `interval` semitones above `root`."""

TRICHORDS = np.array(
    sorted({min(tuple(sorted((n - r) % 12 for n in c)) for r in c) for c in combinations(range(12), 3)})
)
"""(19, 3): every set of three pitch classes, up to transposition."""

MAJOR_KEY = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
MINOR_KEY = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)
"""Krumhansl and Kessler's probe-tone profiles."""

MAJOR_TRIAD = (1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0)
MINOR_TRIAD = (1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0)
DIATONIC = (1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1)

REACHES = (4, 16, 400)
"""Frames on each side over which chroma is pooled: a note, a chord and a phrase."""


@shared
def pitch_classes(analysis: Analysis) -> Array:
    """(T / 4, 2 × 12): the strength of each class, from C, in the middle range and then in the bass.

    Notes are first divided by the level of their range, so that the mix matters less than the harmony.
    """
    power = salience(analysis) ** 2
    neighbours, folding = class_banks((70, 18), (42, 7))
    return np.sqrt(power / (average(power) @ neighbours + 1e-4) @ folding)


@shared
def profiles(analysis: Analysis) -> Array:
    """(points, 2, 12): `pitch_classes` pooled over each of `REACHES` in turn, centred and of unit length."""
    classes = pitch_classes(analysis)
    return unit((_pooling(len(classes))[0] @ classes).reshape(-1, 2, 12))


@shared
def tonic(analysis: Analysis) -> Array:
    """(12,) shares: how likely each pitch class is to be the tonic, of a major or a minor key."""
    whole = unit(average(pitch_classes(analysis)).reshape(2, 12).sum(axis=0))
    return softmax(whole @ templates(MAJOR_KEY, MINOR_KEY).sum(axis=0), 12)


def chroma(analysis: Analysis) -> Array:
    """(T / 4, 12) frames of pitch-class strength, counted from the tonic and centred."""
    return unit(pitch_classes(analysis)[:, :12]) @ tonic(analysis)[(CLASSES[:, None] - CLASSES) % 12]


@bears_on(dissonance=[(1.5, numbered(3, 25)[:, 0]), (0.5, numbered(3, 25)[:, 5])])  # minor seconds and tritones
def chords(analysis: Analysis) -> Array:
    """(1, 3 × 25): at each reach, how much each of 6 intervals and of the 19 `TRICHORDS` sounds."""
    notes = profiles(analysis)[:, 0].T
    above = notes[ABOVE.T]
    twos = above * notes
    threes = np.einsum("kcp,kcp->kp", twos[TRICHORDS[:, 1]], above[TRICHORDS[:, 2]])
    return row(_by_reach(analysis, np.concatenate([twos[1:7].sum(axis=1), threes]).T))


@bears_on(mode=[(1, numbered(3, 5)[:, :2])], dissonance=[(-1, numbered(3, 5)[:, 4])])  # mode; diatonic clarity
def key(analysis: Analysis) -> Array:
    """(1, 3 × 5 + 12): at each reach, mode by key and by triad, and key, triad and diatonic clarity.

    Mode runs from −1 (minor) to 1 (major). The mean `chroma` follows.
    """
    middle, bass = profiles(analysis).transpose(1, 0, 2)
    major_key, minor_key = (templates(MAJOR_KEY, MINOR_KEY).mT @ unit(middle + bass / 2).T).max(axis=1)
    major, minor, diatonic = (templates(MAJOR_TRIAD, MINOR_TRIAD, DIATONIC).mT @ middle.T).max(axis=1)
    measures = [
        np.tanh(6 * (major_key - minor_key)),
        np.tanh(6 * (major - minor)),
        np.maximum(major_key, minor_key),
        np.maximum(major, minor),
        diatonic,
    ]
    return row(_by_reach(analysis, np.array(measures).T), average(chroma(analysis)))


def _by_reach(analysis: Analysis, values: Array) -> Array:
    """The mean of `values` (points, D) over the points of each reach, (3, D)."""
    return _pooling(len(pitch_classes(analysis)))[1] @ values


def unit(classes: Array, floor: float = 0.1) -> Array:
    """Centred along the last axis and scaled to length 1; a profile much weaker than `floor` stays small."""
    return core.unit(classes.reshape(-1, classes.shape[-1]).T, floor).T.reshape(classes.shape)


@cache
def templates(*shapes: tuple[float, ...]) -> Array:
    """(shapes, 12, roots): each shape as a unit profile on every root."""
    return unit(np.array(shapes, np.float32), 0)[:, (CLASSES[:, None] - CLASSES) % 12]


@cache
def class_banks(*ranges: tuple[int, int]) -> tuple[Array, Array]:
    """The notes' local mean, (notes, notes), and their folding into 12 classes for each range's centre and width."""
    folding = NOTES[:, None] % 12 == CLASSES
    neighbours = _note_bell(NOTES, 6) * (abs(NOTES[:, None] - NOTES) < 30) / 15
    return neighbours, np.hstack([folding * _note_bell(centre, width).clip(1e-9) for centre, width in ranges])


def _note_bell(centre: Array | float, width: float) -> Array:
    """(notes, centres): Gaussian weights of the notes around each centre."""
    return np.exp(-0.5 * ((NOTES[:, None] - centre) / width) ** 2).astype(np.float32)


@lru_cache(maxsize=16)
def _pooling(count: int) -> tuple[Array, Array]:
    """Triangular means of `count` frames, (points, count), and the mean of each reach's points."""
    centres = [np.linspace(0, count - 1, 2 * count // reach + 2)[1:-1] for reach in REACHES]
    centres = [points if len(points) else np.array([count / 2]) for points in centres]
    sizes = list(map(len, centres))
    owners = np.repeat(np.eye(len(REACHES), dtype=np.float32), sizes, axis=0)
    return triangular_means(count, np.concatenate(centres), np.repeat(REACHES, sizes)), averaging(owners).T
