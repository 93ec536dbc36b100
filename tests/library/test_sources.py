"""Tags in tables, and playlists, standard input and cue sheets as paths."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import affetto
import audio_files
from affetto.audio.fingerprint import LENGTH, fingerprint
from affetto.library.tags import read_tags
from audio_files import encode, set_tags, write

TAGS = {"artist": "=Björk & 坂本", "title": 'Two\nlines, <b>"quoted"</b>', "album": "1989"}
SHEET = """REM GENRE Pop
PERFORMER "Сплин"
TITLE "Гранатовый альбом"
FILE "disc.wav" WAVE
  TRACK 01 AUDIO
    TITLE "Весь этот бред"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Достань гранату"
    PERFORMER Guest
    INDEX 00 00:02:00
    INDEX 01 00:03:00
"""


@pytest.fixture
def score(music):
    return affetto.load_model(music.model).score


@pytest.fixture
def disc(music, tmp_path):
    """The first two new tracks as one file, which was converted after its sheet was written."""
    (tmp_path / "album").mkdir()
    write(tmp_path / "album/disc.flac", np.concatenate([affetto.load(p) for p in sorted(music.new.iterdir())[:2]]))
    (tmp_path / "album/rip.cue").write_text(SHEET, "cp1251", newline="\r\n")
    return tmp_path / "album"


@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "opus", "m4a", "wav", "aiff", "wv"])
def test_a_table_has_the_tags_of_every_format(score, tmp_path, suffix):
    path, samples = tmp_path / f"song.{suffix}", audio_files.music(2, 48000)
    codec = {"opus": "libopus", "wv": "wavpack"}.get(suffix)
    encode(path, samples, 48000, codec) if codec else write(path, samples, 48000)
    assert [score(path)[name][0] for name in TAGS] == ["", "", ""]
    for name in path.name, "misnamed.flac":
        (row,) = score(set_tags(path, **TAGS).rename(tmp_path / name)).rows()
        assert {name: row[name] for name in TAGS} == TAGS
        assert row["duration"] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "m4a", "wav"])
def test_a_damaged_file_still_has_a_fingerprint_and_tags(tmp_path, rng, suffix):
    content = set_tags(write(path := tmp_path / f"song.{suffix}", audio_files.music(0.5)), **TAGS).read_bytes()
    for _ in range(30):
        damaged = np.frombuffer(content, np.uint8)[: rng.choice([5, 40, 300, len(content)])].copy()
        damaged[rng.integers(min(len(damaged), 200), size=3)] = rng.choice([0, 1, 255], 3)
        path.write_bytes(damaged)
        assert len(fingerprint(path)) == LENGTH
        assert not read_tags(path).duration <= 0


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "m4a", "wav", "aiff"])
def test_joined_files_last_as_long_as_all_their_parts(tmp_path, suffix):
    path = write(tmp_path / f"song.{suffix}", audio_files.music(1.5))
    path.write_bytes(2 * path.read_bytes())
    assert read_tags(path).duration == pytest.approx(3, abs=0.2)


def test_tags_stay_text_in_csv_json_and_playlists(command, library, tmp_path):
    set_tags(song := min(library.iterdir()), **TAGS)
    (row,) = csv.DictReader(io.StringIO(command("score", song).out))
    assert {name: row[name] for name in TAGS} == TAGS | {"artist": "'=Björk & 坂本"}
    assert json.loads(command("score", song, "--json").out)[0].items() >= TAGS.items()
    lines = command("playlist", song).out.splitlines()
    assert lines[1:3] == ['#EXTINF:3,=Björk & 坂本 - Two lines, <b>"quoted"</b>', str(song)]
    for output in "scores.csv", "scores.xlsx", "scores.json":
        assert [command("score", song, "-o", tmp_path / output).status for _ in range(2)] == [0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["scores.csv", "scores.xlsx"])
def test_scores_with_tags_serve_as_ratings(library, tmp_path, name):
    paths = sorted(library.iterdir())
    for path, other in zip(paths, paths[::-1], strict=True):
        set_tags(path, artist=TAGS["title"], title=other.stem, album="1989")
    (table := affetto.score(library)).write(tmp_path / name)
    labels = affetto.read_labels(tmp_path / name, audio=library)
    assert (labels.dimensions, labels.tracks) == (["valence", "arousal"], table["track"].tolist())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.csv", "track,path,valence,arousal,valence_se,arousal_se,mood\na,a.wav,0.1,0.2,0.3,0.4,sad\n"),
        ("x.m3u8", "#EXTM3U\n#EXTINF:-1,a\n/music/a.wav\n"),
    ],
)
def test_outputs_of_the_first_version_are_still_replaced(command, music, tmp_path, name, content):
    (tmp_path / name).write_text(content, newline="")
    assert command("score" if name == "x.csv" else "playlist", music.new, "-o", tmp_path / name).status == 0


def test_a_playlist_that_the_user_has_added_to_is_kept(command, music, tmp_path):
    out = tmp_path / "x.m3u8"
    assert [command("playlist", music.new, "-o", out).status for _ in range(2)] == [0, 0]
    out.write_bytes(edited := out.read_bytes() + b"favourite.mp3\n")
    assert command("playlist", music.new, "-o", out).status == 0
    assert edited in [kept.read_bytes() for kept in tmp_path.glob(".replaced-x.m3u8.*")]


@pytest.mark.parametrize(
    ("name", "encoding", "content"),
    [
        ("a.m3u8", "utf-8-sig", "#EXTM3U\r\n#EXTINF:3,x\r\nlibrary\\Café 1.wav\r\n\r\n{uri}\r\n{uri}\r\n"),
        ("a.M3U", "cp1252", "library/Café 1.wav\n{path}"),
        ("a.pls", "utf-16", "[playlist]\nFile1=library/Café 1.wav\nTitle1=x\nFile2={uri}\n"),
        (
            "a.xspf",
            "utf-8",
            '<playlist xmlns="http://xspf.org/ns/0/"><trackList><track><location>library/Caf%C3%A9%201.wav</location>'
            "</track><track><location>{uri}</location></track></trackList></playlist>",
        ),
    ],
)
def test_a_playlist_stands_for_its_files(score, library, tmp_path, name, encoding, content):
    first, second, *_ = sorted(library.iterdir())
    expected = [second.rename(library / "Café 1.wav"), first.rename(library / "#2 100%.wav")]
    (tmp_path / name).write_text(content.format(uri=expected[1].as_uri(), path=expected[1]), encoding, newline="")
    table = score(tmp_path / name)
    assert (list(map(Path, table["path"])), table.skipped) == (expected, [])


def test_what_a_playlist_cannot_give_is_named(score, library, tmp_path):
    (tmp_path / "a.m3u").write_text(f"radio://example.invalid/live\nmissing.mp3\n{min(library.iterdir())}\n")
    (tmp_path / "b.xspf").write_text("<playlist")
    shutil.copy(min(library.iterdir()), tmp_path / "c.m3u")
    table = score([tmp_path / name for name in ("a.m3u", "b.xspf", "c.m3u", "d.m3u")])
    assert len(table["track"]) == 1
    assert [error.path.name for error in table.skipped] == ["a.m3u", "b.xspf", "c.m3u", "d.m3u", "missing.mp3"]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\0"])
@pytest.mark.parametrize("name", ["score", "curve"])
def test_a_dash_reads_paths_from_standard_input(command, music, monkeypatch, name, end):
    first, *others = sorted(music.new.iterdir())[:3]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"".join(bytes(path) + end for path in others))))
    rows = csv.DictReader(io.StringIO(command(name, "-", first).out))
    assert list(dict.fromkeys(Path(row["path"]) for row in rows)) == [*others, first]
    assert "no paths were given" in command(name, "-").err


@pytest.mark.parametrize("named", ["", "rip.cue"])
def test_a_cue_sheet_gives_a_row_for_each_track(score, music, disc, named):
    table = score(disc / named)
    assert [[row[name] for name in ("track", *TAGS, "duration")] for row in table.rows()] == [
        ["disc @0:00", "Сплин", "Весь этот бред", "Гранатовый альбом", 3],
        ["disc @0:03", "Guest", "Достань гранату", "Гранатовый альбом", 3],
    ]
    assert_allclose(table["arousal"], score(sorted(music.new.iterdir())[:2])["arousal"], atol=1e-3)


def test_a_model_of_curves_scores_each_track_of_a_disc(disc):
    model = affetto.load_model(Path(__file__).parents[1] / "models/stored/curve-default.affetto")
    name = model.dimensions[0]
    assert_allclose(model.score(disc)[name], model.curve(disc)[name].reshape(2, 6).mean(axis=1), atol=1e-5)


def test_the_tracks_of_a_disc_go_into_a_playlist_and_come_back(score, disc, tmp_path):
    table = affetto.playlist(disc, output=tmp_path / "disc.m3u8")
    assert "#EXTVLCOPT:stop-time=3.000" in (tmp_path / "disc.m3u8").read_text("utf-8")
    again = affetto.score(tmp_path / "disc.m3u8")
    assert all((again[name] == table[name]).all() for name in ("track", "valence", "title", "duration"))


def test_the_scores_of_a_disc_serve_as_ratings_of_its_parts(score, music, disc):
    shutil.copy(min(music.audio.iterdir()), disc / "single.wav")
    labels = affetto.read_labels(table := score(disc), audio=disc)
    assert (labels.tracks, labels.excerpts) == (["disc", "disc", "single"], [(0, 3), (3, 3), None])
    assert_allclose(labels.values[:, 0], table[labels.dimensions[0]])


def test_a_sheet_with_a_file_for_each_track_splits_nothing_and_fills_in_tags(score, music, tmp_path):
    for number, path in enumerate(sorted(music.new.iterdir())[:2], 1):
        write(tmp_path / f"{number}.flac", affetto.load(path))
    set_tags(tmp_path / "2.flac", title="Its own")
    (tmp_path / "a.cue").write_text(
        'TITLE Disc\nFILE "1.flac" WAVE\nTRACK 01 AUDIO\nTITLE One\nINDEX 01 00:01:00\nTRACK 02 AUDIO\nTITLE Two\n'
        "INDEX 00 03:00:00\nFILE 2.flac WAVE\nINDEX 01 00:00:00\nTRACK 03 MODE1/2352\nINDEX 01 04:00:00\n"
    )
    (tmp_path / "list.m3u").write_text("a.cue\n")
    for path in tmp_path, tmp_path / "a.cue", tmp_path / "list.m3u":
        rows = [[row[name] for name in ("track", "title", "album", "duration")] for row in score(path).rows()]
        assert rows == [["1", "One", "Disc", 3], ["2", "Its own", "Disc", 3]]


def test_a_playlist_may_come_on_standard_input(command, music, monkeypatch):
    song = min(music.new.iterdir())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"#EXTM3U\n#EXTINF:3,A\n" + bytes(song))))
    result = command("score", "-", "--model", music.model)
    assert (result.status, result.out.count("\n")) == (0, 2)


@pytest.mark.filterwarnings("ignore:.*rip.cue")
def test_a_faulty_sheet_is_named_and_its_disc_is_still_scored(score, disc):
    (disc / "rip.cue").write_text(SHEET.replace("00:03:00", "00:00:00"), "utf-8")
    assert 'track 2: "INDEX 01 00:00:00" is not a time after' in score(disc / "rip.cue").skipped[0].cause
    assert score(disc)["track"].tolist() == ["disc"]
    (disc / "rip.cue").write_text(too_long := SHEET.replace("00:03:00", "09:00:00"), "utf-8")
    assert score(disc)["track"].tolist() == ["disc"]  # a song that only has the name of the disc
    (disc / "rip.cue").write_text(too_long.replace("disc.wav", "disc.flac"), "utf-8")
    assert score(disc).skipped[0].cause.startswith("the track at 9:00: ends before")


def test_an_ogg_with_a_hole_lasts_as_long_as_what_can_be_decoded(tmp_path):
    path = write(tmp_path / "a.ogg", audio_files.music(30))
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 3] + bytes(12_000) + data[len(data) // 3 + 12_000 :])
    assert read_tags(path).duration == pytest.approx(len(affetto.load(path)) / 22050, abs=0.01)
    assert read_tags(path).duration > 20
