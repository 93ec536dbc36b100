"""A set of audio files, decoded once and described in every view that a run needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from ..._runtime import LOCAL, Runtime
from ..._runtime.resources import require_memory
from ..._runtime.threads import Result, parallel_map
from ..._types import Array, StrPath
from ...audio.each import each_checked_track
from ...audio.errors import AudioError
from .density_store import DensityStore
from .front_end import Frames, FrontEnd, TrackDensities
from .recipe import KernelRecipe, Window, window_layout

SAMPLE_TRACKS = 256
"""The tracks whose frames are held together, to learn the standardisation and the codebooks."""

_JOIN_CHUNK = 1024


class Corpus:
    """Decodes `paths`, or their `excerpts`, and fits the representations of `specs`.

    With `pooled` each track gets one density, not one a window. A fitted `front_end` takes the place of `specs`
    and `window`. `store` is a folder that keeps the densities for the next run. `copies` are other encodings of some
    tracks, each a track's index and a file, which the axes of a blend learn to ignore.

    Attributes
    ----------
    front_end : the fitted `FrontEnd`.
    kept : the indices of the usable paths.
    tracks : their densities.
    """

    def __init__(
        self,
        paths: Sequence[StrPath],
        specs: Iterable[str] = (),
        excerpts: Sequence[tuple[float, float] | None] | None = None,
        *,
        window: Window = None,
        pooled: bool = False,
        front_end: FrontEnd | None = None,
        store: StrPath | None = None,
        copies: Sequence[tuple[int, StrPath]] = (),
        runtime: Runtime = LOCAL,
    ) -> None:
        self._views = {spec: KernelRecipe.of(spec).views for spec in specs}
        views = tuple(dict.fromkeys(chain(*self._views.values())))
        self.front_end = front_end or FrontEnd(views, *window_layout(window, self._views), pooled=pooled)
        self._paths, self._excerpts, self._runtime = paths, excerpts or [None] * len(paths), runtime
        files = [*paths, *(path for _, path in copies)]
        parts = [*self._excerpts, *(self._excerpts[index] for index, _ in copies)]
        saved = None if store is None else DensityStore(store, self.front_end, files, parts)
        if saved and (found := saved.load()):
            self.front_end, self.tracks, causes = found
        else:
            self.tracks, causes = self._analyse(fit=front_end is None)
            if front_end is None and any(view.is_blend and view.size for view in views):
                self._reduce([(index, path) for index, path in copies if index not in causes], causes)
            if saved:
                saved.save(self.front_end, self.tracks, causes)
        self.kept = np.setdiff1d(np.arange(len(paths)), list(causes))
        for error in self._errors(causes):
            runtime.on_skip(error)

    @property
    def seconds(self) -> dict[str, float]:
        """For each SPEC, the time that fitting its densities took, summed over threads."""
        spent = self.tracks.seconds
        return {spec: sum(spent.get(view, 0.0) for view in views) for spec, views in self._views.items()}

    def _analyse(self, fit: bool) -> tuple[TrackDensities, dict[int, str]]:
        """The usable tracks' densities, and the cause for each index that has none."""
        count = len(self._paths)
        causes: dict[int, str] = {}
        sample: dict[int, Frames] = {}
        waiting = np.random.default_rng(0).permutation(count)
        while fit and len(waiting) and len(sample) < SAMPLE_TRACKS:
            drawn, waiting = np.split(waiting, [SAMPLE_TRACKS - len(sample)])
            for index, frames in self._map(self.front_end.read, drawn, causes):
                sample[index] = frames
                self._runtime.progress("audio", len(sample), count)
        if sample:
            self.front_end = self.front_end.fitted([sample[index] for index in sorted(sample)])
        first = sorted(sample)  # their frames are let go one by one, as they are described
        described = chain(
            zip(first, parallel_map(self.front_end.describe, map(sample.pop, first)), strict=True),
            self._map(self.front_end.analyse, np.sort(waiting), causes),
        )
        parts: list[TrackDensities] = []
        indices: list[int] = []
        for index, track in described:
            indices.append(index)
            parts.append(track)
            if len(indices) == min(count, SAMPLE_TRACKS):
                size = sum(batch.nbytes for part in parts for batch in part.densities.values()) / len(parts) * count
                require_memory(3 * size, f"describing {count:,} tracks", "use a smaller representation")
            if len(indices) % _JOIN_CHUNK == 0:  # many small arrays cost more than their data
                parts[-_JOIN_CHUNK:] = [TrackDensities.join(parts[-_JOIN_CHUNK:])]
            self._runtime.progress("audio", max(len(first), len(indices) + len(causes)), count)
        if not parts:
            raise ValueError("\n".join(["no usable audio was found", *map(str, self._errors(causes))]))
        joined, parts = TrackDensities.join(parts), []
        ordered = joined.take(np.argsort(indices))
        return TrackDensities(ordered.densities, ordered.counts, joined.seconds), causes

    def _reduce(self, copies: Sequence[tuple[int, StrPath]], causes: dict[int, str]) -> None:
        """Learn the axes of the blends, and put the tracks on them."""
        paths, excerpts = [path for _, path in copies], [self._excerpts[index] for index, _ in copies]
        described = dict(each_checked_track(self.front_end.analyse, paths, self._runtime, excerpts))
        kept = np.setdiff1d(np.arange(len(self._paths)), list(causes))
        originals = kept.searchsorted([copies[place][0] for place in described])
        others = TrackDensities.join([self.tracks.take(kept[:0]), *described.values()])
        self.front_end, self.tracks = self.front_end.reduced(self.tracks, originals, others)

    def _map(self, work: Callable[..., Result], indices: Array, causes: dict[int, str]) -> Iterator[tuple[int, Result]]:
        """Yield `work` of each of the tracks at `indices`, and note in `causes` why any fail."""
        errors: list[AudioError] = []
        paths, excerpts = ([column[i] for i in indices] for column in (self._paths, self._excerpts))
        failed = dict.fromkeys(indices.tolist())
        runtime = Runtime(self._runtime.client, on_skip=errors.append)
        for place, result in each_checked_track(work, paths, runtime, excerpts):
            del failed[indices[place]]
            yield int(indices[place]), result
        causes.update(zip(failed, (error.cause for error in errors), strict=True))

    def _errors(self, causes: dict[int, str]) -> list[AudioError]:
        distinct = dict.fromkeys((self._paths[index], causes[index]) for index in sorted(causes))
        return [AudioError(path, cause) for path, cause in distinct]
