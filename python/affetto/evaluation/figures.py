"""The numbers that one study found. The fields are also the keys of the JSON."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._types import Array
from ..learners.pairs import log_loss, win_chance
from ..reports.tables import Tidy
from .significance import LEVEL

BASELINE = "baseline"
POOLED = "pooled"
PER_PARTICIPANT = "per participant"
SHARED = "shared and own"
_BINS = 5


@dataclass(frozen=True)
class Calibration:
    """How often the favourite won, in bins of the chance that was predicted for it. A tie is half a win."""

    log_loss: float
    gap: float
    """The mean distance between `predicted` and `observed`: the expected calibration error."""
    predicted: list[float]
    observed: list[float]
    share: list[float]

    @staticmethod
    def of(log_odds: Array, weight: Array) -> "Calibration":
        """Measure the calibration from the log odds that were predicted for each actual winner."""
        chance, won = win_chance(np.abs(log_odds)), (1 + np.sign(log_odds)) / 2
        bins, weight = np.minimum((2 * chance - 1) * _BINS, _BINS - 1).astype(int), weight / weight.sum()
        share = np.bincount(bins, weight)
        predicted, observed = (np.bincount(bins, weight * x)[share > 0] / share[share > 0] for x in (chance, won))
        share = share[share > 0]
        loss, gap = float(weight @ log_loss(log_odds)), float(share @ np.abs(predicted - observed))
        return Calibration(loss, gap, predicted.tolist(), observed.tolist(), share.tolist())


@dataclass(frozen=True)
class CurvePoint:
    """The pair error's mean and standard deviation over repetitions, at a share of the training labels."""

    fraction: float
    error: float
    deviation: float


@dataclass(frozen=True)
class Figures:
    """How one model did in one study: its pair `error`, the 95% `interval` of that, and its learning `curve`."""

    model: str
    error: float
    interval: tuple[float, float]
    p_baseline: float | None
    """McNemar's test against the baseline, Holm-adjusted for the number of models."""
    curve: list[CurvePoint]
    r_squared: float | None = None
    """Ratings only."""
    calibration: dict[str, Calibration] = field(default_factory=dict)
    """Pooled comparisons only: of the "plain" and the "Laplace" probabilities."""
    choices: list[dict[str, Any]] = field(default_factory=list)
    """What was tuned in each training fold: "gamma", the "kernel" or the kernels' "weights", and the "own" share."""
    correlation: float | None = None
    """Ratings only: Pearson's, between the held-out scores and the ratings."""
    pooled_error: float | None = None
    """Participants' models only: the pooled model's error on the same answers, weighted in the same way."""
    p_pooled: float | None = None
    """McNemar's test against that, Holm-adjusted for the number of models."""
    gain: float | None = None
    """The baseline's error less this one."""
    gain_interval: tuple[float, float] | None = None
    """Its 95% interval, which comes from the test of `p_baseline`, before Holm's adjustment."""
    p_paper: float | None = None
    """Comparisons only: McNemar's plain test against the baseline, as in the paper. It is adjusted for nothing."""


@dataclass(frozen=True)
class Ceiling:
    """The pair `error` that is left for a perfect model, because the labels disagree.

    From comparisons it is the middle of `low` and `high`, which err either way. From ratings it has an `r_squared`.
    """

    error: float
    low: float | None = None
    high: float | None = None
    r_squared: float | None = None

    @staticmethod
    def between(bounds: tuple[float, float] | None) -> "Ceiling | None":
        return None if bounds is None else Ceiling(min(sum(bounds) / 2, 0.5), *bounds)

    @staticmethod
    def of_reliability(r_squared: float) -> "Ceiling | None":
        # Sheppard's formula, which takes the mean ratings to be normal.
        error = float(np.arccos(np.sqrt(r_squared)) / np.pi)
        return None if np.isnan(error) else Ceiling(error, r_squared=r_squared)


@dataclass(frozen=True)
class Contrast:
    """McNemar's test between two models. `p_adjusted` allows for all the study's contrasts (Holm)."""

    better: str
    worse: str
    difference: float
    p: float
    p_adjusted: float

    @property
    def significant(self) -> bool:
        return self.p_adjusted < LEVEL


@dataclass(frozen=True)
class Study:
    """All models on one dimension, pooled or for each participant. `study[name]` gives a model's `Figures`."""

    dimension: str
    scope: str
    protocol: str
    labels: str
    """What there was to learn from, and what was tested, in words."""
    tested: int
    """Distinct decided comparisons, or pairs of ratings, that were tested."""
    resampled: str
    """What the intervals take for independent, besides listeners: "tracks" or "groups"."""
    models: list[Figures]
    baseline: Figures
    contrasts: list[Contrast]
    ceiling: Ceiling | None = None

    def __getitem__(self, model: str) -> Figures:
        return {row.model: row for row in [*self.models, self.baseline]}[model]

    def ranked(self) -> list[Figures]:
        """Return the models from the lowest error to the highest."""
        return sorted(self.models, key=lambda row: row.error)

    def contrast(self, one: str, other: str) -> Contrast:
        """Return the test between two models, named in either order."""
        return {frozenset((c.better, c.worse)): c for c in self.contrasts}[frozenset((one, other))]

    @property
    def best(self) -> Figures:
        return self.ranked()[0]

    @property
    def beats_baseline(self) -> bool:
        """Whether the best model is significantly better than the baseline."""
        best = self.best
        return best.error < self.baseline.error and best.p_baseline is not None and best.p_baseline < LEVEL

    @property
    def heading(self) -> str:
        return f"{self.dimension}, {self.scope}, {self.protocol}"

    def tidy(self) -> Tidy:
        """Return its rows of the tables "results", "contrasts" and "learning_curves". The baseline comes last."""
        about = {"dimension": self.dimension, "scope": self.scope, "tested": self.tested, "resampled": self.resampled}
        results, curves, ceiling = [], [], self.ceiling.error if self.ceiling else None
        for row in [*self.models, self.baseline]:
            (low, high), plain = row.interval, row.calibration.get("plain")
            more = {"log_loss": plain.log_loss if plain else None, "ceiling": ceiling}
            more |= dict(zip(("gain_low", "gain_high"), row.gain_interval or (), strict=False))
            results.append(about | vars(row) | {"low": low, "high": high} | more)
            curves += [about | vars(point) | {"model": row.model} for point in row.curve]
        contrasts = [about | vars(contrast) | {"significant": contrast.significant} for contrast in self.contrasts]
        return {"results": results, "contrasts": contrasts, "learning_curves": curves}
