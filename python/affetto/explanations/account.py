"""A linear account of scores by musical properties."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._types import Array
from .properties import PROPERTIES, direction
from .results import Account, Contribution, Factor, TrackAccount

LEAST_ITEMS = 5

_FEW_ITEMS = 30
_FAR = 1.0  # steps beyond the reference
_RIDGE = 0.01  # of the properties' summed variance
_LEAST_COVERAGE = 0.05  # under this, the properties explain nothing
_FOLDS = 10
_RUN = 8  # neighbouring windows are mostly of one track, so they are held out together


@dataclass(frozen=True)
class Reference:
    """N windows or tracks to fit an account to: what they are in `words`, and their (N,) `properties` and `scores`."""

    words: str
    properties: dict[str, Array]
    scores: Array

    def without(self, own: Array) -> Self:
        """Take out the part of the scores that follows `own`, each training window's coefficient in the model.

        A model's score of such a window holds some of that window's own label, which new music would not get.
        """
        (values, scores), own = self._centred(), own - own.mean()
        amount = own @ (scores - values @ _slopes(values, scores)) / (own @ own) if own.any() else 0
        return replace(self, scores=self.scores - np.clip(amount, 0, 1) * own)

    def account(self) -> Account:
        values, scores = self._centred()
        coverage = _coverage(values, scores)
        slopes = _slopes(values, scores) if coverage else np.zeros(len(self.properties))
        parts = abs(slopes * (scores @ values))  # they add up to the variance that the slopes account for
        shares = coverage * parts / (parts.sum() or 1)
        factors = [
            Factor(name, direction(name, slope), slope, share)
            for name, slope, share in zip(self.properties, slopes.tolist(), shares.tolist(), strict=True)
        ]
        return Account(self.words, coverage, float(self.scores.mean()), sorted(factors, key=lambda each: -each.share))

    def track_account(self, account: Account, track: Mapping[str, float], score: float) -> TrackAccount:
        """Take apart the `score` of a `track` with these properties.

        The slopes say nothing about values beyond those of the reference, so such a value counts as the furthest one.
        """
        contributions = []
        for factor in account.factors:
            name, value = factor.property, track[factor.property]
            mean = float(self.properties[name].mean())
            contributions.append(Contribution(name, value - mean, factor.slope * (self._within(name, value) - mean)))
        contributions.sort(key=lambda each: -abs(each.change))
        return TrackAccount(score, contributions, score - account.typical - sum(each.change for each in contributions))

    def notes(self, remedy: str, track: Mapping[str, float] | None = None) -> list[str]:
        """What a reader must know about its account, and that of a `track`. `remedy` gets the missing properties."""
        notes = []
        if missing := ", ".join(name for name in PROPERTIES if name not in self.properties):
            notes.append(f"{missing} could not be measured, so other properties may get the credit; {remedy}")
        if len(self.scores) < _FEW_ITEMS:
            notes.append(f"an account that is fitted to only {len(self.scores)} pieces of music is rough")
        beyond = {name: abs(value - self._within(name, value)) for name, value in (track or {}).items()}
        if far := ", ".join(name for name, steps in beyond.items() if steps > _FAR):
            notes.append(f"in {far}, this track lies far beyond the {self.words}, so less can be said of it")
        return notes

    def _within(self, name: str, value: float) -> float:
        return float(np.clip(value, self.properties[name].min(), self.properties[name].max()))

    def _centred(self) -> tuple[Array, Array]:
        values = np.column_stack(list(self.properties.values()))
        return values - values.mean(axis=0), self.scores - self.scores.mean()


def _slopes(values: Array, scores: Array) -> Array:
    """Ridge regression of centred data, in which every slope has the sign of its property's own correlation.

    The ridge makes properties that go together share the credit, each by how many steps it varies. A property whose
    slope has the other sign only corrects its neighbours, and is left out.
    """
    square, products = values.T @ values, scores @ values
    penalised = square + (_RIDGE + 1 / len(scores)) * np.trace(square) * np.eye(len(square))
    kept = products != 0
    while kept.any():
        slopes = np.zeros(len(square))
        slopes[kept] = np.linalg.solve(penalised[np.ix_(kept, kept)], products[kept])
        if (slopes * products >= 0).all():
            return slopes * (slopes @ products) / (slopes @ square @ slopes)  # undoes the ridge's overall shrinking
        kept[np.argmin(slopes * np.sign(products))] = False
    return np.zeros(len(square))


def _coverage(values: Array, scores: Array) -> float:
    """R² on held-out items, or 0 if it is small."""
    count = len(scores)
    folds = np.arange(count) // min(_RUN, max(1, count // _FOLDS)) % _FOLDS
    errors = np.zeros(count)
    for fold in np.unique(folds):
        held = folds == fold
        x, y = values - values[~held].mean(axis=0), scores - scores[~held].mean()
        errors[held] = y[held] - x[held] @ _slopes(x[~held], y[~held])
    total = scores @ scores
    return float(1 - errors @ errors / total) if errors @ errors < (1 - _LEAST_COVERAGE) * total else 0.0
