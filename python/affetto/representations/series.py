"""Turning series, in whatever form the user holds them, into a (T, D) array of frames for each track."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._checks import real_array
from .._names import Names, match_columns, names_of_columns
from .._types import Array

_WIDE = 2  # columns for each frame, above which a series looks transposed
_VERY_WIDE = 10
_TRANSPOSE = "Series held as (channels, T), as in aeon and sktime, must be transposed: [x.T for x in X]"


def as_collection(X: Any) -> Any:
    """Return `X` as a list of tracks, unless it is an array. Each row of a single data frame is one series."""
    names = names_of_columns(X)
    if names is None:
        return X if isinstance(X, np.ndarray) else list(X)
    if getattr(getattr(X, "index", None), "nlevels", 1) > 1 or (isinstance(names[0], str) and len(names) < len(X)):
        raise ValueError(
            "one data frame with these columns does not say where each series is. Pass a list with a (T, D) data frame "
            "for each; or, if each row is a whole series of numbers, its .to_numpy()"
        )
    return np.asarray(X)


def as_tracks(X: Any, dimension: int | None = None, names: Names = None) -> list[Array]:
    """Each track as a contiguous (T, D) array of float32 or float64, with one D throughout.

    A 1-D series is one column. The columns of data frames are put in the order of `names`.
    """
    tracks: list[Array] = []
    for index, given in enumerate(as_collection(X)):
        track = real_array(match_columns(given, names, f"track {index}"), f"track {index}: its frames")
        shape = track.shape
        if track.ndim not in (1, 2) or not track.size:
            raise ValueError(
                f"track {index}: its frames have shape {shape}; need a list of (T, D) or (T,) arrays, T and D above 0"
            )
        track = track.reshape(len(track), -1)
        dimension = dimension or track.shape[1]
        if track.shape[1] != dimension:
            turned = len(shape) == 2 and len(track) == (len(tracks[0]) if tracks else dimension)
            hint = f". {_TRANSPOSE}" if turned else ""
            raise ValueError(f"track {index}: its frames have {track.shape[1]} columns, not {dimension}{hint}")
        usable = track.dtype.char in "fd" and track.dtype.isnative and track.flags.c_contiguous and track.flags.aligned
        tracks.append(track if usable else np.array(track, float, order="C"))
    return tracks


def check_layout(tracks: Sequence[Array], *, stacked: bool, order: int | None) -> None:
    """Refuse tracks that all have the same few frames of many columns: they are most likely (channels, T).

    One `stacked` array of that shape is always refused. A list may be meant as it is, so it is refused only if it has
    too few frames for a model of this `order`. A very wide one gets a warning, unless `order` is None.
    """
    frames, columns = tracks[0].shape
    if columns <= _WIDE * frames or any(len(track) != frames for track in tracks):
        return
    found = f"every track has only {frames} frames, of {columns} columns. {_TRANSPOSE}"
    if order is not None and frames <= order:
        raise ValueError(found)
    if stacked:
        raise ValueError(f"{found}. If the shape is right, pass list(X)")
    if order is not None and columns > _VERY_WIDE * frames:
        warnings.warn(found, stacklevel=4)
