"""Densities over real vectors, and over sequences of them."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._checks import require_tracks
from .._runtime.threads import one_blas_thread
from .._types import Array
from .batch import Batch, require_distributions
from .discrete import HiddenChains


class Gaussians(Batch):
    """A batch of Gaussians, with `mean` (N, D) and `covariance` (N, D, D), or only its diagonal (N, D).

    Examples
    --------
    >>> affetto.Gaussians(mean=[[0.0, 0.0], [1.0, 0.0]], covariance=np.ones((2, 2)))
    Gaussians(mean=(2, 2), covariance=(2, 2))
    """

    axes: ClassVar = {"mean": ("D",), "covariance": ("DD", "D")}
    mean: Array
    covariance: Array

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        super().__init__(mean, covariance)

    @property
    def diagonal(self) -> bool:
        return self.covariance.ndim == 2

    def _check_values(self) -> None:
        _require_covariances(self.covariance, self.diagonal)


class Mixtures(Batch):
    """A batch of Gaussian mixtures, with `weight` (N, L), `mean` (N, L, D) and `covariance` (N, L, D, D) or (N, L, D).

    Each row of weights sums to 1. Pad a smaller mixture with components of weight 0, whose other values are ignored.

    Examples
    --------
    >>> affetto.Mixtures([[0.5, 0.5], [1, 0]], np.zeros((2, 2, 3)), np.ones((2, 2, 3))).n_components.tolist()
    [2, 1]
    """

    axes: ClassVar = {"weight": ("L",), "mean": ("LD",), "covariance": ("LDD", "LD")}
    ragged = "L"
    weight: Array
    mean: Array
    covariance: Array

    def __init__(self, weight: ArrayLike, mean: ArrayLike, covariance: ArrayLike) -> None:
        super().__init__(weight, mean, covariance)

    @property
    def diagonal(self) -> bool:
        return self.covariance.ndim == 3

    @property
    def n_components(self) -> Array:
        """Each track's number of components, (N,)."""
        return np.count_nonzero(self.weight, axis=1)

    def components(self) -> Gaussians:
        """All N · L components, track by track, with a standard Gaussian in place of the padding."""
        dimension, padding = self.mean.shape[2], self.weight.ravel() == 0
        mean = self.mean.reshape(-1, dimension)
        covariance = self.covariance.reshape(-1, *self.covariance.shape[2:])
        if padding.any():
            mean, covariance = mean.copy(), covariance.copy()
            mean[padding], covariance[padding] = 0, 1 if self.diagonal else np.eye(dimension)
        return Gaussians.unchecked(mean, covariance)

    def _check_values(self) -> None:
        require_distributions(self.weight, "weight")
        _require_covariances(self.components().covariance.reshape(self.covariance.shape), self.diagonal)


class GaussianHiddenMarkovModels(HiddenChains):
    """A batch of hidden Markov models whose states emit Gaussians.

    `start` is (N, S), `transition` (N, S, S), `mean` (N, S, D), and `covariance` (N, S, D, D) or (N, S, D). Rows of
    probabilities sum to 1. Pad a smaller model with states that cannot be reached, whose values may be all zero.

    Examples
    --------
    >>> start, transition = [[0.5, 0.5]], [[[0.9, 0.1], [0.1, 0.9]]]
    >>> affetto.GaussianHiddenMarkovModels(start, transition, [[[0.0], [3.0]]], np.ones((1, 2, 1))).n_states.tolist()
    [2]
    """

    axes: ClassVar = {"start": ("S",), "transition": ("SS",), "mean": ("SD",), "covariance": ("SDD", "SD")}
    mean: Array
    covariance: Array

    def __init__(self, start: ArrayLike, transition: ArrayLike, mean: ArrayLike, covariance: ArrayLike) -> None:
        super().__init__(start, transition, mean, covariance)

    @property
    def diagonal(self) -> bool:
        return self.covariance.ndim == 3

    def _check_values(self) -> None:
        super()._check_values()
        _require_covariances(emissions(self).components().covariance.reshape(self.covariance.shape), self.diagonal)


def emissions(batch: GaussianHiddenMarkovModels) -> Mixtures:
    """The states' Gaussians, as the components of a sum in which each state that can be reached has a weight of 1."""
    return Mixtures.unchecked(batch.reachable.astype(float), batch.mean, batch.covariance)


class Autoregressions(Batch):
    """A batch of stationary autoregressions of order P. Each stands for the Gaussian over P + 1 successive frames.

    `mean` is (N, D). `autocovariance` is (N, P + 1, D, D), or (N, P + 1, D) if the columns are independent. Its
    lag k is `E[(x[t + k] − mean)(x[t] − mean)ᵀ]`.

    Examples
    --------
    >>> affetto.Autoregressions(mean=[[0.0]], autocovariance=[[[1.0], [0.5]]]).coefficients
    array([[[0.5]]])
    """

    axes: ClassVar = {"mean": ("D",), "autocovariance": ("KDD", "KD")}
    mean: Array
    autocovariance: Array

    def __init__(self, mean: ArrayLike, autocovariance: ArrayLike) -> None:
        super().__init__(mean, autocovariance)

    @property
    def diagonal(self) -> bool:
        return self.autocovariance.ndim == 3

    @property
    def order(self) -> int:
        return self.autocovariance.shape[1] - 1

    @property
    def coefficients(self) -> Array:
        """A_1..A_P of x_t − m = Σ_k A_k (x_{t−k} − m) + e_t: (N, P, D, D), or their diagonals (N, P, D)."""
        return self._yule_walker()[0]

    @property
    def noise_covariance(self) -> Array:
        """The covariance of e_t: (N, D, D), or its diagonal (N, D)."""
        return self._yule_walker()[1]

    @property
    def stacked_covariance(self) -> Array:
        """The covariance of P + 1 frames, oldest first: (N, (P + 1) D, (P + 1) D), or (N, D, P + 1, P + 1)."""
        return self._stacked(self.autocovariance)

    def _yule_walker(self) -> tuple[Array, Array]:
        stacked = self.stacked_covariance
        d = stacked.shape[-1] // (self.order + 1)
        past = stacked.shape[-1] - d
        solved = np.linalg.solve(stacked[..., :past, :past], stacked[..., :past, past:])
        noise = stacked[..., past:, past:] - stacked[..., past:, :past] @ solved
        by_lag = solved.reshape(*solved.shape[:-2], self.order, d, d)[..., ::-1, :, :].swapaxes(-1, -2)
        return (by_lag[..., 0, 0].swapaxes(1, 2), noise[..., 0, 0]) if self.diagonal else (by_lag, noise)

    def _stacked(self, lags: Array) -> Array:
        step = np.arange(self.order + 1)
        lag = step[:, None] - step
        if self.diagonal:
            return lags.swapaxes(1, 2)[..., abs(lag)]
        both_ways = np.concatenate([lags, lags[:, :0:-1].swapaxes(2, 3)], axis=1)
        size = len(step) * lags.shape[2]
        return both_ways[:, lag].swapaxes(2, 3).reshape(len(lags), size, size)

    def _check_values(self) -> None:
        _require_covariances(self.autocovariance[:, 0], self.diagonal)
        fault = "its autocovariances do not make a positive definite matrix"
        _require_definite(self.autocovariance, fault, self._stacked)


def _require_covariances(covariance: Array, diagonal: bool) -> None:
    fault = "its covariance is not positive definite"
    variance = covariance if diagonal else covariance.diagonal(0, -2, -1)
    require_tracks(variance > 0, fault)
    if not diagonal:
        deviation = np.sqrt(variance)
        tolerance = 1e-5 * deviation[..., None] * deviation[..., None, :]
        require_tracks(abs(covariance - covariance.swapaxes(-1, -2)) <= tolerance, "its covariance is not symmetric")
        _require_definite(covariance, fault)


def _require_definite(source: Array, fault: str, matrices: Callable[[Array], Array] = np.asarray) -> None:
    """Check that `matrices(source)` has Cholesky factors, a few megabytes of tracks at a time."""

    def definite(tracks: Array) -> bool:
        try:
            np.linalg.cholesky(matrices(tracks))
        except np.linalg.LinAlgError:
            return False
        return True

    chunk = 1 + (1 << 19) // max(1, matrices(source[:1]).size)
    with one_blas_thread():
        for first in range(0, len(source), chunk):
            tracks = source[first : first + chunk]
            if not definite(tracks):
                require_tracks(np.array([definite(track[None]) for track in tracks]), fault, first)
