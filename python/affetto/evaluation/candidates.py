"""A model as an evaluation sees it: kernels to choose among, or to add up, inside each training fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._types import Array
from ..kernels.lowrank import Kernel, LowRank, restrict
from ..learners.pairs import check_kernel
from ..learners.weights import kernel_weights

Tuned = TypeVar("Tuned")


@dataclass(frozen=True)
class Candidates:
    """Named kernels over the same tracks. The best is taken, or with `combine` a weighted sum is learned."""

    kernels: Mapping[str, Kernel]
    combine: bool = False

    def checked(self, name: str, n_tracks: int) -> "Candidates":
        try:
            kernels = {str(part): check_kernel(K) for part, K in self.kernels.items()}
        except ValueError as error:
            raise ValueError(f"model {name}: {error}") from None
        if not kernels or any(len(K) != n_tracks for K in kernels.values()):
            sizes = [len(K) for K in kernels.values()]
            raise ValueError(
                f"model {name}: needs kernels over the labels' {n_tracks} tracks; got sizes {sizes}"
            )
        if self.combine and any(isinstance(K, LowRank) for K in kernels.values()):
            raise ValueError(f"model {name}: kernels to combine must be dense")
        return Candidates(kernels, self.combine)

    def choose(
        self, train: Array, tune: Callable[[Kernel], tuple[Tuned, float]], **labels: Array | None
    ) -> tuple[Kernel, Tuned, dict[str, Any]]:
        """The kernel over all tracks, what `tune` found for it, and a record of the choice.

        `tune` takes a kernel over all tracks and gives its result and a held-out loss. `labels` are the
        arguments of `kernel_weights`, over the tracks `train`.
        """
        if self.combine and len(self.kernels) > 1:
            parts: Any = list(self.kernels.values())
            weights = kernel_weights([restrict(K, train) for K in parts], **labels)  # type: ignore[misc]
            total = np.zeros_like(parts[0])
            for weight, K in zip(weights, parts, strict=True):
                total += weight * K
            return total, tune(total)[0], {"weights": dict(zip(self.kernels, weights.tolist(), strict=True))}
        tuned = ((name, *tune(K)) for name, K in self.kernels.items())
        name, result, _ = min(tuned, key=lambda entry: entry[2])
        return self.kernels[name], result, {"kernel": name} if len(self.kernels) > 1 else {}
