"""The catalogue: which audio each file holds, and what has been computed from that audio.

It holds nothing that cannot be computed again, so it is safe to delete.
"""

import hashlib
import os
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from .._runtime import Runtime
from .._runtime.threads import Result, parallel_map
from .._types import StrPath
from ..audio.decode import REVISION
from ..audio.errors import AudioError
from ..audio.fingerprint import LENGTH, fingerprint
from ..audio.length import Length, measure_length, warn_of_damage
from ..audio.state import file_state
from .tags import read_texts
from .tracks import Tags, Track


class Shelf(NamedTuple):
    """A kind of result. A track keeps those of the last few `makers`: the models or front ends that made them."""

    name: str
    makers: int


_SHELVES = SCORES, DENSITIES, SOUNDS, EXCERPTS = (
    Shelf("scores", 8),
    Shelf("densities", 1),
    Shelf("sounds", 1),
    Shelf("excerpts", 2),
)

_DAY = 86400
_GONE_SECONDS = 30 * _DAY  # a file that is gone may turn up in another folder, or its drive may come back
_UNSEEN_SECONDS = 365 * _DAY
_SAVE_SECONDS = 1.0  # bounds what a crash loses
_CHUNK = 256
_ROWS_A_FILE = 500  # that are fetched in less time than it takes to measure one file

_VERSION = 4  # of the tables. A catalogue of any other version is emptied.

# `audio` is a file's fingerprint. A file that is gone has no path or tags.
_SCHEMA = """
    PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE;
    DROP TABLE IF EXISTS files;
    CREATE TABLE files (
        path BLOB UNIQUE, state, audio, expires, damage, cue_sheet, artist, title, album, duration, genre, year, bpm);
    CREATE INDEX files_by_audio ON files (audio);
    CREATE INDEX files_by_expiry ON files (expires);
    {shelves}
    PRAGMA user_version = {version}; COMMIT;
"""
_SHELF_SCHEMA = "DROP TABLE IF EXISTS {0}; CREATE TABLE {0} (track, maker, data, UNIQUE (track, maker));"
_RETIRE = """UPDATE files SET path = NULL, cue_sheet = '', artist = '', title = '', album = '',
    genre = '', year = NULL, bpm = NULL, expires = ? WHERE path = ?"""


class Catalogue:
    """The catalogue in the folder `cache`, or in the usual one if that is True. With False it lives in memory.

    Use it in a `with` block, on one thread. If its file cannot be used, it warns and goes on in memory.
    """

    def __init__(self, cache: bool | StrPath) -> None:
        self._path = (_usual_folder() if cache is True else Path(cache)) / "catalogue.sqlite" if cache else None
        self._pending: list[tuple[Shelf, int, Track, bytes]] = []
        self._present: set[bytes] = set()
        self._due = time.monotonic() + _SAVE_SECONDS
        try:
            self._database = _connect(self._path)
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._save()
        finally:
            self._database.close()

    @property
    def is_stored(self) -> bool:
        return self._path is not None

    def known(self, files: Sequence[Path]) -> dict[Path, Track]:
        """Those of the files that have not changed since they were identified. None is opened."""
        names = {_name(path): path for path in files}
        self._present.update(names)
        query = "SELECT * FROM files WHERE path IN ({})"
        found, ageing, expiry = {}, [], int(time.time()) + _UNSEEN_SECONDS
        for name, state, audio, expires, damage, cue_sheet, *tags in self._select(query, list(names)):
            if file_state(path := names[name]) == state:
                found[path] = Track(path, Tags(*tags), audio, state, None, damage, cue_sheet)
                if expires < expiry - _GONE_SECONDS:
                    ageing.append((expiry, name))
        self._execute("UPDATE files SET expires = ? WHERE path = ?", ageing)
        return found

    def identify(self, files: Sequence[Path], runtime: Runtime) -> list[Track]:
        """The readable ones of the files, with their tags and keys. Only those that are new or changed are opened.

        Warns of each file of which only a part can be read.
        """
        found = self.known(files)
        new = [path for path in files if path not in found]
        query = "SELECT audio, duration, damage FROM files WHERE state LIKE ? LIMIT ?"
        rows = self._execute(query, [(f"{REVISION} %", _ROWS_A_FILE * len(new))])
        read = partial(_read, {audio: Length(seconds, damage) for audio, seconds, damage in rows})
        for first in range(0, len(new), _CHUNK):
            tracks = []
            for result in parallel_map(read, new[first : first + _CHUNK]):
                if isinstance(result, AudioError):
                    runtime.on_skip(result)
                else:
                    tracks.append(result)
            self._transaction(partial(_enter, tracks))
            found.update((track.path, track) for track in tracks)
            runtime.progress("tags", min(first + _CHUNK, len(new)), len(new))
        tracks = [found[path] for path in files if path in found]
        for track in tracks:
            warn_of_damage(track.path, track.damage)
        return tracks

    def forget(self, places: Iterable[Path]) -> None:
        """Forget the files at or under `places` that are gone, and all that has expired."""
        now, query = int(time.time()), "SELECT path FROM files WHERE path = ? OR path BETWEEN ? AND ?"
        listed: set[bytes] = set()
        for place in map(_name, places):
            inside = place.rstrip(os.sep.encode()) + os.sep.encode()
            listed.update(name for (name,) in self._execute(query, [(place, inside, inside + b"\xff")]))
        gone = [name for name in listed - self._present if not os.path.lexists(name)]
        self._execute(_RETIRE, [(now + _GONE_SECONDS, name) for name in gone])
        if self._execute("SELECT 1 FROM files WHERE expires < ? LIMIT 1", [(now,)]):
            self._execute("DELETE FROM files WHERE expires < ?", [(now,)])
            orphans = f"substr(track, 1, {LENGTH}) NOT IN (SELECT audio FROM files)"
            for shelf in _SHELVES:
                self._execute(f"DELETE FROM {shelf.name} WHERE {orphans}", [()])

    def get(self, shelf: Shelf, maker: str, tracks: Iterable[Track]) -> dict[str, bytes]:
        """What `maker` has made of any of the tracks, by their keys."""
        query = f"SELECT track, data FROM {shelf.name} WHERE maker = {_number(maker)} AND track IN ({{}})"
        return dict(self._select(query, [track.key for track in tracks]))

    def put(self, shelf: Shelf, maker: str, track: Track, data: bytes) -> None:
        """Keep a result, unless the file changed while it was being computed."""
        if self.is_stored and file_state(track.path) == track.state:
            self._pending.append((shelf, _number(maker), track, data))
        if time.monotonic() > self._due:
            self._save()

    def _save(self) -> None:
        def store(database: sqlite3.Connection) -> None:
            for (name, makers), maker, track, data in self._pending:
                database.execute(f"INSERT OR REPLACE INTO {name} VALUES (?, ?, ?)", (track.key, maker, data))
                older = f"SELECT rowid FROM {name} WHERE track = ? ORDER BY rowid DESC LIMIT -1 OFFSET {makers}"
                database.execute(f"DELETE FROM {name} WHERE rowid IN ({older})", (track.key,))

        self._transaction(store)
        self._pending, self._due = [], time.monotonic() + _SAVE_SECONDS

    def _select(self, query: str, values: Sequence[object]) -> Iterator[Any]:
        """The rows of a query that has `{}` for a list of the values."""
        for first in range(0, len(values), _CHUNK):
            chunk = values[first : first + _CHUNK]
            yield from self._execute(query.format(",".join("?" * len(chunk))), [chunk])

    def _execute(self, statement: str, arguments: Sequence[Sequence[object]]) -> list[Any]:
        """Run a statement once with each of the arguments."""
        return self._transaction(lambda db: [row for each in arguments for row in db.execute(statement, each)])

    def _transaction(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            with self._database:
                return work(self._database)
        except sqlite3.Error as error:
            self._database.close()
            self._give_up(error)
        with self._database:
            return work(self._database)

    def _give_up(self, error: Exception) -> None:
        warnings.warn(f"scores will not be remembered: {self._path}: {error}", stacklevel=2)
        if self._path and type(error) is sqlite3.DatabaseError:  # damaged, not locked or full: start anew next time
            with suppress(OSError):
                self._path.unlink()
        self._path, self._database = None, _connect(None)


def _usual_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("AFFETTO_CACHE") or platformdirs.user_cache_dir("affetto"))


def _connect(path: Path | None) -> sqlite3.Connection:
    if path:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    database = sqlite3.connect(path or ":memory:", timeout=30)
    try:
        database.execute("PRAGMA secure_delete = ON")
        if database.execute("PRAGMA user_version").fetchall() != [(_VERSION,)]:
            shelves = "".join(_SHELF_SCHEMA.format(shelf.name) for shelf in _SHELVES)
            database.executescript(_SCHEMA.format(shelves=shelves, version=_VERSION))
    except sqlite3.Error:
        database.close()
        raise
    return database


def _name(path: Path) -> bytes:
    return os.fsencode(os.path.abspath(path))  # noqa: PTH100


def _number(maker: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{REVISION} {maker}".encode()).digest()[:7])


def _read(lengths: dict[str, Length], path: Path) -> Track | AudioError:
    """`lengths` are those of known audio, which spare a file that was moved or retagged two more passes."""
    state = file_state(path)  # first, so that a change during the reading shows in the next scan
    try:
        audio = fingerprint(path)
        seconds, damage = lengths.get(audio) or measure_length(path)
        tags, cue_sheet = read_texts(path)
    except AudioError as error:
        return error
    return Track(path, tags._replace(duration=round(seconds, 3)), audio, state, None, damage, cue_sheet)


def _enter(tracks: Sequence[Track], database: sqlite3.Connection) -> None:
    """Give each file a row, in place of the row that it had before it was moved or changed."""
    now = int(time.time())
    for track in tracks:
        name = _name(track.path)
        database.execute(_RETIRE, (now + _GONE_SECONDS, name))
        twins = database.execute("SELECT rowid, path FROM files WHERE audio = ? LIMIT 8", (track.key,)).fetchall()
        gone = [(row,) for row, path in twins if path is None or not os.path.lexists(path)]
        database.executemany("DELETE FROM files WHERE rowid = ?", gone)
        facts = name, track.state, track.key, now + _UNSEEN_SECONDS, track.damage, track.cue_sheet, *track.tags
        database.execute(f"INSERT INTO files VALUES ({','.join('?' * len(facts))})", facts)
