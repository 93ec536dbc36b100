"""What a learner believes about a linear function of features, once it has seen the labels."""

from dataclasses import dataclass

import numpy as np

from .._types import Array


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """A track with the (R,) features x scores `(x - centre) @ weights + intercept`, under Gaussian weights."""

    weights: Array
    """(R,) posterior mean."""
    covariance: Array
    """(R, R) posterior covariance of the weights."""
    prior_variance: float
    """Variance of one weight before any label: what a unit of kernel outside the features adds."""
    intercept: float = 0.0
    noise: float = 0.0
    """Variance of a rating about its track's score."""
    centre: Array | None = None
    """(R,) features to take from x first, if any."""

    def variance(self, features: Array, diagonal: Array | float) -> Array:
        """(N,): that of a new rating of tracks with these (N, R) features, and this kernel with themselves."""
        unseen = (diagonal - np.square(features).sum(axis=1)).clip(0)
        centred = features if self.centre is None else features - self.centre
        return (centred @ self.covariance * centred).sum(axis=1) + self.prior_variance * unseen + self.noise
