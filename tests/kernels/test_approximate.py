"""`nearest_neighbours(exact=False)` against the whole Gram matrix."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.kernels import neighbours, shortlist
from random_densities import FAMILIES, random_batch

pytestmark = pytest.mark.filterwarnings("error:the approximate search")


@pytest.fixture
def eager(monkeypatch):
    """Search approximately from a few hundred tracks on, so that tests stay small."""
    monkeypatch.setattr(neighbours, "is_quicker", lambda batches, k: len(batches[-1]) > 300)


def recall(a, b=None, k=10, every=1, **options):
    """The share of the neighbours that are as near as the true last one. Checks what must hold whatever is missed."""
    index, value = affetto.nearest_neighbours(a, b, k=k, exact=False, **options)
    assert index.shape == value.shape == (len(a), k)
    assert index.min() >= 0
    assert (np.diff(np.sort(index)) > 0).all()
    assert (value[:, :-1] >= value[:, 1:]).all()
    rows = np.arange(0, len(a), every)
    gram = affetto.log_gram(a[rows], a if b is None else b, **options)
    if b is None:
        assert (index != np.arange(len(a))[:, None]).all()
        gram[np.arange(len(rows)), rows] = -np.inf
    assert_allclose(value[rows], np.take_along_axis(gram, index[rows], 1), rtol=1e-12, atol=1e-12)
    return np.mean(value[rows] >= np.partition(gram, -k)[:, -k, None] - 1e-11)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_finds_its_neighbours(rng, family):
    tracks = random_batch(rng, family, 560)
    assert recall(tracks[:60], tracks[60:], q=0.7, steps=3) > 0.99


def test_many_tracks_in_many_cells(rng, monkeypatch):
    monkeypatch.setattr(shortlist, "_POOL", 1500)
    calls = []
    tracks = random_batch(rng, "gaussian-diag", 6200, dimension=6)
    assert recall(tracks, every=20, progress=lambda *call: calls.append(call)) > 0.98
    done = [done for stage, done, _ in calls if stage == "neighbours"]
    assert done == sorted(done)
    assert ("neighbours", done[-1], done[-1]) in calls


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("k", [1, 100])
def test_results_do_not_depend_on_the_thread_count(rng, monkeypatch, k):
    tracks, results = random_batch(rng, "dar", 600), []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(affetto.nearest_neighbours(tracks, k=k, exact=False))
    assert_array_equal(*results)
    assert recall(tracks, k=k) > 0.99


@pytest.mark.parametrize("count", [0, 1, 2, 11, 300])
def test_small_inputs_get_the_exact_answer(rng, count):
    a, b = random_batch(rng, "dar", count), random_batch(rng, "dar", 7)
    for batches in (a,), (a, b), (b, a):
        assert_array_equal(affetto.nearest_neighbours(*batches, exact=False), affetto.nearest_neighbours(*batches))


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("distinct", [1, 3, 40, 400])
def test_copies_do_not_crowd_out_other_neighbours(rng, distinct):
    originals = random_batch(rng, "gaussian-full", distinct)
    tracks = originals[rng.permutation(np.r_[np.zeros(500, int), np.arange(distinct), rng.integers(distinct, size=60)])]
    assert recall(tracks) == 1
    assert recall(random_batch(rng, "gaussian-full", 30), tracks) == 1


@pytest.mark.usefixtures("eager")
def test_a_crowd_of_near_copies_does_not_hide_the_rest(rng):
    mean = np.r_[1e-7 * rng.standard_normal((1800, 5)), rng.standard_normal((200, 5))]
    tracks = affetto.Gaussians(mean, np.ones_like(mean))
    assert recall(tracks[-200:], tracks) > 0.98


@pytest.mark.usefixtures("eager")
def test_tracks_that_share_no_support_or_differ_only_in_padding(rng):
    assert recall(affetto.Histograms(np.eye(320))) == 1
    same = affetto.Mixtures(np.tile([1.0, 0], (320, 1)), rng.random((320, 2, 1)) * [[0], [1]], np.ones((320, 2, 1)))
    assert recall(same) == 1


@pytest.mark.usefixtures("eager")
def test_probabilities_that_underflow_are_refused(rng):
    with pytest.raises(ValueError, match=r"too large|out of range"):
        affetto.nearest_neighbours(random_batch(rng, "vq", 400), q=5000, exact=False)


def test_the_command_takes_the_option(command, music, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(neighbours, "is_quicker", lambda batches, k: asked.append(k))
    out = tmp_path / "near.npz"
    assert "--neighbours" in command("gram", music.new, "--approximate", "-o", out).err
    assert command("gram", music.new, "--neighbours", 3, "--approximate", "-o", out).status == 0
    assert asked == [3]
    assert np.load(out)["neighbours"].shape == (12, 3)


def test_a_search_that_misses_many_says_so(rng):
    shares = np.zeros((7000, 512))
    np.put_along_axis(shares, rng.integers(512, size=(7000, 16)), 1 + rng.random((7000, 16)), axis=1)
    with pytest.warns(UserWarning, match="only about") as caught:
        found = recall(affetto.Histograms(shares / shares.sum(axis=1, keepdims=True)), every=20)
    assert int(re.search(r"\d+", str(caught[0].message))[0]) / 100 == pytest.approx(found, abs=0.12)
