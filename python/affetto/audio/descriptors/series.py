"""A descriptor over time, and its mean and deviation over windows."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._runtime.native import core
from ..._types import Array


class Series(NamedTuple):
    """`values`, (T,) or (T, D), at the increasing `times` (T,): the frames' centres, in seconds."""

    times: Array
    values: Array


def window_statistics(series: Mapping[str, Series], starts: ArrayLike, lengths: ArrayLike) -> dict[str, Array]:
    """Give the mean and standard deviation of each series over each window. Long windows cost no more than short ones.

    Parameters
    ----------
    series
        What `descriptors` returns.
    starts, lengths
        In seconds: (W,) starts, and one length or (W,). A window holds the frames whose centres lie in it.

    Returns
    -------
    dict
        `NAME_mean` and `NAME_std` for each series, (W,) or (W, D). The deviation divides by n − 1.
        The mean of no frames is 0, and so is the deviation of fewer than two.

    Examples
    --------
    >>> series = affetto.descriptors(affetto.load("song.wav"), "mfcc")
    >>> affetto.window_statistics(series, starts=[0, 0.5, 1], lengths=1.0)["mfcc_mean"].shape
    (3, 13)
    """
    starts, lengths = np.asarray(starts, float), np.asarray(lengths, float)
    if starts.ndim != 1 or not np.isfinite(starts).all():
        raise ValueError("starts must be a one-dimensional array of finite times")
    if lengths.shape not in ((), starts.shape) or not (lengths > 0).all():
        raise ValueError("lengths must be positive: one for all windows, or one for each")
    statistics, edges = {}, np.array([starts, starts + lengths])
    for name, (times, values) in series.items():
        first, last = np.searchsorted(times, edges)
        statistics[f"{name}_mean"], statistics[f"{name}_std"] = range_moments(values, first, last)
    return statistics


def range_moments(values: Array, first: Array, last: Array) -> tuple[Array, Array]:
    """Mean and deviation of each `values[first[i]:last[i]]`, from running sums."""
    columns = np.ascontiguousarray(values, float).reshape(len(values), math.prod(values.shape[1:])).T
    mean, deviation = core.range_moments(columns, first, last)
    return mean.T.reshape(len(first), *values.shape[1:]), deviation.T.reshape(len(first), *values.shape[1:])
