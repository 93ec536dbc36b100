import csv
import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import affetto
from affetto.kernels.lowrank import LowRank
from affetto.learners.folds import assign_folds
from affetto.learners.kglm import choose_gamma, fit_kglm, natural_gamma
from affetto.learners.laplace import moderate, posterior_covariance, score_covariance
from affetto.learners.newton import Solver
from pairwise_reference import (
    HARD_CASES,
    eigen_features,
    hard_case,
    judge,
    problem,
    random_pairs,
    reference_scores,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")


def margins(scores, pairs):
    return scores[pairs[:, 0]] - scores[pairs[:, 1]]


@pytest.mark.parametrize("gamma", [1e-6, 1e-12])
def test_the_baseball_season_gives_the_published_strengths(data, gamma):
    published = {
        "Baltimore": 0,
        "Cleveland": 0.684,
        "Boston": 1.108,
        "New York": 1.248,
        "Toronto": 1.294,
        "Detroit": 1.436,
        "Milwaukee": 1.581,
    }
    teams = list(published)
    games = list(csv.DictReader((data / "baseball.csv").read_text().splitlines()))
    pairs = [[teams.index(game["winner"]), teams.index(game["loser"])] for game in games]
    learner = affetto.PairwiseKGLM(gamma).fit(np.eye(7), pairs, [int(game["count"]) for game in games])
    scores = learner.decision_function(np.eye(7))
    np.testing.assert_allclose(scores - scores[0], list(published.values()), atol=5e-4)


def test_predictions_equal_the_papers_form_with_an_unknown_for_each_comparison(rng):
    K, pairs, _ = problem(rng, 30, 200)
    train, test = pairs[(pairs < 20).all(axis=1)][:40], pairs[(pairs >= 20).any(axis=1)]

    def equation_8(a, b):
        return sum((-1) ** (i + j) * K[np.ix_(a[:, i], b[:, j])] for i in range(2) for j in range(2))

    G = equation_8(train, train)

    def objective(alpha):
        z = G @ alpha
        return np.logaddexp(0, -z).sum() + 0.3 * alpha @ z, G @ (0.6 * alpha - expit(-z))

    alpha = optimize.minimize(objective, np.zeros(len(train)), jac=True, method="BFGS", tol=1e-9).x
    learner = affetto.PairwiseKGLM(0.3).fit(K[:20, :20], train)
    expected = expit(equation_8(test, train) @ alpha)
    np.testing.assert_allclose(learner.predict_proba(K[:, :20], test), expected, atol=1e-5)


@pytest.mark.parametrize("case", HARD_CASES)
@pytest.mark.parametrize("gamma", [10, 0.05, 1e-6])
@pytest.mark.parametrize("low_rank", [False, True])
def test_the_optimum_is_reached_on_hard_problems(rng, case, gamma, low_rank):
    features, pairs = hard_case(rng, case)
    K = LowRank(features) if low_rank else features @ features.T
    expected = reference_scores(features, pairs, None, gamma)
    np.testing.assert_allclose(margins(K @ fit_kglm(K, pairs, gamma=gamma), pairs), margins(expected, pairs), atol=2e-5)


def test_large_float32_features_are_fitted_in_their_own_precision(rng):
    features = (rng.normal(size=(400, 60)) / np.arange(1, 61)).astype(np.float32)
    pairs = judge(rng, features @ rng.normal(size=60), random_pairs(rng, 400, 3000))
    _, scores = Solver(LowRank(features), pairs).solve(np.ones((3000, 1)), 0.01)
    np.testing.assert_allclose(scores[:, 0], reference_scores(features.astype(float), pairs, None, 0.01), atol=2e-4)


@pytest.mark.parametrize("gamma", [0.1, 1e-7])
def test_each_column_of_a_batch_is_its_own_problem(rng, gamma):
    K, pairs, _ = problem(rng, 40, 150)
    weights = rng.poisson([0.02, 0.5, 3, 0], (150, 4)).astype(float)
    _, scores = Solver(K, pairs).solve(weights, gamma)
    for column, weight in zip(scores.T, weights.T, strict=True):
        expected = reference_scores(eigen_features(K), pairs, weight, gamma)
        np.testing.assert_allclose(margins(column, pairs), margins(expected, pairs), atol=1e-5)


def test_a_prior_shifts_the_optimum_and_a_start_does_not(rng):
    K, pairs, _ = problem(rng, 40, 60)
    prior, weight = 30 * rng.normal(size=40), rng.uniform(0, 3, 60)
    expected = reference_scores(eigen_features(K), pairs, weight, 0.1, prior)
    for start in (None, 50 * rng.normal(size=40)):
        beta = fit_kglm(K, pairs, weight, gamma=0.1, prior=prior, start=start)
        np.testing.assert_allclose(prior + K @ beta, expected, atol=1e-6)


def test_a_count_is_a_repeated_row_and_a_tie_pulls_scores_together():
    repeated = fit_kglm(np.eye(3), [[0, 1], [0, 1], [0, 1], [1, 2]], gamma=0.1)
    np.testing.assert_allclose(fit_kglm(np.eye(3), [[0, 1], [1, 2]], [3, 1], gamma=0.1), repeated, atol=1e-8)
    win_and_tie = fit_kglm(np.eye(2), [[0, 1], [0, 1], [1, 0]], [1, 0.5, 0.5], gamma=1e-9)
    assert win_and_tie[0] - win_and_tie[1] == pytest.approx(np.log(3))


def test_the_linear_kernel_is_logistic_regression_on_differences(rng):
    X = rng.normal(size=(50, 4)) + 5
    pairs = judge(rng, X @ [1, -2, 0, 0.5], random_pairs(rng, 50, 300))
    learner = affetto.PairwiseKGLM(0.7, kernel="linear").fit(X, pairs)
    sign = np.resize([1, -1], 300)
    peer = LogisticRegression(C=1 / 1.4, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    peer.fit(sign[:, None] * (X[pairs[:, 0]] - X[pairs[:, 1]]), sign)
    np.testing.assert_allclose(learner.coef_, peer.coef_[0], atol=1e-6)
    dense = affetto.PairwiseKGLM(0.7).fit(X @ X.T, pairs)
    np.testing.assert_allclose(dense.decision_function(X @ X.T), learner.decision_function(X), atol=1e-5)
    np.testing.assert_allclose(dense.standard_error(X @ X.T), learner.standard_error(X), atol=1e-5)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_chosen_gamma_follows_the_kernels_scale(rng, scale):
    K, pairs, _ = problem(rng, 60, 300)
    gamma, loss = choose_gamma(K, pairs)
    assert choose_gamma(scale * K, pairs) == pytest.approx((scale * gamma, loss), rel=1e-2)


def test_the_chosen_gamma_is_nearly_the_best_for_new_tracks(rng):
    K, pairs, truth = problem(rng, 300, 4000)
    train, test = pairs[(pairs < 200).all(axis=1)], judge(rng, truth, 200 + random_pairs(rng, 100, 5000))

    def test_loss(gamma):
        scores = K[:, :200] @ fit_kglm(K[:200, :200], train, gamma=gamma)
        return np.logaddexp(0, -margins(scores, test)).mean()

    gamma, loss = choose_gamma(K[:200, :200], train)
    assert test_loss(gamma) < min(map(test_loss, np.logspace(-3, 2, 11))) + 0.015
    assert loss == pytest.approx(test_loss(gamma), abs=0.1)
    assert choose_gamma(K[:200, :200], judge(rng, np.zeros(200), train))[0] > 8 * gamma


def test_groups_keep_near_copies_from_passing_for_skill(rng):
    groups = np.arange(120) // 4
    K = (groups[:, None] == groups) + 0.01 * np.eye(120)
    pairs = judge(rng, 3 * rng.normal(size=30)[groups], random_pairs(rng, 120, 1500))
    assert choose_gamma(K, pairs)[1] < 0.5
    assert choose_gamma(K, pairs, groups=groups)[1] == pytest.approx(np.log(2))


@pytest.mark.parametrize("n_pairs", [1, 3, 20, 50])
def test_a_few_comparisons_give_a_moderate_gamma(rng, n_pairs):
    for seed in range(5):
        K, pairs, _ = problem(rng, 60, n_pairs)
        gamma, loss = choose_gamma(K, pairs, seed=seed)
        assert 1 / 50 < gamma / natural_gamma(K, pairs, np.ones(n_pairs)) < 50
        assert 0 < loss < 1.5


def test_tracks_that_the_kernel_cannot_tell_apart_tie():
    for K in (np.ones((3, 3)), np.zeros((3, 3))):
        learner = affetto.PairwiseKGLM().fit(K, [[0, 1], [1, 2]])
        np.testing.assert_allclose(learner.predict_proba(K, [[0, 2]]), 0.5)


def test_folds_keep_groups_whole_and_sizes_even(rng):
    groups = rng.zipf(1.3, 1000) % 200
    groups[groups < 5] = rng.integers(200, 400, (groups < 5).sum())
    fold = assign_folds(groups, 5, rng)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(fold)) <= 3
    np.testing.assert_array_equal(assign_folds(np.array([7, 3, 7, 5]), 3, rng), [2, 0, 2, 1])


def test_the_laplace_covariance_inverts_the_objectives_hessian(rng):
    features = rng.normal(size=(25, 4))
    pairs, weight = random_pairs(rng, 25, 80), rng.uniform(0.5, 2, 80)
    K = features @ features.T
    w = features.T @ fit_kglm(K, pairs, weight, gamma=0.4)
    X = features[pairs[:, 0]] - features[pairs[:, 1]]
    hessian = optimize.approx_fprime(w, lambda v: 0.8 * v - X.T @ (weight * expit(-X @ v)))
    covariance = posterior_covariance(features, pairs, weight, features @ w, 0.4)
    np.testing.assert_allclose(covariance, np.linalg.inv(hessian), atol=1e-6)
    dense = score_covariance(K, pairs, weight, features @ w, 0.4)
    np.testing.assert_allclose(dense, features @ covariance @ features.T, atol=1e-9)


@pytest.mark.parametrize("gamma", [0.1, 1e-8])
def test_the_score_covariance_covers_tracks_with_no_comparisons(rng, gamma):
    K, _, scores = problem(rng, 20, 1)
    pairs, weight, features = random_pairs(rng, 12, 60), np.ones(60), eigen_features(K)
    expected = features @ posterior_covariance(features, pairs, weight, scores, gamma) @ features.T
    np.testing.assert_allclose(score_covariance(K, pairs, weight, scores, gamma), expected, rtol=1e-5)


@pytest.mark.parametrize(("margin", "variance"), [(1, 0.5), (-3, 4), (5, 20)])
def test_the_moderated_chance_is_near_the_integral(margin, variance):
    exact = integrate.quad(lambda z: expit(z) * stats.norm.pdf(z, margin, variance**0.5), -50, 50)[0]
    assert expit(moderate(margin, variance)) == pytest.approx(exact, abs=0.02)


def test_standard_errors_cover_scores_drawn_from_the_prior(rng):
    K, _, _ = problem(rng, 80, 1)
    surprises = []
    for _ in range(30):
        truth = np.linalg.cholesky(K) @ rng.normal(size=80) / np.sqrt(2 * 0.2)
        pairs = judge(rng, truth, random_pairs(rng, 50, 300))
        learner = affetto.PairwiseKGLM(0.2).fit(K[:50, :50], pairs)
        error = learner.decision_function(K[:, :50]) - truth
        surprises.append((error - error[:50].mean()) / learner.standard_error(K[:, :50], np.ones(80)))
    assert np.std(np.array(surprises)[:, :50]) == pytest.approx(1, abs=0.1)
    assert np.std(np.array(surprises)[:, 50:]) == pytest.approx(1, abs=0.1)
    plain, laplace = (learner.predict_proba(K[:, :50], pairs, laplace=flag) - 0.5 for flag in (False, True))
    assert ((laplace / plain > 0) & (laplace / plain < 1)).all()


def test_the_estimator_survives_clone_pickle_and_pipeline(rng):
    X = rng.normal(size=(30, 3))
    pairs = judge(rng, 3 * X[:, 0], random_pairs(rng, 30, 150))
    pipeline = clone(make_pipeline(StandardScaler(), affetto.PairwiseKGLM(kernel="linear")))
    with pytest.raises(NotFittedError):
        pipeline[-1].decision_function(X)
    scores = pickle.loads(pickle.dumps(pipeline.fit(X, pairs))).decision_function(X)
    assert np.corrcoef(scores, X[:, 0])[0, 1] > 0.95


def test_strided_read_only_and_float32_input_is_left_as_it_was(rng):
    K, pairs, _ = problem(rng, 20, 60)
    strided = np.repeat(K, 2, axis=1).astype(np.float32)[:, ::2]
    narrow = np.asfortranarray(pairs, np.uint8)
    strided.flags.writeable = narrow.flags.writeable = False
    np.testing.assert_allclose(fit_kglm(strided, narrow, gamma=1), fit_kglm(K, pairs, gamma=1), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"K": np.ones((3, 2))}, "square"),
        ({"K": np.diag([1, np.nan, 1])}, "track 1: holds a NaN"),
        ({"K": np.triu(np.ones((3, 3)))}, "symmetric"),
        ({"K": 2 - np.eye(3)}, "not positive semi-definite"),
        ({"K": LowRank(np.full((3, 2), np.inf))}, "features, track 0"),
        ({"pairs": [[0, 1], [2, 2]]}, "row 1: track 2 is compared with itself"),
        ({"pairs": [[0, 1], [-1, 2]]}, "row 1: .* outside"),
        ({"pairs": [[0.5, 1]]}, "integer"),
        ({"pairs": [0, 1]}, r"\(M, 2\)"),
        ({"pairs": []}, "no comparisons"),
        ({"weight": [1, -1]}, "row 1: .* negative"),
        ({"weight": [1]}, "shape"),
        ({"gamma": 0}, "above 0"),
        ({"prior": [0, np.nan, 0]}, "prior, row 1"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit_kglm(**{"K": np.eye(3), "pairs": [[0, 1], [1, 2]], "gamma": 1, **change})


def test_pivoted_features_give_back_the_rows_of_their_span(rng):
    K, _, _ = problem(rng, 30, 1)
    K = K[np.ix_(np.arange(30) // 2, np.arange(30) // 2)]
    span = rng.permutation(30)[:12]
    features = LowRank.of(K, span).features
    assert features.shape[1] == len(set(span // 2))
    np.testing.assert_allclose(features[span] @ features.T, K[span], atol=1e-12)


def test_the_linear_model_ignores_an_offset_in_its_features(rng):
    features = rng.standard_normal((40, 2))
    pairs = rng.permuted(np.tile(np.arange(40), (8, 1)), axis=1).reshape(-1, 2)
    pairs = np.take_along_axis(pairs, np.argsort(-features[pairs, 0] - rng.standard_normal(pairs.shape)), 1)
    near, far = (affetto.PairwiseKGLM(kernel="linear").fit(features + offset, pairs) for offset in (0, 1.7e9))
    np.testing.assert_allclose(far.coef_, near.coef_, atol=1e-4)
    np.testing.assert_allclose(far.standard_error(features + 1.7e9), near.standard_error(features), atol=1e-4)


def test_a_log_gram_is_not_taken_for_a_kernel():
    with pytest.raises(ValueError, match="PPK"):
        affetto.PairwiseKGLM().fit(np.eye(3) - 1, [[0, 1]])
