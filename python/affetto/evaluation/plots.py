"""Plots of an evaluation. Each draws on matplotlib axes, new ones unless `ax` is given, and returns them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._types import Array
from .fonts import lettered

if TYPE_CHECKING:
    from .results import Calibration, Study

COLOURS = ("#2563a8", "#d1541f", "#2a8c62", "#8e4fb0", "#b58900", "#c2457c")
GREY = "#6b7280"
_FAINT = "#d5d9df"
_MOST_LABELS = 24
_LONGEST_LABEL = 24


def plot_map(
    valence: ArrayLike,
    arousal: ArrayLike,
    labels: Sequence[str] | None = None,
    *,
    names: tuple[str, str] = ("valence", "arousal"),
    ax: Axes | None = None,
) -> Axes:
    """One point for each track, around 0 if the scale is. Outer tracks get their `labels`, where those fit."""
    x, y = np.asarray(valence, float), np.asarray(arousal, float)
    if x.ndim != 1 or x.shape != y.shape or (labels is not None and len(labels) != len(x)):
        raise ValueError(f"a map needs one {names[0]}, one {names[1]} and at most one label for each track")
    if not (np.isfinite(x) & np.isfinite(y)).all():
        raise ValueError("a map needs finite scores")
    ax = styled_axes(ax, *names, size=(6, 6))
    ax.grid(False)
    (middle_x, half_width), (middle_y, half_height) = _span(x), _span(y)
    ax.set(xlim=(middle_x - half_width, middle_x + half_width), ylim=(middle_y - half_height, middle_y + half_height))
    ax.axhline(0, color=_FAINT, linewidth=1, zorder=0)
    ax.axvline(0, color=_FAINT, linewidth=1, zorder=0)
    area = np.clip(400 / np.sqrt(len(x) or 1), 3, 36)
    ax.scatter(x, y, s=area, color=COLOURS[0], alpha=0.8 if len(x) < 200 else 0.45, linewidths=0)
    if labels is not None:
        _label_points(ax, x, y, np.hypot((x - middle_x) / half_width, (y - middle_y) / half_height), labels)
    return ax


def _span(values: Array) -> tuple[float, float]:
    """An axis's middle and half its length: about 0, unless the scale is one like 1..9 that has no use for it."""
    middle = (values.min() + values.max()) / 2 if len(values) and values.min() > 0 and values.max() > 1 else 0.0
    return middle, 1.15 * np.abs(values - middle).max(initial=0) or 1.0


def plot_errors(study: "Study", *, ax: Axes | None = None) -> Axes:
    """Each model's pair error with its interval, the best at the top."""
    rows = [study.baseline, *study.ranked()[::-1]]
    ax = styled_axes(ax, f"pair error, {study.protocol}", "", size=(5.5, 1.2 + 0.24 * len(rows)))
    for height, row in enumerate(rows):
        colour = GREY if row is study.baseline else COLOURS[0]
        ax.plot(row.interval, [height, height], color=colour, linewidth=2, alpha=0.45)
        ax.plot(row.error, height, "o", color=colour, markersize=5)
    labels = [name_label(row.model) for row in rows]
    ax.set_yticks(range(len(rows)), [label["text"] for label in labels])
    for tick, label in zip(ax.get_yticklabels(), labels, strict=True):
        tick.set(**label)
    ax.set_ylim(-0.7, len(rows) - 0.3)
    ax.grid(False, axis="y")
    return ax


def plot_learning_curves(study: "Study", *, highlight: int = 5, ax: Axes | None = None) -> Axes:
    """Pair error against the share of training labels. Only the `highlight` best models are named."""
    if not study.baseline.curve:
        raise ValueError("this evaluation has no learning curves; give `fractions` to evaluate")
    ax = styled_axes(ax, "share of the training labels", f"pair error, {study.protocol}")
    percent = [100 * point.fraction for point in study.baseline.curve]
    lines, names = [], []
    for rank, row in enumerate(study.ranked()):
        errors = np.array([point.error for point in row.curve])
        if rank >= highlight:
            ax.plot(percent, errors, color=_FAINT, linewidth=1, zorder=1)
            continue
        colour, spread = COLOURS[rank % len(COLOURS)], [point.deviation for point in row.curve]
        lines += ax.plot(percent, errors, "o-", color=colour, markersize=3, linewidth=1.4, zorder=3)
        names.append(row.model)
        if rank == 0:
            ax.fill_between(percent, errors - spread, errors + spread, color=colour, alpha=0.12, linewidth=0)
    lines += ax.plot(percent, [point.error for point in study.baseline.curve], "--", color=GREY)
    ax.set_xscale("log")
    ax.set_xticks(percent, [f"{value:g}%" if _room(value, percent) else "" for value in percent])
    ax.minorticks_off()
    named_legend(ax, lines, [*names, study.baseline.model], frameon=False, fontsize="small")
    return ax


def plot_calibration(calibrations: "dict[str, Calibration]", *, ax: Axes | None = None) -> Axes:
    """How often the favourite won against its predicted chance, a line for each named calibration."""
    ax = styled_axes(ax, "predicted chance of the favourite", "share that it won")
    ax.plot([0.5, 1], [0.5, 1], "--", color=GREY, linewidth=1)
    for index, (name, calibration) in enumerate(calibrations.items()):
        colour, share = COLOURS[index % len(COLOURS)], np.array(calibration.share)
        label = f"{name} (mean gap {calibration.gap:.3f})"
        ax.plot(calibration.predicted, calibration.observed, color=colour, linewidth=1.4, label=label)
        ax.scatter(calibration.predicted, calibration.observed, s=10 + 120 * share, color=colour, zorder=3)
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    return ax


def styled_axes(ax: Axes | None, x_name: str, y_name: str, size: tuple[float, float] = (5.5, 4)) -> Axes:
    """`ax`, or new axes of `size` inches, named and in the style of all our plots."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.xaxis.label.set(**lettered(x_name))
    ax.yaxis.label.set(**lettered(y_name))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.grid(color="#eceef1", linewidth=0.8)
    ax.set_axisbelow(True)
    return ax


def _label_points(ax: Axes, x: Array, y: Array, distance: Array, labels: Sequence[str]) -> None:
    """Name the points from the outermost in, passing over a name that would cover another."""
    taken: list = []
    for index in np.argsort(-distance)[: 10 * _MOST_LABELS]:
        leftwards = x[index] > 0.6 * ax.get_xlim()[1] or 0 > x[index] > 0.6 * ax.get_xlim()[0]
        text = ax.annotate(
            **name_label(labels[index]),
            xy=(x[index], y[index]),
            xytext=(-4 if leftwards else 4, 3),
            textcoords="offset points",
            horizontalalignment="right" if leftwards else "left",
            fontsize="x-small",
            in_layout=False,
        )
        box = text.get_window_extent().padded(3)
        if box.count_overlaps(taken):
            text.remove()
            continue
        taken.append(box)
        if len(taken) == _MOST_LABELS:
            return


def name_label(name: object) -> dict[str, Any]:
    """The properties of a `Text` that shows a user's name, shortened."""
    text = str(name)
    return lettered(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")


def named_legend(ax: Axes, lines: list, names: list[str], **options: Any) -> None:
    for text, name in zip(ax.legend(lines, ["-"] * len(lines), **options).get_texts(), names, strict=True):
        text.set(**name_label(name))


def _room(value: float, ticks: Sequence[float]) -> bool:
    """Whether a tick of a logarithmic axis is far enough from the next to be named."""
    return not any(value < other < 1.5 * value for other in ticks)
