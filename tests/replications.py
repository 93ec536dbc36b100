"""Simulated studies whose listeners differ, and how often their intervals hold the truth."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import expit

from affetto.datasets.kinds import Comparisons, Ratings, SingleRatings
from affetto.evaluation.candidates import Candidates
from affetto.evaluation.figures import BASELINE
from affetto.evaluation.run import Experiment
from affetto.evaluation.settings import LEAVE_OUT, NO_TRAINING, UNSEEN, EvaluationSettings
from affetto.evaluation.studies import studies

SPREAD, TASTE = 1.3, 0.8  # the standard deviations of the tracks' true scores, and of a listener's departures from them


@dataclass(frozen=True)
class Design:
    """Each of the `listeners` gives so many `answers`, to the same pairs or tracks if they are `shared`."""

    tracks: int
    listeners: int
    answers: int
    shared: bool
    ratings: bool = False
    named: bool = True
    protocol: str = UNSEEN
    splits: int = 1


DESIGNS = {
    "13, all 190 pairs": Design(20, 13, 190, True),
    "55, 40 shared pairs": Design(20, 55, 40, True),
    "13, 100 different pairs": Design(60, 13, 100, False),
    "55, 40 different pairs": Design(40, 55, 40, False),
    "1, 300 pairs": Design(40, 1, 300, True),
    "400 unnamed, a pair each": Design(40, 400, 1, False, named=False),
    "13, all 40 ratings": Design(40, 13, 40, True, ratings=True),
    "55, 15 different ratings": Design(60, 55, 15, False, ratings=True),
    "13, 600 different pairs of 320 tracks": Design(320, 13, 600, False),
    "13, 40 shared pairs, 4 splits": Design(20, 13, 40, True, splits=4),
    "13, all 190 pairs, paper's protocol": Design(20, 13, 190, True, protocol=LEAVE_OUT),
    "55, 40 shared pairs, stored model": Design(20, 55, 40, True, protocol=NO_TRAINING),
    "13, 100 different pairs, stored model": Design(60, 13, 100, False, protocol=NO_TRAINING),
}


class World:
    """Tracks with four features, whose sum has the correlation `signal` with their true scores."""

    def __init__(self, rng, design, signal):
        self.design, self.rng, self.signal = design, rng, signal
        self.features = rng.normal(size=(design.tracks, 4))
        self.model = Candidates({"": np.exp(-np.square(self.features[:, None] - self.features).sum(axis=2) / 12)})
        rest = np.sqrt(1 - signal**2) * rng.normal(size=design.tracks)
        self.truth = SPREAD * (signal * self.features.sum(axis=1) / 2 + rest)
        self.every = np.arange(design.tracks) if design.ratings else np.column_stack(np.triu_indices(design.tracks, 1))
        self.common = rng.permutation(self.every)[: design.answers]
        self.only = self._listeners(1)

    def _listeners(self, count):
        """Each one's own scores: they weigh the features their own way, have whims, and are more or less sure."""
        whims = self.rng.normal(size=(count, self.design.tracks))
        if self.signal:
            whims = (whims + self.rng.normal(size=(count, 4)) @ self.features.T / 2) / np.sqrt(2)
        return (self.truth + TASTE * whims) * self.rng.lognormal(-0.045, 0.3, (count, 1))

    def study(self, seed=0):
        """The task of a replication with new listeners. A lone listener is asked again."""
        design, rng = self.design, self.rng
        count, tracks = design.listeners, list(map(str, range(design.tracks)))
        own, who = self.only if count == 1 else self._listeners(count), np.repeat(np.arange(count), design.answers)
        lists = [self.common if design.shared else rng.choice(self.every, design.answers, False) for _ in range(count)]
        asked, names = np.concatenate(lists), [f"p{number}" for number in range(count)]
        if design.ratings:
            values = own[who, asked] + rng.normal(0, 0.7, count)[who] + rng.normal(0, 0.7, len(who))
            singles = SingleRatings(who, asked, 0 * who, values)
            labels = Ratings(tracks, ["v"], np.zeros((len(tracks), 1)), participants=names, singles=singles)
            labels = labels.without(np.zeros((count, 1), bool))
        else:
            lost = rng.random(len(who)) > expit(own[who, asked[:, 0]] - own[who, asked[:, 1]])
            pairs, rows = np.where(lost[:, None], asked[:, ::-1], asked), np.arange(len(who))
            who, names = (who, names) if design.named else (0 * who, [""])
            labels = Comparisons(
                tracks, ["v"], pairs, np.ones(len(who)), 0 * who, who, names, rows, [None] * len(tracks)
            )
        settings = EvaluationSettings(design.protocol, splits=design.splits, per_participant=False, seed=seed)
        return Experiment(labels, None, settings).tasks["v"]

    def population(self):
        """What endless listeners would give: their mean ratings, or the Bradley-Terry values of their chances."""
        if self.design.ratings:
            return self.truth
        own = self.only if self.design.listeners == 1 else self._listeners(4000)
        a, b = (self.common if self.design.shared else self.every).T
        chance, size = expit(own[:, a] - own[:, b]).mean(axis=0), self.design.tracks

        def loss(value):
            lead = value[a] - value[b]
            miss = expit(lead) - chance
            return (np.logaddexp(0, lead) - chance * lead).sum(), np.bincount(a, miss, size) - np.bincount(
                b, miss, size
            )

        return optimize.minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B").x


def coverage(estimates, truth):
    low, high = np.array([each.interval() for each in estimates]).transpose(1, 0, 2)
    return np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)])


def disagreement(estimates):
    """The share of tracks on which two replications differ by over 1.96 standard errors of their difference."""
    value, error = (np.array([each[field] for each in estimates]) for field in (0, 1))
    a, b = np.triu_indices(len(value), 1)
    z = np.abs(value[a] - value[b]) / np.hypot(error[a], error[b])
    return np.mean(z[~np.isnan(z)] > 1.96)


def track_figures(design, worlds, replications, fitted=0):
    """The coverage and the disagreement without audio, and those of the model in the first `fitted` replications."""
    rows = []
    for seed in range(worlds):
        world = World(np.random.default_rng(seed), design, signal=(0.8, 0.4)[seed % 2])
        tasks, truth = [world.study(number) for number in range(replications)], world.population()
        values = [task.without_audio()[1] for task in tasks]
        rows.append([coverage(values, truth), disagreement(values)])
        if fitted:
            scores = [task.fit_all(world.model) for task in tasks[:fitted]]
            for task in tasks:  # only the scores of the others are needed, which is quicker with no listeners
                if design.ratings:
                    task.singles = task.singles.take([])
                else:
                    task.participant = 0 * task.participant
            usual = np.mean([task.fit_all(world.model).value for task in tasks[fitted:]], axis=0)
            rows[-1] += [coverage(scores, usual), disagreement(scores), coverage(scores, truth)]
    return np.mean(rows, axis=0)


def cross_validate(task, model):
    return [task.collect([task.run_fold(model, fold)[0] for fold in range(len(task.folds))])]


def error_studies(design, signal, runs):
    """A study of new tracks and listeners for each run, unless its folds have nothing to test."""
    for seed in range(runs):
        world = World(np.random.default_rng([seed, 1]), design, signal)
        try:
            task = world.study(seed)
        except ValueError:
            continue
        stored = design.protocol == NO_TRAINING
        found = task.test_scores(world.features.sum(axis=1)) if stored else cross_validate(task, world.model)
        yield next(
            studies("v", task, {"model": found, BASELINE: cross_validate(task, None)}, [] if stored else ["model"])
        )


def error_figures(design, signal, runs):
    """The mean error, how often intervals hold it and the mean gain, and how often the headline claims a gain."""
    found = list(error_studies(design, signal, runs))
    error, baseline = np.mean([[study.best.error, study.baseline.error] for study in found], axis=0)
    truth = 0.5 if not signal and design.protocol != LEAVE_OUT else error
    holds = np.mean([study.best.interval[0] <= truth <= study.best.interval[1] for study in found])
    gains = np.mean([study.best.gain_interval[0] <= baseline - truth <= study.best.gain_interval[1] for study in found])
    return error, holds, gains, np.mean([study.beats_baseline for study in found])
