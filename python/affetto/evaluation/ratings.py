"""Cross-validation on one dimension's ratings, with unseen tracks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._types import Array
from ..datasets.kinds import Ratings
from ..models.participants.agreement import krippendorff_alpha, pair_loss, reliability, shared_units
from ..models.scores.learning import RatingLabels
from .estimates import MOST_RETUNED, Estimates, bootstrapped, mean_ratings
from .figures import POOLED, Ceiling
from .settings import NO_TRAINING, EvaluationSettings
from .task import Fold, FoldResult, Kernels, Task, Test, for_refitting, for_resampling, learn_fold

_LEAST_TRACKS = 3
_MOST_PAIRS = 200_000  # of a fold; beyond it they are sampled


class RatingTask(Task):
    """The test pairs are a fold's tracks that are rated differently. A fold trains on indices of tracks."""

    def __init__(self, labels: Ratings, dimension: str, groups: Array, settings: EvaluationSettings) -> None:
        column = labels.dimensions.index(dimension)
        super().__init__(values := labels.values[:, column], groups, settings)
        self.singles, self.rated = labels.singles.of(column).averaged(), np.flatnonzero(~np.isnan(values))
        if len(self.rated) < _LEAST_TRACKS + 2 or np.ptp(values[self.rated]) == 0:
            raise ValueError(f"needs at least {_LEAST_TRACKS + 2} rated tracks, not all rated the same")
        dealt, rng = self._deal(self.rated), np.random.default_rng(settings.seed)
        codes = [self._ordered_pairs(np.flatnonzero(held), rng) @ [len(values), 1] for _, held in dealt]
        distinct, entry, self.times_tested = np.unique(np.concatenate(codes), return_inverse=True, return_counts=True)
        self.pairs, self.folds = np.column_stack(np.divmod(distinct, len(values))), []
        for (split, held), test in zip(dealt, np.split(entry, np.cumsum(list(map(len, codes)))[:-1]), strict=True):
            # With stored models alone, only the baseline learns, and it takes the mean of all ratings.
            train = self.rated if settings.protocol == NO_TRAINING else self.rated[~held[self.rated]]
            self.folds.append(Fold(split, held, train, test))
        count, size = len(self.pairs), min(len(fold.train) for fold in self.folds)
        if not count or size < _LEAST_TRACKS:
            raise ValueError(
                f"too few rated tracks ({len(self.rated)}) for these folds: each must leave "
                f"{_LEAST_TRACKS} to train on, and one must hold two with different ratings"
            )
        words = f"{len(self.rated):,} rated tracks, {count:,} pairs with different ratings tested"
        fractions = self._usable_fractions(size, _LEAST_TRACKS, "tracks to train on")
        share = 1 / (count * self.times_tested)
        self.tests = [Test(POOLED, words, share > 0, np.ones(count), count, fractions, share)]

    def _ordered_pairs(self, tracks: Array, rng: np.random.Generator) -> Array:
        if len(tracks) ** 2 <= 2 * _MOST_PAIRS:
            return tracks[np.argwhere(self.observed[tracks, None] > self.observed[tracks])]
        pairs = rng.choice(tracks, (2 * _MOST_PAIRS, 2))
        return pairs[self.observed[pairs[:, 0]] > self.observed[pairs[:, 1]]]

    def run_fold(self, model: Kernels | None, number: int) -> list[FoldResult]:
        (_, held, train, test), fractions = self.folds[number], self.tests[0].fractions
        (higher, lower), share = self.pairs[test].T, self.tests[0].share[test]
        K, scores = None, np.full(len(held), self.observed[train].mean())
        choice: dict[str, Any] = {}
        if model is not None:
            learned, choice = learn_fold(model, ~np.isin(self.groups, self.groups[held]), self._labels(train))
            (features, fit), K = learned.tuned, for_refitting(model, learned.kernel) if fractions else None
            scores = features @ fit.weights + fit.intercept
        loss = pair_loss(scores[higher] - scores[lower])
        curve = np.full((len(fractions), self.settings.repetitions), share @ loss)
        for point, fraction in enumerate(fractions):
            if K is None or fraction == 1:
                continue
            rng = np.random.default_rng([self.settings.seed, number, int(fraction * 1e6)])
            for repetition in range(self.settings.repetitions):
                tracks = rng.choice(train, round(fraction * len(train)), replace=False)
                (features, fit), _ = self._labels(tracks).tune(K)
                drawn = features @ fit.weights
                curve[point, repetition] = share @ pair_loss(drawn[higher] - drawn[lower])
        return [FoldResult(loss, curve, choice, np.where(held, scores, np.nan))]

    def _figures(self, results: Sequence[FoldResult], predicted: Array) -> dict[str, Any]:
        return {"r_squared": float(1 - np.nanmean((predicted - self.observed) ** 2) / self.observed[self.rated].var())}

    def ceilings(self) -> list[Ceiling | None]:
        rater, track, _, value = self.singles
        return [Ceiling.of_reliability(reliability(track, rater, value)) if len(value) else None]

    def alpha(self) -> tuple[float, int]:
        return krippendorff_alpha(self.singles.track, self.singles.value), shared_units(self.singles.track)

    def fit_all(self, model: Kernels) -> Estimates:
        everything, (rater, track, _, _) = np.ones(len(self.groups), bool), self.singles
        (_, K, (features, fit), _), _ = learn_fold(model, everything, self._labels(self.rated))
        scores = features @ fit.weights + fit.intercept
        if not (len(rater) and np.ptp(rater)):
            return Estimates(scores, np.sqrt(replace(fit, noise=0).variance(features, K.diagonal())))

        def retuned(means: Array) -> Array:
            features, fit = learn_fold(for_resampling(model, K), everything, RatingLabels(means, self.groups))[0].tuned
            return features @ fit.weights + fit.intercept

        def refit(times: Array) -> Array:
            # To first order in the weights, so that a track keeps a mean when none of its raters is drawn.
            pulls = self._pulls(scores, fit.noise)
            shifts = np.column_stack([np.bincount(track, pulls * (each - 1), len(scores)) for each in times.T])
            if len(scores) <= MOST_RETUNED:
                return np.column_stack([retuned(self.observed + shift) for shift in shifts.T])
            level, known = shifts[self.rated].mean(axis=0), features[self.rated]
            inverse = fit.covariance / (fit.prior_variance * fit.penalty or 1)  # of the ridge's normal equations
            return features @ (inverse @ (known.T @ (shifts[self.rated] - level))) + level

        return bootstrapped(scores, refit, rater, self.settings.seed)

    def without_audio(self) -> tuple[str, Estimates, list[str]]:
        means = mean_ratings(self.singles.track, self.singles.value, len(self.groups))
        return "mean rating", means if len(self.singles.track) else means._replace(value=self.observed), []

    def _pulls(self, scores: Array, noise: float) -> Array:
        """How far each single rating moves its track's mean, scaled so that resampling gives that mean's variance.

        A lone rating shows no spread, so it is taken to be as noisy as the model finds ratings to be.
        """
        rater, track, _, value = self.singles
        raters, everyone = np.bincount(track)[track], len(np.unique(rater))
        spread = (value - mean_ratings(track, value, len(scores)).value[track]) / np.sqrt(raters * (raters - 1).clip(1))
        return np.where(raters > 1, spread, np.copysign(noise**0.5, value - scores[track])) * np.sqrt(1 - 1 / everyone)

    def _labels(self, tracks: Array) -> RatingLabels:
        values = np.full(len(self.groups), np.nan)
        values[tracks] = self.observed[tracks]
        return RatingLabels(values, self.groups)
