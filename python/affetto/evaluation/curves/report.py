"""An evaluation of curves as one HTML file."""

from functools import partial

import numpy as np

from ..._types import StrPath
from ..page import box, details, picture, table, tag, write_page
from .plots import plot_correlations, plot_held_out
from .results import CurveEvaluation
from .tables import LEGEND, METRIC_NAMES, result_cells


def write_report(evaluation: CurveEvaluation, path: StrPath, command: str | None) -> None:
    parts = [tag("p", evaluation.protocol), tag("p", LEGEND, "soft")]
    if evaluation.skipped:
        skipped = box("ul", [tag("li", problem) for problem in evaluation.skipped], "notes")
        parts.append(details("Some input was left out", [skipped]))
    for dimension in evaluation.dimensions:
        parts.append(tag("h2", f"{dimension}, unseen tracks"))
        for metric, name in METRIC_NAMES.items():
            parts.append(table(result_cells(evaluation, dimension, metric), f"Each track's {name}, held out."))
        draw = partial(lambda name, ax: plot_correlations(evaluation, name, ax=ax), dimension)
        size = (5, 1 + 0.23 * len(evaluation.predicted))
        parts.append(box("div", [picture(draw, "Mean correlation, with 95% intervals.", size)], "columns"))
    parts += _examples(evaluation)
    if command:
        parts += [tag("h2", "To reproduce"), tag("pre", command)]
    write_page(path, "Affetto evaluation of curves", parts)


def _examples(evaluation: CurveEvaluation) -> list[str]:
    """The first system's curves for four tracks, spread from its worst to its best."""
    system = next(iter(evaluation.predicted))
    fit = np.mean([evaluation.per_track(system, name, "correlation") for name in evaluation.dimensions], axis=0)
    ranks = np.unique(np.linspace(0, len(fit) - 1, 4).round().astype(int))
    pictures = [
        picture(
            partial(lambda track, ax: plot_held_out(evaluation, system, track, ax=ax), track),
            f"Rank {rank + 1} of {len(fit)} by mean correlation ({fit[track]:.2f}). Labels are dotted.",
            (5, 2.8),
        )
        for rank, track in zip(ranks, np.argsort(-fit)[ranks], strict=True)
    ]
    return [tag("h2", f"Held-out curves of {system}"), box("div", pictures, "columns")]
