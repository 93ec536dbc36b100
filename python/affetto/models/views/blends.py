"""Blends: several streams' means as one vector, so that one kernel hears how they go together.

A sum of kernels adds up what each stream says alone. In a blend, a minor key can mean one thing in slow music and
another in fast. A blend with a size keeps that many principal axes, which makes a model small and quick.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..._types import Array
from ...densities import Gaussians
from .specs import View

DAMPING = 0.03
"""An axis along which encoding moves a track as much as along the average axis is shrunk by √(1 + this)."""

_MOST_WINDOWS = 8192


class JoinedMeans:
    """Standardises the means of all the streams of some `views` in one step, which holds the GIL far less."""

    def __init__(self, views: Sequence[View], standardization: Mapping[str, Array]) -> None:
        widths = {stream: standardization[stream].shape[1] for view in views for stream in view.streams}
        ends = dict(zip(widths, np.cumsum(list(widths.values())), strict=True))
        self._streams = list(widths)
        self._mean, self._deviation = np.hstack([np.empty((2, 0), np.float32), *(standardization[s] for s in widths)])
        self.columns: dict[View, tuple[Array, Array]] = {}
        """For each view, its columns among all and their weights."""
        for view in views:
            weights = stream_weights(view, widths) if view.is_blend else {view.stream: 1}
            columns = np.concatenate([np.arange(ends[stream] - widths[stream], ends[stream]) for stream in weights])
            self.columns[view] = columns, np.array([*weights.values()], np.float32).repeat([widths[s] for s in weights])

    def join(self, frames: Mapping[str, Sequence[Array]]) -> Array:
        """(windows, all the columns), from each stream's (T, D) frames of each window."""
        if not self._streams:
            return np.empty((0, 0), np.float32)
        windows = zip(*(frames[stream] for stream in self._streams), strict=True)
        means = [part if len(part) == 1 else part.mean(axis=0, keepdims=True) for parts in windows for part in parts]
        return (np.concatenate(means, axis=1).reshape(-1, len(self._mean)) - self._mean) / self._deviation

    def of(self, view: View, joined: Array) -> Array:
        """A view's (windows, D) part of what `join` gave."""
        columns, weights = self.columns[view]
        return joined.take(columns, axis=1) * weights


def stream_weights(view: View, widths: Mapping[str, int]) -> dict[str, float]:
    """What a blend multiplies each stream's standardised means by, so that they count alike however wide they are."""
    return {stream: (count / widths[stream]) ** 0.5 for stream, count in Counter(view.streams).items()}


def projected(means: Array, axes: Array | None) -> Gaussians:
    """Gaussians of variance 1 at the (N, D) `means`, on the (size, D) `axes` if there are any."""
    means = np.asarray(means if axes is None else means.astype(np.float32, copy=False) @ axes.T, float)
    return Gaussians.unchecked(means, np.ones(means.shape))


def principal_axes(means: Array, size: int, changes: Array) -> Array:
    """The (size, D) axes along which the (N, D) `means` vary most, or all D if those are fewer.

    `changes`, (M, D), are what other encodings did to some tracks. The directions that they take are damped first.
    """
    damping = np.eye(means.shape[1])
    if changes.any():
        variances, directions = np.linalg.eigh(changes.T @ changes)
        damping = directions / np.sqrt(1 + DAMPING * variances.clip(0) / variances.mean()) @ directions.T
    sample = means[:: 1 + len(means) // _MOST_WINDOWS]
    sample = (sample - sample.mean(axis=0)) @ damping
    return (np.linalg.eigh(sample.T @ sample)[1].T[::-1][:size] @ damping).astype(np.float32)
