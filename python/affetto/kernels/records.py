"""From batches of densities to the C++ kernel that compares them, and the flat records that it reads.

Powers and log determinants are taken here, once a track. The layouts are in cpp/include/affetto/kernels.
"""

import math
from itertools import accumulate, pairwise

import numpy as np

from .._runtime.native import core
from .._runtime.threads import stop_if_abandoned, thread_count
from .._types import Array
from ..densities import (
    Autoregressions,
    Batch,
    GaussianHiddenMarkovModels,
    Gaussians,
    HiddenMarkovModels,
    Histograms,
    MarkovChains,
    Mixtures,
)
from ..densities.continuous import emissions

Continuous = Gaussians | Mixtures | Autoregressions | GaussianHiddenMarkovModels

_BAND = 4  # rows of transitions that lie together; see markov.hpp
_NEGLIGIBLE = -300  # the least logarithm that exp_term tells from 0; see hmm.hpp


def native_kernel(
    batches: list[Batch], q: float, steps: int = 0, longest_run: int = 1 << 30, single_run: int = 1 << 30
) -> "core._Kernel":
    """The C++ kernel for `batches`, which have one family and shape.

    `longest_run` caps `safe_run`, and `single_run` caps it for single precision.
    """
    batch, sizes = batches[0], batches[0].sizes
    match batch:
        case Histograms():
            return core.Histogram(sizes["V"])
        case MarkovChains():
            return core.MarkovChain(sizes["V"], steps)
        case HiddenMarkovModels():
            return core.HiddenMarkovModel(sizes["S"], sizes["V"], steps)
    assert isinstance(batch, Continuous)
    dimension, order, double_run = sizes["D"], sizes.get("K", 1) - 1, min(longest_run, *map(safe_run, batches))
    run = min(double_run, single_run)
    match batch:
        case Mixtures(diagonal=True):
            return core.DiagonalMixture(sizes["L"], dimension, q, run)
        case Mixtures():
            return core.FullMixture(sizes["L"], dimension, order, q, run)
        case GaussianHiddenMarkovModels():
            return core.GaussianHMM(sizes["S"], dimension, batch.diagonal, steps, q, run)
        case Gaussians(diagonal=True):
            return core.DiagonalGaussian(dimension, q, run)
    return (core.DiagonalAutoregression if batch.diagonal else core.FullGaussian)(dimension, order, q, double_run, run)


def variances(batch: Continuous) -> Array:
    """The variance in each dimension, in the shape of `batch.mean`."""
    covariance = batch.arrays[-1][:, 0] if isinstance(batch, Autoregressions) else batch.arrays[-1]
    return covariance if batch.diagonal else covariance.diagonal(0, -2, -1)


def safe_run(batch: Batch) -> int:
    """How many pivots can be multiplied with no risk of leaving the range of a double."""
    if not isinstance(batch, Continuous):
        return 1
    variance = variances(batch)
    highest, lowest = variance.max(initial=1.0), variance.min(initial=1.0)
    if lowest <= 0:  # padding
        lowest = variance.min(initial=1.0, where=variance > 0)
    eliminates = isinstance(batch, Autoregressions) or not batch.diagonal
    cancellation = 56 if eliminates else 0  # bits that elimination can take from a pivot
    bits = max(math.log2(highest) + 1, cancellation - math.log2(lowest))
    return max(1, int(800 // bits)) if math.isfinite(bits) else 1


def stacked_size(batch: Batch) -> int:
    """The number of values that a continuous density is over."""
    return batch.sizes["D"] * batch.sizes.get("K", 1)


def own_couplings(batch: Gaussians | Autoregressions, rows: Array) -> Array:
    """What the C++ kernel gives for each track with itself, −½ log|2S|. `rows` are the tracks' records."""
    return native_kernel([batch], 1).diagonal(rows, thread_count(), stop_if_abandoned)


def used_components(batch: Mixtures) -> Gaussians:
    """The components that are not padding, track by track."""
    used = batch.weight > 0
    return batch.components() if used.all() else Gaussians.unchecked(batch.mean[used], batch.covariance[used])


def recorded_variances(batch: Gaussians | Autoregressions, rows: Array) -> Array:
    """A view of the variances in the records of a batch with lags or full covariances."""
    dimension = batch.sizes["D"]
    if batch.diagonal:
        return rows[:, 1 :: batch.sizes["K"] + 1]
    return rows[:, dimension : dimension * (dimension + 1) : dimension + 1]


def gaussian_offset(batch: Batch, own: Array, q: float) -> Array:
    """Each track's half of the terms that the C++ kernel leaves out, from its `own_couplings`."""
    size = stacked_size(batch)
    log_determinant = -2 * own - size * math.log(2)
    return size / 4 * ((1 - 2 * q) * math.log(2 * math.pi) - math.log(q)) + (1 - q) / 2 * log_determinant


def records(batch: Batch, q: float) -> Array:
    """One float64 row for each track."""
    match batch:
        case Autoregressions(diagonal=True):
            count, lags, dimension = batch.autocovariance.shape
            rows = np.empty((count, dimension, 1 + lags))
            rows[..., 0], rows[..., 1:] = batch.mean, batch.autocovariance.swapaxes(1, 2)
            return rows.reshape(count, dimension * (1 + lags))
        case Gaussians() | Autoregressions():
            return _join(*batch.arrays)
        case Mixtures():
            return _mixture_records(batch, q)
        case GaussianHiddenMarkovModels():
            return _join(_mixture_records(emissions(batch), q), *_chain_records(batch, q))
        case HiddenMarkovModels():
            reachable = batch.reachable
            used = reachable.shape[1] - np.argmax(reachable[:, ::-1], axis=1)
            rows = _join(used, *batch.arrays)
            rows[:, 1:] **= q
            return rows
        case _:
            rows = _markov_records(batch) if isinstance(batch, MarkovChains) else _join(*batch.arrays)
            rows **= q
            return rows


def _markov_records(batch: MarkovChains) -> Array:
    """The start, the whole bands of rows, and the rows left over, each column by column."""
    count, size = batch.start.shape
    rows, whole = np.empty((count, 1 + size, size)), size - size % _BAND
    rows[:, 0] = batch.start
    bands = rows[:, 1 : 1 + whole].reshape(count, whole // _BAND, size, _BAND)
    for row in range(_BAND):  # one transposed copy would move only a band's height at a time
        bands[..., row] = batch.transition[:, row:whole:_BAND]
    rows[:, 1 + whole :].reshape(count, size, size - whole)[...] = batch.transition[:, whole:].swapaxes(1, 2)
    return rows.reshape(count, (1 + size) * size)


def _mixture_records(batch: Mixtures, q: float) -> Array:
    components, count = used_components(batch), batch.n_components
    parts = records(components, q)
    scale = q * np.log(batch.weight[batch.weight > 0]) + gaussian_offset(
        components, own_couplings(components, parts), q
    )
    rows = np.empty((len(batch), 1 + batch.sizes["L"] * (1 + parts.shape[1])))
    rows[:, 0] = count
    slots = rows[:, 1:].reshape(*batch.weight.shape, 1 + parts.shape[1])
    used = np.arange(batch.sizes["L"]) < count[:, None]
    slots[used, 0], slots[used, 1:] = scale, parts
    dimension = batch.sizes["D"]
    standard = np.ones(dimension) if batch.diagonal else np.eye(dimension).ravel()
    slots[~used] = np.r_[-np.inf, np.zeros(dimension), standard]
    return rows


def _chain_records(batch: GaussianHiddenMarkovModels, q: float) -> list[Array]:
    """What follows the emissions in a record. As there, the states that can be reached come first."""
    order = np.argsort(~batch.reachable, axis=1, kind="stable")
    tracks, used = np.arange(len(batch))[:, None], np.arange(batch.sizes["S"]) < batch.n_states[:, None]
    moves = batch.transition[tracks[..., None], order[..., None], order[:, None]] * used[..., None]
    with np.errstate(divide="ignore"):
        logs = q * np.log(np.concatenate([batch.start[tracks, order][:, None], moves], axis=1))
    chain = np.exp(logs, out=np.zeros_like(logs), where=logs > _NEGLIGIBLE)
    least = logs.min(axis=(1, 2), initial=0, where=np.insert(used, 0, True, axis=1)[..., None] & used[:, None])
    return [least, np.log(chain.sum(axis=2).max(axis=1, initial=1)), chain, logs]


def _join(*arrays: Array) -> Array:
    """One float64 row a track, with the arrays' entries side by side."""
    edges = list(accumulate((math.prod(array.shape[1:]) for array in arrays), initial=0))
    rows = np.empty((len(arrays[0]), edges[-1]))
    for (begin, end), array in zip(pairwise(edges), arrays, strict=True):
        rows[:, begin:end].reshape(array.shape)[...] = array  # splitting one axis never copies
    return rows
