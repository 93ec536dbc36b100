"""The representations as scikit-learn transformers: a list of (T_i, D) arrays in, a batch of densities out.

`fit` learns only what the tracks share (the scale of the variance floor, or the codebook). Each track's own
model is fitted by `transform`, and does not depend on the other tracks in the call.
"""

import warnings
from collections.abc import Iterable
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._checks import positive_number, whole_number
from .._types import Array
from ..densities import (
    Autoregressions,
    Batch,
    Gaussians,
    HiddenMarkovModels,
    Histograms,
    MarkovChains,
    Mixtures,
)
from .codebook import encode, fit_codebook
from .discrete import fit_histograms, fit_hmms, fit_markov_chains
from .em import Convergence, Size
from .frames import FLOOR, as_tracks, data_scale
from .gaussian import fit_autoregressions, fit_gaussians, fit_means
from .mixture import fit_mixtures

Tracks = Iterable[ArrayLike]
Covariance = Literal["full", "diag"]


class _Representation(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    def fit(self, X: Tracks, y: object = None) -> Self:
        """Learn what the tracks share. `y` is ignored."""
        tracks = as_tracks(X)
        self.scale_ = data_scale(tracks)
        self.n_features_in_ = len(self.scale_)
        return self

    def fit_transform(self, X: Tracks, y: object = None, **options: Any) -> Batch:
        tracks = list(X)
        return self.fit(tracks).transform(tracks, **options)

    def transform(self, X: Tracks) -> Batch:
        raise NotImplementedError

    def _tracks(self, X: Tracks) -> list[Array]:
        check_is_fitted(self)
        return as_tracks(X, self.n_features_in_)

    def _report(self, convergence: Convergence, tol: float) -> None:
        self.objective_, self.converged_ = convergence.objective, convergence.converged
        self.n_iter_ = convergence.n_iter
        if tol > 0 and not self.converged_.all():
            late = (~self.converged_).nonzero()[0]
            message = f"EM did not converge for {len(late)} tracks, first track {late[0]}; raise max_iter or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _is_diagonal(covariance: str) -> bool:
    if covariance not in ("full", "diag"):
        raise ValueError(f'covariance must be "full" or "diag", not {covariance!r}')
    return covariance == "diag"


class Mean(_Representation):
    """Each track's mean frame, as a Gaussian with the covariance `length_scale`² I.

    Under `PPK(q=1, shaping=None)` this is the squared exponential exp(−|m − m'|² / (4 length_scale²)).
    Shaping cancels the length scale.
    """

    def __init__(self, length_scale: float = 1.0) -> None:
        self.length_scale = length_scale

    def transform(self, X: Tracks) -> Gaussians:
        return fit_means(self._tracks(X), self.n_features_in_, positive_number(self.length_scale, "length_scale"))


class Gaussian(_Representation):
    """One Gaussian over a track's frames. `floor` times the data's variance is added to its diagonal."""

    def __init__(self, covariance: Covariance = "full", *, floor: float = FLOOR) -> None:
        self.covariance = covariance
        self.floor = floor

    def transform(self, X: Tracks) -> Gaussians:
        floor = positive_number(self.floor, "floor")
        return fit_gaussians(self._tracks(X), self.scale_, _is_diagonal(self.covariance), floor)


class _Autoregression(_Representation):
    order: int
    floor: float
    _diagonal: bool

    def transform(self, X: Tracks) -> Autoregressions:
        order, floor = whole_number(self.order, "order", 0, 4096), positive_number(self.floor, "floor")
        return fit_autoregressions(self._tracks(X), self.scale_, order, self._diagonal, floor)


class DAR(_Autoregression):
    """An autoregression of `order` for each column by itself, fitted by Yule-Walker. `floor` as in `Gaussian`."""

    _diagonal = True

    def __init__(self, order: int = 10, *, floor: float = FLOOR) -> None:
        self.order = order
        self.floor = floor


class VAR(_Autoregression):
    """A vector autoregression of `order`, fitted by Yule-Walker. `floor` as in `Gaussian`."""

    _diagonal = False

    def __init__(self, order: int = 4, *, floor: float = FLOOR) -> None:
        self.order = order
        self.floor = floor


class GMM(_Representation):
    """A Gaussian mixture over a track's frames, fitted by EM from k-means++.

    With `n_components="bic"` each track gets the best of 1..`max_components`; no track gets more components
    than it has frames. EM stops when the log likelihood of a frame gains less than `tol`. No covariance goes
    under `floor` times the data's variance. After `transform`, `converged_`, `n_iter_` and `objective_`
    describe each track's fit.
    """

    def __init__(
        self,
        n_components: Size = "bic",
        covariance: Covariance = "full",
        *,
        max_components: int = 8,
        max_iter: int = 100,
        tol: float = 1e-3,
        floor: float = FLOOR,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance = covariance
        self.max_components = max_components
        self.max_iter = max_iter
        self.tol = tol
        self.floor = floor
        self.random_state = random_state

    def transform(self, X: Tracks, init: Mixtures | None = None) -> Mixtures:
        """Fit each track, starting from its mixture in `init` if that is given."""
        batch, convergence = fit_mixtures(
            self._tracks(X),
            self.scale_,
            _is_diagonal(self.covariance),
            self.n_components,
            max_components=self.max_components,
            max_iter=self.max_iter,
            tol=self.tol,
            floor=positive_number(self.floor, "floor"),
            seed=self.random_state,
            init=init,
        )
        self._report(convergence, self.tol)
        return batch


class _Quantized(_Representation):
    def __init__(self, n_codewords: int, smoothing: float, random_state: int) -> None:
        self.n_codewords = n_codewords
        self.smoothing = smoothing
        self.random_state = random_state

    def fit(self, X: Tracks, y: object = None) -> Self:
        """Learn `codebook_`, (n_codewords, D). `y` is ignored."""
        seed = whole_number(self.random_state, "random_state", 0, 2**32 - 1)
        self.codebook_ = fit_codebook(as_tracks(X), self.n_codewords, seed)
        self.n_features_in_ = self.codebook_.shape[1]
        return self

    def encode(self, X: Tracks) -> list[Array]:
        """Each track as its sequence of nearest codewords."""
        return encode(self._tracks(X), self.codebook_)

    def _smoothing(self) -> float:
        return positive_number(self.smoothing, "smoothing")


class VQ(_Quantized):
    """A histogram of a track's codewords, with `smoothing` pseudo-counts spread over it."""

    def __init__(self, n_codewords: int = 256, *, smoothing: float = 1.0, random_state: int = 0) -> None:
        super().__init__(n_codewords, smoothing, random_state)

    def transform(self, X: Tracks) -> Histograms:
        return fit_histograms(self.encode(X), len(self.codebook_), self._smoothing())


class Markov(_Quantized):
    """A Markov chain over a track's codewords, with `smoothing` pseudo-counts spread over each row."""

    def __init__(self, n_codewords: int = 16, *, smoothing: float = 1.0, random_state: int = 0) -> None:
        super().__init__(n_codewords, smoothing, random_state)

    def transform(self, X: Tracks) -> MarkovChains:
        return fit_markov_chains(self.encode(X), len(self.codebook_), self._smoothing())


class HMM(_Quantized):
    """A hidden Markov model over a track's codewords, fitted by Baum-Welch.

    `n_states`, `max_states`, `tol` and the attributes set by `transform` are as in `GMM`. The objective
    includes the Dirichlet prior that `smoothing` stands for.
    """

    def __init__(
        self,
        n_codewords: int = 16,
        n_states: Size = "bic",
        *,
        max_states: int = 8,
        max_iter: int = 100,
        tol: float = 1e-3,
        smoothing: float = 1.0,
        random_state: int = 0,
    ) -> None:
        super().__init__(n_codewords, smoothing, random_state)
        self.n_states = n_states
        self.max_states = max_states
        self.max_iter = max_iter
        self.tol = tol

    def transform(self, X: Tracks, init: HiddenMarkovModels | None = None) -> HiddenMarkovModels:
        """Fit each track, starting from its model in `init` if that is given."""
        batch, convergence = fit_hmms(
            self.encode(X),
            len(self.codebook_),
            self.n_states,
            max_states=self.max_states,
            max_iter=self.max_iter,
            tol=self.tol,
            smoothing=self._smoothing(),
            seed=self.random_state,
            init=init,
        )
        self._report(convergence, self.tol)
        return batch
