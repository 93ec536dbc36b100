from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import affetto
from affetto.cli import main
from affetto.datasets.kinds import Ratings
from affetto.datasets.synthetic import compare, write_music
from affetto.files.table import Table
from affetto.learners.active import Belief
from affetto.models.moods import mood_words
from affetto.models.scores import adapting, correcting
from affetto.models.scores.adjustment import scores_and_rows
from affetto.models.views.corpus import Corpus
from affetto.web.annotate.guide import Guide
from audio_files import write


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("adapting")


@pytest.fixture(scope="module")
def base(root):
    write_music(root / "old", 24, seconds=2).write(root / "ratings.csv")
    model = affetto.train(root / "old", root / "ratings.csv", representation="gaussian-diag,pulse/mean,chords/mean")
    model.save(root / "base.affetto")
    return model


@pytest.fixture(scope="module")
def moods(root):
    """A listener for whom the calm is positive."""
    moods = write_music(root / "new", 16, seconds=2, seed=1)
    taste = Table({"track": moods["track"], "valence": -moods["arousal"], "arousal": moods["valence"]})
    rows = compare(taste, 50)
    names = np.where(rows["dimension"] == "valence", "valence", "liking")
    Table({"winner": rows["winner"], "loser": rows["loser"], "dimension": names}).write(root / "pairs.csv")
    return moods


@pytest.fixture(scope="module")
def adapted(root, base, moods):
    options = ["--start-from", root / "base.affetto", "-o", root / "mine.affetto"]
    assert main(list(map(str, ["train", root / "new", root / "pairs.csv", *options]))) == 0
    return affetto.load_model(root / "mine.affetto")


def test_answers_adjust_their_dimensions_and_leave_the_others(root, base, moods, adapted):
    before, after = base.score(root / "new"), adapted.score(root / "new")
    assert adapted.dimensions == ["valence", "arousal", "liking"]
    assert np.corrcoef(after["valence"], -moods["arousal"])[0, 1] > 0.8
    assert np.corrcoef(after["liking"], moods["valence"])[0, 1] > 0.8
    assert after["liking"].mean() == pytest.approx(0, abs=1e-4)
    for column in ("arousal", "arousal_se"):
        assert after[column] == pytest.approx(before[column], abs=1e-5)
    assert 0 < after["valence_se"].mean() < adapted.score(root / "old")["valence_se"].mean()


def test_an_adjusted_dimension_keeps_the_bases_scale(base, adapted):
    landmarks, weights = base.landmarks.as_tracks(), base.heads["valence"].weights
    before, after = (scores_and_rows(model, weights, landmarks)[0][:, 0] for model in (base, adapted))
    assert (after.mean(), after.std()) == pytest.approx((before.mean(), before.std()), abs=1e-4)
    assert adapted.heads["valence"].scale == base.heads["valence"].scale


@pytest.mark.parametrize("name", ["valence", "liking"])
def test_the_flat_model_is_the_optimum_of_the_stated_problem(root, base, moods, adapted, name):
    labels = affetto.read_labels(root / "pairs.csv")
    tracks = Corpus([root / "new" / f"{track}.wav" for track in labels.tracks], front_end=base.front_end).tracks
    weights = adapted.heads[name].weights
    scores, rows = scores_and_rows(adapted, weights, tracks)
    old = scores_and_rows(base, weights, base.landmarks.as_tracks())[0]
    z = (scores_and_rows(base, weights, tracks)[0] - old.mean(axis=0)) / old.std(axis=0)
    root_kernel = np.linalg.cholesky(rows[:, len(base.landmarks) :] + adapting._LINEAR**2 * z @ z.T)
    prior = adapting.SLOPE * z[:, 0] * (name == "valence")

    def objective(w):
        margins = (prior + root_kernel @ w)[labels.of(name).pairs] @ [1, -1]
        return np.logaddexp(0, -margins).sum() + adapting.GAMMA * w @ w

    expected = prior + root_kernel @ minimize(objective, np.zeros(len(z))).x
    found = scores[:, adapted.dimensions.index(name)]
    if name == "valence":
        found *= expected.std() / found.std()
    assert found - found.mean() == pytest.approx(expected - expected.mean(), abs=5e-3)


@pytest.mark.parametrize("name", ["valence", "arousal"])
@pytest.mark.parametrize(("count", "most"), [(1, 0.1), (2, 0.15), (5, 0.25)])
def test_a_few_contrary_answers_make_a_small_change(root, base, moods, name, count, most):
    before = base.score(root / "new")
    order = before["track"][before[name].argsort()]
    answers = {"winner": order[:count], "loser": order[::-1][:count], "dimension": np.array([name] * count)}
    Table(answers).write(root / "contrary.csv")
    after = affetto.train(root / "new", root / "contrary.csv", start_from=base).score(root / "new")
    assert 0 < np.std(after[name] - before[name]) < most * before[name].std()


def test_answers_about_one_track_move_that_track_in_the_model_and_on_the_page(root, base, moods):
    before = base.score(root / "new")
    order = before["arousal"].argsort()
    pairs = np.column_stack([order[[0] * 4], order[-4:]])
    winner, loser = before["track"][pairs.T]
    Table({"winner": winner, "loser": loser, "dimension": np.array(["arousal"] * 4)}).write(root / "one-track.csv")
    after = affetto.train(root / "new", root / "one-track.csv", start_from=base).score(root / "new")["arousal"]
    moved = (after - before["arousal"])[order] / before["arousal"].std()
    assert moved[0] > 1 and np.median(np.abs(moved[1:])) < 0.15

    guide = Guide(base)
    kernel, prior = guide.problem("arousal", guide.measure(Corpus(before["path"], front_end=base.front_end).tracks))
    fitted = Belief(kernel, pairs, np.ones(4), prior, adapting.GAMMA).scores
    assert np.corrcoef(guide.trusted("arousal", prior, fitted, pairs, np.ones(4)), after)[0, 1] > 0.97


def test_one_contrary_answer_leaves_real_music_its_spread_and_its_words(data, tmp_path):
    files = sorted((data / "soundtracks" / "excerpts").iterdir())[::12]
    before = affetto.load_model().score(files)
    ends = [before["arousal"].argmin(), before["arousal"].argmax()]
    (tmp_path / "one.csv").write_text("winner,loser,dimension\n{},{},arousal\n".format(*before["track"][ends]))
    after = affetto.train(files[0].parent, tmp_path / "one.csv", start_from="bundled").score(files)
    assert np.ptp(after["arousal"][ends]) < np.ptp(before["arousal"][ends])
    assert after["arousal"].std() > 0.9 * before["arousal"].std()
    assert np.mean(after["mood"] == before["mood"]) >= 0.9


def test_a_model_corrected_by_ratings_is_the_stated_gaussian_process(root, base, moods):
    rated, ratings = [3, 7, 8], np.array([0.9, -0.9, 0.0])
    tracks = Corpus(sorted((root / "new").iterdir()), front_end=base.front_end).tracks
    model = correcting.correct(base, tracks.take(rated), Ratings(["a", "b", "c"], ["arousal"], ratings[:, None]))
    weights, anchors = base.heads["arousal"].weights, len(base.landmarks)
    gram = scores_and_rows(model, weights, model.landmarks.as_tracks())[1].astype(float)
    (after, rows), before = scores_and_rows(model, weights, tracks), scores_and_rows(base, weights, tracks)[0]

    loose = weights.sum() * anchors / correcting.ANCHORS * (1 + len(rated) / correcting.LOOSENING)
    held, between = gram[:anchors, :anchors] + loose * np.eye(anchors), gram[:anchors, anchors:]
    free = (gram[anchors:, anchors:] - between.T @ np.linalg.solve(held, between)).diagonal()
    noise = np.append(np.full(anchors, loose), correcting.RATING_NOISE * free)
    seen = np.append(np.zeros(anchors), ratings - before[rated, 1])
    assert after[:, 1] == pytest.approx(before[:, 1] + rows @ np.linalg.solve(gram + np.diag(noise), seen), abs=2e-3)
    assert after[:, 0] == pytest.approx(before[:, 0], abs=1e-5)
    assert after[rated, 1] == pytest.approx(ratings, abs=1e-4)
    assert model.predict(tracks)[1] == pytest.approx(base.predict(tracks)[1], abs=1e-5)


def test_ratings_teach_a_new_dimension_on_their_own_scale(root, base, moods):
    labels = {"track": moods["track"][:12], "drive": 5 + 4 * moods["arousal"][:12]}
    affetto.train(root / "new", labels, start_from=base).save(root / "drive.affetto")
    scores = affetto.load_model(root / "drive.affetto").score(root / "new")
    assert np.abs(scores["drive"] - 5 - 4 * moods["arousal"])[12:].mean() < 1 and (scores["drive_se"] > 0).all()


def test_one_rating_moves_its_track_and_its_twins_and_not_a_library_of_one_style(tmp_path):
    names = write_music(tmp_path, 20, seconds=4, seed=2)["track"]
    samples = affetto.load(tmp_path / f"{names[0]}.wav")
    for suffix in "flac", "mp3", "ogg":
        write(tmp_path / f"twin.{suffix}", samples[500:])
    before = affetto.score(tmp_path)
    (tmp_path / "broken.mp3").write_text("no label names this")
    rating = -0.6 * np.sign(before["arousal"][0])
    model = affetto.train(
        tmp_path, {"track": names[:1], "arousal": [rating]}, start_from="bundled", on_skip=pytest.fail
    )
    after = model.score(tmp_path)
    share = (after["arousal"] - before["arousal"]) / (rating - before["arousal"][0])
    assert abs(share[0] - 1) < 1e-4 and (share[20:] > 0.4).all() and np.median(np.abs(share[1:20])) < 0.02
    assert after["valence"] == pytest.approx(before["valence"], abs=2e-3)


def test_a_few_contrary_ratings_leave_the_rest_of_real_music_its_place_and_its_words(data):
    model, files = affetto.load_model(), sorted((data / "soundtracks" / "excerpts").iterdir())[::12]
    tracks = Corpus(files, front_end=model.front_end).tracks
    before = model.predict(tracks)[0]
    rated, rest = np.split(np.argsort(-np.hypot(*before.T)), [3])
    labels = {"track": [files[i].name for i in rated], "valence": -before[rated, 0], "arousal": -before[rated, 1]}
    after = affetto.train(files[0].parent, labels, start_from=model).predict(tracks)[0]
    assert after[rated] == pytest.approx(-before[rated], abs=0.15)
    assert (np.median(np.abs(after - before)[rest], axis=0) < 0.15 * before.std(axis=0)).all()
    assert np.mean(mood_words(*after[rest].T) == mood_words(*before[rest].T)) >= 0.8


def test_an_adapted_model_adapts_again_and_keeps_its_curves(root, adapted):
    (root / "one.csv").write_text("winner,loser\ntune-1-000,tune-1-001\n")
    start = replace(adapted, curves=lambda: None)
    again = affetto.train(root / "new", root / "one.csv", start_from=start, landmarks=1)
    assert again.curves is start.curves and len(again.landmarks) == len(adapted.landmarks) + 1
    scores = again.score(root / "new")
    assert scores["score"][0] > scores["score"][1]
    assert scores["liking"] == pytest.approx(adapted.score(root / "new")["liking"], abs=1e-5)


def test_what_cannot_adjust_a_model_is_refused(root, base, moods, command):
    (root / "clash.csv").write_text("winner,loser,dimension\ntune-1-000,tune-1-001,arousal_se\n")
    (root / "curves.csv").write_text("track,time,valence\ntune-1-000,0,0.1\ntune-1-000,0.5,0.2\n")
    (root / "nine-points.csv").write_text("track,valence\ntune-1-000,1\ntune-1-001,7\n")
    (root / "lone.csv").write_text("track,liking\ntune-1-000,1\n")
    for labels, options, cause in [
        ("curves.csv", [], "these labels are curves"),
        ("nine-points.csv", [], 'row 3: the valence of "tune-1-001" is 7, but'),
        ("lone.csv", [], '"liking" needs ratings for at least 2'),
        ("lone.csv", ["--gamma", "1"], "gamma is for comparisons"),
        ("clash.csv", [], "cannot be named"),
        ("pairs.csv", ["--representation", "dar:10"], "one or the other"),
        ("pairs.csv", ["-o", root / "base.affetto"], "will not be replaced"),
    ]:
        usual = ["--start-from", root / "base.affetto", *([] if "-o" in options else ["-o", root / "x"])]
        result = command("train", root / "new", root / labels, *usual, *options)
        assert result.status == 2 and cause in result.err
