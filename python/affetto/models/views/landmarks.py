"""Landmarks: the training windows that every other window is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..._checks import whole_number
from ..._runtime.threads import stop_if_abandoned
from ..._types import Array
from ...densities import Batch, batch_from_content
from ...kernels.gram import log_gram
from ...kernels.nystrom import LANDMARKS
from ...kernels.settings import KernelSettings
from ...kernels.shaping import shape
from .front_end import TrackDensities
from .specs import USUAL, View, unusual

EXACT_LIMIT = 2048
"""Up to this many training windows, all are landmarks and the kernel is exact."""


@dataclass(frozen=True)
class ShapedKernel:
    """One kernel of a sum: exp(−(δ / scale)^power) on a view."""

    view: View
    scale: float
    power: float
    settings: KernelSettings = USUAL


@dataclass(frozen=True)
class Landmarks:
    """L windows' densities in each view, and the V kernels on them."""

    densities: dict[View, Batch]
    terms: list[ShapedKernel]

    def __len__(self) -> int:
        return len(next(iter(self.densities.values())))

    def rows(self, tracks: TrackDensities) -> Iterator[tuple[int, Array]]:
        """Yield the number of each term with its float32 (windows, L) kernel rows."""
        for view in self.densities:
            terms = [(v, term) for v, term in enumerate(self.terms) if term.view == view]
            for settings in dict.fromkeys(term.settings for _, term in terms):
                values = self._log_kernel(view, settings, tracks.densities[view]).astype(np.float32)
                yield from ((v, shape(values, t.scale, t.power)) for v, t in terms if t.settings == settings)

    def _log_kernel(self, view: View, settings: KernelSettings, windows: Batch) -> Array:
        if view.family == "mean":
            return mean_log_gram(windows, self.densities[view], self._offsets[view])
        return log_gram(windows, self.densities[view], **unusual(settings), progress=stop_if_abandoned)

    @cached_property
    def _offsets(self) -> dict[View, Array]:
        return {view: _mean_offsets(batch) for view, batch in self.densities.items() if view.family == "mean"}

    def track_rows(self, mixes: Array, tracks: TrackDensities) -> Array:
        """(M, N, L): the tracks' mean kernel rows, for each of the (M, V) `mixes` of the terms."""
        total = np.zeros((len(mixes), len(tracks), len(self)), np.float32)
        for v, rows in self.rows(tracks):
            for mix in np.flatnonzero(mixes[:, v]):
                total[mix] += np.float32(mixes[mix, v]) * tracks.track_means(rows)
        return total

    def take(self, windows: Array) -> "Landmarks":
        """Only the landmarks at these indices."""
        return Landmarks({view: batch[windows] for view, batch in self.densities.items()}, self.terms)

    def as_tracks(self) -> TrackDensities:
        """Each landmark as a track of one window."""
        return TrackDensities(self.densities, np.ones(len(self), int))

    def only(self, used: Array) -> "Landmarks":
        """With just the terms of the mask `used`."""
        terms = [term for term, keep in zip(self.terms, used, strict=True) if keep]
        return Landmarks({term.view: self.densities[term.view] for term in terms}, terms)

    def content(self, views: Sequence[View]) -> dict[str, Any]:
        """Densities follow the order of `views`. An array that all landmarks share is stored once."""

        def stored(array: Array) -> Array:
            return (array[:1] if (array == array[:1]).all() else array).astype(np.float32)

        batches = [self.densities[view] for view in views]
        return {
            "count": len(self),
            "densities": [dict(zip(batch.axes, map(stored, batch.arrays), strict=True)) for batch in batches],
            "terms": [
                {"view": views.index(t.view), "scale": t.scale, "power": t.power, **unusual(t.settings)}
                for t in self.terms
            ],
        }

    @classmethod
    def from_content(cls, content: Mapping[str, Any], views: Sequence[View]) -> Self:
        def restored(array: Array) -> Array:
            return np.broadcast_to(array.astype(float), (content["count"], *array.shape[1:]))

        def term(view: int, scale: float, power: float, **settings: Any) -> ShapedKernel:
            return ShapedKernel(views[view], float(scale), float(power), KernelSettings(**settings))

        batches = [batch_from_content({k: restored(a) for k, a in arrays.items()}) for arrays in content["densities"]]
        batches = [batch.unchecked(*batch.arrays, fresh=True) for batch in batches]  # so that they are prepared once
        terms = [term(**each) for each in content["terms"]]
        if not terms or not all(term.scale > 0 and term.power > 0 for term in terms):
            raise ValueError("its kernels are out of range")
        return cls(dict(zip(views, batches, strict=True)), terms)


def _mean_offsets(means: Batch) -> Array:
    return np.vecdot(means.arrays[0], means.arrays[0]) / 8


def mean_log_gram(windows: Batch, landmarks: Batch, offsets: Array | None = None) -> Array:
    """`log_gram` of means. Their unit variance leaves −|a − b|² / 8: one matrix product, several times faster."""
    a, b = windows.arrays[0], landmarks.arrays[0]
    values = (a / 4) @ b.T
    values -= _mean_offsets(windows)[:, None]
    values -= _mean_offsets(landmarks) if offsets is None else offsets
    return values


def landmark_count(windows: int, asked: int | None) -> int:
    """How many of the training windows to keep, unless a number is `asked` for."""
    if asked is None:
        return windows if windows <= EXACT_LIMIT else LANDMARKS
    return whole_number(asked, "the number of landmarks")


def as_saved(batch: Batch) -> Batch:
    """Rounded as in a model file, so that a model scores the same before and after it is saved."""
    return batch.unchecked(*(array.astype(np.float32).astype(float) for array in batch.arrays), fresh=True)
