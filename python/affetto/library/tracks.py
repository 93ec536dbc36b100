"""The tracks of a library, and the table of their scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._types import Array, Excerpt
from ..files.table import Table

_TO_THE_END = 1e8  # seconds


class Tags(NamedTuple):
    """What a track says about itself. A tag that it lacks is empty, and an unknown duration is NaN."""

    artist: str = ""
    title: str = ""
    album: str = ""
    duration: float = math.nan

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
            artist, title, album = (own or given for own, given in zip(self.tags[:3], cue.tags[:3], strict=True))
            return self._replace(tags=Tags(artist, title, album, self.tags.duration))
        artist, album = cue.tags.artist or self.tags.artist, cue.tags.album or self.tags.album
        tags = Tags(artist, cue.tags.title, album, round((cue.end or self.tags.duration) - cue.start, 3))
        return self._replace(tags=tags, key=f"{self.key} {cue.start:.3f} {cue.end or 0:.3f}", cue=cue)


@dataclass(frozen=True)
class Library:
    """Some tracks, and their table of scores with a row for each."""

    tracks: list[Track]
    table: Table

    def take(self, rows: Sequence[int] | Array, **added: Array) -> "Library":
        """Only these rows, in this order. The `added` columns go before the tags."""
        rows = np.asarray(rows, int)
        columns = {name: column[rows] for name, column in self.table.items()}
        tags = {name: columns.pop(name) for name in Tags._fields}
        return Library([self.tracks[row] for row in rows], Table(columns | added | tags, self.table.skipped))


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
    columns = dict(zip(Tags._fields, np.array(tags, object).reshape(-1, len(Tags._fields)).T, strict=True))
    return columns | {"duration": columns["duration"].astype(float)}
