"""The scikit-learn estimators for the base regressors of curves."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._names import match_columns, match_rows, names_of_columns, names_of_rows
from .._runtime.threads import one_blas_thread
from .._types import Array
from .._units import Units
from .feature_map import FeatureMap
from .folds import check_groups, seeded_folds
from .knn import Neighbours, search_count
from .svr import COSTS, search_cost, solve_svr

_FLOATS = [np.float64, np.float32]
_EPSILON = 0.15  # of the targets' median absolute deviation; for normal targets, a tenth of their deviation


class _Regressor(RegressorMixin, BaseEstimator):
    """Checks rows and targets, matches data frames by name, and takes the units out of the columns."""

    def _training_rows(self, X: ArrayLike, y: Any, units: Callable[[Array], Units]) -> tuple[Array, Array]:
        self._columns, y = names_of_columns(X), match_rows(y, names_of_rows(X), "y")
        rows, target = validate_data(self, X, y, dtype=_FLOATS, order="C", y_numeric=True)
        self._units = units(rows)
        return self._units(rows), target.astype(float)

    def _rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._units(validate_data(self, match_columns(X, self._columns, "X"), dtype=_FLOATS, reset=False))


@dataclass(eq=False, repr=False)
class SVR(_Regressor):
    """Support vector regression, in time linear in the rows.

    By default the features are standardised, so their units do not matter. If you give `gamma`, or give `C` with the
    linear kernel, the features are used as they are.

    Parameters
    ----------
    kernel
        "linear", "rbf" for exp(−gamma |x − x'|²), or "poly" for (gamma x·x' + 1)³.
    C
        The cost of errors, by default the targets' deviation. "cv" searches 2⁻¹⁵ to 2⁶ times that in 4 folds.
    epsilon
        Errors up to this size are free. The default is 0.15 of the targets' median absolute deviation.
    gamma
        By default, one over the features' total variance.
    n_landmarks
        A kernel is exact up to this many rows, and Nyström's approximation beyond.

    Attributes
    ----------
    C_, epsilon_, intercept_, coef_
        The fitted values. `coef_` has a weight for each feature, or with a kernel for each landmark.

    Examples
    --------
    >>> X = rng.standard_normal((200, 2))
    >>> affetto.SVR().fit(X, X @ [2, -1]).predict([[1, 1], [0, 2]]).round().tolist()
    [1.0, -2.0]
    """

    kernel: str = "linear"
    C: float | Literal["cv"] | None = None
    epsilon: float | None = None
    gamma: float | None = None
    n_landmarks: int = 512

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit y (N,) to X (N, F). The search for C keeps the rows of each of `groups` in one fold."""
        if self.C not in ("cv", None) and not (isinstance(self.C, Real) and 0 < self.C < np.inf):
            raise ValueError(f'C must be positive or "cv", not {self.C!r}')
        if not (self.epsilon is None or 0 <= self.epsilon < np.inf):
            raise ValueError(f"epsilon must be 0 or more, not {self.epsilon}")
        if self.n_landmarks < 1 or not (self.gamma is None or 0 < self.gamma < np.inf):
            raise ValueError(f"n_landmarks and gamma must be positive, not {self.n_landmarks} and {self.gamma}")
        linear = self.kernel == "linear"
        given, units = (self.C, Units.of) if linear else (self.gamma, Units.for_distances)
        rows, target = self._training_rows(X, y, Units.none if isinstance(given, Real) else units)
        spread, typical = float(target.std()) or 1.0, float(np.median(np.abs(target - np.median(target))))
        self.epsilon_ = _EPSILON * typical if self.epsilon is None else self.epsilon
        mapped = FeatureMap(rows, self.kernel, n_landmarks=self.n_landmarks, gamma=self.gamma)
        with one_blas_thread():
            if self.C == "cv":
                folds, costs = _folds(groups, X, len(rows)), [spread * cost for cost in COSTS]
                self.C_, _ = search_cost(mapped.features, target, folds, epsilon=self.epsilon_, costs=costs)
            else:
                self.C_ = float(self.C or spread)
            weights, self.intercept_ = solve_svr(mapped.features, target, C=self.C_, epsilon=self.epsilon_)
        self.expansion_ = mapped.expansion(weights, np.array(self.intercept_))
        self.coef_ = self.expansion_.weights
        if linear:
            self.coef_ = self.coef_ / self._units.size
            self.intercept_ -= float(self._units.origin @ self.coef_)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """(n,) for the (n, F) `X`."""
        rows = self._rows(X)
        return self.expansion_.predict(rows)


@dataclass(eq=False, repr=False)
class KNN(_Regressor):
    """Predicts the mean target of the nearest training rows.

    `n_neighbours="cv"` chooses among 1 to 300 in four folds, and sets `n_neighbours_`. With `standardize`, the
    features are standardised if one's standard deviation is over twice another's.

    Examples
    --------
    >>> affetto.KNN(2).fit([[0], [1], [9], [10]], [1, 2, 7, 8]).predict([[0.4]]).tolist()
    [1.5]
    """

    n_neighbours: int | Literal["cv"] = "cv"
    _: KW_ONLY
    standardize: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit y (N,) to X (N, F). The search keeps the rows of each of `groups` in one fold."""
        count = self.n_neighbours
        if count != "cv" and not (isinstance(count, Integral) and count > 0):
            raise ValueError(f'n_neighbours must be a positive integer or "cv", not {count!r}')
        rows, target = self._training_rows(X, y, Units.for_distances if self.standardize else Units.none)
        targets = target[:, None]
        counts = search_count(rows, targets, _folds(groups, X, len(rows)))[0] if count == "cv" else np.array([count])
        self.n_neighbours_, self.neighbours_ = int(counts[0]), Neighbours(rows, targets, counts)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """(n,) for the (n, F) `X`."""
        rows = self._rows(X)
        return self.neighbours_.predict(rows)[:, 0]


def _folds(groups: ArrayLike | None, X: ArrayLike, rows: int) -> Array:
    labels = check_groups(groups, rows, names_of_rows(X))
    if len(np.unique(labels)) < 2:
        raise ValueError("a search by validation needs at least 2 groups, and there is 1 sample or group")
    return seeded_folds(labels)
