"""Every command that listens names a file of which only a part can be read, once, and goes on with that part."""

import shutil

import pytest

import affetto
import audio_files
from affetto.models.views.corpus import Corpus
from audio_files import encode, write

DAR = ["--representation", "dar:10"]
LINES = {
    "score": ["score", "songs", "--no-cache"],
    "curve": ["curve", "songs"],
    "explain among": ["explain", "--among", "songs"],
    "gram": ["gram", "songs", "-o", "out.npz"],
    "train": ["train", "songs", "pairs.csv", *DAR, "-o", "out.affetto"],
    "evaluate": ["evaluate", "songs", "pairs.csv", *DAR],
}


@pytest.fixture
def cut(music, tmp_path, monkeypatch):
    """Enters a folder with the training tracks and their labels, and gives the names of two that are cut off."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(music.pairs, "pairs.csv")
    wav, other, *_ = sorted(shutil.copytree(music.audio, tmp_path / "songs").iterdir())
    flac = write(other.with_suffix(".flac"), affetto.load(other))
    other.unlink()
    for path in wav, flac:
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    return [wav.name, flac.name]


def assert_named(result, names):
    warned = sorted(line for line in result.err.splitlines() if "could be read" in line)
    assert result.status == 0
    assert len(warned) == len(names)
    for line, name in zip(warned, names, strict=True):
        assert line.startswith("warning: ")
        assert f"{name}: is cut off or damaged: only " in line


@pytest.mark.parametrize("name", LINES)
def test_a_command_names_them(command, cut, name):
    assert_named(command(*LINES[name]), cut)


def test_explain_names_its_song(command, cut):
    assert_named(command("explain", f"songs/{cut[1]}"), cut[1:])


def test_training_on_curves_names_them(command, cut, tmp_path, rng):
    rows = [f"{path.stem},{time},{rng.random()}\n" for path in (tmp_path / "songs").iterdir() for time in (0, 0.5, 1)]
    (tmp_path / "curves.csv").write_text("track,time,arousal\n" + "".join(rows))
    assert_named(command("train", "songs", "curves.csv", "-o", "out.affetto"), cut)


def test_a_file_with_several_excerpts_is_named_once(cut):
    with pytest.warns(UserWarning, match="is cut off") as caught:
        corpus = Corpus([f"songs/{cut[0]}"] * 2, ["dar:10"], [(0, 1.2), (0.5, 1.2)])
    assert (len(caught), len(corpus.kept)) == (1, 2)


def test_a_file_that_has_been_completed_is_named_no_more(command, cut, music):
    assert_named(command("curve", f"songs/{cut[0]}"), cut[:1])
    shutil.copy(music.audio / cut[0], "songs")
    assert_named(command("curve", f"songs/{cut[0]}"), [])


def test_an_unfinished_download_is_named_though_it_states_no_length(command, tmp_path):
    path = encode(tmp_path / "song.mp3", audio_files.music(6), 22050, "libmp3lame", {"write_xing": "0"}, 32_000)
    content = path.read_bytes()
    path.write_bytes(content + bytes(2048))
    assert_named(command("score", path), [])
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    assert_named(command("score", path), [path.name])
