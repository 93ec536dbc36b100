"""Columns that could make ratings pass for curves, or curves for ratings."""

import pytest

import affetto


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return affetto.read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("track,valence,Time\na,0.1,0:22\nb,0.3,3:10", "every track has one row"),
        ("track,participant,time,joy\na,ann,3.2,1\na,bob,4.7,2", "every track has one row"),
        ("track,frame,participant,arousal\na,0,ann,0.1\na,1,ann,0.2", '"frame" looks like the time'),
        ("track,Zeit,participant,joy\na,1,p,1\na,2,p,5\nb,1,p,3\nb,2,p,2", '"Zeit" looks like the time.*time=Zeit'),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("cell", ["2024-01-03 00:00:00", "03/01/2024", "3.1.24", "3:45"])
def test_dates_and_lengths_are_left_out(tmp_path, cell):
    with pytest.warns(UserWarning, match='"added" holds text'):
        labels = read(tmp_path, f"track,added,fun\na,{cell},1\nb,{cell},2")
    assert (labels.dimensions, labels.values.tolist()) == (["fun"], [[1], [2]])


def test_mood_and_timelessness_can_be_dimensions(tmp_path):
    labels = read(tmp_path, "track,participant,mood,timelessness\na,ann,1,4\na,bob,3,6")
    assert (labels.dimensions, labels.values.tolist()) == (["mood", "timelessness"], [[2, 5]])
