"""Exports of survey tools and experiment software, and codes for no answer."""

import csv
import io

import numpy as np
import pytest

import affetto
from affetto.datasets.join import join

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")

NAMES, NUMBERS = ["kite", "blue moon", "night_train (live)"], ["1", "2", "3"]
DIMENSIONS = ["valence", "arousal"]
ANSWERS = np.random.default_rng(0).integers(1, 10, (3, 3, 2))  # person, track, dimension


def text(*rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


def headings(pattern, tracks):
    return [pattern.format(track=track, asks=asks) for track in tracks for asks in DIMENSIONS]


def assert_means(labels, tracks):
    assert (labels.tracks, labels.dimensions, len(labels.participants)) == (tracks, DIMENSIONS, 3)
    np.testing.assert_allclose(labels.values, ANSWERS.mean(axis=0))


@pytest.mark.parametrize("tracks", [NAMES, NUMBERS, ["a.wav", "b.wav", "c.wav"]])
@pytest.mark.parametrize(
    "pattern", ["{asks} [{track}]", "{asks}[{track}]", "{track} [{asks}]", "{track}_{asks}", "{asks} - {track}"]
)
def test_a_row_for_each_person_with_the_tracks_in_the_header(table, pattern, tracks):
    header = ["id", "submitdate", "seed", "age", "favourite", *headings(pattern, tracks)]
    rows = [[n + 1, "2026-03-01 10:00", 13 * n, 20 + n, tracks[n], *ANSWERS[n].ravel()] for n in range(3)]
    assert_means(table(text(header, *rows), [track.removesuffix(".wav") for track in tracks]), tracks)


@pytest.mark.parametrize("json", [True, False])
@pytest.mark.parametrize("codes", [headings("{track}_{asks}", NAMES), [f"Q{q}_{n}" for n in "123" for q in "12"]])
def test_the_further_rows_of_a_header_are_no_answers_and_explain_its_codes(table, codes, json):
    header = ["StartDate", "Progress", "ResponseId", *codes]
    wording = ["Start Date", "Progress", "Response ID", *headings("{asks} - {track}", NAMES)]
    top = [header, wording, [f'{{"ImportId":"{name}"}}' for name in header]][: 2 + json]
    rows = [["2026-03-01 10:00", 100, f"R_{n}", *ANSWERS[n].ravel()] for n in range(3)]
    assert_means(labels := table(text(*top, *rows), NAMES + NUMBERS), NAMES)
    assert labels.participants == ["R_0", "R_1", "R_2"]


def test_a_question_can_be_named_and_a_track_with_no_audio_is_reported(table, tmp_path):
    survey = "who,nice - x,nice - y,nice - z,loud - x,loud - y\nann,1,2,3,9,9\nbob,3,,5,9,9\n"
    labels = table(survey, "xy", valence="Nice", participant="who")
    assert (labels.dimensions, labels.values.tolist()) == (["valence"], [[2], [2], [4]])
    assert labels.participants == ["ann", "bob"]
    assert 'no audio file named "z"' in join(labels, tmp_path / "music").problems[0]


def test_people_are_never_taken_for_numbered_tracks(table):
    assert table("id,joy[SQ001],joy[SQ002]\n1,5,6\n2,7,8\n", "12").tracks == ["SQ001", "SQ002"]
    labels = table("id,skill [piano],skill [voice],joy [1],joy [2]\n1,1,1,5,6\n2,2,2,7,8\n", "12")
    assert (labels.dimensions, labels.values.tolist()) == (["joy"], [[6], [7]])
    with pytest.raises(ValueError, match='both the header and column "id"'):
        table("id,1,2\n1,5,6\n2,7,8\n", "12")


def test_a_doubt_whether_rows_or_columns_are_the_tracks_is_refused(table):
    both = "id,joy_1,joy_2\n1,5,6\n2,7,8\n"
    with pytest.raises(ValueError, match='both the header and column "id"'):
        table(both, "12")
    assert table(both, "12", track="").values.tolist() == [[6], [7]]
    assert table(both, "12", track="id").values.tolist() == [[5, 6], [7, 8]]
    assert table("track,x,y\nx,1,2\ny,3,4\n", "xy").dimensions == ["x", "y"]
    assert table("name,valence [mean],valence [sd]\nx,1,2\ny,3,4\n").values.tolist() == [[1], [3]]
    with pytest.raises(ValueError, match="row 4: this row sums up the others"):
        table("who,joy [x],joy [y]\nann,1,2\nbob,3,4\nTotal,4,6\n")
    with pytest.raises(ValueError, match='"x vs y" names two tracks'):
        table("rater,x vs y,y vs z\nann,1,2\n", "xyz")
    with pytest.raises(ValueError, match="not clear which column names the tracks"):
        table("submitdate,id,joy_1,joy_2\n2026-03-01,1,5,6\n2026-03-02,2,7,8\n")


def test_named_columns_end_the_guessing_and_rows_with_no_answer_are_counted(table):
    rows = [["", "", "", "", "p0"]]
    for person, track in np.ndindex(3, 3):
        rows.append([NAMES[track], len(rows), "player", "AUDIO STARTED", f"p{person}"])
        rows += [
            [NAMES[track], len(rows), d, ANSWERS[person, track, i], f"p{person}"] for i, d in enumerate(DIMENSIONS)
        ]
    log = text(["heard", "frame", "zone", "said", "wer"], *rows, ["END OF FILE"])
    labels = table(log, track="heard", dimension="zone", rating="said", participant="wer")
    assert_means(labels, NAMES)
    assert labels.reading.endswith(
        'labels.csv: read as ratings with track="heard", dimension="zone", rating="said", participant="wer"; '
        'not used: "frame"; left out with no answer: 11 of 29 rows'
    )
    twice = "rater,clip,frame,time,said\np,x,1,0.8,1\np,x,2,1.3,3\np,y,3,0.9,5\np,z,4,0.7,5\n"
    assert table(twice, joy="said").values.tolist() == [[2], [5], [5]]


def test_a_scale_in_brackets_is_no_part_of_a_name(table):
    header = 'track,"Valence (1 = low, 9 = high)",liking (1-5),awe (before),awe (after)'
    assert table(header + "\nx,1,2,3,4\n").dimensions == ["valence", "liking", "awe (before)", "awe (after)"]


@pytest.mark.parametrize(
    ("rest", "strays"),
    [
        ([1, 9, 4, 5, 7], [-99]),
        ([1, 9, 4, 5, 7], [99] * 9),
        ([1, 9, 4, 5, 7], [-9]),
        ([1, 9, 4, 5, 7], [-98, -99, 999]),
        ([0, 100, 45, 70], [-99]),
        ([0, 100, 45, 70], [999]),
        ([-1, 0.5, 1, 0.2], [9]),
        ([-1, 1, 1, -1], [-99, -99]),
    ],
)
def test_a_value_far_outside_the_scale_is_refused(table, rest, strays):
    rows = [(f"t{n}", 1, value) for n, value in enumerate(rest + strays)]
    with pytest.raises(ValueError, match=f'row {len(rest) + 2}: the joy of "t{len(rest)}" is {strays[0]}, far outside'):
        table(text(["track", "awe", "joy"], *rows), joy="joy")


@pytest.mark.parametrize(
    "values",
    [
        [1, 1, 1.2, 1, 1.1, 7.3],
        [0, 0, 0.01, 0.02, 1],
        [-99, -40, 3, 80],
        [0, 0, 0, 0, 100],
        [0, 3, 12, 5, 80],
        [1, 2, 3, 2, 9],
    ],
)
def test_the_ends_of_a_scale_are_not(values):
    labels = affetto.read_labels({"track": list("abcdef")[: len(values)], "joy": values})
    assert labels.values.ravel().tolist() == values


def test_train_says_how_it_read_the_table_and_python_does_not(music, command, tmp_path, capsys):
    result = command("train", music.audio, music.ratings, "--representation", "mean", "-o", tmp_path / "m.affetto")
    assert result.err.splitlines()[0] == f"{music.ratings}: read as ratings with track, valence, arousal"
    affetto.train(music.audio, music.ratings, representation="mean")
    assert not any(capsys.readouterr())


def _audio(folder, names):
    for name in names:
        (folder / f"{name}.mp3").touch()
    return folder


@pytest.mark.parametrize("heading", ["scale", "what"])
def test_a_column_of_dimensions_counts_beside_tracks_in_the_header(tmp_path, heading):
    table = {heading: ["valence", "arousal"] * 2, "fern": [1, 7, 3, 5], "kite": [6, 2, 4, 2]}
    labels = affetto.read_labels(table, audio=_audio(tmp_path, ["fern", "kite"]))
    assert (labels.dimensions, labels.values.tolist()) == (["valence", "arousal"], [[2, 6], [5, 2]])


@pytest.mark.parametrize("heading", ["time", "Time (s)", "frameTime", "seconds"])
def test_a_column_of_times_makes_curves_beside_tracks_in_the_header(tmp_path, heading):
    table = {heading: [0, 0.5, 1, 1.5], "fern": [1, 2, 3, 4], "kite": [4, 3, 2, 2]}
    labels = affetto.read_labels(table, audio=_audio(tmp_path, ["fern", "kite"]))
    assert [values.ravel().tolist() for values in labels.values] == [table["fern"], table["kite"]]


def test_numbered_people_are_not_taken_for_numbered_tracks(tmp_path):
    table, audio = (
        {"id": [1, 2, 3], "song1": [1, 2, 3], "song2": [4, 5, 6], "song3": [7, 7, 7]},
        _audio(tmp_path, "123"),
    )
    with pytest.raises(ValueError, match='"song1" may name the numbered audio files'):
        affetto.read_labels(table, audio=audio)
    assert affetto.read_labels(table, audio=audio, columns={"track": ""}).values.tolist() == [[2], [5], [7]]
    assert affetto.read_labels(table, audio=audio, columns={"track": "id"}).values.shape == (3, 3)
    with pytest.raises(ValueError, match="no heading names an audio file"):
        affetto.read_labels({"id": [1, 2], "joy": [3, 4]}, audio=audio, columns={"track": ""})


@pytest.mark.parametrize("codes", [[-1], [-8], [996, 997, 998, 999]])
def test_codes_beside_a_rating_scale_are_refused(codes):
    values = [1, 2, 3, 4, 5, 6, 7, *codes]
    with pytest.raises(ValueError, match="far outside the scale of the rest, 1 to 7"):
        affetto.read_labels({"track": [f"t{i}" for i in range(len(values))], "valence": values})


def test_rows_that_are_not_people_are_not_averaged(tmp_path):
    audio, answers = _audio(tmp_path, ["fern", "kite"]), {"fern": [1, 7, 2, 6], "kite": [6, 2, 7, 1]}
    with pytest.raises(ValueError, match='"Skala" may say what was judged'):
        affetto.read_labels({"participant": list("aabb"), "Skala": ["Freude", "Trauer"] * 2, **answers}, audio=audio)
    with pytest.raises(ValueError, match='"Zeit" looks like the time'):
        affetto.read_labels({"Zeit": [0, 0.5, 1, 1.5], **answers}, audio=audio)
    survey = affetto.read_labels({"Timestamp": [46000.4, 46001.4, 46002.4, 46003.4], **answers}, audio=audio)
    assert survey.values.tolist() == [[4], [4]]


def test_one_negative_value_is_no_code_on_a_bipolar_scale():
    table = {"track": list("abcdef"), "valence": [2, 4, -2, 1, 5, 3], "arousal": [-5, 3, 0, -1, 2, 1]}
    assert affetto.read_labels(table).values[:, 0].tolist() == table["valence"]
