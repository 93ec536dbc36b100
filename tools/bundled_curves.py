"""How the bundled model learns the movement of its curves, from DEAM's sliders."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from affetto._runtime import LOCAL
from affetto._runtime.threads import parallel_map
from affetto._types import Array, StrPath
from affetto.datasets.groups import read_groups
from affetto.datasets.join import join
from affetto.datasets.kinds import Curves
from affetto.datasets.labels import read_labels
from affetto.learners.feature_map import Standardiser
from affetto.learners.folds import seeded_folds
from affetto.learners.lag import fit_lagged
from affetto.models.curves.examples import Example, load_examples
from affetto.models.curves.features import FeatureSet
from affetto.models.curves.presets import PRESETS
from affetto.models.curves.scored import Movement
from affetto.models.views.front_end import FrontEnd

DIMENSIONS = ["valence", "arousal"]

ENERGY = PRESETS["default"].inputs[0]
"""The 24 features of energy. Offered the default model's other 42 as well, tuning on DEAM leaves them out."""

ALIKE_SHARE = 0.87
"""Of the pairs of windows from one clip, this share counts as sounding alike."""


def read_sliders(deam: Path, inputs: Iterable[FeatureSet]) -> tuple[list[Example], int]:
    """The whole clips and then the other tracks' excerpts, grouped by artist; and the number of clips."""
    clips, excerpts = (join(read_labels(deam / f"{k}_curves.csv"), deam / f"{k}s") for k in ("clip", "excerpt"))
    assert isinstance(clips.labels, Curves) and isinstance(excerpts.labels, Curves)
    others = [i for i, track in enumerate(excerpts.labels.tracks) if track not in clips.labels.tracks]
    rest = excerpts.labels.keep(others)
    fields = {name: getattr(clips.labels, name) + getattr(rest, name) for name in ("tracks", "times", "values")}
    paths = [*clips.paths, *(excerpts.paths[i] for i in others)]
    examples = load_examples(
        paths, replace(clips.labels, **fields), inputs, read_groups(deam / "artists.csv", paths), LOCAL
    )
    assert len(examples) == len(paths) and clips.labels.dimensions == DIMENSIONS
    return examples, len(clips.paths)


def distances_within(front_end: FrontEnd, paths: Sequence[StrPath]) -> list[Array]:
    """For each clip, the root mean square distance between each two of its windows."""

    def within(path: StrPath) -> Array:
        summaries = front_end.analyse(path).summaries
        return pdist(summaries) / np.sqrt(summaries.shape[1])

    return list(parallel_map(within, paths))


def fit_movement(examples: Sequence[Example], distances: Sequence[Array]) -> Movement:
    features = [example.steps.features[ENERGY] for example in examples]
    rows, values = zip(*(example.heard() for example in examples), strict=True)
    standardiser, widths = Standardiser.fit(np.concatenate(features)), [features[0].shape[1]]
    folds = seeded_folds(np.array([example.group for example in examples]))
    lags = fit_lagged(list(map(standardiser, features)), rows, values, folds, widths=widths)
    alike = float(np.quantile(np.concatenate(distances), ALIKE_SHARE))
    return Movement(ENERGY, standardiser, dict(zip(DIMENSIONS, lags, strict=True)), alike)
