"""Each track's Bradley-Terry value, from the comparisons alone, with errors that allow for listeners who differ."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

from .._types import Array
from ..learners.laplace import loss_hessian
from ..learners.pairs import incidence, renumber, win_chance
from .estimates import Estimates

PRIOR_DEVIATION = 3.0
"""Of the normal prior that keeps values finite where the likelihood has no maximum."""
MOST_TRACKS = 3000
"""A larger part gets no errors, since they need the inverse of its Hessian."""

_FLAT = 1e-8  # the precision of no prior, which only sets the mean to 0
_LEAST_LISTENERS = 1.5  # under this effective number, one listener's answers decide a value
_STEPS = 100


def bradley_terry(pairs: Array, weight: Array, listener: Array, n_tracks: int) -> tuple[Estimates, list[str]]:
    """Fit the (M, 2) winners and losers by maximum likelihood. Also return notes on what the design cannot give.

    Tracks that no chain of comparisons joins lie in different parts, and each part has the mean 0. A part in which
    some tracks never lose to the rest has no maximum (Ford 1957), and gets a weak prior.
    """
    wins = sparse.csr_array((weight, tuple(pairs.T)), (n_tracks, n_tracks))
    part, circle = (connected_components(wins, connection=kind)[1] for kind in ("weak", "strong"))
    unbounded = np.isin(part, part[pairs[circle[pairs[:, 0]] != circle[pairs[:, 1]], 0]])
    precision = np.where(unbounded, PRIOR_DEVIATION**-2, _FLAT)
    fitted = _maximum(pairs, weight, precision)

    value, error, freedom, number = np.full((4, n_tracks), np.nan)
    parts = _rows_by(part[pairs[:, 0]])
    for count, rows in enumerate(sorted(parts, key=len, reverse=True), 1):
        tracks, ends = renumber(pairs[rows])
        value[tracks], number[tracks] = fitted[tracks] - fitted[tracks].mean(), count
        if len(tracks) <= MOST_TRACKS:
            own = ends, weight[rows], listener[rows], value[tracks], precision[tracks[0]]
            error[tracks], freedom[tracks] = _errors(*own)
    notes = {
        f"no comparison joins the {len(parts):,} parts of the design, so Bradley-Terry values compare only within a "
        "part": len(parts) > 1,
        "some tracks never lose to the rest, or never win, so a weak prior keeps the Bradley-Terry values finite; "
        "the extreme ones may lie much further out": unbounded.any(),
        f"Bradley-Terry values get no intervals among over {MOST_TRACKS:,} tracks": np.bincount(part).max()
        > MOST_TRACKS,
    }
    return Estimates(value, error, freedom, number), [note for note, holds in notes.items() if holds]


def _maximum(pairs: Array, weight: Array, precision: Array) -> Array:
    """The most probable values under a normal prior with this (N,) `precision`, by Newton's method."""
    differences, value = incidence(pairs, len(precision)), np.zeros(len(precision))
    for _ in range(_STEPS):
        gradient = differences.T @ (weight * win_chance(-(differences @ value))) - precision * value
        hessian = loss_hessian(pairs, weight, value) + sparse.diags_array(precision)
        step = cg(hessian, gradient, rtol=1e-4, atol=1e-10, M=sparse.diags_array(1 / hessian.diagonal()))[0]
        reach = np.abs(differences @ step).max()
        value += step / max(reach, 1)  # a step that moves no margin by more than 1 always descends
        if reach < 1e-5:
            break
    return value


def _errors(pairs: Array, weight: Array, listener: Array, value: Array, precision: float) -> tuple[Array, Array]:
    """The standard errors of one part's values, and their degrees of freedom.

    The jackknife leaves out each listener, by one Newton step. A track's effective number of listeners comes from their
    shares of its variance. The error for independent answers stands in where it is larger, or there is one listener.
    """
    size = len(value)
    hessian = loss_hessian(pairs, weight, value).toarray() + 1 / size
    hessian.flat[:: size + 1] += precision
    covariance = linalg.inv(hessian, overwrite_a=True, check_finite=False) - 1 / (size * (1 + precision))
    independent, listeners = covariance.diagonal(), _rows_by(listener)
    if len(listeners) == 1:
        return np.sqrt(independent), np.full(size, np.inf)
    moves, shares = np.empty((2, len(listeners), size))
    for p, rows in enumerate(listeners):
        heard, ends = renumber(pairs[rows])
        pull = weight[rows] * win_chance(value[pairs[rows, 1]] - value[pairs[rows, 0]])
        gradient = np.bincount(ends[:, 0], pull, len(heard)) - np.bincount(ends[:, 1], pull, len(heard))
        spread = loss_hessian(ends, weight[rows], value[heard]) @ covariance[heard]
        # The 0.99 keeps this solvable if nobody else heard one of the tracks.
        moves[p] = np.linalg.solve(np.eye(len(heard)) - 0.99 * spread[:, heard], gradient) @ covariance[heard]
        shares[p] = np.einsum("hn,hn->n", spread, covariance[heard])
    effective = shares.sum(axis=0) ** 2 / np.square(shares).sum(axis=0)
    jackknife = np.square(moves).sum(axis=0) * (1 - 1 / effective)
    used = (effective >= _LEAST_LISTENERS) & (jackknife > independent)
    return np.sqrt(np.where(used, jackknife, independent)), np.where(used, np.maximum(effective - 1, 1), np.inf)


def _rows_by(key: Array) -> list[Array]:
    """The indices of each distinct value of `key`."""
    order = np.argsort(key, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(key[order])) + 1)
