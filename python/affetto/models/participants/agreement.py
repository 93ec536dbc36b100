"""How well answers agree: with other people's, with one's own, and with any ranking at all."""

import numpy as np
from scipy import sparse

from ..._types import Array
from ...datasets.kinds import Comparisons
from ...learners.weights import win_rates

_MOST_FITS = 32  # beyond this many judges, several are left out together
_WIDEST = 0.2  # bounds further apart than this say too little about the noise ceiling
_LEAST_COVERED = 0.5  # the share of the comparisons whose tracks another judge must have heard


def pair_loss(margin: Array) -> Array:
    """The loss of predicting `margin` for a winner against its loser."""
    return np.where(np.abs(margin) < 1e-12, 0.5, margin < 0)


def ranking_margins(pairs: Array, weight: Array, judge: Array | None = None) -> Array:
    """Return each winner's lead over its loser, in a least-squares ranking of the tracks that uses no features.

    With `judge`, (M,), each comparison gets the ranking that the other judges give. Its margin is NaN if they did not
    hear both tracks.
    """
    part = np.zeros(len(pairs), int) if judge is None else np.unique(judge, return_inverse=True)[1] % _MOST_FITS
    margins = np.empty(len(pairs))
    for number in np.unique(part):
        own = part == number
        scores, precision = win_rates(pairs.max() + 1, pairs, weight if judge is None else weight * ~own)
        winner, loser = np.where(precision > 0, scores, np.nan)[pairs[own]].T
        margins[own] = winner - loser
    return margins.round(12)


def ceiling_bounds(pairs: Array, weight: Array, judge: Array, share: Array) -> tuple[float, float] | None:
    """Bound the least error of any scores on (M, 2) `pairs`, where each counts by its `share`.

    A ranking from all the comparisons is fitted to their noise, so its error is too low. A ranking from the other
    judges is noisy itself, so its error is too high. To first order, both miss by the same amount.
    """
    held_out = ranking_margins(pairs, weight, judge)
    covered = share * ~np.isnan(held_out)
    if covered.sum() < _LEAST_COVERED * share.sum():
        return None
    margins = ranking_margins(pairs, weight), held_out
    low, high = sorted(float(np.average(pair_loss(margin), weights=covered)) for margin in margins)
    return (low, high) if high - low <= _WIDEST else None


def krippendorff_alpha(unit: Array, value: Array) -> float:
    """Return Krippendorff's α for interval data, from (M,) values and the unit that each was given to.

    It is 1 if the values of each unit are equal, and 0 if they differ as much as those of different units. It is NaN
    if no unit has two values, or if all are the same.
    """
    _, unit, count = np.unique(unit, return_inverse=True, return_counts=True)
    paired = count[unit] > 1
    if not paired.any() or np.ptp(value[paired]) == 0:
        return np.nan
    within = (value - (np.bincount(unit, value) / count)[unit])[paired] ** 2
    size = count[unit][paired]
    return float(1 - np.mean(within * size / (size - 1)) / value[paired].var(ddof=1))


def shared_units(unit: Array) -> int:
    """Count the units that have several values, which are all that α rests on."""
    return int(np.count_nonzero(np.bincount(unit) > 1))


def choices_alpha(labels: Comparisons) -> tuple[float, int]:
    """Return Krippendorff's α of each participant's mean answer to each pair, and the number of shared pairs.

    An answer is 1, 0 for a tie, or −1. Every pair is given both ways round, so that α does not depend on which track
    is called the first.
    """
    pair = np.unique(np.sort(labels.pairs) @ [len(labels.tracks), 1], return_inverse=True)[1]
    cells, cell = np.unique(pair * len(labels.participants) + labels.participant, return_inverse=True)
    sign = np.sign(labels.pairs[:, 1] - labels.pairs[:, 0])
    unit = cells // len(labels.participants)
    value = np.bincount(cell, labels.weight * sign) / np.bincount(cell, labels.weight)
    return krippendorff_alpha(np.concatenate([unit, ~unit]), np.concatenate([value, -value])), shared_units(unit)


def circular_triads(pairs: Array, n_tracks: int) -> tuple[Array, Array]:
    """Count the triads of tracks whose three pairs were all decided, and the circular ones among them.

    `pairs` names no pair twice. Both counts are (N,), and a triad counts for just one of its tracks.
    """
    # Following each pair from its less compared track to the other finds a triad once, and keeps the products small.
    degree = np.bincount(pairs.ravel(), minlength=n_tracks)
    order = np.argsort(np.argsort(degree))[pairs]
    upward = order[:, 0] < order[:, 1]
    won, lost = (
        sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), (n_tracks, n_tracks))
        for ends in (pairs[upward], pairs[~upward, ::-1])
    )
    decided = won + lost
    return ((decided @ decided) * decided).sum(axis=1), ((won @ won) * lost + (lost @ lost) * won).sum(axis=1)


def reliability(track: Array, rater: Array, value: Array) -> float:
    """Return the share of the variance between tracks' mean ratings that is not noise, or NaN if that is unknown.

    Each rater gives a track at most one of the (M,) values. A rater who is high throughout adds noise only as far as
    tracks have different raters. If all rate everything, this is ICC(3,k), which is also Cronbach's α.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import, and plain training does without it
    from scipy.sparse.linalg import lsqr  # slow to import, and plain training does without it

    _, track, count = np.unique(track, return_inverse=True, return_counts=True)
    _, rater = np.unique(rater, return_inverse=True)
    n, n_tracks = len(value), len(count)
    means = np.bincount(track, value) / count
    if n == n_tracks or np.ptp(means) == 0:
        return np.nan
    within = value - means[track]
    spread = within @ within / (n - n_tracks)

    ends = np.column_stack([track, n_tracks + rater]).ravel()
    design = sparse.csr_array((np.ones(2 * n), ends, np.arange(0, 2 * n + 1, 2)))
    residual = within - design @ lsqr(design, within, atol=1e-9, btol=1e-9)[0]
    freedom = n - design.shape[1] + connected_components(design.T @ design)[0]
    offsets = max(spread - residual @ residual / freedom, 0) if freedom else 0  # the variance of the raters' levels

    share = 1 / count[track]
    overlap = (np.square(np.bincount(rater, share)).sum() - share @ share) / (n_tracks * (n_tracks - 1))
    noise = spread * np.mean(1 / count) - offsets * overlap
    return float(np.clip(1 - noise / means.var(ddof=1), 0, 1))
