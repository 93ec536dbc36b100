import argparse
import csv
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from affetto import AudioError, Table, read_labels
from affetto.cli.output import add_output_arguments, write_output
from affetto.datasets.join import join

NAMES = [
    "=1+1",
    "+x",
    "-5",
    "@a",
    "\tb",
    "\rc",
    " =d",
    "'=e",
    "'twas",
    'a,"b"',
    "a;=b",
    "a\nb",
    "é",
    "007",
    "#1",
]


def test_names_stay_text_and_read_back_as_the_same_track(tmp_path):
    values = np.linspace(-1, 1, len(NAMES))
    Table({"track": NAMES, "=joy": values}).write(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert not any(cell.lstrip(" ")[0] in "=+-@\t\r" for cell in [*header, *(row[0] for row in rows)])
    assert rows[0] == ["'=1+1", "-1.0"]
    labels = read_labels(tmp_path / "out.csv")
    assert (labels.tracks, labels.dimensions) == (NAMES, ["=joy"])
    np.testing.assert_allclose(labels.values[:, 0], values, atol=1e-7)


def test_a_name_that_is_not_utf8_is_written_and_found_again(tmp_path):
    try:
        path = tmp_path / os.fsdecode(b"caf\xe9.mp3")
        path.touch()
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    table = Table({"track": [path.stem], "path": [path], "joy": [1.0]})
    table.write(tmp_path / "out.csv")
    table.write(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_bytes())[0]["track"] == "caf\\xe9"
    assert join(read_labels(tmp_path / "out.csv"), tmp_path).paths == [path]


def test_formats_and_options(capsys):
    parser = argparse.ArgumentParser()
    add_output_arguments(parser)
    table = Table({"track": ["=a", "b"], "n": [1, 2], "joy": np.float32([-0.1, np.nan])})
    write_output(table, parser.parse_args([]))
    assert capsys.readouterr().out == "track,n,joy\n'=a,1,-0.1\nb,2,\n"
    write_output(table, parser.parse_args(["--json", "-o", "-"]))
    rows = [{"track": "=a", "n": 1, "joy": -0.1}, {"track": "b", "n": 2, "joy": None}]
    assert json.loads(capsys.readouterr().out) == rows


@pytest.mark.parametrize("count", [0, 10_000])
def test_no_rows_and_many(tmp_path, count):
    table = Table({"time": np.arange(count) / 2 + 100_000})
    table.write(tmp_path / "out.JSON")
    table.write(tmp_path / "out.csv")
    assert json.loads((tmp_path / "out.JSON").read_text()) == table.rows()
    assert list(map(float, (tmp_path / "out.csv").read_text().split()[1:])) == table["time"].tolist()


def test_repr_and_pickle():
    table = pickle.loads(
        pickle.dumps(Table({"track": list("abcdefghijkl"), "joy": np.ones(12) / 3}, [AudioError("x", "silent")]))
    )
    lines = repr(table).splitlines()
    assert lines[:2] + lines[-2:] == [
        "track  joy",
        "a      0.3333",
        "... 12 rows in all",
        "1 skipped: see .skipped",
    ]


def test_bad_tables_leave_the_old_file(tmp_path):
    with pytest.raises(ValueError, match="one length"):
        Table({"a": [1], "b": [1, 2]})
    table = Table({"a": [1]})
    table.write(tmp_path / "out.csv")
    table["b"] = np.zeros(2)
    with pytest.raises(ValueError, match="one length"):
        table.write(tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a\n1\n"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_disk_is_an_error_that_names_the_file():
    with pytest.raises(OSError, match=r"No space left.*/dev/full"):
        Table({"a": [1]}).write("/dev/full")


def test_standard_output_is_utf8_and_a_closed_pipe_is_seen():
    code = """
import affetto, os
try: affetto.Table({"track": ["\\xe9"] * 300_000}).write()
except BrokenPipeError: os._exit(7)
"""
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout.read(9) == "track\né\n".encode()
        process.stdout.close()
        assert process.wait() == 7
