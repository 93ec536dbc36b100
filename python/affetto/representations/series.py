"""Turning series, in whatever form the user holds them, into a (T, D) array of frames for each track."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._checks import real_array
from .._names import Names, match_columns, names_of_columns
from .._types import Array
from ..densities import Batch

_REMEDY = "For series held as (channels, T), as in aeon and sktime, set channels_first=True; for (T, channels), False"


class ReadsSeries:
    """The input of an estimator that has a `channels_first` parameter.

    Both methods return each track as a contiguous (T, D) array of float32 or float64, which may share the user's
    memory. Missing values are NaN, and the padding at the end is cut off. Infinities are left for the fits to refuse.
    """

    channels_first: bool | None

    def _training_tracks(self, X: Any, order: int = 0) -> list[Array]:
        """Read `X` for `fit`, and remember its columns. `order` is how many frames the model looks back over."""
        X = as_collection(X)
        if not len(X):
            raise ValueError("need at least one track to fit")
        names = names_of_columns(_time_first(X[0], self.channels_first))
        tracks = _as_tracks(X, self.channels_first, None, names)
        if self.channels_first is None:
            _check_layout(tracks, stacked=isinstance(X, np.ndarray) and X.ndim == 3, order=order)
        tracks = _without_padding(tracks)
        self.n_features_in_, self._columns = tracks[0].shape[1], names
        return tracks

    def _tracks(self, X: Any) -> list[Array]:
        """Read `X` for `transform`. It must have the columns that `fit` saw."""
        check_is_fitted(self)
        return _without_padding(_as_tracks(as_collection(X), self.channels_first, self.n_features_in_, self._columns))


def as_collection(X: Any) -> Any:
    """Return `X` as a list of tracks, unless it is an array. Each row of a single data frame is one series."""
    if isinstance(X, Batch):
        raise ValueError(f"need the series themselves, not {type(X).__name__}; to compare densities, use PPK")
    names = names_of_columns(X)
    if names is None:
        return X if isinstance(X, np.ndarray) else list(X)
    if getattr(getattr(X, "index", None), "nlevels", 1) > 1 or (isinstance(names[0], str) and len(names) < len(X)):
        raise ValueError(
            "one data frame with these columns does not say where each series is. Pass a list with a (T, D) data frame "
            "for each; or, if each row is a whole series of numbers, its .to_numpy()"
        )
    return _numbers(X, "the data frame")


def _as_tracks(X: Any, channels_first: bool | None, dimension: int | None, names: Names) -> list[Array]:
    """Each track as a (T, D) array, with one D throughout. A 1-D series is one column.

    The columns of data frames are put in the order of `names`.
    """
    if not isinstance(channels_first, bool | np.bool_ | None):
        raise ValueError(f"channels_first must be True, False or None, not {channels_first!r}")
    tracks: list[Array] = []
    for index, given in enumerate(X):
        matched = match_columns(_time_first(given, channels_first), names, f"track {index}")
        track = _numbers(matched, f"track {index}")
        shape = track.shape
        if track.ndim not in (1, 2) or not track.size:
            raise ValueError(
                f"track {index}: its frames have shape {shape}; need a list of (T, D) or (T,) arrays, T and D above 0"
            )
        if channels_first and not hasattr(given, "iloc"):
            track = track.T
        track = track.reshape(len(track), -1)
        dimension = dimension or track.shape[1]
        if track.shape[1] != dimension:
            turned = len(shape) == 2 and len(track) == (len(tracks[0]) if tracks else dimension)
            hint = f". {_REMEDY}" if turned else ""
            raise ValueError(f"track {index}: its frames have {track.shape[1]} columns, not {dimension}{hint}")
        usable = track.dtype.char in "fd" and track.dtype.isnative and track.flags.c_contiguous and track.flags.aligned
        tracks.append(track if usable else np.array(track, float, order="C"))
    return tracks


def _time_first(series: Any, channels_first: bool | None) -> Any:
    """Turn a pandas data frame that has a row for each channel, so that its names are those of the columns."""
    return series.T if channels_first and hasattr(series, "iloc") else series


def _numbers(series: Any, what: str) -> Array:
    """`series` as an array. If a data frame has a column of times or text, the error names it."""
    try:
        return real_array(_missing_as_nan(series), f"{what}: its frames")
    except ValueError:
        for name in getattr(series, "columns", ()):
            real_array(_missing_as_nan(series[name]), f'{what}: its column "{name}"')
        raise


def _missing_as_nan(series: Any) -> Any:
    """`series` with NaN in place of its masked values and pandas' NA. What is not numbers stays so."""
    if type(series) is np.ndarray:
        return series
    if isinstance(series, np.ma.MaskedArray) and series.dtype.kind in "biuf":
        return np.where(series.mask, np.nan, series.data) if series.mask.any() else series.data
    if isinstance(series, list | tuple) and np.ma.MaskedArray in map(type, series):  # np.asarray would drop the masks
        return list(map(_missing_as_nan, series))
    if hasattr(series, "isna") and (values := np.asarray(series)).dtype == object:
        return np.where(series.isna(), np.nan, values).tolist()
    return series


def _without_padding(tracks: Sequence[Array]) -> list[Array]:
    """Cut each track after its last frame with a value. A track that ends in a value is not read."""
    cut = list(tracks)
    for index, track in enumerate(tracks):
        if math.isnan(track.item(-1)):
            (kept,) = np.nonzero(~np.isnan(track).all(axis=1))
            if not len(kept):
                raise ValueError(f"track {index}: all its values are missing")
            cut[index] = track[: kept[-1] + 1]
    return cut


def _check_layout(tracks: Sequence[Array], *, stacked: bool, order: int) -> None:
    """Question tracks of one length with no more frames than columns: they may well be (channels, T).

    One `stacked` array of that shape is refused. A list gets a warning, or is refused if it has too few frames for a
    model of this `order`.
    """
    frames, columns = tracks[0].shape
    if columns == 1 or frames > columns or any(len(track) != frames for track in tracks):
        return
    found = f"every track has only {frames} frames, of {columns} columns. {_REMEDY}"
    if stacked or frames <= order:
        raise ValueError(found)
    warnings.warn(found, stacklevel=4)
