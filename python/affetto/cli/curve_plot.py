"""The picture that `curve --plot` writes."""

from pathlib import Path

from matplotlib.figure import Figure

from .._files import replacing
from ..evaluation.curves_plots import plot_curve
from ..table import Table
from .console import say

_MOST_PANELS = 12
_FORMATS = (".png", ".svg", ".pdf", ".jpg")


def check_curves(path: str) -> None:
    """Refuse a picture that cannot be drawn, before the analysis."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: name a picture that ends in {', '.join(_FORMATS)}")


def save_curves(path: str, table: Table) -> None:
    """Draw a panel for each of the first tracks, on one scale."""
    tracks = list(dict.fromkeys(table["path"]))
    if len(tracks) > _MOST_PANELS:
        say(f"{path} shows the first {_MOST_PANELS} of {len(tracks)} tracks")
    tracks = tracks[:_MOST_PANELS]
    figure = Figure(figsize=(9, 0.6 + 2.6 * len(tracks)), layout="constrained")
    for track, (ax,) in zip(tracks, figure.subplots(len(tracks), sharey=True, squeeze=False), strict=True):
        plot_curve(table, track, ax=ax)
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)
