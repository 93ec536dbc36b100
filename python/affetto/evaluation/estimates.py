"""Tracks' values, with the doubt about what other listeners would have made them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._types import Array
from .significance import LEVEL

RESAMPLES = 50
MOST_RETUNED = 300
"""Tuning a penalty on more tracks than this, or a kernel on more windows, is too slow to repeat for each resample."""


class Estimates(NamedTuple):
    """(N,) values and their standard errors, NaN where unknown."""

    value: Array
    error: Array
    freedom: Array | float = np.inf
    """The degrees of freedom of each error."""
    part: Array | None = None
    """Of Bradley-Terry values: only those with the same number can be compared."""

    def interval(self) -> tuple[Array, Array]:
        """Student's 95% interval."""
        half = special.stdtrit(self.freedom, 1 - LEVEL / 2) * self.error
        return self.value - half, self.value + half


def bootstrapped(scores: Array, refit: Callable[[Array], Array], listener: Array, seed: int) -> Estimates:
    """Give (N,) `scores` their errors by resampling the listeners, of whom each of M answers names one.

    `refit` turns (M, B) weights of the answers into (N, B) scores. Of P listeners, P − 1 are drawn, which makes the
    variance of a mean unbiased (Rao and Wu 1988).
    """
    _, listener, answers = np.unique(listener, return_inverse=True, return_counts=True)
    count = len(answers)
    draws = np.random.default_rng(seed).multinomial(count - 1, np.full(count, 1 / count), RESAMPLES).T
    error = refit(draws[listener] * count / (count - 1)).std(axis=1, ddof=1)
    effective = answers.sum() ** 2 / (answers @ answers)  # few, if a few listeners gave most of the answers
    return Estimates(scores, error, 1 / (1 / max(effective - 1, 1) + 1 / (RESAMPLES - 1)))


def mean_ratings(track: Array, value: Array, n_tracks: int) -> Estimates:
    """Each track's mean over its raters, who each gave it one of the (M,) values. An error needs two of them."""
    raters = np.bincount(track, minlength=n_tracks)
    mean = np.bincount(track, value, n_tracks) / np.where(raters > 0, raters, np.nan)
    freedom = np.where(raters > 1, raters - 1, np.nan)
    squares = np.bincount(track, (value - mean[track]) ** 2, n_tracks)
    return Estimates(mean, np.sqrt(squares / (freedom * raters)), freedom)
