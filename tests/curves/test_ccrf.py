import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import clone

import affetto
from affetto.learners.ccrf import negative_log_likelihood, predict_ccrf

LENGTHS = (1, 2, 7, 7, 12)


def gaussian(X, alpha, beta, features=None):
    """The mean and covariance, from the definition."""
    index = np.arange(len(X))
    similarities = [1.0 * (np.abs(index[:, None] - index) == 1)]
    if features is not None:
        similarities.append(np.exp(-np.linalg.norm(features[:, None] - features, axis=2)))
    edges = sum(b * (np.diag(S.sum(axis=1)) - S) for b, S in zip(beta, similarities, strict=True))
    covariance = np.linalg.inv(2 * (np.sum(alpha) * np.eye(len(X)) + edges))
    return covariance @ (2 * X @ alpha), covariance


def problem(rng, lengths, alpha, beta):
    X = [rng.normal(size=(n, len(alpha))) for n in lengths]
    F = [rng.normal(size=(n, 2)) for n in lengths] if len(beta) == 2 else None
    moments = [gaussian(x, alpha, beta, F and F[i]) for i, x in enumerate(X)]
    return X, [rng.multivariate_normal(*each, method="cholesky") for each in moments], F


@pytest.mark.parametrize("beta", [[1.5], [1.5, 0.4]])
def test_likelihood_and_derivatives(beta, rng):
    X, y, F = problem(rng, LENGTHS, [1.0, 2.0], beta)
    weights = np.array([0.7, 0.3, *beta]) * 1.3
    function = negative_log_likelihood(X, y, F)
    value, gradient, hessian = function(weights)
    densities = [multivariate_normal(*gaussian(x, weights[:2], weights[2:], F and F[i])) for i, x in enumerate(X)]
    expected = -sum(density.logpdf(target) for density, target in zip(densities, y, strict=True))
    assert value + sum(LENGTHS) / 2 * np.log(2 * np.pi) == pytest.approx(expected)
    for j, step in enumerate(1e-5 * np.eye(len(weights))):
        above, below = function(weights + step), function(weights - step)
        assert gradient[j] == pytest.approx((above[0] - below[0]) / 2e-5, rel=1e-6)
        np.testing.assert_allclose(hessian[j], (above[1] - below[1]) / 2e-5, rtol=1e-5)


@pytest.mark.parametrize("beta", [[0.0], [2.0], [1e6], [2.0, 0.5]])
@pytest.mark.parametrize("steps", [1, 2, 3, 61])
def test_mean_and_variance_match_a_dense_solve(steps, beta, rng):
    X, alpha = rng.normal(size=(steps, 3)), np.array([1.0, 0.0, 2.5])
    features = rng.normal(size=(steps, 2)) if len(beta) == 2 else None
    mean, variance = predict_ccrf(X, np.append(alpha, beta), features)
    expected, covariance = gaussian(X, alpha, beta, features)
    np.testing.assert_allclose(mean, expected, atol=1e-8)
    np.testing.assert_allclose(variance, covariance.diagonal(), rtol=1e-7)


@pytest.mark.parametrize("beta", [[8.0], [8.0, 1.0]])
def test_known_weights_are_recovered(beta, rng):
    X, y, F = problem(rng, rng.integers(15, 25, 500), [2.0, 5.0, 0.0], beta)
    crf = affetto.CCRF(sigma=1.0).fit(X, y, F)
    np.testing.assert_allclose(crf.alpha_, [2, 5, 0], rtol=0.08, atol=0.1)
    np.testing.assert_allclose(crf.beta_, beta, rtol=0.1)
    means, variances = crf.predict(X, F, return_variance=True)
    scores = (np.concatenate(y) - np.concatenate(means)) / np.sqrt(np.concatenate(variances))
    assert scores.std() == pytest.approx(1, abs=0.03)


def test_a_harmful_prediction_gets_no_weight(rng):
    y = [rng.normal(size=30) for _ in range(20)]
    crf = affetto.CCRF().fit([np.column_stack([t + rng.normal(0, 0.1, 30), -t]) * 0.9 for t in y], y)
    assert crf.alpha_[1] == 0 < crf.alpha_[0]


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_units_of_the_targets_do_not_matter(scale, rng):
    X, y, _ = problem(rng, [20] * 10, [2.0, 5.0], [8.0])
    plain, scaled = affetto.CCRF().fit(X, y), affetto.CCRF().fit([x * scale for x in X], [t * scale for t in y])
    np.testing.assert_allclose(scaled.beta_ * scale**2, plain.beta_, rtol=1e-4)
    assert affetto.CCRF(beta_penalty=1e6).fit(X, y).beta_ < plain.beta_ / 10


@pytest.mark.filterwarnings("error")
def test_degenerate_data_give_sensible_curves(rng):
    y = [rng.normal(size=n) for n in LENGTHS]
    twice = [np.column_stack([t, t]) for t in y]
    for curve, target in zip(affetto.CCRF().fit(twice, y).predict(twice), y, strict=True):
        np.testing.assert_allclose(curve, target, atol=1e-2)
    flat = [np.full(n, 0.5) for n in LENGTHS]
    np.testing.assert_allclose(affetto.CCRF().fit(flat, flat, flat).predict(flat, flat)[-1], 0.5)
    assert np.ptp(affetto.CCRF().fit(y, flat).predict(y)[-1]) < 1e-2
    assert affetto.CCRF().fit([[1.0]], [[2.0]]).predict([[3.0]])[0] == pytest.approx(3)


def test_a_million_steps_need_no_dense_matrix(rng):
    X, y, _ = problem(rng, [20] * 5, [2.0], [8.0])
    long = rng.normal(size=1_000_000).astype(np.float32)
    assert affetto.CCRF().fit(X, y).predict([long])[0].mean() == pytest.approx(long.mean(dtype=float))


def test_clone_and_pickle(rng):
    X, y, F = problem(rng, LENGTHS, [1.0], [1.0, 1.0])
    crf = clone(affetto.CCRF(beta_penalty=0.5)).fit(X, y, F)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(crf)).predict(X, F)[-1], crf.predict(X, F)[-1])


def test_bad_input_is_refused(rng):
    X, y, F = problem(rng, [5, 6], [1.0, 1.0], [1.0, 1.0])
    for arguments, message in [
        (([], []), "at least one track"),
        ((X, y[:1]), "targets for 1 tracks"),
        ((X, y[::-1]), r"targets\[0\] has shape"),
        (([X[0], X[1][:, :1]], y), r"predictions\[1\] has shape"),
        ((X, [y[0], y[1] * np.nan]), r"targets\[1\] holds NaN"),
        (([np.zeros(5000)],) * 3, "similarity edges allow"),
    ]:
        with pytest.raises(ValueError, match=message):
            affetto.CCRF().fit(*arguments)
    with pytest.raises(ValueError, match="fitted with features"):
        affetto.CCRF().fit(X, y, F).predict(X)
    with pytest.raises(ValueError, match="fitted without features"):
        affetto.CCRF().fit(X, y).predict(X, F)
    with pytest.raises(ValueError, match="must be positive"):
        affetto.CCRF(alpha_penalty=0).fit(X, y)
