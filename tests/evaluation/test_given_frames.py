"""Kernels, ratings and groups that come as data frames."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto import LowRank
from affetto.evaluation.candidates import Candidates


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(40, 3)), [f"t{number}" for number in range(40)])


@pytest.fixture
def y(rng, X):
    return X @ [2, -1, 0] + 0.3 * rng.normal(size=len(X))


@pytest.fixture
def table(tmp_path, y):
    y.rename_axis("track").rename("score").to_csv(tmp_path / "ratings.csv")
    return tmp_path / "ratings.csv"


def scores(model, labels, **options):
    result = affetto.evaluate({"model": model}, labels, **options)
    return [result.study("score")["model"].error, *result.scores["score"].score]


def test_kernels_and_groups_are_matched_to_the_labels_by_name(rng, X, y, table):
    groups = pd.Series(rng.integers(10, size=len(X)), X.index)
    expected = scores(LowRank(X.to_numpy()), y.to_numpy(), groups=groups.to_numpy())
    more = pd.concat([X, X.add_suffix("-unrated", axis=0)]).sample(frac=1, random_state=0)
    K = (more @ more.T).iloc[:, ::-1]
    for model in (LowRank(more), K, {"only": K}, lambda: Candidates({"only": K})):
        for labels in (table, y):
            assert_allclose(scores(model, labels, groups=groups.iloc[::-1]), expected, atol=1e-6)


def test_frames_that_cannot_be_matched_are_refused(X, y, table):
    with pytest.raises(ValueError, match='model a: no row is named "t0"'):
        affetto.evaluate({"a": LowRank(X.add_suffix(".wav", axis=0))}, table)
    with pytest.raises(ValueError, match="model b: its tracks are in another order"):
        affetto.evaluate({"a": LowRank(X), "b": LowRank(X.iloc[::-1])}, y.to_numpy())


def test_a_duration_in_milliseconds_does_not_hide_the_other_features(X, y):
    assert scores(LowRank(X * [1, 1, 6e4]), y)[0] < 0.1
