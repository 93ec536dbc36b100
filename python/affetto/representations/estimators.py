"""The representations as scikit-learn transformers: a list of (T_i, D) arrays in, a batch of densities out.

An (N, T) array, or a list of 1-D series, is one column. `fit` learns only what the tracks share (the columns' sizes,
or the codebook). Each track's own model is fitted by `transform`, and does not depend on the other tracks in the call.

With `channels_first=True`, each track is (D, T_i). NaN, pandas' NA and masked values are missing, and left out.
"""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from .._checks import positive_number, whole_number
from .._types import Array
from ..densities import Autoregressions, Batch, Gaussians, HiddenMarkovModels, Histograms, MarkovChains, Mixtures
from .codebook import encode, fit_codebook
from .discrete import fit_histograms, fit_hmms, fit_markov_chains
from .em import Convergence, EmSettings, Size
from .frames import FLOOR, data_scale, frame_sizes
from .gaussian import fit_autoregressions, fit_gaussians, fit_means
from .mixture import fit_mixtures
from .series import ReadsSeries, as_collection

Tracks = Iterable[ArrayLike]
Covariance = Literal["full", "diag"]


@dataclass(eq=False, repr=False)
class _Representation(ReadsSeries, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    _: KW_ONLY
    channels_first: bool | None = None

    def fit(self, X: Tracks, y: object = None) -> Self:
        """Learn what the tracks share. `y` is ignored."""
        self._learn(self._training_tracks(X, self._order()))
        return self

    def fit_transform(self, X: Tracks, y: object = None, **options: Any) -> Batch:
        tracks = as_collection(X)
        return self.fit(tracks).transform(tracks, **options)

    def transform(self, X: Tracks) -> Batch:
        raise NotImplementedError

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, since densities are no table. A pipeline's `set_output` asks this of every step."""
        return self

    def _learn(self, tracks: list[Array]) -> None:
        self.scale_ = data_scale(tracks)

    def _order(self) -> int:
        """Return how many frames the model looks back over."""
        return 0

    def _report(self, convergence: Convergence, tol: float) -> None:
        self.objective_, self.converged_ = convergence
        self.n_iter_ = np.array([len(values) - 1 for values in self.objective_], int)
        if tol > 0 and not self.converged_.all():
            late = (~self.converged_).nonzero()[0]
            message = f"EM did not converge for {len(late)} tracks, first track {late[0]}; raise max_iter or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _is_diagonal(covariance: str) -> bool:
    if covariance not in ("full", "diag"):
        raise ValueError(f'covariance must be "full" or "diag", not {covariance!r}')
    return covariance == "diag"


@dataclass(eq=False, repr=False)
class Mean(_Representation):
    """Describes each track by its mean frame, as a Gaussian with the standard deviation `length_scale` in every column.

    The default is 1 or, if the columns differ in size, each column's standard deviation over the training frames.
    Columns of like size that all vary by under 0.001 share the largest deviation, since rounding would hide them.
    `PPK(q=1, shaping=None)` then gives the squared exponential, exp(−distance² / (4 length_scale²)).
    With shaping, a length scale that you give has no effect.

    Examples
    --------
    >>> affetto.Mean().fit_transform([[1.0, 3.0], [5.0, 6.0, 7.0]]).mean.tolist()
    [[2.0], [6.0]]
    """

    length_scale: float | None = None

    def transform(self, X: Tracks) -> Gaussians:
        return fit_means(self._tracks(X), self.n_features_in_, self.length_scale_)

    def _learn(self, tracks: list[Array]) -> None:
        if self.length_scale is None:
            self.length_scale_: Array | float = frame_sizes(tracks, too_small=1e-3)
        else:
            self.length_scale_ = positive_number(self.length_scale, "length_scale")


@dataclass(eq=False, repr=False)
class Gaussian(_Representation):
    """Describes each track by one Gaussian over its frames, with a "full" or a "diag" (diagonal) `covariance`.

    `floor` times the data's variance is added to the diagonal, so that constant frames still give a valid density.

    Examples
    --------
    >>> affetto.Gaussian().fit_transform(frames)
    Gaussians(mean=(6, 3), covariance=(6, 3, 3))
    """

    covariance: Covariance = "full"
    _: KW_ONLY
    floor: float = FLOOR

    def transform(self, X: Tracks) -> Gaussians:
        floor = positive_number(self.floor, "floor")
        return fit_gaussians(self._tracks(X), self.scale_, _is_diagonal(self.covariance), floor)


@dataclass(eq=False, repr=False)
class _Autoregression(_Representation):
    _diagonal: ClassVar[bool]
    order: int
    _: KW_ONLY
    floor: float = FLOOR

    def transform(self, X: Tracks) -> Autoregressions:
        floor = positive_number(self.floor, "floor")
        return fit_autoregressions(self._tracks(X), self.scale_, self._order(), self._diagonal, floor)

    def _order(self) -> int:
        return whole_number(self.order, "order", 0, 4096)


@dataclass(eq=False, repr=False)
class DAR(_Autoregression):
    """Describes each track by how each column follows from its own last `order` values: a diagonal autoregression.

    It is fitted by Yule-Walker. `floor` is as in `Gaussian`.

    Examples
    --------
    >>> affetto.DAR(order=10).fit_transform(frames)
    Autoregressions(mean=(6, 3), autocovariance=(6, 11, 3))
    """

    _diagonal = True
    order: int = 10


@dataclass(eq=False, repr=False)
class VAR(_Autoregression):
    """Describes each track by how a frame follows from the last `order` frames: a vector autoregression.

    It is fitted by Yule-Walker. `floor` is as in `Gaussian`.

    Examples
    --------
    >>> affetto.VAR(order=4).fit_transform(frames)
    Autoregressions(mean=(6, 3), autocovariance=(6, 5, 3, 3))
    """

    _diagonal = False
    order: int = 4


@dataclass(eq=False, repr=False)
class GMM(_Representation):
    """Describes each track by a mixture of Gaussians over its frames, fitted by expectation-maximisation (EM).

    Parameters
    ----------
    n_components, max_components
        With "bic", each track gets the best number up to `max_components`. None gets more than it has frames.
    covariance, floor
        "full" or "diag". No variance goes under `floor` times the data's variance.
    max_iter, tol
        EM stops after `max_iter` iterations, with a warning, or when a frame's log likelihood gains under `tol`.

    Attributes
    ----------
    converged_, n_iter_, objective_ : ndarray
        How each track's fit went in the last call of `transform`.

    Examples
    --------
    >>> affetto.GMM(2, "diag").fit_transform(frames)
    Mixtures(weight=(6, 2), mean=(6, 2, 3), covariance=(6, 2, 3))
    """

    n_components: Size = "bic"
    covariance: Covariance = "full"
    _: KW_ONLY
    max_components: int = 8
    max_iter: int = 100
    tol: float = 1e-3
    floor: float = FLOOR
    random_state: int = 0

    def transform(self, X: Tracks, init: Mixtures | None = None) -> Mixtures:
        """Fit each track, starting from its mixture in `init` if that is given."""
        batch, convergence = fit_mixtures(
            self._tracks(X),
            self.scale_,
            _is_diagonal(self.covariance),
            self.n_components,
            EmSettings(self.max_components, self.max_iter, self.tol, self.random_state),
            floor=positive_number(self.floor, "floor"),
            init=init,
            sizes=self._sizes,
        )
        self._report(convergence, self.tol)
        return batch

    def _learn(self, tracks: list[Array]) -> None:
        self.scale_, self._sizes = data_scale(tracks), frame_sizes(tracks)


@dataclass(eq=False, repr=False)
class _Quantized(_Representation):
    n_codewords: int = 16
    _: KW_ONLY
    smoothing: float = 1.0
    standardize: bool = True
    random_state: int = 0

    def _learn(self, tracks: list[Array]) -> None:
        seed = whole_number(self.random_state, "random_state", 0, 2**32 - 1)
        self._sizes = frame_sizes(tracks) if self.standardize else 1.0
        self.codebook_ = fit_codebook(tracks, self.n_codewords, seed, self._sizes)

    def encode(self, X: Tracks) -> list[Array]:
        """Each track as its sequence of nearest codewords, with −1 for a frame that is missing."""
        return encode(self._tracks(X), self.codebook_, self._sizes)

    def _smoothing(self) -> float:
        return positive_number(self.smoothing, "smoothing")


@dataclass(eq=False, repr=False)
class VQ(_Quantized):
    """Describes each track by how often each codeword, or typical frame, is the nearest to its frames.

    `fit` learns the codewords, as `codebook_` (n_codewords, D). `smoothing` extra counts are spread over each
    histogram. With `standardize`, columns that differ in size are scaled, so that no large one decides alone.
    If there are no more distinct frames than codewords, as with symbols, each gets a codeword of its own.

    Examples
    --------
    >>> affetto.VQ(8).fit_transform(frames)
    Histograms(probability=(6, 8))
    """

    n_codewords: int = 256

    def transform(self, X: Tracks) -> Histograms:
        return fit_histograms(self.encode(X), len(self.codebook_), self._smoothing())


@dataclass(eq=False, repr=False)
class Markov(_Quantized):
    """Describes each track by which codeword follows which: a Markov chain.

    The codewords are as in `VQ`. `smoothing` extra counts are spread over each row of probabilities.

    Examples
    --------
    >>> affetto.Markov(8).fit_transform(frames)
    MarkovChains(start=(6, 8), transition=(6, 8, 8))
    """

    def transform(self, X: Tracks) -> MarkovChains:
        return fit_markov_chains(self.encode(X), len(self.codebook_), self._smoothing())


@dataclass(eq=False, repr=False)
class HMM(_Quantized):
    """Describes each track by hidden states that emit codewords: a hidden Markov model, fitted by Baum-Welch.

    The codewords and `smoothing` are as in `Markov`. The choice of `n_states`, the stopping rule and the attributes
    are as in `GMM`. The objective includes the Dirichlet prior that `smoothing` stands for.

    Examples
    --------
    >>> affetto.HMM(8, n_states=2).fit_transform(frames)
    HiddenMarkovModels(start=(6, 2), transition=(6, 2, 2), emission=(6, 2, 8))
    """

    n_states: Size = "bic"
    _: KW_ONLY
    max_states: int = 8
    max_iter: int = 100
    tol: float = 1e-3

    def transform(self, X: Tracks, init: HiddenMarkovModels | None = None) -> HiddenMarkovModels:
        """Fit each track, starting from its model in `init` if that is given."""
        em = EmSettings(self.max_states, self.max_iter, self.tol, self.random_state)
        batch, convergence = fit_hmms(
            self.encode(X), len(self.codebook_), self.n_states, em, smoothing=self._smoothing(), init=init
        )
        self._report(convergence, self.tol)
        return batch
