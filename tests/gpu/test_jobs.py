"""Tiles, files, neighbours, PPK and the command on the GPU, and the ways in which they are refused."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.kernels.cuda.neighbours import NeighbourTiling
from affetto.kernels.cuda.tiles import CudaTiling
from random_densities import assert_single_precision, random_batch


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(CudaTiling, "longest_side", 32)
    monkeypatch.setattr(NeighbourTiling, "longest_side", 64)


@pytest.fixture
def tracks(rng):
    return random_batch(rng, "dar", 139, 3, 7)


@pytest.mark.parametrize("shape", [("dar", 3, 7), ("gmm-full", 3, 3), ("vq", 37, 0)], ids=lambda shape: shape[0])
def test_tiles_fill_arrays_and_files(card, small_tiles, rng, tmp_path, shape):
    a, b = (random_batch(rng, shape[0], count, *shape[1:]) for count in (71, 33))
    for batches in ((a,), (a, b), (b[0], a)):
        expected = affetto.log_gram(*batches)
        on_disk = affetto.log_gram(*batches, device="cuda", out=tmp_path / f"{expected.size}.npy")
        assert_allclose(on_disk, expected, rtol=0, atol=1e-8)
        strided = np.zeros(expected.shape[::-1], np.float32).T
        assert affetto.log_gram(*batches, device="cuda", precision="single", out=strided) is strided
        assert_single_precision(strided, expected)


def test_an_interrupted_file_is_resumed(card, small_tiles, tracks, tmp_path):
    def stop(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    options, done = {"device": "cuda", "out": tmp_path / "gram.npy", "dtype": "float32"}, []
    with pytest.raises(KeyboardInterrupt):
        affetto.log_gram(tracks, progress=stop, **options)
    with pytest.raises(ValueError, match="cannot be resumed"):
        affetto.log_gram(tracks, precision="single", **options)
    resumed = affetto.log_gram(tracks, progress=lambda stage, n, total: done.append(n), **options)
    assert done == list(range(5, 16))
    assert_array_equal(resumed, affetto.log_gram(tracks, device="cuda").astype(np.float32))


@pytest.mark.parametrize("k", [1, 10, 1000])
def test_neighbours_are_the_processors(card, small_tiles, tracks, k):
    for batches in ((tracks[:75],), (tracks[:9], tracks)):
        (index, value), expected = (affetto.nearest_neighbours(*batches, k=k, device=d) for d in ("cuda", "cpu"))
        assert_array_equal(index, expected[0])
        assert_allclose(value, expected[1], rtol=0, atol=1e-8)


def test_neighbours_in_single_precision_are_its_largest_values(card, small_tiles, tracks):
    gram = affetto.log_gram(tracks[:9], tracks[9:], device="cuda", precision="single")
    index, value = affetto.nearest_neighbours(tracks[:9], tracks[9:], device="cuda", precision="single")
    assert_array_equal(value, -np.sort(-gram)[:, :10])
    assert_array_equal(value, np.take_along_axis(gram, index, 1))


def test_a_duplicate_is_a_neighbour_and_ties_go_to_the_lower_index(card, small_tiles):
    batch = affetto.Histograms(np.eye(37)[np.arange(70) % 35])
    index, value = affetto.nearest_neighbours(batch, k=3, device="cuda")
    assert index[[0, 1, 69]].tolist() == [[35, 1, 2], [36, 0, 2], [34, 0, 1]]
    assert_array_equal(value, np.tile([0, -np.inf, -np.inf], (70, 1)))


def test_empty_and_single_batches(card, tracks):
    for a, b in ((tracks[:0], None), (tracks[:0], tracks), (tracks[:3], tracks[:0]), (tracks[0], None)):
        for precision in ("double", "single"):
            options = {"device": "cuda", "precision": precision}
            assert_array_equal(affetto.log_gram(a, b, **options), affetto.log_gram(a, b), strict=True)
            assert_array_equal(affetto.nearest_neighbours(a, b, **options), affetto.nearest_neighbours(a, b))


@pytest.mark.parametrize("n_landmarks", [None, 12])
def test_ppk_gives_the_processors_kernel(card, tracks, n_landmarks):
    def kernel(device):
        ppk = affetto.PPK(n_landmarks=n_landmarks, device=device)
        known, new = ppk.fit_transform(tracks[:30]), ppk.transform(tracks[25:40])
        return new.features @ known.features.T if n_landmarks else new

    assert_allclose(kernel("cuda"), kernel("cpu"), rtol=0, atol=1e-5 if n_landmarks else 1e-8)


def test_the_command(card, command, music, tmp_path):
    for device in ("cpu", "cuda"):
        assert command("gram", music.new, "--device", device, "-o", tmp_path / f"{device}.npy").status == 0
    expected = np.load(tmp_path / "cpu.npy")
    assert_allclose(np.load(tmp_path / "cuda.npy"), expected, rtol=0, atol=1e-8)
    assert command("gram", music.new, "--device", "cuda", "--neighbours", 2, "-o", tmp_path / "near.npz").status == 0
    assert_array_equal(np.load(tmp_path / "near.npz")["neighbours"], np.argsort(-expected)[:, 1:3])


def test_bad_tracks_and_options_are_refused_as_on_the_processor(card, small_tiles, tracks):
    lags = tracks.autocovariance.copy()
    lags[101] *= -1
    for precision in ("double", "single"):
        with pytest.raises(ValueError, match="track 101: its covariance is not positive definite"):
            affetto.log_gram(affetto.Autoregressions.unchecked(tracks.mean, lags), device="cuda", precision=precision)
    faint = affetto.Histograms(np.eye(37)[:2] + 1e-200)
    for job in (affetto.log_gram, affetto.nearest_neighbours):
        with pytest.raises(ValueError, match="q = 2 is too large"):
            job(faint, q=2, device="cuda")
        with pytest.raises(ValueError, match="Dask"):
            job(tracks, device="cuda", client=object())
        with pytest.raises(ValueError, match=r"up to 512 .* not 513"):
            job(affetto.MarkovChains(np.eye(513)[:1], [np.eye(513)]), device="cuda")


def test_large_jobs_from_several_threads(real_card, rng):
    batch = random_batch(rng, "dar", 9001, 3, 7)
    expected = affetto.log_gram(batch)
    with ThreadPoolExecutor(3) as pool:
        grams = [pool.submit(affetto.log_gram, batch, device="cuda") for _ in range(2)]
        index, value = pool.submit(affetto.nearest_neighbours, batch, device="cuda").result()
    assert_array_equal(grams[0].result(), grams[1].result())
    assert abs(grams[0].result() - expected).max() < 1e-8
    np.fill_diagonal(expected, -np.inf)
    assert_array_equal(index, np.argsort(-expected, axis=1)[:, :10])
    assert_allclose(value, np.take_along_axis(expected, index, 1), rtol=0, atol=1e-8)


def test_too_little_memory_is_named_and_memory_is_given_back(real_card, tracks):
    def free():
        return real_card.cupy.cuda.runtime.memGetInfo()[0]

    many = tracks[np.arange(9000) % len(tracks)]
    affetto.nearest_neighbours(tracks, device="cuda")
    before = free()
    taken = real_card.queue().empty((before - (300 << 20)) // 8)
    with pytest.raises(MemoryError, match=r"9,000 tracks needs 1\.\d GB of the .*memory and 0\.3 GB is free"):
        affetto.nearest_neighbours(many, device="cuda")
    with pytest.raises(MemoryError, match="ran out of memory"):
        real_card.queue().empty(1 << 30)
    del taken
    affetto.nearest_neighbours(many, device="cuda")
    assert free() > before - (100 << 20)


@pytest.mark.parametrize(
    ("setting", "message"), [("sys.modules['cupy'] = None", "cuda extra"), ("", "needs (CuPy|an NVIDIA)")]
)
def test_without_cupy_or_a_card_nothing_runs_on_the_processor_instead(setting, message, tmp_path):
    script = f"""
import os, sys, pytest, affetto, affetto.cli
os.environ["CUDA_VISIBLE_DEVICES"] = ""
{setting}
batch = affetto.Histograms([[1.0], [1.0]])
for job in (affetto.log_gram, affetto.nearest_neighbours, lambda batch, device: affetto.PPK(device=device).fit(batch)):
    with pytest.raises((ImportError, OSError), match={message!r}):
        job(batch, device="cuda")
sys.exit(affetto.cli.main(["gram", ".", "--device", "cuda", "-o", "gram.npz"]))
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2, result.stderr
    assert result.stderr.startswith('affetto: the device "cuda" needs')
