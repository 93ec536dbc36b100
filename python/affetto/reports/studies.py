"""The tables and words of an evaluation of scores. `study` stands for one study's tidy rows."""

import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from .tables import Rows, Tidy
from .text import Cells, p_text, tabulate

_ERRORS = {
    "model": "{model}",
    "error": "{error:.3f}",
    "95% interval": "{low:.3f}-{high:.3f}",
    "R2": "{r_squared:.3f}",
    "r": "{correlation:.3f}",
    "p baseline": "{p_baseline:p}",
    "p paper": "{p_paper:p}",
    "p best": "{p_best}",
    "log loss": "{log_loss:.3f}",
    "pooled": "{pooled_error:.3f}",
    "p pooled": "{p_pooled:p}",
}
_TEMPORAL = re.compile(r"(\w+/)?(dar|var|markov|hmm)(:\w+)?(\+raw|\+\w+=[\d.]+)*")
_ORDERLESS = re.compile(r"(\w+/)?(mean|(gaussian|gmm)-(diag|full)|vq)(:\w+)?(\+raw|\+\w+=[\d.]+)*")
_PAPERS_PROTOCOL = "leave-one-excerpt-out"
_EXTREME_TRACKS = 3  # a page lists this many tracks at each end of a dimension


def legend(tables: Tidy, protocol: str, repetitions: int) -> str:
    """What the columns of an evaluation's tables mean."""
    rows = tables["results"] + tables["participant_models"]
    units = " or ".join(sorted({row["resampled"] for row in rows}))
    text = (
        "Error is the share of held-out pairs put in the wrong order; ties are not scored. "
        f"Intervals are Wilson's, and p is McNemar's test against the baseline or the best model, Holm-adjusted. "
        f"Both allow for answers that share {units} or listeners."
    )
    if protocol == _PAPERS_PROTOCOL:
        text += " p paper is the paper's plain test against the baseline, which allows for nothing and claims too much."
    if any(row["ceiling"] is not None for row in rows):
        text += " The noise ceiling is the error that a perfect model would still make, since the answers disagree."
    if tables["participant_models"]:
        text += (
            " With participants' own models, each participant counts equally, and the column pooled is the error "
            "of one model for all on the same answers."
        )
    if tables["learning_curves"]:
        text += f" A learning curve is the mean of {repetitions} draws of the training labels"
        text += ", with the tuning of the whole training fold." if any(row["calibration"] for row in rows) else "."
    return text


def headline(study: Any) -> str:
    """The best model of a `Study` against the baseline: the verdict, and the interval that it comes from."""
    (low, high), against = study.best.gain_interval, f"than the baseline's {study.baseline.error:.3f}"
    # Three decimals could round a bound to 0, which would hide its side.
    bounds = " to ".join(f"{bound:z.3f}" if not 0 < abs(bound) < 5e-4 else f"{bound:.1g}" for bound in (low, high))
    gain = f"gain is {study.best.gain:.3f} (95% interval {bounds})."
    if study.beats_baseline:
        return f"Significantly better {against}. The {gain}"
    if low > 0:
        return f"Better {against}, but not significantly so as the best of {len(study.models)} models. Its own {gain}"
    return f"{'Worse' if high < 0 else 'Not significantly better'} {against}. The {gain}"


def errors(study: Tidy, ceiling: object, protocol: str) -> Cells:
    *models, baseline = study["results"]
    best = ranked(study)[0]["model"]
    p_best = {row["worse"]: p_text(row["p_adjusted"]) for row in study["contrasts"] if row["better"] == best}
    if p_best:
        p_best[best] = "best"
    footer = [baseline, vars(ceiling) | {"model": "noise ceiling", "low": None}] if ceiling else [baseline]
    columns = {name: cell for name, cell in _ERRORS.items() if name != "p paper" or protocol == _PAPERS_PROTOCOL}
    return tabulate(columns, [row | {"p_best": p_best.get(row["model"])} for row in models], footer)


def ceiling_text(ceiling: Any) -> str:
    if ceiling is None or ceiling.low is None:
        return ""
    return f"The noise ceiling is midway between two estimates, {ceiling.low:.3f} and {ceiling.high:.3f}."


def temporal_verdict(study: Tidy) -> str:
    """How the best model that uses the order of frames did against the best that does not, if there are both."""
    temporal, orderless = (
        next((row for row in ranked(study) if family.fullmatch(row["model"])), None)
        for family in (_TEMPORAL, _ORDERLESS)
    )
    if temporal is None or orderless is None:
        return ""
    both = {temporal["model"], orderless["model"]}
    test = next(row for row in study["contrasts"] if {row["better"], row["worse"]} == both)
    return (
        f"Best temporal model: {temporal['model']}, {temporal['error']:.3f}. "
        f"Best that ignores order: {orderless['model']}, {orderless['error']:.3f}. "
        f"The difference is {'significant' if test['significant'] else 'not significant'} "
        f"(p {p_text(test['p'])} alone, {p_text(test['p_adjusted'])} adjusted for all pairs of models)."
    )


def learning(study: Tidy) -> Cells:
    rows = [[row["model"], *(f"{point.error:.3f}" for point in row["curve"])] for row in study["results"]]
    return [["model", *(f"{100 * point.fraction:g}%" for point in study["results"][0]["curve"])], *rows]


def lowest_learning(study: Tidy) -> set[tuple[int, int]]:
    """The row and column, in `learning`, of the lowest error at each share of the labels."""
    lowest = np.argmin([[point.error for point in row["curve"]] for row in study["results"][:-1]], axis=0)
    return {(1 + row, 1 + column) for column, row in enumerate(lowest.tolist())}


def calibration(models: Rows) -> Cells:
    header = ["model", *(f"{kind} {name}" for kind in models[0]["calibration"] for name in ("loss", "gap"))]
    rows = [[m["model"], *(f"{x:.3f}" for c in m["calibration"].values() for x in (c.log_loss, c.gap))] for m in models]
    return [header, *rows]


def tuning(study: Tidy) -> Cells:
    rows = [[row["model"], "; ".join(map(_choice, row["choices"]))] for row in study["results"] if row["choices"]]
    return [["model", "fold by fold"], *rows]


def times(seconds: Mapping[str, Mapping[str, float]]) -> Cells:
    columns = {stage: f"{{{stage}:.1f}}" for stage in next(iter(seconds.values()))}
    return tabulate({"model": "{model}"} | columns, [{"model": name, **own} for name, own in seconds.items()])


def time_caption(analysis: float | None) -> str:
    if analysis is None:
        return "Seconds"
    return f"Seconds (densities summed over threads; with decoding, all took {analysis:.1f})"


def extremes(tracks: Sequence[str], model: Any, plain: Any) -> Cells:
    """The table of the highest and lowest tracks by the `model`'s `Scores`, beside the `plain` ones without audio."""

    def cell(scores: Any, i: int) -> str:
        if (score := scores.score[i]) is None:
            return ""
        return f"{score:.2f}" + ("" if scores.high[i] is None else f" ± {scores.high[i] - score:.2f}")

    shown = np.delete(np.argsort(model.score)[::-1], slice(_EXTREME_TRACKS, -_EXTREME_TRACKS))
    return [["track", plain.model, "model"], *([tracks[i], cell(plain, i), cell(model, i)] for i in shown.tolist())]


def settings(values: Mapping[str, Any]) -> Cells:
    """The table of the settings that had an effect."""
    hidden = ["command"] if values["protocol"] == "unseen-tracks" else ["command", "folds", "splits"]
    rows = [
        [name.replace("_", " "), ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)]
        for name, value in {**values, "fractions": values["fractions"] or "none"}.items()
        if name not in hidden and value not in (None, ())
    ]
    return [["setting", "value"], *rows]


def ranked(study: Tidy) -> Rows:
    """The models, without the baseline, from the lowest error to the highest."""
    return sorted(study["results"][:-1], key=itemgetter("error"))


def _choice(choice: dict[str, Any]) -> str:
    words = [choice["kernel"]] if "kernel" in choice else []
    weights = sorted(choice.get("weights", {}).items(), key=lambda entry: -entry[1])
    words += [f"{name} × {weight:.2f}" for name, weight in weights]
    words += [f"{symbol} = {choice[key]:.3g}" for key, symbol in (("gamma", "γ"), ("own", "own")) if key in choice]
    return ", ".join(words)
