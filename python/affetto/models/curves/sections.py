"""Where a track changes into other music, as in a mix, and smoothing that stops there."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._types import Array
from ...audio.descriptors.series import range_moments

_SIDE = 20  # steps compared on each side of a change: 10 s

# Changes in the features, as a root mean square in deviations. On DEAM, 9 in 10 of those within a clip are
# under 0.8, and the median between two clips is 1.1.
_OPEN, _CLOSED = 0.9, 1.2


@dataclass(frozen=True)
class Sections:
    """Section i is steps `edges[i]` to `edges[i + 1]`, and `barriers[i]` parts it from the next.

    A barrier lets exp(−barrier) of the smoothing through. It grows gradually with the size of the change,
    so that a codec cannot tip a track between two quite different curves.
    """

    edges: Array
    barriers: Array

    def smooth(self, values: Array, deviation: int) -> Array:
        """The mean of the (T,) `values` round each step, weighted by a Gaussian and by the barriers."""
        steps = len(values)
        reach = min(4 * deviation, steps)
        taper = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
        depth = np.repeat(np.append(0, np.cumsum(self.barriers)), np.diff(self.edges))
        sums = np.zeros((2, steps))
        for start, stop in pairwise(self.edges):
            low, high = max(start - reach, 0), min(stop + reach, steps)
            passing = np.exp(-np.abs(depth[low:high] - depth[start]))
            for total, part in zip(sums, (values[start:stop], np.ones(stop - start)), strict=True):
                total[low:high] += passing * np.convolve(part, taper)[low - start + reach : high - start + reach]
        return sums[0] / sums[1]


def find_sections(features: Array) -> Sections:
    """Cut standardised (T, F) features wherever they change most, and greatly, within 10 s either way."""
    steps = len(features)
    if steps < 2 * _SIDE:
        return Sections(np.array([0, steps]), np.empty(0))
    first = np.arange(steps - _SIDE + 1)
    means, _ = range_moments(features, first, first + _SIDE)
    change = np.sqrt(np.mean((means[_SIDE:] - means[:-_SIDE]) ** 2, axis=1))
    largest = sliding_window_view(np.pad(change, _SIDE), 2 * _SIDE + 1).argmax(axis=1) == _SIDE
    cuts = np.flatnonzero(largest & (change > _OPEN))
    passing = np.maximum((_CLOSED - change[cuts]) / (_CLOSED - _OPEN), 1e-9)
    return Sections(np.concatenate([[0], cuts + _SIDE, [steps]]), -np.log(passing))
