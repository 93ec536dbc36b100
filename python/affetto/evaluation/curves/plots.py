"""Plots of curves. Each draws on matplotlib axes, new ones unless `ax` is given, and returns them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..._types import STEP, Array
from ..plots import COLOURS, GREY, name_label, named_legend, styled_axes
from .results import CONTROLS

if TYPE_CHECKING:
    from .results import CurveEvaluation


def plot_curve(table: Mapping[str, Array], track: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A line for each dimension of one track in a table from `model.curve`.

    `track` is its name or path, and may be left out when the table holds one track.

    >>> affetto.plot_curve(affetto.load_model().curve("song.mp3"))
    """
    paths = np.asarray(table["path"])
    rows = np.ones(len(paths), bool) if track is None else (paths == track) | (np.asarray(table["track"]) == track)
    if (count := len(set(paths[rows]))) != 1:
        named = "" if track is None else f' named "{track}"'
        raise ValueError(f"the table has {count} tracks{named}; pass the name or path of one")
    dimensions = [name for name in table if name not in ("track", "path", "time")]
    values = np.column_stack([np.asarray(table[name])[rows] for name in dimensions])
    ax = _time_axes(ax, np.asarray(table["track"])[rows][0])
    _legend(ax, _lines(ax, np.asarray(table["time"])[rows], values, "-"), dimensions)
    return ax


def plot_held_out(evaluation: "CurveEvaluation", system: str, track: int, *, ax: Axes | None = None) -> Axes:
    """The held-out curves of the track with this index, over its labels, which are dotted."""
    ax = _time_axes(ax, evaluation.tracks[track])
    _lines(ax, evaluation.times[track], evaluation.labels[track], ":")
    _legend(ax, _lines(ax, evaluation.times[track], evaluation.predicted[system][track], "-"), evaluation.dimensions)
    return ax


def plot_correlations(evaluation: "CurveEvaluation", dimension: str, *, ax: Axes | None = None) -> Axes:
    """Each system's mean correlation within a track, with its interval."""
    systems = list(evaluation.predicted)[::-1]
    ax = styled_axes(ax, "mean correlation within a track", "", size=(5.5, 1.2 + 0.24 * len(systems)))
    for height, system in enumerate(systems):
        estimate, colour = (
            evaluation.estimate(system, dimension, "correlation"),
            GREY if system in CONTROLS else COLOURS[0],
        )
        if estimate.interval:
            ax.plot(estimate.interval, [height, height], color=colour, linewidth=2, alpha=0.45)
        ax.plot(estimate.mean, height, "o", color=colour, markersize=5)
    ax.set_yticks(range(len(systems)), systems)
    ax.set_ylim(-0.7, len(systems) - 0.3)
    ax.grid(False, axis="y")
    return ax


def _time_axes(ax: Axes | None, title: str) -> Axes:
    ax = styled_axes(ax, "time (minutes:seconds)", "", size=(9, 3.2))
    ax.set_title("", loc="left", fontsize="medium").set(**name_label(title))
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 1.2, 1.5, 2, 3, 6, 10], integer=True))
    ax.xaxis.set_major_formatter(
        FuncFormatter(lambda seconds, _: "{:.0f}:{:02.0f}".format(*divmod(round(seconds), 60)))
    )
    ax.margins(x=0, y=0.15)
    return ax


def _lines(ax: Axes, times: Array, values: Array, style: str) -> list:
    """Each value at the start of its step, and the last one held to its end."""
    times, values = np.append(times, times[-1] + STEP), np.vstack([values, values[-1]])
    return [ax.plot(times, y, style, color=COLOURS[i % len(COLOURS)], linewidth=1.6)[0] for i, y in enumerate(values.T)]


def _legend(ax: Axes, lines: list, names: list[str]) -> None:
    named_legend(
        ax,
        lines,
        names,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        borderaxespad=0,
        fontsize="small",
    )
