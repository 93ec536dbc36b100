import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import affetto
from affetto.learners import ratings
from affetto.learners.ratings import fit_ratings
from affetto.learners.ratings_estimator import KernelRatings
from affetto.learners.ridge import BLOCK


def problem(rng, count, size):
    features = rng.normal(size=(count, size))
    return features, 3 + features @ rng.normal(size=size) / np.sqrt(size) + 0.5 * rng.normal(size=count)


def ridge(features, target, weight, penalty):
    scatter = features.T * weight @ features + penalty * np.eye(features.shape[1])
    return np.linalg.solve(scatter, features.T @ (weight * target))


@pytest.mark.parametrize(("size", "group_count"), [(8, None), (60, None), (8, 15), (60, 4), (5, 3)])
def test_fit_and_loss_equal_refitting_without_each_group(rng, size, group_count):
    features, values = problem(rng, 40, size)
    weight = rng.uniform(0.2, 2, 40)
    weight /= weight.mean()
    groups = np.arange(40) if group_count is None else rng.integers(group_count, size=40)
    target = values - np.average(values, weights=weight)
    penalties = ratings.STRENGTHS * np.mean(weight * (features**2).sum(axis=1))

    def held_out_loss(penalty):
        total = 0
        for group in np.unique(groups):
            out = groups == group
            solution = ridge(features[~out], target[~out], weight[~out], penalty)
            total += weight[out] @ (target[out] - features[out] @ solution) ** 2
        return total / 40

    losses = [held_out_loss(penalty) for penalty in penalties]
    fit = fit_ratings(features, values, 7 * weight, groups=None if group_count is None else groups)
    assert fit.loss == pytest.approx(min(losses))
    np.testing.assert_allclose(fit.weights, ridge(features, target, weight, penalties[np.argmin(losses)]))


def test_single_precision_blocks_agree_with_double_and_recover_the_noise(rng):
    features, values = problem(rng, 3 * BLOCK, 16)
    single = features.astype(np.float32)
    single.flags.writeable = False
    fit = fit_ratings(single, values)
    np.testing.assert_allclose(fit.weights, fit_ratings(features, values).weights, atol=1e-4)
    assert fit.noise == pytest.approx(0.25, rel=0.1)


def test_only_judged_tracks_count_in_the_loss(rng):
    features, values = problem(rng, 400, 4)
    noisy = np.arange(400) % 4 == 0
    values += 2 * noisy * rng.normal(size=400)
    assert fit_ratings(features, values, judged=~noisy).loss == pytest.approx(0.25, rel=0.25)
    assert fit_ratings(features, values, judged=noisy).noise == pytest.approx(4.25, rel=0.3)
    assert fit_ratings(features, values, judged=np.zeros(400, bool)).loss == fit_ratings(features, values).loss


def test_missing_ratings_are_left_out(rng):
    features, values = problem(rng, 30, 4)
    holed = np.where(np.arange(30) < 20, values, np.nan)
    expected = fit_ratings(features[:20], values[:20])
    np.testing.assert_allclose(fit_ratings(features, holed).weights, expected.weights)


def test_two_tracks_equal_ratings_and_one_group_fit():
    fit = fit_ratings(np.eye(2), np.array([0.0, 1.0]), groups=np.zeros(2))
    assert fit.weights[0] < 0 < fit.weights[1]
    flat = fit_ratings(np.zeros((3, 2)), np.full(3, 0.5))
    assert (flat.intercept, flat.noise, *flat.weights) == (0.5, 0, 0, 0)


@pytest.mark.parametrize(
    ("features", "values", "message"),
    [
        (np.ones((1, 2)), [1], "at least 2"),
        (np.ones((3, 2)), [1, 2], "one rating"),
        (np.ones((2, 2)), [1, np.inf], "finite"),
        (np.full((2, 2), np.nan), [1, 2], "NaN"),
    ],
)
def test_bad_input_is_refused(features, values, message):
    with pytest.raises(ValueError, match=message):
        fit_ratings(features, values)


def smooth_problem(rng, count):
    points = rng.normal(size=(count, 3))
    return points, np.sin(points).sum(axis=1) + 0.2 * rng.normal(size=count)


def test_estimator_is_the_gaussian_process_with_its_fitted_variances(rng):
    points, values = smooth_problem(rng, 90)
    known, new, kernel = points[:60], points[60:], RBF(1.5)
    model = pickle.loads(pickle.dumps(clone(KernelRatings()).fit(kernel(known), values[:60])))
    prior = model._posterior.prior_variance * kernel + WhiteKernel(model.noise_)
    peer = GaussianProcessRegressor(prior, optimizer=None)
    mean, deviation = peer.fit(known, values[:60] - values[:60].mean()).predict(new, return_std=True)
    scores, errors = model.predict(kernel(new, known), return_std=True)
    np.testing.assert_allclose(scores, mean + values[:60].mean(), atol=1e-5)
    np.testing.assert_allclose(errors, deviation, atol=1e-5)


def test_standard_errors_cover_new_ratings(rng):
    points, values = smooth_problem(rng, 1200)
    kernel = RBF(1.5)(points, points[:200])
    scores, errors = KernelRatings().fit(kernel[:200], values[:200]).predict(kernel[200:], return_std=True)
    assert 0.6 < np.mean(np.abs(scores - values[200:]) < errors) < 0.77


def test_splitters_cut_rows_and_columns_of_the_kernel(rng):
    points, values = smooth_problem(rng, 100)
    assert cross_val_score(KernelRatings(), RBF(1.5)(points), values, cv=3).min() > 0.8


def test_a_grid_search_over_the_pipeline_finds_that_order_matters(rng):
    memory = rng.uniform(-0.8, 0.8, 45)
    tracks = rng.normal(size=(45, 300, 2)) * np.sqrt(1 - memory**2)[:, None, None]
    for step in range(1, 300):
        tracks[:, step] += memory[:, None] * tracks[:, step - 1]
    pipeline = make_pipeline(affetto.DAR(), affetto.PPK(), affetto.KernelRatings())
    search = GridSearchCV(pipeline, {"dar": [affetto.Gaussian(), affetto.DAR(order=2)]}, cv=3).fit(list(tracks), memory)
    assert isinstance(search.best_params_["dar"], affetto.DAR)
    assert search.best_score_ > 0.9
    scores, errors = search.best_estimator_.predict(list(tracks[:3]), return_std=True)
    assert (abs(scores - memory[:3]) < 3 * errors).all()
