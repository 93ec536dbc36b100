"""Padding, gaps and masks, against closed forms, enumeration and the complete series."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.base import clone

import affetto

ESTIMATORS = [
    *(affetto.Mean(), affetto.Gaussian(), affetto.Gaussian("diag"), affetto.DAR(), affetto.VAR()),
    *(affetto.GMM(2), affetto.GMM(2, "diag"), affetto.VQ(8), affetto.Markov(8), affetto.HMM(8, 2)),
]
pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


def holed(rng, X, share=0.1):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def assert_same(a, b):
    for left, right in zip(a.arrays, b.arrays, strict=True):
        assert_array_equal(left, right)


def test_padding_is_a_shorter_series(rng, estimator):
    X = rng.normal(size=(4, 90, 2))
    cut = [x[:length] for x, length in zip(X, [90, 60, 31, 2], strict=True)]
    for x, own in zip(X, cut, strict=True):
        x[len(own) :] = np.nan
    assert_same(estimator.fit_transform(X), estimator.fit_transform(cut))


def test_masks_and_na_are_nan(rng, estimator):
    X = holed(rng, rng.integers(-50, 50, (3, 80, 2)))
    expected = estimator.fit_transform(X)
    masked = np.ma.array(np.nan_to_num(X, nan=999).astype(int), mask=np.isnan(X))
    tables = [pd.DataFrame(x).astype({0: "Int64", 1: "Float64"}) for x in X]
    for given in (masked, list(masked), tables, [table.astype(object) for table in tables]):
        assert_same(estimator.fit_transform(given), expected)
    assert_same(estimator.fit_transform(pd.DataFrame(X[..., 0]).astype("Float64")), estimator.fit_transform(X[..., 0]))


def test_a_gap_in_one_series_does_not_touch_the_others(rng, estimator):
    X = rng.normal(size=(3, 80, 2))
    expected = estimator.fit_transform(X)
    X[0] = holed(rng, X[0])
    assert_same(estimator.transform(X)[1:], expected[1:])


def test_a_series_stays_nearest_to_itself(rng, estimator):
    X = np.array([lfilter([1], [1, pole], rng.normal(size=(900, 2)), axis=0) + pole for pole in (-0.9, -0.3, 0.4, 0.9)])
    gapped = holed(rng, X)
    gapped[0, :60, 1] = gapped[1, 300:420] = np.nan
    log_k = affetto.log_gram(estimator.fit_transform(gapped), estimator.transform(X))
    assert_array_equal(log_k.argmax(axis=1), range(4))


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_awkward_series_with_gaps_give_valid_densities(rng, estimator, share):
    t, noise = np.linspace(-1, 1, 400), rng.normal(size=400)
    columns = [np.sin(9 * t), t, np.exp(20 * t), np.full(400, 0.1), noise, noise, 1e9 + noise, t > 0]
    X = holed(rng, np.array([np.transpose(pair) for pair in itertools.combinations(columns, 2)]), share)
    X[::3, 100:300] = X[1::3, 200:, 0] = np.nan
    batch = estimator.fit_transform(X)
    assert np.isfinite(affetto.log_gram(type(batch)(*batch.arrays))).all()  # the constructor checks validity


def test_too_few_frames_for_the_columns_put_nothing_wild_in_the_gaps(rng):
    t = np.linspace(-1, 1, 20)[:, None]
    X = np.exp(rng.normal(0, 4, (300, 1, 8)) * t) * np.sin(rng.uniform(1, 30, (300, 1, 8)) * t)
    gapped = holed(rng, X, 0.3)
    variance = np.einsum("nii->ni", affetto.VAR(2).fit_transform(gapped).autocovariance[:, 0])
    assert (variance < 50 * np.nanvar(gapped, axis=1) + 1e-3).all()


def test_too_little_left_and_infinities_name_the_track(rng, estimator):
    X = holed(rng, rng.normal(size=(3, 80, 2)))
    for place, value, message in (
        (np.s_[1], np.nan, "all its values are missing"),
        (np.s_[1, :, 0], np.nan, r"only 0 of the \d+ values in column 0"),
        (np.s_[1, 70, 1], -np.inf, "its frames have an infinity"),
    ):
        bad = X.copy()
        bad[place] = value
        for call in (clone(estimator).fit_transform, estimator.fit(X).transform):
            with pytest.raises(ValueError, match=f"^track 1: {message}"):
                call(bad)


def test_temporal_models_need_more_than_scattered_values(rng):
    X = rng.normal(size=(2, 21))
    X[1, 1::2] = np.nan
    assert len(affetto.DAR(40).fit_transform(X)) == len(affetto.VAR(40).fit_transform([[np.nan, 1]] * 2)) == 2
    X[1, 2] = np.nan
    with pytest.raises(ValueError, match=r"track 1: only 10 of the 21 values .* needs 11"):
        affetto.DAR(10).fit_transform(X)
    with pytest.raises(ValueError, match=r"track 1: .* no two successive frames"):
        affetto.Markov(4).fit_transform(X)


def test_moments_of_single_columns_are_those_of_the_values_present(rng):
    X = holed(rng, rng.normal(size=(3, 50, 4)).astype(np.float32), 0.3)
    assert_allclose(affetto.Mean().fit_transform(X).mean, np.nanmean(X, axis=1, dtype=float))
    fitted = affetto.Gaussian("diag").fit_transform(X)
    assert_allclose(fitted.covariance, np.nanvar(X, axis=1, dtype=float), rtol=1e-5)


@pytest.mark.parametrize("model", [affetto.Gaussian(), affetto.GMM(1, tol=1e-9)], ids=repr)
def test_a_gaussian_is_the_maximum_likelihood_one(rng, model):
    """With gaps in one column only, that is its regression on the other (Anderson, 1957)."""
    x = rng.normal(size=(300, 2)) @ [[1, 2], [0, 1]]
    x[(x[:, 0] > 0) & (rng.random(300) < 0.5), 1] = np.nan
    a, b = x[~np.isnan(x[:, 1])].T
    slope, intercept = np.polyfit(a, b, 1)
    mean, variance = x[:, 0].mean(), x[:, 0].var()
    covariance = variance * np.outer([1, slope], [1, slope]) + np.diag([0, np.var(b - slope * a)])
    fitted = model.fit_transform([np.insert(x, 9, np.nan, axis=0)])
    assert_allclose(fitted.mean.ravel(), [mean, intercept + slope * mean], atol=2e-3)
    assert_allclose(fitted.covariance.reshape(2, 2), covariance, rtol=2e-3)


@pytest.mark.parametrize("model", [affetto.DAR(3), affetto.VAR(3)], ids=repr)
@pytest.mark.parametrize("poles", [[1], [1, 0.8], [1, -1.9, 0.95]], ids=["white", "rough", "smooth"])
def test_gaps_do_not_bias_an_autoregression(rng, model, poles):
    X = lfilter([1], poles, rng.normal(size=(4, 4000, 2)) @ [[1, 1], [0, 0.3]], axis=1)
    whole, gapped = model.fit_transform(X), model.transform(holed(rng, X, 0.25))
    assert_allclose(gapped.noise_covariance.mean(axis=0), whole.noise_covariance.mean(axis=0), rtol=0.04)
    assert np.diag(affetto.log_gram(whole, gapped)).min() > -0.003


@pytest.mark.parametrize("covariance", ["full", "diag"])
def test_a_mixture_climbs_the_likelihood_of_the_values_present(rng, covariance):
    x = rng.normal(size=(120, 3)) @ np.triu(np.ones((3, 3))) + 6 * rng.integers(2, size=(120, 1))
    x = holed(rng, x, 0.3)
    gmm = affetto.GMM(2, covariance, tol=0, max_iter=15)
    fitted = gmm.fit_transform([x])
    matrices = fitted.covariance[0] if covariance == "full" else list(map(np.diag, fitted.covariance[0]))
    parts = list(zip(fitted.weight[0], fitted.mean[0], matrices, strict=True))
    expected = [
        logsumexp([np.log(w) + multivariate_normal.logpdf(row[seen], m[seen], c[seen][:, seen]) for w, m, c in parts])
        for row, seen in zip(x, ~np.isnan(x), strict=True)
        if seen.any()
    ]
    assert_allclose(gmm.objective_[0][-1], np.mean(expected))
    assert np.diff(gmm.objective_[0]).min() > -1e-10


def test_a_frame_goes_to_the_codeword_nearest_to_the_values_it_has(rng):
    X = holed(rng, rng.normal(size=(2, 200, 30)))  # hardly a frame is whole
    X[1, 5] = np.nan
    vq = affetto.VQ(32).fit(X)
    expected = np.nansum((X[:, :, None] - vq.codebook_) ** 2, axis=-1).argmin(axis=-1)
    expected[1, 5] = -1
    assert_array_equal(vq.encode(X), expected)
    assert len(np.unique(vq.codebook_, axis=0)) == 32


def test_a_chain_with_short_gaps_has_the_greatest_likelihood(rng):
    x = holed(rng, (rng.random(400) < 0.8).cumsum() % 2, 0.15)
    (seen,) = np.nonzero(~np.isnan(x))
    moves = [(int(x[a]), int(x[b]), b - a) for a, b in itertools.pairwise(seen) if b - a <= 3]

    def cost(stay):
        chain = np.array([[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]])
        return -sum(np.log(np.linalg.matrix_power(chain, steps)[a, b]) for a, b, steps in moves)

    best = minimize(cost, [0.3, 0.3], bounds=[(0.01, 0.99)] * 2).x
    assert_allclose(affetto.Markov(2, smoothing=1e-9).fit_transform([x]).transition[0].diagonal(), best, atol=2e-3)


def test_a_chain_keeps_a_move_that_fell_in_a_short_gap():
    chain = affetto.Markov(2, smoothing=1e-9).fit_transform([[0] * 20 + [np.nan] + [1] * 20])
    assert 1 / 21 <= chain.transition[0, 0, 1] <= 1 / 20


def test_a_chain_counts_no_move_across_a_long_gap():
    X = [[0, 0, *[np.nan] * 3, 1, 1, 1, *[np.nan] * 4, 0, 1]]
    chain = affetto.Markov(2, smoothing=1e-12).fit_transform(X)
    assert_allclose(chain.transition[0], [[0.5, 0.5], [0, 1]], atol=1e-9)
    assert_allclose(chain.start[0], [3 / 7, 4 / 7])


def test_an_hmm_steps_through_a_gap(rng):
    x = np.array([np.nan, 0, 2, np.nan, np.nan, 1, 1, np.nan, 0])
    start, transition, emission = rng.dirichlet([2, 2]), rng.dirichlet([2, 2], 2), rng.dirichlet([2, 2, 2], 2)
    seen = ~np.isnan(x)
    codes, moves, emitted = x[seen].astype(int), np.zeros((2, 2)), np.zeros((2, 3))
    for path in map(np.array, itertools.product(range(2), repeat=len(x))):
        chance = start[path[0]] * transition[path[:-1], path[1:]].prod() * emission[path[seen], codes].prod()
        np.add.at(moves, (path[:-1], path[1:]), chance)
        np.add.at(emitted, (path[seen], codes), chance)
    init = affetto.HiddenMarkovModels([start], [transition], [emission])
    fitted = affetto.HMM(3, max_iter=1, smoothing=1e-12).fit([x]).transform([x], init=init)
    assert_allclose(fitted.transition[0], moves / moves.sum(axis=1, keepdims=True))
    assert_allclose(fitted.emission[0], emitted / emitted.sum(axis=1, keepdims=True))


def test_a_chain_with_half_its_frames_in_short_gaps_is_found(rng):
    truth, x = np.array([[0.1, 0.8, 0.1], [0.1, 0.2, 0.7], [0.6, 0.1, 0.3]]), [0]
    for steps in (rng.random((100_000, 1, 1)) > truth.cumsum(axis=1)).sum(axis=2).tolist():
        x.append(steps[x[-1]])
    markov = affetto.Markov(3).fit(X := [np.where(np.arange(len(x)) % 4 > 1, np.nan, x)])
    order = markov.codebook_[:, 0].argsort()
    assert_allclose(markov.transform(X).transition[0][np.ix_(order, order)], truth, atol=0.015)


def test_an_alternating_chain_is_not_taken_for_a_sticky_one_where_every_second_frame_is_missing(rng):
    x, kept = (rng.random(50_000) < 0.9).cumsum() % 2, rng.choice([1, 2], 20_000, p=[0.05, 0.95]).cumsum()
    chain = affetto.Markov(2).fit_transform([np.where(np.isin(np.arange(len(x)), kept), x, np.nan)])
    assert_allclose(chain.transition[0], [[0.1, 0.9], [0.9, 0.1]], atol=0.02)
