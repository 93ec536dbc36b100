"""Which pairs single precision can serve, to 1e-3 · (1 + |log k|).

Each track gets a *margin*, and a pair is served if its two margins sum to 0 or more.

For Gaussians, rounding moves the log kernel by about ε h tr((S + S')⁻¹) · (1 + |log k|), where h is the largest
variance of S + S'. Since 1 / tr((S + S')⁻¹) ≥ 1 / tr(S⁻¹) + 1 / tr(S'⁻¹), the product h tr((S + S')⁻¹) is under a
limit if the tracks' values of limit / tr(S⁻¹) − h sum to 0 or more. So a nearly singular track needs double
precision only beside another such track. An HMM adds up the errors of all its frames, so they share the limit.
"""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.native import core
from .._types import Array
from ..densities import (
    Autoregressions,
    Batch,
    GaussianHiddenMarkovModels,
    Gaussians,
    HiddenMarkovModels,
    Histograms,
    Mixtures,
)
from ..densities.continuous import emissions
from .records import (
    Continuous,
    gaussian_offset,
    own_couplings,
    recorded_variances,
    records,
    stacked_size,
    used_components,
    variances,
)

CEILING = -2e-3
"""Normalised log kernels above this are computed again, so that a track's own, and a duplicate's, is exactly 0."""

_LIMIT = 1e4  # of h tr((S + S')⁻¹); the worst error seen at this limit is half of the bound
_MEAN_WEIGHT = 2e-3  # a mean of m deviations does the harm of a variance of this times q m²
_LARGEST_OFFSET = 1e3  # of a component; it is rounded before the normalisation cancels it
_LARGEST_OWN = 500  # the same for a discrete track's log kernel with itself, which is rounded several times
_LEAST_FACTOR = 1e-6  # of a probability raised to q; a step multiplies four, and must stay far above 1e-38
_MOST_STEPS = 1000  # each adds its rounding error
_MOST_TERMS = 2**14  # added up one after another; each can be lost to rounding if it is under 2⁻²⁴ of the sum
_LARGEST_CENTRE = 1e8  # in deviations of the smallest track
_SAMPLE = 256  # tracks that the standard units are taken from


class _Range(NamedTuple):
    """The variances that are served, in standard units, and how many of their pivots a float can multiply.

    `low` is added to h, so that a served pair's pivots are at least 2 `low` / `_LIMIT`.
    """

    low: float
    high: float
    run: int


def served_range(batch: Batch) -> _Range:
    """Diagonal Gaussians get a narrow range and a long run: ending a run costs them as much as three dimensions."""
    diagonal = isinstance(batch, Gaussians | Mixtures | GaussianHiddenMarkovModels) and batch.diagonal
    return _Range(1, 2.0**9, 10) if diagonal else _Range(2.0**-14, 2.0**24, 4)


def is_quicker(batches: list[Batch], kernel: "core._Kernel") -> bool:
    """Whether single precision saves several times what it costs to prepare. If not, double precision is used.

    The times are rough nanoseconds on one core. They are fixed, so that no value depends on the number of threads.
    """
    tracks = sum(map(len, batches))
    pairs = len(batches[0]) * len(batches[1]) if len(batches) == 2 else tracks**2 // 2
    saved = pairs * (kernel.work - 20) / 100
    each_number = 4 if isinstance(batches[0], Continuous) else 1
    return saved > 3 * (150_000 + tracks * (200 + each_number * kernel.record_size))


def in_standard_units(batches: list[Batch], q: float, steps: int) -> tuple[list[Batch], float]:
    """Continuous batches in units where a typical mean is 0 and a typical variance 1, which suit a float's range.

    Also returns what that takes from an unnormalised log kernel. Discrete batches are returned as they are.
    """
    sample = batches[-1][:: 1 + len(batches[-1]) // _SAMPLE]
    if not isinstance(sample, Continuous) or not len(sample):
        return batches, 0.0
    draws = 1
    if isinstance(sample, GaussianHiddenMarkovModels):
        sample, draws = emissions(sample), steps + 1
    used = sample.weight > 0 if isinstance(sample, Mixtures) else slice(None)
    centre, variance = np.median(sample.mean[used], axis=0), np.median(variances(sample)[used], axis=0)
    unit = np.sqrt(np.where(variance > 0, variance, 1))
    # Subtracting the centre would round away the means of tracks that are very much smaller than it.
    least = min(
        np.min(v, initial=np.inf, where=v > 0)
        for v in (variances(b) / unit**2 for b in batches if isinstance(b, Continuous))
    )
    centre[abs(centre / unit) > _LARGEST_CENTRE * math.sqrt(least)] = 0
    units = unit * unit if sample.diagonal else np.outer(unit, unit)

    def converted(batch: Batch) -> Batch:
        *weight, mean, covariance = batch.arrays
        return batch.unchecked(*weight, (mean - centre) / unit, covariance * (1 / units))

    return list(map(converted, batches)), (1 - 2 * q) * draws * stacked_size(sample) * float(np.log(unit).mean())


def margins(batch: Batch, rows: Array, own: Array, q: float, steps: int) -> Array:
    """Each track's margin, from a standardised batch, its records, and its C++ kernel with itself."""
    match batch:
        case Gaussians() | Autoregressions():
            return _gaussian_margins(batch, rows, own, q)
        case Mixtures():
            return _mixture_margins(batch, q)
        case GaussianHiddenMarkovModels():  # the core itself finds the pairs whose paths underflow
            fits = (abs(own) <= _LARGEST_OWN) & (_terms(batch, steps) <= _MOST_TERMS)
            return np.where(fits, _mixture_margins(emissions(batch), q, steps + 1), -np.inf)
    if _terms(batch, steps) > _MOST_TERMS:
        return np.full(len(batch), -np.inf)
    fits = _mixes(batch, _LEAST_FACTOR ** (1 / q), steps) & (abs(own) <= _LARGEST_OWN)
    return np.where(fits, 0, -np.inf)


def _terms(batch: Batch, steps: int) -> int:
    """How many terms a kernel adds up in a row: over the codewords and both tracks' states, at each step."""
    each_step = batch.sizes.get("V", 0) + 2 * batch.sizes.get("S", 0)
    return each_step if isinstance(batch, Histograms) else each_step * (steps + 1)


def _mixture_margins(batch: Mixtures, q: float, draws: int = 1) -> Array:
    components, used = used_components(batch), batch.weight > 0
    rows = records(components, q)
    own = own_couplings(components, rows)
    margin = np.full(used.shape, np.inf)
    fits = draws * abs(gaussian_offset(components, own, q)) <= _LARGEST_OFFSET
    margin[used] = np.where(fits, _gaussian_margins(components, rows, own, q, draws), -np.inf)
    return np.where(q * -np.log(batch.weight.max(axis=1)) > _LARGEST_OFFSET, -np.inf, margin.min(axis=1))


def _gaussian_margins(batch: Gaussians | Autoregressions, rows: Array, own: Array, q: float, draws: int = 1) -> Array:
    variance, served = variances(batch), served_range(batch)
    with np.errstate(all="ignore"):
        trace = _inverse_trace(batch, rows, own)
        largest = (variance + _MEAN_WEIGHT * q * batch.mean**2).max(axis=1) + served.low
        return np.where((trace > 0) & (largest < served.high), _LIMIT / draws / trace - largest, -np.inf)


def _inverse_trace(batch: Gaussians | Autoregressions, rows: Array, own: Array) -> Array:
    """tr(S⁻¹), as the slope of log|S + δI| at δ = 0. The records are lifted in place, and then put back."""
    if isinstance(batch, Gaussians) and batch.diagonal:
        return (1 / batch.covariance).sum(axis=1)
    lifted = recorded_variances(batch, rows)
    variance = lifted.copy()
    delta = 1e-7 * variance.max(axis=1)
    lifted += delta[:, None]
    trace = 2 * (own - own_couplings(batch, rows)) / delta
    lifted[...] = variance
    return trace


def _mixes(batch: Batch, least: float, steps: int) -> Array:
    """Whether every step of a discrete track has a probability of `least` or more.

    Then no path that underflows can matter later. Zeros are allowed only at the start, where they are exact.
    """
    start, *moves = batch.arrays
    fits = ((start == 0) | (start > least)).all(axis=1)
    if isinstance(batch, Histograms):
        return fits
    if isinstance(batch, HiddenMarkovModels):
        padding = ~batch.reachable
        moves = [
            np.where(padding[..., None] | padding[:, None], 1, moves[0]),
            np.where(padding[..., None], 1, moves[1]),
        ]
    return np.all([move.min(axis=(1, 2)) > least for move in moves], axis=0) & fits & (steps <= _MOST_STEPS)
