"""The ratings that a listener gives by moving tracks. They live in the listener's own table, which `train` reads."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path

from ..._types import StrPath
from ...audio.fingerprint import is_fingerprint_of
from ...datasets.trials import FINGERPRINT, MAIN
from ...library.tracks import Track
from ..answer import CORRECTIONS, Answer, as_stored, stamp
from ..answers import AnswerTable, backup_path
from .old_ratings import renewed_fingerprints

Place = Sequence[float | None]
"""A rating on each of the two axes. One is None if the listener has taken its row out of the table."""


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
        return sorted(rated - {answer.tracks[0] for _, answer in self._answers()})

    @property
    def notice(self) -> str:
        """What the listener must be told about saved ratings that the table has lost."""
        return self._table.notice if self._table else ""

    def places(self) -> dict[int, Place]:
        """Where each rated track was put, by its index."""
        ratings = {(row, a.asked_of[0]): a.values[None] for row, a in self._answers() if not a.is_removal}
        rows = [row for row, dimension in ratings if dimension in self._axes]
        return {row: [ratings.get((row, axis)) for axis in self._axes] for row in rows}  # type: ignore[misc]

    def put(self, row: int, place: Place) -> None:
        """Replace a track's ratings. They are on the disk when this returns."""
        self._table = self._table or AnswerTable(self.path, CORRECTIONS, 0)
        now = {"answered_at": stamp(datetime.now(UTC))}
        old = [answer for other, answer in self._answers() if other == row and answer.asked_of[0] in self._axes]
        answers = [Answer({**answer.cells, **now}, {None: None}) for answer in old]  # removals, unless rated anew
        cells = self._cells(row) | {"participant": "", "phase": MAIN} | now
        for axis, value in zip(self._axes, place, strict=True):
            if value is not None:
                answers.append(Answer(cells | {"dimension": axis}, {None: value}))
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

    def _answers(self) -> list[tuple[int, Answer]]:
        """The table's rows that are about these tracks, each with its track's index."""
        return [(row, answer) for answer in self._read() if (row := self._row(answer)) is not None]

    def _row(self, answer: Answer) -> int | None:
        """The track that has the answer's path and audio. A row that was typed in has only the path."""
        row, digits = self._by_name.get(_named(answer)), _digits(answer.cells[FINGERPRINT])
        return row if row is not None and digits in ("", _digits(self._tracks[row].key)) else None

    def _cells(self, row: int) -> dict[str, str | float | None]:
        track = self._tracks[row]
        start, duration = track.excerpt or (None, None)
        return {"track": _name(track), "start": start, "duration": duration, FINGERPRINT: track.key}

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
