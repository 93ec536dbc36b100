"""Choosing or weighting kernels, and tuning the learner on them. `train` and `evaluate` both go through here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._runtime import LOCAL, Runtime
from ..._types import Array
from ...kernels.lowrank import Kernel, LowRank, restrict
from ...learners.kglm import choose_gamma
from ...learners.pairs import renumber
from ...learners.ratings import RatingsFit, fit_ratings
from ...learners.sources import SourceRatings, fit_sources
from ...learners.weights import kernel_weights, win_rates


class KernelSet(Protocol):
    """Named kernels among N tracks, to add up if `combine`, or else to choose among. See `LandmarkKernels`."""

    @property
    def names(self) -> list[str]: ...

    @property
    def combine(self) -> bool: ...

    @property
    def judged(self) -> Array | None:
        """A mask of the tracks whose held-out errors count, or None for all."""

    def sample(self) -> tuple[list[Array], Array]:
        """Each kernel among S windows, and the (S,) track of each window, or −1 for one that must not be used."""

    def kernel(self, weights: Array) -> Kernel: ...


@dataclass(frozen=True)
class ComparisonLabels:
    """One dimension's (M, 2) `pairs` and (M,) `weight`, with the (N,) `groups` that tuning keeps whole.

    A given `gamma` is not tuned. For `seed` and `known_rival`, see `choose_gamma`.
    """

    pairs: Array
    weight: Array
    groups: Array
    gamma: float | None = None
    seed: int = 0
    known_rival: bool = False

    def as_ratings(self) -> tuple[Array, Array]:
        return win_rates(len(self.groups), self.pairs, self.weight)

    def tune(self, K: Kernel, judged: Array | None = None, compared: bool = False) -> tuple[float, float]:
        """γ, and the held-out loss. With a given γ the loss is only worked out if kernels are `compared`."""
        if self.gamma is not None and not compared:
            return self.gamma, 0.0
        tracks, pairs = renumber(self.pairs)
        groups = None if self.known_rival else _if_shared(self.groups[tracks])
        gamma, loss = choose_gamma(
            restrict(K, tracks), pairs, self.weight, groups=groups, seed=self.seed, known_rival=self.known_rival
        )
        return self.gamma or gamma, loss


@dataclass(frozen=True)
class RatingLabels:
    """One dimension's (N,) `values`, NaN where missing, with the (N,) `groups` that tuning keeps whole."""

    values: Array
    groups: Array

    def as_ratings(self) -> tuple[Array, Array]:
        return self.values, np.ones(len(self.values))

    def tune(
        self, K: Kernel, judged: Array | None = None, compared: bool = False
    ) -> tuple[tuple[Array, RatingsFit], float]:
        """All tracks' features with the fit on them, and its held-out loss."""
        features = LowRank.of(K, np.flatnonzero(~np.isnan(self.values))).features
        fit = fit_ratings(features, self.values, groups=self.groups, judged=judged)
        return (features, fit), fit.loss


@dataclass(frozen=True)
class SourceLabels:
    """One dimension's `ratings` from several sources, the sources' `weights`, and the tracks' (N,) `groups`."""

    ratings: SourceRatings
    weights: Array
    groups: Array

    def as_ratings(self) -> tuple[Array, Array]:
        ratings, count = self.ratings.standardised(), len(self.groups)
        precision = np.bincount(ratings.track, ratings.precision, count)
        return np.bincount(ratings.track, ratings.precision * ratings.value, count) / precision.clip(1e-12), precision

    def tune(
        self, K: Kernel, judged: Array | None = None, compared: bool = False
    ) -> tuple[tuple[Array, RatingsFit], float]:
        """All tracks' features with the shared function's fit on them, and its held-out loss over all sources."""
        features = LowRank.of(K, np.unique(self.ratings.track)).features
        fit, loss = fit_sources(features, self.ratings, self.groups, self.weights)
        return (features, fit), loss


DimensionLabels = ComparisonLabels | RatingLabels | SourceLabels


class Learned(NamedTuple):
    """The kernels' (V,) `weights`, their sum among all tracks, and what the labels' `tune` gave on it."""

    weights: Array
    kernel: Kernel
    tuned: Any
    loss: float


def learn(
    kernels: KernelSet, labels: Mapping[str, DimensionLabels], runtime: Runtime = LOCAL
) -> Iterator[tuple[str, Learned]]:
    """Yield a dimension's name and result whenever that is its best so far, so that the last one counts.

    Each dimension gets its own kernel weights, or its own choice of kernel. Results are yielded one by one
    because each holds features for every track.
    """
    trials: Sequence[tuple[Array, Sequence[str]]]
    if kernels.combine and len(kernels.names) > 1:
        trials = [(weights, [name]) for name, weights in _weights(kernels, labels, runtime)]
    else:
        trials = [(weights, list(labels)) for weights in np.eye(len(kernels.names))]
    least: dict[str, float] = {}
    for done, (weights, names) in enumerate(trials):
        runtime.progress("learning", done, len(trials))
        K = kernels.kernel(weights)
        for name in names:
            tuned, loss = labels[name].tune(K, kernels.judged, compared=not kernels.combine and len(trials) > 1)
            if name not in least or loss < least[name]:
                least[name] = loss
                yield name, Learned(weights, K, tuned, loss)


def _weights(
    kernels: KernelSet, labels: Mapping[str, DimensionLabels], runtime: Runtime
) -> Iterator[tuple[str, Array]]:
    """Each dimension's kernel weights, from the sampled windows, each of which stands for its track."""
    parts, owner = kernels.sample()
    used = owner >= 0
    for done, (name, own) in enumerate(labels.items()):
        runtime.progress("kernel weights", done, len(labels))
        values, precision = own.as_ratings()
        groups = None if _if_shared(own.groups[owner[used]]) is None else own.groups[owner]
        yield name, kernel_weights(parts, values=values[owner], weight=precision[owner] * used, groups=groups)


def _if_shared(groups: Array) -> Array | None:
    return groups if len(np.unique(groups)) < len(groups) else None
