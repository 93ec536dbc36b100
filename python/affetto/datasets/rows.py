"""The rows of a CSV or Excel file, and where among them the table begins."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import charset_normalizer

from .._cells import unescape_text
from .._types import StrPath

Row = Sequence[str]
HeaderRank = Callable[[list[str]], int]
"""Given a row's names, 0 if it is no header, and otherwise more the surer that is."""

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATORS = "\t;,|"
_HEAD_ROWS = 50  # titles and notes may come before the header
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b")


@dataclass(frozen=True)
class Body:
    """The rows of a table, the number of the first, and the header's names if there is a header."""

    rows: Iterator[Row]
    first: int
    names: list[str] | None
    separator: str


def find_body(path: StrPath, rank: HeaderRank) -> Body | None:
    """The rows under the best header, or else two bare columns, or None."""
    data = Path(path).read_bytes()
    if data.startswith(b"PK\3\4"):
        sheets = [_Reading(rows, "") for rows in _worksheets(path, data)]
        if sum(_headed([sheet], rank) is not None for sheet in sheets) > 1:
            message = f"{path}: only one worksheet is read; save each of the others as a file of its own"
            warnings.warn(message, stacklevel=2)
        return _headed(sheets, rank) or _bare(sheets)
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", _text(path, data))

    def split_by(separators: str) -> list[_Reading]:
        return [_Reading(_split(path, lines, separator), separator) for separator in separators]

    readings = split_by(_SEPARATORS)
    return _headed(readings, rank) or _bare(readings) or _headed(split_by(" "), rank)


def clean(cell: str) -> str:
    """A cell's text, less the spaces around it and the apostrophe that keeps it from being a formula."""
    return unescape_text((cell if cell.isascii() else cell.translate(_INVISIBLE)).strip())


def column_name(text: str) -> str:
    """The form in which the names of columns and dimensions are compared and kept."""
    return " ".join(unicodedata.normalize("NFKC", clean(text)).lower().split())


class _Reading:
    """One way to read a file: a worksheet, or text split at one separator."""

    def __init__(self, rows: Iterator[Row], separator: str) -> None:
        self.head = list(islice(rows, _HEAD_ROWS))
        self._rest = rows
        self._separator = separator

    def body(self, top: int, names: list[str] | None) -> Body:
        return Body(chain(self.head[top:], self._rest), top + 1, names, self._separator)


def _headed(readings: Iterable[_Reading], rank: HeaderRank) -> Body | None:
    best, body = 0, None
    for reading in readings:
        for top, row in enumerate(reading.head):
            names = list(map(column_name, row))
            if rank(names) > best:
                best, body = rank(names), reading.body(top + 1, names)
    return body


def _bare(readings: Iterable[_Reading]) -> Body | None:
    """The reading with most rows of two cells, if from the first of them on they are the majority."""
    best, body = 0, None
    for reading in readings:
        widths = [0 if row and row[0].startswith("# ") else sum(map(bool, map(clean, row))) for row in reading.head]
        pairs = widths.count(2)
        if pairs > best and 2 * pairs > sum(map(bool, widths[widths.index(2) :])):
            best, body = pairs, reading.body(widths.index(2), None)
    return body


def _text(path: StrPath, data: bytes) -> str:
    # Lists of names look like noise to the library, which would then pass over even valid UTF-8.
    matches = charset_normalizer.from_bytes(data, threshold=10, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ("\0" in str(match), match.encoding != "utf_8"), default=None)
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{path}: not a table, or in an unknown encoding; save it as CSV (UTF-8) or .xlsx")
    if not text or text.isspace():
        raise ValueError(f"{path}: the table is empty")
    return text


def _split(path: StrPath, lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        cause = f"{error}; is a quotation mark left open?"
        raise ValueError(f"{path}, line {reader.line_num}: {cause}") from error


def _worksheets(path: StrPath, data: bytes) -> list[Iterator[Row]]:
    """The rows of each visible worksheet, with formulas as their stored values."""
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        with _workbook_errors(path):
            sheet.reset_dimensions()  # the stored size is often wrong
            for row in sheet.iter_rows(values_only=True):
                yield ["" if cell is None else str(cell) for cell in row]

    with _workbook_errors(path), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    return [rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


@contextmanager
def _workbook_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl each raise their own
        raise ValueError(f"{path}: not a readable .xlsx workbook ({error})") from error
