"""The ratings that a listener gives by moving tracks. They live in the listener's own table, which `train` reads."""

import os
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from ..._types import StrPath
from ...audio.fingerprint import is_fingerprint_of
from ...audio.state import file_state
from ...datasets.trials import FINGERPRINT, MAIN
from ...library.tracks import Cue, Tags, Track
from ..answer import COLUMNS, CORRECTIONS, Answer, as_stored, stamp
from ..answer_file import AnswerFile
from ..answers import AnswerTable, backup_path
from .old_ratings import renewed_fingerprints

Place = Sequence[float | None]
"""A rating on each of the two axes. One is None if the listener has taken its row out of the table."""


class Rating(NamedTuple):
    """When a rating was given, as text that sorts by time; and its value, which is None if it was taken back."""

    moment: str
    value: float | None


Given = dict[tuple[str, str], Rating]
"""Ratings, by the track's key and the dimension."""


def latest(ratings: Iterable[tuple[tuple[str, str], Rating]]) -> Given:
    """The latest rating of each track in each dimension. Of two from one moment, the one that comes last."""
    return dict(sorted(ratings, key=lambda item: item[1].moment))


def places(given: Given, axes: Sequence[str]) -> dict[str, Place]:
    """Where each rated track was put, by its key."""
    values = {rated: rating.value for rated, rating in given.items() if rating.value is not None}
    return {key: [values.get((key, axis)) for axis in axes] for key, dimension in values if dimension in axes}


class Corrections:
    """The ratings in the two dimensions `axes`. The table at `path` is made when the first is given.

    A row names its track by the absolute path, so that one table can serve any number of folders. It also holds
    the audio's fingerprint, by which it follows a file that is moved or renamed, and is not taken for a rating of
    another song at that path. `restore` is for the `AnswerTable`.
    """

    def __init__(self, path: StrPath, axes: Sequence[str], restore: bool = False) -> None:
        self.path, self._axes = Path(path), list(axes)
        begun = self.path.exists() or backup_path(path).exists()
        self._table = AnswerTable(path, CORRECTIONS, 0, restore) if begun else None
        self.restored = len(self._table.restored) if self._table else 0
        self._tracks: Sequence[Track] = ()

    def attach(self, tracks: Sequence[Track], *, cache: bool = False) -> int:
        """Take the library's tracks, once. Rows whose files have moved get their new paths, and are counted.

        Rows with old fingerprints get today's. `cache` is whether the catalogue may be used in finding their files.
        """
        self._tracks = tracks
        if not self._table:
            return 0
        answers = self._table.read()
        renewed = renewed_fingerprints({(a.tracks[0], _digits(a.cells[FINGERPRINT])) for a in answers}, tracks, cache)
        by_audio = {(_digits(track.key), track.cue and track.cue.start): row for row, track in enumerate(tracks)}
        is_in_place = lru_cache(None)(is_fingerprint_of)

        def followed(answer: Answer) -> Answer:
            if self._row(answer) is not None:
                return answer
            name, key = answer.tracks[0], answer.cells[FINGERPRINT]
            digits = renewed.get((name, _digits(key)), _digits(key))
            answer = answer.changed({FINGERPRINT: key.replace(_digits(key), digits, 1)})
            row = by_audio.get((digits, answer.starts[0]))
            if row is None or self._row(answer) is not None or is_in_place(digits, name):
                return answer
            return answer.changed(self._cells(row))

        moved = sum(followed(answer).tracks != answer.tracks for answer in answers)
        self._table.relabel(followed)
        return moved

    def displaced(self) -> list[str]:
        """The rated paths in the library that now have other audio. Their rows wait for the audio that was rated."""
        rated = {answer.tracks[0] for answer in self._read() if _named(answer) in self._by_name}
        return sorted(rated - {answer.tracks[0] for answer in self._read() if self._row(answer) is not None})

    @property
    def notice(self) -> str:
        """What the listener must be told about saved ratings that the table has lost."""
        return self._table.notice if self._table else ""

    def given(self) -> Given:
        """The table's ratings, also of tracks that are not on this map; and the removals, which only its backup has."""
        if not self._table:
            return {}
        answers, removals = self._read(), [answer for answer in self._backup.read(mend=False) if answer.is_removal]
        saved = stamp(datetime.fromtimestamp(self.path.stat().st_mtime, UTC))  # for rows that were typed in
        return latest(
            ((key, answer.asked_of[0]), Rating(answer.moment or saved, answer.values[None]))  # type: ignore[arg-type]
            for answer in [*removals, *answers]
            if (key := self._key(answer))
        )

    def check_scale(self) -> None:
        """Refuse ratings beyond −1..1, such as those from the map of a model of comparisons."""
        for answer in self._read():
            if answer.asked_of[0] in self._axes and abs(value := float(answer.values[None] or 0)) > 1:
                raise ValueError(
                    f"{self.path}: the {answer.asked_of[0]} of {answer.tracks[0]} is {value:g}, which is not on this "
                    "map's scale of −1..1; rate it again, or keep each model's ratings apart with -o"
                )

    def find(self, keys: Collection[str]) -> list[Track]:
        """The tracks with these keys that are on this map, or still where the table says."""
        found = {track.key: track for track in self._tracks if track.key in keys}
        for answer in self._read():
            key, path = self._key(answer), Path(answer.tracks[0])
            if key in keys and key not in found and is_fingerprint_of(_digits(key), path):
                start, end = map(float, key.split()[1:] or (0, 0))
                cue = Cue(answer.starts[0] or start, end or None) if start or end else None
                found[key] = Track(path, Tags(), key, file_state(path), cue)
        return list(found.values())

    def put(self, row: int, place: Place) -> None:
        """Replace the ratings of a track and of its exact copies. They are on the disk when this returns."""
        self._table = self._table or AnswerTable(self.path, CORRECTIONS, 0)
        now = {"answered_at": stamp(datetime.now(UTC))}
        old = [a for a in self._read() if self._key(a) == self._tracks[row].key and a.asked_of[0] in self._axes]
        answers = [Answer({**answer.cells, **now}, {None: None}) for answer in old]  # removals, unless rated anew
        cells = self._cells(row) | {"participant": "", "phase": MAIN} | now
        answers += [Answer(cells | {"dimension": x}, {None: value}) for x, value in zip(self._axes, place, strict=True)]
        self._table.revise(list({answer.question: answer for answer in answers}.values()))

    def folder(self) -> str:
        """The folder to train on: that of the whole library, and of the rated files outside it."""
        rated = [answer.tracks[0] for answer in self._read()]
        names = [*(name for name, _ in self._by_name), *filter(os.path.lexists, rated)]
        # Files that share only the root with the last rated one would have `train` search the whole disk.
        top = str(Path(*Path((rated or names)[-1]).parts[:2]))
        near = [name for name in names if name.startswith(top)] or names[-1:]
        return os.path.commonpath([Path(min(near)).parent, Path(max(near)).parent])

    def _read(self) -> list[Answer]:
        return self._table.read() if self._table else []

    def _key(self, answer: Answer) -> str:
        """That of the rated track. It is empty for a row that was typed in, and names no track of this map."""
        return answer.cells[FINGERPRINT] if (row := self._row(answer)) is None else self._tracks[row].key

    def _row(self, answer: Answer) -> int | None:
        """The track that has the answer's path and audio. A row that was typed in has only the path."""
        row, digits = self._by_name.get(_named(answer)), _digits(answer.cells[FINGERPRINT])
        return row if row is not None and digits in ("", _digits(self._tracks[row].key)) else None

    def _cells(self, row: int) -> dict[str, str | float | None]:
        track = self._tracks[row]
        start, duration = track.excerpt or (None, None)
        return {"track": _name(track), "start": start, "duration": duration, FINGERPRINT: track.key}

    @cached_property
    def _backup(self) -> AnswerFile:
        return AnswerFile(backup_path(self.path), COLUMNS[CORRECTIONS], 0)

    @cached_property
    def _by_name(self) -> dict[tuple[str, float | None], int]:
        return {(_name(track), track.cue and track.cue.start): row for row, track in enumerate(self._tracks)}


def _digits(key: str) -> str:
    """The fingerprint of a file, without the times that follow it for a track of a cue sheet."""
    return key.partition(" ")[0]


def _named(answer: Answer) -> tuple[str, float | None]:
    return answer.tracks[0], answer.starts[0]


def _name(track: Track) -> str:
    return as_stored(os.path.abspath(track.path))  # noqa: PTH100
