"""Similar tracks and playlists."""

import shutil
from collections import Counter
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
import audio_files
from affetto.files.table import Table
from affetto.library.artists import artists_by_tag
from affetto.library.neighbours import REACH, Search
from affetto.library.playlists import m3u, write_playlist
from affetto.library.requests import chosen, nearest
from affetto.library.selection import Limits
from affetto.library.tracks import Library, Tags, Track, track_table
from affetto.models.moods import NEUTRAL, NOT_MUSIC, WORDS, mood_distance, mood_point, mood_words
from audio_files import set_tags, write


@pytest.fixture(scope="module")
def search():
    """A search in 600 made-up tracks of 2 to 6 minutes, by 30 artists. The first 50 are not music."""
    rng = np.random.default_rng(0)
    scores = dict(zip(("valence", "arousal"), rng.uniform(-0.7, 0.7, (2, 600)), strict=True))
    moods = np.where(np.arange(600) < 50, NOT_MUSIC, mood_words(*scores.values()))
    tags = [Tags(f"Artist {i % 30}", str(i), "", seconds) for i, seconds in enumerate(rng.uniform(120, 360, 600))]
    tracks = [Track(Path(f"{i}.mp3"), each, rng.bytes(12).hex(), "") for i, each in enumerate(tags)]
    errors = {f"{name}_se": np.zeros(600) for name in scores}
    unshown = {"style": np.zeros((600, 0), np.int8), "peak": scores["arousal"]}
    library = Library(tracks, Table(track_table(tracks, scores | errors | {"mood": moods})), unshown)
    return Search(lambda paths: library, list(scores), True, None, lambda track: -1)


def choose(search, mood=None, way=(None, None), **limits):
    library, shortfall = chosen(search, "", mood, way, None, "mood", Limits(**limits))
    return library.table, shortfall


def test_similar_lists_the_nearest_scores_but_not_the_song(music, library):
    scores, song = affetto.score(library, model=music.model), min(library.iterdir())
    distance = np.hypot(*(scores[name] - scores[name][0] for name in ("valence", "arousal")))
    table = affetto.similar(library, to=song, count=4, model=music.model)
    assert_array_equal(table["track"], scores["track"][distance.argsort()[1:5]])
    assert_allclose(table["distance"], np.sort(distance)[1:5], atol=1e-4)
    assert list(table)[-5:] == ["distance", "artist", "title", "album", "duration"]
    point = scores["valence"][3], scores["arousal"][3]
    assert affetto.similar(library, mood=point, model=music.model)["track"][0] == scores["track"][3]


def test_by_sound_the_distance_is_that_of_the_kernel_and_a_copy_is_left_out(music, library):
    song = sorted(music.new.iterdir())[5]
    table = affetto.similar(library, to=song, by="sound", model=music.model)
    assert set(music.truth["track"]) - set(table["track"]) == {song.stem}
    tracks = affetto.DAR(10).fit_transform([affetto.mfcc(affetto.load(path)) for path in (song, *table["path"])])
    assert np.corrcoef(table["distance"], np.sqrt(abs(affetto.log_gram(tracks)[0, 1:])))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (affetto.similar, {}, "either"),
        (affetto.similar, {"mood": "peckish"}, "unknown mood"),
        (affetto.similar, {"mood": "sad"}, "need a model"),
        (affetto.similar, {"mood": [1]}, "each of"),
        (affetto.playlist, {"from_mood": [0, 0]}, "needs both"),
        (affetto.playlist, {"mood": [0, 0], "like": "a.mp3"}, "only one"),
        (affetto.playlist, {"like": "a.mp3"}, "a.mp3: no such file"),
        (affetto.playlist, {"by": "sound"}, "with a song"),
        (affetto.playlist, {"count": 3, "minutes": 3}, "not both"),
        (affetto.playlist, {"minutes": -1}, "minutes must be"),
        (affetto.playlist, {"per_artist": 0}, "each artist must be"),
        (affetto.playlist, {"ranges": {"tempo": (0, 1)}}, "no range of 'tempo'"),
        (affetto.playlist, {"ranges": {"arousal": (1, 0)}}, "is empty"),
        (affetto.playlist, {"output": "list.csv"}, "cannot be written as"),
    ],
)
def test_a_bad_request_is_refused_before_the_scan(music, decoded, function, options, message):
    with pytest.raises(ValueError, match=message):
        function(music.new, model=music.model, cache=False, **options)
    assert not decoded


def test_mood_words():
    words = [*WORDS, NEUTRAL]
    assert mood_words(*np.transpose([mood_point(word) for word in words])).tolist() == words
    assert mood_words(np.array([-0.5, -0.3, 0.3]), np.array([0.5, -0.5, -0.5])).tolist() == ["angry", "sad", "calm"]


def test_calm_begins_with_the_calmest_pleasant_tracks():
    valence, arousal = np.array([[0.2, -0.8], [0.2, -0.5], [0.15, -0.16], [-0.05, -0.9], [0.5, -0.1], [0.3, 0.4]]).T
    assert (np.diff(mood_distance("calm", valence, arousal)) > 0).all()


def test_what_is_not_music_is_never_chosen(search):
    assert len(nearest(search, "", None, None, "calm", 999, "mood").tracks) == len(choose(search)[0]["track"]) == 550


def test_a_mood_gives_only_tracks_of_that_mood_and_says_if_they_are_too_few(search):
    calm = (search.scan("").table["mood"] == "calm").sum()
    table, shortfall = choose(search, "Calm", count=500)
    assert table["mood"].tolist() == ["calm"] * calm
    assert f"{calm} of the 500 tracks" in shortfall
    best, shortfall = choose(search, "calm")
    assert (best["track"].tolist(), shortfall) == (table["track"][:20].tolist(), None)
    with pytest.raises(ValueError, match="too few tracks fit: none"):
        choose(search, (0.7 + REACH, 0))


@pytest.mark.parametrize("aim", [{}, {"mood": "sad"}, {"mood": (0.2, 0.2)}, {"way": ("sad", "excited")}])
@pytest.mark.parametrize("minutes", [4, 45])
def test_the_length_the_artists_and_the_ranges_are_kept_to(search, aim, minutes):
    ranges = {"arousal": (-0.5, None), "duration": (None, 300)}
    table, shortfall = choose(search, **aim, minutes=minutes, per_artist=1, ranges=ranges)
    assert shortfall is None
    assert table["duration"].sum() / 60 == pytest.approx(minutes, abs=2)
    assert max(Counter(table["artist"]).values()) == 1
    assert table["arousal"].min() >= -0.5
    assert table["duration"].max() <= 300


def test_a_path_goes_evenly_from_one_mood_to_the_other(search):
    table, shortfall = choose(search, way=((-0.6, -0.6), (0.6, 0.3)), count=10)
    assert shortfall is None
    assert_allclose(table["valence"], np.linspace(-0.6, 0.6, 10), atol=0.1)
    assert_allclose(table["arousal"], np.linspace(-0.6, 0.3, 10), atol=0.1)


def test_a_path_through_empty_ground_is_not_padded(search):
    table, shortfall = choose(search, way=((0, -0.7), (0, 0.7)), count=15, ranges={"arousal": (None, -0.2)})
    assert 7 <= len(table["track"]) <= 9
    assert "of the 15 tracks" in shortfall


def test_each_song_gets_its_turn(music, library):
    songs = sorted(library.iterdir())[:2]
    for by in "mood", "sound":
        table = affetto.playlist(library, like=songs, count=4, by=by, model=music.model)
        lists = [affetto.similar(library, to=song, by=by, model=music.model)["path"].tolist() for song in songs]
        turns = zip(*([path for path in each if Path(path) not in songs] for each in lists), strict=True)
        assert table["path"].tolist() == list(dict.fromkeys(path for turn in turns for path in turn))[:4]


def test_a_recording_is_played_once_in_whatever_encoding(library):
    copied, converted, tagged, *_ = sorted(library.iterdir())
    namesake = write(library / "other.wav", audio_files.music(3))
    shutil.copy(copied, library / "z copy.wav")
    write(library / "z quieter.flac", 0.5 * affetto.load(converted))
    for path in write(library / "z lossy.mp3", affetto.load(tagged)), tagged, namesake:
        set_tags(path, artist="Ada", title="Song")
    with pytest.warns(UserWarning, match="too few tracks fit: the playlist has 13 of the 15"):
        affetto.playlist(library, count=15)
    assert not any(name.startswith("z") for name in affetto.playlist(library)["track"])
    assert "z copy" not in affetto.playlist(library, like=copied, by="sound")["track"]


class Timbres:
    """Stands for `Sounds`: any two tracks are equally far apart."""

    def __init__(self, distance):
        self.distances = lambda song, tracks: np.full(len(tracks), distance)


def kept(copies, distance, step=0.0, kilobits=None, **limits):
    """The paths in a playlist of tracks whose scores are a `step` apart. Each is a path, and perhaps its tags."""
    tags = [Tags(*each[1:])._replace(duration=each[4] if each[4:] else 200) for each in copies]
    states = [f"1 {kilobits[path] * 125 * 200} 0" if kilobits else "" for path, *_ in copies]
    tracks = [Track(Path(each[0]), tags[i], str(i), states[i]) for i, each in enumerate(copies)]
    columns = {"valence": step * np.arange(len(tracks)), "valence_se": np.full(len(tracks), 0.2)}
    library = Library(tracks, Table(track_table(tracks, columns)), {"style": np.zeros((len(tracks), 0))})
    search = Search(lambda paths: library, ["valence"], False, Timbres(distance), None)
    playlist, _ = chosen(search, "", None, (None, None), None, "mood", Limits(**limits))
    return [track.path.as_posix() for track in playlist.tracks]


@pytest.mark.parametrize(
    ("first", "second", "distance", "count"),
    [
        (["a/01.ogg"], ["b/01.ogg"], 1.0, 2),
        (["a/01.ogg"], ["b/01.mp3"], 1.0, 2),
        (["a/intro.ogg"], ["b/intro.ogg"], 1.0, 2),
        (["a/01.ogg", "Ada"], ["b/01.ogg", "Ada"], 1.0, 2),
        (["a.ogg", "Ada", "Track 01"], ["b.ogg", "Ada", "Track 01"], 1.0, 2),
        (["a.ogg", "Unknown Artist", "Intro"], ["b.ogg", "Unknown Artist", "Intro"], 1.0, 2),
        (["a.ogg", "Ada", "Allegro"], ["b.ogg", "Ada", "Allegro", "", 300], 1.0, 2),
        (["a.ogg", "Ada", "Kite"], ["b.ogg", "ADA feat. Bo", "kite"], 1.0, 1),
        (["a/kite.ogg"], ["b/kite.mp3"], 1.0, 1),
        (["a/01.ogg"], ["a/01.mp3"], 4.0, 1),
        (["a/01.ogg"], ["b/01.ogg"], 0.1, 1),
    ],
)
def test_only_a_telling_name_makes_two_tracks_one(first, second, distance, count):
    assert len(kept([first, second], distance)) == count


@pytest.mark.parametrize("limits", [{}, {"count": 1}])
@pytest.mark.parametrize(
    "kilobits",
    [
        {"a.mp3": 320, "b.m4a": 256, "c.FLAC": 300},
        {"a.mp3": 320, "b.m4a": 256, "c.m4a": 800},
        {"a/kite.m4a": 96, "b/kite.mp3": 128, "c/kite.mp3": 320},
    ],
)
def test_the_best_copy_is_taken_in_any_order(kilobits, limits):
    for copies in permutations([path] for path in kilobits):
        assert kept(copies, 0.1, 0.03, kilobits, **limits) == [list(kilobits)[-1]]


def test_alac_is_taken_rather_than_aac(tmp_path):
    for codec in "aac", "alac":
        (tmp_path / codec).mkdir()
        audio_files.encode(tmp_path / codec / "song.m4a", audio_files.music(3, 44100), 44100, codec)
    assert [Path(path).parent.name for path in affetto.playlist(tmp_path)["path"]] == ["alac"]


def test_a_better_copy_outside_the_ranges_does_not_count():
    copies = [["a.flac", "", "", "", 202], ["b.mp3"]]
    assert kept(copies, 0.1, ranges={"duration": (None, 201)}) == ["b.mp3"]


def test_a_longer_copy_in_another_encoding_is_known_by_its_tags():
    short, long = ["a.ogg", "Ada", "Kite"], ["b.mp3", "Ada", "Kite", "", 210]
    assert [len(kept([short, long], 0.5, step)) for step in (0.01, 0.05)] == [1, 2]


def test_more_silence_does_not_make_another_recording(tmp_path):
    samples = audio_files.music(3)
    write(tmp_path / "album.flac", samples)
    write(tmp_path / "best of.flac", np.concatenate([samples, np.zeros(5 * 22050, samples.dtype)]))
    assert affetto.playlist(tmp_path)["track"].tolist() == ["album"]


@pytest.mark.parametrize(
    "joint", [" feat. ", " Ft ", " (featuring ", ";", "; ", " / ", "/", " & ", ", ", " x ", " with ", " vs. "]
)
def test_a_shared_track_counts_for_each_of_its_artists(joint):
    copies = [["a.ogg", "Mira Voss"], ["b.ogg", "Ode Lark"], ["c.ogg", f"MIRA VOSS{joint}Tam"]]
    assert kept([*copies, ["d.ogg", f"Tam Reed{joint}Ode Lark"]], 9, per_artist=1) == ["a.ogg", "b.ogg"]


def test_a_name_with_a_separator_in_it_is_one_artist():
    tags = ["AC/DC", "Lark & Sons", "Voss & Sons", "Kites, The", "Trams, The", "Daft Lofts"]
    assert artists_by_tag(tags) == {tag: {tag.lower().removesuffix(", the")} for tag in tags}


def test_an_article_does_not_make_another_artist():
    tags = ["The Kites", "Kites, The", "Kites", "Ada & the Kites", "Ada feat. The Kites", "The The", "Theo"]
    assert kept([[f"{n}.ogg", tag] for n, tag in enumerate(tags)], 9, per_artist=1) == ["0.ogg", "5.ogg", "6.ogg"]


@pytest.mark.parametrize("artist", ["", "Various Artists", "VA", "Unknown Artist", "[unknown]", "<Unknown>"])
def test_a_stand_in_for_an_artist_is_not_limited(artist):
    assert kept([["a.ogg", artist], ["b.ogg", artist]], 9, per_artist=1) == ["a.ogg", "b.ogg"]


def test_the_command_writes_what_fits_and_says_so(command, library, tmp_path):
    out = tmp_path / "lists/all.m3u8"
    out.parent.mkdir()
    result = command("playlist", library, "--minutes", 30, "--range", "arousal=-1..", "--relative", "-o", out)
    assert (result.status, result.err) == (1, "too few tracks fit: the playlist has 0.6 of the 30 minutes asked for\n")
    assert sorted(out.read_text().splitlines()[2::2]) == [f"../library/{p.name}" for p in sorted(library.iterdir())]


def test_a_playlist_keeps_each_track_on_its_line(tmp_path):
    names = ["#1.mp3", "日本\u3000語.mp3", "two\nlines.mp3"]
    tracks = [Track(tmp_path / name, Tags(), "", "") for name in names]
    uri = tracks[2].path.as_uri()
    assert m3u(tracks).decode().splitlines()[2::2] == [str(tmp_path / names[0]), str(tmp_path / names[1]), uri]
    assert m3u(tracks, True, tmp_path).decode().splitlines()[2::2] == ["./#1.mp3", names[1], uri]


def test_relative_paths_hold_in_a_linked_folder(library, tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    with suppress(OSError):
        (tmp_path / "lists").symlink_to(tmp_path / "far/away", target_is_directory=True)
    if not (tmp_path / "lists").is_dir():
        pytest.skip("needs symbolic links")
    song = min(library.iterdir())
    write_playlist(tmp_path / "lists/a.m3u8", [Track(song, Tags(), "", "")], relative=True)
    assert (tmp_path / "lists" / (tmp_path / "lists/a.m3u8").read_text().splitlines()[2]).samefile(song)
