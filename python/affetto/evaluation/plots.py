"""Plots of an evaluation. Each draws on Matplotlib axes, new ones unless `ax` is given, and returns them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._types import Array
from ..reports.plane import axis_span, mood_regions
from ..reports.plots import COLOURS, FAINT, GREY, MOST_LABELS, name_label, named_legend, plot_intervals, styled_axes
from .figures import Calibration, Study

_WORDS_AT = 0.87  # of the way from the middle to the edge


def plot_map(
    valence: ArrayLike,
    arousal: ArrayLike,
    labels: Sequence[str] | None = None,
    *,
    names: tuple[str, str] = ("valence", "arousal"),
    moods: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a point for each track.

    Parameters
    ----------
    valence, arousal
        The (N,) scores.
    labels
        The tracks' names. The outermost tracks are named, as far as there is room.
    names
        The names of the two axes.
    moods
        Whether to show the regions of the mood words. They are for valence and arousal on −1..1.
    """
    x, y = np.asarray(valence, float), np.asarray(arousal, float)
    if x.ndim != 1 or x.shape != y.shape or (labels is not None and len(labels) != len(x)):
        raise ValueError(f"a map needs one {names[0]}, one {names[1]} and at most one label for each track")
    if not (np.isfinite(x) & np.isfinite(y)).all():
        raise ValueError("a map needs finite scores")
    ax = styled_axes(ax, *names, size=(6, 6))
    ax.grid(False)
    (middle_x, half_width), (middle_y, half_height) = axis_span(x, moods), axis_span(y, moods)
    ax.set(xlim=(middle_x - half_width, middle_x + half_width), ylim=(middle_y - half_height, middle_y + half_height))
    if moods:
        _draw_moods(ax, half_width, half_height)
    else:
        ax.axhline(0, color=FAINT, linewidth=1, zorder=0)
        ax.axvline(0, color=FAINT, linewidth=1, zorder=0)
    area = np.clip(400 / np.sqrt(len(x) or 1), 3, 36)
    ax.scatter(x, y, s=area, color=COLOURS[0], alpha=0.8 if len(x) < 200 else 0.45, linewidths=0)
    if labels is not None:
        _label_points(ax, x, y, np.hypot((x - middle_x) / half_width, (y - middle_y) / half_height), labels)
    return ax


def _draw_moods(ax: Axes, half_width: float, half_height: float) -> None:
    """Tint each mood's region, and write its word near the edge of the axes."""
    for word, colour, outline, (across, up) in mood_regions():
        ax.fill(*outline.T, facecolor=(colour, 0.14), edgecolor="white", linewidth=1.5, zorder=0)
        reach = _WORDS_AT / (max(abs(across) / half_width, abs(up) / half_height) or 1)
        ax.text(reach * across, reach * up, word, color=colour, weight="bold", ha="center", va="center", zorder=2)


def plot_errors(study: Study, *, ax: Axes | None = None) -> Axes:
    """Draw each model's pair error with its 95% interval, the best at the top. A dashed line is the noise ceiling."""
    errors = {row.model: (row.error, row.interval) for row in [*study.ranked(), study.baseline]}
    ax = plot_intervals(errors, f"pair error, {study.protocol}", grey=[study.baseline.model], ax=ax)
    if ceiling := study.ceiling:
        ax.axvline(ceiling.error, color=GREY, linestyle="--", linewidth=1)
        if ceiling.low is not None and ceiling.high is not None:
            ax.axvspan(ceiling.low, ceiling.high, color=FAINT, alpha=0.35, linewidth=0, zorder=0)
        ax.use_sticky_edges = False
    return ax


def plot_learning_curves(study: Study, *, highlight: int = 5, ax: Axes | None = None) -> Axes:
    """Draw the pair error against the share of training labels. Only the `highlight` best models are named."""
    if not study.baseline.curve:
        raise ValueError("this evaluation has no learning curves; give `fractions` to evaluate")
    ax = styled_axes(ax, "share of the training labels", f"pair error, {study.protocol}")
    percent = [100 * point.fraction for point in study.baseline.curve]
    lines, names = [], []
    for rank, row in enumerate(study.ranked()):
        errors = np.array([point.error for point in row.curve])
        if rank >= highlight:
            ax.plot(percent, errors, color=FAINT, linewidth=1, zorder=1)
            continue
        colour, spread = COLOURS[rank % len(COLOURS)], [point.deviation for point in row.curve]
        lines += ax.plot(percent, errors, "o-", color=colour, markersize=3, linewidth=1.4, zorder=3)
        names.append(row.model)
        if rank == 0:
            ax.fill_between(percent, errors - spread, errors + spread, color=colour, alpha=0.12, linewidth=0)
    lines += ax.plot(percent, [point.error for point in study.baseline.curve], "--", color=GREY)
    ax.set_xscale("log")
    ax.set_xticks(percent, [f"{value:g}%" if _has_room(value, percent) else "" for value in percent])
    ax.minorticks_off()
    named_legend(ax, lines, [*names, study.baseline.model])
    return ax


def plot_calibration(calibrations: Mapping[str, Calibration], *, ax: Axes | None = None) -> Axes:
    """Draw how often the favourite won against its predicted chance, with a line for each calibration."""
    ax = styled_axes(ax, "predicted chance of the favourite", "share that it won")
    ax.plot([0.5, 1], [0.5, 1], "--", color=GREY, linewidth=1)
    for index, (name, calibration) in enumerate(calibrations.items()):
        colour, share = COLOURS[index % len(COLOURS)], np.array(calibration.share)
        label = f"{name} (mean gap {calibration.gap:.3f})"
        ax.plot(calibration.predicted, calibration.observed, color=colour, linewidth=1.4, label=label)
        ax.scatter(calibration.predicted, calibration.observed, s=10 + 120 * share, color=colour, zorder=3)
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    return ax


def _label_points(ax: Axes, x: Array, y: Array, distance: Array, labels: Sequence[str]) -> None:
    """Name the points, the outermost first. A name that would cover another is left out."""
    taken = [word.get_window_extent() for word in ax.texts]
    for index in np.argsort(-distance)[: 10 * MOST_LABELS]:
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
        if not all(map(ax.bbox.containsx, text.get_window_extent().intervalx)):
            text.set(position=(4 if leftwards else -4, 3), horizontalalignment="left" if leftwards else "right")
        box = text.get_window_extent().padded(3)
        if box.count_overlaps(taken):
            text.remove()
            continue
        taken.append(box)
        if len(taken) == MOST_LABELS:
            return


def _has_room(value: float, ticks: Sequence[float]) -> bool:
    """Whether a tick of a logarithmic axis is far enough from the next one to have a label."""
    return not any(value < other < 1.5 * value for other in ticks)
