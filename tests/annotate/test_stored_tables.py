"""A table that a released version wrote keeps its meaning, and can be continued."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import affetto
from affetto.web.annotate.guide import Guide
from affetto.web.annotate.study import StudyDesign
from affetto.web.annotate.study_file import read_study
from affetto.web.answers import AnswerTable
from audio_files import music, write
from listening import Page

STORED = Path(__file__).parents[1] / "models" / "stored" / "tables"

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_stored_tables_give_the_same_labels():
    first, second = (affetto.read_labels(STORED / f"comparisons-{form}.csv") for form in (1, 2))
    assert first.tracks == ["é, 1.wav", "=2.wav", "3.wav"] and first.excerpts == [(30, 10), (0, 10), (12, 10)]
    assert first.pairs.tolist() == [[0, 1], [2, 1], [1, 2], [2, 0]] and first.dimension.tolist() == [0, 0, 0, 1]
    assert second.tracks == ["3.wav", "é, 1.wav", "=2.wav"] and second.excerpts == [(1, 2), (2, 2), (0, 1.5)]
    assert second.pairs.tolist() == [[1, 0], [2, 0], [0, 2], [2, 1]]
    assert first.weight.tolist() == second.weight.tolist() == [1, 0.5, 0.5, 1]
    ratings, curves = (affetto.read_labels(STORED / f"{kind}-2.csv") for kind in ("ratings", "curves"))
    assert ratings.values.tolist() == [[1], [-0.75], [0.5]] and ratings.excerpts == [(1, 2), (0, 1.5), (2, 2)]
    assert curves.tracks == ["3.wav"] and curves.times[0].tolist() == [1, 1.5, 2, 2.5]
    assert curves.values[0][:, 0] == pytest.approx([-0.4, -0.15, 0.1, 0.35])


@pytest.mark.parametrize(("kind", "count"), [("comparisons", 5), ("ratings", 5), ("curves", 3)])
def test_a_stored_table_is_opened_whole(tmp_path, kind, count):
    path = Path(shutil.copy(STORED / f"{kind}-2.csv", tmp_path))
    assert [answer.complete for answer in AnswerTable(path, kind, 2).read()] == [True] * count
    assert path.with_suffix(".csv.backup").read_text("utf-8") == (STORED / path.name).read_text("utf-8")


def test_a_table_of_the_first_form_goes_on_in_its_own_columns(tmp_path):
    path = Path(shutil.copy(STORED / "comparisons-1.csv", tmp_path))
    for seed, name in enumerate(["é, 1.wav", "=2.wav", "3.wav", "4.wav"]):
        write(tmp_path / name, music(3, seed=seed))
    page = Page(tmp_path, StudyDesign(blind=True), path)
    page.stimuli.analyse(Guide(affetto.load_model()))
    state = page.post("state", participant="ann")
    assert (state["answered"], state["skipped"]) == (2, 1)
    while state["pair"]:
        state = page.answer(state, played=[2, 2], response_time=5)
    stored, lines = (file.read_text("utf-8").splitlines() for file in (STORED / path.name, path))
    assert lines[:5] == stored and len(lines) == 8
    assert all("4.wav" in line and line.endswith(",a,valence,ann,0,0,10") for line in lines[5:])
    labels = affetto.read_labels(path)
    assert len(labels.pairs) == 7 and labels.tracks.count("=2.wav") == 1
    with pytest.raises(ValueError, match="name a new table"):
        Page(tmp_path, StudyDesign(file="study.toml"), path)


def test_a_stored_study_goes_on_as_it_began(tmp_path):
    """0.2.0 wrote the whole table. Its first 22 answers are continued here, and must lead to the rest."""
    (tmp_path / "music").mkdir()
    time = np.arange(15 * 8000) / 8000
    for n in range(6):
        tones = np.sin(2 * np.pi * np.outer(time, [200 + 50 * n, 700]))
        write(tmp_path / "music" / f"{n}.wav", 0.5 / (1 + 2 * n) * tones, 8000)
    stored, path = (STORED / "study-2.csv").read_text("utf-8").splitlines(keepends=True), tmp_path / "answers.csv"
    path.write_text("".join(stored[:23]), "utf-8")
    page = Page(tmp_path / "music", read_study(STORED / "study-2.toml"), path)
    state = page.post("state", participant="ann")
    assert state["finished"] and "7HX2" not in str(state)
    for name, count in ("=bob", 14), ("cy", 3):
        state = page.post("state", participant=name)
        for _ in range(count):
            state = page.answer(state, played=[2, 2], response_time=5, consented_at="2026-05-04T10:00:00Z")
        assert state.get("thanks") == ("Your code is 7HX2." if name == "=bob" else None)
    written = path.read_text("utf-8").splitlines(keepends=True)
    assert [line.split(",")[:14] for line in written] == [line.split(",")[:14] for line in stored]
    for track in page.stimuli.tracks.values():
        samples, rate = soundfile.read(io.BytesIO(page.stimuli.wav(track)))
        assert samples.shape == (10 * rate,) and 20 * np.log10(samples.std()) == pytest.approx(-23, abs=0.3)

    online = Page(tmp_path / "music", read_study(STORED / "study-2.toml", online=True), path)
    online.close()
    assert online.post("rules")["seconds"] == 10
    online.post("join", code="0" * 12)
    assert len(online.post("state", code="0" * 12)["pair"]) == 2
    for setting in 'sound = "original"', "trials = 6\nsame_trials = false", '[[question]]\ncatch = [["0", "1"]]':
        (tmp_path / "study.toml").write_text(setting)
        with pytest.raises(ValueError, match=r"(must go on so|no columns for catch).*name a new table"):
            Page(tmp_path / "music", read_study(tmp_path / "study.toml"), path)
