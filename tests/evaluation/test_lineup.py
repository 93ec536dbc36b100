"""Stored models, the user's features, windows, and the tidy tables."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto.datasets.features import read_features
from affetto.datasets.synthetic import compare
from pairwise_reference import eigen_features, problem, reference_scores


@pytest.fixture
def evaluate(command, tmp_path, monkeypatch):
    """Run the command with `--tables`, and give its result with the tables as data frames."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = command("evaluate", *arguments, "--tables", "out")
        vars(result).update({path.stem: pd.read_csv(path) for path in tmp_path.glob("out/*.csv")})
        return result

    return run


@pytest.mark.parametrize("bundled", [True, False])
def test_a_stored_model_alone_is_tested_on_every_comparison(music, evaluate, bundled):
    compare(music.truth, 60).write("pairs.csv")
    model = "bundled" if bundled else music.model
    result = evaluate(music.new, "pairs.csv", "--model", model, "--report", "report.html")
    scores = pd.DataFrame(affetto.load_model(model).score(music.new)).set_index("track")
    assert result.status == 0
    assert "trained on" not in result.out
    assert set(result.results.model) == {"bundled" if bundled else "dar.affetto", "baseline"}
    for dimension, pairs in pd.read_csv("pairs.csv").groupby("dimension"):
        row, own = result.results[result.results.dimension == dimension].iloc[0], scores[dimension]
        margin = own[pairs.winner].to_numpy() - own[pairs.loser].to_numpy()
        assert (row.error, row.tested) == (pytest.approx(np.mean(1 - np.sign(margin)) / 2), len(pairs))
        predicted = result.predictions[result.predictions.dimension == dimension]
        assert_allclose(predicted.predicted, own[predicted.track], atol=1e-4)


def test_a_stored_model_shares_the_folds_of_trained_ones_and_its_training_tracks_are_noticed(music, evaluate):
    options = "--representation", "mean", "--fractions", "50,100", "--repetitions", "1", "--report", "report.html"
    result = evaluate(music.audio, music.pairs, "--model", music.model, *options)
    assert "dar.affetto was trained on at least 30 of these tracks" in result.out
    assert result.results.groupby("dimension").tested.nunique().tolist() == [1, 1]
    assert result.predictions.groupby(["dimension", "track"]).fold.agg(["nunique", "size"]).eq([1, 2]).all(axis=None)
    assert len(result.contrasts) == 2


def test_ratings_on_another_scale_get_a_correlation_and_other_dimensions_are_named(music, evaluate):
    table = pd.DataFrame(music.truth)[["track", "valence"]].assign(valence=lambda t: 5 + 4 * t.valence)
    table.assign(tension=table.valence).to_csv("ratings.csv", index=False)
    result = evaluate(music.new, "ratings.csv", "--model", music.model)
    row = result.results.iloc[0]
    assert (result.status, 'dimension "tension"' in result.err, row.tested) == (1, True, 66)
    assert np.isnan(row.r_squared)
    assert row.correlation == pytest.approx(result.predictions.predicted.corr(result.predictions.observed), abs=1e-5)
    with pytest.raises(ValueError, match="--column valence=NAME"):
        affetto.evaluate(music.new, table.rename(columns={"valence": "liking"}), model=affetto.load_model(music.model))


def test_the_bundled_model_is_tested_on_curves(music, evaluate):
    curves = pd.DataFrame(affetto.load_model().curve(music.new)).drop(columns="path").query("time > 0.5")
    curves.assign(valence=curves.valence + 0.25).sample(frac=1, random_state=0).to_csv("curves.csv", index=False)
    result = evaluate(music.new, "curves.csv", "--model", "bundled")
    assert result.results.model.tolist() == ["bundled", "constant", "ramp"] * 2
    assert_allclose(result.results.query("model == 'bundled'").error, [0.25, 0], atol=1e-5)
    assert len(result.predictions) == 6 * len(curves)
    labels = affetto.read_labels("curves.csv")
    text = str(affetto.evaluate_curves([music.new / f"{name}.wav" for name in labels.tracks], labels, model="bundled"))
    assert text.startswith("No training for bundled") and "unseen" not in text.lower()


def test_features_are_joined_by_name_and_compared_alone_and_combined(music, evaluate, rng):
    # These ratings have nothing to do with the sound, so only the features can tell them.
    table = pd.DataFrame({"track": pd.read_csv(music.ratings).track, "secret": rng.normal(size=30)})
    table.to_csv("ratings.csv", index=False)
    features = pd.DataFrame({"track": table.track + ".wav", "x": 1e200 * table.secret, "y": 7.0, "genre": "pop"})
    pd.concat([features[1:], features[:1].assign(track="unlabelled")]).sample(frac=1, random_state=0).to_csv("x.csv")
    result = evaluate(music.audio, "ratings.csv", "--features", "x.csv", "--representation", "dar:2")
    error = result.results.set_index("model").error
    assert error.index.tolist() == ["dar:2", "features", "dar:2+features", "baseline"]
    assert max(error["features"], error["dar:2+features"]) < 0.12 < 0.3 < error["dar:2"]
    assert (result.status, f"{table.track[0]}.wav: has no row in x.csv" in result.err) == (1, True)
    assert len(result.predictions) == 3 * 29


def test_features_need_no_audio(rng):
    table = pd.DataFrame({"track": [f"t{i}" for i in range(40)], "x": rng.normal(size=40)})
    result = affetto.evaluate({}, table.rename(columns={"x": "valence"}), features=table[::-1])
    assert result.study()["features"].r_squared > 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("track,x\na,1\nb,\n", "row 3: x has no value"),
        ("track,x\na,1\nb,inf\n", 'row 3: x is "inf"'),
        ("track,x\na,1\nb,2\na,3\n", "row 4: a has other features in row 2"),
        ("track,x\nc,1\n", "none of its tracks"),
        ("track,x\na,1\nb,1\n", "the same features"),
        ("track,index\na,0\nb,1\n", "no column of numbers"),
        ("track,x\n", "rows under it"),
    ],
)
def test_a_bad_table_of_features_is_refused(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_features(tmp_path / "x.csv", ["a", "b"])


def test_raw_and_shaped_kernels_each_get_their_usual_window(music, monkeypatch):
    monkeypatch.setattr("affetto.models.views.recipe.USUAL_WINDOW", 1.0)  # so that these short tracks have several

    def scores(specs, window=None):
        result = affetto.evaluate(music.audio, music.ratings, representations=specs, window=window, folds=2)
        return result.held_out["valence"].predicted

    both = scores(["dar:2", "dar:2+raw"])
    assert_allclose(both["dar:2"], scores("dar:2", 1)["dar:2"])
    assert_allclose(both["dar:2+raw"], scores("dar:2+raw", "whole")["dar:2+raw"])
    assert not np.allclose(both["dar:2+raw"], scores("dar:2+raw", 1)["dar:2+raw"], atol=1e-3)


@pytest.mark.parametrize("protocol", ["unseen-tracks", "leave-one-excerpt-out"])
def test_predictions_come_from_the_fit_without_their_fold(rng, protocol):
    K, pairs, _ = problem(rng, 15, 120)
    result = affetto.evaluate({"model": K}, pairs, protocol=protocol, folds=3, splits=2)
    table, choices = pd.DataFrame(result.tables()["predictions"]), result.study()["model"].choices
    unseen = protocol == "unseen-tracks"
    assert len(table) == (30 if unseen else 15)
    for number, (_, fold) in enumerate(table.groupby(["split", "fold"])):
        held = np.isin(np.arange(15), fold.track.astype(int))
        scores = reference_scores(
            eigen_features(K), pairs[~held[pairs].any(axis=1)], None, choices[number * unseen]["gamma"]
        )
        assert_allclose(fold.predicted, scores[held] - scores[~held | (not unseen)].mean(), atol=2e-3)


def test_the_tables_hold_the_figures_and_replace_only_their_own_kind(music, evaluate, tmp_path):
    line = music.audio, music.ratings, "--representation", "dar:2", "--window", "2", "--json"
    evaluate(*line)
    result = evaluate(*line)
    content = json.loads(result.out)
    row = content["studies"][0]["models"][0]
    assert result.results.loc[0, ["error", "low", "high"]].tolist() == pytest.approx([row["error"], *row["interval"]])
    assert "--window 2 " in content["source"]["command"]
    assert (len(result.participants), "flag" in result.participants) == (0, True)

    (tmp_path / "out/participants.csv").write_text("participant,age\np,31\n")
    refused = evaluate(*line)
    assert (refused.status, refused.out, refused.participants.age[0]) == (2, "", 31)
    assert "age" not in evaluate(*line, "--force").participants
