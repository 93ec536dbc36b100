"""The tables and words of an evaluation of curves, from its tidy rows."""

from collections.abc import Mapping
from typing import Any

from .tables import Rows
from .text import Cells

METRIC_NAMES = {"correlation": "correlation", "rmse": "RMSE"}
LEGEND = (
    "Correlation is Pearson's within a track, 0 for a constant curve. It and RMSE are mean +- deviation over "
    "tracks. The controls ignore the audio: constant is the training mean, and ramp a line through it whose "
    "slope is learned in the training folds. A difference is shown with its interval, and counts only if that "
    "excludes 0."
)


def cells(rows: Rows, metric: str) -> Cells:
    """One dimension's table of a metric."""
    table = [["model", METRIC_NAMES[metric], "minus constant", "minus ramp"]]
    for row in rows:
        own = row["metrics"][metric]
        differences = [difference(own[key]) if key in own else "" for key in ("minus_constant", "minus_ramp")]
        table.append([row["model"], f"{own['mean']:.3f} +- {own['deviation']:.3f}", *differences])
    return table


def difference(estimate: Mapping[str, Any]) -> str:
    interval = " [{:+.3f}, {:+.3f}]".format(*estimate["interval"]) if estimate["interval"] else ""
    return f"{estimate['mean']:+.3f}{interval}"


def correlations(rows: Rows) -> dict[str, tuple[float, tuple[float, float] | None]]:
    """Each system's mean correlation and its interval, to be plotted."""
    return {row["model"]: (row["correlation"], row["metrics"]["correlation"]["interval"]) for row in rows}
