"""The models that an evaluation compares: representations, stored models and the user's own features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from .._runtime import Runtime
from .._types import Array, StrPath
from .._units import Units
from ..datasets.data_frames import DataFrame
from ..datasets.features import read_features
from ..datasets.kinds import Comparisons, Ratings
from ..datasets.roles import Columns
from ..densities import Gaussians
from ..models.loading import load_score_model
from ..models.participants import screen
from ..models.views.corpus import Corpus
from ..models.views.front_end import TrackDensities
from ..models.views.kernel_set import LandmarkKernels
from ..models.views.recipe import COMBINED, KernelRecipe, window_layout
from ..models.views.specs import parse_spec, spelled_out
from .accounts import explain_best
from .results import Evaluation
from .run import Experiment
from .settings import NO_TRAINING, UNSEEN, EvaluationSettings
from .stored import Models, StoredScores, matching_dimensions, name_models, refuse_namesakes
from .task import Kernels

FEATURES = "features"
_FEATURE_KERNELS = parse_spec(f"{FEATURES}/mean")


class Lineup(NamedTuple):
    """The options of `evaluate` that say what to test on audio."""

    representations: str | Sequence[str] | None
    model: Models
    features: StrPath | DataFrame | None
    columns: Columns | None
    densities: StrPath | None


def expand_specs(representations: str | Sequence[str] | None) -> list[str]:
    """The distinct, valid SPECs that were asked for, with "all" spelled out."""
    asked = [representations] if isinstance(representations, str) else representations or [COMBINED]
    specs = [spec for name in asked for spec in spelled_out(name)]
    for spec in specs:
        KernelRecipe.of(spec)
    return list(dict.fromkeys(specs))


def evaluate_audio(
    paths: list[Path],
    labels: Comparisons | Ratings,
    groups: Array | None,
    lineup: Lineup,
    settings: EvaluationSettings,
    runtime: Runtime,
) -> Evaluation:
    """Describe the audio for every model, and evaluate them on the tracks that all of them can use."""
    representations, model, table, columns, densities = lineup
    stored = {name: load_score_model(each) for name, each in name_models(model).items()}
    specs = [] if stored and not representations and table is None else expand_specs(representations)
    refuse_namesakes(stored, [*specs, FEATURES])
    if not specs:
        if settings.fractions or settings.window is not None:
            raise ValueError("a stored model is not trained again, so it has no window to set and no learning curve")
        protocol = NO_TRAINING if settings.protocol == UNSEEN else settings.protocol
        settings = replace(settings, protocol=protocol, per_participant=False)
    # All that can be refused is refused before any audio is decoded.
    labels, people = screen(labels, settings.exclude)
    Experiment(labels, groups, settings)
    dimensions = {name: matching_dimensions(name, each, labels) for name, each in stored.items()}
    features, lacking = (None, {}) if table is None else read_features(table, paths, columns)

    started, skipped = perf_counter(), list(lacking.values())
    runtime = replace(runtime, on_skip=lambda problem: skipped.append(str(problem)))
    describe = partial(Corpus, paths, excerpts=labels.excerpts, store=densities, runtime=runtime)
    by_window: dict[tuple[float, int], list[str]] = {}
    for spec in specs:
        by_window.setdefault(window_layout(settings.window, [spec]), []).append(spec)
    corpora = {name: describe(front_end=each.front_end) for name, each in stored.items()}
    for alike in by_window.values():
        corpora |= dict.fromkeys(alike, describe(alike, window=settings.window))
    analysis = perf_counter() - started

    kept = np.setdiff1d(reduce(np.intersect1d, [corpus.kept for corpus in corpora.values()]), list(lacking))
    experiment = Experiment(labels.keep(kept), None if groups is None else groups[kept], settings)
    folds = experiment.n_folds

    def make(name: str, with_features: bool = False) -> Kernels | StoredScores:
        corpus = corpora[name]
        tracks = corpus.tracks if len(kept) == len(corpus.kept) else corpus.tracks.take(corpus.kept.searchsorted(kept))
        if name in stored:
            return StoredScores.of(stored[name], tracks, dimensions[name])
        if with_features and features is not None:
            return feature_kernels(features[kept], runtime, folds, (tracks, KernelRecipe.of(name)))
        return LandmarkKernels(tracks, KernelRecipe.of(name), None, runtime, folds)

    models: dict[str, Any] = {name: partial(make, name) for name in [*specs, *stored]}
    if features is not None:
        models[FEATURES] = partial(feature_kernels, features[kept], runtime, folds)
        models |= {f"{spec}+{FEATURES}": partial(make, spec, True) for spec in specs}
    result = experiment.run(models, runtime.progress, people)
    fitting = {spec: corpora[spec].seconds[spec] for spec in specs}
    return replace(
        result,
        method=" ".join([result.method, *(_window_text(*entry, len(by_window) > 1) for entry in by_window.items())]),
        skipped=[*skipped, *result.skipped],
        seconds={name: {"densities": fitting.get(name, 0.0), **spent} for name, spent in result.seconds.items()},
        analysis_seconds=analysis,
        explanation=explain_best(result, dict.fromkeys(corpora.values()), kept),
    )


def feature_kernels(
    features: Array, runtime: Runtime, folds: int | None, beside: tuple[TrackDensities, KernelRecipe] | None = None
) -> LandmarkKernels:
    """Treat (N, F) features as one more stream's means: alone, or in a weighted sum with the kernels `beside`."""
    size = np.abs(features).max(axis=0)
    values = features / np.where(size > 0, size, 1)  # so that their squares cannot overflow
    values = Units.of(values)(values)
    tracks, recipe = TrackDensities({}, np.ones(len(values), int)), KernelRecipe(_FEATURE_KERNELS, combine=False)
    if beside is not None:
        tracks, own = beside
        recipe = KernelRecipe([*(own.choices if own.combine else own.choices[:1]), *_FEATURE_KERNELS], combine=True)
    means = Gaussians.unchecked(values, np.ones(values.shape))[tracks.track_of_window]
    tracks = TrackDensities(tracks.densities | {_FEATURE_KERNELS[0].view: means}, tracks.counts)
    return LandmarkKernels(tracks, recipe, None, runtime, folds)


def _window_text(layout: tuple[float, int], specs: list[str], mixed: bool) -> str:
    seconds, count = layout
    subject = f"{'With' if '+raw' in specs[0].lower() else 'Without'} +raw, a track" if mixed else "A track"
    if count == 1:
        return f"{subject} gets one density, fitted to all of it."
    return f"{subject} gets a density for each of up to {count} windows of {seconds:g} s, and their mean score."
