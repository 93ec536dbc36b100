"""A kernel matrix held as explicit features, for sizes where N × N does not fit."""

from dataclasses import dataclass

from .._types import Array


@dataclass(frozen=True)
class LowRank:
    """The kernel `features @ features.T`, never formed. `features` is (N, R), float32 or float64."""

    features: Array

    def __len__(self) -> int:
        return len(self.features)
