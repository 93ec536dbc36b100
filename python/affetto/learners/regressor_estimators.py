"""The scikit-learn estimators for the base regressors of curves."""

from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._parallel import one_blas_thread
from .._types import Array
from .feature_map import FeatureMap
from .folds import assign_folds
from .knn import Neighbours, search_count
from .svr import search_cost, solve_svr

_FLOATS = [np.float64, np.float32]


class SVR(RegressorMixin, BaseEstimator):
    """Support vector regression, in time linear in the rows. Standardise the features first.

    Args:
        kernel: "linear", "rbf" for exp(−gamma |x − x'|²), or "poly" for (gamma x·x' + 1)³.
        C: The cost of errors; "cv" searches 2⁻¹⁵ to 2⁶ by 4-fold validation on squared error.
        epsilon: Errors up to this size are free.
        gamma: By default, one over the features' total variance.
        n_landmarks: A kernel is exact up to this many rows, and Nyström's approximation beyond.

    Attributes: `C_` and `intercept_`; `coef_`, one for each feature, or with a kernel for each landmark.

    >>> affetto.SVR(C="cv").fit(X, y, groups=track_of_each_row).predict(new_X)
    """

    def __init__(
        self,
        kernel: str = "linear",
        C: float | Literal["cv"] = 1.0,
        epsilon: float = 0.1,
        gamma: float | None = None,
        n_landmarks: int = 512,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.n_landmarks = n_landmarks

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit y (N,) to X (N, F). The search for C keeps the rows of each of `groups` in one fold."""
        if self.C != "cv" and not (isinstance(self.C, Real) and 0 < self.C < np.inf):
            raise ValueError(f'C must be positive or "cv", not {self.C!r}')
        if not 0 <= self.epsilon < np.inf:
            raise ValueError(f"epsilon must be 0 or more, not {self.epsilon}")
        if self.n_landmarks < 1 or not (self.gamma is None or 0 < self.gamma < np.inf):
            raise ValueError(f"n_landmarks and gamma must be positive, not {self.n_landmarks} and {self.gamma}")
        rows, target = validate_data(self, X, y, dtype=_FLOATS, order="C", y_numeric=True)
        target = target.astype(float)
        mapped = FeatureMap(rows, self.kernel, n_landmarks=self.n_landmarks, gamma=self.gamma)
        with one_blas_thread():
            if self.C == "cv":
                self.C_, _ = search_cost(mapped.features, target, _folds(groups, len(rows)), epsilon=self.epsilon)
            else:
                self.C_ = float(self.C)
            weights, self.intercept_ = solve_svr(mapped.features, target, C=self.C_, epsilon=self.epsilon)
        self.expansion_ = mapped.expansion(weights, np.array(self.intercept_))
        self.coef_ = self.expansion_.weights
        return self

    def predict(self, X: ArrayLike) -> Array:
        """(n,) for the (n, F) `X`."""
        check_is_fitted(self)
        return self.expansion_.predict(validate_data(self, X, dtype=_FLOATS, reset=False))


class KNN(RegressorMixin, BaseEstimator):
    """The mean target of the nearest training rows. Standardise the features first.

    `n_neighbours="cv"` searches 1 to 300 by 4-fold validation on squared error, and sets `n_neighbours_`.
    """

    def __init__(self, n_neighbours: int | Literal["cv"] = "cv") -> None:
        self.n_neighbours = n_neighbours

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit y (N,) to X (N, F). The search keeps the rows of each of `groups` in one fold."""
        count = self.n_neighbours
        if count != "cv" and not (isinstance(count, Integral) and count > 0):
            raise ValueError(f'n_neighbours must be a positive integer or "cv", not {count!r}')
        rows, target = validate_data(self, X, y, dtype=_FLOATS, y_numeric=True, copy=True)
        targets = target.astype(float)[:, None]
        counts = search_count(rows, targets, _folds(groups, len(rows)))[0] if count == "cv" else np.array([count])
        self.n_neighbours_, self.neighbours_ = int(counts[0]), Neighbours(rows, targets, counts)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """(n,) for the (n, F) `X`."""
        check_is_fitted(self)
        return self.neighbours_.predict(validate_data(self, X, dtype=_FLOATS, reset=False))[:, 0]


def _folds(groups: ArrayLike | None, rows: int) -> Array:
    labels = np.arange(rows) if groups is None else np.asarray(groups)
    if labels.shape != (rows,):
        raise ValueError(f"groups has shape {labels.shape}; it needs one entry for each of the {rows} rows")
    if len(np.unique(labels)) < 2:
        raise ValueError("a search by validation needs at least 2 groups, and there is 1 sample or group")
    return assign_folds(labels, 4, np.random.default_rng(0))
