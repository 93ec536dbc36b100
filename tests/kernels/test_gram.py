"""The kernels against independent references. test_native.py repeats this file on each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from scipy.special import logsumexp

import affetto
from affetto.densities.batch import aligned
from affetto.kernels.job import PreparedKernel
from random_densities import FAMILIES, joint_probabilities, nearly_singular, random_batch, reference_gram, simplex


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("q", [0.3, 0.5, 1, 2.5])
@pytest.mark.parametrize("family", FAMILIES)
def test_matches_the_reference_with_unequal_sizes(rng, family, q):
    a = random_batch(rng, family, 5)
    b = random_batch(rng, family, 3, size=3 if family in ("dar", "var") else 2)
    for normalize in (False, True):
        options = {"q": q, "steps": 2, "normalize": normalize}
        assert_close(affetto.log_gram(a, b, **options), reference_gram(a, b, **options))
    assert_close(affetto.log_gram(a, q=q, steps=2, normalize=False), reference_gram(a, a, q, 2))


@pytest.mark.parametrize(
    ("family", "dimension", "size"),
    [("gaussian-full", d, 0) for d in (*range(1, 13), 21, 64)]
    + [("gaussian-diag", d, 0) for d in (1, 13, 150)]
    + [("dar", d, p) for d, p in ((1, 0), (2, 1), (5, 2), (3, 7), (6, 10), (2, 21))]
    + [("dar", 5, p) for p in range(19)]
    + [("var", d, p) for d, p in ((1, 5), (3, 0), (7, 2), (20, 4), (5, 12))]
    + [("gmm-diag", 9, 7), ("gmm-full", 6, 5), ("vq", 1, 0), ("vq", 1025, 0), ("hmm", 2, 7), ("hmm", 5, 1)]
    + [("hmm-diag", 1, 1), ("hmm-diag", 13, 5), ("hmm-full", 21, 5)]
    + [("markov", v, 0) for v in (1, 2, 5, 6, 11)],
)
def test_matches_the_reference_at_odd_sizes(rng, family, dimension, size):
    batch = random_batch(rng, family, 3, dimension, size)
    assert_close(affetto.log_gram(batch, steps=3, normalize=False), reference_gram(batch, batch, steps=3))


@pytest.mark.parametrize("family", FAMILIES)
def test_chosen_pairs_are_entries_of_the_matrix(rng, family):
    a, b = aligned([random_batch(rng, family, 5), random_batch(rng, family, 30)])
    rows, chosen = np.array([4, 0, 2]), rng.integers(-1, 30, (3, 53))
    chosen[1] = -1
    expected = np.where(chosen < 0, np.nan, affetto.log_gram(a, b, steps=3)[rows[:, None], chosen])
    assert_allclose(PreparedKernel([a, b], 0.5, 3).pairs(0, rows, chosen), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_value_does_not_depend_on_its_tile_lane_or_thread(rng, family, monkeypatch):
    batch = random_batch(rng, family, 157)
    grams = []
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        grams.append(affetto.log_gram(batch))
    assert_array_equal(grams[0], grams[1])
    assert_array_equal(grams[0], grams[2])
    assert_array_equal(grams[0], grams[0].T)
    assert_array_equal(grams[0].diagonal(), 0)
    rows = rng.permutation(157)[:53]
    assert_close(affetto.log_gram(batch[rows], batch), grams[0][rows])
    assert np.linalg.eigvalsh(np.exp(grams[0]))[0] > -1e-10


@pytest.mark.parametrize("q", [0.3, 1.0, 1.7])
def test_gaussians_match_quadrature(q):
    integral = integrate.quad(lambda x: (stats.norm.pdf(x, 0.5, 1.5) * stats.norm.pdf(x, -1, 0.7)) ** q, -30, 30)[0]
    batch = affetto.Gaussians([[0.5], [-1]], [[1.5**2], [0.7**2]])
    assert affetto.log_gram(batch, q=q, normalize=False)[0, 1] == pytest.approx(np.log(integral), abs=1e-8)


def test_the_hmm_kernel_is_the_integral_at_q_1(rng):
    batch = random_batch(rng, "hmm", 4)
    sequences = np.array([joint_probabilities(*track, 3).sum(0) for track in zip(*batch.arrays, strict=True)])
    assert_close(affetto.log_gram(batch, q=1, steps=3, normalize=False), np.log(sequences @ sequences.T))


@pytest.mark.parametrize("unit", [1e-140, 1e-20, 1e20, 1e140])
@pytest.mark.parametrize("family", ["gaussian-diag", "gaussian-full", "dar", "var", "gmm-diag", "gmm-full", "hmm-full"])
def test_the_unit_of_the_frames_does_not_matter(rng, family, unit):
    batch = random_batch(rng, family, 4, dimension=24)
    *weight, mean, covariance = batch.arrays
    scaled = type(batch)(*weight, mean * unit, covariance * unit**2)
    assert_close(affetto.log_gram(scaled), affetto.log_gram(batch))


@pytest.mark.parametrize(("family", "dimension", "size"), [("dar", 3, 10), ("dar", 3, 15), ("gaussian-full", 10, 0)])
def test_kernels_in_registers_give_way_before_their_pivots_leave_the_range(rng, family, dimension, size):
    batch = nearly_singular(rng, family, 6, dimension, size)
    expected = reference_gram(batch, batch, normalize=True)
    for unit in 2.0 ** np.arange(-64, 64, 2):
        scaled = type(batch).unchecked(batch.mean * unit, batch.arrays[1] * unit**2)
        assert_allclose(affetto.log_gram(scaled), expected, rtol=1e-6, atol=1e-6)


def test_distant_mixtures_do_not_underflow(rng):
    near = random_batch(rng, "gmm-diag", 3)
    far = affetto.Mixtures(near.weight, near.mean + 500, near.covariance)
    assert_allclose(affetto.log_gram(near, far, normalize=False), reference_gram(near, far), rtol=1e-12)


def markov_by_logarithms(batch, i, j, steps, q=0.5):
    with np.errstate(divide="ignore"):
        state, move = (q * np.log(array[i] * array[j]) for array in batch.arrays)
        for _ in range(steps):
            state = logsumexp(state[:, None] + move, axis=0)
    return logsumexp(state)


@pytest.mark.parametrize("steps", [0, 1, 26, 27, 28, 55, 1000, 1001])
@pytest.mark.parametrize("size", [5, 67])
def test_long_markov_sequences(rng, steps, size):
    batch = affetto.MarkovChains(simplex(rng, 2, size), rng.dirichlet(np.full(size, 0.2), (2, size)))
    assert_close(affetto.log_gram(batch, steps=steps, normalize=False)[0, 1], markov_by_logarithms(batch, 0, 1, steps))


def test_states_that_the_start_never_reaches_do_not_swamp_a_long_markov_kernel():
    leaves, stays = [[1, 0, 0], [0, 0.01, 0.99], [0, 0.99, 0.01]], [[1, 0, 0], [0, 0.99, 0.01], [0, 0.01, 0.99]]
    batch = affetto.MarkovChains([[0, 1, 0], [0, 1, 0]], [leaves, stays])
    assert_close(affetto.log_gram(batch, steps=3000)[0, 1], 3000 * np.log(2 * np.sqrt(0.0099)))


def test_an_hmm_that_shows_its_states_is_a_markov_chain_over_thousands_of_steps(rng):
    chains = random_batch(rng, "markov", 5, dimension=6)
    hidden = affetto.HiddenMarkovModels(*chains.arrays, np.tile(np.eye(6), (5, 1, 1)))
    expected = affetto.log_gram(chains, steps=6000)
    assert expected.min() < -800
    assert_close(affetto.log_gram(hidden, steps=6000), expected)


@pytest.mark.parametrize("steps", [0, 3, 500])
def test_densities_with_no_common_support_give_minus_infinity(steps):
    stay = [np.eye(2), np.eye(2)]
    for batch in (
        affetto.Histograms(np.eye(2)),
        affetto.MarkovChains(np.eye(2), stay),
        affetto.HiddenMarkovModels(np.eye(2), stay, stay),
    ):
        assert_array_equal(affetto.log_gram(batch, steps=steps), [[0, -np.inf], [-np.inf, 0]])


@pytest.mark.parametrize("family", FAMILIES)
def test_empty_and_single_batches(rng, family):
    batch = random_batch(rng, family, 3)
    assert affetto.log_gram(batch[:0]).shape == (0, 0)
    assert affetto.log_gram(batch[:0], batch).shape == (0, 3)
    assert affetto.log_gram(batch, batch[:0]).shape == (3, 0)
    assert affetto.log_gram(batch[1]).tolist() == [[0]]


@pytest.mark.parametrize(
    "options",
    [{"q": 0}, {"q": np.nan}, {"q": "half"}, {"steps": -1}, {"steps": 2.5}, {"precision": "half"}],
)
def test_bad_options_are_named(rng, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        affetto.log_gram(random_batch(rng, "markov", 2), **options)


def test_batches_that_do_not_match_are_refused(rng):
    batch = random_batch(rng, "dar", 2)
    for other in (random_batch(rng, "var", 2), random_batch(rng, "dar", 2, size=2), random_batch(rng, "vq", 2)):
        with pytest.raises(ValueError, match="differ in family, dimension, order"):
            affetto.log_gram(batch, other)
    with pytest.raises(ValueError, match="need a batch of densities"):
        affetto.log_gram(np.eye(3))


@pytest.mark.parametrize("family", ["gaussian-full", "dar", "var"])
def test_the_core_names_an_indefinite_track_that_no_constructor_saw(rng, family):
    mean, covariance = (array.copy() for array in random_batch(rng, family, 20, dimension=4).arrays)
    covariance[17] *= -1
    batch = (affetto.Gaussians if family == "gaussian-full" else affetto.Autoregressions).unchecked(mean, covariance)
    with pytest.raises(ValueError, match="track 17: its covariance is not positive definite"):
        affetto.log_gram(batch)


def test_a_matrix_that_cannot_fit_is_refused_with_its_size():
    batch = affetto.Histograms(np.ones((3_000_000, 1)))
    with pytest.raises(MemoryError, match=r"72,000\.0 GB.*out="):
        affetto.log_gram(batch)


def test_a_q_at_which_probabilities_underflow_is_refused():
    batch = affetto.Histograms([[1 - 1e-4, 1e-4], [1e-4, 1 - 1e-4]])
    assert_close(affetto.log_gram(batch, q=20, normalize=False)[0, 1], np.log(2) + 20 * np.log(1e-4 - 1e-8))
    with pytest.raises(ValueError, match="q = 90 is too large"):
        affetto.log_gram(batch, q=90)


def test_the_logarithm_keeps_its_digits_from_zero_to_one(rng):
    shares = np.r_[0, 5e-324, 1e-310, 1, 1 - 2.0**-53, 0.5**0.5, rng.uniform(size=200), 10 ** -rng.uniform(0, 307, 200)]
    batch, first = affetto.Histograms(np.c_[shares, 1 - shares]), affetto.Histograms([[1.0, 0.0]])
    with np.errstate(divide="ignore"):
        expected = np.log(batch.arrays[0][:, 0])
    assert_allclose(affetto.log_gram(first, batch, q=1, normalize=False)[0], expected, rtol=1e-15)


@pytest.mark.parametrize("family", ["gmm-diag", "gmm-full", "hmm", "hmm-diag"])
def test_a_value_does_not_depend_on_the_size_of_the_track_beside_it(rng, family):
    small, large = random_batch(rng, family, 60, size=3), random_batch(rng, family, 1, size=7)
    for i in range(len(small)):
        track = small[i : i + 1]
        assert affetto.log_gram(track, track + large)[0, 0] == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_rounding_lifts_no_normalised_value_above_zero(rng, family):
    batch = random_batch(rng, family, 1)[np.zeros(40, int)]
    batch = batch.unchecked(*(array * (1 + 3e-16 * rng.normal(size=array.shape)) for array in batch.arrays))
    every = np.arange(len(batch))
    kernel = PreparedKernel([batch], 0.5, 10)
    for gram in (
        affetto.log_gram(batch),
        kernel.gram(0, every, every),
        kernel.pairs(0, every, np.tile(every, (40, 1))),
    ):
        assert -1e-12 < gram.min() <= gram.max() == 0
