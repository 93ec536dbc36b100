"""The pairwise kGLM as a scikit-learn estimator."""

from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import check_pairs, positive_number
from .._names import column_names, match_columns, match_rows, row_names
from .._types import Array
from .._units import Units
from ..kernels.lowrank import Kernel, LowRank, table_of, track_names
from ..kernels.shaping import positive_spectrum
from .kglm import choose_gamma, fit_kglm
from .laplace import moderate, posterior_root
from .linear import fit_linear
from .pairs import (
    check_comparisons,
    check_kernel,
    check_rows,
    check_vector,
    win_chance,
)

_STIFF = 1e8  # a kernel this many times larger than γ starts to lose digits in the kernel solver


class PairwiseKGLM(BaseEstimator):
    """Learns a score for each track from comparisons: the chance of a win is logistic in the margin.

    Parameters
    ----------
    gamma : float above 0, or "cv"
        The strength of the penalty γ βᵀKβ. "cv" chooses it by cross-validation over tracks, and standardises
        the features of a linear model, so that their units do not matter. A number takes them as they are.
    kernel : "precomputed" or "linear"
        What `K` is: the (N, N) kernel matrix and later its (n, N) rows, or (N, R) features and later (n, R),
        which gives the linear pairwise GLM. Fitting on a `LowRank` is the linear case too.
    random_state : int
        The seed of the cross-validation.

    Attributes
    ----------
    gamma_ : float, for the standardised features where they were standardised.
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
        gamma = None if isinstance(self.gamma, str) else positive_number(self.gamma, "gamma")
        units = None
        if self.kernel == "linear" or isinstance(K, LowRank):
            tracks, self._columns = row_names(table_of(K)), column_names(table_of(K))
            K, units = _linear_kernel(K, standardize=gamma is None)
        else:
            tracks = self._columns = track_names(K)
            K = check_kernel(K)
        pairs, weight = check_comparisons(pairs, weight, len(K))
        groups = match_rows(groups, tracks, "groups")
        self.gamma_ = gamma or choose_gamma(K, pairs, weight, groups=groups, seed=self.random_state)[0]
        if isinstance(K, LowRank) and K.diagonal().mean() > _STIFF * self.gamma_:
            coef, self.beta_ = fit_linear(K.features.astype(np.float64, copy=False), pairs, weight, self.gamma_)
        else:
            self.beta_ = fit_kglm(K, pairs, weight, gamma=self.gamma_)
            coef = K.project(self.beta_) if isinstance(K, LowRank) else self.beta_
        self.coef_ = coef if units is None else coef / units.size
        scores = K.expand(coef) if isinstance(K, LowRank) else K @ coef
        self._posterior = _Posterior(K, pairs, weight, scores, self.gamma_, units)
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
            own = check_vector(diagonal, len(rows), "diagonal", row_names(table_of(K_rows)))
            unshared = own - np.square(rows if self._posterior.linear else features).sum(axis=1)
            variance += np.maximum(unshared, 0) / (2 * self.gamma_)
        return np.sqrt(variance)

    def _rows(self, K_rows: ArrayLike | LowRank) -> Array:
        check_is_fitted(self)
        rows = check_rows(match_columns(table_of(K_rows), self._columns, "K_rows"), "K_rows")
        if rows.shape[1] != len(self.coef_):
            raise ValueError(f"K_rows must have {len(self.coef_)} columns, as in fit; got {rows.shape[1]}")
        return rows


def _linear_kernel(K: ArrayLike | LowRank, standardize: bool) -> tuple[LowRank, Units | None]:
    """The kernel of the features in `K`, and the units taken out of them. The kernel of a `LowRank` stays as it is."""
    kernel = LowRank(check_rows(table_of(K), "features" if isinstance(K, LowRank) else "K"))
    if isinstance(K, LowRank) and not kernel.is_raw():
        return cast(LowRank, check_kernel(kernel)), None
    features = kernel.features.astype(np.float64, copy=False)
    units = Units.of(features)
    if not standardize:  # the origin goes all the same: no margin sees it, and it would cost precision
        units = Units(units.origin, np.ones_like(units.size))
    return LowRank(units(features)), units


class _Posterior:
    """The Laplace posterior over explicit features. It costs O(N³), so it waits until it is asked for."""

    def __init__(
        self, K: Kernel, pairs: Array, weight: Array, scores: Array, gamma: float, units: Units | None
    ) -> None:
        self._units, self.linear = units, isinstance(K, LowRank)
        self._K, self._fit = K, (pairs, weight, scores, gamma)
        self._basis: Array | None = None
        self._root: Array | None = None

    def features(self, rows: Array) -> Array:
        if isinstance(self._K, LowRank):
            return rows if self._units is None else self._units(rows)
        if self._basis is None:
            values, vectors = positive_spectrum(self._K)
            self._basis = vectors / np.sqrt(values)
        return rows @ self._basis

    def centre(self) -> Array:
        return self._K.features.mean(axis=0) if isinstance(self._K, LowRank) else self.features(self._K.mean(axis=0))

    def root(self) -> Array:
        """A square root of the weights' covariance."""
        if self._root is None:
            self._root = posterior_root(self._training_features(), *self._fit)
        return self._root

    def _training_features(self) -> Array:
        return self._K.features if isinstance(self._K, LowRank) else self.features(self._K)
