"""The pairwise kGLM as a scikit-learn estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import check_pairs, positive_number
from .._names import match_columns, match_rows, names_of_columns, names_of_rows
from .._types import Array
from .._units import Units
from ..kernels.lowrank import Kernel, LowRank, table_of, track_names
from ..kernels.shaping import positive_spectrum
from .kglm import choose_gamma, fit_kglm
from .laplace import moderate, posterior_root
from .linear import fit_linear
from .pairs import check_comparisons, check_kernel, check_rows, check_vector, win_chance

_STIFF = 1e8  # a kernel this many times larger than γ starts to lose digits in the kernel solver


@dataclass(eq=False, repr=False)
class PairwiseKGLM(BaseEstimator):
    """Learns a score for each track from comparisons. The difference of two scores is the log odds of winning.

    Parameters
    ----------
    gamma
        The strength of the penalty that keeps the scores smooth, above 0. "cv" chooses it by cross-validation over
        tracks. With a linear kernel, "cv" also standardises the features, while a number takes them as they are.
    kernel
        With "precomputed", `K` is the (N, N) positive semi-definite kernel or a `LowRank`, and later its (n, N) rows.
        With "linear", `K` is (N, R) features, and later (n, R).
    random_state
        The seed of the cross-validation.

    Attributes
    ----------
    gamma_ : float
        The penalty that was used. If the features were standardised, it applies to the standardised ones.
    beta_, coef_ : ndarray
        The (N,) coefficients of the training tracks, and the weights on a row given to `decision_function`.

    Examples
    --------
    >>> learner = affetto.PairwiseKGLM(gamma=1.0).fit(K, pairs)
    >>> learner.decision_function(K).argsort().tolist()
    [0, 1, 2, 3, 4, 5]
    """

    gamma: float | str = "cv"
    kernel: str = "precomputed"
    random_state: int = 0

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
            tracks, self._columns = names_of_rows(table_of(K)), names_of_columns(table_of(K))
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
        self._posterior = _LazyPosterior(K, pairs, weight, scores, self.gamma_, units)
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
        spread = self._posterior.features(rows) @ self._posterior.root
        variance = np.square(spread[first] - spread[second]).sum(axis=1)
        return win_chance(moderate(scores[first] - scores[second], variance))

    def standard_error(self, K_rows: ArrayLike | LowRank, diagonal: ArrayLike | None = None) -> Array:
        """The (n,) Laplace standard error of each score's distance from the training tracks' mean score.

        Give `diagonal`, each row's kernel with itself (1 for a normalised kernel), to add the prior variance
        of the part of a new track that the training tracks do not explain.
        """
        rows = self._rows(K_rows)
        features = self._posterior.features(rows)
        variance = np.square((features - self._posterior.centre()) @ self._posterior.root).sum(axis=1)
        if diagonal is not None:
            own = check_vector(diagonal, len(rows), "diagonal", names_of_rows(table_of(K_rows)))
            unshared = own - np.square(rows if isinstance(self._posterior.K, LowRank) else features).sum(axis=1)
            variance += np.maximum(unshared, 0) / (2 * self.gamma_)
        return np.sqrt(variance)

    def _rows(self, K_rows: ArrayLike | LowRank) -> Array:
        check_is_fitted(self)
        rows = check_rows(match_columns(table_of(K_rows), self._columns, "K_rows"), "K_rows")
        if rows.shape[1] != len(self.coef_):
            raise ValueError(f"K_rows must have {len(self.coef_)} columns, as in fit; got {rows.shape[1]}")
        return rows


def _linear_kernel(K: ArrayLike | LowRank, standardize: bool) -> tuple[LowRank, Units | None]:
    """Return the linear kernel of the features in `K`, and the units that were taken out of them, if any."""
    kernel = LowRank(check_rows(table_of(K), "features" if isinstance(K, LowRank) else "K"))
    if isinstance(K, LowRank) and not kernel.is_raw():
        return cast(LowRank, check_kernel(kernel)), None
    features = kernel.features.astype(np.float64, copy=False)
    units = Units.of(features)
    if not standardize:  # still centre them: that changes no margin, and keeps precision
        units = Units(units.origin, np.ones_like(units.size))
    return LowRank(units(features)), units


@dataclass
class _LazyPosterior:
    """The Laplace posterior over explicit features. It costs O(N³), so it is computed only when it is asked for."""

    K: Kernel
    pairs: Array
    weight: Array
    scores: Array
    gamma: float
    units: Units | None

    def features(self, rows: Array) -> Array:
        if isinstance(self.K, LowRank):
            return rows if self.units is None else self.units(rows)
        return rows @ self._basis

    def centre(self) -> Array:
        return self.K.features.mean(axis=0) if isinstance(self.K, LowRank) else self.features(self.K.mean(axis=0))

    @cached_property
    def root(self) -> Array:
        """A square root of the weights' covariance."""
        features = self.K.features if isinstance(self.K, LowRank) else self.features(self.K)
        return posterior_root(features, self.pairs, self.weight, self.scores, self.gamma)

    @cached_property
    def _basis(self) -> Array:
        values, vectors = positive_spectrum(np.asarray(self.K))
        return vectors / np.sqrt(values)
