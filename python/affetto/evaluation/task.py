"""What the two kinds of labels have in common: folds in, losses on pairs out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from ..kernels.lowrank import Kernel, restrict
from ..learners.folds import assign_folds
from ..models.participants.agreement import pair_loss
from ..models.scores.learning import ComparisonLabels, Learned, RatingLabels, learn
from ..models.views.kernel_set import LandmarkKernels
from .candidates import Candidates
from .estimates import MOST_RETUNED, Estimates
from .figures import Ceiling
from .settings import NO_TRAINING, EvaluationSettings

Kernels = LandmarkKernels | Candidates
"""A model under test: kernels from audio, or the user's own."""


class Fold(NamedTuple):
    """The (N,) mask of the tracks that are `held` out, the labels to `train` on, and the task's pairs to `test`."""

    split: int
    held: Array
    train: Array
    test: Array


class Test(NamedTuple):
    """What one study tests: the mask `rows` of the task's pairs, and their `weight`. `labels` tells it in words."""

    scope: str
    labels: str
    rows: Array
    weight: Array
    tested: int
    fractions: tuple[float, ...]
    share: Array
    """(M,): each pair's part of the error, for one time that it is tested."""
    members: Sequence[Array] = ()
    """Of comparisons: the rows of each model to train."""


class FoldResult(NamedTuple):
    """A model's losses on one fold's pairs, the fold's part of the learning curve, and what was tuned."""

    loss: Array
    curve: Array
    choice: dict[str, Any]
    scores: Array | float = np.nan
    """(N,), NaN but for the held-out tracks."""
    margins: Sequence[Array] = ()
    """Of pooled comparisons: the log odds of the fold's pairs, plain and moderated."""
    sides: Array | None = None
    """(M, 2), when each track is held out in turn: the two losses of which `loss` is the mean."""


@dataclass(frozen=True)
class Outcome:
    """A model's losses on all the task's pairs, and its (fractions, repetitions) errors on a learning curve."""

    loss: Array
    curve: Array
    predicted: Array
    """(splits, N): each track's held-out score, or NaN."""
    figures: dict[str, Any] = field(default_factory=dict)
    """Further fields of its `Figures`."""
    sides: Array | None = None
    """As in `FoldResult`."""


class Task(ABC):
    """One dimension's labels, cut into folds. The model None is the baseline."""

    pairs: Array
    """(M, 2): the higher and the lower track."""
    participant: Array | None = None
    """(M,): who judged each pair. Pairs of ratings have nobody."""
    times_tested: Array
    folds: list[Fold]
    fold_of: Array
    """(splits, N): the fold that holds each track out, or −1."""

    def __init__(self, observed: Array, groups: Array, settings: EvaluationSettings) -> None:
        self.observed, self.groups, self.settings = observed, groups, settings
        self.tests: list[Test] = []
        self.notes: list[str] = []

    @abstractmethod
    def run_fold(self, model: Kernels | None, number: int) -> list[FoldResult]:
        """One for each of `tests`."""

    @abstractmethod
    def ceilings(self) -> list[Ceiling | None]:
        """One for each of `tests`, where the participants' answers give it."""

    @abstractmethod
    def alpha(self) -> tuple[float, int]:
        """Krippendorff's α among the participants, or NaN; and how many pairs or tracks it rests on."""

    @abstractmethod
    def fit_all(self, model: Kernels) -> Estimates:
        """Each track's score from all labels. Its error is the posterior's, unless several listeners are named."""

    @abstractmethod
    def without_audio(self) -> tuple[str, Estimates, list[str]]:
        """The name of what the labels alone say of each track, those values, and notes on them."""

    @abstractmethod
    def _figures(self, results: Sequence[FoldResult], predicted: Array) -> dict[str, Any]:
        """The figures that only this kind of labels gives."""

    def collect(self, results: Sequence[FoldResult]) -> Outcome:
        """Join one test's results. A pair that several folds test gets its mean loss."""
        rows = np.concatenate([fold.test for fold in self.folds])
        loss = np.bincount(rows, np.concatenate([result.loss for result in results]), len(self.pairs))
        curve = np.sum([result.curve for result in results], axis=0)
        predicted = np.full(self.fold_of.shape, np.nan)
        for fold, result in zip(self.folds, results, strict=True):
            predicted[fold.split] = np.fmax(predicted[fold.split], result.scores)
        figures = self._figures(results, predicted) | {"choices": [each.choice for each in results if each.choice]}
        return Outcome(loss / np.maximum(self.times_tested, 1), curve, predicted, figures, results[0].sides)

    def test_scores(self, scores: Array) -> list[Outcome]:
        """Test (N,) scores that owe nothing to the labels. Their scale may be another one, so they get no R²."""
        loss, outcomes = pair_loss(scores[self.pairs[:, 0]] - scores[self.pairs[:, 1]]), []
        for test in self.tests:
            curve = np.full((len(test.fractions), 1), np.average(loss[test.rows], weights=test.weight))
            outcomes.append(Outcome(loss, curve, np.where(self.fold_of >= 0, scores, np.nan)))
        return outcomes

    def _deal(self, tracks: Array) -> list[tuple[int, Array]]:
        """Deal `tracks` into folds. Return the split of each fold, and the (N,) mask of those that it holds out."""
        groups, rng = self.groups[tracks], np.random.default_rng(self.settings.seed)
        trained = self.settings.protocol != NO_TRAINING
        splits = self.settings.splits if trained and len(np.unique(groups)) > self.settings.folds else 1
        self.fold_of = np.full((splits, len(self.groups)), -1)
        for fold in self.fold_of:
            fold[tracks] = assign_folds(groups, self.settings.folds, rng) if trained else 0
        return [(split, fold == number) for split, fold in enumerate(self.fold_of) for number in range(fold.max() + 1)]

    def _usable_fractions(self, size: float, least: int, what: str) -> tuple[float, ...]:
        """The fractions that leave `least` of a training fold's `size` labels. The others get a note."""
        usable = tuple(fraction for fraction in self.settings.fractions if fraction * size >= least)
        if dropped := ", ".join(f"{100 * share:g}%" for share in self.settings.fractions if share not in usable):
            self.notes.append(f"no learning curve point at {dropped}: that is under {least} of the {size:.0f} {what}")
        return usable


def learn_fold(model: Kernels, seen: Array, labels: ComparisonLabels | RatingLabels) -> tuple[Learned, dict[str, Any]]:
    """What `train` learns from `labels` and the tracks of the mask `seen`, and a record of the kernel it took."""
    learned = dict(learn(model.trained_on(seen), {"": labels}))[""]
    if len(model.names) == 1:
        return learned, {}
    if model.combine:
        return learned, {"weights": dict(zip(model.names, learned.weights.tolist(), strict=True))}
    return learned, {"kernel": model.names[learned.weights.argmax()]}


def for_resampling(model: Kernels, K: Kernel) -> Kernels:
    """What each resample tunes: `model`, or only its learned kernel `K` if it has too many windows to learn again."""
    if isinstance(model, Candidates) or (1 / model.diagonal).sum() <= MOST_RETUNED:
        return model
    return Candidates({"": K})


def for_refitting(model: Kernels, K: Kernel) -> Kernel:
    """`K` as a matrix if that is quicker. A held-out track gets back the variance that its features miss."""
    if isinstance(model, Candidates):
        return K
    K = restrict(K, np.arange(len(K)))
    if isinstance(K, np.ndarray):
        np.fill_diagonal(K, np.maximum(K.diagonal(), model.diagonal))
    return K
