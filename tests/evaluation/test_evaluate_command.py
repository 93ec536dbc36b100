import importlib
import json
import os
from itertools import combinations

import numpy as np
import pytest

import affetto
from affetto.cli import main
from affetto.evaluation.lineup import expand_specs
from audio_files import write

TRACKS = 16

split = importlib.import_module("mslex" if os.name == "nt" else "shlex").split


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Noise that is brighter in each track, and tables that say so."""
    folder, rng = tmp_path_factory.mktemp("evaluate"), np.random.default_rng(0)
    (folder / "audio").mkdir()
    for track, tilt in enumerate(np.linspace(0.9, -0.9, TRACKS)):
        write(folder / "audio" / f"{track}.wav", np.convolve(rng.normal(0, 0.1, 30_000), [1, tilt]))
    tables = {
        "pairs": ["winner,loser", *(f"{b},{a}" for a, b in combinations(range(TRACKS), 2))],
        "ratings": ["track,brightness", *(f"{track},{track / TRACKS}" for track in range(TRACKS))],
        "groups": ["track,artist", *(f"{track},band {track % 4}" for track in range(TRACKS))],
    }
    for name, lines in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture
def run(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line: (main(["evaluate", *split(line)]), *capsys.readouterr())


def test_the_command_in_the_output_and_python_give_the_same_figures(run, tmp_path):
    report = tmp_path / "out.html"
    status, out, _ = run(
        "audio pairs.csv --representation mean --representation dar:2 --groups groups.csv --folds 4 "
        f"--fractions 20,100 --repetitions 2 --seed 3 --json --report {report}"
    )
    first = json.loads(out)
    (study,) = first["studies"]
    assert status == 0
    assert study["tested"] == 4 * 6
    assert [row["error"] < 0.1 for row in study["models"]] == [True, True]
    assert first["source"]["command"] in report.read_text(encoding="utf-8")
    again = run(first["source"]["command"].removeprefix("affetto evaluate") + " --json")[1]
    assert json.loads(again)["studies"] == first["studies"]
    groups = [int(name) % 4 for name in first["tracks"]]
    result = affetto.evaluate("audio", "pairs.csv", representations="dar:2", groups=groups, folds=4, seed=3)
    assert result.study()["dar:2"].choices == study["models"][1]["choices"]


def test_all_spells_out_the_papers_models_shaped_or_raw():
    specs = expand_specs(["dar:cv", "all", "all+raw"])
    assert (len(specs), specs[0], specs[-1]) == (36, "dar:cv", "hmm:32+raw")


def test_kept_densities_give_the_same_figures(run, tmp_path):
    line = f"audio pairs.csv --representation dar:2+raw --json --densities {tmp_path / 'kept'}"
    first, second = (json.loads(run(line)[1]) for _ in range(2))
    assert any((tmp_path / "kept").iterdir())
    assert first["studies"] == second["studies"]


def test_ratings_use_the_combined_model_by_default(run):
    status, out, _ = run("audio ratings.csv --folds 2 --json")
    (row,) = json.loads(out)["studies"][0]["models"]
    assert (status, row["model"]) == (0, "combined")
    assert row["r_squared"] > 0.2
    assert sum(row["choices"][0]["weights"].values()) == pytest.approx(1)


def test_missing_and_broken_audio_is_named_and_the_rest_evaluated(run, folder, tmp_path):
    for file in (folder / "audio").iterdir():
        (tmp_path / file.name).write_bytes(b"not audio" if file.stem == "3" else file.read_bytes())
    (tmp_path / "5.wav").unlink()
    status, out, err = run(f"{tmp_path} pairs.csv --representation mean --protocol leave-one-excerpt-out")
    assert status == 1
    assert "3.wav" in err
    assert 'no audio file named "5"' in err
    assert "leave-one-excerpt-out: 91 comparisons of 14 tracks" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--representation dar:x", "dar:x"),
        ("--folds 16", "too few comparisons"),
        ("--fractions 0", "above 0%"),
        ("--report nowhere/out.html", "does not exist"),
        ("--report pairs.csv", "will not be replaced"),
    ],
)
def test_a_bad_request_is_refused(run, options, message):
    status, out, err = run(f"audio pairs.csv {options}")
    assert (status, out) == (2, "")
    assert message in err


def test_one_line_says_how_the_table_was_read(run):
    _, out, err = run("audio ratings.csv --representation mean --folds 2 --json")
    (line,) = err.splitlines()
    assert all(words in line for words in ("ratings.csv", "brightness"))
    assert json.loads(out)["studies"][0]["dimension"] == "brightness"
