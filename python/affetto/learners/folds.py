"""Cutting tracks into folds."""

import numpy as np
from numpy.typing import ArrayLike

from .._names import Names, match_rows
from .._types import Array


def check_groups(groups: ArrayLike | None, count: int, names: Names = None) -> Array:
    """The group of each of `count` rows, in the order of their `names`. With no `groups`, each row is its own."""
    groups = np.arange(count) if groups is None else np.asarray(match_rows(groups, names, "groups"))
    if groups.shape != (count,):
        raise ValueError(f"groups must have shape ({count},), one for each track or row; got {groups.shape}")
    return groups


def assign_folds(groups: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """The fold (N,) of each track, keeping each of the (N,) `groups` whole and the folds near one size.

    Groups go, the large ones first, to the fold that is smallest so far. With as many groups as folds,
    the folds are the groups in sorted order.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) <= n_folds:
        return group
    fold = np.empty(len(sizes), np.intp)
    if sizes.min() == sizes.max():
        fold[rng.permutation(len(sizes))] = np.arange(len(sizes)) % n_folds
        return fold[group]
    filled = [0] * n_folds
    for index in np.argsort(-sizes * rng.uniform(0.5, 1.5, len(sizes))):
        fold[index] = smallest = filled.index(min(filled))
        filled[smallest] += sizes[index]
    return fold[group]


def seeded_folds(groups: Array, n_folds: int = 4) -> Array:
    """As `assign_folds`, and the same in every run. If there is only one group, it is cut up."""
    groups = groups if len(np.unique(groups)) > 1 else np.arange(len(groups))
    return assign_folds(groups, n_folds, np.random.default_rng(0))


def fold_masks(folds: Array) -> Array:
    """(folds, N): which of the rows each of their (N,) `folds` holds out."""
    return folds == np.unique(folds)[:, None]
