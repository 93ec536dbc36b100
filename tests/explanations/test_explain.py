import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import affetto
from affetto.audio.decode import RATE
from affetto.audio.streams import STREAMS
from affetto.explanations.measuring import hear, measure
from affetto.explanations.properties import PROPERTIES, formulas_for
from affetto.reports.explanations import cells
from tunes import tune

STORED = Path(__file__).parents[1] / "models" / "stored"
VARIED = "mode", "tempo", "pulse", "brightness", "attack"
COUNT = 16


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Gives tunes that differ in one property, and at random in their keys and melodies; and the amount in each."""

    @cache
    def make(name):
        rng, folder = np.random.default_rng(VARIED.index(name)), tmp_path_factory.mktemp(name)
        amounts = rng.permutation(np.linspace(0, 1, COUNT)).round(0 if name == "mode" else 2)
        names = [f"tune{number:02}" for number in range(COUNT)]
        for track, amount in zip(names, amounts, strict=True):
            soundfile.write(folder / f"{track}.wav", tune(rng, **{name: amount}), RATE)
        least, most = (folder / f"{names[index]}.wav" for index in (amounts.argmin(), amounts.argmax()))
        ratings = {"track": names, "up": amounts, "down": -amounts}
        return SimpleNamespace(folder=folder, ratings=ratings, least=least, most=most)

    return make


def comparisons(tunes, dimension, sign):
    order = np.array(tunes.ratings["track"])[np.argsort(-sign * tunes.ratings["up"])]
    winner, loser = (order[side] for side in np.triu_indices(COUNT, 2))
    return {"winner": winner, "loser": loser, "dimension": [dimension] * len(winner)}


def leading(account):
    return account.factors[0].property, np.sign(account.factors[0].slope)


def changes(explanation, dimension):
    return {each.property: each.change for each in explanation.track.accounts[dimension].contributions}


@pytest.mark.parametrize("representation", ["combined", "mood"])
@pytest.mark.parametrize("name", VARIED)
def test_the_one_property_that_was_varied_is_named_with_its_sign(varied, name, representation):
    tunes = varied(name)
    model = affetto.train(tunes.folder, tunes.ratings, representation=representation)
    for song, side in (tunes.most, 1), (tunes.least, -1):
        found = affetto.explain(song, model=model)
        for dimension, sign in ("up", 1), ("down", -1):
            assert leading(found.accounts[dimension]) == (name, sign)
            first = found.track.accounts[dimension].contributions[0]
            assert (first.property, np.sign(first.steps), np.sign(first.change)) == (name, side, side * sign)


@pytest.mark.parametrize(
    ("name", "dimension"), [("mode", "valence"), ("pulse", "valence"), ("tempo", "arousal"), ("brightness", "arousal")]
)
def test_the_bundled_model_tells_two_tunes_apart_by_what_differs(varied, name, dimension):
    less, more = (changes(affetto.explain(song), dimension) for song in (varied(name).least, varied(name).most))
    assert max(PROPERTIES, key=lambda each: more[each] - less[each]) == name


def test_a_tracks_account_adds_up_to_the_score_of_score(varied):
    song = varied("mode").most
    found, table = affetto.explain(song), affetto.score(song, cache=False)
    assert found.track.mood == table["mood"][0]
    for name, account in found.track.accounts.items():
        total = found.accounts[name].typical + sum(changes(found, name).values()) + account.unexplained
        assert total == pytest.approx(account.score) == pytest.approx(table[name][0], abs=1e-5)
        assert found.accounts[name].coverage > 0.6


@pytest.mark.parametrize("kind", ["comparisons", "ratings"])
def test_an_adjusted_dimension_is_explained_on_the_listeners_tracks_and_the_other_as_before(varied, kind):
    tunes = varied("attack")
    ratings = {"track": tunes.ratings["track"], "valence": tunes.ratings["down"] + 0.5}
    labels = ratings if kind == "ratings" else comparisons(tunes, "valence", -1)
    accounts = affetto.explain(model=affetto.train(tunes.folder, labels, start_from="bundled")).accounts
    assert leading(accounts["valence"]) == ("attack", -1)
    assert accounts["valence"].fitted_to == f"{COUNT} windows of the tracks it was adjusted on"
    assert cells(accounts["arousal"]) == cells(affetto.explain().accounts["arousal"])


def test_a_model_of_timbre_is_refused_alone_and_explained_among_music(varied, command, tmp_path):
    tunes, path = varied("brightness"), tmp_path / "dar.affetto"
    affetto.train(tunes.folder, tunes.ratings, representation="dar:10").save(path)
    refused = command("explain", tunes.most, "--model", path)
    assert (refused.status, refused.out) == (2, "")
    assert all(words in refused.err for words in ("dar.affetto", "dar:10", "--among"))
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    done = command("explain", "--among", tunes.folder, "--among", tmp_path, tunes.most, "--model", path, "--json")
    assert (done.status, "broken.wav" in done.err) == (1, True)
    first = json.loads(done.out)["accounts"]["down"]["factors"][0]
    assert (first["property"], first["higher_when"]) == ("brightness", "darker")


def test_a_model_of_few_streams_says_what_it_cannot_measure(varied):
    tunes = varied("mode")
    found = affetto.explain(model=affetto.train(tunes.folder, tunes.ratings, representation="key/mean,dar:2"))
    assert [factor.property for factor in found.accounts["up"].factors] == ["mode"]
    assert "tempo, pulse, attack" in found.notes[0]


def test_the_properties_read_from_a_blend_are_those_of_the_audio(data):
    front_end, formulas = affetto.load_model().front_end, formulas_for(STREAMS)
    heard = [hear(front_end, formulas, path) for path in sorted((data / "quadrants" / "excerpts").iterdir())[::30]]
    read = [measure(front_end, track) for track, _ in heard]
    for name in PROPERTIES:
        errors = [own[name][0] - values[name] for own, (_, values) in zip(read, heard, strict=True)]
        assert np.sqrt(np.mean(np.square(errors))) < 0.35, name


@pytest.mark.parametrize("protocol", ["unseen-tracks", "leave-one-excerpt-out"])
def test_an_evaluation_explains_its_best_model(varied, protocol, tmp_path):
    tunes = varied("tempo")
    result = affetto.evaluate(tunes.folder, comparisons(tunes, "<calm>", -1), protocol=protocol, folds=3)
    assert leading(result.explanation.accounts["<calm>"]) == ("tempo", -1)
    assert result.tables()["properties"]["property"][0] == "tempo"
    assert json.loads(result.to_json())["explanation"]["accounts"]["<calm>"]["coverage"] > 0.5
    result.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(words in page for words in ("tempo: slower", "&lt;calm&gt;: the account covers"))


def test_an_evaluation_explains_any_model_if_one_measures_the_properties(varied):
    tunes = varied("brightness")
    ratings = {"track": tunes.ratings["track"], "arousal": tunes.ratings["down"]}
    alone = affetto.evaluate(tunes.folder, ratings, representations="mean").explanation
    assert (alone.accounts, "--representation combined" in alone.notes[0]) == ({}, True)
    account = affetto.evaluate(tunes.folder, ratings, representations="mean", model="bundled").explanation.accounts[
        "arousal"
    ]
    assert (leading(account), "as mean scored them" in account.fitted_to) == (("brightness", -1), True)


def test_stored_models_of_format_1_are_explained(command):
    song = min((STORED / "audio").iterdir())
    done = command("explain", song, "--model", STORED / "score-continuous.affetto")
    assert done.status == 0
    assert all(words in done.out for words in ("the account covers", "unexplained", "only 6 pieces"))


def test_the_command_prints_a_table_for_each_dimension(command):
    done = command("explain")
    assert (done.status, done.err, done.out.count("the account covers")) == (0, "", 2)
    assert all(words in done.out for words in ("mode: more major", "tempo: faster"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.wav"], "missing.wav"),
        ([STORED], "is a folder"),
        ([STORED / "score-latent.json"], "score-latent.json"),
        (["--model", STORED / "curve-default.affetto"], "is a model of curves"),
        (["--model", STORED / "score-latent.affetto"], "--among"),
        (["--among", STORED / "tables"], "at least 5 usable tracks"),
    ],
)
def test_what_cannot_be_explained_is_refused_with_its_cause(command, arguments, message):
    done = command("explain", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
