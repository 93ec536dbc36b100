"""Gram matrices in tiles: into arrays, onto disk, and reduced to neighbours."""

import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.kernels.settings import KernelSettings
from random_densities import FAMILIES, random_batch


@pytest.mark.parametrize("family", FAMILIES)
def test_tiles_give_the_matrix_of_one_call(rng, tmp_path, family):
    a, b = random_batch(rng, family, 403), random_batch(rng, family, 211)
    for batches in ((a,), (a, b)):
        expected = affetto.log_gram(*batches, q=0.7)
        on_disk = affetto.log_gram(*batches, q=0.7, out=tmp_path / "gram.npy")
        assert_allclose(on_disk, expected, rtol=0, atol=1e-12)
        strided = np.zeros(expected.shape[::-1], np.float32).T
        assert affetto.log_gram(*batches, q=0.7, out=strided) is strided
        assert_allclose(strided, expected, rtol=1e-6, atol=1e-12)
        del on_disk
    assert [path.name for path in tmp_path.iterdir()] == ["gram.npy"]


def test_an_empty_matrix_goes_to_disk(rng, tmp_path):
    batch = random_batch(rng, "dar", 3)
    assert affetto.log_gram(batch[:0], batch, out=tmp_path / "gram.npy").shape == (0, 3)


def test_a_killed_run_resumes_only_with_the_same_inputs(rng, tmp_path):
    batch, out = random_batch(rng, "dar", 700), tmp_path / "gram.npy"
    affetto.save_densities(tmp_path / "tracks.npy", batch)
    out.write_text("an older result")
    script = """
import contextlib, os, time, affetto, affetto.kernels.gram_file as module
module._CHECKPOINT_SECONDS, replacing, saved = 0, module.replacing, []

@contextlib.contextmanager
def counted(path, **options):
    with replacing(path, **options) as file:
        yield file
    saved.append(path)

module.replacing = counted

def kill(stage, done, total):
    while done > 1 and len(saved) < 2:
        time.sleep(0.01)
    if done == 4:
        os._exit(9)

affetto.log_gram(affetto.load_densities("tracks.npy"), out="gram.npy", dtype="float32", progress=kill)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=120).returncode == 9
    assert out.read_text() == "an older result"
    saved = json.loads((tmp_path / "gram.npy.progress").read_text())["tiles"]
    assert 1 <= saved <= 4

    for other, options in ((batch[::-1], {}), (batch[:500], {}), (batch, {"q": 1}), (batch, {"dtype": "float64"})):
        with pytest.raises(ValueError, match="cannot be resumed"):
            affetto.log_gram(other, out=out, **{"dtype": "float32", **options})
    done = []
    resumed = affetto.log_gram(batch, out=out, dtype="float32", progress=lambda stage, n, total: done.append(n))
    assert done == list(range(saved + 1, 11))
    assert_array_equal(resumed, affetto.log_gram(batch).astype(np.float32))


def test_the_settings_of_an_unfinished_file_of_version_0_1_0_are_recognised():
    assert repr(KernelSettings()) == "Settings(q=0.5, steps=10, normalize=True)"


def test_the_tracks_are_not_overwritten_by_their_own_matrix(rng, tmp_path):
    path = tmp_path / "tracks.npy"
    affetto.save_densities(path, random_batch(rng, "vq", 3))
    before = path.read_bytes()
    for tracks in (affetto.load_densities(path), affetto.load_densities(path)[[0, 2]]):
        with pytest.raises(ValueError, match=r"holds densities|mapped by an array"):
            affetto.log_gram(tracks, out=path)
    assert path.read_bytes() == before
    (tmp_path / "pairs.csv").write_text("winner,loser")
    with pytest.raises(ValueError, match="will not be replaced"):
        affetto.log_gram(tracks, out=tmp_path / "pairs.csv")
    square = np.eye(3)
    with pytest.raises(ValueError, match="own arrays"):
        affetto.log_gram(affetto.Histograms.unchecked(square), out=square)


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace a file that is in use")
def test_a_file_that_is_still_mapped_is_refused_before_the_work(rng, tmp_path):
    batch, out = random_batch(rng, "vq", 3), tmp_path / "gram.npy"
    mapped = affetto.log_gram(batch, out=out)
    with pytest.raises(ValueError, match="mapped by an array"):
        affetto.log_gram(batch, out=out, progress=lambda *_: 1 / 0)
    del mapped
    assert affetto.log_gram(batch, out=out).shape == (3, 3)


def test_bad_outputs_are_refused(rng, tmp_path):
    batch = random_batch(rng, "vq", 3)
    for out in (np.zeros((3, 2)), np.zeros((3, 3), int), np.broadcast_to(0.0, (3, 3)), [], tmp_path):
        with pytest.raises(ValueError, match=r"out must be|float32 or float64|is a folder"):
            affetto.log_gram(batch, out=out)
    with pytest.raises(OSError, match=r"800,000\.0 GB of disk"):
        affetto.log_gram(affetto.Histograms(np.ones((10_000_000, 1))), out=tmp_path / "gram.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("k", [1, 7, 250, 10_000])
def test_neighbours_are_the_largest_entries_of_each_row(rng, k):
    a, b = random_batch(rng, "dar", 431), random_batch(rng, "dar", 200)
    own = affetto.log_gram(a)
    np.fill_diagonal(own, np.nan)
    for batches, gram, most in (((a,), own, 430), ((a, b), affetto.log_gram(a, b), 200)):
        index, value = affetto.nearest_neighbours(*batches, k=k)
        assert_array_equal(index, np.argsort(-gram, axis=1)[:, : min(k, most)])
        assert_array_equal(value, np.take_along_axis(gram, index, 1))


def test_a_duplicate_is_a_neighbour_but_the_track_itself_is_not():
    index, value = affetto.nearest_neighbours(affetto.Histograms([[1, 0], [0, 1], [1, 0]]), k=2)
    assert index.tolist() == [[2, 1], [0, 2], [0, 1]]
    assert value[0].tolist() == [0, -np.inf]
    assert affetto.nearest_neighbours(affetto.Histograms([[1.0]]))[0].shape == (1, 0)


def test_a_second_run_on_one_file_is_refused_and_a_failed_start_blocks_nothing(rng, tmp_path):
    batch, out = random_batch(rng, "vq", 5), tmp_path / "gram.npy"
    with pytest.raises(ValueError, match=r"too large|out of range"):
        affetto.log_gram(batch, q=5000, out=out)

    def second_run(*_):
        with pytest.raises(ValueError, match="another run"):
            affetto.log_gram(batch, q=1, out=out)

    assert_array_equal(affetto.log_gram(batch, out=out, progress=second_run), affetto.log_gram(batch))
