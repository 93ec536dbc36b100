"""The scikit-learn estimator for the continuous conditional random field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._names import Names, match_columns, names_of_columns
from .._types import Array
from .._units import Units
from .ccrf import fit_ccrf, predict_ccrf, step_distances

MAX_SIMILARITY_STEPS = 4000


@dataclass(eq=False, repr=False)
class CCRF(BaseEstimator):
    """A continuous conditional random field, which blends several predictions of a curve and smooths them over time.

    Each step is joined to its neighbours. If you pass `features` to `fit` and `predict`, it is also joined to every
    other step of its track, with the strength exp(−distance / sigma). The time then grows with the length cubed.

    Parameters
    ----------
    alpha_penalty, beta_penalty
        Positive penalties on the squared weights of the predictions and the edges. They suit targets in any units.
    sigma
        The distance at which similarity falls to 1/e, in the features' units. "mean" is the mean distance within
        the training tracks, after standardising the features if they differ in size.

    Attributes
    ----------
    alpha_, beta_ : ndarray
        The weights of the K predictions, and those of the neighbour edges and then the similarity edges.
    sigma_ : float
        The distance that was used, or None without features.

    Examples
    --------
    >>> targets = [np.sin(np.arange(40) / 5 + phase) for phase in range(3)]
    >>> noisy = [y[:, None] + rng.normal(0, 0.3, (40, 2)) for y in targets]
    >>> affetto.CCRF().fit(noisy, targets).predict(noisy)[0].shape
    (40,)
    """

    alpha_penalty: float = 1e-3
    beta_penalty: float = 1e-3
    sigma: float | Literal["mean"] = "mean"

    def fit(
        self,
        predictions: Sequence[ArrayLike],
        targets: Sequence[ArrayLike],
        features: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Fit lists of (T_i, K) out-of-fold `predictions`, (T_i,) `targets` and (T_i, F) `features`."""
        penalties = (self.alpha_penalty, self.beta_penalty)
        if not all(0 < penalty < np.inf for penalty in penalties):
            raise ValueError(f"alpha_penalty and beta_penalty must be positive, not {penalties}")
        if self.sigma != "mean" and (isinstance(self.sigma, str) or not self.sigma > 0):
            raise ValueError(f'sigma must be positive or "mean", not {self.sigma!r}')
        predictions = list(predictions)
        if not predictions:
            raise ValueError("the CCRF needs at least one track to fit")
        self._prediction_names = names_of_columns(predictions[0])
        X = _tracks("predictions", predictions, names=self._prediction_names)
        y = [column[:, 0] for column in _tracks("targets", targets, like=X, columns=1)]
        self.sigma_, self.n_features_, scaled = None, None, None
        if features is not None:
            features = list(features)
            self._feature_names = names_of_columns(features[0]) if features else None
            F = _features(features, X, None, self._feature_names)
            self._units = Units.for_distances(np.concatenate(F)) if self.sigma == "mean" else Units.none(F[0])
            F = list(map(self._units, F))
            sigma = _mean_distance(F) if self.sigma == "mean" else self.sigma
            self.sigma_, self.n_features_, scaled = sigma, F[0].shape[1], [f / sigma for f in F]
        weights = fit_ccrf(X, y, scaled, penalties=penalties)
        self.alpha_, self.beta_ = np.split(weights, [X[0].shape[1]])
        return self

    def predict(
        self,
        predictions: Sequence[ArrayLike],
        features: Sequence[ArrayLike] | None = None,
        *,
        return_variance: bool = False,
    ) -> list[Array] | tuple[list[Array], list[Array]]:
        """A (T_i,) curve for each track, and with `return_variance` a second list of each step's variance."""
        check_is_fitted(self)
        X = _tracks("predictions", predictions, columns=len(self.alpha_), names=self._prediction_names)
        scaled: Sequence[Array | None] = [None] * len(X)
        if features is not None and self.sigma_ is not None:
            scaled = [
                self._units(f) / self.sigma_ for f in _features(features, X, self.n_features_, self._feature_names)
            ]
        elif features is not None or self.sigma_ is not None:
            raise ValueError(f"this CCRF was fitted {'with' if features is None else 'without'} features")
        weights = np.concatenate([self.alpha_, self.beta_])
        results = [predict_ccrf(x, weights, f) for x, f in zip(X, scaled, strict=True)]
        means = [mean for mean, _ in results]
        return (means, [variance for _, variance in results]) if return_variance else means


def _tracks(
    name: str,
    tracks: Sequence[ArrayLike],
    *,
    like: list[Array] | None = None,
    columns: int | None = None,
    names: Names = None,
) -> list[Array]:
    """Finite (T_i, columns) arrays with the lengths of `like`; a (T_i,) array is one column."""
    arrays = [np.asarray(match_columns(track, names, f"{name}[{i}]"), float) for i, track in enumerate(tracks)]
    if like is not None and len(arrays) != len(like):
        raise ValueError(f"there are {name} for {len(arrays)} tracks, but predictions for {len(like)}")
    for i, array in enumerate(arrays):
        if array.ndim not in (1, 2) or not array.size:
            raise ValueError(f"{name}[{i}] has shape {array.shape}; pass a list with an array for each track")
        arrays[i] = array.reshape(len(array), -1)
        expected = (len(array if like is None else like[i]), columns or arrays[0].shape[1])
        if arrays[i].shape != expected:
            raise ValueError(f"{name}[{i}] has shape {array.shape}, where {expected} was expected")
        if not np.isfinite(array).all():
            raise ValueError(f"{name}[{i}] holds NaN or infinity")
    return arrays


def _features(features: Sequence[ArrayLike], like: list[Array], columns: int | None, names: Names) -> list[Array]:
    arrays = _tracks("features", features, like=like, columns=columns, names=names)
    for i, array in enumerate(arrays):
        if len(array) > MAX_SIMILARITY_STEPS:
            raise ValueError(
                f"features[{i}] has {len(array)} steps, and similarity edges allow {MAX_SIMILARITY_STEPS}; "
                "cut the track, or leave out the features"
            )
    return arrays


def _mean_distance(features: list[Array]) -> float:
    pairs = sum(len(track) * (len(track) - 1) for track in features)
    return float(sum(step_distances(track).sum() for track in features) / max(pairs, 1)) or 1.0
