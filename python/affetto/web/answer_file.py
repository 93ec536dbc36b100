"""The CSV file that holds answers: a row for each, or for each sample of a curve."""

import csv
import math
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from ..audio.names import loose_name
from ..datasets.numerals import parse_number
from ..datasets.rows import clean, column_name
from ..datasets.trials import CHOICES, FINGERPRINT
from ..files.atomic import replacing
from .answer import FIRST_COLUMNS, Answer, Value

_NAMES = ("a", "b", "track", "dimension", "participant", FINGERPRINT)
_TEXTS = (*_NAMES, "sound", "expected", "phase", "answered_at", "consented_at")
_LONGEST_HEADER = 400  # bytes
_UNFINISHED_MOMENT = re.compile(r"\d[-\d:T.]*")  # a whole one ends in Z


class TableError(ValueError):
    """A file of answers cannot be read. The message may quote it."""


@dataclass
class _Rows:
    """The rows of one answer that have been read so far."""

    cells: dict[str, Any]
    values: dict[float | None, Value] = field(default_factory=dict)
    positions: list[int] = field(default_factory=list)
    """Where each begins in the file."""

    @cached_property
    def answer(self) -> Answer:
        return Answer(self.cells, dict(self.values))

    def add(self, time: float | None, value: Value, position: int) -> None:
        self.values[time] = value
        self.positions.append(position)
        vars(self).pop("answer", None)


def read_header(path: Path) -> tuple[str, ...]:
    """The names in a file's first line. A missing or empty file has none."""
    if not path.exists():
        return ()
    with path.open("rb") as file:
        return _names(file.read(_LONGEST_HEADER))


class AnswerFile:
    """A CSV file of answers with these `columns`, as it was when last read. The caller holds the lock.

    `duration` is that of the excerpts to come. A file with another layout raises ValueError and is left as it is.
    """

    def __init__(self, path: Path, columns: tuple[str, ...], duration: float) -> None:
        self.path, self._target, self._duration = path, path.resolve(), duration
        self._columns, self._header = columns, ",".join(columns)
        self._data = bytearray()
        self._seen: tuple[int, ...] = ()  # the file's status when `_data` was all of it
        self._rows: list[_Rows] = []
        self._own: dict[str, list[_Rows]] = {}  # by participant
        self._latest: dict[tuple[str, ...], _Rows] = {}  # by the cells that an answer's rows share
        if data := self._bytes():
            self._parse(data)

    def read(self, *, mend: bool) -> list[Answer]:
        """Read the file again, and leave it ending in a whole line.

        With `mend`, a missing file is begun and a last line that was cut short is removed. Without it they raise
        OSError and nothing is touched, since that is how a file looks while another program saves it.
        """
        if mend and not self._bytes():
            self._replace(f"{self._header}\n".encode())
        self._seen, status, data = (), self._status(), self._bytes()
        tail = self._parse(data) if data else b""
        if not data or (tail and self._is_cut_short(tail)):
            if not mend:
                raise OSError(
                    f"{self.path} is missing, empty or cut short. If another program is saving it, try again; "
                    "otherwise start Affetto again"
                )
            text = tail.decode(errors="replace")
            warnings.warn(f"{self.path}: removed a last line that was cut short: {text!r}", stacklevel=1)
            self._replace(bytes(self._data))
        elif tail:
            self._parse(data + self._newline())
            self._append(self._newline())
        else:
            self._seen = status
        return [rows.answer for rows in self._rows]

    def is_known(self) -> bool:
        """Whether nothing but this object's appending has changed the file since it was read, by its size and times."""
        return bool(self._seen) and self._seen == self._status()

    def of(self, who: str) -> list[Answer]:
        """The known answers of the participant with this loose name."""
        return [rows.answer for rows in self._own.get(who, ())]

    def firsts(self) -> dict[str, Answer]:
        """Each participant's first known answer, by their loose name."""
        return {who: rows[0].answer for who, rows in self._own.items()}

    def change(self, old: Sequence[Answer], new: Sequence[Answer]) -> None:
        """Take out the `old` answers, which the last `read` gave, and add the `new` ones, in one step."""
        added = b"".join(line + self._newline() for answer in new for line in answer.lines(self._columns))
        if old:
            unwanted = set(map(id, old))
            dropped = {position for rows in self._rows if id(rows.answer) in unwanted for position in rows.positions}
            self._replace(b"".join(line for at, line in _lines(self._data) if at not in dropped) + added)
        elif added:
            self._append(added)

    def _status(self) -> tuple[int, ...]:
        try:
            status = self._target.stat()
        except FileNotFoundError:
            return ()
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    def _bytes(self) -> bytes:
        return self._target.read_bytes() if self._target.exists() else b""

    def _newline(self) -> bytes:
        return b"\r\n" if self._data.endswith(b"\r\n") else b"\n"

    def _append(self, data: bytes) -> None:
        was_known, self._seen, rest = self.is_known(), (), data
        with self._target.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                status = self._status()  # before the wait for the disk, in which an editor may save
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        if was_known and status[:1] == (len(self._data) + len(data),):
            self._parse_more(data)
            self._seen = status

    def _replace(self, data: bytes) -> None:
        self._seen = ()
        with replacing(self._target, keep=False) as file:
            file.write(data)
        if os.name == "posix":  # the new name must outlast a power cut too
            folder = os.open(self._target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _parse(self, data: bytes) -> bytes:
        """Parse the complete lines of `data` that are new since the last call, and return any incomplete last one."""
        if not self._data or not data.startswith(self._data):
            self._data, self._rows, self._own, self._latest = bytearray(), [], {}, {}
            self._check_header(data[:_LONGEST_HEADER])
        end = data.rfind(b"\n") + 1
        end = max(end, data.rfind(b"\r", end) + 1)
        self._parse_more(data[len(self._data) : end])
        return data[end:]

    def _parse_more(self, lines: bytes) -> None:
        """Parse the complete lines that follow the known ones."""
        data, self._data = self._data, bytearray()  # after an error, the next reading begins anew
        start = len(data)
        data += lines
        for position, line in _lines(lines, start):
            try:
                if position:
                    self._parse_row(line, position)
            except (ValueError, csv.Error) as error:
                raise TableError(f"{self.path}, row {len(data[:position].splitlines()) + 1}: {error}") from None
        self._data = data

    def _parse_row(self, line: bytes, position: int) -> None:
        """Add a row to the curve that it continues, wherever that is in the file, or else begin an answer with it."""
        try:
            texts = _cells(line.decode())
        except UnicodeDecodeError:
            raise ValueError("not UTF-8 text; save the table as CSV (UTF-8)") from None
        if not any(map(clean, texts)):
            return
        if len(texts) != len(self._columns):
            raise ValueError(f"has {len(texts)} cells, and needs those of {self._header}")
        row = dict(zip(self._columns, texts, strict=True))
        value = _choice(row.pop("choice")) if "choice" in row else _number("rating", row.pop("rating"))
        time = _number("time", row.pop("time", ""))
        rows = self._latest.get(shared := tuple(row.values()))
        if rows is None or time in rows.values:
            cells = {name: clean(text) if name in _TEXTS else _number(name, text) for name, text in row.items()}
            if "a" in cells and cells["a"] == cells["b"]:
                raise ValueError(f'"{cells["a"]}" is compared with itself')
            rows = self._latest[shared] = _Rows(cells)
            self._rows.append(rows)
            self._own.setdefault(loose_name(rows.cells["participant"]), []).append(rows)
        rows.add(time, value, position)

    def _check_header(self, start: bytes) -> None:
        if _names(start) != self._columns:
            text = start.splitlines()[0][:80].decode(errors="replace")
            raise TableError(
                f"{self.path}: has another layout, and is left as it is: it begins {text!r}, not {self._header!r}. "
                "Name another output, or if a spreadsheet changed this one, save it as CSV (UTF-8) with commas"
            )

    def _is_cut_short(self, tail: bytes) -> bool:
        """Whether a last line with no newline is an unfinished row, even if only its last cell is cut."""
        cells = _cells(tail.decode(errors="replace"))
        if len(cells) != len(self._columns):
            return len(cells) < len(self._columns)
        if self._columns != FIRST_COLUMNS:
            return "\0" in cells[-1] or bool(_UNFINISHED_MOMENT.fullmatch(cells[-1]))
        if not cells[-1] or "\0" in cells[-1]:
            return bool(cells[-2])
        usual = {f"{seconds:g}" for seconds in (self._duration, *(r.cells["duration"] for r in self._rows)) if seconds}
        return cells[-1] not in usual and any(text.startswith(cells[-1]) for text in usual)


def _lines(data: bytes | bytearray, start: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each line with its position in the file, where `data` is at `start`."""
    lines = bytes(data).splitlines(keepends=True)
    return zip(accumulate(map(len, lines), initial=start), lines, strict=False)


def _cells(line: str) -> list[str]:
    return next(csv.reader([line], skipinitialspace=True))


def _names(start: bytes) -> tuple[str, ...]:
    line = re.split(b"[\r\n]", start)[0].decode("utf-8-sig", "replace")
    return tuple(map(column_name, _cells(line)))


def _choice(text: str) -> str:
    if (choice := clean(text).lower()) not in CHOICES:
        raise ValueError(f'choice is "{clean(text)}"; it must be a, b, tie or skip')
    return choice


@lru_cache(1 << 14)  # curves repeat their times and their ratings
def _number(column: str, text: str) -> float | None:
    if (number := parse_number(clean(text), clock=True)) is None:
        raise ValueError(f'{column} is "{clean(text)}", which is not a number')
    return None if math.isnan(number) else number
