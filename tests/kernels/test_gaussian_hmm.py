"""HMMs with Gaussian emissions, where their paths would underflow. test_native.py repeats this file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

import affetto
from random_densities import (
    assert_single_precision,
    gaussian_kernel,
    nearly_singular,
    path_probabilities,
    random_batch,
    reference_gram,
    simplex,
)

HMMs = affetto.GaussianHiddenMarkovModels


def awkward_chains(rng, count, size=3):
    """In turn: mixing, left to right, a cycle, never moving, and with very rare moves."""
    start, moves = simplex(rng, count, size), simplex(rng, count, size, size)
    start[1::5] = start[2::5] = np.eye(size)[0]
    moves[1::5] *= np.eye(size) + np.eye(size, k=1)
    moves[2::5], moves[3::5] = np.roll(np.eye(size), 1, axis=1), np.eye(size)
    moves[4::5] = np.eye(size) + 10 ** -rng.uniform(0, 300, moves[4::5].shape)
    return start, moves / moves.sum(axis=2, keepdims=True)


def awkward_batch(rng, count, dimension, spread, family="gaussian-diag"):
    states = random_batch(rng, family, 3 * count, dimension)
    mean, covariance = (array.reshape(count, 3, *array.shape[1:]) for array in states.arrays)
    return HMMs(*awkward_chains(rng, count), mean * spread, covariance)


def by_logarithms(a, b, q, steps):
    overlap = [[gaussian_kernel(*x, *y, q) for y in zip(*b[2:], strict=True)] for x in zip(*a[2:], strict=True)]
    with np.errstate(divide="ignore"):
        start, moves = (q * np.add.outer(np.log(x), np.log(y)) for x, y in zip(a[:2], b[:2], strict=True))
    state = start + overlap
    for _ in range(steps):
        state = np.logaddexp.reduce(state[:, None, :, None] + moves, axis=(0, 2)) + overlap
    return logsumexp(state)


@pytest.mark.parametrize("q", [0.05, 0.5, 40])
@pytest.mark.parametrize(
    ("family", "dimension", "spread"),
    [("gaussian-diag", 2, 10), ("gaussian-diag", 2, 30), ("gaussian-full", 3, 1e4)],
)
def test_far_apart_states_on_chains_with_impossible_moves(rng, family, dimension, spread, q):
    batch = awkward_batch(rng, 5, dimension, spread, family)
    expected = reference_gram(batch, batch, q, steps=3)
    assert_allclose(affetto.log_gram(batch, q=q, steps=3, normalize=False), expected, rtol=1e-13, atol=1e-9)


@pytest.mark.parametrize("steps", [0, 40, 700])
@pytest.mark.parametrize("spread", [1, 20])
def test_long_sequences(rng, steps, spread):
    batch = awkward_batch(rng, 6, 2, spread)
    tracks = list(zip(*batch.arrays, strict=True))
    expected = [[by_logarithms(a, b, 0.5, steps) for b in tracks] for a in tracks[:2]]
    assert_allclose(affetto.log_gram(batch[:2], batch, steps=steps, normalize=False), expected, rtol=1e-12, atol=1e-9)


def test_a_path_that_starts_far_behind_and_then_wins():
    leaves = HMMs([[1, 0]], [[[0, 1], [0, 1]]], [[[0.0], [100.0]]], np.ones((1, 2, 1)))
    stays = HMMs([[0.5, 0.5]], [np.eye(2)], [[[0.0], [100.0]]], np.ones((1, 2, 1)))
    assert_allclose(affetto.log_gram(leaves, stays, normalize=False), np.log(0.5) / 2 - 100**2 / 8, rtol=1e-14)


def test_the_kernel_is_the_integral_at_q_1(rng):
    batch = HMMs(*awkward_chains(rng, 2), rng.normal(size=(2, 3, 1)), rng.uniform(0.5, 2, (2, 3, 1)))
    grid, densities = np.arange(-15, 15, 0.1), []
    for start, transition, mean, variance in zip(*batch.arrays, strict=True):
        paths, probability = path_probabilities(start, transition, 1)
        first, second = stats.norm.pdf(grid, mean, np.sqrt(variance))[paths.T]
        densities.append(first.T * probability @ second)
    integral = np.sum(densities[0] * densities[1]) * 0.1**2
    assert affetto.log_gram(batch, q=1, steps=1, normalize=False)[0, 1] == pytest.approx(np.log(integral), abs=1e-9)


def test_a_value_does_not_depend_on_whether_its_neighbours_underflow(rng):
    batch = awkward_batch(rng, 20, 2, 15)
    gram = affetto.log_gram(batch[:3], batch)
    assert_array_equal(gram, np.hstack([affetto.log_gram(batch[:3], batch[j]) for j in range(20)]))


@pytest.mark.parametrize("steps", [0, 10, 300])
@pytest.mark.parametrize("spread", [0.1, 3, 100])
def test_single_precision_keeps_its_bound(rng, single_at_any_size, steps, spread):
    mixtures = nearly_singular(rng, "gmm-full", 30, dimension=3, size=3)
    for batch in (awkward_batch(rng, 30, 4, spread), HMMs(*awkward_chains(rng, 30), *mixtures.arrays[1:])):
        single, double = (affetto.log_gram(batch, steps=steps, precision=kind) for kind in ("single", "double"))
        assert_single_precision(single, double)


def test_only_the_states_that_can_be_reached_need_a_covariance():
    moves, mean, variance = [[[1, 0], [5, 5]]], np.zeros((1, 2, 1)), [[[1.0], [-1.0]]]
    assert affetto.log_gram(HMMs([[1, 0]], moves, mean, variance), normalize=False) == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="track 0: its covariance is not positive definite"):
        HMMs([[0.5, 0.5]], [np.eye(2)], mean, variance)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_thousands_of_dimensions(rng, single_at_any_size, precision):
    mean, variance = rng.normal(size=(2, 3, 3000)), rng.uniform(0.5, 2, (2, 3, 3000))
    cycles = HMMs([[1, 0, 0]] * 2, [np.roll(np.eye(3), 1, axis=1)] * 2, mean, variance)
    first, second = (affetto.Gaussians(*side) for side in zip(mean, variance, strict=True))
    expected = 4 * affetto.log_gram(first, second).trace()
    actual = affetto.log_gram(cycles, steps=11, precision=precision)[0, 1]
    assert actual == pytest.approx(expected, rel=1e-3 if precision == "single" else 1e-12)
