"""Calls of the C++ kernels: their inputs, and the checks on their results."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._checks import require_tracks
from .._runtime.native import core
from .._runtime.threads import stop_if_abandoned, thread_count
from .._types import Array
from ..densities import Autoregressions, Batch, Gaussians
from . import single
from .records import gaussian_offset, native_kernel, records
from .settings import KernelSettings

_LARGEST_SAFE_Q = 20
_FULL_LANES = 22  # columns; with fewer, transposing costs less than the empty lanes


def gram_block(
    batches: list[Batch], settings: KernelSettings, report: Callable[[int, int], None], first: tuple[int, int] = (0, 0)
) -> Array:
    """The log Gram between two aligned batches, or of one with itself. Errors count tracks from `first`."""
    q, steps = settings.q, settings.steps
    kernel, shift = native_kernel(batches, q, steps), None
    if settings.precision == "single" and single.is_quicker(batches, kernel):
        batches, shift = single.in_standard_units(batches, q, steps)
        kernel = native_kernel(batches, q, steps, single_run=single.served_range(batches[0]).run)
    sides = [prepared(batch, kernel, settings, shift, start) for batch, start in zip(batches, first, strict=False)]
    return checked_gram(kernel, sides, settings, may_underflow(batches, q), report)


def checked_gram(
    kernel: "core._Kernel",
    sides: "Sequence[core._Tracks]",
    settings: KernelSettings,
    at_risk: bool,
    report: Callable[[int, int], None],
) -> Array:
    """The matrix between the first and last of `sides`, which are `prepared`. `at_risk` is from `may_underflow`."""
    a, b, ceiling = sides[0], sides[-1], single.CEILING if settings.normalize else math.inf
    if len(b[0]) < min(_FULL_LANES, len(a[0])):  # the lanes hold columns
        gram = np.ascontiguousarray(kernel.gram(b, a, ceiling, thread_count(), report).T)
    else:
        gram = kernel.gram(a, b, ceiling, thread_count(), report)
    if at_risk:
        _refuse_underflow(gram, settings.q)
    return gram


class PreparedKernel:
    """The normalised kernel in double precision, for many calls on the tracks of one batch, or of two.

    The columns are tracks of the last batch. The rows are of the batch that `side` names: 0, or −1 for the last.
    """

    def __init__(self, batches: list[Batch], q: float, steps: int) -> None:
        self._kernel, self._settings = native_kernel(batches, q, steps), KernelSettings(q, steps)
        self._sides = [prepared(batch, self._kernel, self._settings) for batch in batches]
        self._at_risk = may_underflow(batches, q)

    def gram(self, side: int, rows: Array, columns: Array) -> Array:
        """The log kernels between `rows` and `columns`."""
        sides = self._tracks(side, rows), self._tracks(-1, columns)
        return checked_gram(self._kernel, sides, self._settings, self._at_risk, stop_if_abandoned)

    def pairs(self, side: int, rows: Array, chosen: Array) -> Array:
        """The log kernels between each of `rows` and the columns in its row of `chosen`; NaN where that has −1."""
        values = self._kernel.pairs(self._tracks(side, rows), self._sides[-1], chosen, thread_count())
        if self._at_risk:
            _refuse_underflow(values, self._settings.q)
        return np.minimum(values, 0, out=values)  # as the core does for a matrix

    def _tracks(self, side: int, tracks: Array) -> "core._Tracks":
        rows, offset, _ = self._sides[side]
        return rows[tracks], offset[tracks], None


def prepared(
    batch: Batch, kernel: "core._Kernel", settings: KernelSettings, shift: float | None = None, first: int = 0
) -> "core._Tracks":
    """Each track's record, what it adds to its log kernels, and in single precision its margin.

    Single precision is meant if there is a `shift`, from `in_standard_units`.
    """
    q, rows, gaussian = settings.q, records(batch, settings.q), isinstance(batch, Gaussians | Autoregressions)
    own = np.zeros(len(batch))
    if gaussian or settings.normalize or shift is not None:
        own = kernel.diagonal(rows, thread_count(), stop_if_abandoned)
    if gaussian or settings.normalize:
        fault = "its covariance is not positive definite" if gaussian else f"its kernel is out of range at q = {q}"
        require_tracks(np.isfinite(own), fault, first)
    if settings.normalize:
        offset = -own / 2
    else:
        offset = (shift or 0) / 2 + (gaussian_offset(batch, own, q) if gaussian else np.zeros(len(batch)))
    return rows, offset, None if shift is None else single.margins(batch, rows, own, q, settings.steps)


def _refuse_underflow(values: Array, q: float) -> None:
    if q > _LARGEST_SAFE_Q or np.isinf(values).any():
        raise ValueError(f"q = {q:g} is too large: these probabilities, raised to it, underflow")


def may_underflow(batches: list[Batch], q: float) -> bool:
    """Whether the product of one step's probabilities, raised to q, can be too small for a double."""
    if q <= 1 or "V" not in batches[0].sizes:
        return False
    least = min(array.min(initial=1.0, where=array > 0) for batch in batches for array in batch.arrays)
    return q * (4 if "S" in batches[0].sizes else 2) * math.log(least) < -690
