"""An evaluation as one HTML file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from .._types import StrPath
from . import plots, tables
from .page import box, details, picture, table, tag, write_page
from .results import Evaluation, Study
from .settings import LEAVE_OUT
from .significance import LEVEL, RESAMPLES

_LISTED_TRACKS = 6


def write_report(evaluation: Evaluation, path: StrPath) -> None:
    parts = [tag("p", evaluation.method), box("div", [_card(study) for study in evaluation.studies], "cards")]
    parts.append(tag("p", tables.legend(evaluation), "soft"))
    if evaluation.notes:
        parts.append(box("ul", [tag("li", note) for note in evaluation.notes], "notes"))
    if evaluation.skipped:
        skipped = box("ul", [tag("li", problem) for problem in evaluation.skipped], "notes")
        parts.append(details("Some input was left out", [skipped]))
    for study in evaluation.studies:
        parts += _study(study)
    write_page(path, "Affetto evaluation", [*parts, *_scores(evaluation), *_settings(evaluation)])


def _card(study: Study) -> str:
    best = study.ranked()[0]
    better = best.error < study.baseline.error and best.p_baseline is not None and best.p_baseline < LEVEL
    verdict = "Significantly better" if better else "Not significantly better"
    lines = [
        box("p", [tag("strong", study.dimension), tag("span", f" {study.scope}", "soft")]),
        box("p", [tag("span", f"{best.error:.3f}", "number"), tag("span", f" with {best.model}")]),
        tag("p", f"pair error, {study.protocol}", "soft"),
        tag("p", f"{verdict} than the baseline's {study.baseline.error:.3f}."),
    ]
    return box("div", lines, "card")


def _study(study: Study) -> list[str]:
    best = study.ranked()[0]
    parts = [tag("h2", tables.heading(study)), tag("p", f"{study.labels}.", "soft")]
    if verdict := tables.temporal_verdict(study):
        parts.append(tag("p", verdict))
    place = 1 + study.models.index(best)
    errors = table(tables.error_cells(study), f"Pair error, {study.protocol}.", strong={(place, 0), (place, 1)})
    intervals = picture(
        lambda ax: plots.plot_errors(study, ax=ax),
        f"Pair error with 95% intervals that resample {study.resampled}.",
        (5, 1 + 0.24 * len(study.models)),
    )
    parts.append(box("div", [errors, intervals], "columns"))
    if study.contrasts:
        parts.append(details("McNemar's test between every two models", [_contrasts(study)]))
    if tuned := [[row.model, "; ".join(map(_choice, row.choices))] for row in study.models if row.choices]:
        choices = table([["model", "fold by fold"], *tuned], "Chosen by cross-validation.", kind="words")
        parts.append(details("What was tuned", [choices]))
    if study.baseline.curve:
        parts += [tag("h3", "Learning curves"), box("div", _learning_curves(study), "columns")]
    if best.calibration:
        parts += [tag("h3", "Calibration"), box("div", _calibration(study), "columns")]
    return parts


def _learning_curves(study: Study) -> list[str]:
    errors = [[point.error for point in row.curve] for row in study.models]
    lowest = {(1 + int(row), 1 + column) for column, row in enumerate(np.argmin(errors, axis=0))}
    caption = f"Pair error by share of the training labels, {study.protocol}."
    curves = picture(
        lambda ax: plots.plot_learning_curves(study, ax=ax),
        "The band is the best model's standard deviation over the draws.",
        (5, 4.6 if len(study.models) > 10 else 3.4),
    )
    return [table(tables.curve_cells(study), caption, strong=lowest), curves]


def _calibration(study: Study) -> list[str]:
    best = study.ranked()[0]
    caption = (
        "Log loss (0.693 for guessing) and the mean gap between predicted and observed chances, "
        f"{study.protocol}. Plain chances use the fitted scores; Laplace chances also allow for their "
        "uncertainty."
    )
    reliability = picture(
        lambda ax: plots.plot_calibration(best.calibration, ax=ax),
        f"{best.model}, {study.protocol}. Larger points hold more comparisons.",
        (5, 4.6 if len(study.models) > 10 else 3.4),
    )
    return [table(_calibration_cells(study), caption), reliability]


def _calibration_cells(study: Study) -> tables.Cells:
    kinds = list(study.models[0].calibration)
    header = ["model", *(f"{kind} {name}" for kind in kinds for name in ("loss", "gap"))]
    rows = [
        [row.model, *(f"{value:.3f}" for c in row.calibration.values() for value in (c.log_loss, c.gap))]
        for row in study.models
    ]
    return [header, *rows]


def _contrasts(study: Study) -> str:
    names = [row.model for row in study.ranked()]
    cells = [["", *names[1:]], *([name] + [""] * (len(names) - 1) for name in names[:-1])]
    significant = set()
    for contrast in study.contrasts:
        row, column = 1 + names.index(contrast.better), names.index(contrast.worse)
        cells[row][column] = tables.p_text(contrast.p)
        if contrast.p_adjusted < LEVEL:
            significant.add((row, column))
    caption = (
        f"Unadjusted p, {study.protocol}; the row's model has the lower error. Bold: significant "
        f"at {LEVEL:.0%} after Holm's adjustment for all {len(study.contrasts)} tests."
    )
    return table(cells, caption, strong=significant)


def _choice(choice: dict[str, Any]) -> str:
    words = [choice["kernel"]] if "kernel" in choice else []
    weights = sorted(choice.get("weights", {}).items(), key=lambda entry: -entry[1])
    words += [f"{name} × {weight:.2f}" for name, weight in weights]
    return ", ".join([*words, f"γ = {choice['gamma']:.3g}"] if "gamma" in choice else words)


def _scores(evaluation: Evaluation) -> list[str]:
    scores, panels = evaluation.scores, []
    parts = [
        tag("h2", "The tracks"),
        tag("p", "Each dimension's best model, refitted on all labels: these scores are not held out.", "soft"),
    ]
    if len(scores) > 1:
        x, y = ("valence", "arousal") if {"valence", "arousal"} <= scores.keys() else list(scores)[:2]
        panels.append(
            picture(
                lambda ax: plots.plot_map(scores[x].score, scores[y].score, evaluation.tracks, names=(x, y), ax=ax),
                f"Scores of {x} by {scores[x].model}, and of {y} by {scores[y].model}.",
                (5, 5),
            )
        )
    for dimension, fitted in scores.items():
        order = np.argsort(fitted.score)[::-1]
        shown = np.delete(order, slice(_LISTED_TRACKS // 2, -_LISTED_TRACKS // 2))
        rows = [[evaluation.tracks[i], f"{fitted.score[i]:.2f}", f"{fitted.standard_error[i]:.2f}"] for i in shown]
        caption = f"The highest and lowest in {dimension}, by {fitted.model}."
        panels.append(table([["track", dimension, "standard error"], *rows], caption, kind="names"))
    if len(scores) > 1:
        panels = [panels[0], box("div", panels[1:3]), *panels[3:]]
    return [*parts, box("div", panels, "columns")]


def _settings(evaluation: Evaluation) -> list[str]:
    source = dict(evaluation.source)
    command = [tag("pre", source.pop("command"))] if "command" in source else []
    settings = {
        **asdict(evaluation.settings),
        "models": list(evaluation.seconds),
        "resamples": RESAMPLES,
        **source,
    }
    if evaluation.settings.protocol == LEAVE_OUT:
        del settings["folds"], settings["splits"]
    rows = [
        [
            name.replace("_", " "),
            ", ".join(map(str, value)) or "none" if isinstance(value, list | tuple) else str(value),
        ]
        for name, value in settings.items()
    ]
    panels = [
        table(
            [["setting", "value"], *rows],
            "The seed fixes the folds, the draws and the intervals.",
            kind="words",
        ),
        table(tables.time_cells(evaluation), f"{tables.time_caption(evaluation)}."),
    ]
    return [tag("h2", "To reproduce this"), *command, box("div", panels, "columns")]
