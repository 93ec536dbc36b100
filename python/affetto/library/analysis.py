"""What a front end makes of a library's tracks: from the catalogue if it is there, and else from the audio."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from .._runtime import Runtime
from .._runtime.threads import Result
from .._types import Array, Excerpt
from ..audio.decode import ExcerptReader
from ..audio.each import attempt, each_track
from ..audio.errors import AudioError
from ..audio.seeking import can_seek
from ..densities import Autoregressions
from ..files.archive import digest
from ..kernels.gram import log_gram
from ..models.views.fits import fit_view
from ..models.views.front_end import Frames, FrontEnd, TrackDensities
from ..models.views.specs import View
from .catalogue import DENSITIES, SOUNDS, Catalogue
from .packing import pack, unpack
from .tracks import Track

_ORDER = 10
_SOUND = View("mfcc", "dar", _ORDER)
_CHUNK = 256


def track_densities(
    front_end: FrontEnd, tracks: Sequence[Track], catalogue: Catalogue, runtime: Runtime
) -> Iterator[tuple[Track, TrackDensities]]:
    """Yield each usable track with its densities. Those from the catalogue come first."""
    maker, listener, new = digest(front_end.content()), sound_maker(front_end), []
    for first in range(0, len(tracks), _CHUNK):
        kept = catalogue.get(DENSITIES, maker, tracks[first : first + _CHUNK])
        for done, track in enumerate(tracks[first : first + _CHUNK], first + 1):
            if track.key in kept:
                yield track, unpack(kept[track.key], front_end)
                runtime.progress("scores", done, len(tracks))
            else:
                new.append(track)
    read = replace(front_end, views=(*front_end.views, _SOUND)) if catalogue.is_stored else front_end
    work = partial(_analyse, front_end, catalogue.is_stored)
    for track, (densities, packed, sound) in _each(work, read, new, runtime):
        for shelf, by, data in (DENSITIES, maker, packed), (SOUNDS, listener, sound):
            if data:
                catalogue.put(shelf, by, track, data)
        yield track, densities


def sound_maker(front_end: FrontEnd) -> str:
    """What a track's sound depends on: only where its windows lie, so that most models share it."""
    return digest(front_end.only(()).content())


class Sounds:
    """The tracks' timbres. Each is a DAR of the MFCCs of all the windows that `front_end` cuts from the track."""

    def __init__(self, front_end: FrontEnd, catalogue: Catalogue, runtime: Runtime) -> None:
        self._front_end, self._maker = replace(front_end, views=(_SOUND,)), sound_maker(front_end)
        self._catalogue, self._runtime = catalogue, runtime
        self._found: dict[str, bytes] = {}

    def distances(self, song: Track, tracks: Sequence[Track]) -> Array:
        """From the song to each track, as sqrt(−log k). It is infinite if either can no longer be read."""
        self._fetch([song, *tracks])
        usable = np.array([track.key in self._found for track in tracks], bool) & (song.key in self._found)
        distances = np.full(len(tracks), np.inf)
        if usable.any():
            data = b"".join(self._found[track.key] for track in (song, *compress(tracks, usable)))
            rows = np.frombuffer(data, "<f4").reshape(1 + usable.sum(), _ORDER + 2, -1)
            batch = Autoregressions.unchecked(rows[:, 0].astype(float), rows[:, 1:].astype(float))
            distances[usable] = np.sqrt(np.maximum(-log_gram(batch[:1], batch[1:])[0], 0))
        return distances

    def _fetch(self, tracks: Sequence[Track]) -> None:
        self._found |= self._catalogue.get(SOUNDS, self._maker, [t for t in tracks if t.key not in self._found])
        if new := [track for track in tracks if track.key not in self._found]:
            for track, sound in _each(_sound, self._front_end, new, self._runtime):
                self._found[track.key] = sound
                self._catalogue.put(SOUNDS, self._maker, track, sound)


def _each(
    work: Callable[[Frames], Result], front_end: FrontEnd, tracks: Sequence[Track], runtime: Runtime
) -> Iterator[tuple[Track, Result]]:
    """Yield each usable track with the `work` on its frames. The tracks of a file that is read through are one job."""
    jobs: list[list[Track]] = []
    for path, group in groupby(tracks, attrgetter("path")):
        parts = list(group)
        is_one_job = len(parts) == 1 or not (front_end.seek and can_seek(path))
        jobs += [parts] if is_one_job else [[part] for part in parts]
    paths, excerpts = [job[0].path for job in jobs], [[track.excerpt for track in job] for job in jobs]
    for index, results in each_track(partial(_do_job, work, front_end), paths, runtime, excerpts):
        for track, result in zip(jobs[index], results, strict=True):
            if isinstance(result, AudioError):
                place = "the track at {}:{:02}: ".format(*divmod(int(track.cue.start), 60)) if track.cue else ""
                runtime.on_skip(AudioError(track.path, place + result.cause))
            else:
                yield track, result


def _do_job(
    work: Callable[[Frames], Result], front_end: FrontEnd, path: Path, excerpts: Sequence[Excerpt | None]
) -> list[Result | AudioError]:
    reader = ExcerptReader(path) if len(excerpts) > 1 else None
    results: dict[Excerpt | None, Result | AudioError] = {}
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt or ()):
        results[excerpt] = attempt(lambda excerpt: work(front_end.read(path, excerpt, reader)), (excerpt,))
    return [results[excerpt] for excerpt in excerpts]


def _analyse(front_end: FrontEnd, keep: bool, frames: Frames) -> tuple[TrackDensities, bytes | None, bytes | None]:
    """A track's densities; and to `keep` in the catalogue, those packed and its sound."""
    densities = front_end.describe(frames)
    return (densities, pack(densities), _sound(frames)) if keep else (densities, None, None)


def _sound(frames: Frames) -> bytes:
    fitted = fit_view(_SOUND, [np.concatenate(frames[_SOUND.stream])], None)
    return b"".join(array.astype("<f4").tobytes() for array in fitted.arrays)
