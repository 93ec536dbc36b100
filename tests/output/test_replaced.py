"""A file that a result replaces can be got back."""

import os
import subprocess
import sys

import numpy as np
import pytest

import affetto
from affetto.files import replaced
from random_densities import random_batch


def write(path, number):
    affetto.Table({"n": [number]}).write(path)
    return path.read_bytes()


def held(folder):
    return [path.read_bytes() for path in folder.iterdir()]


def refuse(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("name", ["x.csv", "月" * 83 + ".csv"], ids=["short", "longest"])
def test_no_number_of_runs_loses_an_edit_and_results_do_not_pile_up(tmp_path, rng, monkeypatch, name, links):
    if not links:
        monkeypatch.setattr(os, "link", refuse)
    path, edits = tmp_path / name, []
    write(path, 100)
    for number in range(101, 140):
        if rng.random() < 0.2:  # an edit that changes neither the size nor the time
            status = path.stat()
            path.write_bytes(b"e\n%d\n" % number)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            edits.append(path.read_bytes())
        before = path.read_bytes()
        write(path, number)
        assert {before, *edits} <= {*held(tmp_path)}
    assert edits and len(held(tmp_path)) <= len(edits) + 4
    assert list(tmp_path.glob("*.csv")) == [path]


def test_the_user_is_told_only_of_a_version_that_may_be_theirs(tmp_path, caplog):
    path = tmp_path / "x.csv"
    write(path, 1), write(path, 1)
    assert list(tmp_path.iterdir()) == [path]
    path.write_text("mine")
    write(path, 2), write(path, 3), write(path, 4)
    (kept,) = (file for file in tmp_path.iterdir() if file.read_text() == "mine")
    assert caplog.messages == [f"the earlier x.csv is kept as {kept}"]


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
@pytest.mark.parametrize("links", [True, False])
def test_a_private_file_stays_private(tmp_path, monkeypatch, links):
    if not links:
        monkeypatch.setattr(os, "link", refuse)
    (path := tmp_path / "x.csv").write_text("mine")
    path.chmod(0o600)
    write(path, 1), write(path, 2)
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir() if file.suffix != ".sha256"] == [0o600] * 3


def test_a_file_that_cannot_be_kept_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "x.csv").write_text("mine")
    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(replaced.shutil, "copy2", refuse)
    with pytest.raises(OSError, match="No space"):
        write(path, 1)
    assert path.read_text() == "mine"


def test_matrices_are_not_kept_but_for_small_archives(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(replaced, "_LARGEST_ARCHIVE", 1000)
    np.save(tmp_path / "gram.npy", np.eye(2))
    affetto.log_gram(random_batch(rng, "vq", 3), out=tmp_path / "gram.npy")
    assert list(tmp_path.iterdir()) == [tmp_path / "gram.npy"]
    for count, copies in (20, 0), (2, 1):
        np.savez(tmp_path / "gram.npz", np.eye(count))
        before = (tmp_path / "gram.npz").read_bytes()
        write(tmp_path / "gram.npz", 1)
        assert held(tmp_path).count(before) == copies


def test_writing_a_matrix_or_a_table_loads_no_audio_code(tmp_path):
    script = """
import sys, affetto, affetto.files.guard
affetto.log_gram(affetto.Histograms([[0.5, 0.5]]), out="gram.npy")
affetto.Table({"a": [1]}).write("a.csv")
sys.exit(" ".join(name for name in sys.modules if name.startswith("affetto.audio")) or 0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
