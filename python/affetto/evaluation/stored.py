"""Stored models under test. They learn nothing from the labels."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from .._runtime.threads import parallel_map
from .._types import Array, StrPath
from ..datasets.dimensions import DEFAULT_DIMENSION
from ..datasets.kinds import Comparisons, Labels
from ..kernels.nystrom import CHUNK
from ..models.model import Model
from ..models.scores.model import ScoreModel
from ..models.views.front_end import TrackDensities

Models = StrPath | Model | Sequence[StrPath | Model] | None
"""One or more of: "bundled", a model file, a loaded model."""

_SAME_SOUND = 0.97  # a window's kernel with a landmark, above which they are one recording
_VIEWS_COMPARED = 3  # in a single small view, two recordings can be that close by chance


def name_models(models: Models) -> dict[str, StrPath | Model]:
    """Name each model after its file, or by its whole path if two files share a name."""
    if models is None:
        return {}
    given = models if isinstance(models, list | tuple) else [models]
    unnamed = "model" if len(given) == 1 else "model {}"
    paths = [os.fspath(m) if isinstance(m, str | os.PathLike) else unnamed.format(i) for i, m in enumerate(given, 1)]
    names = [Path(path).name for path in paths]
    return dict(zip(names if len(set(names)) == len(set(paths)) else paths, given, strict=True))


def refuse_namesakes(stored: Iterable[str], others: Sequence[str]) -> None:
    if taken := [name for name in stored if name in others]:
        raise ValueError(f'two models are named "{taken[0]}"; rename the file')


def matching_dimensions(name: str, model: Model, labels: Labels) -> dict[str, int]:
    """Return the model's column for each of the labels' dimensions that it has. Raises ValueError if it has none."""
    ours, theirs = labels.dimensions, model.dimensions
    if len(ours) == len(theirs) == 1 and DEFAULT_DIMENSION in (*ours, *theirs):
        return {ours[0]: 0}
    if shared := {dimension: theirs.index(dimension) for dimension in ours if dimension in theirs}:
        return shared
    remedy = "in a column named dimension" if isinstance(labels, Comparisons) else f"with --column {theirs[0]}=NAME"
    raise ValueError(
        f"{name}: scores {', '.join(theirs)}, and the labels are of {', '.join(ours)}; say what was judged {remedy}"
    )


@dataclass(frozen=True)
class StoredScores:
    """A stored model's (N,) `scores` and standard errors by dimension, and how many of the tracks it has `heard`."""

    scores: dict[str, tuple[Array, Array]]
    heard: int

    @staticmethod
    def of(model: ScoreModel, tracks: TrackDensities, dimensions: dict[str, int]) -> "StoredScores":
        def score(chunk: TrackDensities) -> tuple[Array, Array, Array]:
            rows = np.minimum.reduce([rows for _, rows in islice(model.landmarks.rows(chunk), _VIEWS_COMPARED)])
            return *model.predict(chunk), chunk.track_means(1.0 * (rows.max(axis=1) > _SAME_SOUND))

        scores, errors, heard = map(np.concatenate, zip(*parallel_map(score, tracks.chunks(CHUNK)), strict=True))
        columns = {name: (scores[:, d], errors[:, d]) for name, d in dimensions.items()}
        return StoredScores(columns, int(np.count_nonzero(heard)))
