"""Densities over codewords, and over sequences of them."""

from typing import ClassVar

from numpy.typing import ArrayLike

from .._types import Array
from .batch import Batch, require_distributions


class Histograms(Batch):
    """Distributions over V codewords: `probability`, (N, V)."""

    axes: ClassVar = {"probability": ("V",)}
    probability: Array

    def __init__(self, probability: ArrayLike) -> None:
        super().__init__(probability)

    def _check_values(self) -> None:
        require_distributions(self.probability, "probability")


class MarkovChains(Batch):
    """Chains over V codewords: `start`, (N, V), and `transition`, (N, V, V), whose rows sum to 1."""

    axes: ClassVar = {"start": ("V",), "transition": ("VV",)}
    start: Array
    transition: Array

    def __init__(self, start: ArrayLike, transition: ArrayLike) -> None:
        super().__init__(start, transition)

    def _check_values(self) -> None:
        require_distributions(self.start, "start")
        require_distributions(self.transition, "transition row")


class HiddenMarkovModels(Batch):
    """Discrete HMMs: `start`, (N, S); `transition`, (N, S, S); `emission`, (N, S, V). Rows sum to 1.

    A state that cannot be reached is padding, and its rows may be all zero.
    """

    axes: ClassVar = {"start": ("S",), "transition": ("SS",), "emission": ("SV",)}
    ragged = "S"
    start: Array
    transition: Array
    emission: Array

    def __init__(self, start: ArrayLike, transition: ArrayLike, emission: ArrayLike) -> None:
        super().__init__(start, transition, emission)

    @property
    def reachable(self) -> Array:
        """Which states are not padding, (N, S)."""
        reached, moves = self.start > 0, self.transition > 0
        while ((further := reached | (reached[..., None] & moves).any(1)) != reached).any():
            reached = further
        return reached

    @property
    def n_states(self) -> Array:
        """Each track's number of states, (N,)."""
        return self.reachable.sum(1)

    def _check_values(self) -> None:
        reachable = self.reachable
        require_distributions(self.start, "start")
        require_distributions(self.transition, "transition row", reachable)
        require_distributions(self.emission, "emission row", reachable)
