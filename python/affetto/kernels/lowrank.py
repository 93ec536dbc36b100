"""A kernel matrix held as explicit features, for sizes where N × N does not fit."""

from dataclasses import dataclass

import numpy as np

from .._types import Array


@dataclass(frozen=True)
class LowRank:
    """The kernel `features @ features.T`, never formed. `features` is (N, R), float32 or float64."""

    features: Array

    def __len__(self) -> int:
        return len(self.features)

    def __matmul__(self, vectors: Array) -> Array:
        """The product with (N,) or (N, B) `vectors`: float64, computed in the features' precision."""
        return self.expand(self.project(vectors))

    def project(self, vectors: Array) -> Array:
        """`features.T @ vectors` as float64, with no float64 copy of the features."""
        return (vectors.T.astype(self.features.dtype) @ self.features).T.astype(np.float64)

    def expand(self, weights: Array) -> Array:
        """`features @ weights` as float64, with no float64 copy of the features."""
        return (self.features @ weights.astype(self.features.dtype)).astype(np.float64)

    def diagonal(self) -> Array:
        return np.einsum("nr,nr->n", self.features, self.features).astype(np.float64)


Kernel = Array | LowRank
"""What the learners take: a dense (N, N) positive semi-definite matrix, or its low-rank form."""
