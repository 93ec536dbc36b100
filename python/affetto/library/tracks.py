"""The tracks of a library, and the table of their scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._types import Array, Excerpt
from ..files.table import Table

_TO_THE_END = 1e8  # seconds
_SHOWN = ("artist", "title", "album", "duration")  # the tags that a table has


class Tags(NamedTuple):
    """What a track says about itself. A tag that it lacks is empty or None, and an unknown duration is NaN."""

    artist: str = ""
    title: str = ""
    album: str = ""
    duration: float = math.nan
    genre: str = ""
    """As in the file, where one field may hold several."""
    year: int | None = None
    bpm: float | None = None

    def filled(self, other: "Tags") -> "Tags":
        """With the `other` tags in place of those that are missing, but for the duration."""
        return Tags._make(own or given for own, given in zip(self, other, strict=True))._replace(duration=self.duration)

    def label(self, name: str) -> str:
        """The artist and the title, with `name` for a title that is missing."""
        return " - ".join(filter(None, (self.artist, self.title or name)))


class Cue(NamedTuple):
    """One of several tracks in a file. The times are in seconds, and the file's last track has no `end`."""

    start: float
    end: float | None
    tags: Tags = Tags()


class Track(NamedTuple):
    """A file, or the part of it that a cue sheet marks."""

    path: Path
    tags: Tags
    key: str
    """The fingerprint of its audio, which moving and retagging do not change."""
    state: str
    """The `file_state` in which the file had that audio."""
    cue: Cue | None = None
    damage: str = ""
    """Why only a part of the file could be read, if that is so."""
    cue_sheet: str = ""
    """The text of a cue sheet in the file's tags."""

    @property
    def name(self) -> str:
        """The file's name without its extension; and for a part of the file, its start."""
        return self.path.stem + (" @{}:{:02}".format(*divmod(round(self.cue.start), 60)) if self.cue else "")

    @property
    def label(self) -> str:
        """The text that people know it by."""
        return self.tags.label(self.name)

    @property
    def excerpt(self) -> Excerpt | None:
        """The start and the duration of its part of the file, as `FrontEnd.read` takes them."""
        return self.cue and (self.cue.start, (self.cue.end or _TO_THE_END) - self.cue.start)

    def part(self, cue: Cue) -> "Track":
        """The track that `cue` marks in this file. If that is the whole file, it only fills in missing tags."""
        if not (cue.start or cue.end):
            return self._replace(tags=self.tags.filled(cue.tags))
        duration = round((cue.end or self.tags.duration) - cue.start, 3)
        tags = cue.tags._replace(duration=duration).filled(self.tags._replace(title="", bpm=None))
        return self._replace(tags=tags, key=f"{self.key} {cue.start:.3f} {cue.end or 0:.3f}", cue=cue)


@dataclass(frozen=True)
class Library:
    """Some tracks, and their table of scores with a row for each."""

    tracks: list[Track]
    table: Table
    unshown: dict[str, Array] = field(default_factory=dict)
    """What a scan finds besides, with a row for each track: its `style`, and with mood words its `peak` of arousal."""

    def take(self, rows: Sequence[int] | Array, **added: Array) -> "Library":
        """Only these rows, in this order. The `added` columns go before the tags."""
        rows = np.asarray(rows, int)
        columns = {name: column[rows] for name, column in self.table.items()}
        tags = {name: columns.pop(name) for name in _SHOWN}
        unshown = {name: values[rows] for name, values in self.unshown.items()}
        return Library([self.tracks[row] for row in rows], Table(columns | added | tags, self.table.skipped), unshown)

    def __add__(self, other: "Library") -> "Library":
        """Followed by the tracks of another scan with the same model."""
        columns = {name: np.concatenate([column, other.table[name]]) for name, column in self.table.items()}
        unshown = {name: np.concatenate([values, other.unshown[name]]) for name, values in self.unshown.items()}
        return Library(self.tracks + other.tracks, Table(columns, self.table.skipped), unshown)


def track_table(tracks: Sequence[Track], columns: dict[str, Array]) -> dict[str, Array]:
    """The tracks' names and paths, then `columns`, and then the tags."""
    names = {"track": [track.name for track in tracks], "path": [str(track.path) for track in tracks]}
    tags = {
        name: column for name, column in tag_columns([track.tags for track in tracks]).items() if name not in columns
    }
    return {name: np.array(values, str) for name, values in names.items()} | columns | tags


def file_columns(files: Sequence[Path], dtype: type = str) -> dict[str, Array]:
    """The columns `track` and `path`, for whole files."""
    return {"track": np.array([file.stem for file in files], dtype), "path": np.array(list(map(str, files)), dtype)}


def tag_columns(tags: Sequence[Tags]) -> dict[str, Array]:
    """The text is held as objects, since an array of strings gives every row the room of the longest."""
    columns = {name: np.array(list(map(attrgetter(name), tags)), object) for name in _SHOWN}
    return columns | {"duration": columns["duration"].astype(float)}
