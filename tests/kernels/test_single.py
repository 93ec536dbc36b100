"""Single precision against double. test_native.py repeats this file on each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from random_densities import FAMILIES, assert_single_precision, nearly_singular, random_batch, simplex

pytestmark = pytest.mark.usefixtures("single_at_any_size")

CONTINUOUS = FAMILIES[:6] + FAMILIES[-2:]


def both(*batches, **options):
    return (affetto.log_gram(*batches, precision=precision, **options) for precision in ("single", "double"))


def share_in_single(single, double):
    return np.mean(abs(single - double) > 1e-11 * (1 + abs(double)))


@pytest.mark.parametrize("q", [0.3, 1])
@pytest.mark.parametrize("family", FAMILIES)
def test_ordinary_tracks_are_computed_in_single_precision(rng, family, q):
    a, b = (random_batch(rng, family, count, dimension=7) for count in (53, 29))
    for normalize in (True, False):
        single, double = both(a, b, q=q, normalize=normalize)
        assert_allclose(single, double, rtol=2e-5, atol=2e-5)
        assert share_in_single(single, double) > 0.9


@pytest.mark.parametrize(
    ("family", "dimension", "size"),
    [
        ("gaussian-full", 3, 0),
        ("gaussian-full", 20, 0),
        ("dar", 1, 10),
        ("var", 3, 1),
        ("var", 6, 4),
        ("gmm-full", 3, 2),
    ],
)
def test_nearly_singular_pairs_are_left_to_double_precision(rng, family, dimension, size):
    single, double = both(nearly_singular(rng, family, 150, dimension, size))
    assert_single_precision(single, double)
    assert 0.5 < share_in_single(single, double) < 0.99


@pytest.mark.parametrize("family", CONTINUOUS)
def test_units_and_offsets_of_the_frames_do_not_matter(rng, family):
    batch = random_batch(rng, family, 30, dimension=4)
    *weight, mean, covariance = batch.arrays
    unit = np.array([1e-60, 1, 1e9, 1e70])
    moved = type(batch)(
        *weight, (mean + 1e6) * unit, covariance * (unit**2 if batch.diagonal else np.outer(unit, unit))
    )
    for options in ({}, {"q": 1, "normalize": False}):
        single, double = both(moved, **options)
        assert_allclose(single, double, rtol=0, atol=1e-3)
        assert share_in_single(single, double) > 0.9


@pytest.mark.parametrize("family", CONTINUOUS)
def test_tracks_of_very_different_sizes_and_places(rng, family):
    batch = random_batch(rng, family, 120, dimension=5)
    *weight, mean, covariance = batch.arrays
    size, place = 10.0 ** (np.arange(120) // 4 - 15), 10.0 ** rng.integers(7, size=30).repeat(4)
    batch = type(batch)(*weight, ((mean.T + place) * size).T, (covariance.T * size**2).T)
    for q in (0.5, 300):
        assert_single_precision(*both(batch, q=q))


@pytest.mark.parametrize("steps", [3, 300, 5000])
def test_rare_and_impossible_moves_and_long_sequences(rng, steps):
    def rows(*shape):
        return simplex(rng, *shape) ** rng.choice([1, 1, 10, 60], (shape[0],) + (1,) * (len(shape) - 1))

    start, moves, emission = (x / x.sum(-1, keepdims=True) for x in (rows(30, 5), rows(30, 5, 5), rows(30, 5, 4)))
    moves[:3] = np.eye(5)
    for batch in (
        affetto.Histograms(start),
        affetto.MarkovChains(start, moves),
        affetto.HiddenMarkovModels(start, moves, emission),
    ):
        assert_single_precision(*both(batch, steps=steps))


@pytest.mark.parametrize(("family", "codewords"), [("vq", 2**14), ("vq", 2**16), ("hmm", 2**10), ("hmm", 2**13)])
def test_many_codewords_that_are_each_too_rare_to_change_a_sum(rng, family, codewords):
    shares = np.full((16, codewords), 2.8e-8)
    shares[:, :3] = rng.dirichlet([20 if family == "vq" else 500] * 3, 16)
    shares /= shares.sum(axis=1, keepdims=True)
    one_state = affetto.HiddenMarkovModels(np.ones((16, 1)), np.ones((16, 1, 1)), shares[:, None])
    batch, draws = (affetto.Histograms(shares), 1) if family == "vq" else (one_state, 11)
    exact = draws * np.log(np.sqrt(shares) @ np.sqrt(shares).T)
    assert_single_precision(affetto.log_gram(batch, steps=10, precision="single"), exact)


def test_alike_chains_whose_own_kernels_are_huge(rng):
    batch = affetto.MarkovChains(rng.dirichlet([100] * 48, 20), rng.dirichlet([100] * 48, (20, 48)))
    assert_single_precision(*both(batch, q=0.01, steps=1000))


@pytest.mark.parametrize("family", FAMILIES)
def test_symmetry_duplicates_and_thread_counts_are_exact(rng, family, monkeypatch):
    batch = random_batch(rng, family, 150)[np.arange(157) % 150]
    grams = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        grams.append(affetto.log_gram(batch, precision="single"))
    assert_array_equal(grams[0], grams[1].T)
    assert_array_equal(np.r_[grams[0].diagonal(), grams[0].diagonal(150)], 0)
    assert affetto.log_gram(batch[:0], batch, precision="single").shape == (0, 157)


@pytest.mark.parametrize("family", FAMILIES)
def test_pairs_that_are_left_to_double_precision_get_their_own_values_in_every_lane(rng, family):
    batch = random_batch(rng, family, 8, size=1 if family.startswith(("gmm", "hmm")) else 3)
    other = random_batch(rng, family, 8, size=1 if family.startswith(("gmm", "hmm")) else 3)
    picks = rng.integers(8, size=101)
    near = type(batch)(
        *(
            x[picks] + ((y - x)[picks].T * rng.uniform(0, 1e-2, 101)).T
            for x, y in zip(batch.arrays, other.arrays, strict=True)
        )
    )
    single, double = both(near, near[::-1])
    close = double > -1e-3
    assert 0.05 < close.mean() < 0.5
    assert_allclose(single[close], double[close], rtol=0, atol=1e-12)


def test_tiles_neighbours_ppk_and_the_command_take_the_precision(rng, command, music, tmp_path):
    batch = random_batch(rng, "dar", 420)

    def results(precision):
        assert command("gram", music.new, "--precision", precision, "-o", tmp_path / "gram.npz").status == 0
        yield np.load(tmp_path / "gram.npz")["log_gram"]
        yield affetto.log_gram(batch, out=tmp_path / f"{precision}.npy", precision=precision)
        yield affetto.nearest_neighbours(batch, precision=precision)[1]
        yield affetto.PPK(precision=precision).fit_transform(batch)

    for single, double in zip(results("single"), results("double"), strict=True):
        assert_single_precision(single, double)
        assert share_in_single(single, double) > 0.5


def test_real_music(data):
    paths = sorted((data / "deam/excerpts").iterdir())[::24] + sorted(data.glob("soundtracks/**/*.opus"))[::6]
    frames = [affetto.mfcc(affetto.load(path)) for path in paths]
    for representation in (affetto.Gaussian(), affetto.DAR(10), affetto.VAR(4), affetto.GMM(3)):
        single, double = both(representation.fit_transform(frames))
        assert_single_precision(single, double)
        assert share_in_single(single, double) > 0.5
