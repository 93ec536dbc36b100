"""A kernel between raw series that needs no tuning, as a scikit-learn transformer."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import whole_number
from .._runtime.resources import require_memory
from .._runtime.threads import one_blas_thread
from .._types import Array
from ..kernels.nystrom import LANDMARKS, draw_landmarks, feature_basis
from ..kernels.outputs import KernelTransformer, Output, check_output, distances, plain_features
from .patterns import PATTERNS, QUANTISERS, draw_banks
from .series import ReadsSeries

_VARIANCE = 100  # of the features together, which suits scikit-learn's default penalties
_FLOOR = 0.02  # of the histograms' mean variance, so that one that never varies gets no huge weight


@dataclass(eq=False, repr=False)
class MultiscalePPK(ReadsSeries, KernelTransformer):
    """A kernel between time series that sees their shapes at every scale, and where in the series they are.

    It takes the series themselves, which may have many channels, gaps and unequal lengths. It needs no tuning and no
    labels. Each series becomes about 3000 small histograms of its lagged frames, and the kernel is the weighted sum of
    their probability product kernels, centred on the training series. Features are computed in single precision, so
    from their fourth digit on they depend on the other series in a call.

    Parameters
    ----------
    output
        "features" for any learner; or the "kernel" or the "distance", with a column for each training series.
    channels_first
        True if each series is (channels, T), as in aeon and sktime, and False if it is (T, channels).
    n_landmarks
        Features come from comparisons with at most this many training series, so their cost is linear beyond it.
        Their products are the kernel if all are landmarks. The other outputs are exact at any size.
    random_state
        The seed that draws the filters and the landmarks.

    Examples
    --------
    >>> affetto.MultiscalePPK(output="distance").fit(frames[:4]).transform(frames[4:]).shape
    (2, 4)
    """

    output: Output = "features"
    _: KW_ONLY
    channels_first: bool | None = None
    n_landmarks: int = LANDMARKS
    random_state: int = 0

    @one_blas_thread()
    def fit(self, X: Iterable[ArrayLike], y: object = None) -> Self:
        """Draw the filters, weigh the histograms, and keep the series that new ones are compared with."""
        self._fit(self._training_tracks(X))
        return self

    @one_blas_thread()
    def fit_transform(self, X: Iterable[ArrayLike], y: object = None) -> Array:
        tracks = self._training_tracks(X)
        kernel = self._fit(tracks)
        return self._output(kernel, self.own_) if len(kernel) == len(tracks) else self._transform(tracks)

    def transform(self, X: Iterable[ArrayLike]) -> Array:
        """Return the output for new series, which have the channels of the training series."""
        self._check_fit()
        return self._transform(self._tracks(X))

    def _fit(self, tracks: Sequence[Array]) -> Array:
        """Returns the kernel among `columns_`: the landmarks for features, and otherwise all tracks."""
        check_output(self.output)
        landmarks = draw_landmarks(len(tracks), whole_number(self.n_landmarks, "n_landmarks"), self.random_state)
        self._freeze("output")
        self.banks_ = draw_banks(tracks, np.random.default_rng(self.random_state))
        count = len(landmarks if self.output == "features" else tracks)
        size = 12 * len(self.banks_.stretches) * PATTERNS * QUANTISERS + 32 * count
        require_memory(size * count, f"comparing with {count:,} series", 'use output="features" and few landmarks')

        roots = self.banks_.roots(tracks, landmarks.tolist())
        self.centre_ = roots.mean(axis=0, dtype=float).astype(np.float32)
        roots -= self.centre_
        variance = np.einsum("nspq,nspq->sq", roots, roots) / len(roots)
        shares = 1 / self.banks_.stretches[:, None] / QUANTISERS / len(self.banks_.layout)  # each bank counts alike
        weights = _VARIANCE * shares / (variance + _FLOOR * variance.mean() + 1e-6)
        self.scale_ = np.sqrt(weights, dtype=np.float32)[:, None]
        roots *= self.scale_

        self.columns_ = roots.reshape(len(roots), -1) if count == len(roots) else self._vectors(tracks, slice(None))
        if self.output != "features":  # in double precision, or rounding would hide small distances
            self.columns_ = self.columns_.astype(float)
        kernel = self.columns_ @ self.columns_.T
        self.own_, self._n_features_out = kernel.diagonal().copy(), count
        if self.output == "features":
            self.basis_ = feature_basis(kernel).astype(np.float32)
            self._n_features_out = self.basis_.shape[1] + 1
        return kernel

    def _vectors(self, tracks: Sequence[Array], chunk: slice) -> Array:
        """Return a row for each track in `chunk`. The product of two rows is the kernel."""
        roots = self.banks_.roots(tracks, range(len(tracks))[chunk])
        roots -= self.centre_
        roots *= self.scale_
        return roots.reshape(len(roots), -1)

    def _transform(self, tracks: Sequence[Array]) -> Array:
        def rows(chunk: slice) -> Array:
            vectors = self._vectors(tracks, chunk).astype(self.columns_.dtype, copy=False)
            return self._output(vectors @ self.columns_.T, np.vecdot(vectors, vectors))

        return self._in_chunks(rows, len(tracks))

    def _output(self, kernel: Array, own: Array) -> Array:
        if self.output == "features":
            return plain_features(kernel, self.basis_, np.sqrt(own)).astype(float)
        return distances(kernel, own, self.own_) if self.output == "distance" else kernel
