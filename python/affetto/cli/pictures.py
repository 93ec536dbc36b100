"""The pictures that `--plot` writes."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..evaluation.plots import plot_map
from ..files.atomic import replacing
from ..files.table import Table
from ..library.tags import read_tags
from ..library.tracks import Tags
from ..models.moods import NOT_MUSIC
from ..reports.plots import name_label, plot_curve
from .console import say

_MOST_PANELS = 12
_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_picture(path: str) -> None:
    """Refuse a name with an unknown format, so that the user hears of it before the analysis."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: name a picture that ends in {', '.join(_FORMATS)}")


def save_map(path: str, table: Table, axes: tuple[str, str], moods: bool) -> None:
    figure = Figure(figsize=(7, 7), layout="constrained")
    rows = [row for row in table.rows() if row.get("mood") != NOT_MUSIC]
    if left_out := len(table["track"]) - len(rows):
        say(f"{path} leaves out what is not music: {left_out} of the tracks")
    labels = [Tags(row["artist"], row["title"]).label(row["track"]) for row in rows]
    across, up = ([row[name] for row in rows] for name in axes)
    plot_map(across, up, labels, names=axes, moods=moods, ax=figure.subplots())
    _save(path, figure)


def save_curves(path: str, table: Table) -> None:
    """Draw a panel for each of the first tracks, on one scale."""
    tracks = list(dict.fromkeys(table["path"]))
    if len(tracks) > _MOST_PANELS:
        say(f"{path} shows the first {_MOST_PANELS} of {len(tracks)} tracks")
    tracks = tracks[:_MOST_PANELS]
    figure = Figure(figsize=(9, 0.6 + 2.6 * len(tracks)), layout="constrained")
    for track, (ax,) in zip(tracks, figure.subplots(len(tracks), sharey=True, squeeze=False), strict=True):
        plot_curve(table, track, ax=ax)
        label = read_tags(Path(track)).label(Path(track).stem)
        ax.set_title("", loc="left", fontsize="medium").set(**name_label(label))
    _save(path, figure)


def _save(path: str, figure: Figure) -> None:
    kind = Path(path).suffix[1:].lower()
    # The guard replaces a picture only if it names Matplotlib as its maker. JPEG alone needs to be told to.
    marked: dict[str, Any] = {"pil_kwargs": {"comment": "Matplotlib"}} if kind.startswith("jp") else {}
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=130, **marked)
