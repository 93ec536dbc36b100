"""The moments of frames, which the continuous representations are made from."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._runtime.native import core
from .._runtime.resources import require_memory
from .._runtime.threads import thread_count
from .._types import Array
from .._units import Units

FLOOR = 1e-6
"""The least variance of a fitted model, as a share of the data's."""

_SMALLEST = 1e-145  # that can be squared, with room for a floor
_SCALE_FRAMES = 48  # of each track, which is enough for the data's variance wherever they vary at all
_SIZE_FRAMES = 200_000  # the sizes of the columns are estimated from whole tracks with about this many frames


class TooFewValues(ValueError):
    """So much of a track is missing that its density cannot be fitted."""


def require_values(track: Array, index: int, order: int = 0) -> None:
    """Refuse a track with an infinity, or with a column that is mostly missing and has no more values than `order`."""
    if np.isinf(track).any():
        raise ValueError(f"track {index}: its frames have an infinity")
    counts = np.count_nonzero(~np.isnan(track), axis=0)
    if counts.min() < (needed := min(order + 1, (len(track) + 1) // 2)):
        raise TooFewValues(
            f"track {index}: only {counts.min()} of the {len(track)} values in column {counts.argmin()} are not "
            f"missing, and it needs {needed}"
        )


def lagged_moments(
    tracks: Sequence[Array], dimension: int, order: int = 0, diagonal: bool = True
) -> tuple[Array, Array]:
    """Each track's mean, (N, D), and biased autocovariances, (N, order + 1, D) or (N, order + 1, D, D).

    A track with NaNs gets the moments that it is expected to have, given its other values.
    """
    size = 8 * (len(tracks) + 1) * (order + 1) * dimension ** (1 if diagonal else 2)
    require_memory(size, f"order {order} in {dimension} dimensions", "use a lower order or fewer tracks at a time")
    mean, lags = core.autocovariances(tracks, dimension, order, diagonal, thread_count())
    if not (finite := np.isfinite(lags)).all():
        index = int(finite.reshape(len(lags), -1).all(axis=1).argmin())
        require_values(tracks[index], index, order)
        raise ValueError(f"track {index}: its frames have a value too large to square")
    return mean, lags


def require_squarable(size: Array) -> None:
    """Refuse columns whose typical `size`, (D,), has a square outside the range of a double."""
    outside = (size > 1e150) | ((size > 0) & (size < _SMALLEST))
    if outside.any():
        column = outside.argmax()
        raise ValueError(f"column {column} has values near {size[column]:.0e}, which cannot be squared; rescale it")


def data_scale(tracks: Sequence[Array]) -> Array:
    """Return a rough `typical_variance`, (D,), for a floor.

    The start or the middle of each track is read, unless a column is flat or missing in both.
    """
    for share in 0, 0.5:
        stretches = [track[int(share * len(track)) :][:_SCALE_FRAMES] for track in tracks]
        with suppress(TooFewValues):
            mean, lags = lagged_moments(stretches, tracks[0].shape[1])
            if ((within := np.median(lags[:, 0], axis=0)) > _SMALLEST**2).all():
                require_squarable(np.abs(mean).max(axis=0) + np.sqrt(within))
                return within
    return typical_variance(*checked_moments(tracks))


def typical_variance(mean: Array, variance: Array) -> Array:
    """Return a variance for each column, (D,), which is above 0 and in the data's units, from the tracks' moments.

    It is the median of the tracks' own variances, so one odd track cannot move it. A column that is constant within
    most tracks gets its overall variance instead. One that is constant everywhere gets its square, or if that is 0,
    the least scale of the others.
    """
    within, overall = np.median(variance, axis=0), _overall_variance(mean, variance)
    scale = np.select([within > _SMALLEST**2, overall > 0], [within, overall], mean[0] ** 2)
    return np.where(scale > 0, scale, scale[scale > 0].min() if scale.any() else 1.0)


def frame_sizes(tracks: Sequence[Array], too_small: float = 0.0) -> Array:
    """Return the (D,) divisors that give the columns equal weight in distances. Every track counts alike.

    Columns of like size get 1, or their largest deviation if that is under `too_small`.
    """
    step = 1 + sum(map(len, tracks)) // _SIZE_FRAMES
    # Tracks that are not sampled stay in the list, as one frame of zeros, so that an error names the right track.
    blank = np.zeros_like(tracks[0][:1])
    cut = [blank if index % step else track for index, track in enumerate(tracks)]
    mean, variance = (array[::step] for array in checked_moments(cut))
    if step > 1 and not variance.any(axis=0).all():  # a column may vary only in the other tracks
        mean, variance = checked_moments(tracks)
    sizes = Units.for_distances(mean, variance.mean(axis=0)).size
    largest = np.sqrt(_overall_variance(mean, variance).max())
    return sizes * largest if (sizes == 1).all() and 0 < largest < too_small else sizes


def checked_moments(tracks: Sequence[Array]) -> tuple[Array, Array]:
    """Each track's mean and variance, both (N, D). Refuses values that cannot be squared."""
    mean, lags = lagged_moments(tracks, tracks[0].shape[1])
    require_squarable((np.abs(mean) + np.sqrt(lags[:, 0])).max(axis=0) + np.fmax(np.abs(tracks[0][0]), 0))
    return mean, lags[:, 0]


def _overall_variance(mean: Array, variance: Array) -> Array:
    """Within and between the tracks, (D,). It is exactly 0 for a constant column."""
    return variance.mean(axis=0) + (mean - mean[0]).var(axis=0)


def variance_floor(variance: Array, scale: Array, floor: float) -> Array:
    """The least variance of each track's model, (N, D).

    It grows with the track's own variance, so that even an extreme track has a bounded condition number.
    """
    return floor * np.maximum(variance, scale)
