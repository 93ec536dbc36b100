"""Representations with a closed-form fit: the mean, the Gaussian and the autoregression.

`tracks` are contiguous (T, D) arrays of floats, and `scale`, (D,), comes from `data_scale`.
"""

from collections.abc import Sequence

import numpy as np

from .._types import Array
from ..densities import Autoregressions, Gaussians
from .frames import FLOOR, lagged_moments, variance_floor


def fit_means(tracks: Sequence[Array], dimension: int, length_scale: Array | float = 1.0) -> Gaussians:
    """Gaussians at each track's mean frame that share the deviation `length_scale`, one or (D,)."""
    mean, _ = lagged_moments(tracks, dimension)
    return Gaussians.unchecked(mean, np.full(mean.shape, length_scale**2), fresh=True)


def fit_gaussians(tracks: Sequence[Array], scale: Array, diagonal: bool, floor: float = FLOOR) -> Gaussians:
    """Each track's maximum likelihood Gaussian, with the variance floor added."""
    fitted = fit_autoregressions(tracks, scale, 0, diagonal, floor)
    return Gaussians.unchecked(fitted.mean, fitted.autocovariance[:, 0])


def fit_autoregressions(
    tracks: Sequence[Array], scale: Array, order: int, diagonal: bool, floor: float = FLOOR
) -> Autoregressions:
    """Each track's Yule-Walker fit, which is always stable, with white noise at the variance floor added."""
    mean, lags = lagged_moments(tracks, len(scale), order, diagonal)
    variance = lags[:, 0] if diagonal else np.einsum("nii->ni", lags[:, 0])
    variance += variance_floor(variance, scale, floor)
    return Autoregressions.unchecked(mean, lags, fresh=True)
