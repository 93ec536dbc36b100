"""A few tracks against many, whose preparation is kept from call to call."""

import copy
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.densities.batch import is_frozen
from affetto.kernels import queries
from random_densities import FAMILIES, assert_single_precision, random_batch, reference_gram, simplex


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("family", FAMILIES)
def test_repeated_queries_give_the_entries_of_the_whole_matrix(rng, family, monkeypatch):
    monkeypatch.setattr(queries, "SIDE_BYTES", 5000)
    monkeypatch.setattr(queries, "LONGEST_SIDE", 100)
    many = random_batch(rng, family, 503)
    for options in ({}, {"q": 1.5}, {"q": 1.5, "steps": 2}, {"q": 1.5, "steps": 2, "normalize": False}):
        whole = affetto.log_gram(many, **options)
        for rows in ([7], [500, 0, 3], range(30)):
            few = many[rows]
            assert_close(affetto.log_gram(few, many, **options), whole[rows])
            assert_close(affetto.log_gram(many, few, **options, out=np.empty((503, len(few)))), whole[:, rows])
        assert many in queries._kept
    assert_close(affetto.log_gram(many, many[2], **options)[:2], reference_gram(many[:2], many[2], 1.5, 2))
    assert affetto.log_gram(many[7], many, precision="single")[0, 7] == 0
    for a, b in ((many[:3], many), (many, many[:3]), (many, many[4])):
        (index, value), gram = affetto.nearest_neighbours(a, b, k=5), affetto.log_gram(a, b)
        assert_array_equal(index, np.argsort(-gram, axis=1, kind="stable")[:, :5])
        assert_array_equal(value, np.take_along_axis(gram, index, 1))


def test_the_many_are_prepared_once_and_only_for_as_long_as_they_live(rng):
    many = random_batch(rng, "dar", 600)
    size = len(pickle.dumps(many))
    affetto.log_gram(many[0], many)
    records = weakref.ref(queries._kept[many].records)
    assert records().nbytes == many.nbytes
    affetto.nearest_neighbours(many[1], many, precision="single")
    affetto.log_gram(many, many[2])
    assert queries._kept[many].records is records()
    assert len(pickle.dumps(many)) == size
    del many
    assert records() is None


def test_a_query_of_another_size_or_scale_than_the_kept_tracks(rng):
    many, large = random_batch(rng, "gmm-diag", 500), random_batch(rng, "gmm-diag", 2, size=5)
    huge = affetto.Mixtures(many.weight[:1], many.mean[:1], many.covariance[:1] * 1e200)
    for few in (many[0], large, huge, many[0]):
        assert_allclose(affetto.log_gram(few, many)[:, :3], reference_gram(few, many[:3], normalize=True), atol=1e-9)


@pytest.mark.parametrize("family", ["gmm-diag", "gmm-full", "hmm", "hmm-diag"])
def test_a_wider_query_neither_prepares_again_nor_pads_the_whole_batch(rng, family, tmp_path, monkeypatch):
    many, wide = random_batch(rng, family, 20)[np.arange(600) % 20], random_batch(rng, family, 2, size=5)
    whole = affetto.log_gram(wide + many)[:3, 2:]
    affetto.save_densities(tmp_path / "tracks.npy", many)
    padded, pad = [], np.pad
    monkeypatch.setattr(np, "pad", lambda array, widths: padded.append(len(array)) or pad(array, widths))
    assert_close(affetto.log_gram(wide, many), whole[:2])
    padded.clear()
    assert_close(affetto.log_gram(many[0], many), whole[2:])
    assert_close(affetto.log_gram(many, wide), whole[:2].T)
    for batch in (many, affetto.load_densities(tmp_path / "tracks.npy")):
        assert_close(affetto.nearest_neighbours(wide, batch, k=1)[1][:, 0], whole[:2].max(axis=1))
    assert max(padded) < len(many)


def test_memory_that_others_can_write_is_read_afresh(rng, tmp_path):
    shares, path = simplex(rng, 500, 3), tmp_path / "tracks.npy"
    copied, shared = affetto.Histograms(shares), affetto.Histograms.unchecked(shares)
    affetto.save_densities(path, copied)
    batches = [copied, shared, shared[:], copy.copy(shared), affetto.load_densities(path)]
    before = [affetto.log_gram(copied[0], batch) for batch in batches]
    shares[9] = np.lib.format.open_memmap(path, mode="r+")["probability"][9] = shares[0]
    assert_array_equal(affetto.log_gram(copied[0], copied), before[0])
    for batch, old in zip(batches[1:], before[1:], strict=True):
        assert old[0, 9] < affetto.log_gram(copied[0], batch)[0, 9] == 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        copied.probability.flags.writeable = True


def test_batches_from_every_source_can_be_kept(rng):
    frames = rng.standard_normal((3, 60, 2))
    models = affetto.Gaussian(), affetto.DAR(2), affetto.GMM(2), affetto.VQ(3), affetto.Markov(3), affetto.HMM(3, 2)
    for batch in (model.fit_transform(frames) for model in models):
        pickled = [pickle.loads(pickle.dumps(batch[np.arange(300) % 3], protocol)) for protocol in (4, 5)]
        assert all(map(is_frozen, [batch, batch[1:], batch[[0, 2]], batch + batch, copy.deepcopy(batch), *pickled]))


def test_a_batch_on_disk_or_without_room_is_never_copied_whole(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    batch = affetto.Histograms(simplex(rng, 3000, 1024))
    expected = np.log(np.sqrt(batch.probability[:1]) @ np.sqrt(batch.probability).T)
    affetto.save_densities(tmp_path / "tracks.npy", batch)
    monkeypatch.setattr(queries, "_ROOM", 1e12)
    for many in (affetto.load_densities(tmp_path / "tracks.npy"), batch):
        tracemalloc.start()
        row = affetto.log_gram(batch[0], many)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < batch.nbytes / 3
        assert_close(row, expected)


def test_threads_with_different_settings_share_a_batch(rng):
    many, powers = random_batch(rng, "markov", 500), [0.5, 1, 2] * 20
    expected = {q: affetto.log_gram(many, q=q)[:1] for q in set(powers)}
    with ThreadPoolExecutor(4) as pool:
        for q, row in zip(powers, pool.map(lambda q: affetto.log_gram(many[0], many, q=q), powers), strict=True):
            assert_close(row, expected[q])


def test_a_bad_track_among_the_many_is_named_every_time(rng, monkeypatch):
    monkeypatch.setattr(queries, "SIDE_BYTES", 5000)
    mean, covariance = (array.copy() for array in random_batch(rng, "gaussian-full", 500).arrays)
    covariance[417] *= -1
    many = affetto.Gaussians.unchecked(mean, covariance, fresh=True)
    for _ in range(2):
        with pytest.raises(ValueError, match="track 417: its covariance is not positive definite"):
            affetto.log_gram(many[0], many)


def test_single_precision_is_used_only_where_it_is_quicker(rng):
    batch = random_batch(rng, "markov", 300, dimension=16)
    single, double = (affetto.log_gram(batch, precision=precision) for precision in ("single", "double"))
    assert_single_precision(single, double)
    assert np.mean(single != double) > 0.9
    assert_array_equal(affetto.log_gram(batch[:20], precision="single"), double[:20, :20])
