"""Densities over codewords, and over sequences of them."""

from typing import ClassVar

from numpy.typing import ArrayLike

from .._types import Array
from .batch import Batch, require_distributions


class Histograms(Batch):
    """A batch of distributions over V codewords. `probability` is (N, V), and each row sums to 1.

    Examples
    --------
    >>> affetto.Histograms([[0.5, 0.5], [0.9, 0.1]])
    Histograms(probability=(2, 2))
    """

    axes: ClassVar = {"probability": ("V",)}
    probability: Array

    def __init__(self, probability: ArrayLike) -> None:
        super().__init__(probability)

    def _check_values(self) -> None:
        require_distributions(self.probability, "probability")


class MarkovChains(Batch):
    """A batch of Markov chains over V codewords, with `start` (N, V) and `transition` (N, V, V). Rows sum to 1.

    Examples
    --------
    >>> affetto.MarkovChains(start=[[0.5, 0.5]], transition=[[[0.9, 0.1], [0.2, 0.8]]])
    MarkovChains(start=(1, 2), transition=(1, 2, 2))
    """

    axes: ClassVar = {"start": ("V",), "transition": ("VV",)}
    start: Array
    transition: Array

    def __init__(self, start: ArrayLike, transition: ArrayLike) -> None:
        super().__init__(start, transition)

    def _check_values(self) -> None:
        require_distributions(self.start, "start")
        require_distributions(self.transition, "transition row")


class HiddenChains(Batch):
    """What hidden Markov models share, whatever their states emit."""

    ragged = "S"
    start: Array
    transition: Array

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
        require_distributions(self.start, "start")
        require_distributions(self.transition, "transition row", self.reachable)


class HiddenMarkovModels(HiddenChains):
    """A batch of hidden Markov models, with `start` (N, S), `transition` (N, S, S) and `emission` (N, S, V).

    Rows sum to 1. Pad a smaller model with states that cannot be reached, whose rows may be all zero.

    Examples
    --------
    >>> affetto.HiddenMarkovModels([[1, 0]], [[[1, 0], [0, 0]]], [[[0.3, 0.7], [0, 0]]]).n_states.tolist()
    [1]
    """

    axes: ClassVar = {"start": ("S",), "transition": ("SS",), "emission": ("SV",)}
    emission: Array

    def __init__(self, start: ArrayLike, transition: ArrayLike, emission: ArrayLike) -> None:
        super().__init__(start, transition, emission)

    def _check_values(self) -> None:
        super()._check_values()
        require_distributions(self.emission, "emission row", self.reachable)
