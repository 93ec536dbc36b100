"""Learning a score model from described tracks and their comparisons or ratings, from one source or several."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._runtime import LOCAL, Runtime
from ..._runtime.threads import parallel_map, thread_count
from ..._types import Array
from ...datasets.kinds import Comparisons, Ratings
from ...datasets.sources import Sources
from ...kernels.lowrank import LowRank
from ...learners.kglm import kglm_posterior
from ...learners.sources import SourceRatings
from ..views.front_end import FrontEnd, TrackDensities
from ..views.kernel_set import LandmarkKernels
from ..views.recipe import KernelRecipe
from .heads import LOG_ODDS, RATING, Head, rating_scale
from .learning import ComparisonLabels, DimensionLabels, RatingLabels, SourceLabels, learn
from .model import ScoreModel, check_names


def fit_score_model(
    front_end: FrontEnd,
    tracks: TrackDensities,
    labels: Comparisons | Ratings | Sources,
    recipe: KernelRecipe,
    *,
    groups: Array | None = None,
    gamma: float | None = None,
    n_landmarks: int | None = None,
    runtime: Runtime = LOCAL,
) -> ScoreModel:
    """Fit every dimension of `labels`, whose tracks are those of `tracks`.

    Each dimension gets its own kernel weights, or its own choice among the recipe's kernels. `groups`, (N,), are
    kept whole wherever something is tuned on held-out tracks. By default they are the excerpts of one recording.
    """
    check_labels(labels, gamma)
    if groups is None:
        groups = np.arange(len(tracks)) if isinstance(labels, Sources) else np.asarray(labels.tracks)
    dimensions = {name: _dimension_labels(labels, name, groups, gamma) for name in labels.dimensions}
    for name, own in dimensions.items():
        values, _ = own.as_ratings()
        if not isinstance(own, SourceLabels) and np.nanmax(values) - np.nanmin(values) < 1e-12:
            warnings.warn(f'the labels put no track above another in "{name}", so all will score alike', stacklevel=2)

    kernels = LandmarkKernels(tracks, recipe, n_landmarks, runtime)
    heads: dict[str, Head] = {}
    about: dict[str, dict[str, Any]] = {name: {} for name in dimensions}

    def fit_heads(names: Iterable[str], runtime: Runtime = LOCAL) -> None:
        for name, learned in learn(kernels, {name: dimensions[name] for name in names}, runtime):
            weights = {kernel: float(w) for kernel, w in zip(kernels.names, learned.weights, strict=True) if w}
            about[name] = {"kernels": weights, "held_out_loss": learned.loss}
            own, basis = dimensions[name], kernels.basis(learned.weights)
            if isinstance(own, ComparisonLabels):
                posterior = kglm_posterior(LowRank.of(learned.kernel).features, own.pairs, own.weight, learned.tuned)
                heads[name] = Head.from_posterior(LOG_ODDS, learned.weights, basis, posterior)
                about[name]["gamma"] = learned.tuned
            else:
                _, fit = learned.tuned
                heads[name] = Head.from_posterior(_scale(labels, name), learned.weights, basis, fit)
                # With few landmarks, the noise and the prior would both count what the features miss, so the error of
                # the tracks that are not landmarks sets the variance.
                if kernels.judged is not None:
                    heads[name] = heads[name].calibrated(kernels.outside_rows(learned.weights), fit.loss)

    # Dimensions that weigh their own kernels share no work, and BLAS gains less from a few cores than they do.
    if kernels.combine and kernels.is_whole and len(dimensions) >= max(2, thread_count() / 2):
        runtime.progress("learning", 0, len(dimensions))
        for done, _ in enumerate(parallel_map(fit_heads, [[name] for name in dimensions]), 1):
            runtime.progress("learning", done, len(dimensions))
    else:
        fit_heads(dimensions, runtime)

    used = np.any([head.used for head in heads.values()], axis=0)
    landmarks = kernels.landmarks.only(used)
    return ScoreModel(
        front_end.only(landmarks.densities),
        landmarks,
        {name: heads[name].only(used) for name in dimensions},
        {"tracks": len(tracks), "dimensions": about},
    )


def _dimension_labels(
    labels: Comparisons | Ratings | Sources, name: str, groups: Array, gamma: float | None
) -> DimensionLabels:
    if isinstance(labels, Sources):
        return source_labels(labels, name, groups)
    if isinstance(labels, Ratings):
        return RatingLabels(labels.values[:, labels.dimensions.index(name)], groups)
    own = labels.of(name)
    return ComparisonLabels(own.pairs, own.weight, groups, gamma)


def source_labels(sources: Sources, name: str, groups: Array) -> SourceLabels:
    """One dimension of all sources, as ratings. A track with more comparisons gets a surer rating from them."""
    order, columns = _having(sources, name), []
    for number, s in enumerate(order):
        track = sources.members[s]
        value, precision = _dimension_labels(sources.labels[s], name, track, None).as_ratings()
        known = np.isfinite(value) & (precision > 0)
        columns.append([column[known] for column in (track, np.full(len(track), number), value, precision)])
    ratings = SourceRatings(*map(np.concatenate, zip(*columns, strict=True)))
    return SourceLabels(ratings, np.array([sources.weights[s][name] for s in order]), groups)


def _having(sources: Sources, name: str) -> list[int]:
    """The sources that have a dimension, with those of ratings first. The very first gives the scores their scale."""
    having = [s for s, labels in enumerate(sources.labels) if name in labels.dimensions]
    return sorted(having, key=lambda s: isinstance(sources.labels[s], Comparisons))


def _scale(labels: Comparisons | Ratings | Sources, name: str) -> str:
    first = labels.labels[_having(labels, name)[0]] if isinstance(labels, Sources) else labels
    return rating_scale(first.values) if isinstance(first, Ratings) else RATING


def check_labels(labels: Comparisons | Ratings | Sources, gamma: float | None) -> None:
    """Raise ValueError unless every dimension can be learned, and its column named."""
    check_names(labels.dimensions)
    if isinstance(labels, Sources):
        if gamma is not None:
            raise ValueError("gamma is for one source of comparisons; with several sources the penalty is learned")
        for name in labels.dimensions:
            ratings = source_labels(labels, name, np.empty(0)).ratings
            if 0 not in ratings.standardised().source:
                place = labels.labels[_having(labels, name)[0]].place(0)
                raise ValueError(
                    f'{place}: this source sets the scale of "{name}", but puts no usable track above another'
                )
        return
    for d, name in enumerate(labels.dimensions):
        if isinstance(labels, Comparisons):
            if not (labels.dimension == d).any():
                raise ValueError(f'no comparison of "{name}" is between two tracks with usable audio')
        elif np.isfinite(labels.values[:, d]).sum() < 2:
            raise ValueError(
                f'"{name}" needs ratings for at least 2 tracks with usable audio; to leave it out, add --column {name}='
            )
    if gamma is not None and not isinstance(labels, Comparisons):
        raise ValueError("gamma is for comparisons; with ratings the penalty is always cross-validated")
