"""Playlists that keep their style: like a song, along a way, shuffled, and calm throughout."""

import csv
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto.files.table import Table
from affetto.library.neighbours import REACH, Search
from affetto.library.requests import chosen, more_like, nearest
from affetto.library.scanning import scan
from affetto.library.selection import Limits
from affetto.library.tracks import Library, Tags, Track, track_table
from affetto.models.moods import NOT_MUSIC, mood_words
from audio_files import write


@pytest.fixture
def made_up(rng, tmp_path):
    """900 tracks of 2 to 6 minutes, in six genres that have a style each and all moods. The first is not music."""
    scores = dict(zip(("valence", "arousal"), rng.uniform(-0.7, 0.7, (2, 900)), strict=True))
    genres = np.arange(900) % 6
    styles = (20 * rng.normal(size=(6, 64))[genres] + 20 * rng.normal(size=(900, 64))).round().astype(np.int8)
    tags = [Tags(f"Artist {i % 180}", str(i), str(genres[i]), rng.uniform(120, 360)) for i in range(900)]
    tracks = [Track(tmp_path / f"{i}.mp3", each, rng.bytes(12).hex(), "") for i, each in enumerate(tags)]
    columns = scores | {f"{name}_se": np.zeros(900) for name in scores}
    columns["mood"] = np.where(np.arange(900), mood_words(*scores.values()), NOT_MUSIC)
    return Library(tracks, Table(track_table(tracks, columns)), {"style": styles, "peak": scores["arousal"].copy()})


@pytest.fixture
def search(made_up):
    """A search in which "all" names those tracks, and a path names one."""

    def scanned(paths):
        return made_up if paths == "all" else made_up.take([int(Path(paths).stem)])

    return Search(scanned, ["valence", "arousal"], True, None, lambda track: -1)


@pytest.fixture
def song(made_up):
    """Gives the file of the track of a genre that is nearest to a mood."""

    def find(genre, valence, arousal):
        distance = np.hypot(made_up.table["valence"] - valence, made_up.table["arousal"] - arousal)
        path = made_up.tracks[np.argmin(distance + (made_up.table["album"] != str(genre)))].path
        path.touch()
        return path

    return find


def choose(search, *way, mood=None, like=None, by=None, **limits):
    library, shortfall = chosen(search, "all", mood, way, like, by, Limits(**limits))
    assert shortfall is None
    return library.table


def changes(table):
    return sum(a != b for a, b in pairwise(table["album"]))


def test_like_keeps_to_the_genre_and_to_the_limit_on_mood(search, song):
    path = song(2, 0.3, 0.3)
    table, own = choose(search, like=path, count=12), search.scan(path).table
    assert set(table["album"]) == {"2"}
    assert len(set(choose(search, like=path, count=12, by="mood")["album"])) > 3
    many = choose(search, like=path, count=100)
    assert np.hypot(many["valence"] - own["valence"], many["arousal"] - own["arousal"]).max() <= REACH
    assert nearest(search, "all", None, path, None, 100, None).table["track"].tolist() == many["track"].tolist()


def test_the_distance_joins_those_of_mood_and_style(search, made_up, song):
    path = song(1, 0, 0.4)
    table, row = nearest(search, "all", None, path, None, 5, None).table, int(path.stem)
    styles = made_up.unshown["style"] / np.linalg.norm(made_up.unshown["style"], axis=1, keepdims=True)
    points = np.column_stack([made_up.table["valence"], made_up.table["arousal"], styles])
    assert_allclose(table["distance"], np.linalg.norm(points[table["track"].astype(int)] - points[row], axis=1), 1e-5)


def test_a_way_rises_and_cools_down_in_one_style(search):
    way = (0.2, -0.5), (0.2, 0.6), (0.2, -0.5)
    table = choose(search, *way, count=15)
    assert_allclose(table["arousal"], np.interp(range(15), [0, 7, 14], [-0.5, 0.6, -0.5]), atol=0.2)
    assert (np.diff(table["arousal"][:7]) > 0).all()
    assert (np.diff(table["arousal"][7:]) < 0).all()
    assert changes(table) == 0
    assert changes(choose(search, *way, count=15, by="mood")) > 8


@pytest.mark.parametrize("length", [{"count": 13}, {"minutes": 60}])
def test_songs_stand_at_their_places_and_lend_their_style(search, song, length):
    songs = song(1, -0.4, -0.1), song(4, 0.3, 0.5), song(4, 0.5, 0)
    table = choose(search, *songs, per_artist=1, **length)
    first, middle, last = (table["track"].tolist().index(path.stem) for path in songs)
    assert (first, last) == (0, len(table["track"]) - 1)
    assert abs(middle - last / 2) <= 1.5
    assert len(set(table["artist"])) == len(table["track"])
    assert changes(table) == 1
    assert len(table["track"]) == 13 if "count" in length else abs(table["duration"].sum() / 60 - 60) < 2.2


def test_a_short_way_has_its_songs_once_and_no_more(search, song):
    first, last = song(0, 0, -0.5), song(0, 0, 0.5)
    assert choose(search, first, "happy", last, count=2)["track"].tolist() == [first.stem, last.stem]
    assert choose(search, first, "happy", first, count=6)["track"].tolist().count(first.stem) == 1
    with pytest.raises(ValueError, match="has 2 songs"):
        choose(search, first, last, count=1)


def test_a_crate_is_put_in_order_with_nothing_dropped(search, made_up, song):
    opener = song(3, 0, -0.6)
    table = choose(search, opener, (0, 0.7), (0, -0.6), keep_all=True)
    assert sorted(table["track"]) == sorted(made_up.table["track"])
    assert table["track"][0] == opener.stem
    assert_allclose(table["arousal"], np.interp(range(900), [0, 450, 899], [-0.7, 0.7, -0.7]), atol=0.25)
    assert changes(table) < 0.5 * changes(choose(search, opener, (0, 0.7), (0, -0.6), keep_all=True, by="mood"))
    for aim in {}, {"mood": "calm"}, {"like": opener}, {"seed": 1}:
        assert sorted(choose(search, **aim, keep_all=True)["track"]) == sorted(made_up.table["track"])


@pytest.mark.parametrize("aim", ["any", "mood", "like", "way"])
def test_a_shuffle_draws_afresh_and_a_seed_repeats_it(search, song, aim):
    way = ("sad", "happy") if aim == "way" else ()
    options = {"mood": {"mood": "calm"}, "like": {"like": song(0, 0, 0)}}.get(aim, {})
    first, again, other = (choose(search, *way, **options, count=12, seed=seed)["track"] for seed in (0, 0, 1))
    assert first.tolist() == again.tolist()
    assert len(set(first) & set(other)) < 9


def test_a_shuffle_favours_the_best_of_those_that_fit(search):
    ranked = chosen(search, "all", "calm", (), None, None, Limits(900))[0].table["track"].tolist()
    ranks = [
        ranked.index(name) for seed in range(60) for name in choose(search, mood="calm", count=5, seed=seed)["track"]
    ]
    assert np.median(ranks) < len(ranked) / 6
    assert max(ranks) > len(ranked) / 2


def test_only_a_calm_list_minds_a_loud_passage(search, made_up, song):
    made_up.unshown["peak"][::2] = 0.7
    for table in choose(search, mood="calm"), choose(search, "sad", "calm"), choose(search, like=song(1, 0, -0.5)):
        assert (table["track"].astype(int) % 2).all()
    assert not (choose(search, mood="excited")["track"].astype(int) % 2).all()


def test_an_interlude_is_taken_only_if_its_length_is_asked_for(search, made_up):
    best = int(choose(search, mood="calm")["track"][0])
    made_up.table["duration"][best] = 4
    assert str(best) not in choose(search, mood="calm")["track"]
    assert str(best) in choose(search, mood="calm", ranges={"duration": (0, None)})["track"]


def test_the_catalogue_keeps_the_styles_and_similar_leaves_out_copies(library, tmp_path, decoded):
    model, song, cache = affetto.load_model(), min(library.iterdir()), tmp_path / "cache"
    write(library / "z quieter.flac", 0.5 * affetto.load(max(library.iterdir())))
    shutil.copy(song, library / "z copy.wav")
    fresh = scan(model, library)
    affetto.score(library, cache=cache)
    decoded.clear()
    expected = affetto.similar(library, like=song, cache=cache)["path"].tolist()
    assert len(expected) == 11
    assert fresh.table["path"][more_like(fresh, 0, 20, model, cache)].tolist() == expected
    assert not decoded


@pytest.fixture(scope="module")
def genres(data):
    with (data / "deam/genres.csv").open() as file:
        return {data / f"deam/excerpts/{row['track']}.ogg": row["genre"] for row in csv.DictReader(file)}


def test_real_music_like_a_song_has_its_genre_more_often_than_by_mood(genres):
    paths = [path for genre in ("Classical", "Electronic", "Rock") for path in genres if genres[path] == genre][::5]
    model = affetto.load_model()
    library, labels = scan(model, paths, cache=True), np.array([genres[path] for path in paths])
    points = np.column_stack([library.table["valence"], library.table["arousal"]])
    by_mood = np.linalg.norm(points[:, None] - points, axis=2).argsort()[:, 1:4]
    by_both = [more_like(library, row, 3, model, True) for row in range(len(paths))]
    assert np.mean(labels[by_both] == labels[:, None]) > np.mean(labels[by_mood] == labels[:, None]) + 0.05


def test_a_calm_song_with_a_loud_minute_is_not_calm_however_long(genres, tmp_path, decoded):
    table = affetto.score(list(genres)[::20])
    soft, loud = (affetto.load(path)[: 9 * 22050] for path in table["path"][table["arousal"].argsort()[[0, -1]]])
    pieces = {"even": [soft] * 12, "short": [soft] * 18 + [loud] * 7, "long": [soft] * 11 + [loud] * 7 + [soft] * 92}
    for name, parts in (pieces | {"interlude": [soft[: 4 * 22050]]}).items():
        write(tmp_path / f"{name}.wav", np.concatenate(parts))
    assert (affetto.score(tmp_path)["arousal"] < -0.15).all()
    moods = zip(*(affetto.score(tmp_path)[name] for name in ("valence", "arousal")), strict=True)
    assert {name for mood in moods for name in affetto.playlist(tmp_path, mood=(mood[0], -0.45))["track"]} == {"even"}
    decoded.clear()
    long = affetto.score(tmp_path / "long.wav")
    with pytest.raises(ValueError, match="too few tracks fit: none"):
        affetto.playlist(long["path"], mood=(long["valence"][0], long["arousal"][0]))
    assert not decoded
