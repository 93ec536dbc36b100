"""An evaluation of curves as cells of text, for the terminal and the report alike."""

from ..tables import Cells, align, wrap
from .results import CONTROLS, CurveEvaluation, Estimate

METRIC_NAMES = {"correlation": "correlation", "rmse": "RMSE"}
LEGEND = (
    "Correlation is Pearson's within a track, 0 for a constant curve. It and RMSE are mean +- deviation over tracks. "
    "The controls ignore the audio: constant is the training mean, and ramp a line through it whose slope is "
    "learned in the training folds. A difference is shown with its interval, and counts only if that excludes 0."
)


def result_cells(evaluation: CurveEvaluation, dimension: str, metric: str) -> Cells:
    """A row for each system, with its paired difference from each control."""
    cells = [["model", METRIC_NAMES[metric], *(f"minus {control}" for control in CONTROLS)]]
    for system in evaluation.predicted:
        own = evaluation.estimate(system, dimension, metric)
        differences = [
            ""
            if system in CONTROLS
            else difference_text(evaluation.estimate(system, dimension, metric, against=control))
            for control in CONTROLS
        ]
        cells.append([system, f"{own.mean:.3f} +- {own.deviation:.3f}", *differences])
    return cells


def difference_text(estimate: Estimate) -> str:
    return f"{estimate.mean:+.3f}" + (" [{:+.3f}, {:+.3f}]".format(*estimate.interval) if estimate.interval else "")


def as_text(evaluation: CurveEvaluation) -> str:
    tables = [
        "\n".join([wrap(f"{dimension}, unseen tracks"), *align(result_cells(evaluation, dimension, metric))])
        for dimension in evaluation.dimensions
        for metric in METRIC_NAMES
    ]
    return "\n\n".join([wrap(evaluation.protocol), *tables, wrap(LEGEND)])
