"""What the two EM fits share: their options, and their report of convergence."""

from typing import Literal, NamedTuple

from .._checks import whole_number
from .._runtime.native import core
from .._types import Array

Size = int | Literal["bic"]
MAX_SIZE = 1024


class Convergence(NamedTuple):
    """How EM went for each track, in the fit that was kept."""

    objective: list[list[float]]
    """For each track, the objective divided by its frames: at the start, then after each iteration."""

    converged: Array
    """Whether the gain fell under the tolerance before the iterations ran out, (N,)."""


class EmSettings(NamedTuple):
    """How EM runs. `max_size` is the most components or states that BIC tries."""

    max_size: int = 8
    max_iter: int = 100
    tol: float = 1e-3
    seed: int = 0

    def checked(self, size: Size) -> core.EmOptions:
        """Return the core's options for one `size`, or for the best size by BIC."""
        if size == "bic":
            smallest, largest = 1, whole_number(self.max_size, "the largest size that BIC tries", most=MAX_SIZE)
        else:
            smallest = largest = whole_number(size, 'the number of components or states, unless "bic",', most=MAX_SIZE)
        if not self.tol >= 0:
            raise ValueError(f"tol must not be negative, but is {self.tol!r}")
        iterations = whole_number(self.max_iter, "max_iter", 0)
        seed = whole_number(self.seed, "random_state", 0, 2**32 - 1)
        return core.EmOptions(smallest, largest, iterations, self.tol, seed)


DEFAULT_EM = EmSettings()
