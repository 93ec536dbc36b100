"""How a stream says which of its columns bear on which musical property."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..._types import Array
from .analysis import Step

Terms = list[tuple[float, ArrayLike]]
"""Each term is a weight and the numbers of some columns. It stands for the weight times their mean."""

BEARINGS: dict[str, dict[str, Terms]] = {}
"""By stream and by property."""


def bears_on(**properties: Terms) -> Callable[[Step], Step]:
    """Record the terms that the decorated stream adds to each of the `properties`."""

    def record(step: Step) -> Step:
        BEARINGS[step.__name__] = properties
        return step

    return record


def numbered(*shape: int, first: int = 0) -> Array:
    """The numbers of a block of columns, in the shape that the block has before `row` flattens it."""
    return first + np.arange(np.prod(shape)).reshape(shape)
