"""Adjusting a score model to a listener's comparisons.

With z a track's standardised scores in the base model, the listener's log odds in one dimension are

    f = SLOPE · z[dimension] + z · a + g

where the first term is absent if the base lacks that dimension. The weights a, over all the base's dimensions,
and the kernel expansion g are one kGLM. All three terms are linear in kernel rows, so the result is a plain
`ScoreModel` whose landmarks are the base's followed by the listener's windows.

The prior on a and g is wide, for a listener whose taste is far from the base. One slip would turn such a fit round,
so a dimension that the base has takes only a `share` of a and g, which grows with the number of answers.
The judged tracks get more of it, by their own number of answers, as a `local_change` that leaves other music alone.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._runtime import LOCAL, Runtime
from ..._runtime.resources import require_memory
from ..._types import Array
from ...datasets.kinds import Comparisons, Curves, Labels
from ...kernels.lowrank import LowRank
from ...kernels.nystrom import draw_landmarks, feature_basis
from ...learners.kglm import fit_kglm
from ...learners.laplace import posterior_covariance
from ...views.front_end import TrackDensities
from ...views.landmarks import Landmarks, as_stored, landmark_count
from .heads import LOG_ODDS, Head
from .model import ScoreModel, check_names

SLOPE = 1.5
"""Before any answer: the log odds of winning for a track that leads by one standard deviation in the base."""

GAMMA = 0.18
"""The penalty, under which a margin may depart from the prior's by about 3. It is not tuned on the answers: a few
cannot tell it, and holding out tracks would give no credit for getting the judged ones right."""

FULL_ANSWERS = 40
"""From this many answers in a dimension on, their fit counts in full."""

_FULL_TRACK_ANSWERS = 4  # from this many answers about one track on, their fit counts in full for that track
_LEAST_SPREAD = SLOPE / 10  # log odds that spread less over the landmarks are not stretched any further
_LINEAR = 0.7  # the prior deviation of a weight in a, where that of g is 1
_ANCHORS = 1024  # the most of the base's landmarks that set the scale and hold a local change in place
_CHUNK = 1024


@dataclass(frozen=True)
class PriorModel:
    """A model as a prior. `mean` and `spread`, (D,), are those of its dimensions over some of its landmarks."""

    model: ScoreModel
    mean: Array
    spread: Array

    @staticmethod
    def of(model: ScoreModel, scores: Array) -> "PriorModel":
        """From the (L, D) scores of landmarks."""
        spread = scores.std(axis=0)
        return PriorModel(model, scores.mean(axis=0), np.where(spread > 1e-9, spread, 1))

    def slopes(self, dimension: str) -> Array:
        """(D,): the prior mean of the log odds in `dimension` is `standardised @ slopes`."""
        return SLOPE * np.array([name == dimension for name in self.model.heads])

    def problem(self, dimension: str, scores: Array, features: Array) -> tuple[Array, Array]:
        """The kGLM's (N, R + D) features and (N,) prior, from the base's scores and (N, R) kernel features."""
        standardised = (scores - self.mean) / self.spread
        return np.hstack([features, _LINEAR * standardised], dtype=features.dtype), standardised @ self.slopes(
            dimension
        )


def share(weight: Array) -> float:
    """How far to go from the prior to the fit, from 0 to 1, after answers with these weights."""
    return min(1.0, float(weight.sum()) / FULL_ANSWERS)


def local_change(change: Array, pairs: Array, weight: Array) -> Array:
    """What each track gets beyond the `share` of the fit's (N,) `change` from the prior: 0 unless it was judged."""
    answers = np.bincount(pairs.ravel(), weight.repeat(2), len(change))
    own_share = np.minimum(answers / _FULL_TRACK_ANSWERS, 1) ** 2
    return (own_share - share(weight)).clip(0) * (change - change[pairs].sum() / max(pairs.size, 1))


def kernel_mix(model: ScoreModel, dimension: str | None = None) -> Array:
    """The (V,) kernel weights of a dimension; for one that the model lacks, the mean of its dimensions'."""
    if dimension in model.heads:
        return model.heads[dimension].weights
    return np.mean([head.weights for head in model.heads.values()], axis=0)


def scores_and_rows(model: ScoreModel, weights: Array, tracks: TrackDensities) -> tuple[Array, Array]:
    """The unclipped (N, D) scores of `tracks`, and their (N, L) rows in the kernel with the (V,) `weights`."""
    scores, (kernel,) = model.window_scores(tracks, [weights])
    return tracks.track_means(scores), tracks.track_means(kernel)


def check_adaptable(model: ScoreModel, labels: Labels) -> None:
    """Raise ValueError unless labels of this kind, and with these dimensions, can adjust `model`."""
    if isinstance(labels, Curves):
        raise ValueError("only comparisons and ratings can adjust an existing model, and these labels are curves")
    check_names([*model.dimensions, *labels.dimensions])


def adapt(
    model: ScoreModel,
    tracks: TrackDensities,
    labels: Comparisons,
    *,
    gamma: float = GAMMA,
    n_landmarks: int | None = None,
    runtime: Runtime = LOCAL,
) -> ScoreModel:
    """`model` adjusted to `labels`, whose tracks its front end described as `tracks`.

    A known dimension keeps its mean and its spread over the model's landmarks; a new one is in log
    odds. Dimensions without comparisons stay as they are. The curves follow the new scores.
    """
    wide, track_of_own = widened(model, tracks, n_landmarks)
    added = len(track_of_own)
    used = np.append(draw_landmarks(len(model.landmarks), _ANCHORS), len(model.landmarks) + np.arange(added))

    def measure(weights: Array, described: TrackDensities, columns: Array) -> tuple[Array, Array]:
        parts = described.chunks(_CHUNK)
        scores, rows = zip(*runtime.map(partial(_some_rows, wide, weights, columns), parts), strict=True)
        return np.concatenate(scores), np.concatenate(rows)

    adjusted, about = {}, {}
    for done, name in enumerate(labels.dimensions):
        runtime.progress("learning", done, len(labels.dimensions))
        weights, answers = kernel_mix(model, name), labels.of(name)
        few = name in model.heads and share(answers.weight) < 1
        landmark_scores, gram = measure(weights, wide.landmarks.take(used).as_tracks(), used if few else used[-added:])
        landmark_rows = gram[:, -added:]
        base, basis = PriorModel.of(wide, landmark_scores[:-added]), feature_basis(landmark_rows[-added:])
        scores, rows = measure(weights, tracks, used[-added:])
        features, prior = base.problem(name, scores, rows @ basis)
        kernel = LowRank(features)
        mean = kernel.project(fit_kglm(kernel, answers.pairs, answers.weight, gamma=gamma, prior=prior))
        covariance = posterior_covariance(features, answers.pairs, answers.weight, prior + features @ mean, gamma)
        local = np.zeros(len(wide.landmarks))
        if few:
            change = local_change(features @ mean, answers.pairs, answers.weight)[track_of_own]
            whole = feature_basis(gram)  # the expansion takes these values, and 0 at the base's landmarks
            local[used], mean = whole @ (change @ whole[-added:]), share(answers.weight) * mean
        if name in model.heads:
            features, prior = base.problem(name, landmark_scores[:-added], landmark_rows[:-added] @ basis)
        adjusted[name] = _head(base, name, basis, _Posterior(mean, covariance, 1 / (2 * gamma), local), features, prior)
        about[name] = {"gamma": gamma, "comparisons": float(answers.weight.sum())}
    return replace(wide, heads=wide.heads | adjusted, about=history(model, len(tracks), about))


def history(base: ScoreModel, tracks: int, dimensions: dict[str, Any]) -> dict[str, Any]:
    """The `about` of a model that was adjusted on so many tracks. Its first landmarks are those of the `base`."""
    return {
        "tracks": tracks,
        "dimensions": dimensions,
        "started_from": base.about,
        "base_landmarks": len(base.landmarks),
    }


@dataclass(frozen=True)
class _Posterior:
    """Of the R weights of g followed by the D of a, each of which had `prior_variance`.

    `local` holds the coefficients of the local change, one for each landmark.
    """

    mean: Array
    covariance: Array
    prior_variance: float
    local: Array


def _head(base: PriorModel, name: str, basis: Array, posterior: _Posterior, features: Array, prior: Array) -> Head:
    """The head for `name`, with its scale set over the tracks whose `features` and `prior` are given."""
    heads, rank = base.model.heads, basis.shape[1]
    scale, level, unit = LOG_ODDS, 0.0, 1.0
    if name in heads:
        d = list(heads).index(name)
        scale, level, unit = heads[name].scale, base.mean[d], base.spread[d]
        unit /= max(np.std(prior + features @ posterior.mean), _LEAST_SPREAD)
    centre = features.mean(axis=0)
    linear = features[:, rank:] - centre[rank:]
    head = Head.from_posterior(
        scale,
        kernel_mix(base.model, name),
        np.pad(basis, ((len(base.model.landmarks) - len(basis), 0), (0, 0))),
        unit * posterior.mean[:rank],
        unit**2 * posterior.covariance[:rank, :rank],
        unit**2 * posterior.prior_variance,
        centre=centre[:rank],
        # A head cannot hold the doubt about a track by track, so it gets the mean.
        noise=unit**2 * float((linear @ posterior.covariance[rank:, rank:] * linear).sum(axis=1).mean()),
    )
    mix = unit * (base.slopes(name) + _LINEAR * posterior.mean[rank:]) / base.spread
    typical = base.mean + base.spread * centre[rank:] / _LINEAR
    own = head.coefficients + unit * np.outer(head.weights, posterior.local)
    return replace(
        head,
        coefficients=own + np.tensordot(mix, [other.coefficients for other in heads.values()], 1),
        intercept=float(head.intercept + level + mix @ ([other.intercept for other in heads.values()] - typical)),
    )


def widened(model: ScoreModel, tracks: TrackDensities, count: int | None) -> tuple[ScoreModel, Array]:
    """The same model with windows of `tracks` as further landmarks, and the track of each of those."""
    total = int(tracks.counts.sum())
    windows = draw_landmarks(total, landmark_count(total, count))
    size = (32 * len(tracks) + 64 * len(windows)) * len(windows)
    require_memory(size, f"learning with {len(windows):,} landmarks", "use fewer")
    old = model.landmarks
    densities = {view: batch + as_stored(tracks.densities[view][windows]) for view, batch in old.densities.items()}
    heads = {name: _padded(head, len(windows)) for name, head in model.heads.items()}
    return replace(model, landmarks=Landmarks(densities, old.terms), heads=heads), tracks.track_of_window[windows]


def _some_rows(model: ScoreModel, weights: Array, columns: Array, tracks: TrackDensities) -> tuple[Array, Array]:
    scores, rows = scores_and_rows(model, weights, tracks)
    return scores, rows[:, columns]


def _padded(head: Head, added: int) -> Head:
    """The same head, for `added` more landmarks."""
    return replace(
        head,
        coefficients=np.pad(head.coefficients, ((0, 0), (0, added))),
        variance_slope=np.pad(head.variance_slope, (0, added)),
        variance_factor=np.pad(head.variance_factor, ((0, added), (0, 0))),
    )
