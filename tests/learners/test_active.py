from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import affetto
from affetto._runtime.threads import one_blas_thread
from affetto.kernels.lowrank import LowRank
from affetto.learners.active import STRATEGIES, Belief, pair_worth
from affetto.learners.kglm import choose_gamma, fit_kglm, natural_gamma


def kernel(rng, count):
    points = rng.normal(size=(count, 3))
    return np.exp(-cdist(points, points) / 2)


def test_worth_is_the_information_found_by_quadrature(rng):
    """The exact fall in each margin's variance, expected over the two answers, as Gaussian information."""
    scores, covariance = rng.normal(size=6), kernel(rng, 6)
    nodes, mass = np.polynomial.hermite_e.hermegauss(60)
    mass /= mass.sum()
    pairs = np.array(list(combinations(range(6), 2)))
    difference = np.eye(6)[pairs[:, 0]] - np.eye(6)[pairs[:, 1]]
    mean, joint = difference @ scores, difference @ covariance @ difference.T
    variance = joint.diagonal()
    chance = 1 / (1 + np.exp(-mean[:, None] - np.sqrt(variance)[:, None] * nodes))
    explained = (chance @ (mass * nodes)) ** 2 / (chance @ mass * (1 - chance @ mass))
    information = -np.log1p(-explained[:, None] * joint**2 / np.outer(variance, variance)) / 2
    expected = information @ np.exp(-(mean**2) / (2 * variance))
    ratio = pair_worth(scores, covariance)[tuple(pairs.T)] / expected
    assert ratio.min() > 0.85 and ratio.max() < 1.15


@pytest.mark.parametrize("low_rank", [False, True])
def test_belief_is_the_laplace_posterior(rng, low_rank):
    K, prior = kernel(rng, 12), rng.normal(size=12)
    pairs, weight = np.array([(0, 1), (1, 2), (7, 0), (2, 7), (7, 2)]), np.array([1, 1, 2, 0.5, 0.5])
    belief = Belief(LowRank.of(K) if low_rank else K, pairs, weight, prior, 0.2)
    assert belief.scores == pytest.approx(prior + K @ fit_kglm(K, pairs, weight, gamma=0.2, prior=prior), abs=0.03)
    difference = np.eye(12)[pairs[:, 0]] - np.eye(12)[pairs[:, 1]]
    chance = 1 / (1 + np.exp(-difference @ belief.scores))
    exact = np.linalg.inv(0.4 * np.linalg.inv(K) + difference.T * (weight * chance * (1 - chance)) @ difference)
    tracks = np.array([9, 0, 4, 7])
    assert belief.covariance(tracks) == pytest.approx(exact[np.ix_(tracks, tracks)], abs=1e-8)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("pool", [3, 300])
def test_every_pair_is_asked_once_with_random_sides(rng, strategy, pool, monkeypatch):
    monkeypatch.setattr("affetto.learners.active._POOL", pool)
    K, pairs, skipped = kernel(rng, 8), [], []
    while pair := affetto.next_pair(K, pairs, strategy=strategy, skipped=skipped, seed=rng):
        (pairs if rng.random() < 0.8 else skipped).append(pair)
        if strategy == "all" and len(pairs + skipped) == 4:
            assert sorted(np.ravel(pairs + skipped)) == list(range(8))
    assert sorted(tuple(sorted(pair)) for pair in pairs + skipped) == list(combinations(range(8), 2))
    assert 5 < sum(a < b for a, b in pairs + skipped) < 23


def test_it_asks_what_the_prior_leaves_open_and_tires_of_skipped_tracks():
    assert set(affetto.next_pair(np.eye(4), prior=[-20, 0, 0.1, 20])) == {1, 2}
    K = np.diag([3.0, 1, 1, 1, 1, 1])
    assert 0 in affetto.next_pair(K)
    assert 0 not in affetto.next_pair(K, skipped=[(0, 1), (0, 2), (0, 3)])


def test_duplicate_tracks_and_a_single_track():
    assert sorted(affetto.next_pair(np.ones((3, 3)), [(0, 1), (1, 2)])) == [0, 2]
    assert sorted(affetto.next_pair(LowRank(np.zeros((2, 1), np.float32)))) == [0, 1]
    assert affetto.next_pair([[1.0]]) is None


@one_blas_thread()
def simulate(strategy, seed, count):
    rng = np.random.default_rng(seed)
    K = kernel(rng, 50)
    truth, pairs = 5 * np.linalg.cholesky(K) @ rng.normal(size=50), []
    for _ in range(count):
        a, b = affetto.next_pair(K, pairs, strategy=strategy, seed=rng)
        pairs.append((a, b) if rng.logistic() < truth[a] - truth[b] else (b, a))
    return K, np.array(pairs), truth


def test_active_pairs_teach_more_than_random_ones():
    def error(strategy, seed):
        K, pairs, truth = simulate(strategy, seed, 90)
        scores = K @ fit_kglm(K, pairs, gamma=0.05)
        return np.mean(np.subtract.outer(scores, scores) * np.subtract.outer(truth, truth) < 0)

    # One rounding error changes every later choice, so a few seeds would pass or fail with the BLAS.
    active, random = (np.mean([error(strategy, seed) for seed in range(24)]) for strategy in ("active", "random"))
    assert active < 0.9 * random


def test_tuning_does_not_take_chosen_pairs_for_noise():
    K, pairs, _ = simulate("active", 0, 250)
    assert choose_gamma(K, pairs)[0] <= natural_gamma(K, pairs, np.ones(len(pairs)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "best"}, "strategy"),
        ({"pairs": [(0, 3)]}, "outside"),
        ({"pairs": [(1, 1)]}, "itself"),
        ({"prior": [0, 1]}, "prior"),
        ({"gamma": 0}, "gamma"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        affetto.next_pair(np.eye(3), **options)
