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
from typing import Any

import numpy as np

from ..._runtime import LOCAL, Runtime
from ..._types import Array
from ...datasets.kinds import Comparisons, Curves, Labels
from ...kernels.nystrom import feature_basis
from ...learners.kglm import kglm_posterior
from ...learners.posterior import Posterior
from ..views.front_end import TrackDensities
from .adjustment import Adjustment, kernel_mix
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
        prior = standardised @ self.slopes(dimension)
        return np.hstack([features, _LINEAR * standardised], dtype=features.dtype), prior


def share(weight: Array) -> float:
    """How far to go from the prior to the fit, from 0 to 1, after answers with these weights."""
    return min(1.0, float(weight.sum()) / FULL_ANSWERS)


def local_change(change: Array, pairs: Array, weight: Array) -> Array:
    """What each track gets beyond the `share` of the fit's (N,) `change` from the prior: 0 unless it was judged."""
    answers = np.bincount(pairs.ravel(), weight.repeat(2), len(change))
    own_share = np.minimum(answers / _FULL_TRACK_ANSWERS, 1) ** 2
    return (own_share - share(weight)).clip(0) * (change - change[pairs].sum() / max(pairs.size, 1))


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
    frame = Adjustment(model, [tracks], _ANCHORS, n_landmarks, runtime)
    return frame.adjusted(labels.dimensions, lambda name: _learn(frame, name, labels.of(name), gamma))


def _learn(frame: Adjustment, name: str, answers: Comparisons, gamma: float) -> tuple[Head, dict[str, Any]]:
    model, added = frame.model, len(frame.owners)
    few = name in model.heads and share(answers.weight) < 1
    own = frame.used[-added:]
    landmark_scores, gram = frame.measure(name, frame.landmarks.as_tracks(), frame.used if few else own)
    base, basis = PriorModel.of(model, landmark_scores[:-added]), feature_basis(gram[-added:, -added:])
    scores, rows = frame.measure(name, frame.tracks, own)
    features, prior = base.problem(name, scores, rows @ basis)
    posterior = kglm_posterior(features, answers.pairs, answers.weight, gamma, prior)
    local = np.zeros(len(model.landmarks))
    if few:
        change = local_change(features @ posterior.weights, answers.pairs, answers.weight)[frame.owners]
        whole = feature_basis(gram)  # the expansion takes these values, and 0 at the anchors
        local[frame.used] = whole @ (change @ whole[-added:])
        posterior = replace(posterior, weights=share(answers.weight) * posterior.weights)
    if name in model.heads:
        features, prior = base.problem(name, landmark_scores[:-added], gram[:-added, -added:] @ basis)
    head = _head(base, name, frame.placed(basis), posterior, local, features, prior)
    return head, {"gamma": gamma, "comparisons": float(answers.weight.sum())}


def _head(
    base: PriorModel, name: str, basis: Array, posterior: Posterior, local: Array, features: Array, prior: Array
) -> Head:
    """The head for `name`, with its scale set over the tracks whose `features` and `prior` are given.

    The posterior is of the R weights of g followed by the D of a. `local` has the local change's (L,) coefficients.
    """
    heads, rank = base.model.heads, basis.shape[1]
    scale, level, unit = LOG_ODDS, 0.0, 1.0
    if name in heads:
        d = list(heads).index(name)
        scale, level, unit = heads[name].scale, base.mean[d], base.spread[d]
        unit /= max(np.std(prior + features @ posterior.weights), _LEAST_SPREAD)
    centre = features.mean(axis=0)
    linear, covariance = features[:, rank:] - centre[rank:], unit**2 * posterior.covariance
    expansion = Posterior(
        weights=unit * posterior.weights[:rank],
        covariance=covariance[:rank, :rank],
        prior_variance=unit**2 * posterior.prior_variance,
        centre=centre[:rank],
        # A head cannot hold the doubt about a track by track, so it gets the mean.
        noise=float((linear @ covariance[rank:, rank:] * linear).sum(axis=1).mean()),
    )
    head = Head.from_posterior(scale, kernel_mix(base.model, name), basis, expansion)
    mix = unit * (base.slopes(name) + _LINEAR * posterior.weights[rank:]) / base.spread
    typical = base.mean + base.spread * centre[rank:] / _LINEAR
    own = head.coefficients + unit * np.outer(head.weights, local)
    return replace(
        head,
        coefficients=own + np.tensordot(mix, [other.coefficients for other in heads.values()], 1),
        intercept=float(head.intercept + level + mix @ ([other.intercept for other in heads.values()] - typical)),
    )
