"""From audio files to densities: windows, streams, standardisation and a representation for each view."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any, Self

import numpy as np

from ..._types import Array, Excerpt, StrPath
from ...audio.decode import RATE, ExcerptReader
from ...audio.streams import SUMMARIES, extract_each
from ...audio.windows import track_windows
from ...densities import Batch, concatenate
from ...files.codec import from_content, to_content
from ...representations.codebook import fit_codebook
from ...representations.frames import lagged_moments
from .blends import JoinedMeans, principal_axes, projected
from .fits import QUANTIZED, fit_view
from .recipe import KernelRecipe
from .specs import View

Frames = dict[str, list[Array]]
"""One track's frames: for each stream, a (T, D) array a window."""


@dataclass(frozen=True)
class TrackDensities:
    """The densities of some tracks: in each view, one for each window, track after track."""

    densities: dict[View, Batch]
    counts: Array
    """(N,): each track's number of windows."""
    seconds: dict[View, float] = field(default_factory=dict)
    """The time that fitting each view took, summed over threads."""

    @staticmethod
    def join(parts: Sequence["TrackDensities"]) -> "TrackDensities":
        if len(parts) == 1:
            return parts[0]
        views = parts[0].densities
        return TrackDensities(
            {view: concatenate(part.densities[view] for part in parts) for view in views},
            np.concatenate([part.counts for part in parts]),
            {view: sum(part.seconds.get(view, 0.0) for part in parts) for view in views},
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def track_of_window(self) -> Array:
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def summaries(self) -> Array:
        """(windows, F): the standardised means of each window, in all the views that are nothing but a mean."""
        return np.hstack([batch.arrays[0] for view, batch in self.densities.items() if view.family == "mean"])

    def take(self, tracks: Array) -> "TrackDensities":
        """Only `tracks`, an index array, in its order."""
        counts, starts = self.counts[tracks], (self.counts.cumsum() - self.counts)[tracks]
        windows = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        return TrackDensities({view: batch[windows] for view, batch in self.densities.items()}, counts)

    def chunks(self, size: int) -> Iterator["TrackDensities"]:
        """Runs of whole tracks with about `size` windows, without a copy."""
        ends = np.concatenate([[0], self.counts.cumsum()])
        step = max(1, size * len(self) // max(1, int(ends[-1])))
        for first in range(0, len(self), step):
            tracks = slice(first, min(first + step, len(self)))
            windows = slice(ends[tracks.start], ends[tracks.stop])
            yield TrackDensities({v: batch[windows] for v, batch in self.densities.items()}, self.counts[tracks])

    def track_means(self, values: Array) -> Array:
        """The mean over each track's windows of `values`, which has a row for each window."""
        if len(values) == len(self):
            return values
        sums = np.add.reduceat(values, self.counts.cumsum() - self.counts)
        return (sums.T / self.counts.astype(values.dtype)).T


@dataclass(frozen=True)
class FrontEnd:
    """Everything before the kernel. `read` works at once; `describe` needs what `fitted` learns."""

    views: tuple[View, ...]
    window_seconds: float = 10.0
    max_windows: int = 8
    pooled: bool = False
    """Whether a track's windows are joined, to give it one density."""
    seek: bool = True
    """Whether only the windows of a long track are decoded. Its level is then theirs, not the whole track's."""
    standardization: Mapping[str, Array] = field(default_factory=dict)
    """For each stream, (2, D): the mean and deviation of its columns."""
    codebooks: Mapping[View, Array] = field(default_factory=dict)
    """(size, D) for each view of codewords."""
    axes: Mapping[View, Array] = field(default_factory=dict)
    """(size, D) for each blend that has a size."""

    @cached_property
    def streams(self) -> list[str]:
        return list(dict.fromkeys(stream for view in self.views for stream in view.streams))

    @property
    def _reducible(self) -> list[View]:
        return [view for view in self.views if view.is_blend and view.size]

    def width(self, view: View) -> int:
        """The number of columns in a view's frames, or in a blend's means."""
        columns = self._columns(view)
        return min(view.size or columns, columns) if view.is_blend else columns

    def _columns(self, view: View) -> int:
        return sum(self.standardization[stream].shape[1] for stream in set(view.streams))

    def read(self, path: StrPath, excerpt: Excerpt | None = None, reader: ExcerptReader | None = None) -> Frames:
        """The frames of a file, or of its `excerpt`: a start and a duration. Raises `AudioError` if there are none.

        The excerpts of a file that is read through can share a `reader`.
        """
        windows = track_windows(path, self.window_seconds, self.max_windows, excerpt, seek=self.seek, reader=reader)
        return self.frames(windows)

    def frames(self, windows: Sequence[Array]) -> Frames:
        frames = extract_each(windows, self.streams)
        return {stream: [np.concatenate(parts)] for stream, parts in frames.items()} if self.pooled else frames

    def fitted(self, sample: Sequence[Frames]) -> Self:
        """With the standardisation and codebooks learned from the frames of `sample`."""
        windows = {stream: [window for frames in sample for window in frames[stream]] for stream in self.streams}
        standardization = {stream: _mean_and_deviation(arrays) for stream, arrays in windows.items()}

        def learn(key: tuple[str, int]) -> Array:
            mean, deviation = standardization[key[0]]
            return fit_codebook([(window - mean) / deviation for window in windows[key[0]]], key[1])

        wanted = {view: (view.stream, view.size or 1) for view in self.views if view.family in QUANTIZED}
        learned = {key: learn(key) for key in set(wanted.values())}
        return replace(self, standardization=standardization, codebooks={v: learned[key] for v, key in wanted.items()})

    def reduced(self, tracks: TrackDensities, originals: Array, copies: TrackDensities) -> tuple[Self, TrackDensities]:
        """With the axes of its blends learned from the `tracks` that it described, and those tracks on the axes.

        `copies` are other encodings of the tracks at the indices `originals`.
        """
        axes, densities = {}, dict(tracks.densities)
        for view in self._reducible:
            means, other = tracks.densities[view].arrays[0], copies.densities[view].arrays[0]
            changes = copies.track_means(other) - tracks.track_means(means)[originals]
            axes[view] = principal_axes(means, self.width(view), changes)
            densities[view] = projected(means, axes[view])
        return replace(self, axes=axes), replace(tracks, densities=densities)

    def describe(self, frames: Frames) -> TrackDensities:
        """One track's densities."""
        count = len(frames[self.streams[0]])
        joined = self._means.join(frames)
        densities: dict[View, Batch] = {}
        seconds = {}
        windows: Frames = {}
        for view in self.views:
            started = perf_counter()
            if view in self._means.columns:
                densities[view] = projected(self._means.of(view, joined), self.axes.get(view))
            else:
                if view.stream not in windows:
                    mean, deviation = self.standardization[view.stream]
                    windows[view.stream] = [(window - mean) / deviation for window in frames[view.stream]]
                densities[view] = fit_view(view, windows[view.stream], self.codebooks.get(view))
            seconds[view] = perf_counter() - started
        return TrackDensities(densities, np.array([count]), seconds)

    @cached_property
    def _means(self) -> JoinedMeans:
        """For blends, and for the means of streams that have one frame and so need no fit."""
        single = [view for view in self.views if view.family == "mean" and view.stream in SUMMARIES and not self.pooled]
        return JoinedMeans([*single, *(view for view in self.views if view.is_blend)], self.standardization)

    def analyse(self, path: StrPath, excerpt: Excerpt | None = None) -> TrackDensities:
        return self.describe(self.read(path, excerpt))

    def only(self, views: Iterable[View]) -> Self:
        """The same front end for some of its views."""
        views = tuple(dict.fromkeys(views))
        return replace(
            self,
            views=views,
            standardization={stream: self.standardization[stream] for view in views for stream in view.streams},
            codebooks={view: self.codebooks[view] for view in views if view in self.codebooks},
            axes={view: self.axes[view] for view in views if view in self.axes},
        )

    def content(self) -> dict[str, Any]:
        return {
            "rate": RATE,
            "window_seconds": self.window_seconds,
            "max_windows": self.max_windows,
            "pooled": self.pooled,
            **({"seek": True} if self.seek else {}),
            "standardization": dict(self.standardization),
            "views": [to_content(v) | {"codebook": self.codebooks.get(v, self.axes.get(v))} for v in self.views],
        }

    @classmethod
    def from_content(cls, content: Mapping[str, Any]) -> Self:
        views = {from_content(View, v): v["codebook"] for v in content["views"]}
        seconds, limit = float(content["window_seconds"]), int(content["max_windows"])
        if content["rate"] != RATE or not (1 <= seconds <= 600 and 1 <= limit <= 1024):
            raise ValueError("its rate or windows are out of range")
        standardization = {stream: content["standardization"][stream] for view in views for stream in view.streams}
        codebooks = {view: views[view] for view in views if view.family in QUANTIZED}
        axes = {view: views[view] for view in views if view.is_blend and view.size}
        pooled, seek = bool(content["pooled"]), bool(content.get("seek"))
        front_end = cls(tuple(views), seconds, limit, pooled, seek, standardization, codebooks, axes)
        for view, stored in views.items():
            shape = front_end.width(view) if view.is_blend else view.size, front_end._columns(view)
            if (
                KernelRecipe.of(str(view)).views != [view]
                or (view in codebooks | axes and stored.shape != shape)
                or any(deviation.min() <= 0 for _, deviation in [standardization[stream] for stream in view.streams])
            ):
                raise ValueError(f"its view {view} is inconsistent")
        return front_end


def _mean_and_deviation(windows: Sequence[Array]) -> Array:
    """Of each column, with every window counting alike. A constant column gets the deviation 1."""
    means, variances = lagged_moments(windows, windows[0].shape[1])
    mean, deviation = means.mean(0), np.sqrt(variances[:, 0].mean(0) + means.var(0))
    return np.array([mean, np.where(deviation > 1e-5 * abs(mean) + 1e-12, deviation, 1)], np.float32)
