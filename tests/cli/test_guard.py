"""A command replaces its own kind of result, and nothing else unless it is forced to."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import affetto
from random_densities import random_batch

WRITERS = [
    *(f"score SONG -o x{suffix}" for suffix in (".csv", ".json", ".xlsx", "")),
    *(f"score SONG --plot x.{suffix}" for suffix in ("png", "jpg", "svg", "pdf")),
    *("curve SONG -o x.csv", "similar SONG --mood calm -o x.csv", "similar SONG --mood calm -o x.m3u8"),
    *("gram NEW -o x.npz", "gram NEW -o x.npy", "gram NEW --neighbours 2 -o x.csv"),
    "train AUDIO RATINGS --representation mean -o x.affetto",
    "evaluate AUDIO RATINGS --representation mean --report x.html",
]
TABLES = [
    b"participant,winner,loser\nann,a,b\n",
    b"a,b\nb,c\n",
    b"track,valence,arousal\na,1,2\n",
    b"track,time,valence\na,0.5,1\n",
    b"track,path,valence,arousal\na,a.wav,1,2\n",
    "winner,loser\na,b\n".encode("utf-16"),
    b"My notes\n",
]


@pytest.fixture
def run(command, music, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"SONG": min(music.new.iterdir()), "NEW": music.new, "AUDIO": music.audio, "RATINGS": music.ratings}
    return lambda line, *more: command(*(names.get(word, word) for word in line.split()), *more)


def assert_kept(run, line, *more):
    out = Path(line.split()[-1])
    before = out.read_bytes()
    result = run(line, *more)
    assert (result.status, out.read_bytes()) == (2, before)
    assert "will not be replaced" in result.err


def kept_versions():
    return [path.read_bytes() for path in Path().glob(".replaced-*")]


@pytest.mark.parametrize("line", WRITERS)
def test_each_command_replaces_an_empty_file_and_its_own_result_but_no_table_of_labels(run, line):
    out = Path(line.split()[-1])
    out.touch()
    assert run(line).status == run(line).status == 0
    for content in TABLES:
        out.write_bytes(content)
        assert_kept(run, line)
    assert run(line, "--force").status == 0
    assert out.read_bytes() != content
    assert content in kept_versions()


def test_files_of_the_same_format_but_another_kind_are_kept(run, music, rng):
    Image.new("RGB", (8, 8)).save("cover.jpg")
    affetto.save_densities("tracks.npy", random_batch(rng, "vq", 3))
    np.savez("mine.npz", track=[1], frames=[2])
    affetto.Table({"winner": ["a"], "loser": ["b"]}).write("pairs.xlsx")
    shutil.copy(music.model, "model")
    assert run("curve SONG -o curves.csv").status == 0
    for line in (
        *("score SONG --plot cover.jpg", "gram NEW -o tracks.npy"),
        *("gram NEW -o mine.npz", "score SONG -o pairs.xlsx", "score SONG -o model", "score SONG -o curves.csv"),
    ):
        assert_kept(run, line)


@pytest.mark.parametrize(
    ("line", "edit"),
    [
        ("similar NEW --mood calm -o x.m3u8", lambda text: text.replace("#EXTM3U\n", "#EXTM3U\nmine.mp3\n")),
        ("similar NEW --mood calm -o x.m3u", lambda text: "\ufeff#EXTM3U\r\nmine.mp3\r\n"),
        ("score NEW -o x.csv", lambda text: "\ufeff" + text.replace(",", ";").replace("\n", ";mine\n")),
        ("score NEW -o x.json", lambda text: text.replace("0.", "1.", 1)),
        ("curve SONG -o x.csv", lambda text: text + "a note\n"),
    ],
)
def test_an_edited_result_is_replaced_and_can_be_got_back(run, line, edit):
    out = Path(line.split()[-1])
    run(line)
    written = out.read_bytes()
    out.write_bytes(edited := edit(written.decode()).encode())
    assert run(line).status == 0
    assert out.read_bytes() == written and edited in kept_versions()


def test_scores_of_another_model_are_the_same_kind(run, music):
    assert run("score SONG -o x.csv").status == run("score SONG -o x.csv --model", music.model).status == 0


@pytest.mark.parametrize("name", ["a.wma", "a.mp3.part"])
def test_audio_is_kept_even_by_force(run, music, name):
    shutil.copy(min(music.new.iterdir()), name)
    assert_kept(run, f"score SONG -o {name}", "--force")
    for write in (affetto.Table({"a": [1]}).write, affetto.load_model(music.model).save):
        with pytest.raises(ValueError, match="is an audio file"):
            write(name)


@pytest.mark.parametrize(
    "line",
    ["score SONG -o x.html", "curve SONG -o x.PNG", "annotate NEW -o x.xlsx", "evaluate AUDIO RATINGS --report x.pdf"],
)
def test_nothing_is_written_under_another_formats_name(run, line):
    result = run(line)
    assert (result.status, list(Path().iterdir())) == (2, [])
    assert "cannot be written as" in result.err


def test_a_workbook_keeps_names_as_text_and_serves_as_ratings(tmp_path):
    names = ["=1+1", "Żółć 月", "#N/A", "007", "bell\a"]
    affetto.Table({"track": names, "valence": [0.5, -1, np.nan, 2, 3]}).write(tmp_path / "scores.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "scores.xlsx").active.rows
    assert [(row[0].value, row[0].data_type) for row in rows] == [(name.replace("\a", "\ufffd"), "s") for name in names]
    assert_allclose(affetto.read_labels(tmp_path / "scores.xlsx").values[:, 0], [0.5, -1, 2, 3])
