"""The curves of a score model: its own scores of each 10 s give the level, and a small model adds the movement.

    curve = lag(movement + smooth(score − movement))

The smoothing averages windows that are near in time and sound alike. That evens out the scores' noise within a piece,
and keeps the pieces of a mix apart.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._types import Array, StrPath
from ...audio.descriptors.series import range_moments
from ...learners.feature_map import Standardiser
from ...learners.lag import Lagged, lagged_curve
from ..views.front_end import TrackDensities
from .features import FeatureSet, Steps, analyse

if TYPE_CHECKING:
    from ..scores.model import ScoreModel

_SMOOTHING = 120  # the deviation, in steps, of the weights over time: 60 s
_STEEPNESS = 8  # how quickly a window stops counting as alike once its distance passes `Movement.alike`


@dataclass(frozen=True)
class Movement:
    """What a score model needs to give curves. A dimension that is not in `lags` gets only a level."""

    inputs: FeatureSet
    standardiser: Standardiser
    lags: dict[str, Lagged]
    alike: float
    """Up to about this `distance`, two windows sound like one piece."""
    kind: str = "movement"

    def predict(self, model: ScoreModel, steps: Steps) -> Array:
        """The (steps, dimensions) curve of a track that was analysed with the `model`'s front end."""
        if steps.windows is None:
            return np.zeros((steps.count, len(model.heads)))
        scores, _ = model.window_scores(steps.windows.densities, [])
        features = self.standardiser(steps.features[self.inputs])
        still = Lagged(np.zeros(features.shape[1]), 0.0, 0)
        lags = [self.lags.get(name, still) for name in model.heads]
        starts, stops = steps.windows.spans.T - steps.sounding.start
        centres, windows = (starts + stops) // 2, steps.windows.densities

        def slow(movement: Array) -> Array:
            levels = self._smoothed(scores - range_moments(movement, starts, stops)[0], centres, windows)
            return _between_windows(levels, centres, features, range_moments(features, starts, stops)[0])

        curve = lagged_curve(lags, features, slow)
        return steps.padded(curve.clip(-model.bounds, model.bounds), np.zeros(len(lags)))

    def follow(self, model: ScoreModel, path: StrPath) -> tuple[Array, range]:
        """A file's curve, and its sounding steps."""
        steps = analyse(path, [self.inputs], model.front_end)
        return self.predict(model, steps), steps.sounding

    def _smoothed(self, values: Array, centres: Array, windows: TrackDensities) -> Array:
        """The mean of the (W, dimensions) `values` round each window, over those that sound like it."""
        summaries, smoothed = windows.summaries, np.empty_like(values)
        for i, centre in enumerate(centres):
            near = slice(*np.searchsorted(centres, [centre - 4 * _SMOOTHING, centre + 4 * _SMOOTHING]))
            unlike = (distance(summaries[near], summaries[i]) / self.alike) ** _STEEPNESS
            weights = np.exp(-0.5 * ((centres[near] - centre) / _SMOOTHING) ** 2 - unlike)
            smoothed[i] = weights @ values[near] / weights.sum()
        return smoothed


def distance(a: Array, b: Array) -> Array:
    """The root mean square difference between windows' summaries, which run along the last axis."""
    return np.sqrt(np.mean((a - b) ** 2, axis=-1))


def _between_windows(levels: Array, centres: Array, features: Array, typical: Array) -> Array:
    """A level for each step of the (T, F) `features`, from the (W, dimensions) `levels` at the windows' `centres`.

    The level passes from one window's to the next's at the step where the features turn from what is `typical` of
    the one to what is typical of the other. Where no step stands out, it glides.
    """
    result = levels[(np.searchsorted(centres, np.arange(len(features)), "right") - 1).clip(0)]
    for i in range(len(centres) - 1):
        between = slice(centres[i], centres[i + 1])
        before, after = (distance(features[between], typical[window]) ** 2 for window in (i, i + 1))
        evidence = np.append(0, np.cumsum(after - before))  # for a change just before each step
        chances = np.exp(evidence - evidence.max())
        result[between] += np.outer(np.cumsum(chances[:-1]) / chances.sum(), levels[i + 1] - levels[i])
    return result
