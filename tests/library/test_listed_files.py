"""Finding the files that playlists and cue sheets name, and the tracks that they mark."""

import os
import shutil
import unicodedata
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

import affetto
import audio_files
from affetto._runtime import Runtime
from affetto._types import no_progress
from affetto.library.catalogue import Catalogue
from affetto.library.sources import find_files, find_tracks
from audio_files import set_tags, write

THIRDS = ["disc @0:00", "disc @0:02", "disc @0:04"]


def sheet(name="disc.flac", starts=("00:00:00", "00:02:00", "00:04:00")):
    tracks = (f"TRACK {n:02} AUDIO\nTITLE T{n}\nINDEX 01 {start}\n" for n, start in enumerate(starts, 1))
    return f'FILE "{name}" WAVE\n' + "".join(tracks)


def part(start, stop):
    return f"#EXTVLCOPT:start-time={start}\n#EXTVLCOPT:stop-time={stop}\ndisc.flac\n"


def scan(*paths, cues=True):
    """The tracks, and what was skipped."""
    skipped = []
    with Catalogue(False) as catalogue:
        tracks = find_tracks(paths, catalogue, Runtime(None, no_progress, skipped.append), cues)
    return tracks, skipped


def names(*paths):
    tracks, skipped = scan(*paths)
    assert not skipped
    return [track.name for track in tracks]


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


@pytest.fixture
def album(tmp_path):
    """A folder with a disc of 6 s, and its sheet."""
    write(tmp_path / "disc.flac", audio_files.music(6))
    (tmp_path / "disc.cue").write_text(sheet())
    return tmp_path


def test_a_path_is_found_however_it_is_spelt(tmp_path, rng):
    files = [
        touch(tmp_path / name) for name in ("Café Río/Vol. 1/Señal + 100%.mp3", "Łąka/雨 (Edit).flac", "a%20b.ogg")
    ]
    playlist = touch(tmp_path / "lists/a.m3u8")
    changes = [str.upper, lambda text: unicodedata.normalize("NFD", text), lambda text: text.replace("/", "\\"), quote]
    for _ in range(30):
        lines = [f"../{file.relative_to(tmp_path).as_posix()}" for file in files]
        for change in changes:
            lines = [change(line) if rng.random() < 0.5 else line for line in lines]
        playlist.write_text("\n".join(lines), "utf-8")
        found, problems = find_files(playlist)
        assert not problems
        assert all(ours.samefile(theirs) for ours, theirs in zip(found, files, strict=True))


def test_no_other_file_is_taken_for_a_missing_one(tmp_path):
    for name in "Vol. 2/a.mp3", "b.flac", "other/c.mp3":
        touch(tmp_path / name)
    (tmp_path / "a.m3u").write_text("Vol/a.mp3\nb.mp3\nc.mp3\n")
    files, problems = find_files(tmp_path / "a.m3u")
    assert (files, [problem.cause for problem in problems]) == ([], 3 * ["no such file or directory"])


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    exact, _ = touch(tmp_path / "a b.mp3"), touch(tmp_path / "a   b.mp3")
    (tmp_path / "a.m3u").write_text("a  b.mp3\na b.mp3\n")
    files, (problem,) = find_files(tmp_path / "a.m3u")
    assert (files, problem.cause) == ([exact], "fits both a   b.mp3 and a b.mp3")


@pytest.mark.parametrize("entry", ["/music/a.mp3"] if os.name == "nt" else [r"K:\a.mp3", "file:///K:/a", r"\\nas\a"])
def test_a_path_from_another_system_is_called_that(tmp_path, entry):
    (tmp_path / "a.m3u").write_text(entry)
    assert "from another system" in find_files(tmp_path / "a.m3u")[1][0].cause


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["#EXTM3U\n{}\n", "#EXTM3U\r\n{}", "{}\r\n"])
def test_joined_playlists_give_all_their_files(tmp_path, encoding, text):
    files = [touch(tmp_path / name) for name in ("a.mp3", "b.mp3")]
    (tmp_path / "a.m3u8").write_bytes(b"".join(text.format(file.name).encode(encoding) for file in files))
    assert find_files(tmp_path / "a.m3u8") == (files, [])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.filterwarnings("ignore:.*cue. not")
def test_a_pipe_is_never_opened(tmp_path):
    pipes = ["a.mp3", "b.cue", "c.m3u"]
    for name in pipes:
        os.mkfifo(tmp_path / name)
    (tmp_path / "list.m3u").write_text("\n".join(pipes))
    (tmp_path / "rip.cue").write_text(sheet("a.wav"))
    files, problems = find_files(tmp_path / "list.m3u")
    assert (files, {p.path.name: p.cause for p in problems}) == ([], dict.fromkeys(pipes, "not a regular file"))
    for path in "", "b.cue", "c.m3u", "rip.cue":
        tracks, skipped = scan(tmp_path / path)
        assert (tracks, bool(skipped)) == ([], True)


def test_several_paths_give_each_of_their_tracks_once(album):
    (album / "one.m3u").write_text(part(2, 4))
    (album / "other.m3u").write_text(part(2, 3))
    assert names(album / "one.m3u") == ["disc @0:02"]
    assert names(album, album / "one.m3u") == names(album / "one.m3u", album) == THIRDS
    assert names(album / "disc.flac", album / "disc.cue", album / "disc.cue") == THIRDS
    assert [track.tags.duration for track in scan(album, album / "other.m3u")[0]] == [2, 2, 2, 1]
    (album / "disc.cue").unlink()
    assert names(album, album / "one.m3u") == names(album / "disc.flac", album / "one.m3u") == ["disc", "disc @0:02"]


def test_a_track_ends_with_its_file(album):
    (album / "disc.cue").write_text(sheet(starts=["00:00:00", "00:02:00", "00:30:00"]))
    table = affetto.load_model().score(album)
    assert table["duration"].tolist() == [2, 4]
    assert "the track at 0:30" in table.skipped[0].cause


@pytest.mark.parametrize("name", ["DISC.FLAC", "Disc.wav", r"C:\rips\disc.wav", "CDImage.wav", r"sub\disc.wav"])
def test_a_sheet_finds_its_converted_file(album, name):
    (album / "disc.cue").write_text(sheet(name))
    if name.startswith("sub"):
        (album / "disc.flac").rename(touch(album / "Sub/x").with_name("disc.flac"))
    assert names(album) == names(album / "disc.cue") == THIRDS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sheet("gone.wav"), "not used for gone.wav, which is not among the audio"),
        (sheet(starts=["00:00:00", "00:02:255"]), 'track 2: "INDEX 01 00:02:255"'),
        (sheet().replace("INDEX 01 00:02", "INDEX 00 00:02"), "track 2 has no INDEX 01"),
        (sheet().replace("INDEX 01 00:04", "INDEX 00 00:04"), "track 3 has no INDEX 01"),
        ("", "is not a cue sheet"),
    ],
)
def test_a_sheet_that_is_not_used_is_named_unless_files_are_taken_whole(album, text, cause):
    (album / "disc.cue").rename(album / "rip.cue").write_text(text)
    with pytest.warns(UserWarning, match=f"rip.cue: {cause}"):
        assert names(album) == ["disc"]
    assert scan(album, cues=False)[1] == find_files(album)[1] == []
    assert any(problem.cause.startswith(cause) for problem in scan(album, album / "rip.cue")[1])


@pytest.mark.filterwarnings("error")
def test_a_sheet_inside_a_file_is_used_unless_one_lies_beside_it(album):
    set_tags(album / "disc.flac", cuesheet=sheet("CDImage.wav", ["00:00:00", "00:03:00"]))
    assert names(album) == THIRDS
    (album / "disc.cue").unlink()
    for _ in "scan", "rescan":
        assert affetto.score(album, cache=album / "cache")["title"].tolist() == ["T1", "T2"]
    (album / "one.m3u").write_text(part(0, 3))
    assert (names(album / "one.m3u"), names(album / "one.m3u", album)) == (["disc @0:00"], ["disc @0:00", "disc @0:03"])
    assert [track.name for track in scan(album / "disc.flac", cues=False)[0]] == ["disc"]


@pytest.mark.parametrize(
    ("text", "path", "cause"),
    [(sheet(), "disc.flac", "name its folder"), ("junk", "", "not a cue sheet"), (sheet() + sheet("b"), "", "several")],
)
def test_a_sheet_inside_a_file_is_named_if_it_is_not_used(album, text, path, cause):
    set_tags(album / "disc.flac", cuesheet=text)
    (album / "disc.cue").unlink()
    with pytest.warns(UserWarning, match=f"disc.flac: the cue sheet inside it is not used: .*{cause}"):
        assert names(album / path) == ["disc"]


def test_a_second_sheet_is_named_if_it_differs(album):
    (album / "second.cue").write_text(sheet("disc.wav"))
    assert names(album) == THIRDS
    (album / "second.cue").write_text(sheet(starts=["00:00:00", "00:03:00"]))
    with pytest.warns(UserWarning, match="second.cue: not used"):
        assert names(album) == THIRDS


def test_a_leftover_sheet_does_not_fail_a_scan(album, command):
    (album / "disc.flac").rename(album / "01 One.flac")
    result = command("score", album)
    assert (result.status, "disc.cue: not used" in result.err) == (0, True)
    assert command("score", album, album / "disc.cue").status == 1


@pytest.mark.parametrize("name", ["disc.flac", "disc.wav"])
def test_a_longer_song_with_the_name_of_a_disc_stays_whole(album, name):
    (album / "disc.cue").write_text(sheet(name))
    write(album / "disc.mp3", audio_files.music(9))
    assert names(album) == [*THIRDS, "disc"]


def test_a_disc_in_two_formats_is_played_once_and_its_title_song_is_no_disc(album, music):
    songs = [affetto.load(path)[: 2 * 22050] for path in sorted(music.new.iterdir())[:3]]
    write(album / "disc.flac", np.concatenate(songs))
    write(album / "disc.mp3", affetto.load(album / "disc.flac"))
    write(album / "disc.ogg", audio_files.music(2))
    assert names(album) == [*THIRDS, *THIRDS, "disc"]
    (album / "disc.ogg").unlink()
    assert [Path(path).name for path in affetto.playlist(album)["path"]] == 3 * ["disc.flac"]


def test_a_folder_is_listed_once_for_all_its_converted_files(album, monkeypatch):
    for number in range(20):
        shutil.copy(album / "disc.flac", album / f"{number}.flac")
    (album / "disc.cue").write_text("".join(sheet(f"{number}.wav", ["00:00:00"]) for number in range(20)))
    listed = []
    monkeypatch.setattr(os, "listdir", lambda folder, real=os.listdir: listed.append(folder) or real(folder))
    assert (len(find_files(album / "disc.cue")[0]), listed) == (20, [album])
