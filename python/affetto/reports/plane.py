"""The plane on which a library is drawn, as a picture or on a page: its axes, and the regions of the mood words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Array
from ..models.moods import DOUBTFUL_AROUSAL, DOUBTFUL_VALENCE, NEUTRAL, SECTORS, mood_point

_COLOURS = {
    "happy": "#c29100",
    "excited": "#e2701c",
    "energetic": "#dd4550",
    "angry": "#bb4a9e",
    "gloomy": "#8464cf",
    "sad": "#3f7fd4",
    "quiet": "#9c7c5c",
    "calm": "#169ba2",
    "content": "#55a13c",
    NEUTRAL: "#808791",
}
_MARGIN = 1.15
_REACH = 2.0  # of a region, from the middle: past the corners of any map
_LEAST_MOOD_SPAN = 0.6  # so that a few mild tracks are seen to be mild


class Region(NamedTuple):
    """The part of the plane that has one mood word."""

    word: str
    colour: str
    outline: Array
    """(K, 2): a polygon in valence and arousal. It may reach beyond ±1."""
    point: tuple[float, float]
    """A clear case of the word."""


def map_axes(dimensions: Sequence[str]) -> tuple[str, str]:
    """Choose the dimensions of a map: valence and arousal, or else the first two."""
    if len(dimensions) < 2:
        raise ValueError(f"a map needs two dimensions, and this model has only {dimensions[0]}")
    return ("valence", "arousal") if {"valence", "arousal"} <= set(dimensions) else (dimensions[0], dimensions[1])


def axis_span(values: Array, moods: bool) -> tuple[float, float]:
    """An axis's middle and half its length. The middle is 0, except on a positive scale such as 1 to 9."""
    middle = (values.min() + values.max()) / 2 if len(values) and values.min() > 0 and values.max() > 1 else 0.0
    half = _MARGIN * np.abs(values - middle).max(initial=0)
    return float(middle), float(max(half, _LEAST_MOOD_SPAN) if moods else half or 1)


def mood_regions() -> list[Region]:
    """A region for each mood word, and last the neutral one in the middle."""
    left, right = DOUBTFUL_VALENCE
    top = np.array([[left, DOUBTFUL_AROUSAL], [right, DOUBTFUL_AROUSAL]])
    bottom = np.array([[right, -DOUBTFUL_AROUSAL], [left, -DOUBTFUL_AROUSAL]])
    outlines = {word: _sector(*ends) for word, ends in SECTORS.items()}
    outlines["energetic"] = np.vstack([outlines["energetic"], top])
    outlines["quiet"] = np.vstack([outlines["quiet"], bottom])
    outlines[NEUTRAL] = np.vstack([top, bottom])
    return [Region(word, _COLOURS[word], outline, mood_point(word)) for word, outline in outlines.items()]


def _sector(first: float, last: float) -> Array:
    """(K, 2): out from the doubtful valences at one angle, around, and back to them at another. In degrees."""
    angles = np.radians(np.linspace(first, last, round(last - first) // 2))
    arc = _REACH * np.column_stack([np.cos(angles), np.sin(angles)])
    start, end = (point * np.clip(point[0], *DOUBTFUL_VALENCE) / point[0] for point in (arc[0], arc[-1]))
    return np.vstack([start, arc, end])
