"""Tracks' values without audio, and the errors of those and of the model's scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression

import affetto
from affetto.evaluation import comparisons, ratings
from affetto.evaluation.bradley_terry import bradley_terry
from affetto.learners.pairs import incidence
from listeners import rating_study
from replications import DESIGNS, Design, World, error_figures, track_figures


def alone(pairs, n_tracks):
    return bradley_terry(np.array(pairs), np.ones(len(pairs)), np.zeros(len(pairs), int), n_tracks)


def test_the_baseball_season_has_its_published_values(data):
    labels = affetto.read_labels(data / "baseball.csv")
    table = affetto.evaluate({"none": np.eye(7)}, labels, protocol="leave-one-excerpt-out").tables()["scores"]
    value = {t: x for t, m, x in zip(table["track"], table["model"], table["score"], strict=True) if m != "none"}
    teams = "Cleveland", "Boston", "New York", "Toronto", "Detroit", "Milwaukee"
    assert_allclose(
        [value[t] - value["Baltimore"] for t in teams], [0.684, 1.108, 1.248, 1.294, 1.436, 1.581], atol=5e-4
    )


def test_two_tracks_have_the_log_odds_and_its_error():
    found, notes = alone([[0, 1]] * 30 + [[1, 0]] * 10, 2)
    assert_allclose(found.value, np.log(3) * np.array([0.5, -0.5]), atol=1e-6)
    assert_allclose(found.error, np.sqrt(1 / 30 + 1 / 10) / 2, rtol=1e-5)
    assert not notes


def test_the_errors_are_those_of_refitting_without_each_listener(rng):
    task = World(rng, Design(8, 30, 28, True), 0.8).study()

    def refit(kept):
        X = incidence(task.pairs[kept], 8).toarray()
        fit = LogisticRegression(C=1e6, fit_intercept=False, tol=1e-9)
        return fit.fit(np.vstack([X, -X]), np.repeat([1, 0], len(X))).coef_[0]

    found, refits = task.without_audio()[1], np.array([refit(task.participant != p) for p in range(30)])
    assert_allclose(found.value, refit(task.participant >= 0), atol=1e-4)
    clustered = np.isfinite(found.freedom)
    assert clustered.sum() >= 6
    assert_allclose(found.error[clustered], np.sqrt(29 * refits.var(axis=0))[clustered], rtol=0.04)


def test_a_track_that_always_wins_stays_finite_and_parts_stay_apart():
    circle = [[3, 4]] * 3 + [[4, 3]]
    found, notes = alone([[0, 1], [0, 2]] * 5 + [[1, 2], [2, 1], *circle], 6)
    assert_allclose(found.part, [1, 1, 1, 2, 2, np.nan])
    assert_allclose(found.value[3:], [np.log(3) / 2, -np.log(3) / 2, np.nan], atol=1e-6)  # the prior leaves them alone
    assert 1 < found.value[0] < 4
    assert found.value[:3].sum() == pytest.approx(0)
    assert np.isfinite(found.error[:5]).all()
    assert ["2 parts" in notes[0], "never lose" in notes[1]] == [True, True]


def test_mean_ratings_have_students_interval(rng):
    labels, _ = rating_study(rng, ["honest"] * 6, n_tracks=12, answers=12)
    result = affetto.evaluate({"none": np.eye(12)}, labels, folds=2)
    means, given = result.without_audio["valence"], labels.singles.value[labels.singles.track == 3]
    assert (means.low[3], means.high[3]) == pytest.approx(stats.ttest_1samp(given, 0).confidence_interval())
    unnamed = affetto.evaluate({"none": np.eye(12)}, labels.values[:, 0], folds=2)
    assert unnamed.without_audio["score"].low == [None] * 12
    assert '"mean rating"' in unnamed.to_json()


def test_raters_who_share_no_track_do_not_make_the_scores_certain(rng):
    X = rng.normal(size=(60, 2))
    table = {"track": np.arange(60), "valence": X[:, 0] + rng.normal(size=60), "participant": np.arange(60) % 20}
    errors = affetto.evaluate({"linear": affetto.LowRank(X)}, table).scores["valence"].standard_error
    assert np.median(errors) == pytest.approx(np.sqrt(2.4 / 60), rel=0.4)  # as for least squares with unit noise


@pytest.mark.parametrize(("design", "module"), [("13, all 190 pairs", comparisons), ("13, all 40 ratings", ratings)])
def test_resampling_with_the_tuning_fixed_gives_much_the_same_where_that_is_steady(monkeypatch, design, module):
    world = World(np.random.default_rng(0), DESIGNS[design], 0.8)
    task = world.study()
    retuned = task.fit_all(world.model)
    monkeypatch.setattr(module, "MOST_RETUNED", 0)
    fixed = task.fit_all(world.model)
    assert_allclose(fixed.value, retuned.value)
    assert 0.6 < np.median(fixed.error / retuned.error) < 1.1


@pytest.mark.parametrize("design", ["13, all 190 pairs", "55, 40 different pairs", "13, all 40 ratings"])
def test_values_without_audio_cover_the_populations(design):
    covered, differ = track_figures(DESIGNS[design], worlds=4, replications=12)
    assert 0.93 <= covered <= 0.975
    assert 0.025 < differ < 0.08


def test_the_error_of_a_useless_model_is_covered_with_few_distinct_pairs():
    _, covered, _, claims = error_figures(DESIGNS["55, 40 shared pairs"], 0, runs=40)
    assert covered >= 0.9
    assert claims <= 0.05
