"""The scikit-learn estimator for ratings on a precomputed kernel."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._names import match_columns, match_rows, names_of_columns, names_of_rows
from .._types import Array
from .._units import Units
from ..kernels.lowrank import Kernel, LowRank, table_of, track_names
from ..kernels.shaping import positive_spectrum
from .ratings import fit_ratings


class KernelRatings(RegressorMixin, BaseEstimator):
    """Learns ratings by Gaussian process regression on a precomputed kernel, such as `PPK` gives.

    There is no parameter to search, because `fit` chooses the penalty by its held-out error. It drops any negative
    eigenvalues of the kernel.

    Attributes
    ----------
    dual_coef_, intercept_ : ndarray, float
        A score is `kernel_row @ dual_coef_ + intercept_`.
    noise_, loss_ : float
        The variance of a rating about its score, and the held-out mean squared error.

    Examples
    --------
    >>> scores, errors = affetto.KernelRatings().fit(K, np.arange(6.0)).predict(K, return_std=True)
    >>> scores.argsort().tolist()
    [0, 1, 2, 3, 4, 5]
    """

    def fit(self, X: Kernel, y: Array, sample_weight: Array | None = None, groups: Array | None = None) -> Self:
        """Fit ratings `y` (N,) to `X`, an (N, N) kernel or a `LowRank`; each of `groups` is held out whole."""
        self.projection_: Array | None = None
        self._units, tracks = None, track_names(X)
        y, groups = match_rows(y, tracks, "y"), match_rows(groups, tracks, "groups")
        sample_weight = match_rows(sample_weight, tracks, "sample_weight")
        if isinstance(X, LowRank):
            self._columns = names_of_columns(X.features)
            features, y = validate_data(self, X.features, y, y_numeric=True, ensure_min_samples=2)
            if LowRank(features).is_raw():
                self._units = Units.of(features := features.astype(np.float64))
                features = self._units(features)
        else:
            X = match_columns(X, names_of_rows(X), "the kernel")
            self._columns = tracks
            kernel, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
            if kernel.shape[0] != kernel.shape[1] or not np.allclose(kernel, kernel.T, atol=1e-5 * kernel.max()):
                raise ValueError(f"the kernel must be square and symmetric; this one has shape {kernel.shape}")
            spectrum, basis = positive_spectrum(kernel)
            self.projection_, features = basis / np.sqrt(spectrum), basis * np.sqrt(spectrum)
        self._posterior = fit = fit_ratings(features, y, sample_weight, groups=groups)
        self.dual_coef_ = fit.weights if self.projection_ is None else self.projection_ @ fit.weights
        self.intercept_, self.noise_, self.loss_ = fit.intercept, fit.noise, fit.loss
        if self._units is not None:
            self.dual_coef_ = self.dual_coef_ / self._units.size
            self.intercept_ -= float(self._units.origin @ self.dual_coef_)
        self.diagonal_ = LowRank(features).diagonal().mean()
        return self

    def predict(self, X: Kernel, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Scores (n,) for kernel rows `X` (n, N), and with `return_std` the standard error of each.

        The error is against a new rating, so it includes `noise_`. It takes a new track's similarity to
        itself to be the training tracks' mean, as it is for a normalised kernel.
        """
        check_is_fitted(self)
        rows = validate_data(self, match_columns(table_of(X), self._columns, "X"), reset=False)
        scores = rows @ self.dual_coef_ + self.intercept_
        if not return_std:
            return scores
        rows = rows if self._units is None else self._units(rows)
        features = rows if self.projection_ is None else rows @ self.projection_
        return scores, np.sqrt(self._posterior.variance(features, self.diagonal_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags
