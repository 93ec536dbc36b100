"""A user's own kernels, as a model that an evaluation can learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .._types import Array
from ..kernels.lowrank import Kernel, restrict


@dataclass(frozen=True)
class Candidates:
    """Named, positive semi-definite kernels over the same tracks.

    Each training fold takes the best of them, or with `combine` learns a weighted sum.
    """

    kernels: Mapping[str, Kernel]
    combine: bool = False
    _seen: Array | None = field(default=None, repr=False)
    judged = None

    @property
    def names(self) -> list[str]:
        return list(self.kernels)

    def trained_on(self, seen: Array) -> Self:
        return replace(self, _seen=np.flatnonzero(seen))

    def sample(self) -> tuple[list[Any], Array]:
        assert self._seen is not None
        return [restrict(K, self._seen) for K in self.kernels.values()], self._seen

    def kernel(self, weights: Array) -> Kernel:
        kernels: list[Any] = list(self.kernels.values())
        if weights.max() == 1:
            return kernels[weights.argmax()]
        return np.asarray(sum(weight * K for weight, K in zip(weights, kernels, strict=True)))
