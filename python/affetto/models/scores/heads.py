"""A head turns a window's kernel rows into one dimension's score and its variance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._types import Array
from ...learners.posterior import Posterior

LOG_ODDS = "log-odds"
"""Learned from comparisons: a difference of scores is the log odds of winning, and 0 is the mean training track."""
RATING = "rating"
"""In the units of the training ratings."""
BIPOLAR = "bipolar"
"""Ratings on −1..1 with 0 neutral. Scores are clipped to that range."""

_VARIANCE_RANK = 256


def rating_scale(ratings: Array) -> str:
    """The scale of a model that is learned from these ratings, among which NaN is a missing one."""
    return BIPOLAR if -1 <= np.nanmin(ratings) < 0 and np.nanmax(ratings) <= 1 else RATING


@dataclass(frozen=True)
class Head:
    """What turns a window's kernel rows into its score in one dimension.

    With a window's rows k_v, (L,), for each of V terms, and k = Σ_v weights[v] k_v:

    score = intercept + Σ_v k_v · coefficients[v]
    variance = base_variance + k · variance_slope − |k @ variance_factor|²
    """

    scale: str
    """What the scores mean: `LOG_ODDS`, `RATING` or `BIPOLAR`."""
    weights: Array
    coefficients: Array
    intercept: float
    base_variance: float
    variance_slope: Array
    variance_factor: Array

    @classmethod
    def from_posterior(cls, scale: str, weights: Array, basis: Array, posterior: Posterior) -> Self:
        """The head with the score and the variance of `posterior`, whose features are `k @ basis`.

        Only the directions that the labels taught most about are kept, which errs on the safe side.
        """
        mean, prior_variance = posterior.weights, posterior.prior_variance
        centre = np.zeros(len(mean)) if posterior.centre is None else posterior.centre
        learned, directions = np.linalg.eigh(prior_variance * np.eye(len(mean)) - posterior.covariance)
        root = directions[:, -_VARIANCE_RANK:] * np.sqrt(learned[-_VARIANCE_RANK:].clip(0))
        shift = centre @ root
        return cls(
            scale,
            weights,
            np.outer(weights, basis @ mean),
            float(posterior.intercept - centre @ mean),
            float(posterior.noise + prior_variance * (weights.sum() + centre @ centre) - shift @ shift),
            2 * basis @ (root @ shift - prior_variance * centre),
            (basis @ root).astype(np.float32),
        )

    def variance(self, kernel: Array) -> Array:
        """Each window's variance from its weighted rows k, (windows, L)."""
        explained = np.square(kernel @ self.variance_factor, dtype=float).sum(axis=1)
        return np.maximum(self.base_variance + kernel @ self.variance_slope - explained, 0)

    def calibrated(self, kernel: Array, error: float) -> Self:
        """With the variance scaled so that its mean over the rows `kernel`, if there are any, is `error`."""
        total = self.variance(kernel).sum()
        ratio = float(error * len(kernel) / total) if total > 0 else 1.0
        return replace(
            self,
            base_variance=ratio * self.base_variance,
            variance_slope=ratio * self.variance_slope,
            variance_factor=ratio**0.5 * self.variance_factor,
        )

    @property
    def used(self) -> Array:
        """Which of the terms it needs, (V,)."""
        return (self.weights != 0) | self.coefficients.any(axis=1)

    def only(self, used: Array) -> Self:
        return replace(self, weights=self.weights[used], coefficients=self.coefficients[used])

    def padded(self, added: int) -> Self:
        """The same head, for `added` more landmarks."""
        return replace(
            self,
            coefficients=np.pad(self.coefficients, ((0, 0), (0, added))),
            variance_slope=np.pad(self.variance_slope, (0, added)),
            variance_factor=np.pad(self.variance_factor, ((0, added), (0, 0))),
        )

    def fits(self, n_terms: int, n_landmarks: int) -> bool:
        """Whether its scale is a known one, and its arrays have these sizes."""
        shapes = self.weights.shape, self.coefficients.shape, self.variance_slope.shape, self.variance_factor.shape[:-1]
        expected = (n_terms,), (n_terms, n_landmarks), (n_landmarks,), (n_landmarks,)
        return shapes == expected and self.scale in (LOG_ODDS, RATING, BIPOLAR)
