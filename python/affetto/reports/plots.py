"""The style and parts that all plots share. A plot draws on Matplotlib axes, new ones unless `ax` is given."""

import base64
import io
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._types import STEP, Array
from .fonts import lettered
from .tables import Rows

COLOURS = ("#2563a8", "#d1541f", "#2a8c62", "#8e4fb0", "#b58900", "#c2457c")
GREY = "#6b7280"
FAINT = "#d5d9df"
MOST_LABELS = 24
_LONGEST_LABEL = 36
_SVG: Any = {"svg.fonttype": "path", "svg.hashsalt": "affetto", "font.size": 10, "text.usetex": False}


def plot_curve(table: Mapping[str, Array], track: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw one track's curves, with a line for each dimension, and return the axes.

    Parameters
    ----------
    table
        The result of a model's `curve`.
    track
        The track's name or path. It may be left out when the table holds one track.
    ax
        The Matplotlib axes to draw on. By default, new ones are made.

    Examples
    --------
    >>> ax = affetto.plot_curve(affetto.load_model().curve("song.wav"))
    """
    paths = np.asarray(table["path"])
    rows = np.ones(len(paths), bool) if track is None else (paths == track) | (np.asarray(table["track"]) == track)
    if (count := len(set(paths[rows]))) != 1:
        named = "" if track is None else f' named "{track}"'
        raise ValueError(f"the table has {count} tracks{named}; pass the name or path of one")
    dimensions = [name for name in table if name not in ("track", "path", "time")]
    values = np.column_stack([np.asarray(table[name])[rows] for name in dimensions])
    return plot_steps(np.asarray(table["time"])[rows], values, dimensions, np.asarray(table["track"])[rows][0], ax=ax)


def plot_steps(
    times: Array,
    values: Array,
    names: Sequence[str],
    title: str,
    *,
    dotted: Array | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw (T, dimensions) `values` against time. `dotted` holds more values of that shape, such as the labels."""
    ax = styled_axes(ax, "time (minutes:seconds)", "", size=(9, 3.2))
    ax.set_title("", loc="left", fontsize="medium").set(**name_label(title))
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 1.2, 1.5, 2, 3, 6, 10], integer=True))
    ax.xaxis.set_major_formatter(lambda seconds, _: "{:.0f}:{:02.0f}".format(*divmod(round(seconds), 60)))
    ax.margins(x=0, y=0.02)
    # On the full axis, a small drift looks small. A scale that reaches beyond −1..1 is shown from 0.
    ax.update_datalim([(0, -1), (0, 1)] if np.abs(values).max() <= 1 else [(0, 0)], updatex=False)
    times = np.append(times, times[-1] + STEP)  # the last value is held to the end of its step
    for curves, style in ((dotted, ":"), (values, "-")):
        if curves is not None:
            ax.set_prop_cycle(color=COLOURS)
            lines = ax.plot(times, np.vstack([curves, curves[-1]]), style, linewidth=1.6)
    named_legend(ax, lines, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    return ax


def plot_intervals(
    rows: Mapping[str, tuple[float, tuple[float, float] | None]],
    quantity: str,
    *,
    grey: Collection[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's value and interval, the first at the top. `grey` names the rows that are only controls."""
    ax = styled_axes(ax, quantity, "", size=(5.5, 1.2 + 0.24 * len(rows)))
    _name_ticks(ax.yaxis, list(rows)[::-1])
    for height, (name, (value, interval)) in enumerate(reversed(list(rows.items()))):
        colour = GREY if name in grey else COLOURS[0]
        if interval:
            ax.plot(interval, [height, height], color=colour, linewidth=2, alpha=0.45)
        ax.plot(value, height, "o", color=colour, markersize=5)
    ax.set_ylim(-0.7, len(rows) - 0.3)
    ax.grid(False, axis="y")
    return ax


def plot_agreement(people: Rows, guessing: float, *, ax: Axes | None = None) -> Axes:
    """Draw the participants' agreement with the others, from the lowest to the highest. A cross marks a flag."""
    ax = styled_axes(ax, "participants", "agreement with the others")
    ax.axhline(guessing, color=GREY, linestyle="--", linewidth=1)
    points = sorted((p["agreement"], bool(p["flag"]), p["participant"]) for p in people if p["agreement"] is not None)
    agreement, flagged, names = zip(*points, strict=True)
    for has_flag, colour, marker in (False, COLOURS[0], "o"), (True, COLOURS[1], "x"):
        places = np.flatnonzero(np.equal(flagged, has_flag))
        ax.scatter(places, np.take(agreement, places), s=26, color=colour, marker=marker, zorder=3)
    _name_ticks(ax.xaxis, names if len(names) <= MOST_LABELS else [], rotation=90, fontsize="small")
    ax.set_ylim(top=1.02)
    return ax


def _name_ticks(axis: Axis, names: Sequence[str], **options: Any) -> None:
    labels = list(map(name_label, names))
    axis.set_ticks(range(len(labels)), [label["text"] for label in labels], **options)
    for tick, label in zip(axis.majorTicks, labels, strict=False):
        tick.label1.set(**label)


def styled_axes(ax: Axes | None, x_name: str, y_name: str, size: tuple[float, float] = (5.5, 4)) -> Axes:
    """Name and style `ax`, or new axes of `size` inches."""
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


def name_label(name: object) -> dict[str, Any]:
    """Return the properties of a `Text` that shows a user's name, cut short if it is long."""
    text = str(name)
    return lettered(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")


def named_legend(ax: Axes, lines: list, names: Sequence[str], **options: Any) -> None:
    """Add a legend of users' names. They are set afterwards, as Matplotlib hides a label that begins with `_`."""
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False, fontsize="small", **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(**name_label(name))


def svg_address(size: tuple[float, float], plot: Callable[..., object], *arguments: Any, **options: Any) -> str:
    """Call `plot` on axes of `size` inches, and return the picture as a `data:` address for a page."""
    svg = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        figure = Figure(figsize=size, layout="constrained")
        plot(*arguments, **options, ax=figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
