"""Cross-validation on one dimension's comparisons, pooled and with the participants' own models."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._types import Array
from ..datasets.kinds import Comparisons
from ..kernels.lowrank import Kernel, restrict
from ..learners.laplace import moderate, score_covariance, standard_errors
from ..learners.leave_out import held_out_margins
from ..learners.pairs import renumber
from ..learners.personal import PersonalProblem
from ..models.participants import participant_names
from ..models.participants.agreement import ceiling_bounds, choices_alpha, pair_loss
from ..models.scores.learning import ComparisonLabels
from .bradley_terry import bradley_terry
from .estimates import MOST_RETUNED, Estimates, bootstrapped
from .figures import PER_PARTICIPANT, POOLED, SHARED, Calibration, Ceiling
from .protocols import baseline_margins, fit_scores, leave_out_margins, refitted_margins
from .settings import LEAVE_OUT, UNSEEN, EvaluationSettings
from .task import Fold, FoldResult, Kernels, Task, Test, for_refitting, for_resampling, learn_fold

LEAST_JUDGEMENTS = 10
"""A participant with fewer gets no model of their own."""
_FEW_TESTED = 50
_MOST_REFITS = 2_000_000  # tracks × comparisons, for the shared model under leave-one-excerpt-out

_Losses = Callable[[Array, Array], Array]
"""From (known rows, B) training weights and the rows asked, to those rows' (T, S, B) losses.

S is 2 when each of a pair's tracks is held out in turn, or else 1.
"""


class ComparisonTask(Task):
    """The pairs are the comparisons. A fold trains on a mask of them."""

    participant: Array

    def __init__(self, labels: Comparisons, dimension: str, groups: Array, settings: EvaluationSettings) -> None:
        super().__init__(np.full(len(groups), np.nan), groups, settings)
        self.labels = labels = labels.of(dimension)
        pairs, participant = labels.pairs, labels.participant
        self.pairs, self.weight, self.participant, self.tie = pairs, labels.weight, participant, labels.tie
        if not len(pairs):
            raise ValueError("it has no comparisons")
        self.judgement = np.unique(labels.row, return_inverse=True)[1]
        self.leave_out = settings.protocol == LEAVE_OUT
        if settings.protocol == UNSEEN:
            self.folds = self._unseen_folds()
        else:
            self.folds = [Fold(0, np.zeros(len(groups), bool), np.ones(len(pairs), bool), np.arange(len(pairs)))]
            self.fold_of = np.arange(len(groups))[None] if self.leave_out else np.zeros((1, len(groups)), int)
        self.times_tested = np.bincount(np.concatenate([fold.test for fold in self.folds]), minlength=len(pairs))
        self.tested = (self.times_tested > 0) & ~self.tie
        if self.leave_out and len(np.unique(np.sort(pairs), axis=0)) < 2:
            raise ValueError("all comparisons are of one pair of tracks; holding one out leaves nothing to learn from")
        if not self.tested.any():
            raise ValueError("every comparison that could be tested is a tie")
        if (count := len(np.unique(np.sort(pairs[self.tested]) @ [len(groups), 1]))) < _FEW_TESTED:
            remedy = "; more splits would test more of them" if settings.protocol == UNSEEN else ""
            self.notes.append(f"only {count} different comparisons are tested, so the figures are rough{remedy}")
        self._add_test(POOLED, [np.arange(len(pairs))])
        people = [np.flatnonzero(participant == person) for person in np.unique(participant)]
        if settings.per_participant and len(people) > 1:
            self._add_participants(people)

    def _unseen_folds(self) -> list[Fold]:
        """The folds that have comparisons to train on."""
        folds, dealt = [], self._deal(np.arange(len(self.groups)))
        for split, held in dealt:
            winner, loser = held[self.pairs].T
            if not (winner | loser).all():
                folds.append(Fold(split, held, ~(winner | loser), np.flatnonzero(winner & loser)))
        if not (usable := sum(len(fold.test) > 0 for fold in folds)):
            raise ValueError(
                f"too few comparisons ({self.weight.sum():.0f}) or tracks for these folds: none has both a comparison "
                "among its held-out tracks and one among the others. Use fewer folds, more splits, or the "
                f"protocol {LEAVE_OUT}"
            )
        if usable < len(dealt):
            self.notes.append(
                f"{len(dealt) - usable} of {len(dealt)} folds are left out of the error, "
                "with no comparison to train on or none to test"
            )
        return folds

    def _add_participants(self, people: list[Array]) -> None:
        enough = [rows for rows in people if self.weight[rows].sum() >= LEAST_JUDGEMENTS and self.tested[rows].any()]
        if len(enough) < len(people):
            self.notes.append(
                f"{len(people) - len(enough)} of {len(people)} participants made under {LEAST_JUDGEMENTS} "
                "judgements, or none that is tested: they count in the pooled model only"
            )
        if not enough:
            return
        self._add_test(PER_PARTICIPANT, enough)
        if self.leave_out and len(self.groups) * len(self.pairs) > _MOST_REFITS:
            self.notes.append(f"the {SHARED} model is too large to refit for every track; test it on unseen tracks")
        else:
            # It is tested as the separate models are, but it is one model, and learns from everyone's answers.
            self.tests.append(self.tests[-1]._replace(scope=SHARED, members=self.tests[0].members))

    def _add_test(self, name: str, members: list[Array]) -> None:
        share = np.zeros(len(self.pairs))
        for rows in members:
            rows = rows[self.tested[rows]]
            share[rows] = self.weight[rows] / self.weight[rows].sum() / len(members)
        size = np.median([self.weight[rows] @ fold.train[rows] for rows in members for fold in self.folds])
        what = "comparisons to train on" if name == POOLED else "comparisons that a participant's model trains on"
        fractions = self._usable_fractions(float(size), 1, what)
        rows = np.concatenate(members)
        total, ties = self.weight[rows].sum(), self.weight[rows] @ self.tie[rows]
        count = self.weight[share > 0].sum()
        labels = f"{total:,.0f} comparisons" + (f" ({ties:,.0f} ties)" if ties else "")
        labels += f" of {len(np.unique(self.pairs[rows])):,} tracks"
        labels += ("" if name == POOLED else f" by {len(members)} participants") + f", {count:,.0f} tested"
        counted, once = share > 0, share / np.maximum(self.times_tested, 1)
        self.tests.append(Test(name, labels, counted, count * share[counted], round(count), fractions, once, members))

    def run_fold(self, model: Kernels | None, number: int) -> list[FoldResult]:
        fold, results = self.folds[number], []
        tested = np.bincount(fold.test, minlength=len(self.pairs)) > 0
        K, gamma, choice = (None, 0.0, {}) if model is None else self._tune(model, ~fold.held, self._labels(fold.train))
        for scope, test in enumerate(self.tests):
            loss = np.zeros((len(self.pairs), 2 if self.leave_out else 1))
            curve = np.zeros((len(test.fractions), self.settings.repetitions))
            scores, tuned = np.full(len(self.groups), np.nan), {}
            margins: list[Array] = []
            if K is not None and test.scope == POOLED:
                (scores, *margins), tuned = self._predict(K, gamma, fold), choice
            for member, rows in enumerate(test.members):
                known, asked = rows[fold.train[rows]], rows[tested[rows]]
                if not len(asked):
                    continue
                losses_of: _Losses = partial(self._losses, K, gamma, known)
                if K is not None and test.scope == SHARED:
                    losses_of, tuned = self._shared_model(K, gamma, fold.train)
                elif K is not None and test.scope == PER_PARTICIPANT and len(known):
                    losses_of = partial(self._losses, K, self._labels(known).tune(K)[0], known)
                loss[asked] = pair_loss(margins[0]) if margins else losses_of(self.weight[known, None], asked)[..., 0]
                for point, fraction in enumerate(test.fractions):
                    losses = loss[asked, :, None]
                    if fraction < 1 and len(known):
                        rng = np.random.default_rng([self.settings.seed, number, scope, member, int(fraction * 1e6)])
                        losses = losses_of(self._draw(known, fraction, rng), asked)
                    curve[point] += test.share[asked] @ losses.mean(axis=1)
            sides = loss if self.leave_out else None
            results.append(FoldResult(loss[fold.test].mean(axis=1), curve, tuned, scores, margins, sides))
        return results

    def _figures(self, results: Sequence[FoldResult], predicted: Array) -> dict[str, Any]:
        if not results[0].margins:
            return {}
        plain, moderated = np.concatenate([result.margins for result in results], axis=1)
        rows = np.concatenate([fold.test for fold in self.folds])
        weight = np.repeat(self.weight[rows] / self.times_tested[rows], plain.shape[1])
        kinds = {"plain": plain, "Laplace": moderated}
        return {"calibration": {kind: Calibration.of(margin.ravel(), weight) for kind, margin in kinds.items()}}

    def ceilings(self) -> list[Ceiling | None]:
        """They come from all decided answers, since the tested ones may be few."""
        if not participant_names(self.labels):
            return [None] * len(self.tests)
        decided = self.weight * ~self.tie
        judge = self.participant if np.ptp(self.participant) else self.judgement
        pooled = Ceiling.between(ceiling_bounds(self.pairs, self.weight, judge, decided))
        if len(self.tests) == 1:
            return [pooled]
        # For their own models, each participant has a copy of the tracks, and each answer is a judge.
        copies, share = renumber(self.participant[:, None] * len(self.groups) + self.pairs)[1], np.zeros(len(decided))
        for rows in self.tests[1].members:
            share[rows] = decided[rows] / decided[rows].sum()
        own = Ceiling.between(ceiling_bounds(copies, self.weight, self.judgement, share))
        return [pooled] + [own] * (len(self.tests) - 1)

    def alpha(self) -> tuple[float, int]:
        return choices_alpha(self.labels)

    def fit_all(self, model: Kernels) -> Estimates:
        def tune(model: Kernels, times: Array, number: int = 0) -> tuple[Kernel, float]:
            labels = self._labels(times > 0)
            labels = replace(labels, weight=labels.weight * times[times > 0], seed=labels.seed + number)
            return self._tune(model, np.ones(len(self.groups), bool), labels)[:2]

        def fit(times: Array, K: Kernel, gamma: float) -> Array:
            scores = fit_scores(K, self.pairs, self.weight[:, None] * times, gamma)
            return scores - scores.mean(axis=0)

        def refit(times: Array) -> Array:
            if len(self.groups) > MOST_RETUNED:
                return np.hstack([fit(some, K, gamma) for some in np.array_split(times, 5, axis=1)])
            again = for_resampling(model, K)
            return np.hstack([fit(each[:, None], *tune(again, each, number)) for number, each in enumerate(times.T, 1)])

        K, gamma = tune(model, once := np.ones(len(self.pairs)))
        scores = fit(once[:, None], K, gamma)[:, 0]
        if np.ptp(self.participant):
            return bootstrapped(scores, refit, self.participant, self.settings.seed)
        return Estimates(scores, standard_errors(K, self.pairs, self.weight, scores, gamma))

    def without_audio(self) -> tuple[str, Estimates, list[str]]:
        return "Bradley-Terry", *bradley_terry(self.pairs, self.weight, self.participant, len(self.groups))

    def _tune(self, model: Kernels, seen: Array, labels: ComparisonLabels) -> tuple[Kernel, float, dict[str, Any]]:
        learned, choice = learn_fold(model, seen, labels)
        return for_refitting(model, learned.kernel), learned.tuned, {"gamma": learned.tuned, **choice}

    def _labels(self, rows: Array) -> ComparisonLabels:
        return ComparisonLabels(
            self.pairs[rows], self.weight[rows], self.groups, None, self.settings.seed, self.leave_out
        )

    def _predict(self, K: Kernel, gamma: float, fold: Fold) -> tuple[Array, Array, Array]:
        """The (N,) held-out scores, and the tested rows' margins, plain and moderated by their variances.

        The mean training track scores 0. The margins are (T, 2) when each track is held out in turn, or else (T, 1).
        """
        pairs, weight = self.pairs[fold.train], self.weight[fold.train]
        if self.leave_out:
            margin, variance, held_out = held_out_margins(K, pairs, weight, gamma)
            return held_out, margin, moderate(margin, variance)
        scores = fit_scores(K, pairs, weight[:, None], gamma)[:, 0]
        held_out = np.where(fold.held, scores - scores[~fold.held].mean(), np.nan)
        if not len(fold.test):
            return held_out, np.empty((0, 1)), np.empty((0, 1))
        tracks, ends = renumber(self.pairs[fold.test])
        covariance = score_covariance(K, pairs, weight, scores, gamma, tracks)
        winner, loser = ends.T[:, :, None]
        variance = covariance[winner, winner] + covariance[loser, loser] - 2 * covariance[winner, loser]
        margin = scores[tracks[winner]] - scores[tracks[loser]]
        return held_out, margin, moderate(margin, variance)

    def _losses(self, K: Kernel | None, gamma: float, known: Array, weights: Array, asked: Array) -> Array:
        """The (T, S, B) losses on the rows `asked`, after training on the rows `known` with (·, B) `weights`."""
        pairs = self.pairs[known]
        if self.leave_out:
            margins = baseline_margins(pairs, weights) if K is None else leave_out_margins(K, pairs, weights, gamma)
            return pair_loss(margins)
        if K is None:
            return np.full((len(asked), 1, weights.shape[1]), 0.5)
        tracks, ends = renumber(np.vstack([self.pairs[asked], pairs]))
        scores = fit_scores(restrict(K, tracks), ends[len(asked) :], weights, gamma)
        return pair_loss(scores[ends[: len(asked), 0]] - scores[ends[: len(asked), 1]])[:, None]

    def _shared_model(self, K: Kernel, gamma: float, train: Array) -> tuple[_Losses, dict[str, Any]]:
        """The shared function keeps the pooled model's γ, and the size of the participants' own ones is tuned."""
        problem, groups = PersonalProblem(K, self.pairs, self.participant), None if self.leave_out else self.groups
        own = problem.choose_own(self.weight * train, gamma, groups, self.leave_out, self.settings.seed)
        solver = problem.solver(own)

        def losses(known_weights: Array, asked: Array) -> Array:
            weights = np.zeros((len(train), known_weights.shape[1]))
            weights[train] = known_weights
            if self.leave_out:
                return pair_loss(refitted_margins(solver, self.pairs, weights, gamma))
            return pair_loss(solver.margins(solver.solve(weights, gamma, tolerance=1e-3)[1])[asked, None])

        return losses, {"gamma": gamma, "own": own}

    def _draw(self, rows: Array, fraction: float, rng: np.random.Generator) -> Array:
        """(rows, repetitions) weights that keep a random `fraction` of the judgements; a count is many."""
        _, judgement = np.unique(self.judgement[rows], return_inverse=True)
        counts = np.maximum(np.bincount(judgement, self.weight[rows]).round(), 1).astype(np.int64)
        wanted = max(round(fraction * counts.sum()), 1)
        drawn = rng.multivariate_hypergeometric(counts, wanted, self.settings.repetitions)
        return self.weight[rows, None] * (drawn / counts).T[judgement]
