import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from random_densities import FAMILIES, random_batch


def assert_same(a, b):
    assert type(a) is type(b)
    for x, y in zip(a.arrays, b.arrays, strict=True):
        assert_array_equal(x, y)


@pytest.mark.parametrize("family", FAMILIES)
def test_indexing_joining_pickling_and_saving(rng, tmp_path, family):
    batch = random_batch(rng, family, 6)
    assert (len(batch), batch.shape, len(batch[[]])) == (6, (6,), 0)
    assert_same(batch[:2] + batch[2:], batch)
    assert_same(affetto.concatenate(batch), batch)
    assert_same(batch[np.arange(6) % 2 == 1], batch[[1, 3, -1]])
    assert_same(pickle.loads(pickle.dumps(batch)), batch)
    affetto.save_densities(tmp_path / "batch.npy", batch)
    mapped = affetto.load_densities(tmp_path / "batch.npy")
    assert_same(mapped, batch)
    assert not mapped.arrays[0].flags.owndata
    assert_array_equal(affetto.log_gram(mapped), affetto.log_gram(batch))


@pytest.mark.parametrize("family", ["gmm-diag", "gmm-full", "hmm", "hmm-diag", "hmm-full"])
def test_joining_pads_the_smaller_models(rng, family):
    small, large = random_batch(rng, family, 3, size=2), random_batch(rng, family, 2, size=5)
    assert_allclose(affetto.log_gram(small + large)[:3, 3:], affetto.log_gram(small, large), atol=1e-12)


def test_a_batch_is_immutable_and_keeps_its_own_copy():
    mean = np.zeros((2, 1))
    batch = affetto.Gaussians(mean, np.ones((2, 1)))
    mean += 1
    assert not batch.mean.any()
    with pytest.raises(ValueError, match="read-only"):
        batch.mean[0] = 1
    with pytest.raises(AttributeError):
        batch.mean = mean


@pytest.mark.parametrize("value", [np.nan, np.inf, -50])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_bad_value_names_its_track(rng, family, value):
    batch = random_batch(rng, family, 6)
    *others, last = batch.arrays
    last = last.copy()
    last[4] = value
    with pytest.raises(ValueError, match=r"^track 4: "):
        type(batch)(*others, last)


@pytest.mark.parametrize(
    ("family", "arrays", "message"),
    [
        (affetto.Gaussians, ([[0, 0]], [[[1, 2], [2, 1]]]), "track 0: its covariance is not positive definite"),
        (affetto.Gaussians, ([[0, 0]], [[[1, 0.5], [0, 1]]]), "track 0: its covariance is not symmetric"),
        (affetto.Gaussians, ([[0, 0]], [[1, 1, 1]]), r"covariance has shape \(1, 3\).*D = 2"),
        (affetto.Gaussians, ([0, 0], [1, 1]), r"mean has shape \(2,\), but needs \(N, D\)"),
        (affetto.Gaussians, ([[0], [0, 1]], [[1], [1]]), "mean must be a rectangular array"),
        (affetto.Autoregressions, ([[0], [0]], [[[1], [0.5]], [[1], [1.5]]]), "track 1: its autocovariances"),
        (affetto.Histograms, ([[0.5, 0.5], [0.5, 0.6]],), "track 1: its probability does not sum to 1"),
        (affetto.MarkovChains, ([[1, 0]], [[[1, 0], [0, 0]]]), "track 0: its transition row"),
        (affetto.HiddenMarkovModels, ([[1, 0]], [[[0, 1], [0, 0]]], [[[1], [1]]]), "track 0: its transition row"),
    ],
)
def test_invalid_densities(family, arrays, message):
    with pytest.raises(ValueError, match=message):
        family(*arrays)


def test_a_damaged_file_of_densities_is_named(rng, tmp_path):
    path = tmp_path / "batch.npy"
    affetto.save_densities(path, random_batch(rng, "dar", 9))
    path.write_bytes(path.read_bytes()[:-20])
    np.save(tmp_path / "other.npy", np.eye(3))
    for bad in (path, tmp_path / "other.npy"):
        with pytest.raises(ValueError, match=f"{bad.name}: not a file of densities"):
            affetto.load_densities(bad)
