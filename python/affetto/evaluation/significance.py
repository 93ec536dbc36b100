"""Intervals and tests for errors on pairs that share tracks.

A pair's loss is 1 for a wrong prediction, 0 for a right one and 1/2 for none, averaged over the folds that
test it, so that it counts once. The evidence comes in units, which are tracks or groups of tracks: pairs that
touch one unit are not taken as independent.
"""

import numpy as np
from scipy import sparse, special

from .._types import Array

LEVEL = 0.05
RESAMPLES = 1000


class PairSample:
    """Tested pairs: the (P, 2) `units` of their two tracks, and their (P,) `weight`."""

    def __init__(self, units: Array, weight: Array, seed: int = 0) -> None:
        present, ends = np.unique(units, return_inverse=True)
        self.n_units = len(present)
        self._first, self._second = ends.reshape(-1, 2).T
        self._apart = self._first != self._second
        self._share = weight / weight.sum()
        uniform = np.full(self.n_units, 1 / self.n_units)
        draws = np.random.default_rng(seed).multinomial(self.n_units, uniform, RESAMPLES)
        self._draws = np.ascontiguousarray(draws.T, np.float64)
        self._resampled_weight = self._totals(self._share)
        self._size = min(weight.sum(), len(weight))

    def error(self, loss: Array) -> float:
        """The weighted mean of (P,) losses."""
        return float(np.round(self._share @ loss, 12))

    def interval(self, loss: Array) -> tuple[float, float]:
        """A 95% interval for `error`, from resampling the units with replacement.

        A pair counts as often as the product of its units' draws (the pigeonhole bootstrap). The interval
        is never narrower than Wilson's for as many independent pairs, which matters when few are wrong.
        """
        wrong, total = self._totals(self._share * loss), self._resampled_weight
        low, high = np.quantile(wrong[total > 0] / total[total > 0], [LEVEL / 2, 1 - LEVEL / 2])
        error, spread = self.error(loss), special.ndtri(LEVEL / 2) ** 2 / self._size
        half = np.sqrt(spread * max(error * (1 - error), 0) + spread**2 / 4)
        wilson = (error + spread / 2 + np.array([-half, half])) / (1 + spread)
        return float(max(min(low, wilson[0]), 0)), float(min(max(high, wilson[1]), 1))

    def mcnemar(self, loss: Array, other_loss: Array) -> float:
        """The two-sided p-value of McNemar's test that two models have one error, clustered by unit.

        McNemar's test takes the pairs for independent. So a second test leaves out each unit in turn, and sees how
        far the difference of errors moves (the jackknife). A pair enters both its units, which also covers the
        dependence between folds. The larger of the two p-values is returned.
        """
        net = self._share * (loss - other_loss)
        difference, share = net.sum(), self._by_unit(self._share)
        if net @ net < 1e-24 or share.max() > 1 - 1e-9:  # with one unit in every pair, it alone is the evidence
            return 1.0
        independent = 2 * special.ndtr(-abs(difference) / np.sqrt(net @ net))
        moved = (self._by_unit(net) - difference * share) / (1 - share)
        error = np.sqrt(max(moved @ moved * (1 - 1 / self.n_units), 1e-300))
        degrees = share.sum() ** 2 / (share @ share) - 1  # few where a few units hold most of the pairs
        return float(max(independent, 2 * special.stdtr(degrees, -abs(difference) / error)))

    def _by_unit(self, values: Array) -> Array:
        first = np.bincount(self._first, values, self.n_units)
        return first + np.bincount(self._second, values * self._apart, self.n_units)

    def _totals(self, values: Array) -> Array:
        """The sum of the pairs' `values` in each resample."""
        between = sparse.csr_array((values * self._apart, (self._first, self._second)), (self.n_units,) * 2)
        within = np.bincount(self._first, values * ~self._apart, self.n_units)
        return np.einsum("ur,ur->r", self._draws, between @ self._draws) + within @ self._draws


def holm(p_values: list[float]) -> list[float]:
    """Holm's adjustment: under a level, the chance of any false claim in the family stays under it."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted.tolist()
