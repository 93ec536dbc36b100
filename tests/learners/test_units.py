"""Columns and targets in any units, through every learner."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.preprocessing import scale

import affetto
from affetto import LowRank
from affetto.learners.kglm import fit_kglm
from pairwise_reference import judge, random_pairs, reference_scores

pytestmark = pytest.mark.filterwarnings("error")

UNITS = [[1, 1, 1, 2e3], [1, 1, 1, 1e9], [1e-6, 1, 1e5, 1e12]]


@pytest.fixture
def X(rng):
    return rng.normal(size=(200, 4)) + 3


@pytest.fixture
def y(rng, X):
    return X @ [1, -2, 0.5, 0] + 0.2 * rng.normal(size=len(X))


@pytest.fixture
def pairs(rng, y):
    return judge(rng, y, random_pairs(rng, len(y), 1200))


@pytest.mark.parametrize("units", [*UNITS, [1e-9] * 4])
def test_a_cross_validated_linear_model_ignores_units(X, y, pairs, units):
    plain, other = (affetto.PairwiseKGLM(kernel="linear").fit(rows, pairs) for rows in (X, X * units))
    assert np.corrcoef(other.decision_function(X * units), y)[0, 1] > 0.98
    assert_allclose(other.coef_ * units, plain.coef_, atol=1e-6)
    assert_allclose(other.standard_error(X * units), plain.standard_error(X), atol=1e-6)
    chances = other.predict_proba(X * units, pairs, laplace=True)
    assert_allclose(chances, plain.predict_proba(X, pairs, laplace=True), atol=1e-6)


def test_a_column_that_is_constant_but_for_rounding_gets_no_weight(rng, X, pairs):
    constant = np.column_stack([X, rng.choice([0.3, 0.1 + 0.2], len(X)), 0 * X[:, 0]])
    assert_allclose(affetto.PairwiseKGLM(kernel="linear").fit(constant, pairs).coef_[4:], 0, atol=1e-9)


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("gamma", [30, 0.01])
@pytest.mark.parametrize("form", [np.asarray, LowRank])
def test_a_given_gamma_gets_the_optimum_and_its_errors_in_the_features_own_units(X, pairs, units, gamma, form):
    learner = affetto.PairwiseKGLM(gamma, kernel="linear").fit(form(X * units), pairs)
    assert_allclose(learner.decision_function(X * units), reference_scores(X * units, pairs, None, gamma), atol=1e-4)
    differences, centred = X[pairs[:, 0]] - X[pairs[:, 1]], X - X.mean(axis=0)
    chance = expit(differences @ (learner.coef_ * units))
    hessian = differences.T * chance * (1 - chance) @ differences + np.diag(2 * gamma / np.square(units))
    expected = np.sqrt((centred @ np.linalg.inv(hessian) * centred).sum(axis=1))
    assert_allclose(learner.standard_error(X * units), expected, rtol=1e-5)


def test_twin_large_columns_share_one_weight(X, pairs):
    single = X * [1, 1, 1e9, 1]
    twins = np.column_stack([single, single[:, 2]])
    scores = affetto.PairwiseKGLM(1, kernel="linear").fit(twins, pairs).decision_function(twins)
    assert_allclose(scores, reference_scores(single, pairs, None, 1), atol=1e-4)


def test_coefficients_of_tracks_are_refused_where_they_cannot_hold_the_answer(X, pairs):
    with pytest.raises(ValueError, match="times larger than the rest; standardise"):
        fit_kglm(LowRank(X * UNITS[1]), pairs, gamma=1)


@pytest.mark.parametrize("units", UNITS)
def test_raw_features_in_a_low_rank_kernel_are_standardised_for_tuning(X, y, pairs, units):
    raw, standard = LowRank(X * units), LowRank(scale(X))
    scores, expected = (affetto.PairwiseKGLM().fit(K, pairs).decision_function(K) for K in (raw, standard))
    assert_allclose(scores - scores.mean(), expected, atol=1e-6)
    found, expected = (affetto.KernelRatings().fit(K, y).predict(K, return_std=True) for K in (raw, standard))
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_ratings_follow_the_size_of_the_kernel_and_of_the_targets(X, y, size):
    K = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 20)
    found = affetto.KernelRatings().fit(size * K, size * y).predict(size * K)
    assert_allclose(found / size, affetto.KernelRatings().fit(K, y).predict(K), atol=1e-6)
    with pytest.raises(ValueError, match="symmetric"):
        affetto.KernelRatings().fit(size * np.triu(K), y)


@pytest.mark.parametrize(
    "model", [affetto.SVR(), affetto.SVR(C="cv"), affetto.SVR("rbf"), affetto.SVR("poly"), affetto.KNN()], ids=repr
)
@pytest.mark.parametrize(("units", "size"), list(zip(UNITS, [0.01, 1e6, 1e-8], strict=True)))
def test_regressors_learn_in_any_units(X, y, model, units, size):
    expected = model.fit(scale(X), y).predict(scale(X))
    assert model.fit(X * units, y * size).score(X * units, y * size) > 0.85
    assert_allclose(model.predict(X * units) / size, expected, atol=0.02)


def test_the_linear_svr_reports_its_weights_in_the_features_units(X, y):
    raw = X * UNITS[0]
    model = affetto.SVR().fit(raw, y)
    assert_allclose(raw @ model.coef_ + model.intercept_, model.predict(raw), atol=1e-9)


def test_a_given_cost_leaves_a_huge_column_unpenalised(X, y):
    large, huge = (affetto.SVR(C=1, epsilon=0.1).fit(X * [size, 1, 1, 1], y) for size in (1e3, 1e9))
    assert_allclose(huge.coef_ * [1e6, 1, 1, 1], large.coef_, atol=0.005)


def test_a_wild_target_does_not_blunt_the_svr(X, y):
    assert affetto.SVR().fit(X, np.append(1e5, y[1:])).score(X, y) > 0.95


def test_knn_can_take_the_features_as_they_are(X, y):
    raw = X * UNITS[1]
    nearest = np.abs(raw[:100, 3] - raw[100:, 3, None]).argmin(axis=1)
    assert_allclose(affetto.KNN(1, standardize=False).fit(raw[:100], y[:100]).predict(raw[100:]), y[nearest])


@pytest.mark.parametrize("size", [1e-4, 1e4])
def test_the_ccrf_ignores_the_units_of_features_and_targets(rng, X, y, size):
    noisy = y + rng.normal(size=len(y))

    def curves(features, size):
        predictions, targets, features = (np.split(each, 5) for each in (size * noisy, size * y, features))
        return np.concatenate(affetto.CCRF().fit(predictions, targets, features).predict(predictions, features))

    assert_allclose(curves(X * UNITS[0], size) / size, curves(scale(X), 1), atol=1e-4)
