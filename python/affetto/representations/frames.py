"""Checking frames, and the moments that the continuous representations are made from."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._checks import real_array, require_tracks
from .._native import core
from .._parallel import thread_count
from .._resources import require_memory
from .._types import Array

FLOOR = 1e-6
"""The least variance of a fitted model, as a share of the data's."""


def as_tracks(frames: Iterable[ArrayLike], dimension: int | None = None) -> list[Array]:
    """Each track as a contiguous (T, D) array of float32 or float64, with one D throughout."""
    tracks = []
    for index, track in enumerate(frames):
        track = real_array(track, f"track {index}: its frames")
        if track.ndim != 2 or 0 in track.shape:
            raise ValueError(
                f"track {index}: its frames have shape {track.shape}; need a list of (T, D) arrays, T and D above 0"
            )
        dimension = dimension or track.shape[1]
        if track.shape[1] != dimension:
            raise ValueError(f"track {index}: its frames have {track.shape[1]} columns, not {dimension}")
        usable = track.dtype.char in "fd" and track.dtype.isnative and track.flags.c_contiguous and track.flags.aligned
        tracks.append(track if usable else np.array(track, float, order="C"))
    return tracks


def moments(tracks: Sequence[Array], dimension: int, order: int = 0, diagonal: bool = True) -> tuple[Array, Array]:
    """Each track's mean, (N, D), and biased autocovariances, (N, order + 1, D) or (N, order + 1, D, D)."""
    size = 8 * (len(tracks) + 1) * (order + 1) * dimension ** (1 if diagonal else 2)
    require_memory(size, f"order {order} in {dimension} dimensions", "use a lower order or fewer tracks at a time")
    mean, lags = core.autocovariances(tracks, dimension, order, diagonal, thread_count())
    require_tracks(np.isfinite(lags), "its frames have a NaN, an infinity or a value too large to square")
    return mean, lags


def require_squarable(size: Array) -> None:
    """Refuse columns whose typical `size`, (D,), has a square outside the range of a double."""
    for column in np.flatnonzero((size > 1e150) | ((size > 0) & (size < 1e-145))):
        raise ValueError(f"column {column} has values near {size[column]:.0e}, which cannot be squared; rescale it")


def data_scale(tracks: Sequence[Array]) -> Array:
    """A typical variance of each column, (D,), above 0: the median within tracks, which an outlier cannot move.

    A column that is constant within most tracks gets its variance between tracks, or else 1.
    """
    if not tracks:
        raise ValueError("need at least one track to fit")
    mean, variance = moments([track[:48] for track in tracks], tracks[0].shape[1])
    require_squarable(np.abs(mean).max(axis=0) + np.abs(tracks[0][0]))
    within, overall = np.median(variance[:, 0], axis=0), variance[:, 0].mean(0) + (mean - mean[0]).var(0)
    return np.where(within > 0, within, np.where(overall > 0, overall, 1.0))


def variance_floor(variance: Array, scale: Array, floor: float) -> Array:
    """The least variance of each track's model, (N, D).

    A track's own variance counts too, which bounds the condition number however wild the track is.
    """
    return floor * np.maximum(variance, scale)
