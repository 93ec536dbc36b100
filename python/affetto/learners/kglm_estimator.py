"""The pairwise kGLM as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import check_pairs, positive_number
from .._types import Array
from ..kernels.lowrank import Kernel, LowRank
from ..kernels.shaping import positive_spectrum
from .kglm import choose_gamma, fit_kglm
from .laplace import moderate, posterior_covariance
from .pairs import (
    check_comparisons,
    check_kernel,
    check_rows,
    check_vector,
    win_chance,
)


class PairwiseKGLM(BaseEstimator):
    """Learns a score for each track from comparisons: the chance of a win is logistic in the margin.

    Parameters
    ----------
    gamma : float above 0, or "cv"
        The strength of the penalty γ βᵀKβ. "cv" chooses it by cross-validation over tracks.
    kernel : "precomputed" or "linear"
        What `K` is: the (N, N) kernel matrix and later its (n, N) rows, or (N, R) features and later (n, R),
        which gives the linear pairwise GLM. Fitting on a `LowRank` is the linear case too.
    random_state : int
        The seed of the cross-validation.

    Attributes
    ----------
    gamma_ : float
    beta_ : (N,) coefficients of the training tracks.
    coef_ : (N,) or (R,) weights on a row given to `decision_function`.
    """

    def __init__(self, gamma: float | str = "cv", kernel: str = "precomputed", random_state: int = 0) -> None:
        self.gamma = gamma
        self.kernel = kernel
        self.random_state = random_state

    def fit(
        self,
        K: ArrayLike | LowRank,
        pairs: ArrayLike,
        weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from (M, 2) `pairs` of winner and loser. A tie is two opposite rows of `weight` 1/2.

        `groups` (N,), such as artists, are kept whole when γ is cross-validated.
        """
        if self.kernel not in ("precomputed", "linear"):
            raise ValueError(f'kernel must be "precomputed" or "linear"; got {self.kernel!r}')
        if isinstance(self.gamma, str) and self.gamma != "cv":
            raise ValueError(f'gamma must be "cv" or a number above 0; got {self.gamma!r}')
        origin: Array | float = 0.0
        if self.kernel == "linear" and not isinstance(K, LowRank):
            features = check_rows(K, "K").astype(np.float64)
            origin = features.mean(axis=0) if len(features) else 0.0  # no margin sees it, and it would cost precision
            K = LowRank(features - origin)
        K = check_kernel(K)
        pairs, weight = check_comparisons(pairs, weight, len(K))
        if isinstance(self.gamma, str):
            self.gamma_ = choose_gamma(K, pairs, weight, groups=groups, seed=self.random_state)[0]
        else:
            self.gamma_ = positive_number(self.gamma, "gamma")
        self.beta_ = fit_kglm(K, pairs, weight, gamma=self.gamma_)
        self.coef_ = K.project(self.beta_) if isinstance(K, LowRank) else self.beta_
        self._posterior = _Posterior(K, pairs, weight, K @ self.beta_, self.gamma_, origin)
        return self

    def decision_function(self, K_rows: ArrayLike | LowRank) -> Array:
        """The (n,) scores. Only differences mean something: they are log odds of winning."""
        return self._rows(K_rows) @ self.coef_

    def predict_proba(self, K_rows: ArrayLike | LowRank, pairs: ArrayLike, *, laplace: bool = False) -> Array:
        """The (M,) chance that the first of each pair of rows wins.

        With `laplace` it is averaged over the uncertainty of the coefficients, which draws it towards 1/2.
        """
        rows = self._rows(K_rows)
        first, second = check_pairs(pairs, len(rows)).T
        scores = rows @ self.coef_
        if not laplace:
            return win_chance(scores[first] - scores[second])
        spread = self._posterior.features(rows) @ self._posterior.root()
        variance = np.square(spread[first] - spread[second]).sum(axis=1)
        return win_chance(moderate(scores[first] - scores[second], variance))

    def standard_error(self, K_rows: ArrayLike | LowRank, diagonal: ArrayLike | None = None) -> Array:
        """The (n,) Laplace standard error of each score's distance from the training tracks' mean score.

        Give `diagonal`, each row's kernel with itself (1 for a normalised kernel), to add the prior variance
        of whatever in a new track no training track shares.
        """
        rows = self._rows(K_rows)
        features = self._posterior.features(rows)
        variance = np.square((features - self._posterior.centre()) @ self._posterior.root()).sum(axis=1)
        if diagonal is not None:
            unshared = check_vector(diagonal, len(rows), "diagonal") - np.square(features).sum(axis=1)
            variance += np.maximum(unshared, 0) / (2 * self.gamma_)
        return np.sqrt(variance)

    def _rows(self, K_rows: ArrayLike | LowRank) -> Array:
        check_is_fitted(self)
        rows = check_rows(K_rows.features if isinstance(K_rows, LowRank) else K_rows, "K_rows")
        if rows.shape[1] != len(self.coef_):
            raise ValueError(f"K_rows must have {len(self.coef_)} columns, as in fit; got {rows.shape[1]}")
        return rows


class _Posterior:
    """The Laplace posterior over explicit features. It costs O(N³), so it waits until it is asked for."""

    def __init__(
        self, K: Kernel, pairs: Array, weight: Array, scores: Array, gamma: float, origin: Array | float
    ) -> None:
        self._origin = origin
        self._K, self._fit = K, (pairs, weight, scores, gamma)
        self._basis: Array | None = None
        self._root: Array | None = None

    def features(self, rows: Array) -> Array:
        if isinstance(self._K, LowRank):
            return rows
        if self._basis is None:
            values, vectors = positive_spectrum(self._K)
            self._basis = vectors / np.sqrt(values)
        return rows @ self._basis

    def centre(self) -> Array:
        return self.features(self._training_rows().mean(axis=0)) + self._origin

    def root(self) -> Array:
        """A square root of the weights' covariance."""
        if self._root is None:
            covariance = posterior_covariance(self.features(self._training_rows()), *self._fit)
            values, vectors = np.linalg.eigh(covariance)
            self._root = vectors * np.sqrt(np.maximum(values, 0))
        return self._root

    def _training_rows(self) -> Array:
        return self._K.features if isinstance(self._K, LowRank) else self._K
