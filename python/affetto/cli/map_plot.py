"""The picture that `score --plot` writes."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from .._files import replacing
from ..evaluation.plots import plot_map
from ..table import Table


def check_map(path: str, dimensions: Sequence[str]) -> None:
    """Refuse a map that cannot be drawn, before the scoring."""
    if len(dimensions) < 2:
        raise ValueError(f"a map needs two dimensions, and this model has only {dimensions[0]}")
    if _format(path) not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path}: name a picture that ends in .png, .svg or .pdf")


def save_map(path: str, table: Table, dimensions: Sequence[str]) -> None:
    """Draw valence and arousal, or else the first two dimensions."""
    x, y = ("valence", "arousal") if {"valence", "arousal"} <= set(dimensions) else dimensions[:2]
    figure = Figure(figsize=(7, 7), layout="constrained")
    plot_map(table[x], table[y], table["track"].tolist(), names=(x, y), ax=figure.subplots())
    with replacing(path) as file:
        figure.savefig(file, format=_format(path), dpi=130)


def _format(path: str) -> str:
    return Path(path).suffix.lower().removeprefix(".")
