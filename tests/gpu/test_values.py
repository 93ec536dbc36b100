"""The GPU's kernels against the processor's, which test_gram.py holds to independent references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.kernels.cuda.program import compiled
from random_densities import assert_single_precision, nearly_singular, random_batch, reference_gram, simplex

# Family, dimension and size: every kernel, in a thread and in a warp, in registers and beyond them.
SHAPES = [
    *(("gaussian-diag", 13, 0), ("gaussian-full", 5, 0), ("dar", 3, 7), ("var", 7, 4), ("var", 13, 9)),
    *(("gmm-diag", 3, 11), ("gmm-full", 3, 3), ("gmm-full", 24, 2), ("vq", 37, 0)),
    *(("markov", 5, 0), ("markov", 19, 0), ("hmm", 3, 3), ("hmm", 11, 10)),
]
MORE_SHAPES = [
    *(("gaussian-diag", d, 0) for d in (1, 150)),
    *(("gaussian-full", d, 0) for d in (1, 20, 23, 31, 64)),
    *(("dar", d, p) for d, p in ((1, 0), (20, 10), (2, 21), (3, 50))),
    *(("var", d, p) for d, p in ((1, 5), (1, 30), (20, 4), (21, 5), (64, 3))),
    *(("gmm-diag", 20, 8), ("gmm-full", 20, 8), ("vq", 1, 0), ("vq", 1025, 0)),
    *(("markov", v, 0) for v in (1, 8, 9, 32, 67, 130)),
    *(("hmm", v, s) for v, s in ((5, 1), (16, 8), (2, 5), (300, 4), (16, 32), (7, 41))),
]


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-8)


def check_shape(rng, family, dimension, size, rows, columns):
    a = random_batch(rng, family, rows, dimension, size)
    b = random_batch(rng, family, columns, dimension, max(1, size - 1) if a.ragged else size)
    options = {"q": 0.7, "steps": 5, "normalize": False}
    assert_close(affetto.log_gram(b, a, device="cuda", **options), affetto.log_gram(b, a, **options))

    expected = affetto.log_gram(a, steps=5)
    double, single = (affetto.log_gram(a, steps=5, device="cuda", precision=p) for p in ("double", "single"))
    assert_close(double, expected)
    assert_single_precision(single, expected)
    for gram in (double, single):
        assert_array_equal(gram, gram.T)
        assert_array_equal(gram.diagonal(), 0)
    if expected.min() < -0.01:
        assert 1e-10 < abs(single - double).max() < 2e-5 * (1 + abs(expected).max())  # it was single, and no worse


@pytest.mark.parametrize(("family", "dimension", "size"), SHAPES)
def test_gives_the_processors_values(card, rng, family, dimension, size):
    check_shape(rng, family, dimension, size, *((3, 2) if dimension * size > 30 else (35, 3)))


@pytest.mark.parametrize(("family", "dimension", "size"), SHAPES + MORE_SHAPES)
def test_gives_the_processors_values_for_more_tracks_and_shapes(real_card, rng, family, dimension, size):
    check_shape(rng, family, dimension, size, 131, 37)


def test_matches_the_dense_reference(card, rng):
    batch = random_batch(rng, "var", 3, 7, 4)
    assert_close(affetto.log_gram(batch, q=2, normalize=False, device="cuda"), reference_gram(batch, batch, q=2))


@pytest.mark.parametrize(("family", "dimension", "size"), [("dar", 3, 7), ("var", 7, 4), ("gmm-full", 3, 3)])
def test_nearly_singular_tracks(card, rng, family, dimension, size):
    batch = nearly_singular(rng, family, 10, dimension, size)
    expected = affetto.log_gram(batch)
    assert_allclose(affetto.log_gram(batch, device="cuda"), expected, rtol=1e-8, atol=1e-8)
    assert_single_precision(affetto.log_gram(batch, device="cuda", precision="single"), expected)


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_the_unit_of_the_frames_does_not_matter(card, rng, unit):
    batch = random_batch(rng, "var", 3, 7, 4)
    scaled = affetto.Autoregressions(batch.mean * unit, batch.autocovariance * unit**2)
    assert_close(affetto.log_gram(scaled, device="cuda"), affetto.log_gram(batch))


@pytest.mark.parametrize("size", [5, 11])
def test_long_markov_sequences_with_states_that_the_start_never_reaches(card, rng, size):
    transition = simplex(rng, 4, size, size)
    transition[:2] = np.eye(size)
    transition[:2, 1:3, 1:3] = [[[0.01, 0.99], [0.99, 0.01]], [[0.99, 0.01], [0.01, 0.99]]]
    batch = affetto.MarkovChains(np.r_[np.eye(size)[[1, 1]], simplex(rng, 2, size)], transition)
    assert_close(affetto.log_gram(batch, steps=1001, device="cuda"), affetto.log_gram(batch, steps=1001))


@pytest.mark.parametrize("precision", ["double", "single"])
def test_densities_with_no_common_support_give_minus_infinity(card, precision):
    stay = [np.eye(19), np.eye(19)]
    for batch in (affetto.Histograms(np.eye(37)[:2]), affetto.MarkovChains(np.eye(19)[:2], stay)):
        gram = affetto.log_gram(batch, steps=5, device="cuda", precision=precision)
        assert_array_equal(gram, [[0, -np.inf], [-np.inf, 0]])


def test_a_card_without_tensor_cores_keeps_each_pair_in_a_thread(card, rng, monkeypatch):
    monkeypatch.setattr(card, "tensor_cores", False)
    monkeypatch.setattr(
        "affetto.kernels.cuda.tiles.compiled", lambda card, text: None if "Warp" in text else compiled(card, text)
    )
    for shape in (("var", 7, 4), ("markov", 19, 0), ("hmm", 11, 10)):
        batch = random_batch(rng, shape[0], 5, *shape[1:])
        assert_close(affetto.log_gram(batch, device="cuda"), affetto.log_gram(batch))
