"""Batches from other packages' models, against those packages' own densities and autocovariances."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm, vhmm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from statsmodels.tsa.api import ARIMA, SARIMAX, VAR, AutoReg
from statsmodels.tsa.arima_process import arma_acovf

import affetto
from random_densities import joint_probabilities, path_probabilities

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of fits that stop early

KINDS = ["diag", "spherical", "tied", "full"]
POINTS = np.random.default_rng(0).normal(size=(120, 3)) @ [[1, 0.8, 0], [0, 1, -0.5], [0, 0, 2]]
SERIES = 5 + lfilter([1], [1, -0.5, 0, 0.3], POINTS[:, 0])
COLUMNS = 5 + lfilter([1], [1, -0.6], POINTS + np.roll(POINTS, (1, 1), (0, 1)), axis=0)


def log_densities(mean, covariance, points):
    """(components, points). Padding has a standard Gaussian."""
    parts = zip(mean, covariance, strict=True)
    return np.array([multivariate_normal.logpdf(points, m, s if s.any() else 1) for m, s in parts])


@pytest.mark.parametrize("kinds", [KINDS, KINDS[:2], ["tied"]])
def test_mixtures_have_the_density_of_their_models(kinds):
    models = [
        GaussianMixture(size, covariance_type=kind, random_state=0).fit(POINTS) for kind in kinds for size in (1, 3, 4)
    ]
    batch = affetto.from_models(iter(models))
    assert batch.diagonal == ("tied" not in kinds)
    for model, weight, *parts in zip(models, *batch.arrays, strict=True):
        assert_allclose(
            logsumexp(log_densities(*parts, POINTS), axis=0, b=weight[:, None]), model.score_samples(POINTS)
        )


def test_bayesian_and_single_precision_mixtures():
    bayesian = BayesianGaussianMixture(n_components=3, covariance_type="tied", random_state=0).fit(POINTS)
    single = GaussianMixture(3, random_state=0).fit(POINTS.astype(np.float32))
    batch = affetto.from_models([bayesian, single])
    assert_array_equal(batch.weight, [bayesian.weights_, single.weights_])
    assert_allclose(batch.covariance[0] @ bayesian.precisions_, [np.eye(3)] * 3, atol=1e-12)


@pytest.mark.parametrize("kinds", [KINDS, KINDS[:2]])
def test_gaussian_hmms_have_the_density_of_their_models_from_the_stationary_start(kinds):
    models = [hmm.GaussianHMM(size, kind, n_iter=2, random_state=0).fit(POINTS) for kind in kinds for size in (2, 3)]
    batch = affetto.from_models(models)
    assert batch.diagonal == ("tied" not in kinds)
    for model, start, transition, *states in zip(models, *batch.arrays, strict=True):
        model.startprob_ = model.get_stationary_distribution()
        paths, probability = path_probabilities(start, transition, 3)
        along = log_densities(*states, POINTS[:4])[paths, np.arange(4)].sum(axis=1)
        assert logsumexp(along, b=probability) == pytest.approx(model.score(POINTS[:4]), abs=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_variational_hmms_give_their_point_estimates(kind):
    model = vhmm.VariationalGaussianHMM(3, kind, n_iter=2, random_state=0).fit(POINTS)
    batch = affetto.from_models([model])
    assert_array_equal(batch.mean[0], model.means_)
    assert_array_equal(batch.covariance[0], model.covars_.diagonal(0, 1, 2) if batch.diagonal else model.covars_)


def test_categorical_hmms_that_saw_different_codewords(rng):
    models = [
        hmm.CategoricalHMM(states, random_state=0).fit(rng.integers(codewords, size=(80, 1)))
        for states, codewords in ((3, 2), (2, 4))
    ]
    batch = affetto.from_models(models)
    for model, *arrays in zip(models, *batch.arrays, strict=True):
        model.startprob_ = model.get_stationary_distribution()
        expected = [
            np.exp(model.score(np.c_[list(words)])) if max(words) < model.n_features else 0
            for words in itertools.product(range(4), repeat=2)
        ]
        assert_allclose(joint_probabilities(*arrays, 1).sum(axis=0), expected)


def chain(first, transition):
    model = hmm.GaussianHMM(len(first))
    model.startprob_, model.transmat_ = np.array(first), np.array(transition)
    model.means_, model.covars_ = np.arange(len(first), dtype=float)[:, None], np.ones((len(first), 1))
    return model


@pytest.mark.parametrize(
    ("first", "transition", "start"),
    [
        pytest.param([1, 0], [[0.9, 0.1], [0.3, 0.7]], [0.75, 0.25], id="mixing"),
        pytest.param([1, 0], [[1 - 1e-5, 1e-5], [3e-5, 1 - 3e-5]], [0.75, 0.25], id="slow"),
        pytest.param([1, 0, 0], np.roll(np.eye(3), 1, 1), [1 / 3] * 3, id="periodic"),
        pytest.param([1, 0, 0], [[0, 1, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]], [0, 0.5, 0.5], id="an odd first frame"),
        pytest.param([0.2, 0, 0.8], [[0, 1, 0], [1, 0, 0], [0, 0, 1]], [0.1, 0.1, 0.8], id="reducible"),
        pytest.param([1, 0, 0], [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]], [1, 0, 0], id="left to right"),
        pytest.param([1, 0], [[0.99, 0.01], [1e-12, 1 - 1e-12]], [1, 0], id="one change of regime"),
        pytest.param([1, 0], [[0.99, 0.01], [0, 0]], [100 / 101, 1 / 101], id="an odd last frame"),
        pytest.param([1], [[1]], [1], id="one state"),
    ],
)
def test_where_a_chain_starts(first, transition, start):
    assert_allclose(affetto.from_models([chain(first, transition)]).start[0], start, atol=1e-10)


def test_a_state_that_was_never_seen_is_left_out_and_the_model_is_not_changed():
    model = chain([1, 0], [[1.0, 0], [0, 0]])
    model.means_[1] = np.nan
    assert affetto.log_gram(affetto.from_models([model, chain([1], [[1]])]))[0, 1] == 0
    assert np.isnan(model.means_[1]) and not model.transmat_[1].any()


def test_scalar_autoregressions_of_mixed_orders():
    series = pd.Series(SERIES, name="level")
    regressions = [AutoReg(series, 2), AutoReg(SERIES, [1, 3]), AutoReg(SERIES - 5, 1, trend="n"), AutoReg(SERIES, 0)]
    state_spaces = [
        ARIMA(series, order=([1, 3], 0, 0)),
        ARIMA(SERIES, order=(0, 0, 0)),
        SARIMAX(SERIES, order=(1, 0, 0), seasonal_order=(1, 0, 0, 12), trend="c", concentrate_scale=True),
        SARIMAX(SERIES, order=(2, 0, 0), trend="c", hamilton_representation=True),
    ]
    results = [model.fit() for model in regressions + state_spaces]
    batch = affetto.from_models(results)
    assert (batch.order, batch.diagonal) == (13, True)
    for result, mean, lags in zip(results, *batch.arrays, strict=True):
        assert mean[0] == pytest.approx(np.asarray(result.forecast(600))[-1], abs=1e-8)
        if isinstance(result.model, AutoReg):
            polynomial, noise = result._lag_repr(), result.sigma2
        else:
            polynomial, noise = result.polynomial_reduced_ar, result.get_forecast(1).var_pred_mean.item()
        assert_allclose(lags[:, 0], arma_acovf(polynomial, [1], 14, noise), atol=1e-10)


@pytest.mark.parametrize("unit", [1, [1e-3, 1, 1e3]])
def test_vector_autoregressions_of_mixed_orders(unit):
    fits = [(1, "c"), (4, "c"), (2, "n")]
    batch = affetto.from_models([VAR(pd.DataFrame(COLUMNS * unit)).fit(lags, trend=trend) for lags, trend in fits])
    for (order, trend), mean, lags in zip(fits, *batch.arrays, strict=True):
        result = VAR(COLUMNS).fit(order, trend=trend)
        assert_allclose(mean / unit, result.forecast(COLUMNS, 5000)[-1], atol=1e-6)
        assert_allclose(lags / np.outer(unit, unit), result.acf(4), rtol=1e-6)


def test_an_autoregression_is_close_to_our_own_fit(rng):
    columns = lfilter([1], [1, -0.6], rng.normal(size=(3000, 2)), axis=0)
    columns[1:, 1] += columns[:-1, 0]
    for result, ours, frames in (
        (VAR(columns).fit(2), affetto.VAR(2), columns),
        (AutoReg(columns[:, 0], 2).fit(), affetto.DAR(2), columns[:, :1]),
    ):
        assert affetto.log_gram(affetto.from_models([result]), ours.fit_transform([frames])) > -1e-3


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (GaussianMixture, "not fitted"),
        (hmm.GaussianHMM, "not fitted"),
        (hmm.CategoricalHMM, "not fitted"),
        (lambda: AutoReg(SERIES, 1), "not fitted"),
        (lambda: ARIMA(SERIES), "not fitted"),
        (hmm.GMMHMM, "not supported"),
        (hmm.PoissonHMM, "not supported"),
        (hmm.MultinomialHMM, "not supported"),
        (lambda: None, "not supported"),
        (lambda: chain([1, 0], [[0.5, 0.4], [0.5, 0.5]]), "its transition row does not sum to 1"),
        (lambda: chain([np.nan], [[np.nan]]), "its start has a NaN"),
        (lambda: chain([1], [[1]]), "gives GaussianHiddenMarkovModels of dimension 1, but model 0 gives Autoregr"),
        (lambda: VAR(COLUMNS).fit(1), "of dimension 3, but model 0 gives Autoregressions of dimension 1"),
        (lambda: AutoReg(SERIES + 1.1 ** np.arange(120), 1).fit(), "not stationary"),
        (lambda: AutoReg(np.r_[SERIES, np.nan], 1).fit(), "not finite"),
        (lambda: AutoReg(SERIES, 1, trend="t").fit(), "terms among trend, y.L1"),
        (lambda: AutoReg(SERIES, 1, trend="n", seasonal=True, period=2).fit(), "seasonal"),
        (lambda: AutoReg(SERIES, 1, trend="n", exog=POINTS[:, 1]).fit(), "exogenous"),
        (lambda: VAR(COLUMNS).fit(1, trend="ct"), "trend"),
        (lambda: VAR(COLUMNS, exog=SERIES).fit(1, trend="n"), "exogenous"),
        (lambda: ARIMA(SERIES, order=(1, 1, 0)).filter([0.5, 1]), "integrated"),
        (lambda: ARIMA(SERIES, order=(1, 0, 1)).filter([0, 0.5, 0.5, 1]), "moving average"),
        (lambda: ARIMA(SERIES, order=(1, 0, 0), trend="t").filter([1, 0.5, 1]), "trend"),
        (lambda: SARIMAX(SERIES, trend="ct").filter([1, 1, 0.5, 1]), "terms among intercept, drift"),
        (lambda: SARIMAX(SERIES, POINTS[:, 1], mle_regression=False).filter([0.5, 1]), "exogenous"),
        (lambda: SARIMAX(SERIES, measurement_error=True).filter([0.5, 1, 1]), "measurement error"),
    ],
)
def test_a_model_that_cannot_be_used_is_named(make, fault):
    with pytest.raises(ValueError, match=rf"^model 1 \(\w+\): .*{fault}"):
        affetto.from_models([AutoReg(SERIES, 1).fit(), make()])


def test_no_list_and_an_empty_one_are_refused():
    with pytest.raises(ValueError, match="need a list of fitted models, not a GaussianMixture"):
        affetto.from_models(GaussianMixture())
    with pytest.raises(ValueError, match="at least one"):
        affetto.from_models([])


def test_none_of_the_packages_is_imported():
    script = (
        "import sys, affetto; affetto.from_models; print({'sklearn', 'hmmlearn', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: GaussianMixture(1).fit(x),
        lambda x: GaussianMixture(1, covariance_type="diag").fit(x),
        lambda x: VAR(x).fit(2),
    ],
)
def test_the_columns_of_models_fitted_to_data_frames_are_matched_by_name(fit):
    frame = pd.DataFrame(COLUMNS, columns=["u", "v", "w"])
    for array in affetto.from_models([fit(COLUMNS), fit(frame), fit(frame[["w", "u", "v"]])]).arrays:
        assert_allclose(array[1:], array[[0, 0]], atol=1e-9)
    with pytest.raises(ValueError, match=r'model 1 .*no column is named "w"'):
        affetto.from_models([fit(frame), fit(frame.rename(columns={"w": "x"}))])
