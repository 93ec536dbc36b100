import numpy as np
import pytest

import affetto
from affetto.kernels.lowrank import LowRank
from affetto.learners.laplace import score_covariance
from affetto.learners.leave_out import held_out_margins
from pairwise_reference import HARD_CASES, eigen_features, hard_case, problem, reference_scores

pytestmark = pytest.mark.filterwarnings("error")


def refit_each_fold(features, pairs, weight, gamma, tracks):
    margins = np.full(pairs.shape, np.nan)
    for track in tracks:
        kept = (pairs != track).all(axis=1)
        scores = reference_scores(features, pairs, weight * kept, gamma)
        margins[pairs == track] = scores[pairs[~kept, 0]] - scores[pairs[~kept, 1]]
    return margins


@pytest.mark.parametrize("case", HARD_CASES)
@pytest.mark.parametrize("gamma", [1, 0.02, 5e-4, 1e-6])
def test_it_equals_refitting_each_fold(rng, case, gamma):
    features, pairs = hard_case(rng, case, 24)
    margins = affetto.leave_one_excerpt_out(features @ features.T, pairs, gamma=gamma)
    expected = refit_each_fold(features, pairs, np.ones(len(pairs)), gamma, range(24))
    np.testing.assert_allclose(margins, expected, atol=1e-5, rtol=0)


def test_weights_ties_repeats_and_several_blocks_of_folds(rng):
    K, pairs, _ = problem(rng, 150, 500)
    pairs = np.vstack([pairs, pairs[:80, ::-1], pairs[:40]])
    weight, features = rng.choice([0, 0.5, 1, 7], len(pairs)), eigen_features(K)
    expected = refit_each_fold(features, pairs, weight, 0.2, range(0, 150, 9))
    for kernel in (K, LowRank(features)):
        margins = affetto.leave_one_excerpt_out(kernel, pairs, gamma=0.2, weight=weight)
        np.testing.assert_allclose(margins[~np.isnan(expected)], expected[~np.isnan(expected)], atol=1e-5)


def test_a_fold_with_nothing_left_predicts_nothing():
    np.testing.assert_allclose(affetto.leave_one_excerpt_out(np.eye(3) + 1, [[2, 0]], gamma=0.1), 0, atol=1e-6)


def test_too_many_tracks_are_refused_before_any_work():
    with pytest.raises((MemoryError, ValueError), match="leave-one-excerpt-out on 2,000,000 tracks"):
        affetto.leave_one_excerpt_out(LowRank(np.ones((2_000_000, 1))), [[0, 1]], gamma=1)


def test_variances_are_those_of_the_posterior_without_the_track(rng):
    K, pairs, _ = problem(rng, 20, 70)
    scores = reference_scores(eigen_features(K), pairs, None, 0.3)
    variances = held_out_margins(K, pairs, np.ones(70), 0.3)[1]
    for row, side in ((0, 0), (5, 1), (33, 0)):
        C = score_covariance(K, pairs, (pairs != pairs[row, side]).all(axis=1), scores, 0.3, pairs[row])
        assert variances[row, side] == pytest.approx(C[0, 0] + C[1, 1] - 2 * C[0, 1])


@pytest.mark.parametrize("case", ["usual", "identity"])
def test_a_short_step_does_not_pass_for_the_optimum_of_a_nearly_flat_objective(case):
    """Rounding decides which problems show it, so there are many."""
    for seed in range(25):
        features, pairs = hard_case(np.random.default_rng(seed), case, 24)
        margins = affetto.leave_one_excerpt_out(features @ features.T, pairs, gamma=1e-6)
        expected = refit_each_fold(features, pairs, np.ones(len(pairs)), 1e-6, range(24))
        np.testing.assert_allclose(margins, expected, atol=1e-5, rtol=0)
