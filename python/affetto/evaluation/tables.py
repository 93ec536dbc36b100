"""An evaluation's tables as cells of text, for the terminal and the report alike."""

import re
import textwrap

from .results import Evaluation, Figures, Study
from .significance import LEVEL
from .text import printable

Cells = list[list[str]]
"""A header and rows."""

_WIDTH = 100
_TEMPORAL = "dar|var|markov|hmm"
_ORDERLESS = r"mean|(gaussian|gmm)-(diag|full)|vq"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def error_cells(study: Study) -> Cells:
    """A row for each model, in the order given, and one for the baseline."""
    best = study.ranked()[0]
    columns = {
        "model": lambda row: row.model,
        "error": lambda row: f"{row.error:.3f}",
        "95% interval": lambda row: "{:.3f}-{:.3f}".format(*row.interval),
        "R2": lambda row: "" if row.r_squared is None else f"{row.r_squared:.3f}",
        "p baseline": lambda row: "" if row.p_baseline is None else p_text(row.p_baseline),
        "p best": lambda row: _against_best(study, best, row),
        "log loss": lambda row: f"{row.calibration['plain'].log_loss:.3f}" if row.calibration else "",
    }
    rows = [*study.models, study.baseline]
    shown = [name for name, cell in columns.items() if cell(best) and (name != "p best" or study.contrasts)]
    return [shown, *([columns[name](row) for name in shown] for row in rows)]


def _against_best(study: Study, best: Figures, row: Figures) -> str:
    if row is study.baseline:
        return ""
    return "best" if row is best else p_text(study.contrast(best.model, row.model).p_adjusted)


def curve_cells(study: Study) -> Cells:
    header = ["model", *(f"{100 * point.fraction:g}%" for point in study.baseline.curve)]
    rows = [*study.models, study.baseline]
    return [header, *([row.model, *(f"{point.error:.3f}" for point in row.curve)] for row in rows)]


def time_cells(evaluation: Evaluation) -> Cells:
    stages = list(next(iter(evaluation.seconds.values())))
    rows = [[name, *(f"{seconds[stage]:.1f}" for stage in stages)] for name, seconds in evaluation.seconds.items()]
    return [["model", *stages], *rows]


def time_caption(evaluation: Evaluation) -> str:
    if evaluation.analysis_seconds is None:
        return "Seconds"
    return f"Seconds (densities summed over threads; with decoding, all took {evaluation.analysis_seconds:.1f})"


def temporal_verdict(study: Study) -> str | None:
    """How the best model of the frames' order did against the best that ignores it, if there are both."""
    families = (re.compile(rf"(\w+/)?({family})(:\w+)?(\+raw)?") for family in (_TEMPORAL, _ORDERLESS))
    temporal, orderless = (
        next((row for row in study.ranked() if family.fullmatch(row.model)), None) for family in families
    )
    if temporal is None or orderless is None:
        return None
    contrast = study.contrast(temporal.model, orderless.model)
    verdict = "significant" if contrast.p_adjusted < LEVEL else "not significant"
    return (
        f"Best temporal model: {temporal.model}, {temporal.error:.3f}. "
        f"Best that ignores order: {orderless.model}, {orderless.error:.3f}. The difference is {verdict} "
        f"(p {p_text(contrast.p)} alone, {p_text(contrast.p_adjusted)} adjusted for all pairs of models)."
    )


def heading(study: Study) -> str:
    return f"{study.dimension}, {study.scope}, {study.protocol}"


def legend(evaluation: Evaluation) -> str:
    """What the columns mean."""
    units = " or ".join(sorted({study.resampled for study in evaluation.studies}))
    text = (
        "Error is the share of held-out pairs put in the wrong order; ties are not scored. "
        f"Intervals resample {units}. p is McNemar's test against the baseline or the best model, "
        f"clustered by {units} and Holm-adjusted."
    )
    if any(study.baseline.curve for study in evaluation.studies):
        text += f" A learning curve is the mean of {evaluation.settings.repetitions} draws of the training labels"
        text += ", with the tuning of the whole training fold." if evaluation.studies[0].models[0].calibration else "."
    return text


def as_text(evaluation: Evaluation) -> str:
    blocks = [wrap(evaluation.method)]
    for study in evaluation.studies:
        lines = [printable(f"{heading(study)}: {study.labels}"), *align(error_cells(study))]
        if verdict := temporal_verdict(study):
            lines.append(wrap(verdict))
        blocks.append("\n".join(lines))
        if study.baseline.curve:
            caption = printable(f"{heading(study)}: error by share of the training labels")
            blocks.append("\n".join([caption, *align(curve_cells(study))]))
    blocks.append("\n".join([time_caption(evaluation), *align(time_cells(evaluation))]))
    blocks.append(wrap(legend(evaluation)))
    if evaluation.notes:
        blocks.append("\n".join(wrap(f"Note: {note}.") for note in evaluation.notes))
    return "\n\n".join(blocks)


def align(cells: Cells) -> list[str]:
    """Lines of text, with the first column to the left and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        printable("  ".join(["", name.ljust(first), *map(str.rjust, rest, others)]).rstrip()) for name, *rest in cells
    ]


def wrap(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False)
