"""The tracks of a study. They are analysed in the background while people listen."""

import hashlib
import io
import math
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import soundfile
from werkzeug.exceptions import NotFound

from ..._runtime import Runtime
from ..._types import Array, StrPath
from ...audio.each import in_batches
from ...audio.errors import AudioError
from ...audio.loudness import Loudness
from ...audio.names import index_folder, loose_name
from ...library.catalogue import EXCERPTS, Catalogue
from ...models.views.front_end import TrackDensities
from ..answer import as_stored
from ..excerpts import choose_start, excerpt_wav, original_wav
from .guide import Guide
from .study import ORIGINAL, StudyDesign

_FIRST_BATCH = 4
_BATCH_SECONDS = 1.0
_KEPT = 1 << 29  # bytes of a study's audio: 200 files of 15 s from a CD


@dataclass(frozen=True)
class Stimulus:
    """A track as the listening page presents it."""

    id: str
    """It depends only on the name, the excerpts and the dimension, so an open page still works after a restart."""
    name: str
    """Its path under the folder, as the table has it."""
    path: Path

    @cached_property
    def loose_name(self) -> str:
        """Its name in a form that does not depend on how the system spells accents."""
        return loose_name(self.name)


class Stimuli:
    """The audio files under `folder`. `analyse` makes them ready one after another.

    `on_skip` is called with an `AudioError` for each file that is left out.
    """

    def __init__(self, folder: StrPath, study: StudyDesign, on_skip: Callable[[AudioError], None]) -> None:
        self.folder, self._study, self._on_skip = Path(folder), study, on_skip
        self.left_out = 0
        self.tracks = {track.id: track for track in self._listed()}
        self._require_two()
        self._lock = threading.Lock()
        self._ready: list[Stimulus] = []
        self._starts: dict[str, int] = {}
        self._durations: dict[str, float] = {}
        self._kept: dict[str, bytes] = {}
        self._room = _KEPT if study.file else 0
        self._values = np.empty((0, 0), np.float32)
        self._guide: Guide | None = None
        self._pending = len(self.tracks)

    def snapshot(self) -> "Snapshot":
        with self._lock:
            return Snapshot(self._ready, self._values[: len(self._ready)], self._guide, self._pending)

    def start(self, track: Stimulus) -> int:
        """Where its excerpt begins, in seconds."""
        if self._study.sound == ORIGINAL:
            return 0
        if track.id not in self._starts:
            self._starts[track.id] = choose_start(track.path, self._study.start, self._study.seconds)
        return self._starts[track.id]

    def find(self, track_id: object) -> Stimulus:
        """The track that a page means."""
        if track := self.tracks.get(str(track_id)):
            return track
        raise NotFound("This track is not part of the study now. Reload the page.")

    def wav(self, track: Stimulus) -> bytes:
        """Its excerpt as it is played. Raises `AudioError` if that cannot be read, or is silent."""
        if track.id in self._kept:
            return self._kept[track.id]
        if self._study.sound == ORIGINAL:
            data = original_wav(track.path, self._study.longest)
        else:
            data = excerpt_wav(track.path, self.start(track), self._study.seconds)
        samples, rate = soundfile.read(io.BytesIO(data), dtype="float32")
        loudness = Loudness()
        loudness.add(samples.ravel())
        if loudness.is_silent():
            raise AudioError(track.path, "is silent")
        self._durations[track.id] = math.ceil(1000 * len(samples) / rate) / 1000
        if len(data) <= self._room:
            self._kept[track.id] = data
            self._room -= len(data)
        return data

    def duration(self, track: Stimulus) -> float:
        """The length of its excerpt in seconds, which is less than the study asks for if the track is short."""
        if track.id not in self._durations:
            self.wav(track)
        return self._durations[track.id]

    def leave_out(self, track: Stimulus, error: AudioError) -> None:
        if self.tracks.pop(track.id, None):
            self._skip(error)

    def analyse(self, guide: Guide, first: Collection[str] = ()) -> None:
        """Analyse every excerpt. Cached ones come first, then those named in `first`, then the rest at random."""
        self._guide = guide
        self._values = np.empty((len(self.tracks), guide.width), np.float32)
        with Catalogue(True) as catalogue:
            self._analyse(guide, first, catalogue)
        self._require_two()

    def _analyse(self, guide: Guide, first: Collection[str], catalogue: Catalogue) -> None:
        maker, tracks = f"{guide.identity} {self._study.start} {self._study.seconds}", list(self.tracks.values())
        files = catalogue.known([track.path for track in tracks])
        kept = catalogue.get(EXCERPTS, maker, files.values())
        known = {path: np.frombuffer(kept[file.key]) for path, file in files.items() if file.key in kept}
        self._add({track: known[track.path] for track in tracks if track.path in known})
        shuffled = [tracks[i] for i in np.random.default_rng().permutation(len(tracks))]
        unknown = sorted((track for track in shuffled if track.path not in known), key=lambda t: t.name not in first)
        described = self._described(guide, unknown)
        first_batch = in_batches(islice(described, 0 if self._ready else _FIRST_BATCH), _FIRST_BATCH, _BATCH_SECONDS)
        for batch in chain(first_batch, in_batches(described, len(unknown), _BATCH_SECONDS)):
            values = guide.measure(TrackDensities.join(list(batch.values())))
            records = {track: np.append(self.start(track), row) for track, row in zip(batch, values, strict=True)}
            self._add(records)
            by_path = {track.path: record for track, record in records.items()}
            for file in catalogue.identify(list(by_path), Runtime(on_skip=lambda _: None)):
                catalogue.put(EXCERPTS, maker, file, by_path[file.path].astype(float).tobytes())

    def _described(self, guide: Guide, tracks: list[Stimulus]) -> Iterator[tuple[Stimulus, TrackDensities]]:
        for track in tracks:
            try:
                yield track, guide.describe(track.path, (self.start(track), self._study.seconds))
            except AudioError as error:
                self.leave_out(track, error)
                self._pending -= 1

    def _add(self, records: dict[Stimulus, Array]) -> None:
        """Each record is the excerpt's start followed by the guide's values."""
        for row, (track, record) in enumerate(records.items(), len(self._ready)):
            self._starts[track.id], self._values[row] = int(record[0]), record[1:]
        with self._lock:
            self._ready = [*self._ready, *records]
            self._pending -= len(records)

    def _listed(self) -> Iterator[Stimulus]:
        index, problems = index_folder(self.folder)
        for problem in problems:
            self._skip(problem)
        for i, path in enumerate(index.paths):
            exact = "/".join(path.parts[len(self.folder.parts) :])
            name = as_stored(exact)
            if name != exact and index.fits(name) != [i]:
                self._skip(AudioError(path, "a table cannot tell its name from others; rename it"))
                continue
            key = f"{self._study.start} {self._study.seconds} {self._study.questions[0].dimension!r} {name}"
            yield Stimulus(hashlib.sha256(key.encode()).hexdigest()[:20], name, path)

    def _skip(self, error: AudioError) -> None:
        self.left_out += 1
        self._on_skip(error)

    def _require_two(self) -> None:
        if len(self.tracks) < 2:
            raise ValueError(f"{self.folder}: the page needs at least 2 usable tracks, and it has {len(self.tracks)}")


@dataclass(frozen=True)
class Snapshot:
    """The tracks that are ready at one moment, their values from `guide`, and how many are still to come."""

    tracks: list[Stimulus]
    values: Array
    guide: Guide | None
    pending: int
