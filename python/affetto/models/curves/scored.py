"""The curves of a score model: its own scores of each 10 s give the level, and a small model adds the movement.

    curve = lag(movement + smooth(score − movement))

The smoothing averages windows that are near in time and sound alike. That evens out the scores' noise within a piece,
and keeps the pieces of a mix apart.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._runtime.native import core
from ..._types import Array, StrPath
from ...audio.descriptors.series import range_moments
from ...learners.feature_map import Standardiser
from ...learners.lag import Lagged, lagged_curve
from .features import FeatureSet, Steps, analyse

if TYPE_CHECKING:
    from ..scores.model import ScoreModel

_SMOOTHING = 120  # the deviation, in steps, of the weights over time: 60 s


@dataclass(frozen=True)
class Movement:
    """What a score model needs to give curves. A dimension that is not in `lags` gets only a level."""

    inputs: FeatureSet
    standardiser: Standardiser
    lags: dict[str, Lagged]
    alike: float
    """Up to about this root mean square distance between their summaries, two windows sound like one piece."""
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
        centres, summaries = (starts + stops) // 2, steps.windows.densities.summaries
        typical, _ = range_moments(features, starts, stops)

        def slow(movement: Array) -> Array:
            values = scores - range_moments(movement, starts, stops)[0]
            levels = core.smoothed_levels(values.T, centres, summaries.T, _SMOOTHING, self.alike)
            return core.between_windows(levels, centres, features.T, typical.T).T

        curve = lagged_curve(lags, features, slow)
        return steps.padded(curve.clip(-model.bounds, model.bounds), np.zeros(len(lags)))

    def follow(self, model: ScoreModel, path: StrPath) -> tuple[Array, range]:
        """A file's curve, and its sounding steps."""
        steps = analyse(path, [self.inputs], model.front_end)
        return self.predict(model, steps), steps.sounding
