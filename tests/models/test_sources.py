import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto import Source
from affetto.datasets.categories import read_categories
from affetto.datasets.synthetic import compare, write_music
from affetto.files.table import Table
from affetto.models.views.blends import principal_axes
from affetto.models.views.corpus import Corpus

SPEC = "levels+pulse+degrees+intervals/mean:24"
PLACES = {"mood": ["Merry", "tense", "glum", "easy"], "valence": [1, -1, -1, 1], "arousal": [1, 1, -1, -1]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Four studies of 14 tracks: ratings from 1 to 9, ±1, comparisons and words. `new` is for testing."""
    root = tmp_path_factory.mktemp("sources")
    moods = {name: write_music(root / name, 14, seconds=2, seed=seed) for seed, name in enumerate(["a", "b", "c", "d"])}
    write_music(root / "new", 16, seconds=2, seed=9).write(root / "new.csv")
    for name, change in ("a", lambda x: 5 + 4 * x), ("b", np.sign):
        values = {dimension: change(moods[name][dimension]) for dimension in ("valence", "arousal")}
        Table({"track": moods[name]["track"], **values}).write(root / f"{name}.csv")
    compare(moods["c"], 60).write(root / "c.csv")
    words = np.array([["glum", "tense"], ["easy", "merry"]])[
        (moods["d"]["valence"] > 0).astype(int), (moods["d"]["arousal"] > 0).astype(int)
    ]
    Table({"track": moods["d"]["track"], "word": words}).write(root / "d.csv")
    Table({name: np.array(column) for name, column in PLACES.items()}).write(root / "places.csv")
    return root


def source(root, name, **options):
    return Source(root / name, root / f"{name}.csv", categories=PLACES if name == "d" else None, **options)


def agreement(root, model):
    scores, truth = model.score(root / "new"), affetto.read_labels(root / "new.csv").values
    return np.array([np.corrcoef(scores[name], truth[:, d])[0, 1] for d, name in enumerate(["valence", "arousal"])])


@pytest.fixture(scope="module")
def model(root):
    return affetto.train([source(root, name) for name in "cabd"], representation=SPEC)


def test_sources_of_every_kind_learn_together_on_the_scale_of_the_first_ratings(root, model, tmp_path):
    alone = affetto.train(root / "a", root / "a.csv", representation=SPEC)
    assert agreement(root, model).min() > 0.7 and agreement(root, model).sum() > agreement(root, alone).sum()
    scores, ratings = model.score(root / "a"), affetto.read_labels(root / "a.csv").values
    assert_allclose([scores["valence"].mean(), scores["arousal"].mean()], ratings.mean(axis=0), atol=1e-3)
    assert "mood" not in scores and 0.3 < scores["arousal_se"].mean() < ratings[:, 1].std()
    model.save(tmp_path / "model")
    assert_array_equal(affetto.load_model(tmp_path / "model").score(root / "a")["valence"], scores["valence"])


def test_the_command_makes_the_same_model(root, model, command, tmp_path):
    words = ["--source", root / "a", root / "a.csv", "weight=1", "--source", root / "b", root / "b.csv"]
    words += ["--source", root / "d", root / "d.csv", f"categories={root / 'places.csv'}", "column:category=word"]
    result = command("train", root / "c", root / "c.csv", *words, "--representation", SPEC, "-o", tmp_path / "model")
    assert result.status == 0, result.err
    assert_allclose(*(m.score(root / "new")["valence"] for m in (model, affetto.load_model(tmp_path / "model"))))


def test_a_file_that_two_sources_label_is_one_track_and_the_weight_settles_their_quarrel(root):
    ratings = affetto.read_labels(root / "a.csv")
    contrary = {"track": ratings.tracks, "arousal": -ratings.values[:, 1]}
    for weight, sign in (1e-3, 1), (1e3, -1):
        sources = [source(root, "a", weight=1 / weight), Source(root / "a", contrary, weight={"arousal": weight})]
        model = affetto.train(sources, representation="levels+pulse/mean:2+raw,levels/mean")
        assert model.about["tracks"] == 14
        assert sign * np.corrcoef(model.score(root / "a")["arousal"], ratings.values[:, 1])[0, 1] > 0.5


def test_unusable_audio_is_skipped_in_each_source(root, tmp_path):
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    skipped = []
    sources = [
        source(root, "b"),
        Source(tmp_path, {"track": ["broken", "absent"], "valence": [1, 2]}),
        source(root, "a"),
    ]
    model = affetto.train(sources, representation="levels/mean", on_skip=skipped.append)
    assert model.has_moods and model.about["tracks"] == 28
    assert "absent" in skipped[0] and "broken.wav" in skipped[-1]


def test_a_blend_counts_its_streams_alike_and_its_axes_keep_the_distances(root):
    specs = ["crest/mean", "levels/mean", "crest+levels+crest/mean", "crest+levels+crest/mean:13"]
    densities = Corpus(sorted((root / "a").iterdir()), specs).tracks.densities
    crest, levels, whole, reduced = (((b.mean[:, None] - b.mean) ** 2).sum(axis=2) for b in densities.values())
    assert_allclose(whole, 2 * crest / 13 + levels / 80, atol=1e-4)
    assert_allclose(reduced, whole, atol=1e-4)


def test_the_axes_ignore_what_encodings_change(rng):
    means, changes = rng.normal(size=(500, 400)) * np.r_[3, 2, np.full(398, 0.1)], np.eye(400)[:1]
    assert abs(principal_axes(means, 1, changes[:0])).argmax() == 0
    assert abs(principal_axes(means, 1, changes)).argmax() == 1


def test_copies_steady_the_scores(root, tmp_path, rng):
    for name in "a", "new":
        (tmp_path / name).mkdir()
        for path in (root / name).iterdir():
            samples, rate = soundfile.read(path)
            soundfile.write(tmp_path / name / f"{path.stem}.flac", samples + rng.normal(0, 0.002, len(samples)), rate)

    def change(**options):
        model = affetto.train([source(root, "a", **options)], representation=SPEC, densities=tmp_path / "densities")
        return abs(model.score(root / "new")["arousal"] - model.score(tmp_path / "new")["arousal"]).mean()

    assert change(copies=tmp_path / "a") < 0.7 * change()


def test_a_track_gets_the_mean_place_of_its_categories(root):
    table = {"note": ["x", "y", "z", "z"], "track": ["p", "q", "p", "r"], "tag": ["merry", "GLUM", "tense", ""]}
    ratings = read_categories(table, PLACES, None, root / "d")
    assert (ratings.tracks, ratings.values.tolist()) == (["p", "q"], [[0, 1], [-1, -1]])


@pytest.mark.parametrize(
    ("table", "places", "cause"),
    [
        (
            {"track": ["p", "q"], "tag": ["easy", "odd"]},
            PLACES,
            'row .: "odd" is not among the placed categories: merry',
        ),
        ({"track": ["p"], "tag": ["easy"]}, {"mood": ["easy", "Easy"], "valence": [1, 2]}, "has a place already"),
        ({"track": ["p"], "tag": ["easy"]}, {"mood": ["easy"], "valence": ["high"]}, "not a finite number"),
        ({"track": ["p"], "tag": ["easy"]}, {"mood": ["easy"]}, "needs a header and rows"),
    ],
)
def test_faulty_categories_are_refused(root, table, places, cause):
    with pytest.raises(ValueError, match=cause):
        read_categories(table, places, None, root / "d")


def test_what_cannot_be_joined_is_refused(root, command):
    both, tracks = [source(root, "a"), source(root, "b")], affetto.read_labels(root / "a.csv").tracks
    curves = {"track": tracks[:1] * 2, "time": [0, 0.5], "valence": [0, 1]}
    for arguments, options, cause in [
        ([root / "a"], {}, "no labels"),
        ([[]], {}, "list of affetto.Source"),
        ([both, root / "a.csv"], {}, "belong in each Source"),
        ([both], {"gamma": 1}, "gamma is for one source"),
        ([both], {"start_from": "bundled"}, "only one source"),
        ([both], {"representation": "levels+pulse/dar:2"}, "only means can be blended"),
        ([both], {"representation": "levels+lyrics/mean"}, "no such stream"),
        ([[*both, Source(root / "a", curves)]], {}, "curves"),
        ([[Source(root / "a", {"track": tracks, "valence": [3] * 14}), *both]], {}, 'sets the scale of "valence"'),
        ([[source(root, "a", weight={"fun": 2})]], {}, 'weight for "fun"'),
        ([[source(root, "a", copies=root / "b")]], {}, "no audio file there has the name"),
    ]:
        with pytest.raises(ValueError, match=cause):
            affetto.train(*arguments, **options)
    with pytest.warns(UserWarning, match="no other source has fun"):
        affetto.train([*both, Source(root / "a", {"track": tracks, "fun": range(14)})], representation="levels/mean")
    for words, cause in [
        ([root / "b"], "name its table"),
        ([root / "b", root / "b.csv", "weight=much"], "must be a number"),
        ([root / "b", root / "b.csv", "weight=0"], "the weight of"),
        ([root / "b", root / "b.csv", "-o", root / "b.csv", "--force"], "b.csv"),
    ]:
        output = [] if "-o" in words else ["-o", root / "model"]
        result = command("train", root / "a", root / "a.csv", *output, "--source", *words)
        assert result.status == 2 and cause in result.err


def test_a_participant_is_excluded_from_the_source_that_has_them(root):
    ratings = affetto.read_labels(root / "b.csv")
    arousal = ratings.values[:, 1]
    table = {"track": ratings.tracks * 2, "participant": np.repeat(["p1", "p2"], 14), "arousal": [*arousal, *-arousal]}

    def scores(labels, **options):
        sources = [source(root, "a"), Source(root / "b", labels)]
        return affetto.train(sources, representation="levels/mean+raw,pulse/mean", **options).score(root / "new")

    assert_allclose(
        scores(table, exclude="p2")["arousal"], scores({"track": ratings.tracks, "arousal": arousal})["arousal"]
    )
    with pytest.raises(ValueError, match='no source has a participant "p3"'):
        scores(table, exclude="p3")
