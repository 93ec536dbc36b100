"""The probability product kernel as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

from .._checks import whole_number
from .._runtime.resources import require_memory
from .._runtime.threads import parallel_map
from .._types import Array
from ..densities.batch import Batch, comparable
from .gram import log_gram
from .lowrank import Kernel, LowRank
from .nystrom import CHUNK, LANDMARKS, draw_landmarks, feature_basis, nystrom_features
from .outputs import KernelTransformer, Output, check_output, distances, plain_features
from .settings import Precision
from .shaping import distance_scale, positive_spectrum, shape

DENSE_LIMIT = 5000


@dataclass(eq=False, repr=False)
class PPK(KernelTransformer):
    """The probability product kernel as a transformer, which turns densities into a kernel to learn on.

    `fit_transform` gives the (N, N) kernel among the training tracks. `transform` then gives the (n, N) rows of new
    tracks. The values are near 1 for tracks that are alike, and near 0 for very different ones.

    Parameters
    ----------
    q, steps, precision
        As in `log_gram`.
    shaping
        With δ for minus the log kernel, "sqrt" gives exp(−sqrt(δ / median δ)) and drops the negative eigenvalues.
        None gives the raw kernel, exp(−δ), under which almost all tracks look unalike if the densities are large.
    output
        A plain array at any size: the "kernel", or the "distance" sqrt(2 − 2k), with a column for each training track,
        or "features" whose products are the kernel. Distances are always shaped, and are exact even with landmarks.
        None gives the kernel in the form that suits Affetto's learners, which is a `LowRank` if there are landmarks.
    n_landmarks
        With a number, the kernel is estimated from comparisons with only that many training tracks.
        "auto" does so above 5000 tracks, with 1024. None never does.
    random_state
        The seed that draws the landmarks.

    Attributes
    ----------
    landmarks_ : batch
        The training densities that new ones are compared with.
    scale_ : float
        The median δ, or 1 without shaping.

    Examples
    --------
    >>> affetto.PPK().fit(tracks[:4]).transform(tracks[4:]).shape
    (2, 4)
    """

    q: float = 0.5
    steps: int = 10
    shaping: Literal["sqrt"] | None = "sqrt"
    _: KW_ONLY
    output: Output | None = None
    n_landmarks: int | Literal["auto"] | None = "auto"
    random_state: int = 0
    precision: Precision = "double"

    def fit(self, X: Batch, y: object = None) -> Self:
        """Keep the training densities, and freeze the shaping. `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: Batch, y: object = None) -> Kernel:
        kernel = self._fit(X)
        if self.output == "distance":
            return distances(shape(self._log_gram(X), self.scale_) if self.low_rank_ else kernel, 1.0, 1.0)
        if self.low_rank_ and self.output == "kernel":
            return self._in_chunks(lambda chunk: self.columns_[chunk] @ self.columns_.T, len(X))
        if self.low_rank_:
            return self.transform(X)
        return plain_features(kernel, self.basis_, 1.0) if self.output == "features" else kernel

    def transform(self, X: Batch) -> Kernel:
        self._check_fit()
        comparable([X, self.landmarks_])
        if self.output == "features":
            return self._in_chunks(lambda chunk: plain_features(self._rows(X[chunk]), self.basis_, 1.0), len(X))
        if self.output == "distance":
            return distances(shape(self._log_gram(X, self.columns_), self.scale_), 1.0, 1.0)
        if not self.low_rank_:
            rows = self._rows(X)
            return rows if self.basis_ is None else rows @ self.basis_ @ self.basis_.T
        if self.output == "kernel":
            return self._in_chunks(lambda chunk: self._rows(X[chunk]) @ self.basis_ @ self.columns_.T, len(X))
        return LowRank(self._nystrom(X, np.float32))

    def _fit(self, X: Batch) -> Array:
        """Returns the kernel among the landmarks."""
        if self.shaping not in ("sqrt", None):
            raise ValueError(f'shaping must be "sqrt" or None, not {self.shaping!r}')
        if self.output is not None:
            check_output(self.output)
        if not len(comparable([X])[0]):
            raise ValueError("need at least one track to fit")
        count = (LANDMARKS if len(X) > DENSE_LIMIT else None) if self.n_landmarks == "auto" else self.n_landmarks
        self.low_rank_, self.landmarks_ = count is not None, X
        if count is not None:
            self.landmarks_ = X[draw_landmarks(len(X), whole_number(count, "n_landmarks"), self.random_state)]
        size = len(self.landmarks_)
        require_memory(48 * size**2, f"a kernel on {size:,} tracks", f"set n_landmarks={LANDMARKS}")
        kernel = self._log_gram(self.landmarks_)
        shaped = self.shaping or self.output == "distance"  # rounding makes most raw distances equal
        self.scale_, self.power_ = (distance_scale(kernel), 0.5) if shaped else (1.0, 1.0)
        kernel = shape(kernel, self.scale_, self.power_)
        self._n_features_out = len(X)
        self._freeze("output", "q", "steps", "shaping")
        self.basis_: Array = None  # type: ignore[assignment]
        self.columns_: Any = None  # the training tracks, or their features, where the output has a column for each
        if self.output == "distance":
            self.columns_ = X
        elif self.output == "features":
            self.basis_ = feature_basis(kernel)
            self._n_features_out = self.basis_.shape[1] + 1
        elif self.low_rank_:
            self.basis_ = feature_basis(kernel).astype(np.float64 if self.output else np.float32)
            self.columns_ = self._nystrom(X, np.float64) if self.output else None
        elif self.shaping:
            values, self.basis_ = positive_spectrum(kernel)
            features = self.basis_ * np.sqrt(values)
            kernel = features @ features.T
        return kernel

    def _nystrom(self, X: Batch, dtype: type) -> Array:
        chunks = parallel_map(lambda first: self._rows(X[first : first + CHUNK], dtype), range(0, len(X), CHUNK))
        return nystrom_features(chunks, len(X), self.basis_, dtype)

    def _rows(self, X: Batch, dtype: type = np.float64) -> Array:
        return shape(self._log_gram(X, self.landmarks_).astype(dtype, copy=False), self.scale_, self.power_)

    def _log_gram(self, *batches: Batch) -> Array:
        return log_gram(*batches, q=self.q, steps=self.steps, precision=self.precision)
