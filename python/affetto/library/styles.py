"""A track's style: the direction in which the means of its streams lie from those of the model's own music.

Tracks of one genre lie in like directions. `benchmarks.accuracy.genres` measures that.
"""

from collections.abc import Callable

import numpy as np

from .._types import Array
from ..models.scores.model import ScoreModel
from ..models.views.front_end import TrackDensities

_MOST_COLUMNS = 384  # the bundled model has this many


def style_maker(model: ScoreModel) -> Callable[[TrackDensities], Array]:
    """What gives some tracks' styles, with a byte for each column. A model without means of streams gives none."""
    if not any(view.family == "mean" for view in model.front_end.views):
        return lambda tracks: np.empty((len(tracks), 0), np.int8)
    centre, deviation = model.summary_moments
    columns = np.sort(np.argsort(-deviation, kind="stable")[:_MOST_COLUMNS])

    def styles(tracks: TrackDensities) -> Array:
        # Unscaled, a few axes would decide alone; with equal deviations, the noise in the others would.
        offsets = ((tracks.track_means(tracks.summaries) - centre) / np.sqrt(deviation + 1e-6))[:, columns]
        return np.round(127 * offsets / (abs(offsets).max(axis=1, keepdims=True) + 1e-9)).astype(np.int8)

    return styles


def directions(styles: Array) -> Array:
    """Styles as rows of length 1."""
    rows = styles.astype(np.float32)
    rows /= np.sqrt(np.maximum(np.vecdot(rows, rows), 1))[:, None]
    return rows


def squared_gaps(first: Array, second: Array) -> Array:
    """The squared distance from each of the `first` directions to each of the `second`. It is 2 for unrelated music."""
    return np.maximum(2 - 2 * (first @ second.T), 0) * bool(first.shape[1])
