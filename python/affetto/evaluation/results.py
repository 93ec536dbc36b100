"""What an evaluation found. The fields are also the keys of its JSON."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from .._types import Array
from ..explanations.results import Explanation
from ..reports.plane import map_axes
from ..reports.report import Report
from ..reports.tables import COLUMNS, Tidy
from .estimates import RESAMPLES, Estimates
from .figures import POOLED, Study
from .panels import Panel
from .settings import EvaluationSettings


@dataclass(frozen=True)
class Scores:
    """Each track's score in a dimension, with its standard error and 95% interval. None is an unknown number."""

    model: str
    score: list[Any]
    standard_error: list[Any]
    low: list[Any]
    high: list[Any]
    part: list[Any] | None = None
    """Of Bradley-Terry values: only tracks with the same number can be compared."""

    @staticmethod
    def of(model: str, estimates: Estimates) -> "Scores":
        columns = estimates.value, estimates.error, *estimates.interval()
        part = None if estimates.part is None else [None if np.isnan(p) else int(p) for p in estimates.part]
        score, error, low, high = (np.where(np.isnan(x), None, x).tolist() for x in columns)  # type: ignore[call-overload]
        return Scores(model, score, error, low, high, part)

    def columns(self) -> dict[str, Any]:
        """Return its columns of the table "scores"."""
        numbers = {name: np.array(x, float) for name, x in vars(self).items() if isinstance(x, list)}
        return numbers | {"model": self.model}


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One dimension's held-out scores by model, and the `fold` of each, both (splits, N). A missing score is NaN."""

    predicted: dict[str, Array]
    fold: Array
    observed: Array
    """(N,): the ratings, or NaN."""
    start: Array
    """(N,): the second at which each track's excerpt starts, or NaN."""


@dataclass(frozen=True)
class Evaluation(Report):
    """The result of `evaluate`. Printing it gives the tables."""

    _template = "evaluation"

    settings: EvaluationSettings
    method: str
    """The protocol and the tuning, in words."""
    studies: list[Study]
    tracks: list[str]
    scores: dict[str, Scores]
    """By dimension: the best model, refitted on all labels."""
    seconds: dict[str, dict[str, float]]
    """Each model's time for "densities" (summed over threads), "kernels", and "learning" all dimensions."""
    notes: list[str]
    skipped: list[str] = field(default_factory=list)
    source: dict[str, str] = field(default_factory=dict)
    """The program's version, and the command if there was one."""
    analysis_seconds: float | None = None
    """From audio: the time that all models share, for decoding and for fitting their densities."""
    panels: list[Panel] = field(default_factory=list)
    """For each dimension, its participants, if the labels name them."""
    explanation: Explanation | None = None
    """From audio: which musical properties move the scores of each dimension's best model."""
    without_audio: dict[str, Scores] = field(default_factory=dict)
    """By dimension: the Bradley-Terry values, or the mean ratings."""
    held_out: dict[str, HeldOut] = field(default_factory=dict, repr=False, compare=False)
    """By dimension. The table "predictions" has these, and the JSON does not."""

    def panel(self, dimension: str | None = None) -> Panel:
        """Return the participants of a dimension, by default the first one."""
        for panel in self.panels:
            if dimension in (None, panel.dimension):
                return panel
        raise ValueError("the labels name no participants" + ("" if dimension is None else f' of "{dimension}"'))

    def study(self, dimension: str | None = None, scope: str = POOLED) -> Study:
        """Return the "pooled", "per participant" or "shared and own" study of a dimension, by default the first."""
        dimension = self.studies[0].dimension if dimension is None else dimension
        studies = {(study.dimension, study.scope): study for study in self.studies}
        if (dimension, scope) not in studies:
            raise ValueError(f"there is no study {(dimension, scope)}, only {', '.join(map(str, studies))}")
        return studies[dimension, scope]

    def _json_content(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(replace(self, held_out={})).items() if key != "held_out"}

    def _tidy(self) -> Tidy:
        tables: Tidy = {name: [] for name in COLUMNS}
        for study in self.studies:
            for name, rows in study.tidy().items():
                tables["participant_models" if name == "results" and study.scope != POOLED else name] += rows
        for panel in self.panels:
            tables["participants"] += panel.rows()
            tables["flagged_answers"] += [vars(p) | vars(answer) for p in panel.participants for answer in p.doubtful]
        for dimension, held in self.held_out.items():
            about: dict[str, Any] = {
                "dimension": dimension,
                "track": np.array(self.tracks, object),
                "start": held.start,
            }
            for kind, each in ("listeners' value", self.without_audio), ("model's output only", self.scores):
                tables["scores"].append(about | each[dimension].columns() | {"interval_of": kind})
            for model, scores in held.predicted.items():
                split, track = np.nonzero(~np.isnan(scores))
                tables["predictions"].append(
                    {"dimension": dimension, "model": model, "track": np.array(self.tracks, object)[track]}
                    | {"fold": held.fold[split, track] + 1, "split": split + 1, "predicted": scores[split, track]}
                    | {"observed": held.observed[track], "start": held.start[track]}
                )
        accounts = self.explanation.accounts if self.explanation else {}
        for dimension, account in accounts.items():
            about = {"dimension": dimension, "model": self.scores[dimension].model, "coverage": account.coverage}
            tables["properties"] += [about | vars(factor) for factor in account.factors]
        return tables

    def _page_names(self) -> dict[str, Any]:
        from . import plots  # imports Matplotlib

        settings = asdict(self.settings) | {"models": tuple(self.seconds), "resamples": RESAMPLES} | self.source
        return {"study_plots": plots, "map_axes": map_axes, "settings": settings}
