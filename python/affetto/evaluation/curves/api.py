"""Cross-validating systems for curves, beside two controls that ignore the audio."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..._runtime import Runtime
from ..._runtime.threads import parallel_map
from ..._types import STEP, Array, Client, Progress, StrPath, no_progress
from ...datasets.kinds import Curves
from ...learners.folds import assign_folds
from ...learners.within import WithinTracks
from ...models.curves.examples import Example, load_examples
from ...models.curves.fitting import fit_curves
from ...models.curves.presets import COLLECTIONS, PRESETS, preset_name
from ...models.loading import load_curve_model
from ...models.model import Model
from ..stored import Models, matching_dimensions, name_models, refuse_namesakes
from .results import CONTROLS, CurveEvaluation


def evaluate_curves(
    paths: Sequence[StrPath],
    curves: Curves,
    presets: str | Iterable[str] | None = None,
    *,
    model: Models = None,
    groups: ArrayLike | None = None,
    folds: int = 5,
    seed: int = 0,
    client: Client | None = None,
    progress: Progress = no_progress,
) -> CurveEvaluation:
    """Predict each track's curve with models that were trained and tuned without its fold.

    Parameters
    ----------
    paths
        The file of each of `curves.tracks`. Each is analysed once, for all presets.
    curves
        The labels, from `read_labels`.
    presets
        Names of presets, or of the sets of presets "runs", "regressors", "groups", "windows", "frames" and "all".
        The default is "default", or none if there is a `model`.
    model
        "bundled", a model file or a loaded model to test as it is, or a list of them.
    groups
        A group, such as the artist, for each track. A group stays in one fold, and the intervals resample groups.
    folds, seed
        The number of folds (fewer if there are fewer groups), and the seed of the folds and the intervals.
    progress
        Called with a stage, the work done and the total.

    Examples
    --------
    >>> curves = affetto.read_labels("curves.csv")
    >>> result = affetto.evaluate_curves([f"music/{name}.wav" for name in curves.tracks], curves, "run3", folds=2)
    >>> list(result.predicted)
    ['run3', 'constant', 'ramp']
    """
    stored = {name: _stored(name, source, curves) for name, source in name_models(model).items()}
    names = [] if stored and presets is None else expand_presets("default" if presets is None else presets)
    refuse_namesakes(stored, [*names, *CONTROLS])
    if folds < 2:
        raise ValueError(f"cross-validation needs at least 2 folds, not {folds}")
    inputs = [each for name in names for each in PRESETS[name].inputs]
    skipped: list[object] = []
    examples = load_examples(paths, curves, inputs, groups, Runtime(client, progress, skipped.append))
    fold = assign_folds(np.array([example.group for example in examples]), folds, np.random.default_rng(seed))
    if len(fold) - np.bincount(fold).max(initial=0) < 2:
        reason = "cross-validation needs at least 2 usable tracks, of other groups, to train on in every fold"
        raise ValueError("\n".join([reason, *map(str, skipped[:20])]))
    predicted = {name: _stored_curves(*entry, examples, client, progress) for name, entry in stored.items()}
    predicted |= held_out_curves(examples, curves.dimensions, names, fold, progress)
    result = measure_curves(examples, curves.dimensions, predicted, fold)
    return replace(result, seed=seed, skipped=list(map(str, skipped)), stored=tuple(stored))


def expand_presets(presets: str | Iterable[str]) -> list[str]:
    """Return distinct keys of `PRESETS`, with each set of presets replaced by its members."""
    asked = [presets] if isinstance(presets, str) else list(presets)
    if not asked:
        raise ValueError("name at least one preset to evaluate")
    return list(dict.fromkeys(preset_name(name) for text in asked for name in COLLECTIONS.get(text.lower(), [text])))


def held_out_curves(
    examples: Sequence[Example],
    dimensions: Sequence[str],
    names: Sequence[str],
    fold: Array,
    progress: Progress = no_progress,
) -> dict[str, list[Array]]:
    """Predict each track at its labelled steps, with each preset and control trained on the other folds."""
    jobs = [(name, each) for name in [*names, *CONTROLS] for each in np.unique(fold)]

    def run(job: tuple[str, int]) -> dict[int, Array]:
        name, each = job
        training = [examples[i] for i in np.flatnonzero(fold != each).tolist()]
        tested = {i: examples[i] for i in np.flatnonzero(fold == each).tolist()}
        if name in CONTROLS:
            mean, slope = _line(training)
            slope = slope if name == "ramp" else np.zeros_like(slope)
            return {i: mean + slope * _centred_steps(example) for i, example in tested.items()}
        model = fit_curves(training, dimensions, name)
        return {i: model.predict(example.steps)[example.labelled] for i, example in tested.items()}

    predicted: dict[str, dict[int, Array]] = {name: {} for name, _ in jobs}
    for done, ((name, _), curves) in enumerate(zip(jobs, parallel_map(run, jobs), strict=True), 1):
        predicted[name] |= curves
        progress("cross-validating", done, len(jobs))
    return {name: [curves[i] for i in range(len(examples))] for name, curves in predicted.items()}


def measure_curves(
    examples: Sequence[Example], dimensions: Sequence[str], predicted: dict[str, list[Array]], fold: Array
) -> CurveEvaluation:
    """Measure the result of `held_out_curves` on these tracks."""
    return CurveEvaluation(
        dimensions=list(dimensions),
        tracks=[Path(example.path).stem for example in examples],
        groups=np.array([example.group for example in examples]),
        folds=fold,
        times=[example.labelled * STEP for example in examples],
        labels=[example.values for example in examples],
        predicted=predicted,
    )


def _stored(name: str, source: StrPath | Model, curves: Curves) -> tuple[Model, list[str]]:
    """Load a model, and return it with its name for each of the labels' dimensions."""
    model = source if isinstance(source, Model) else load_curve_model(source)
    columns = matching_dimensions(name, model, curves)
    if missing := [dimension for dimension in curves.dimensions if dimension not in columns]:
        raise ValueError(f'{name}: does not score "{missing[0]}"; leave that out with --column {missing[0]}=')
    return model, [model.dimensions[column] for column in columns.values()]


def _stored_curves(
    model: Model, columns: list[str], examples: Sequence[Example], client: Client | None, progress: Progress
) -> list[Array]:
    table = model.curve([example.path for example in examples], client=client, progress=progress)
    if table.skipped:
        raise table.skipped[0]
    starts = np.flatnonzero(table["time"] == 0)
    start = dict(zip(map(Path, table["path"][starts]), starts, strict=True))
    values = np.column_stack([table[name] for name in columns])
    return [values[start[Path(example.path)] + example.labelled] for example in examples]


def _centred_steps(example: Example) -> Array:
    return (example.labelled - example.labelled.mean())[:, None]


def _line(training: Sequence[Example]) -> tuple[Array, Array]:
    """Fit the ramp: return the labels' mean and a slope for each dimension.

    The slope's size is the least-squares one. Its sign is the one that gives the higher mean correlation
    within a track, since that is the figure on which the ramp is a rival.
    """
    tracks = WithinTracks(np.array([len(example.labelled) for example in training]))
    steps, values = np.concatenate(list(map(_centred_steps, training))), np.concatenate([e.values for e in training])
    moves = tracks.centre(values)
    sign = np.where(tracks.correlation(steps, moves).sum(axis=0) < 0, -1, 1)
    return values.mean(axis=0), sign * np.abs(steps[:, 0] @ moves) / max(np.sum(steps**2), 1)
