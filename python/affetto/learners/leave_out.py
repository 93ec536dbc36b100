"""Leave-one-excerpt-out without refits.

Fold i drops the comparisons of track i. Its scores differ from the full fit's by δ, which satisfies

    δ = Cᵢ (what the dropped comparisons no longer pull + the others' departure from their linearisation),

where Cᵢ is the full fit's posterior covariance with a low-rank correction for the dropped comparisons.
That is iterated for blocks of folds as matrix products. Folds that lie too far from the full fit for it to
converge go to the Newton solver, with Cᵢ as their preconditioner.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._checks import positive_number
from .._runtime.resources import require_memory
from .._runtime.threads import parallel_map
from .._types import Array
from ..kernels.lowrank import Kernel, LowRank
from .laplace import score_covariance
from .newton import Solver
from .pairs import check_comparisons, check_kernel, curvature, incidence, win_chance

_BLOCK_FOLDS = 64
_BLOCK_VALUES = 2**21
_LEAST_VALUES = 2**17  # a smaller block spends its time in Python
_ITERATIONS = 40
_TOLERANCE = 1e-6
# Rounding errors grow with the posterior variance: these are the largest that each precision can take.
_SINGLE_VARIANCE = 10.0
_DOUBLE_VARIANCE = 1e4


def leave_one_excerpt_out(
    K: ArrayLike | LowRank, pairs: ArrayLike, *, gamma: float, weight: ArrayLike | None = None
) -> Array:
    """Test the kGLM on each comparison when one of its tracks is new, as Madsen et al. do.

    `K`, `pairs`, `gamma` and `weight` are as in `PairwiseKGLM`. A pair of weight 0 is tested but not learned from.

    Returns
    -------
    ndarray of shape (M, 2)
        The winner's score minus the loser's, from the fit without the winner and from the fit without the loser.
        A negative value is an error. The values are within 1e-5 of refitting each time.

    Examples
    --------
    >>> margins = affetto.leave_one_excerpt_out(K, pairs, gamma=1.0)
    >>> error = ((margins < 0) + (margins == 0) / 2).mean()
    >>> bool(error < 0.5)  # better than guessing
    True
    """
    K = check_kernel(K)
    pairs, weight = check_comparisons(pairs, weight, len(K))
    return held_out_margins(K, pairs, weight, positive_number(gamma, "gamma"))[0]


def held_out_margins(K: Kernel, pairs: Array, weight: Array, gamma: float) -> tuple[Array, Array, Array]:
    """`leave_one_excerpt_out` on checked input, the (M, 2) Laplace variances of those margins, and (N,) scores.

    The variances use the full fit's curvature on the comparisons that a fold keeps. A track's score comes from the
    fit without it, in which the mean track has 0.
    """
    require_memory(40 * len(K) ** 2, f"leave-one-excerpt-out on {len(K):,} tracks", "test on folds of unseen tracks")
    codes, merged = np.unique(pairs[:, 0] * len(K) + pairs[:, 1], return_inverse=True)
    fit = _FullFit(K, np.column_stack(np.divmod(codes, len(K))), np.bincount(merged, weight), gamma)
    margins, variances = np.empty((2, len(codes), 2))
    scores = fit.scores[:, 0] - fit.scores.mean()

    def solve(tracks: Array) -> None:
        folds = _Folds(fit, tracks)
        change, converged = folds.iterate()
        if not converged.all():
            change[~converged] = folds.refit(np.flatnonzero(~converged))
        rows, sides = folds.rows[folds.real], folds.sides[folds.real]
        margins[rows, sides] = fit.margin[rows] + folds.dropped_margins(change, folds.all)[folds.real]
        variances[rows, sides] = folds.variance[folds.real]
        scores[tracks] += change[folds.all, tracks] - change.mean(axis=1)

    list(parallel_map(solve, fit.blocks()))
    return margins[merged], variances[merged], scores


@dataclass(frozen=True)
class _Terms:
    """What the iteration reads, in one precision. The vectors are (M, 1)."""

    differences: sparse.csr_array
    covariance: Array
    margin: Array
    weight: Array
    pull: Array
    bend: Array


class _FullFit:
    """The fit on all comparisons, and each track's list of comparisons."""

    def __init__(self, K: Kernel, pairs: Array, weight: Array, gamma: float) -> None:
        if gamma < 5e-6 * weight.sum() * K.diagonal().mean():
            K = LowRank.of(K)  # a barely regularised fit is only precise enough through explicit features
        self.K, self.pairs, self.weight, self.gamma = K, pairs, weight, gamma
        self.beta, self.scores = Solver(K, pairs).solve(weight[:, None], gamma)
        self.differences = incidence(pairs, len(K))
        self.margin = self.differences @ self.scores[:, 0]
        self.pull, self.bend = weight * win_chance(-self.margin), weight * curvature(self.margin)
        covariance = score_covariance(K, pairs, weight, self.scores[:, 0], gamma).T
        # Margins ignore a shift of all scores, whose large variance would only cost precision.
        covariance -= covariance.mean(axis=0)
        covariance -= covariance.mean(axis=1, keepdims=True)
        self.covariance = np.ascontiguousarray(covariance)
        self.degree = np.bincount(pairs.ravel(), minlength=len(K))
        self.first_end = np.cumsum(self.degree) - self.degree
        self.ends = np.argsort(pairs.ravel(), kind="stable")
        self.largest_variance = self.covariance.diagonal()[self.degree > 0].max()
        self.double, self.single = self._terms(np.float64), self._terms(np.float32)

    def _terms(self, dtype: type) -> _Terms:
        vectors: list[Array] = [v.astype(dtype)[:, None] for v in (self.margin, self.weight, self.pull, self.bend)]
        return _Terms(self.differences.astype(dtype), self.covariance.astype(dtype, copy=False), *vectors)

    @cached_property
    def features(self) -> LowRank:
        return LowRank.of(self.K)

    def blocks(self) -> list[Array]:
        """The compared tracks, in blocks of similar degree and bounded memory."""
        waiting, blocks = np.argsort(-self.degree, kind="stable")[: np.count_nonzero(self.degree)], []
        while len(waiting):
            per_fold = max(len(self.pairs), self.degree[waiting[0]] ** 2)
            size = np.clip(_BLOCK_VALUES // per_fold, 1, max(_BLOCK_FOLDS, _LEAST_VALUES // per_fold))
            blocks.append(waiting[:size])
            waiting = waiting[size:]
        return blocks


class _Folds:
    """B folds. Their dropped comparisons are (B, S) arrays, padded where `real` is false.

    Methods that take `folds` work on those folds only, with a row of scores for each.
    """

    def __init__(self, fit: _FullFit, tracks: Array) -> None:
        self.fit, self.all = fit, np.arange(len(tracks))
        slots = np.arange(fit.degree[tracks].max())
        self.real = slots < fit.degree[tracks, None]
        self.rows, self.sides = np.divmod(fit.ends[fit.first_end[tracks, None] + slots * self.real], 2)
        self.track, self.rival = tracks[:, None], fit.pairs[self.rows, 1 - self.sides]
        self.sign = (1.0 - 2 * self.sides) * self.real

        # With G the dropped margins' covariance and H their curvature, Cᵢ = C + C Dᵀ T D C (Woodbury).
        C = fit.covariance
        shared = C[self.track, self.rival] - C[self.track, self.track] / 2
        G = C[self.rival[:, :, None], self.rival[:, None, :]] - shared[:, :, None] - shared[:, None, :]
        G *= self.sign[:, :, None] * self.sign[:, None, :]
        root = np.sqrt(fit.bend[self.rows]) * self.real
        outer = root[:, :, None] * root[:, None, :]
        self.T = outer * np.linalg.inv((1 + 1e-13) * np.eye(len(slots)) - outer * G)
        self.variance = np.einsum("bss->bs", G) + np.einsum("bst,bst->bs", G @ self.T, G)

    def dropped_margins(self, scores: Array, folds: Array) -> Array:
        """The (B, S) margins of the dropped comparisons under each fold's own row of `scores`."""
        own = np.arange(len(folds))[:, None]
        return self.sign[folds] * (scores[own, self.track[folds]] - scores[own, self.rival[folds]])

    def _spread(self, values: Array, folds: Array, covariance: Array) -> Array:
        """C Dᵀ of (B, S) `values` on the dropped comparisons."""
        signed = values * self.sign[folds]
        entries = np.hstack([signed.sum(axis=1, keepdims=True), -signed]).astype(covariance.dtype)
        tracks = np.hstack([self.track[folds], self.rival[folds]])
        starts = np.arange(0, tracks.size + 1, tracks.shape[1])
        return sparse.csr_array((entries.ravel(), tracks.ravel(), starts), (len(folds), len(covariance))) @ covariance

    def _correct(self, scores: Array, folds: Array, covariance: Array) -> Array:
        """Turn C r into Cᵢ r."""
        values = np.einsum("bst,bt->bs", self.T[folds], self.dropped_margins(scores, folds))
        return scores + self._spread(values, folds, covariance)

    def _dropped(self, folds: Array) -> tuple[Array, Array]:
        """Where the dropped comparisons lie in an (M, B) array."""
        real = self.real[folds]
        return self.rows[folds][real], np.nonzero(real)[0]

    def iterate(self) -> tuple[Array, Array]:
        """Each fold's (B, N) change of scores, and whether it converged."""
        fit = self.fit
        lost = self._spread(-fit.pull[self.rows], self.all, fit.covariance)
        linear = self._correct(lost, self.all, fit.covariance)
        variance = np.maximum(np.abs(self.variance).max(axis=1), fit.largest_variance)
        terms = fit.single if variance.max() < _SINGLE_VARIANCE else fit.double
        bent = np.zeros(linear.shape, terms.covariance.dtype)
        start = linear.astype(bent.dtype)
        converged = np.zeros(len(linear), bool)
        folds, moved = np.flatnonzero(variance < _DOUBLE_VARIANCE), np.abs(linear).max(axis=1)
        for iteration in range(_ITERATIONS):
            if not len(folds):
                break
            shift = terms.differences @ np.ascontiguousarray((start[folds] + bent[folds]).T)
            departure = shift + terms.margin
            with np.errstate(over="ignore"):
                np.exp(departure, out=departure)
            departure += 1
            np.divide(terms.weight, departure, out=departure)
            departure -= terms.pull
            shift *= terms.bend
            departure += shift
            departure[self._dropped(folds)] = 0
            update = (terms.differences.T @ departure).T @ terms.covariance
            update = self._correct(update, folds, terms.covariance)
            step = np.abs(update - bent[folds]).max(axis=1)
            rate = np.clip(step / np.maximum(moved[folds], 1e-30), 0.2, 0.9)
            converged[folds] = step * rate / (1 - rate) < _TOLERANCE
            stalled = (iteration > 2) & (rate == 0.9)
            bent[folds], moved[folds] = update, step
            folds = folds[~converged[folds] & ~stalled]
        return linear + bent, converged

    def refit(self, folds: Array) -> Array:
        """The (B, N) change of scores of `folds`, by Newton's method from the full fit."""
        fit = self.fit
        weight = np.repeat(fit.weight[:, None], len(folds), axis=1)
        weight[self._dropped(folds)] = 0

        def precondition(residual: Array, columns: Array) -> Array:
            scores = self._correct(residual.T @ fit.covariance, folds[columns], fit.covariance)
            bending = fit.double.bend * (fit.differences @ np.ascontiguousarray(scores.T))
            bending[self._dropped(folds[columns])] = 0
            return residual - fit.differences.T @ bending

        solver, beta = Solver(fit.features, fit.pairs), np.repeat(fit.beta, len(folds), axis=1)
        stiffness = fit.bend.sum() * fit.features.diagonal().mean()
        variance = max(np.abs(self.variance[folds]).max(), fit.largest_variance)
        if variance < _DOUBLE_VARIANCE and fit.gamma > 1e-9 * stiffness:  # else rounding spoils Cᵢ
            beta, _ = solver.solve(weight, fit.gamma, beta, tolerance=1e-5, preconditioner=precondition)
        _, scores = solver.solve(weight, fit.gamma, beta)
        return (scores - fit.scores).T
