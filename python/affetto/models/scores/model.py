"""A fitted model that gives each track one score in each dimension."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from ..._types import Array, StrPath
from ...files.archive import NEEDS_VERSION
from ...files.codec import from_content, to_content
from ...representations.frames import lagged_moments
from ..model import Follow, Model
from ..moods import NOT_MUSIC, mood_words
from ..views.front_end import FrontEnd, TrackDensities
from ..views.landmarks import Landmarks
from ..views.specs import USUAL
from .detector import Detector, Overruled
from .heads import BIPOLAR, Head

_IS_MUSIC = "(is music)"  # 1 or 0: remembered with the scores, and shown only through the mood
PEAK = "(peak arousal)"
"""The arousal of a track's liveliest window: remembered with the scores, and not shown."""


def check_names(dimensions: Sequence[str]) -> None:
    """Refuse a dimension that has the name of another column in the table of scores."""
    if taken := [name for name in dimensions if name in ("track", "path", *(f"{each}_se" for each in dimensions))]:
        raise ValueError(f'a dimension cannot be named "{taken[0]}": the table of scores has that column already')


class CurveMaker(Protocol):
    """Makes curves from a model's scores of each window."""

    def follow(self, model: ScoreModel, path: StrPath) -> tuple[Array, range]: ...


@dataclass(frozen=True, repr=False)
class ScoreModel(Model):
    """A model that gives each track a score. `train` makes one from comparisons or ratings, and `load_model` reads one.

    Examples
    --------
    >>> affetto.load_model().score("song.wav")["arousal"].shape
    (1,)
    """

    front_end: FrontEnd
    landmarks: Landmarks
    heads: dict[str, Head]
    about: dict[str, Any] = field(default_factory=dict)
    """How it was trained, as JSON values. Scoring does not use it."""
    curves: Callable[[], CurveMaker | Model] | None = None
    """Gives what its curves are made with, if it has any."""
    detector: Detector | None = None
    """Tells which tracks get the mood "not music"."""

    @property
    def dimensions(self) -> list[str]:
        return list(self.heads)

    @property
    def has_moods(self) -> bool:
        """Whether it scores valence and arousal on −1..1, which is what mood words need."""
        return all(name in self.heads and self.heads[name].scale == BIPOLAR for name in ("valence", "arousal"))

    @property
    def bounds(self) -> Array:
        """How far from 0 a score may lie in each dimension."""
        return np.array([1 if head.scale == BIPOLAR else np.inf for head in self.heads.values()])

    @cached_property
    def summary_moments(self) -> tuple[Array, Array]:
        """The mean and the deviation of each column of its landmarks' `summaries`."""
        parts = [batch.arrays[0] for view, batch in self.landmarks.densities.items() if view.family == "mean"]
        means, variances = zip(*(lagged_moments([part], part.shape[1]) for part in parts), strict=True)
        return np.concatenate(means, axis=None), np.sqrt(np.concatenate(variances, axis=None))

    def __repr__(self) -> str:
        return f"ScoreModel(dimensions={self.dimensions}, {len(self.landmarks)} landmarks)"

    def follower(self) -> tuple[list[str], Follow]:
        if self.curves is None:
            raise ValueError("this model scores whole tracks; for curves, train one on a table of curves")
        curves = self.curves()
        if isinstance(curves, Model):  # adjusted from a bundled model whose curves had a level of their own
            return curves.follower()
        return self.dimensions, partial(curves.follow, self)

    def predict(self, tracks: TrackDensities) -> tuple[Array, Array]:
        """The scores and standard errors, both (N, dimensions), of tracks that the front end has described.

        A track's score and variance are the means over its windows.
        """
        return self._predict(tracks)[:2]

    def _predict(self, tracks: TrackDensities) -> tuple[Array, Array, Array]:
        """As `predict`, and each track's highest scores in any window."""
        heads = list(self.heads.values())
        scores, kernels = self.window_scores(tracks, [head.weights for head in heads])
        variances = np.column_stack([head.variance(kernel) for head, kernel in zip(heads, kernels, strict=True)])
        means = tracks.track_means(scores).clip(-self.bounds, self.bounds)
        peaks = np.maximum.reduceat(scores, tracks.counts.cumsum() - tracks.counts)
        return means, np.sqrt(tracks.track_means(variances)), peaks

    def columns(self, tracks: TrackDensities) -> dict[str, Array]:
        """Give the scores, standard errors and moods of described tracks, as the columns of `score` have them."""
        return self.with_words(dict(zip(self.value_names, self.values(tracks).T, strict=True)))

    def window_scores(self, tracks: TrackDensities, mixes: Sequence[Array]) -> tuple[Array, Array]:
        """Each window's unclipped scores, and its (L,) kernel row under each of the (V,) weights in `mixes`."""
        heads, windows = self.heads.values(), int(tracks.counts.sum())
        scores = np.tile([head.intercept for head in heads], (windows, 1))
        kernels = np.zeros((len(mixes), windows, len(self.landmarks)), np.float32)
        for v, rows in self.landmarks.rows(tracks):
            scores += rows @ np.array([head.coefficients[v] for head in heads]).T
            for weights, kernel in zip(mixes, kernels, strict=True):
                kernel += np.float32(weights[v]) * rows
        return scores, kernels

    def stored(self) -> dict[str, Any]:
        # A reader of version 2 would ignore a kernel's q and steps, and give wrong scores.
        version = {NEEDS_VERSION: 3} if any(term.settings != USUAL for term in self.landmarks.terms) else {}
        return self.content() | version | ({"curves": to_content(self.curves())} if self.curves else {})

    def content(self) -> dict[str, Any]:
        return {
            "kind": "score",
            "about": self.about,
            "front_end": self.front_end.content(),
            "landmarks": self.landmarks.content(self.front_end.views),
            "heads": [{"dimension": name, **to_content(head)} for name, head in self.heads.items()],
        } | ({"detector": to_content(self.detector)} if self.detector else {})

    @staticmethod
    def from_content(content: Mapping[str, Any]) -> ScoreModel:
        front_end = FrontEnd.from_content(content["front_end"])
        landmarks = Landmarks.from_content(content["landmarks"], front_end.views)
        heads = {str(head["dimension"]): from_content(Head, head) for head in content["heads"]}
        if not heads or not all(head.fits(len(landmarks.terms), len(landmarks)) for head in heads.values()):
            raise ValueError("its dimensions do not fit its landmarks")
        detector = from_content(Detector | Overruled | None, content.get("detector"))
        if detector and not detector.fits(landmarks.take(np.arange(1)).as_tracks().summaries.shape[1]):
            raise ValueError("its detector of music does not fit its views")
        return ScoreModel(front_end, landmarks, heads, dict(content["about"]), detector=detector)

    @property
    def value_names(self) -> list[str]:
        """The names of the numbers that it computes for a track."""
        unshown = ([_IS_MUSIC] if self.detector else []) + ([PEAK] if self.has_moods else [])
        return [*self.heads, *(f"{name}_se" for name in self.heads), *unshown]

    def with_words(self, columns: dict[str, Array]) -> dict[str, Array]:
        """The columns of those numbers as a table shows them, with the mood."""
        is_music = columns.pop(_IS_MUSIC, True)
        if self.has_moods:
            del columns[PEAK]
            words = mood_words(columns["valence"], columns["arousal"])
            columns.setdefault("mood", np.where(is_music, words, NOT_MUSIC))
        return columns

    def values(self, tracks: TrackDensities) -> Array:
        """A row for each track, with the columns `value_names`."""
        scores, errors, peaks = self._predict(tracks)
        is_music = [self.detector.is_music(tracks)] if self.detector else []
        peak = [peaks[:, self.dimensions.index("arousal")]] if self.has_moods else []
        return np.column_stack([scores, errors, *is_music, *peak])
