"""Blends: several streams' means as one vector, so that one kernel hears how they go together.

A sum of kernels adds up what each stream says alone. In a blend, a minor key can mean one thing in slow music and
another in fast. A blend with a size keeps that many principal axes, which makes a model small and quick.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from ..._types import Array
from ...densities import Gaussians
from .specs import View

DAMPING = 0.03
"""An axis along which encoding moves a track as much as along the average axis is shrunk by √(1 + this)."""

_MOST_WINDOWS = 8192


def blend(view: View, means: Mapping[str, Array], axes: Array | None) -> Gaussians:
    """Join each stream's standardised `means`, (windows, D). The streams count alike, however wide they are."""
    parts = [means[stream] * (count / means[stream].shape[1]) ** 0.5 for stream, count in Counter(view.streams).items()]
    return projected(np.hstack(parts), axes)


def projected(means: Array, axes: Array | None) -> Gaussians:
    """Gaussians of variance 1 at the (N, D) `means`, on the (size, D) `axes` if there are any."""
    means = np.asarray(means if axes is None else means.astype(np.float32, copy=False) @ axes.T, float)
    return Gaussians.unchecked(means, np.ones_like(means))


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
