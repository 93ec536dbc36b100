"""A name for every column of every stream.

A name is a measure and then, after commas, where it was taken: "change size, over 46 ms, 1.1 kHz". A band or a range is
named after its centre.
"""

from collections.abc import Iterable
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np

from ..._types import Array
from ..decode import RATE
from .constants import (
    BEAT_MULTIPLES,
    FRAME_RATE,
    GAPS,
    LAG_EDGES,
    LAGS,
    MEL_BANDS,
    MOVES,
    NOTES,
    OCTAVE_EDGES,
    STEPS,
    TEMPI,
    TOP,
    TRICHORDS,
    group_edges,
)

_NOTE_NAMES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]
_DEGREES = [f"degree {name}" for name in ["1", "b2", "2", "b3", "3", "4", "#4", "5", "b6", "6", "b7", "7"]]
_INTERVALS = ("minor second", "major second", "minor third", "major third", "fourth", "tritone")
_REACHES = ("over a note", "over a chord", "over a phrase")
_RANGES = ("bass", "middle", "treble")
_ONSETS = (*_RANGES, "all bands")
_MOMENTS = ("", " spread", " skew")
_LONG_FRAME = 4  # short frames


def column_names(stream: str) -> tuple[str, ...]:
    """Name each column of a stream, in order.

    Examples
    --------
    >>> from affetto.audio.streams import column_names
    >>> column_names("key")[:2]
    ('mode by key, over a note', 'mode by triad, over a note')
    """
    if stream not in _names():
        raise ValueError(f"no stream named {stream!r}; choose from {', '.join(_names())}")
    return tuple(_names()[stream])


@cache
def _names() -> dict[str, list[str]]:
    return _timbre() | _dynamics() | _rhythm() | _pitch() | _harmony()


def _timbre() -> dict[str, list[str]]:
    octaves, coefficients = list(map(_hertz, OCTAVE_EDGES[1:-1])), [f"coefficient {n}" for n in range(20)]
    gaps = [f"level range {low}-{high}%" for low, high in ((10, 50), (50, 90), (90, 98))]
    textures = [name + moment for name in ("peakedness", "flux", "harmonic share") for moment in _MOMENTS]
    return {
        "mfcc": coefficients,
        "cepstrum": coefficients,
        "levels": _grid(["mean power", "mean level", *gaps], _bands(16)),
        "contrast": _grid(textures, octaves),
        "partials": _grid([*(f"prominence{moment}" for moment in _MOMENTS), "power in partials"], octaves)
        + _grid("persistence", [f"after {_time(_LONG_FRAME * 2**n)}" for n in range(6)], octaves),
    }


def _dynamics() -> dict[str, list[str]]:
    def changes(lags: Iterable[int]) -> list[str]:
        measures = "change size", "change asymmetry", "change evenness"
        return [name for lag in lags for name in _grid(measures, f"over {_time(lag)}", bands)]

    bands, rates = _bands(8), [f"at {_hertz(rate)}" for rate in np.geomspace(0.25, 45, 13)[1:-1]]
    shares = ("50", "75", "90", "97", "99.5")
    return {
        "onsets": _grid("rise", bands),
        "crest": _grid("peak", [f"{share}%" for share in shares])
        + _grid("peak range", [f"{low}-{high}%" for low, high in pairwise(shares)])
        + [*_grid("local peak", ["10%", "50%", "90%"]), "fourth moment of peaks"],
        "attacks": changes(LAGS),
        "swings": changes(LAGS[::2]),
        "modulation": _grid("modulation", rates, bands) + _grid("modulation depth", bands),
        "ripples": _grid("ripple", rates, [f"cepstral coefficient {n}" for n in (0, 1, 2, 4, 7, 12, 20, 32)]),
        "synchrony": _grid(["onset synchrony", "loudness synchrony"], map(" with ".join, combinations(bands, 2))),
    }


def _rhythm() -> dict[str, list[str]]:
    edges = LAG_EDGES
    lags = [f"{_time(low)} to {_time(high)}" for low, high in pairwise(edges)]
    beats = [f"after {multiple:.2g} beats" for multiple in BEAT_MULTIPLES]
    tempi = TEMPI[0] * (TEMPI[1] / TEMPI[0]) ** np.linspace(-20, 220, 9)[1:-1]
    recurring = [f"{what} recurrence {how}" for what in ("change", "detail", "level") for how in ("peak", "spread")]
    return {
        "pulse": _grid(["pulse peak", "pulse spread", "pulse trough"], lags, _ONSETS)
        + _grid("onset length", [f"after {_time(lag)}" for lag in (2, 4, 6)], _ONSETS)
        + _grid(["onset skew", "onset evenness"], _ONSETS)
        + _grid(["local pulse peak", "local pulse spread"], lags[:4], _ONSETS)
        + _grid(["rhythm simplicity", "rhythm constancy"], _ONSETS)
        + _grid("pulse variation", lags[2:4], _ONSETS),
        "tempo": _grid(["bass tempogram", "tempogram"], [f"at {_hertz(f)}" for f in np.geomspace(0.5, 16, 32)[1:-1]]),
        "metre": [
            *_grid("onset recurrence", _ONSETS, beats),
            *_grid("tempo share", [f"{tempo:.0f} bpm" for tempo in tempi]),
            "log tempo",
            "beat salience",
        ],
        "repetition": _grid(recurring, lags, _RANGES),
    }


def _pitch() -> dict[str, list[str]]:
    lags = [f"after {_time(_LONG_FRAME * 2**n)}" for n in range(4)]
    steps = [f"by {_semitones(step)}" for step in MOVES]
    ranges = _notes(np.linspace(20, 260, 8)[1:-1] / STEPS)
    tuned = ["in tune by height", "in tune by power", "in tune by squared power", "tuning variation", "sharp less flat"]
    fewness = [
        name + moment for moment in _MOMENTS[:2] for name in ("strongest partial's share", "fewness of partials")
    ]
    return {
        "register": _grid(["mean salience", "greatest salience"], _notes(np.linspace(0, len(NOTES), 16)[1:-1])),
        "melody": _grid("move", lags, steps)
        + _grid("in tune", _notes(np.linspace(0, len(NOTES), 7)[1:-1]))
        + ["tuning agreement", "agreement with concert pitch"],
        "intervals": _grid("gap", map(_semitones, GAPS), _notes(np.array([70, 120, 165, 210]) / STEPS)),
        "intonation": _grid(tuned, ranges) + fewness,
        "voice": _grid("pitch clarity", ["10%", "50%", "75%", "95%"])
        + _grid("leading pitch", map(_hertz, RATE / np.geomspace(18, 330, 8)[1:-1]))
        + _grid(
            "pitch move", [f"{cents:.0f} cents" for cents in 1200 / np.log(2) * np.exp(np.linspace(-7.5, 1.5, 9)[1:-1])]
        ),
    }


def _harmony() -> dict[str, list[str]]:
    chords = [*_INTERVALS, *("chord " + "-".join(map(str, notes)) for notes in TRICHORDS)]
    key = "mode by key", "mode by triad", "key clarity", "triad clarity", "diatonic clarity"
    parts = "major root", "minor root", "bass", "middle", "top", "strongest in bass", "strongest in top"
    return {
        "chroma": _grid("strength", _DEGREES),
        "chords": [name for reach in _REACHES for name in _grid(chords, reach)],
        "key": [name for reach in _REACHES for name in _grid(key, reach)] + _grid("strength", _DEGREES),
        "degrees": _grid(parts, _DEGREES),
        "fundamentals": _grid(parts, _DEGREES),
    }


def _grid(*axes: str | Iterable[str]) -> list[str]:
    """Every combination of one word from each axis. The last axis changes fastest."""
    return [", ".join(words) for words in product(*([axis] if isinstance(axis, str) else axis for axis in axes))]


def _bands(count: int) -> list[str]:
    """The centres of the groups of mel bands."""
    centres = group_edges(count)[1:-1]
    return list(map(_hertz, 730 * ((700 + TOP) / 730) ** ((centres + 1) / (MEL_BANDS + 1)) - 700))


def _notes(places: Array) -> list[str]:
    """The names of the notes nearest to `places` among `NOTES`. C4 is middle C."""
    return [f"{_NOTE_NAMES[note % 12]}{note // 12 - 1}" for note in NOTES[np.round(places).astype(int)]]


def _hertz(frequency: float) -> str:
    rounded = float(f"{frequency:.2g}")
    return f"{rounded:g} Hz" if rounded < 1000 else f"{rounded / 1000:g} kHz"


def _time(frames: int) -> str:
    seconds = float(f"{frames / FRAME_RATE:.2g}")
    return f"{1000 * seconds:g} ms" if seconds < 1 else f"{seconds:g} s"


def _semitones(steps: int) -> str:
    return f"{steps / STEPS:.2g} semitone" + "s" * (steps != STEPS)
