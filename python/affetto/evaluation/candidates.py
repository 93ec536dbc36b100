"""A model as an evaluation sees it: kernels to choose among, or to add up, inside each training fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from scipy import linalg

from .._types import Array
from ..kernels.lowrank import Kernel, LowRank, restrict
from ..learners.pairs import check_kernel
from ..learners.weights import kernel_weights

Tuned = TypeVar("Tuned")


@dataclass(frozen=True)
class Candidates:
    """Named kernels over the same tracks. The best is taken, or with `combine` a weighted sum is learned.

    With `clip` they may be indefinite. Each training fold then drops the negative part of its own spectrum
    and sends the held-out rows through that eigenbasis, as a trained model does with new tracks. Clipping
    all tracks together would tie the held-out scores to the others, and raises the error.
    """

    kernels: Mapping[str, Kernel]
    combine: bool = False
    clip: bool = False
    _negative: dict[tuple[str, bytes], Array] = field(default_factory=dict, init=False, repr=False)

    def checked(self, name: str, n_tracks: int) -> "Candidates":
        try:
            kernels = {str(part): check_kernel(K) for part, K in self.kernels.items()}
        except ValueError as error:
            raise ValueError(f"model {name}: {error}") from None
        if not kernels or any(len(K) != n_tracks for K in kernels.values()):
            sizes = [len(K) for K in kernels.values()]
            raise ValueError(f"model {name}: needs kernels over the labels' {n_tracks} tracks; got sizes {sizes}")
        if self.combine and any(isinstance(K, LowRank) for K in kernels.values()):
            raise ValueError(f"model {name}: kernels to combine must be dense")
        return replace(self, kernels=kernels)

    def flipped(self) -> "Candidates":
        """With `clip`, the same kernels with their negative eigenvalues made positive.

        Leave-one-excerpt-out needs one kernel for all its folds. This one leaves no null space to tie a
        held-out track to the others, and its errors lie near those of clipping in each fold.
        """
        if not self.clip:
            return self
        kernels = dict(self.kernels)
        for name, K in self.kernels.items():
            if not isinstance(K, LowRank):
                vectors = _negative_space(K, np.arange(len(K)))
                kernels[name] = K - 2 * (K @ vectors) @ vectors.T if vectors.size else K
        return Candidates(kernels, self.combine)

    def choose(
        self, seen: Array, tune: Callable[[Kernel], tuple[Tuned, float]], **labels: Array | None
    ) -> tuple[Kernel, Tuned, dict[str, Any]]:
        """The kernel over all tracks, what `tune` found for it, and a record of the choice.

        `seen` indexes the training tracks. `tune` takes a kernel over all tracks and gives its result and a
        held-out loss. `labels` are the arguments of `kernel_weights`, over the `seen` tracks.
        """
        if self.combine and len(self.kernels) > 1:
            parts: list[Any] = [restrict(self._clipped(name, seen), seen) for name in self.kernels]
            weights = dict(zip(self.kernels, kernel_weights(parts, **labels).tolist(), strict=True))
            total: Any = sum(weight * self.kernels[name] for name, weight in weights.items())
            total = _without(total, seen, _negative_space(total, seen)) if self.clip else total
            return total, tune(total)[0], {"weights": weights}
        tuned = ((name, K := self._clipped(name, seen), *tune(K)) for name in self.kernels)
        name, K, result, _ = min(tuned, key=lambda entry: entry[-1])
        return K, result, {"kernel": name} if len(self.kernels) > 1 else {}

    def _clipped(self, name: str, seen: Array) -> Kernel:
        K, key = self.kernels[name], (name, seen.tobytes())
        if not self.clip or isinstance(K, LowRank):
            return K
        if key not in self._negative:  # dimensions share their folds
            self._negative[key] = _negative_space(K, seen)
        return _without(K, seen, self._negative[key])


def _negative_space(K: Array, seen: Array) -> Array:
    """The eigenvectors (len(seen), R) of the negative eigenvalues of K among the `seen` tracks."""
    block = K[seen].take(seen, axis=1)
    if not linalg.lapack.dpotrf(block)[1]:
        return np.empty((len(seen), 0))
    values, vectors = np.linalg.eigh(block)
    return vectors[:, values < 0]


def _without(K: Array, seen: Array, vectors: Array) -> Array:
    """K with `vectors` projected out of every track's kernel with the `seen` tracks."""
    if not vectors.size:
        return K
    basis = np.zeros((len(K), vectors.shape[1]))
    basis[seen] = vectors
    loading = K @ basis
    loading[seen] /= 2
    removed = loading @ basis.T
    return K - removed - removed.T
