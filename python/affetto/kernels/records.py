"""From batches of densities to the flat records that the C++ kernels read.

Powers and log determinants are taken here, once a track. The layouts are in cpp/include/affetto/kernels.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._checks import positive_number, require_tracks, whole_number
from .._native import core
from .._parallel import stop_if_abandoned, thread_count
from .._types import Array
from ..densities import (
    Autoregressions,
    Batch,
    Gaussians,
    HiddenMarkovModels,
    Histograms,
    MarkovChains,
    Mixtures,
)


@dataclass(frozen=True)
class Settings:
    """Which probability product kernel is meant; see `log_gram`."""

    q: float = 0.5
    steps: int = 10
    normalize: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", positive_number(self.q, "q"))
        object.__setattr__(self, "steps", whole_number(self.steps, "steps", least=0))
        object.__setattr__(self, "normalize", bool(self.normalize))


def evaluate(
    batches: list[Batch], settings: Settings, report: Callable[[int, int], None], first: tuple[int, int] = (0, 0)
) -> Array:
    """The log Gram between two aligned batches, or of one with itself. Errors count tracks from `first`."""
    kernel = _native_kernel(batches, settings)
    sides = [_prepare(batch, kernel, settings, start) for batch, start in zip(batches, first, strict=False)]
    (a, a_offset), (b, b_offset) = sides[0], sides[-1]
    gram = kernel.gram(a, a_offset, b, b_offset, thread_count(), report)
    if _may_underflow(batches, settings.q) and (settings.q > 20 or not np.isfinite(gram).all()):
        raise ValueError(f"q = {settings.q:g} is too large: these probabilities, raised to it, underflow")
    return gram


def _may_underflow(batches: list[Batch], q: float) -> bool:
    """Whether the product of one step's probabilities, raised to q, can be too small for a double."""
    if q <= 1 or "V" not in batches[0].sizes:
        return False
    least = min(array.min(initial=1.0, where=array > 0) for batch in batches for array in batch.arrays)
    return q * (4 if "S" in batches[0].sizes else 2) * math.log(least) < -690


def _native_kernel(batches: list[Batch], settings: Settings) -> core._Kernel:
    """The C++ kernel for `batches`, which have one family and shape."""
    q, sizes = settings.q, batches[0].sizes
    match batches[0]:
        case Gaussians() | Autoregressions():
            return _gaussian_kernel(batches, q)
        case Mixtures():
            component = _gaussian_kernel(batches, q)
            if isinstance(component, core.DiagonalGaussian):
                return core.DiagonalMixture(component, sizes["L"])
            assert isinstance(component, core.FullGaussian)
            return core.FullMixture(component, sizes["L"])
        case Histograms():
            return core.Histogram(sizes["V"])
        case MarkovChains():
            return (core.MarkovChain if sizes["V"] <= 64 else core.LargeMarkovChain)(sizes["V"], settings.steps)
        case _:
            return core.HiddenMarkovModel(sizes["S"], sizes["V"], settings.steps)


def _prepare(batch: Batch, kernel: core._Kernel, settings: Settings, first: int) -> tuple[Array, Array]:
    """The records of `batch`, and the offset that each track adds to its log kernels."""
    records = _records(batch, settings.q)
    gaussian = isinstance(batch, Gaussians | Autoregressions)
    if not gaussian and not settings.normalize:
        return records, np.zeros(len(batch))
    own = kernel.diagonal(records, thread_count(), stop_if_abandoned)
    fault = "its covariance is not positive definite" if gaussian else f"its kernel is out of range at q = {settings.q}"
    require_tracks(np.isfinite(own), fault, first)
    return records, -own / 2 if settings.normalize else _gaussian_offset(batch, own, settings.q)


def _gaussian_kernel(batches: list[Batch], q: float) -> core._Kernel:
    sizes, run = batches[0].sizes, min(map(_safe_run, batches))
    dimension, order = sizes["D"], sizes.get("K", 1) - 1
    if not getattr(batches[0], "diagonal"):  # noqa: B009
        return core.FullGaussian(dimension, order, q, run)
    if "K" in sizes:
        return core.DiagonalAutoregression(dimension, order, q, run)
    return core.DiagonalGaussian(dimension, q, run)


def _safe_run(batch: Batch) -> int:
    """How many pivots can be multiplied with no risk of leaving the range of a double."""
    assert isinstance(batch, Gaussians | Mixtures | Autoregressions)
    lagged = isinstance(batch, Autoregressions)
    covariance = batch.arrays[-1][:, 0] if lagged else batch.arrays[-1]
    variance = covariance if batch.diagonal else covariance.diagonal(0, -2, -1)
    highest, lowest = variance.max(initial=1.0), variance.min(initial=1.0, where=variance > 0)
    cancellation = 0 if batch.diagonal and not lagged else 56  # bits that elimination can take from a pivot
    bits = max(math.log2(highest) + 1, cancellation - math.log2(lowest))
    return max(1, int(800 // bits)) if math.isfinite(bits) else 1


def _gaussian_offset(batch: Batch, own: Array, q: float) -> Array:
    """Each track's half of the terms that the C++ kernel leaves out; `own` is −½ log|2S|."""
    size = batch.sizes["D"] * batch.sizes.get("K", 1)
    log_determinant = -2 * own - size * math.log(2)
    return size / 4 * ((1 - 2 * q) * math.log(2 * math.pi) - math.log(q)) + (1 - q) / 2 * log_determinant


def _records(batch: Batch, q: float) -> Array:
    match batch:
        case Autoregressions(diagonal=True):
            return _join(np.concatenate([batch.mean[..., None], batch.autocovariance.swapaxes(1, 2)], axis=2))
        case Gaussians() | Autoregressions():
            return _join(*batch.arrays)
        case Mixtures():
            return _mixture_records(batch, q)
        case HiddenMarkovModels():
            reachable = batch.reachable
            used = reachable.shape[1] - np.argmax(reachable[:, ::-1], axis=1)
            records = _join(used, *batch.arrays)
            records[:, 1:] **= q
            return records
        case _:
            records = _join(*batch.arrays)
            records **= q
            return records


def _mixture_records(batch: Mixtures, q: float) -> Array:
    components = batch.components()
    records = _records(components, q)
    own = _gaussian_kernel([components], q).diagonal(records, thread_count(), stop_if_abandoned)
    with np.errstate(divide="ignore"):
        scale = q * np.log(batch.weight.ravel()) + _gaussian_offset(components, own, q)
    size = batch.sizes["L"]
    used_first = np.argsort(batch.weight == 0, axis=1, kind="stable") + size * np.arange(len(batch))[:, None]
    return _join(batch.n_components, _join(scale, records)[used_first])


def _join(*arrays: Array) -> Array:
    """One float64 row a track, with the arrays' entries side by side."""
    flat = [array.reshape(len(array), math.prod(array.shape[1:])) for array in arrays]
    return np.concatenate(flat, axis=1, dtype=float)
