"""Tables from data frames, workbooks and damaged files."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import affetto

COLUMNS = {"track": ["x", "y", "z"], "Valence": [0.5, None, -1.0], "arousal": [1, 2, 3]}


@pytest.mark.parametrize(
    "frame",
    [
        COLUMNS,
        affetto.Table(COLUMNS),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS, index=[7, 2, 5]).convert_dtypes(),
        pd.DataFrame(COLUMNS).set_index("track"),
        pd.DataFrame(COLUMNS).set_index("track").rename_axis(None),
        [pd.DataFrame(COLUMNS)[:1], pd.DataFrame(COLUMNS)[1:]],
    ],
)
def test_frames_read_as_files_do(frame):
    labels = affetto.read_labels(frame)
    assert (labels.tracks, labels.dimensions) == (["x", "y", "z"], ["valence", "arousal"])
    np.testing.assert_array_equal(labels.values, [[0.5, 1], [np.nan, 2], [-1, 3]])


def test_frames_of_curves_and_bare_pairs():
    frame = pd.DataFrame({"track": [2.0, 2.0], "time": pd.to_timedelta([1.5, 2], "s"), "joy": [1, 2]})
    curves = affetto.read_labels(frame)
    assert (curves.tracks, curves.times[0].tolist()) == (["2"], [1.5, 2])
    assert affetto.read_labels(pd.DataFrame([["x", "y"], ["z", "x"]])).pairs.tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({}, "vectors of one length"),
        ({"track": ["x"], "joy": [1, 2]}, r"track \(1,\), joy \(2,\)"),
        ({"track": [], "joy": []}, "no rows"),
        ({"track": ["x", "y"], "joy": [1, np.inf]}, "<table>, row 1: joy"),
        ({"song_id": [2], "sample_0ms": [1]}, "add a column named dimension"),
        (np.zeros((3, 2)), "a data frame or a dict of columns"),
    ],
)
def test_faulty_frames_are_refused(frame, message):
    with pytest.raises(ValueError, match=message):
        affetto.read_labels(frame)


def test_train_and_evaluate_take_frames(music):
    frame = pd.read_csv(music.pairs, dtype=str).rename(columns={"winner": "better"})
    tracks = affetto.read_labels(music.pairs).tracks
    options = {"representations": "mean", "groups": {"clip": tracks, "artist": np.arange(len(tracks)) % 2}}
    from_frame = affetto.evaluate(music.audio, frame, columns={"winner": "better"}, **options)
    assert from_frame.scores == affetto.evaluate(music.audio, music.pairs, **options).scores
    model = affetto.train(music.audio, frame, columns={"winner": "better"}, representation="dar:10")
    expected = affetto.load_model(music.model).score(music.new)["valence"]
    np.testing.assert_allclose(model.score(music.new)["valence"], expected, atol=1e-4)


def test_a_frame_of_indices_keeps_the_order_of_the_kernel(rng):
    x = rng.normal(size=20)
    pairs = np.array([sorted(rng.choice(20, 2, replace=False), key=lambda i: -x[i]) for _ in range(150)])
    kernels, frame = {"linear": np.outer(x, x)}, pd.DataFrame({"loser": pairs[:, 1], "winner": pairs[:, 0]})
    assert affetto.evaluate(kernels, frame).scores == affetto.evaluate(kernels, pairs).scores


def workbook(rows, formats=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, number_format in dict(formats).items():
        book.active[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


def test_a_formula_needs_its_stored_value(table):
    rows = [["=1+1"], ["track", "joy", "awe"], ["x", 1, "=B3*2"], ["y", 2, '=""'], ["z", 3]]
    data = workbook(rows, {"C5": "0.00"})
    with pytest.raises(ValueError, match="row 3: awe is a formula with no stored value"):
        table(data)
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(saved := io.BytesIO(), "w") as target:
        for name in source.namelist():
            part = source.read(name).replace(b"B3*2</f>", b"B3*2</f><v>2</v>")
            target.writestr(name, part.replace(b'<c r="C4">', b'<c r="C4" t="str">'))
    np.testing.assert_array_equal(table(saved.getvalue()).values, [[1, 2], [2, np.nan], [3, np.nan]])


@pytest.mark.parametrize(
    ("value", "number_format"),
    [
        (datetime.time(0, 30), "h:mm"),
        (datetime.time(0, 30), "hh:mm;@"),
        (datetime.timedelta(minutes=30), "[h]:mm"),
        (datetime.time(0, 0, 30), "mm:ss"),
        (datetime.time(0, 0, 30), "h:mm:ss"),
    ],
)
def test_a_time_in_a_workbook_is_read_as_it_is_shown(table, value, number_format):
    rows = [["track", "time", "joy"], ["x", value, 1], ["x", datetime.time(0, 0, 30, 500_000), 2]]
    assert table(workbook(rows, {"B2": number_format, "B3": "mm:ss.0"})).times[0].tolist() == [30, 30.5]


@pytest.mark.parametrize("text", ["track,joy\nx,1\ny,22\n", "track,joy\nx,1\ny,2\n", "blue,red\nred,café\n"])
def test_a_nul_byte_anywhere_is_named(table, text):
    data = text.encode()
    for at in range(len(data) + 1):
        line = data[:at].count(b"\n") + 1
        with pytest.raises(ValueError, match=f"line {line}: a NUL byte"):
            table(data[:at] + b"\0" + data[at:])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_encodings_of_cjk_names_are_still_read(table, encoding):
    assert table("上海,夜曲\n夜曲,晴天\n".encode(encoding)).tracks == ["上海", "夜曲", "晴天"]


@pytest.mark.parametrize(
    "text", ['{"a": "x", "b": "y"}\n{"a": "y", "b": "z"}', '[\n {\n "track": "x"}]', '[["x","y"]]']
)
def test_json_is_refused_as_json(table, text):
    with pytest.raises(ValueError, match="this is JSON; save it as CSV"):
        table(text)
