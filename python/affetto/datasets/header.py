"""Where in a file the table begins, and which separator it has."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from .._types import StrPath
from ..audio.names import is_audio_name
from .headings import TRACK_COLUMNS, compares, heading, identifier
from .numerals import parse_number
from .rows import Row, as_utf8, clean, split_rows
from .workbook import worksheets

_SEPARATORS = "\t;,|"
_HEAD_ROWS = 50  # titles and notes may come before the header


@dataclass(frozen=True)
class Body:
    """The rows of a table, the number of the first, and the header if there is one."""

    rows: Iterator[Row]
    first: int
    header: Row | None
    separator: str
    above: Row = ()
    """A row as wide as the table that lies above a header of unknown names. It makes that header doubtful."""


def find_body(path: StrPath, named: Collection[str], *, bare: bool) -> Body | None:
    """Find the likeliest header, which may have the `named` columns, and the rows under it.

    With `bare`, two columns of unknown names have no header.
    """
    data = Path(path).read_bytes()
    if data.startswith(b"PK\3\4"):
        sheets = [_Reading(rows, "") for rows in worksheets(path, data)]
        if sum(_known([sheet], named) is not None for sheet in sheets) > 1:
            message = f"{path}: only one worksheet is read; save each of the others as a file of its own"
            warnings.warn(message, stacklevel=2)
        return _best(sheets, named, bare)
    data = as_utf8(path, data)
    readings = [_Reading(split_rows(path, data, separator), separator) for separator in _SEPARATORS]
    return _best(readings, named, bare) or _known([_Reading(split_rows(path, data, " "), " ")], named)


class _Reading:
    """One way to read a file: a worksheet, or text split at one separator."""

    def __init__(self, rows: Iterator[Row], separator: str) -> None:
        self.head = list(islice(rows, _HEAD_ROWS))
        self._rest = rows
        self._separator = separator

    def widths(self) -> list[int]:
        """The number of filled cells in each of the first rows, and 0 for a note."""
        return [0 if row and row[0].startswith("# ") else sum(map(bool, map(clean, row))) for row in self.head]

    def body(self, top: int, header: Row | None, above: Row = ()) -> Body:
        return Body(chain(self.head[top:], self._rest), top + 1, header, self._separator, above)


def _best(readings: list[_Reading], named: Collection[str], bare: bool) -> Body | None:
    known = _known(readings, named)
    if known and _all_names(known.header or ()):
        return known
    unknown = _unknown(readings, 3 if bare else 2)
    if known and not (unknown and unknown.first < known.first):  # otherwise `known` is data with a cell like "song"
        return known
    return unknown or (_bare(readings) if bare else None)


def _known(readings: Iterable[_Reading], named: Collection[str]) -> Body | None:
    """Find the first row with the most `named` columns, and among those the best of the usual names."""
    best, body = (0, 0), None
    for reading in readings:
        for top, row in enumerate(reading.head):
            names = {heading(cell) for cell in row} - {""}
            asked = sum(name in names and parse_number(name) is None for name in named)
            spelt = {"track"} if compares(names) else set(map(identifier, names))
            usual = max((len(TRACK_COLUMNS) - i for i, name in enumerate(TRACK_COLUMNS) if name in spelt), default=0)
            if len(names) > 1 and (asked, usual) > best:
                best, body = (asked, usual), reading.body(top + 1, row)
    return body


def _unknown(readings: Iterable[_Reading], least_width: int) -> Body | None:
    """Find a header of unknown names: the first row of text that is as wide as most of the rows under it."""
    best, body = 0, None
    for reading in readings:
        widths = reading.widths()
        for top, row in enumerate(reading.head):
            below = sorted(filter(None, widths[top + 1 :])) or [0]
            width = below[3 * len(below) // 4]
            unnamed_index = bool(row) and not clean(row[0])
            if least_width <= width <= widths[top] + unnamed_index and _all_names(row):
                if sum(widths[top:]) > best:
                    above = next((reading.head[i] for i in range(top) if widths[i] >= width), ())
                    best, body = sum(widths[top:]), reading.body(top + 1, row, above)
                break
    return body


def _all_names(row: Row) -> bool:
    """Whether a row has only names of columns. In a survey, several of those may be names of audio files."""
    cells = [cell for cell in map(clean, row) if cell]
    numbers = sum(parse_number(cell) is not None for cell in cells)
    return not numbers and (not (files := sum(map(is_audio_name, cells))) or files > 2)


def _bare(readings: Iterable[_Reading]) -> Body | None:
    """Find two columns with no header. From the first row of two cells on, most rows must have two."""
    best, body = 0, None
    for reading in readings:
        widths = reading.widths()
        pairs = widths.count(2)
        if pairs > best and 2 * pairs > sum(map(bool, widths[widths.index(2) :])):
            best, body = pairs, reading.body(widths.index(2), None)
    return body
