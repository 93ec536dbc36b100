"""Intervals and tests for errors on pairs that share tracks and listeners.

A pair's loss is 1 for a wrong prediction, 0 for a right one and 1/2 for none, averaged over the folds that
test it, so that it counts once. The evidence comes in units, which are tracks or groups of tracks: pairs that
touch one unit are not taken as independent, and nor are one listener's answers.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .._types import Array

LEVEL = 0.05
GUESS = 0.5
_SHARED_TRAINING = 2  # a track's labels move the error twice: where they are tested, and where they train other folds


class Difference(NamedTuple):
    """A difference of two errors. Its 95% `interval` excludes 0 exactly when the two-sided `p` is under 0.05."""

    value: float
    interval: tuple[float, float]
    p: float


class _Clusters:
    """Tested pairs with their (P,) `share` of the error, each in the cluster of its (P,) `key`, and of its `other`."""

    def __init__(self, share: Array, key: Array, other: Array | None = None) -> None:
        self._rows = np.arange(len(key))
        if other is not None:
            self._rows, key = np.append(self._rows, self._rows[key != other]), np.append(key, other[key != other])
        self._index = np.unique(key, return_inverse=True)[1]
        self._share = self.totals(share)
        self.are_several = self._share.max() < 1 - 1e-9
        self.effective = self._share.sum() ** 2 / (self._share @ self._share)  # few, if a few hold most pairs

    def totals(self, values: Array) -> Array:
        return np.bincount(self._index, values[self._rows])

    def jackknife(self, residual: Array) -> float:
        """The variance of a weighted mean, from how far it moves when each cluster is left out."""
        moved = self.totals(residual) / (1 - self._share)
        return float(moved @ moved * (1 - self._share @ self._share / self._share.sum()))


class PairSample:
    """Tested pairs: the (P, 2) `units` of their two tracks, their (P,) `weight`, and the `listener` of each."""

    def __init__(self, units: Array, weight: Array, listener: Array | None = None) -> None:
        low, high, size = units.min(axis=1), units.max(axis=1), units.max() + 1
        self._share = share = weight / weight.sum()
        self._answers, self._apart = weight.sum(), low != high
        self._units, self._pairs = _Clusters(share, low, high), _Clusters(share, low * size + high)
        self._listeners = None
        if listener is not None and np.ptp(listener):
            self._listeners = (
                _Clusters(share, listener),
                _Clusters(share, listener * size + low, listener * size + high),
            )

    def error(self, loss: Array) -> float:
        """The weighted mean of (P,) losses."""
        return float(np.round(self._share @ loss, 12))

    def interval(self, loss: Array, trained: bool = True) -> tuple[float, float]:
        """A 95% interval for `error`: its `difference` from a guess, which makes it Wilson's."""
        low, high = self.difference(loss, GUESS, trained).interval
        return max(round(GUESS + low, 12), 0.0), min(round(GUESS + high, 12), 1.0)

    def difference(self, loss: Array, other: Array | float, trained: bool = True) -> Difference:
        """McNemar's test of two models' losses at the sample's effective size, and the differences that it accepts.

        The effective size is the number of independent pairs whose mean would vary as much as this one. `trained`
        says whether either model learned from the other folds.
        """
        net = loss - other
        mean, square = self.error(net), float(self._share @ net**2)
        is_known = square < 1e-24 and np.all(loss == GUESS)
        if is_known or not self._units.are_several:  # with one unit in every pair, it alone is the evidence
            return Difference(mean, (-(square**0.5), square**0.5), 1.0)
        variance, freedom = self._variance(self._share * (net - mean), trained)
        size = self._pairs.effective if variance < 1e-20 else min((square - mean**2) / variance, self._answers)
        reach = special.stdtrit(freedom, LEVEL / 2) ** 2 / size
        step = square / float(self._share @ np.abs(net)) if square else 1.0  # by which two unequal losses differ
        low, high = (step * _tango(mean / step, square / step**2, float(reach), side) for side in (-1, 1))
        p = 2 * special.stdtr(freedom, -abs(mean) * np.sqrt(size / square)) if mean else 1
        return Difference(mean, (low, high), float(p))

    def _variance(self, residual: Array, trained: bool) -> tuple[float, float]:
        """The variance of a mean over pairs, and its degrees of freedom, from each pair's part of its `residual`."""
        # A pair of two units is left out with each of them, and should count once.
        by_unit = self._units.jackknife(residual) - self._pairs.jackknife(residual * self._apart)
        # Without training, the factor is what makes this unbiased for all pairs of so many units.
        factor = _SHARED_TRAINING if trained else 1 + 2 / max(self._units.effective - 3, 2)
        variance = max(by_unit * factor, self._pairs.jackknife(residual))
        freedom = min(self._units.effective, self._pairs.effective) - 1
        if self._listeners:
            listeners, cells = self._listeners  # what one listener says of one unit is counted above
            counted = np.square(cells.totals(residual)).sum() - np.square(residual[self._apart]).sum()
            if (extra := listeners.jackknife(residual) - counted) > 0:
                variance += extra
                freedom = min(freedom, (listeners.effective - 1) * (variance / extra) ** 2)
        return variance, max(freedom, 1)


def _tango(mean: float, unequal: float, reach: float, outer: float) -> float:
    """The end of Tango's (1998) interval towards `outer`, for a `mean` of −1, 0 and 1, with a share `unequal` to 0.

    `reach` is the squared quantile over the sample's size. Two models that agree on every pair still leave some doubt.
    """
    inner = mean
    for _ in range(50):
        middle = (inner + outer) / 2
        linear, spread = unequal - (2 - mean) * middle, middle * (1 - middle)
        negative = (linear + max(linear**2 + 4 * (unequal - mean) * spread, 0) ** 0.5) / 4  # its likeliest share
        inner, outer = (middle, outer) if (mean - middle) ** 2 <= reach * (2 * negative + spread) else (inner, middle)
    return inner


def mcnemar(net: Array, weight: Array) -> float:
    """The p of McNemar's plain test, which takes the (P, S) differences of loss for independent predictions."""
    square = (weight @ net**2).sum()
    return float(2 * special.ndtr(-abs((weight @ net).sum()) / np.sqrt(square))) if square > 0 else 1.0


def holm(p_values: list[float]) -> list[float]:
    """Holm's adjustment: under a level, the chance of any false claim in the family stays under it."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted.tolist()
