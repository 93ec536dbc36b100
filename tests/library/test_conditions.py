"""Playlists by their tracks' tags, the command's options, and playlists for a music server."""

import shutil
from pathlib import Path

import pytest
from mutagen import id3

import affetto
import audio_files
from affetto.files.table import Table
from affetto.library.conditions import Conditions
from affetto.library.tags import read_tags
from affetto.library.tracks import Library, Tags, Track, track_table
from audio_files import set_tags, write

SAMPLES = audio_files.music(2)
TAGS = [
    Tags("Mira Voss", genre="Jazz", year=1959, bpm=88),
    Tags("Ode Lark feat. MIRA VOSS", genre="Blues; JAZZ", year=1979, bpm=127.5),
    Tags("Mira Voss & The Kites", genre="Hip-Hop/Rap", year=1980),
    Tags("Kites, The", "Why? [Live]", genre="Acid Jazz, Trap"),
    Tags("AC/DC", "Łódź \u2018n\u2019 Ø", genre="Singer/Songwriter; Forró"),
    Tags(),
]


def met(*where, **ranges):
    tracks = [Track(Path("a.mp3"), tags, "", "") for tags in TAGS]
    return Conditions(ranges, where, []).met(Library(tracks, Table(track_table(tracks, {})))).nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        (["genre=jazz"], [0, 1]),
        (["Genre = *JAZZ"], [0, 1, 3]),
        (["genre=hip hop"], [2]),
        (["genre=rap", "genre=blues"], [1, 2]),
        (["genre=singer-songwriter"], [4]),
        (["genre!=jazz", "genre!=trap"], [2, 4, 5]),
        (["genre="], [5]),
        (["artist!=mira voss"], [3, 4, 5]),
        (["artist=the kites"], [2, 3]),
        (["artist=Ode Lark feat. Mira Voss"], [1]),
        (["artist=ac/dc"], [4]),
        (["artist=Odé Lark"], [1]),
        (["genre=forro"], [4]),
        (["title=lodz 'n' o"], [4]),
        (["genre=jazz", "artist!=Ode Lark"], [0]),
        (["title=why? [l*"], [3]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_condition_asks_for_any_name_in_a_tag(where, rows):
    assert met(*where) == rows


def test_a_range_leaves_out_tracks_without_the_tag():
    assert (met(year=(None, 1979)), met(bpm=(120, 128)), met(year=(1979, None), bpm=(0, None))) == ([0, 1], [1], [1])


def test_what_no_track_has_is_answered_with_what_there_is():
    with pytest.raises(ValueError, match="no track has the genre 'jaz'; the library has Jazz; Blues"):
        met("genre=jaz")
    with pytest.raises(ValueError, match="range of year; the library has 1959 to 1980"):
        met(year=(70, 79))
    with pytest.warns(UserWarning, match="no track has the artist 'Mira Vos'"):
        assert len(met("artist!=Mira Vos")) == len(TAGS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--where", "style=jazz"],
            "genre, artist, album, title; use a range for valence, arousal, duration, year, bpm",
        ),
        (["--where", "jazz"], "FIELD=TEXT or FIELD!=TEXT"),
        (["--range", "tempo=1..2"], "choose from valence, arousal, duration, year, bpm"),
        (["--range", "year=1990..1980"], "LOW..HIGH, LOW.. or ..HIGH"),
        (["--range", "tempo=120"], "there is no range of 'tempo'"),
        (["--via", "calm"], "needs both"),
        (["--from", "peckish", "--to", "calm"], "no such file, and an unknown mood; choose from happy"),
        (["--all", "--per-artist", 1], "no limit for each artist"),
        (["--shuffle", -1], "from 0 up"),
        (["--relative-to", "nowhere"], "nowhere: is not a folder"),
    ],
)
def test_a_mistake_is_refused_before_the_scan(command, music, decoded, options, message):
    result = command("playlist", music.new, "--no-cache", *options)
    assert (result.status, decoded) == (2, [])
    assert message in result.err


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(
    ("genre", "read"),
    [
        ("(17)(8)", "Rock; Jazz"),
        ("8", "Jazz"),
        ("(4)Eurodisco", "Disco; Eurodisco"),
        ("(17)Rock", "Rock"),
        ("80s", "80s"),
    ],
)
def test_a_numbered_genre_gets_its_name(tmp_path, version, genre, read):
    path, tag = write(tmp_path / "a.mp3", SAMPLES), id3.ID3()
    tag.add(id3.TCON(encoding=1, text=genre))
    tag.add(id3.TIT2(encoding=0, text="PETCON"))
    tag.save(path, v2_version=version)
    assert (read_tags(path).genre, read_tags(path).title) == (read, "PETCON")


@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "m4a"])
def test_each_format_gives_its_genres_year_and_tempo(tmp_path, suffix):
    path = set_tags(write(tmp_path / f"a.{suffix}", SAMPLES), genre=["Jazz", "Blues"], date="1979-05-12", bpm="128")
    assert read_tags(path)[4:] == ("Jazz; Blues", 1979, 128)
    assert read_tags(set_tags(path, bpm="0")).bpm is None


@pytest.mark.parametrize(
    ("date", "tempo", "read"),
    [("12/05/1979", "127,5", (1979, 127.5)), ("20010203", "99.25 BPM", (2001, 99.25)), ("0000", "fast", (None, None))],
)
def test_dates_and_tempos_as_people_write_them(tmp_path, date, tempo, read):
    assert read_tags(set_tags(write(tmp_path / "a.flac", SAMPLES), date=date, bpm=tempo))[5:] == read


def test_a_cue_sheet_gives_its_tracks_a_genre_and_a_year(tmp_path):
    set_tags(write(tmp_path / "disc.flac", audio_files.music(6)), genre="Pop", bpm="90")
    (tmp_path / "disc.cue").write_text(
        'REM GENRE "Free Jazz"\nREM DATE 1961\nFILE "disc.flac" WAVE\nTRACK 01 AUDIO\nTITLE "One"\nINDEX 01 00:00:00\n'
        'TRACK 02 AUDIO\nTITLE "Two"\nREM DATE 1965\nINDEX 01 00:03:00\n'
    )
    table = affetto.playlist(tmp_path, where="genre=free jazz", ranges={"year": (None, 1962)}, keep_all=True)
    assert table["title"].tolist() == ["One"]
    with pytest.raises(ValueError, match="no track has a bpm"):
        affetto.playlist(tmp_path, ranges={"bpm": (60, None)})


def test_tags_come_back_from_the_catalogue_and_follow_a_change(command, library):
    first, second = (write(library / f"{n}.flac", audio_files.music(3, seed=n)) for n in range(2))
    set_tags(first, genre="Jazz", date="1960")
    for expected in [first], [first], [first, second]:
        if second in expected:
            set_tags(second, genre="jazz", date="1970-01")
        result = command("playlist", library, "--where", "genre=jazz", "--range", "year=..1979", "--all")
        assert result.out.splitlines()[2::2] == list(map(str, expected))


def test_shuffle_takes_a_seed_but_no_path(command, music, library, monkeypatch):
    drawn = command("playlist", "--shuffle", library)
    seed = drawn.err.split()[1]
    assert command("playlist", "--shuffle", seed, library).out == drawn.out != command("playlist", library).out
    first, second = sorted(library.iterdir())[:2]
    for arguments in (first, "--shuffle", second), ("--shuffle", first, second):
        assert sorted(command("playlist", *arguments).out.splitlines()[2::2]) == [str(first), str(second)]
    monkeypatch.chdir(library.rename(library.with_name("1999")).parent)
    with pytest.raises(SystemExit):
        command("playlist", "--shuffle", "1999", music.new)


def test_a_crate_keeps_its_copies_and_may_begin_with_a_song_from_elsewhere(command, music, library):
    shutil.copy(min(library.iterdir()), library / "copy.wav")
    opener = min(music.audio.iterdir())
    result = command("playlist", library, "--from", opener, "--via", "excited", "--to", "-0.2,-0.4", "--all")
    first, *others = result.out.splitlines()[2::2]
    assert (first, sorted(others)) == (str(opener), sorted(map(str, library.iterdir())))


def test_mpd_loads_a_playlist_in_its_order(command, mpd, library, tmp_path):
    music, songs = tmp_path / "music", sorted(library.iterdir())
    (music / "Björk & Co").mkdir(parents=True)
    names = ["#1.wav", "Björk & Co/100% 日本.wav", "linked/" + songs[2].name]
    for song, name in zip(songs, names[:2], strict=False):
        song.rename(music / name)
    (music / "linked").symlink_to(library)
    (tmp_path / "mounted").symlink_to(music)
    server, files = mpd(music), [tmp_path / "mounted" / name for name in names]
    output = server.playlists / "set.m3u"
    assert (
        command(
            "playlist", *files, "--from", files[2], "--to", files[0], "--all", "--relative-to", music, "-o", output
        ).status
        == 0
    )
    server("load", "set")
    assert server("playlist", "--format", "%file%") == names[::-1]
    assert sorted(affetto.score(output)["path"]) == sorted(str(music.resolve() / name) for name in names)


def test_a_track_outside_the_servers_folder_is_refused(music, library, tmp_path):
    with pytest.raises(ValueError, match="is not under the music folder"):
        affetto.playlist([library, music.audio], output=tmp_path / "a.m3u", relative=library)
    assert not (tmp_path / "a.m3u").exists()
