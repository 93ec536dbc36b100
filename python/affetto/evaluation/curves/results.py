"""The figures of an evaluation of curves: each track's correlation and RMSE, with paired intervals."""

from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._types import Array
from ...reports.report import Report
from ...reports.tables import Rows, Tidy

CONTROLS = ("constant", "ramp")
METRICS = ("correlation", "rmse")
RESAMPLES = 4000
FEWEST_GROUPS = 5
"""Resampling fewer groups than this says too little, so no intervals are given."""


def curve_metrics(predicted: Array, labels: Array) -> tuple[Array, Array]:
    """Return Pearson's correlation and the RMSE in each dimension of one track's (T, dimensions) curves.

    The correlation is 0 where either curve is constant.
    """
    a, b = (moved - moved.mean(axis=0) for moved in (predicted - predicted[0], labels - labels[0]))
    size = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    moves = np.ptp(predicted, axis=0) > 1e-12 * np.abs(predicted).max(axis=0)
    correlation = (a * b).sum(axis=0) / np.where(moves & (size > 0), size, np.inf)
    return correlation, np.sqrt(np.mean((predicted - labels) ** 2, axis=0))


@dataclass(frozen=True)
class Estimate:
    """A mean over tracks, the deviation between tracks, and a 95% interval for the mean."""

    mean: float
    deviation: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, eq=False, repr=False)
class CurveEvaluation(Report):
    """The result of `evaluate_curves`: held-out curves and their figures. Printing it gives the tables.

    Attributes
    ----------
    groups, folds
        A number for each track.
    times, labels
        An array for each track: its (T,) labelled times, and its (T, dimensions) labels.
    predicted
        For each system, the held-out curves, shaped like `labels`. The systems are the stored models and
        presets that were asked for, and then the controls "constant" and "ramp".
    """

    _template = "curves"

    dimensions: list[str]
    tracks: list[str]
    groups: Array
    folds: Array
    times: list[Array]
    labels: list[Array]
    predicted: dict[str, list[Array]]
    seed: int = 0
    skipped: list[str] = field(default_factory=list)
    stored: tuple[str, ...] = ()

    def per_track(self, system: str, dimension: str, metric: str) -> Array:
        """Return each track's "correlation" or "rmse"."""
        return self._metrics[system][:, METRICS.index(metric), self.dimensions.index(dimension)]

    def estimate(self, system: str, dimension: str, metric: str, *, against: str | None = None) -> Estimate:
        """Return the mean of a system's metric, or of its paired difference from the system `against`."""
        values = self.per_track(system, dimension, metric)
        if against is not None:
            values = values - self.per_track(against, dimension, metric)
        mean, deviation, interval = float(values.mean()), float(values.std(ddof=1)), None
        group, draws = self._resamples
        if draws.shape[1] >= FEWEST_GROUPS:
            means = (draws @ np.bincount(group, values)) / (draws @ np.bincount(group))
            low, high = np.quantile(means, [0.025, 0.975])
            interval = (float(low), float(high))
        return Estimate(mean, deviation, interval)

    @property
    def protocol(self) -> str:
        groups = len(np.unique(self.groups))
        unit = "tracks" if groups == len(self.tracks) else "groups"
        as_it_is = (
            f"No training for {', '.join(self.stored)}: a stored model is tested as it is, and any track that it was "
            "trained on flatters it. "
        )
        return (as_it_is if self.stored else "") + (
            f"{'For the others: ' if self.stored else 'Unseen tracks: '}"
            f"{len(np.unique(self.folds))}-fold cross-validation of {len(self.tracks)} tracks"
            f"{f' in {groups} groups, each kept in one fold' if unit == 'groups' else ''}, tuned inside the "
            f"training folds, seed {self.seed}. Intervals are 95%, paired, and resample {unit}."
        )

    def best_to_worst(self, system: str, count: int = 4) -> list[tuple[int, int, float]]:
        """Pick tracks at evenly spaced ranks, and return the rank, index and mean correlation of each."""
        fit = np.mean([self.per_track(system, name, "correlation") for name in self.dimensions], axis=0)
        ranks = np.unique(np.linspace(0, len(fit) - 1, count).round().astype(int))
        return [(rank + 1, track, fit[track]) for rank, track in zip(ranks, np.argsort(-fit)[ranks], strict=True)]

    def _json_content(self) -> dict[str, Any]:
        content = {"protocol": self.protocol, "tracks": len(self.tracks), "seed": self.seed}
        return content | {"results": self._results, "skipped": self.skipped}

    def _tidy(self) -> Tidy:
        """The error of a curve is its RMSE."""
        results, predictions = [], []
        track = np.repeat(np.arange(len(self.tracks)), list(map(len, self.times)))
        steps = {"track": np.array(self.tracks, object)[track], "fold": self.folds[track] + 1, "split": 1}
        steps["start"], labels = np.concatenate(self.times), np.concatenate(self.labels)
        for row in self._results:
            about, d = {key: row[key] for key in ("dimension", "model")}, self.dimensions.index(row["dimension"])
            low, high = row["rmse"]["interval"] or (None, None)
            means = {"error": row["rmse"]["mean"], "correlation": row["correlation"]["mean"], "metrics": row}
            results.append(about | means | {"low": low, "high": high, "tested": len(self.tracks)})
            predicted = np.concatenate(self.predicted[row["model"]])
            predictions.append(about | steps | {"predicted": predicted[:, d], "observed": labels[:, d]})
        return {"results": results, "predictions": predictions}

    __repr__ = Report.__str__

    @cached_property
    def _results(self) -> Rows:
        """For each dimension and system, each metric with its differences from the controls. A control has none."""

        def figures(system: str, dimension: str, metric: str) -> dict[str, Any]:
            own = partial(self.estimate, system, dimension, metric)
            controls = () if system in CONTROLS else CONTROLS
            return asdict(own()) | {f"minus_{control}": asdict(own(against=control)) for control in controls}

        return [
            {"dimension": dimension, "model": system} | {m: figures(system, dimension, m) for m in METRICS}
            for dimension in self.dimensions
            for system in self.predicted
        ]

    @cached_property
    def _metrics(self) -> dict[str, Array]:
        return {
            name: np.array(list(map(curve_metrics, curves, self.labels))) for name, curves in self.predicted.items()
        }

    @cached_property
    def _resamples(self) -> tuple[Array, Array]:
        """Each track's group, numbered from 0, and the (resamples, groups) counts of how often each was drawn."""
        present, group = np.unique(self.groups, return_inverse=True)
        chances = np.full(len(present), 1 / len(present))
        return group, np.random.default_rng(self.seed).multinomial(len(present), chances, RESAMPLES).astype(float)
