"""Data frames whose rows or columns come in another order, through every learner."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto import LowRank
from affetto.learners.kglm import fit_kglm
from pairwise_reference import judge, random_pairs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[list("abc"), [7, 5, 6]], ids=["text", "numbers"])
def X(rng, request):
    tracks = [f"t{number}" for number in range(40)] if "a" in request.param else 100 + rng.permutation(40)
    return pd.DataFrame(rng.normal(size=(40, 3)), tracks, request.param)


@pytest.fixture
def y(rng, X):
    return X @ [2, -1, 0] + 0.3 * rng.normal(size=len(X))


@pytest.fixture
def K(X):
    return np.exp(X @ X.T / 4)


@pytest.fixture
def pairs(rng, y):
    return judge(rng, y.to_numpy(), random_pairs(rng, len(y), 300))


@pytest.fixture
def groups(rng, X):
    return pd.Series(rng.integers(9, size=len(X)), X.index)


def turned(frame):
    return frame.iloc[:, ::-1]


@pytest.mark.parametrize(("kernel", "form"), [("linear", lambda X: X), ("precomputed", LowRank)])
def test_the_linear_model_matches_columns_and_groups(X, pairs, groups, kernel, form):
    plain = affetto.PairwiseKGLM(kernel=kernel).fit(form(X.to_numpy()), pairs, groups=groups.to_numpy())
    named = affetto.PairwiseKGLM(kernel=kernel).fit(form(X), pairs, groups=groups.iloc[::-1])
    assert_allclose(named.decision_function(form(turned(X))), plain.decision_function(X.to_numpy()))


def test_a_kernels_columns_are_matched_to_its_rows(K, y, pairs):
    rows, diagonal = K.to_numpy(), pd.Series(np.diag(K), K.index) + 1
    plain, named = affetto.PairwiseKGLM().fit(rows, pairs), affetto.PairwiseKGLM().fit(turned(K), pairs)
    assert_allclose(named.decision_function(turned(K)), plain.decision_function(rows), atol=1e-6)
    errors = named.standard_error(turned(K), diagonal.iloc[::-1])
    assert_allclose(errors, plain.standard_error(rows, diagonal.to_numpy()), atol=1e-6)
    scores = affetto.KernelRatings().fit(turned(K), y.iloc[::-1]).predict(K)
    assert_allclose(scores, affetto.KernelRatings().fit(rows, y.to_numpy()).predict(rows), atol=1e-6)


def test_pairs_weights_and_priors_are_matched(rng, K, y, pairs):
    weight = pd.Series(rng.uniform(size=len(pairs)), 1000 + np.arange(len(pairs)))
    table = pd.DataFrame({"Loser": pairs[:, 1], "Winner": pairs[:, 0]}, weight.index)
    expected = fit_kglm(K.to_numpy(), pairs, weight.to_numpy(), gamma=1, prior=y.to_numpy())
    assert_allclose(fit_kglm(K, table, weight.iloc[::-1], gamma=1, prior=y.iloc[::-1]), expected)
    assert affetto.next_pair(K, table, prior=y.iloc[::-1], seed=0) == affetto.next_pair(K, pairs, prior=y.array, seed=0)


@pytest.mark.parametrize(
    ("model", "form"),
    [(affetto.SVR(C="cv"), lambda X: X), (affetto.KNN(), lambda X: X), (affetto.KernelRatings(), LowRank)],
)
def test_regressors_match_columns_targets_and_groups(X, y, groups, model, form):
    rows = form(X.to_numpy())
    expected = model.fit(rows, y.to_numpy(), groups=groups.to_numpy()).predict(rows)
    assert_allclose(model.fit(form(X), y.iloc[::-1], groups=groups.iloc[::-1]).predict(form(turned(X))), expected)


def test_the_ccrf_matches_predictions_and_features(X, y):
    frames, targets = [X.iloc[:20], turned(X.iloc[20:])], np.split(y.to_numpy(), 2)
    arrays, others = np.split(X.to_numpy(), 2), list(map(turned, frames))
    expected = affetto.CCRF().fit(arrays, targets, arrays).predict(arrays, arrays)
    assert_allclose(affetto.CCRF().fit(frames, targets, frames).predict(others, others), expected, atol=1e-6)


def test_names_that_cannot_be_matched_are_refused(X, y, pairs):
    learner = affetto.PairwiseKGLM(kernel="linear").fit(X, pairs)
    with pytest.raises(ValueError, match=f'K_rows: no column is named "{X.columns[2]}"'):
        learner.decision_function(X.rename(columns={X.columns[2]: "other"}))
    with pytest.raises(ValueError, match=f'y: several rows are named "{X.index[0]}"'):
        affetto.SVR().fit(X, pd.concat([y, y.iloc[:1]]))


def test_rows_that_are_only_numbered_go_by_position_unless_that_is_in_doubt(X, y):
    numbered, expected = X.reset_index(drop=True), affetto.SVR().fit(X, y).coef_
    assert_allclose(affetto.SVR().fit(numbered, y).coef_, expected)
    shuffled = y.reset_index(drop=True).iloc[::-1]
    with pytest.raises(ValueError, match="names or positions"):
        affetto.SVR().fit(numbered, shuffled)
    assert_allclose(affetto.SVR().fit(numbered.rename_axis("id"), shuffled.rename_axis("id")).coef_, expected)
