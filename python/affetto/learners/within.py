"""Statistics within each of many tracks at once."""

import numpy as np

from .._types import Array


class WithinTracks:
    """Operations within each track, on (N, columns) arrays that hold the tracks end to end."""

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths
        self._starts = np.cumsum(lengths) - lengths

    def spread(self, each: Array) -> Array:
        """Repeat each track's row for all of its steps."""
        return np.repeat(each, self.lengths, axis=0)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts)

    def mean(self, values: Array) -> Array:
        return self.total(values) / self.lengths[:, None].astype(values.dtype)

    def centre(self, values: Array) -> Array:
        values = values - self.spread(values[self._starts])  # a constant then comes out as exactly 0
        return values - self.spread(self.mean(values))

    def remove(self, values: Array, shape: Array, penalty: float) -> Array:
        """`values` less each track's best multiple of the (N, 1) `shape`, under a ridge `penalty`."""
        shape = shape.astype(values.dtype)
        return values - shape * self.spread(self.total(shape * values) / (self.total(shape**2) + penalty))

    def size(self, squares: Array) -> Array:
        """Each track's root mean square plus half the tracks' average. Dividing by it weighs tracks almost equally."""
        root = np.sqrt(self.mean(squares))
        return self.spread(root + root.mean(axis=0) / 2 + 1e-20)

    def correlation(self, a: Array, b: Array) -> Array:
        """(tracks, columns) for centred columns; 0 where one is constant."""
        return self.total(a * b) / (np.sqrt(self.total(a**2) * self.total(b**2)) + 1e-30)
