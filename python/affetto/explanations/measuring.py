"""Reading the musical properties from described tracks."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .._types import Array, StrPath
from ..audio.streams import column_names
from ..models.views.blends import stream_weights
from ..models.views.front_end import FrontEnd, TrackDensities
from ..models.views.specs import View
from .properties import Formula, formulas_for

_LEAST_AXES = 64  # a blend with fewer has lost too much of its streams


def kept_streams(front_end: FrontEnd) -> dict[str, View]:
    """The streams whose means can be read from the front end's densities, each with the view that keeps it best."""
    views = [view for view in front_end.views if view.family == "mean" and (view.size or np.inf) >= _LEAST_AXES]
    return {stream: view for view in sorted(views, key=lambda view: view.size or np.inf) for stream in view.streams}


def hear(
    front_end: FrontEnd, formulas: Mapping[str, Formula], path: StrPath
) -> tuple[TrackDensities, dict[str, float]]:
    """Return a file's densities, and its value under each of the `formulas`, whatever views the front end has."""
    views = {stream: View(stream, "mean") for formula in formulas.values() for stream in formula.streams}
    frames = replace(front_end, views=(*front_end.views, *views.values())).read(path)
    columns = {stream: np.concatenate(frames[stream]) for stream in views}
    return front_end.describe(frames), {name: float(formula(columns).mean()) for name, formula in formulas.items()}


def measure(front_end: FrontEnd, tracks: TrackDensities) -> dict[str, Array]:
    """Each track's value, (N,), in every property that the front end's views can give."""
    kept, columns = kept_streams(front_end), {}
    for view in dict.fromkeys(kept.values()):
        standardised = _standardised(front_end, view, tracks.track_means(tracks.densities[view].arrays[0]))
        for stream, values in standardised.items():
            if kept[stream] == view:
                mean, deviation = front_end.standardization[stream]
                columns[stream] = mean + deviation * values
    return {name: formula(columns) for name, formula in formulas_for(columns).items()}


def _standardised(front_end: FrontEnd, view: View, means: Array) -> dict[str, Array]:
    """The standardised columns of each of a view's streams. What a blend's axes leave out is taken to be average."""
    if not view.is_blend:
        return {view.stream: means}
    if view in front_end.axes:
        axes = front_end.axes[view].astype(float)
        means = means @ np.linalg.solve(axes @ axes.T, axes)
    widths = {stream: len(column_names(stream)) for stream in view.streams}
    parts, weights = np.hsplit(means, np.cumsum(list(widths.values()))[:-1]), stream_weights(view, widths)
    return {stream: part / weights[stream] for stream, part in zip(widths, parts, strict=True)}
