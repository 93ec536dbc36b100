"""The figures of an evaluation of curves: each track's correlation and RMSE, with paired intervals."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from ..._types import Array, StrPath

CONTROLS = ("constant", "ramp")
METRICS = ("correlation", "rmse")
RESAMPLES = 4000
FEWEST_GROUPS = 5
"""With fewer groups than this, resampling says too little, and no intervals are given."""


def curve_metrics(predicted: Array, labels: Array) -> tuple[Array, Array]:
    """Pearson's correlation and the RMSE, each (dimensions,), of one track's (T, dimensions) curves.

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
class CurveEvaluation:
    """Held-out curves and their figures. `print` it for tables.

    `groups` and `folds` are (tracks,). `times`, `labels` and each system's entry in `predicted` have an
    array for each track. The systems are the presets that were asked for, then `constant` and `ramp`.
    """

    dimensions: list[str]
    tracks: list[str]
    groups: Array
    folds: Array
    times: list[Array]
    labels: list[Array]
    predicted: dict[str, list[Array]]
    seed: int
    skipped: list[str]

    def per_track(self, system: str, dimension: str, metric: str) -> Array:
        """The (tracks,) "correlation" or "rmse"."""
        return self._metrics[system][:, METRICS.index(metric), self.dimensions.index(dimension)]

    def estimate(self, system: str, dimension: str, metric: str, *, against: str | None = None) -> Estimate:
        """A system's metric, or its paired difference from the system `against`."""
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
        return (
            f"Unseen tracks: {len(np.unique(self.folds))}-fold cross-validation of {len(self.tracks)} tracks"
            f"{f' in {groups} groups, each kept in one fold' if unit == 'groups' else ''}, tuned inside the "
            f"training folds, seed {self.seed}. Intervals are 95%, paired, and resample {unit}."
        )

    def to_json(self) -> str:
        """Every figure: for each dimension, system and metric, the estimate and its paired differences."""

        def figures(system: str, dimension: str, metric: str) -> dict[str, object]:
            controls = {} if system in CONTROLS else {f"minus_{control}": control for control in CONTROLS}
            differences = {k: asdict(self.estimate(system, dimension, metric, against=c)) for k, c in controls.items()}
            return asdict(self.estimate(system, dimension, metric)) | differences

        results = [
            {"dimension": dimension, "model": system, **{m: figures(system, dimension, m) for m in METRICS}}
            for dimension in self.dimensions
            for system in self.predicted
        ]
        content = {"protocol": self.protocol, "tracks": len(self.tracks), "seed": self.seed}
        return json.dumps(content | {"results": results, "skipped": self.skipped}, indent=1)

    def write_report(self, path: StrPath, command: str | None = None) -> None:
        """Write one self-contained HTML page, with the `command` that reproduces it."""
        from .report import write_report  # imports matplotlib

        write_report(self, path, command)

    def __repr__(self) -> str:
        from .tables import as_text  # imports this module

        return as_text(self)

    @cached_property
    def _metrics(self) -> dict[str, Array]:
        return {
            name: np.array(list(map(curve_metrics, curves, self.labels))) for name, curves in self.predicted.items()
        }

    @cached_property
    def _resamples(self) -> tuple[Array, Array]:
        """Each track's group, from 0, and how often each resample draws each group."""
        present, group = np.unique(self.groups, return_inverse=True)
        chances = np.full(len(present), 1 / len(present))
        return group, np.random.default_rng(self.seed).multinomial(len(present), chances, RESAMPLES).astype(float)
