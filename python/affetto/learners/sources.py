"""Labels from several sources: one function that all share, and a smaller one for each source.

A source is a study, or one participant of a study. Each means something of its own by a dimension, so the labels of
tracks i and j have the covariance

    K(i, j) · (1 + own · [same source]) + level · [same source]

`source_kernel` gives this kernel to any learner. `fit_sources` solves it for ratings, whatever their number.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from .._runtime.resources import require_memory
from .._types import Array
from ..kernels.lowrank import Kernel, LowRank, restrict
from .folds import fold_masks, seeded_folds
from .ratings import LEAST_NOISE, RatingsFit
from .ridge import BLOCK

OWN = 0.35
"""The variance of a source's own function, relative to the shared one's."""

MAX_TUNED = 2048
"""The variances are tuned on at most this many ratings, taken evenly from the sources."""

_STEPS = 12
_FOLDS = 5
_START = 0.4, 0.05, 0.3  # variances of the shared function, of a group and of the noise, in standardised ratings
_PULL = 2.0  # each variance is drawn towards its start as if by this many ratings


def source_kernel(K: Kernel, track: Array, source: Array, own: float = OWN, level: float = 0.0) -> Kernel:
    """The kernel among items, each of which is a `track` of K as one `source` hears it. Both are (n,) indices.

    `level` is the variance of a source's mean, which comparisons do not need. The result is a `LowRank` if K is one
    and that form is the smaller.
    """
    K, sources = restrict(K, track), np.unique(source)
    if isinstance(K, LowRank) and (K.features.shape[1] + 1) * (len(sources) + 1) < len(track):
        apart = np.column_stack([own**0.5 * K.features, np.full(len(track), level**0.5, K.features.dtype)])
        blocks = (source[:, None] == sources)[:, :, None] * apart[:, None]
        return LowRank(np.hstack([K.features, blocks.reshape(len(track), -1)]))
    require_memory(24 * len(track) ** 2, f"a function for each source, on {len(track):,} labels", "use fewer labels")
    kernel = K.features.astype(float) @ K.features.T if isinstance(K, LowRank) else K
    for s in sources:
        members = np.ix_(source == s, source == s)
        kernel[members] = (1 + own) * kernel[members] + level
    return kernel


@dataclass(frozen=True)
class SourceRatings:
    """n ratings of one dimension. Each has its `track`, its `source`, and a `precision` relative to its source's."""

    track: Array
    source: Array
    value: Array
    precision: Array

    def take(self, which: Array) -> "SourceRatings":
        return SourceRatings(self.track[which], self.source[which], self.value[which], self.precision[which])

    def standardised(self) -> "SourceRatings":
        """With mean 0 and variance 1 in each source, and without the sources whose ratings are all the same."""
        value = np.full(len(self.value), np.nan)
        for s in np.unique(self.source):
            own = self.value[self.source == s]
            if np.ptp(own) > 0:
                value[self.source == s] = (own - own.mean()) / own.std()
        return replace(self, value=value).take(~np.isnan(value))


def fit_sources(
    features: Array, ratings: SourceRatings, groups: Array, weights: Array | None = None
) -> tuple[RatingsFit, float]:
    """Fit the shared function on the tracks' (N, R) `features`, and give it the scale of the lowest-numbered source.

    Each source's ratings are standardised, and its noise is learned, so a source of ±1 or of categories counts for
    less than one of crowds' means. `weights`, one for each source, then divide that noise. Tuning keeps the tracks'
    (N,) `groups` whole. The fit's loss is that source's; the second result is all sources' standardised loss.
    """
    standard = ratings.standardised()
    if not len(standard.value):
        raise ValueError("no source puts one track above another")
    first = ratings.take(ratings.source == standard.source.min())
    sample = standard.take(_even_sample(standard.source))
    kernel = features[sample.track].astype(float) @ features[sample.track].T
    size = kernel.diagonal().mean() or 1.0
    shared, noise = _variances(kernel / size, sample, groups[sample.track])
    shared /= size
    if weights is not None:
        noise /= weights[: len(noise)]

    rank = features.shape[1]
    system = np.zeros((rank + 1, rank + 1))
    for s in np.unique(standard.source).tolist():
        rows = _whitened(features, standard.take(standard.source == s), noise[s], OWN * shared)
        system += rows.T @ rows
    covariance = _inverse(system[:rank, :rank] + np.eye(rank) / shared)
    mean = covariance @ system[:rank, rank]

    errors, doubts = _held_out(shared * kernel, sample, noise, groups[sample.track])
    judged, unit = sample.source == first.source[0], float(first.value.std())
    loss, doubt = float(errors[judged].mean()), float(doubts[judged].mean())
    spread = min(1.0, (1 - LEAST_NOISE) * loss / max(doubt, 1e-12))  # so that new tracks' mean variance is the loss
    covariance *= unit**2 * spread
    fit = RatingsFit(
        weights=unit * mean,
        intercept=float(first.value.mean()),
        covariance=covariance,
        noise=unit**2 * (loss - spread * doubt),
        loss=unit**2 * loss,
        prior_variance=unit**2 * spread * shared,
        penalty=float(noise[first.source[0]] / shared),
        centre=features[first.track].mean(axis=0, dtype=float),
    )
    return fit, float(errors.mean())


def _even_sample(source: Array) -> Array:
    """A seeded sample of at most `MAX_TUNED` ratings, with as many from each source as it can give."""
    order = np.random.default_rng(0).permutation(len(source))
    order = order[source[order].argsort(kind="stable")]
    rank = np.arange(len(order)) - source[order].searchsorted(source[order])
    return np.sort(order[rank.argsort(kind="stable")[:MAX_TUNED]])


def _variances(kernel: Array, sample: SourceRatings, groups: Array) -> tuple[float, Array]:
    """The most probable variance of the shared function, and of each source's noise, by MacKay's fixed point.

    What the tracks of a group share counts as noise, since it says nothing about other music.
    """
    items = np.arange(len(kernel))
    parts = np.array([source_kernel(kernel, items, sample.source), groups[:, None] == groups])
    levels = sample.source[:, None] == sample.source
    start = np.array([*_START[:2], *[_START[2]] * (sample.source.max() + 1)])
    variances = start.copy()
    for _ in range(_STEPS):
        covariance = np.tensordot(variances[:2], parts, 1) + levels
        covariance[items, items] += variances[2:][sample.source] / sample.precision
        inverse = _inverse(covariance)
        pull = inverse @ sample.value
        found = np.r_[parts @ pull @ pull, np.bincount(sample.source, pull**2 / sample.precision)]
        expected = np.r_[
            np.tensordot(parts, inverse), np.bincount(sample.source, inverse.diagonal() / sample.precision)
        ]
        variances = (variances**2 * found + _PULL * start) / (variances * expected + _PULL)
    return float(variances[0]), variances[2:] + variances[1]


def _whitened(features: Array, ratings: SourceRatings, noise: float, own: float) -> Array:
    """One source's features and values, (rows, R + 1), with its level, its own function and its noise taken out.

    What is left is a plain regression of the last column on the others, with noise of variance 1.
    """
    precision = ratings.precision / noise
    root = np.empty((0, features.shape[1] + 2))
    for first in range(0, len(precision), BLOCK):
        part = slice(first, first + BLOCK)
        block = np.column_stack([np.ones(len(precision[part])), features[ratings.track[part]], ratings.value[part]])
        root = np.vstack([root, block * np.sqrt(precision[part, None])])
        if len(root) > root.shape[1]:
            root = np.asarray(np.linalg.qr(root, mode="r"))  # fewer rows with the same products
    level, rows = root[:, 0], root[:, 1:]
    rows -= np.outer(level, level @ rows / (level @ level))
    factor = linalg.cholesky(np.eye(len(rows)) + own * (rows[:, :-1] @ rows[:, :-1].T), lower=True)
    return linalg.solve_triangular(factor, rows, lower=True)


def _held_out(kernel: Array, sample: SourceRatings, noise: Array, groups: Array) -> tuple[Array, Array]:
    """Each rating's squared error under the shared function of the other folds, and that function's variance there.

    The function is measured from its mean over the rating's source, as the ratings are.
    """
    items = np.arange(len(kernel))
    covariance = source_kernel(kernel, items, sample.source, level=1.0) + np.diag(
        noise[sample.source] / sample.precision
    )
    same = sample.source[:, None] == sample.source
    averaging = same / same.sum(axis=1, keepdims=True)
    crossed = kernel - averaging @ kernel
    errors, doubts = np.empty(len(items)), crossed.diagonal() - (crossed * averaging).sum(axis=1)
    for test in fold_masks(seeded_folds(groups, _FOLDS)):
        factor = linalg.cholesky(covariance[np.ix_(~test, ~test)], lower=True)
        known = np.column_stack([crossed[np.ix_(test, ~test)].T, sample.value[~test]])
        whitened = linalg.solve_triangular(factor, known, lower=True)
        errors[test] = (sample.value[test] - whitened[:, -1] @ whitened[:, :-1]) ** 2
        doubts[test] -= (whitened[:, :-1] ** 2).sum(axis=0)
    return errors, doubts


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, which is overwritten."""
    triangle = linalg.lapack.dpotri(linalg.cholesky(matrix.T, overwrite_a=True), overwrite_c=True)[0]
    return triangle + np.triu(triangle, 1).T
