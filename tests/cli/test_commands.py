"""train, score, gram, similar and demo, as a user runs them."""

import csv
import gc
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.cli import COMMANDS
from affetto.files.cells import command_line


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def untidy(music, tmp_path):
    """The training tracks, with five spoiled, and files that are not audio."""
    folder = shutil.copytree(music.audio, tmp_path / "untidy")
    (folder / "tune-0-000.wav").write_bytes(b"")
    (folder / "tune-0-001.wav").write_text("not audio at all" * 99)
    soundfile.write(folder / "tune-0-002.wav", np.zeros(50_000), 22050)
    soundfile.write(folder / "tune-0-003.wav", np.full(50_000, np.nan), 22050, "FLOAT")
    soundfile.write(folder / "tune-0-004.wav", np.sin(np.arange(900)), 22050)
    (folder / "cover.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    (folder / "list.m3u").write_text("tune-0-005.wav")
    return folder


def test_score_names_each_bad_file_and_does_the_rest(command, untidy):
    (untidy / "live").mkdir()
    shutil.copy(untidy / "tune-0-009.wav", untidy / "live/tune-0-005.wav")
    before = {path: path.read_bytes() for path in untidy.rglob("*.*")}
    result = command("score", untidy)
    assert result.status == 1
    assert re.findall(r"skipped .*tune-0-00(\d).wav: \w", result.err) == list("01234")
    assert len(result.err.splitlines()) == 5
    table = rows(result.out)
    assert ",".join(table[0]) == "track,path,valence,arousal,valence_se,arousal_se,mood,artist,title,album,duration"
    assert (len(table), [row["track"] for row in table].count("tune-0-005")) == (26, 2)
    assert before == {path: path.read_bytes() for path in untidy.rglob("*.*")}


def test_train_counts_rows_without_audio_and_skips_bad_files(command, untidy, music, tmp_path):
    (untidy / "tune-0-007.wav").unlink()
    result = command("train", untidy, music.pairs, "--representation", "mean", "-o", tmp_path / "model")
    assert result.status == 1
    assert f"{music.pairs.read_text().count('tune-0-007')} of 300 label rows" in result.err
    assert "tune-0-002.wav: silent" in result.err
    assert affetto.load_model(tmp_path / "model").about["tracks"] == 24


def test_json_and_the_map(command, music, tmp_path):
    result = command("score", music.new, "--model", music.model, "--json", "--plot", tmp_path / "map.png")
    expected = affetto.load_model(music.model).score(music.new)
    assert_allclose([row["arousal"] for row in json.loads(result.out)], expected["arousal"], atol=1e-5)
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_gram_in_each_form(command, music, tmp_path):
    for arguments in (["a.npz"], ["b.npy", "--float32"], ["c.csv", "--neighbours", 2], ["d.npz", "--neighbours", 2]):
        assert (
            command(
                "gram", music.new, "--representation", "var:1", "-o", tmp_path / arguments[0], *arguments[1:]
            ).status
            == 0
        )
    whole = np.load(tmp_path / "a.npz")
    assert_array_equal(whole["track"], music.truth["track"])
    assert_array_equal(np.load(tmp_path / "b.npy"), whole["log_gram"].astype(np.float32))
    assert [row["track"] for row in rows((tmp_path / "b.tracks.csv").read_text())] == whole["track"].tolist()
    nearest = np.argsort(-whole["log_gram"], axis=1)[:, 1:3]
    assert_array_equal(np.load(tmp_path / "d.npz")["neighbours"], nearest)
    assert [row["neighbour"] for row in rows((tmp_path / "c.csv").read_text())] == whole["track"][
        nearest
    ].ravel().tolist()


def test_similar_writes_a_playlist(command, music, tmp_path):
    table = rows(command("similar", music.new, "--mood", "calm", "-n", 3).out)
    assert command("similar", music.new, "--mood", "Calm", "-n", 3, "-o", tmp_path / "calm.m3u").status == 0
    assert (tmp_path / "calm.m3u").read_text().splitlines()[2::2] == [row["path"] for row in table]
    assert len(rows(command("similar", music.new, "--mood", "-0.4,0.5").out)) == 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score EMPTY -o OUT", "no usable audio"),
        ("score NEW --model PAIRS -o OUT", "not an Affetto model"),
        ("score NEW --model missing -o OUT", "missing: No such file"),
        ("score NEW --plot map.doc -o OUT", "name a picture"),
        ("score NEW -o nowhere/out.csv", "does not exist"),
        ("score NEW -o SONG", "will not be replaced"),
        ("train AUDIO PAIRS -o PAIRS", "will not be replaced"),
        ("train AUDIO PAIRS --representation arma -o OUT", "unknown representation"),
        ("train AUDIO PAIRS --gamma -1 -o OUT", "gamma must be"),
        ("train NEW PAIRS -o OUT", "none of the labels"),
        ("gram EMPTY -o OUT", "no usable audio"),
        ("gram NEW --representation dar:cv -o OUT", "one representation of one size"),
        ("gram NEW --q 0 -o OUT", "q must be"),
        ("similar NEW --to missing.mp3 -o OUT", "missing.mp3"),
    ],
)
def test_a_failed_run_says_why_and_leaves_the_output(command, music, tmp_path, arguments, message):
    out, song = tmp_path / ("out.npz" if "gram" in arguments else "out.csv"), min(music.new.iterdir())
    out.write_text("precious")
    (tmp_path / "empty").mkdir()
    names = {
        "EMPTY": tmp_path / "empty",
        "NEW": music.new,
        "AUDIO": music.audio,
        "PAIRS": music.pairs,
        "OUT": out,
        "SONG": song,
    }
    result = command(*(names.get(word, word) for word in arguments.split()), "--force")
    assert (result.status, result.out, out.read_text()) == (2, "", "precious")
    assert message in result.err


def test_the_demo_learns_and_says_that_its_music_is_synthetic(command):
    result = command("demo")
    assert result.status == 0
    assert "synthetic" in result.out
    counts = np.array(re.findall(r"(\d+) of (\d+) pairs", result.out), int)
    assert counts.shape == (2, 2)
    assert (counts[:, 0] > 0.75 * counts[:, 1]).all()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(command, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        command(name, "--help")
    assert f"usage: affetto {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy"})]
    + [
        ([name, "SONG"], {"pandas", "sklearn", "librosa", "matplotlib", "scipy.linalg", "scipy.signal", "scipy.stats"})
        for name in ("score", "curve", "explain")
    ]
    + [(["score", "SONG", "--no-cache"], {"av"})],
)
def test_slow_libraries_stay_off_the_quick_paths(music, arguments, unwanted):
    arguments = [str(min(music.new.iterdir())) if word == "SONG" else word for word in arguments]
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "affetto", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "argparse" in imported
    assert not imported & unwanted


def test_a_command_leaves_garbage_collection_as_it_was(command, music, tmp_path):
    older = []
    assert command("train", music.audio, tmp_path / "missing.csv", "-o", tmp_path / "out.affetto").status == 2
    assert gc.isenabled()
    assert any(each is older for each in gc.get_objects())  # which leaves out frozen ones


def test_a_closed_pipe_is_quiet(music):
    arguments = [sys.executable, "-m", "affetto", "score", music.new, "--model", music.model]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_an_error(music):
    arguments = [sys.executable, "-m", "affetto", "score", music.new, "--model", music.model]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "affetto: No space left on device\n")


def test_scores_of_namesakes_serve_as_ratings(command, music, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, song in zip("ab", sorted(music.new.iterdir()), strict=False):
        Path("two", folder).mkdir(parents=True)
        shutil.copy(song, Path("two", folder, "song.wav"))
    Path("two/broken.wav").touch()
    assert command("score", "two", "--model", "bundled", "-o", "two.csv").status == 1
    assert command("train", "two", "two.csv", "-o", "model").status == 0
    assert affetto.load_model("model").about["tracks"] == 2


def test_redirected_output_is_utf_8_whatever_the_code_page(music, tmp_path):
    (tmp_path / "ratings.csv").write_text(music.ratings.read_text().replace("valence", "radość"), "utf-8")
    arguments = ["-m", "affetto", "evaluate", music.audio, tmp_path / "ratings.csv", "--representation", "mean"]
    result = subprocess.run(
        [sys.executable, *arguments], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (result.returncode, "radość" in result.stdout.decode()) == (0, True)


def test_a_suggested_command_gives_its_words_back_in_this_systems_shell():
    words = ["My Music", "it's", "a&b", "100%", "$HOME", "C:\\two words\\", "(x)^!"]
    line = command_line([sys.executable, "-c", "import sys; print(sys.argv[1:])", *words])
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout.strip() == str(words)


def test_a_loaded_model_serves_wherever_its_file_does(music):
    model, song = affetto.load_model(music.model), min(music.new.iterdir())
    assert affetto.score(song, model=model).rows() == affetto.score(song, model=music.model).rows()
    with pytest.raises(ValueError, match="need a model, or the path of one, not a dict"):
        affetto.score(song, model={})
