"""A fitted model that gives each track a value every 500 ms."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._types import Array, StrPath
from ...files.codec import to_content
from ..model import Follow, Model
from .default import LevelAndMovement
from .features import FeatureSet, Steps, analyse, step_features
from .fusion import Fusion


@dataclass(frozen=True, eq=False, repr=False)
class CurveModel(Model):
    """A model that gives a value for each 500 ms. `train` makes one from curves, and `load_model` reads one.

    Its score for a track is the mean of the curve, without the silent ends.

    Attributes
    ----------
    preset : str
        The name of the system that was trained.
    neutral : ndarray of shape (dimensions,)
        The value of silence at a track's ends.
    limits : ndarray of shape (2, dimensions)
        The lowest and highest values that it gives.

    Examples
    --------
    >>> model = affetto.train("music/", "curves.csv", representation="run3")
    >>> model.curve("song.wav")["time"].tolist()
    [0.0, 0.5, 1.0, 1.5]
    """

    _dimensions: list[str]
    preset: str
    inputs: tuple[FeatureSet, ...]
    system: LevelAndMovement | Fusion
    neutral: Array
    limits: Array
    kind: str = "curve"

    @property
    def dimensions(self) -> list[str]:
        return self._dimensions

    def __repr__(self) -> str:
        return f"CurveModel(preset={self.preset!r}, dimensions={self.dimensions})"

    def follower(self) -> tuple[list[str], Follow]:
        return self.dimensions, self._follow

    def predict(self, steps: Steps) -> Array:
        """The (steps, dimensions) curve of an analysed track."""
        if not steps.sounding:
            return np.tile(self.neutral, (steps.count, 1))
        predicted = self.system.predict([steps.features[each] for each in self.inputs])
        return steps.padded(np.clip(predicted, *self.limits), self.neutral)

    def content(self) -> dict[str, Any]:
        return to_content(self)

    def checked(self) -> Self:
        """Try the model once, so that a file whose parts do not fit is refused when it is opened."""
        features = step_features(np.zeros(1, np.float32), range(2), self.inputs)
        trial = self.predict(Steps(2, range(2), dict(zip(self.inputs, features, strict=True))))
        if trial.shape != (2, len(self.dimensions)) or not np.isfinite(trial).all():
            raise ValueError("its parts do not fit together")
        return self

    def _follow(self, path: StrPath) -> tuple[Array, range]:
        steps = analyse(path, self.inputs)
        return self.predict(steps), steps.sounding
