"""A table that a released version wrote keeps its meaning, and can be continued."""

import shutil
from pathlib import Path

import pytest

import affetto
from affetto.web.annotate.guide import Guide
from affetto.web.annotate.study import StudyDesign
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
