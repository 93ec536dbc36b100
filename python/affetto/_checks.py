"""Checks of arguments that several packages share."""

import math
import numbers

import numpy as np
from numpy.typing import ArrayLike

from ._names import names_of_columns
from ._types import Array


def whole_number(value: object, name: str, least: int = 1, most: int = 2**31 - 1) -> int:
    """`value` as an int in least..most."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def positive_number(value: object, name: str) -> float:
    """`value` as a finite float above 0."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def real_array(value: ArrayLike, name: str) -> Array:
    """`value` as an array of real numbers, without a copy if it is one."""
    if type(value) is not np.ndarray and np.any(getattr(value, "_mask", False)):
        raise ValueError(f"{name} must have no masked entries; fill or drop them")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def check_pairs(pairs: ArrayLike, n_tracks: int, name: str = "pairs") -> Array:
    """`pairs` as an (M, 2) array of indices below `n_tracks`, or a ValueError naming the row."""
    names = names_of_columns(pairs)
    pairs = real_array(pairs, name)
    if names is not None and [str(column).strip().lower() for column in names] == ["loser", "winner"]:
        pairs = pairs[:, ::-1]
    if pairs.size == 0:
        return np.empty((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"{name} must have shape (M, 2), winner and loser; got {pairs.shape}")
    if pairs.dtype.kind not in "iu":
        raise ValueError(f"{name} must hold integers, the indices of tracks; got {pairs.dtype}")
    if pairs.min() < 0 or pairs.max() >= n_tracks:
        row = ((pairs < 0) | (pairs >= n_tracks)).any(axis=1).argmax()
        raise ValueError(f"{name}, row {row}: {pairs[row].tolist()} names a track outside 0..{n_tracks - 1}")
    return np.ascontiguousarray(pairs, np.intp)


def require_tracks(valid: Array, fault: str, first: int = 0) -> None:
    """Raise, naming the first track with a false entry in `valid`, (N, ...). Tracks count from `first`."""
    if not valid.all():
        raise ValueError(f"track {first + np.unravel_index(np.argmin(valid), valid.shape)[0]}: {fault}")
