"""The musical properties that scores are explained by. The summary streams say which of their columns bear on each."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from .._types import Array
from ..audio.streams.bearings import BEARINGS


class Formula(NamedTuple):
    """The sum of the terms that some `streams` add to a property, in steps of its `deviation` in real music.

    `benchmarks.accuracy.explain` measures the deviations.
    """

    property: str
    streams: list[str]
    deviation: float

    def __call__(self, columns: Mapping[str, Array]) -> Array:
        """The (N,) values, from each stream's (N, D) columns."""
        parts = [
            weight * columns[stream][:, np.ravel(chosen)].mean(axis=1, dtype=float)
            for stream in self.streams
            for weight, chosen in BEARINGS[stream][self.property]
        ]
        return np.sum(parts, axis=0) / self.deviation


PROPERTIES = {
    "mode": ("more minor", "more major"),
    "dissonance": ("more consonant", "more dissonant"),
    "tempo": ("slower", "faster"),
    "pulse": ("freer", "steadier"),
    "attack": ("softer", "sharper"),
    "articulation": ("more detached", "more sustained"),
    "dynamics": ("more even", "more varied"),
    "brightness": ("darker", "brighter"),
    "register": ("lower", "higher"),
    "noisiness": ("cleaner", "noisier"),
    "intonation": ("truer", "more wavering"),
}
"""What a track with less of each is called, and one with more."""

FORMULAS = [
    Formula("mode", ["degrees", "fundamentals"], 0.34),
    Formula("mode", ["key"], 0.36),
    Formula("dissonance", ["intervals", "degrees", "fundamentals"], 0.097),
    Formula("dissonance", ["chords", "key"], 0.38),
    Formula("tempo", ["metre", "pulse", "attacks"], 0.66),
    Formula("pulse", ["metre"], 0.18),
    Formula("attack", ["pulse", "attacks"], 0.67),
    Formula("articulation", ["levels", "modulation", "ripples", "partials"], 0.84),
    Formula("dynamics", ["levels", "crest"], 0.4),
    Formula("brightness", ["levels"], 1.7),
    Formula("register", ["levels", "partials"], 0.56),
    Formula("noisiness", ["partials", "melody"], 1.1),
    Formula("intonation", ["melody"], 0.36),
]
"""A property's best formula comes first."""


def direction(name: str, amount: float) -> str | None:
    """The words for a positive or a negative `amount` of a property."""
    less, more = PROPERTIES[name]
    return None if not amount else more if amount > 0 else less


def formulas_for(streams: Collection[str]) -> dict[str, Formula]:
    """The best formula of each property that can be measured with `streams`."""
    best: dict[str, Formula] = {}
    for formula in FORMULAS:
        if set(formula.streams) <= set(streams):
            best.setdefault(formula.property, formula)
    return best
