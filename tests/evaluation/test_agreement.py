"""The statistics of agreement, against published examples and direct counts."""

from itertools import combinations

import numpy as np
import pytest

from affetto.models.participants.agreement import circular_triads, krippendorff_alpha, ranking_margins, reliability
from pairwise_reference import random_pairs

_ = np.nan


def test_alpha_is_that_of_krippendorffs_example():
    # Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): four observers of twelve units.
    table = np.array(
        [
            [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
            [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
            [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
            [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
        ]
    )
    given = ~np.isnan(table)
    assert krippendorff_alpha(np.nonzero(given)[1], table[given]) == pytest.approx(0.849, abs=5e-4)
    assert np.isnan(krippendorff_alpha(np.arange(3), np.arange(3.0)))


def test_reliability_is_that_of_shrout_and_fleiss():
    table = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)
    track, rater = np.indices(table.shape).reshape(2, -1)
    assert reliability(track, rater, table.ravel()) == pytest.approx(0.909, abs=5e-4)  # ICC(3,4)
    assert reliability(track, np.arange(24), table.ravel()) == pytest.approx(0.44, abs=5e-3)  # ICC(1,4)


def test_kendalls_dog_has_as_many_circular_triads_as_his_formula_gives():
    # Kendall and Babington Smith (1940), p. 326: a dog's choices between six foods.
    wins = np.array([list(map(int, row)) for row in ("011011", "000110", "010111", "100000", "000101", "010100")])
    triads, circular = circular_triads(np.argwhere(wins), 6)
    by_formula = 6 * 5 * 11 / 12 - np.square(wins.sum(axis=1)).sum() / 2
    assert (triads.sum(), circular.sum(), by_formula) == (20, 5, 5)


def test_triads_of_an_incomplete_design_equal_a_direct_count(rng):
    pairs = rng.permuted(rng.permutation(list(combinations(range(12), 2)))[:40], axis=1)
    won = np.zeros((12, 12), int)
    won[tuple(pairs.T)] = 1
    wins = [sorted(won[np.ix_(triad, triad)].sum(axis=1)) for triad in combinations(range(12), 3)]
    triads, circular = circular_triads(pairs, 12)
    assert (triads.sum(), circular.sum()) == (sum(sum(w) == 3 for w in wins), wins.count([1, 1, 1]))


def test_a_judge_is_set_against_the_least_squares_ranking_of_the_others(rng):
    pairs, judge = np.vstack([random_pairs(rng, 8, 90), [[0, 8]]]), np.arange(91) % 3
    design = np.eye(9)[pairs[:, 0]] - np.eye(9)[pairs[:, 1]]
    margins = ranking_margins(pairs, np.ones(91), judge)
    others = design[judge != 1]
    scores = np.linalg.solve(others.T @ others + np.eye(9), others.sum(axis=0))
    np.testing.assert_allclose(margins[judge == 1], design[judge == 1] @ scores, atol=2e-3)
    assert np.isnan(margins).tolist() == [False] * 90 + [True]
