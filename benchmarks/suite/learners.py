"""The pairwise kGLM, on synthetic kernels shaped like those of real music."""

import numpy as np
from scipy.spatial.distance import cdist

from affetto.kernels.lowrank import LowRank
from affetto.learners.kglm import choose_gamma, fit_kglm
from affetto.learners.laplace import posterior_covariance
from affetto.learners.leave_out import leave_one_excerpt_out
from affetto.learners.sources import SourceRatings, fit_sources
from affetto.learners.weights import kernel_weights


def comparisons(scores, n_pairs, rng):
    first = rng.integers(len(scores), size=n_pairs)
    pairs = np.column_stack([first, (first + rng.integers(1, len(scores), n_pairs)) % len(scores)])
    upset = scores[pairs[:, 0]] - scores[pairs[:, 1]] < rng.logistic(size=n_pairs)
    return np.where(upset[:, None], pairs[:, ::-1], pairs)


def dense_problem(n_tracks=1240, n_pairs=7752):
    """A kernel and comparisons, by default as many as in the paper's larger data set."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_tracks, 20)) / np.sqrt(np.arange(1, 21))
    distance = cdist(points, points)
    scores = 1.5 * points[:, 0] + np.sin(3 * points[:, 1]) + rng.normal(size=n_tracks)
    return np.exp(-distance / np.median(distance)), comparisons(scores, n_pairs, rng)


def low_rank_problem(n_tracks, rank=1024):
    """Float32 features whose kernel's eigenvalues fall as a power, and ten comparisons a track."""
    rng = np.random.default_rng(0)
    features = rng.standard_normal((n_tracks, rank), np.float32)
    features *= (0.4 * np.arange(1, rank + 1) ** -0.65).astype(np.float32)
    features[:, -1] = 0.6
    scores = features @ rng.standard_normal(rank, np.float32) * 3 + rng.normal(size=n_tracks) / 2
    return LowRank(features), comparisons(scores, 10 * n_tracks, rng)


class DenseKGLM:
    params = (20, 1240)
    param_names = ("tracks",)

    def setup(self, n_tracks):
        self.K, self.pairs = dense_problem(n_tracks, min(7752, n_tracks * (n_tracks - 1) // 2))

    def time_fit(self, _):
        fit_kglm(self.K, self.pairs, gamma=0.3)

    def time_fit_barely_regularised(self, _):
        fit_kglm(self.K, self.pairs, gamma=1e-5)

    def time_choose_gamma(self, _):
        choose_gamma(self.K, self.pairs)


class LowRankKGLM:
    params = (5_000, 20_000)
    param_names = ("tracks",)

    def setup(self, n_tracks):
        self.K, self.pairs = low_rank_problem(n_tracks, 256)

    def time_train(self, _):
        gamma, _ = choose_gamma(self.K, self.pairs)
        scores = self.K @ fit_kglm(self.K, self.pairs, gamma=gamma)
        posterior_covariance(self.K.features, self.pairs, None, scores, gamma)

    def peakmem_train(self, n_tracks):
        self.time_train(n_tracks)


class Sources:
    params = (2_000, 100_000), (6, 200)
    param_names = ("ratings", "sources")

    def setup(self, n_ratings, n_sources):
        rng = np.random.default_rng(0)
        self.features = rng.standard_normal((n_ratings, 256), np.float32) / 16
        values = self.features.sum(axis=1) + rng.normal(size=n_ratings)
        self.tracks = np.arange(n_ratings)
        self.ratings = SourceRatings(self.tracks, self.tracks % n_sources, values, np.ones(n_ratings))

    def time_fit(self, *_):
        fit_sources(self.features, self.ratings, self.tracks)


class LeaveOneExcerptOut:
    params = (0.3, 0.03)
    param_names = ("gamma",)

    def setup(self, _):
        self.K, self.pairs = dense_problem()

    def time_all_folds(self, gamma):
        leave_one_excerpt_out(self.K, self.pairs, gamma=gamma)

    def peakmem_all_folds(self, gamma):
        self.time_all_folds(gamma)


class KernelWeights:
    params = (40, 1000)
    param_names = ("tracks",)

    def setup(self, count):
        columns = np.random.default_rng(0).normal(size=(18, count)).astype(np.float32)
        self.kernels = [np.exp(-np.abs(column[:, None] - column)) for column in columns]
        self.values = columns[0] + np.sin(columns[1])

    def time_weigh(self, _):
        kernel_weights(self.kernels, values=self.values)
