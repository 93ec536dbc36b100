import numpy as np
import pytest
from scipy import stats

import affetto
from affetto.evaluation.figures import Calibration
from affetto.evaluation.significance import PairSample, holm
from pairwise_reference import judge, problem, random_pairs


def test_within_separate_units_the_test_is_the_classical_one():
    loss, other = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [21, 9, 30, 40], axis=0).T
    sample = PairSample(np.repeat(np.arange(100), 2).reshape(-1, 2), np.ones(100))
    assert sample.mcnemar(loss, other) == pytest.approx(stats.chi2.sf((21 - 9) ** 2 / 30, 1))
    assert sample.mcnemar(loss, loss) == 1


def test_repeating_every_comparison_adds_no_evidence(rng):
    pairs, (loss, other) = random_pairs(rng, 30, 200), rng.integers(2, size=(2, 200))
    once, tenfold = PairSample(pairs, np.ones(200)), PairSample(np.tile(pairs, (10, 1)), np.ones(2000))
    assert tenfold.mcnemar(np.tile(loss, 10), np.tile(other, 10)) == pytest.approx(once.mcnemar(loss, other))
    assert tenfold.interval(np.tile(loss, 10)) == pytest.approx(once.interval(loss))


@pytest.mark.parametrize("n_tracks", [6, 20])
def test_a_small_study_holds_its_level_and_can_show_a_good_model(rng, n_tracks):
    first, second = np.triu_indices(n_tracks, 1)
    sample, guess = PairSample(np.column_stack([first, second]), np.ones(len(first))), np.full(len(first), 0.5)
    p_values = {}
    for signal in 0, 2:
        truth = rng.normal(size=(400, n_tracks))
        scores = signal * truth + rng.normal(size=truth.shape)
        losses = (scores[:, first] > scores[:, second]) != (truth[:, first] > truth[:, second])
        p_values[signal] = np.array([sample.mcnemar(1.0 * loss, guess) for loss in losses])
    assert np.mean(p_values[0] < 0.05) < 0.07
    assert n_tracks < 20 or np.mean(18 * p_values[2] < 0.05) > 0.9  # as the best of the paper's eighteen


def test_luck_with_a_few_tracks_is_not_evidence(rng):
    """Two equally good models, each with its own error on each track, on all pairs of 30 tracks."""
    first, second = np.triu_indices(30, 1)
    sample = PairSample(np.column_stack([first, second]), np.ones(len(first)))
    claims, naive_claims, covered = 0, 0, 0
    for _ in range(200):
        truth = rng.normal(size=30)
        guesses = truth + rng.normal(size=(2, 30))
        loss, other = 1.0 * ((guesses[:, first] > guesses[:, second]) != (truth[first] > truth[second]))
        claims += sample.mcnemar(loss, other) < 0.05
        naive_claims += (loss - other).sum() ** 2 > 3.84 * np.abs(loss - other).sum()
        low, high = sample.interval(loss)
        covered += low < 0.25 < high  # arccos(1/√2) / π
    assert claims <= 10 < 50 < naive_claims
    assert covered >= 190


def test_no_errors_in_a_few_pairs_is_not_certainty():
    interval = PairSample(np.arange(20).reshape(10, 2), np.ones(10)).interval(np.zeros(10))
    assert interval == pytest.approx(stats.binomtest(0, 10).proportion_ci(method="wilson"))


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm([0.01, 0.04, 0.03, 0.005, 0.9]), [0.04, 0.09, 0.09, 0.025, 0.9])


@pytest.mark.parametrize("protocol", ["unseen-tracks", "leave-one-excerpt-out"])
def test_shuffled_winners_give_chance_and_no_claims(rng, protocol):
    K, pairs, _ = problem(rng, 40, 400)
    rows = [
        affetto.evaluate({"model": K}, judge(rng, np.zeros(40), pairs), protocol=protocol, folds=3, seed=seed).study()[
            "model"
        ]
        for seed in range(20)
    ]
    assert np.mean([row.error for row in rows]) == pytest.approx(0.5, abs=0.03)
    assert sum(row.interval[0] < 0.5 < row.interval[1] for row in rows) >= 19
    assert sum(row.p_baseline < 0.05 for row in rows) <= 1


def test_calibration_tells_true_chances_from_overconfident_ones(rng):
    scores = rng.normal(size=200)
    pairs = judge(rng, scores, random_pairs(rng, 200, 20_000))
    margin, weight = scores[pairs[:, 0]] - scores[pairs[:, 1]], np.ones(20_000)
    true, bold = Calibration.of(margin, weight), Calibration.of(3 * margin, weight)
    assert true.gap < 0.015 < 0.1 < bold.gap
    assert true.log_loss == pytest.approx(np.logaddexp(0, -margin).mean())
