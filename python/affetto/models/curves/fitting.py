"""Training a model on curves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..._runtime import Runtime
from ..._runtime.threads import one_blas_thread
from ..._types import Array, Progress, StrPath, no_progress
from ...audio.errors import AudioError
from ...datasets.kinds import Curves
from ...learners.folds import seeded_folds
from .default import LevelAndMovement
from .examples import Example, load_examples
from .fusion import Fusion
from .model import CurveModel
from .presets import PRESETS, preset_name


def train_curves(
    paths: Sequence[StrPath],
    curves: Curves,
    *,
    preset: str | None = None,
    groups: ArrayLike | None = None,
    progress: Progress = no_progress,
) -> tuple[CurveModel, list[AudioError]]:
    """Learn curves from a list of audio files. Return the model, and an `AudioError` for each track that was left out.

    Parameters
    ----------
    paths
        The file of each of `curves.tracks`. They may differ in length.
    curves
        The labels, from `read_labels`. They may cover only parts of a track.
    preset
        The design of the model: "default", "run1" to "run5", or another that the manual lists.
    groups
        A group, such as the artist, for each track. Tuning never splits a group.

    Examples
    --------
    >>> curves = affetto.read_labels("curves.csv")
    >>> affetto.train_curves([f"music/{name}.wav" for name in curves.tracks], curves, preset="run3")
    (CurveModel(preset='run3', dimensions=['valence', 'arousal']), [])
    """
    skipped: list[AudioError] = []
    try:
        return fit_curve_model(paths, curves, preset, groups, Runtime(None, progress, skipped.append)), skipped
    except ValueError as error:
        raise ValueError("\n".join(map(str, [error, *skipped[:20]]))) from None


def fit_curve_model(
    paths: Sequence[StrPath], curves: Curves, preset: str | None, groups: ArrayLike | None, runtime: Runtime
) -> CurveModel:
    name = preset_name(preset or "default")
    if "path" in curves.dimensions:
        raise ValueError('a dimension cannot be named "path", which is a column of the output; rename it')
    examples = load_examples(paths, curves, PRESETS[name].inputs, groups, runtime)
    if len(examples) < 2:
        raise ValueError(f"learning curves needs at least 2 usable tracks, not {len(examples)}")
    runtime.progress("fitting", 0, 1)
    return fit_curves(examples, curves.dimensions, name)


def fit_curves(examples: Sequence[Example], dimensions: Sequence[str], name: str) -> CurveModel:
    """Fit the named preset to two or more analysed tracks."""
    preset, folds = PRESETS[name], seeded_folds(np.array([example.group for example in examples]))
    with one_blas_thread():
        system = (LevelAndMovement if preset.regressor == "lagged" else Fusion).fit(preset, examples, folds)
    neutral, limits = _scale(np.concatenate([example.values for example in examples]))
    return CurveModel(list(dimensions), name, preset.inputs, system, neutral, limits)


def _scale(values: Array) -> tuple[Array, Array]:
    """Each dimension's neutral value and limits, as far as the labels tell their scale.

    Labels that take both signs are neutral at 0, and others at their mean. Those within −1..1 are held
    there, and others within their range widened by half of it at each end.
    """
    low, high = values.min(axis=0), values.max(axis=0)
    widened = [low - (high - low) / 2, high + (high - low) / 2]
    limits = np.where((low >= -1) & (high <= 1), [[-1.0], [1.0]], widened)
    return np.where((low <= 0) & (high >= 0), 0.0, values.mean(axis=0)), limits
