"""A score model as the guide of pair selection: it describes excerpts, and gives a kernel and a prior."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

from ..._types import Array, Excerpt
from ...files.archive import digest
from ...kernels.lowrank import Kernel, LowRank
from ...kernels.nystrom import draw_landmarks, feature_basis
from ...models.scores.adapting import PriorModel, local_change, share
from ...models.scores.adjustment import kernel_mix, scores_and_rows
from ...models.scores.model import ScoreModel
from ...models.views.front_end import TrackDensities

_ANCHORS = 256
_DENSE = 600  # tracks, up to which the kernel also holds what the anchors miss of each


class Guide:
    """Sums up an excerpt in `width` numbers: the model's scores, and features from some of its landmarks."""

    def __init__(self, model: ScoreModel) -> None:
        self._model, self._weights = model, kernel_mix(model)
        self._anchors = draw_landmarks(len(model.landmarks), _ANCHORS)
        scores, rows = scores_and_rows(model, self._weights, model.landmarks.as_tracks().take(self._anchors))
        self._base, self._basis = PriorModel.of(model, scores), feature_basis(rows[:, self._anchors])
        self.width = len(model.heads) + self._basis.shape[1]
        # The basis is part of it because another machine's eigenvectors may have other signs.
        self.identity = digest({"version": version("affetto"), "basis": self._basis, "scores": scores})

    def describe(self, path: Path, excerpt: Excerpt) -> TrackDensities:
        """The densities that `train` will find for this excerpt. Raises `AudioError`."""
        return self._model.front_end.analyse(path, excerpt)

    def measure(self, tracks: TrackDensities) -> Array:
        """(N, width)."""
        scores, rows = scores_and_rows(self._model, self._weights, tracks)
        return np.hstack([scores, rows[:, self._anchors] @ self._basis])

    def problem(self, dimension: str, values: Array) -> tuple[Kernel, Array]:
        """The kernel among the tracks with these measured `values`, and their (N,) prior log odds."""
        scores, own = np.hsplit(values, [len(self._model.heads)])
        features, prior = self._base.problem(dimension, scores, own)
        if len(values) > _DENSE:
            return LowRank(features), prior
        features = features.astype(float)
        missed = np.maximum(self._weights.sum() - np.square(own).sum(axis=1), 0.01)
        return features @ features.T + np.diag(missed), prior

    def trusted(self, dimension: str, prior: Array, fitted: Array, pairs: Array, weight: Array) -> Array:
        """The (N,) log odds that `train` keeps of those `fitted` to the answers: near the `prior` after a few."""
        if dimension not in self._model.heads:
            return fitted
        return prior + share(weight) * (fitted - prior) + local_change(fitted - prior, pairs, weight)
