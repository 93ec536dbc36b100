"""From a CSV or Excel file to named columns. Every table that Affetto reads comes through here."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import TypeVar

import charset_normalizer
import numpy as np

from .._cells import unescape_text
from .._types import Array, StrPath
from .numerals import may_be_thousands, parse_number

Key = TypeVar("Key", bound=Hashable)
Row = Sequence[str]

_SEPARATORS = "\t;,| "
_HEADER_ROWS = 50  # titles and notes may come before the header
_CHUNK_ROWS = 512  # few enough that they die young, and cost the garbage collector nothing
_LARGEST_CELLS = 200_000_000
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b")


@dataclass(frozen=True)
class Column:
    """A column as its distinct texts, trimmed, and for each row an index into them."""

    texts: list[str]
    codes: Array

    def __getitem__(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def where(self, test: Callable[[str], object]) -> Array:
        """Whether each row's text passes a test."""
        return np.array([bool(test(text)) for text in self.texts], bool)[self.codes]

    def map(self, change: Callable[[str], str]) -> "Column":
        texts, codes = factorize(map(change, self.texts))
        return Column(texts, codes[self.codes])

    def take(self, rows: Array) -> "Column":
        """Some rows, with only their texts, in order of appearance."""
        used, codes = renumber(self.codes[rows])
        return Column([self.texts[code] for code in self.codes[rows][used].tolist()], codes)


@dataclass(frozen=True)
class Sheet:
    """A table's rows under its header. Names are in lower case; without a header they are "1" and "2"."""

    path: StrPath
    columns: dict[str, Column]
    rows: Array
    """The number that a spreadsheet shows beside each row."""
    has_header: bool
    separator: str

    def place(self, row: int) -> str:
        return f"{self.path}, row {self.rows[row]}"

    def take(self, rows: Array) -> "Sheet":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Sheet(self.path, columns, self.rows[rows], self.has_header, self.separator)

    def refuse(self, bad: Array, cause: Callable[[int], str]) -> None:
        """Raise for the first row that a mask marks, if there is one."""
        if bad.any():
            row, count = int(bad.argmax()), int(bad.sum())
            raise ValueError(
                f"{self.place(row)}: {cause(row)}" + (f" ({count} such rows)" if count > 1 else "")
            )

    def filled(self, name: str) -> Column:
        """A column that no row may leave empty."""
        label = name if self.has_header else f"column {name}"
        self.refuse(~self.columns[name].where(bool), lambda _: f"{label} is empty")
        return self.columns[name]

    def numbers(self, name: str, *, clock: bool = False) -> Array:
        """A column as float64, NaN where a value is missing."""
        column = self.columns[name]
        parsed = [parse_number(text, clock=clock) for text in column.texts]
        wrong = np.array([value is None for value in parsed], bool)[column.codes]
        self.refuse(wrong, lambda row: f'{name} is "{column[row]}", which is not a finite number')
        commas = [text for text in column.texts if "," in text]
        if commas and self.separator != ";" and all(map(may_be_thousands, commas)):
            self.refuse(
                column.where(lambda text: "," in text),
                lambda row: (
                    f'{name} is "{column[row]}": write decimals with a point, and thousands with no mark'
                ),
            )
        return np.array(parsed, np.float64)[column.codes]


def read_sheet(path: StrPath, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """Read the table under the first row whose names pass `is_header`, or else one of two bare columns.

    Returns None if the file has neither. Empty rows, `#` notes and repeats of the header are dropped.
    """
    data = Path(path).read_bytes()
    try:
        readings = _workbook(path, data) if data.startswith(b"PK\3\4") else _delimited(path, data)
        heads = [(separator, list(islice(rows, _HEADER_ROWS)), rows) for separator, rows in readings]
        if not any(cell.strip() for _, head, _ in heads for row in head for cell in row):
            raise ValueError(f"{path}: the table is empty")
        for top in range(_HEADER_ROWS):
            for separator, head, rest in heads:
                if top < len(head) and is_header(names := [column_name(cell) for cell in head[top]]):
                    return _sheet(path, names, head[top + 1 :], rest, top + 2, separator)
        separator, head, rest = max(
            heads, key=lambda reading: _pair_rows(reading[1]).sum() * (reading[0] != " ")
        )
        pairs = _pair_rows(head)
        if separator == " " or 2 * pairs.sum() <= sum(
            any(map(str.strip, row)) for row in head[pairs.argmax() :]
        ):
            return None
        top = int(pairs.argmax())
        return _sheet(path, None, head[top:], rest, top + 1, separator)
    except csv.Error as error:
        raise ValueError(f"{path}: not readable as CSV; is a quotation mark left open? ({error})") from error


def column_name(text: str) -> str:
    """The form in which the names of columns and dimensions are compared and kept."""
    return " ".join(unicodedata.normalize("NFC", _clean(text)).lower().split())


def factorize(items: Iterable[Key]) -> tuple[list[Key], Array]:
    """The distinct items in order of appearance, and each item's index among them."""
    index = _Index()
    codes = np.fromiter(map(index.__getitem__, items), np.intp)
    return list(index), codes


def renumber(keys: Array) -> tuple[Array, Array]:
    """`factorize` for an array: where each distinct key first appears, and each key's index among them."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    first = np.full(len(distinct), len(keys))
    np.minimum.at(first, inverse, np.arange(len(keys)))
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


class _Index(dict):
    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


def _clean(cell: str) -> str:
    return unescape_text((cell if cell.isascii() else cell.translate(_INVISIBLE)).strip())


def _pair_rows(rows: list[Row]) -> Array:
    return np.array(
        [sum(bool(cell.strip()) for cell in row) == 2 and row[0][:2] != "# " for row in rows], bool
    )


def _delimited(path: StrPath, data: bytes) -> list[tuple[str, Iterator[Row]]]:
    """The rows as each separator would split them."""
    match = charset_normalizer.from_bytes(data, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{path}: not a table; save it as CSV (UTF-8) or .xlsx")
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    return [(mark, csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in _SEPARATORS]


def _workbook(path: StrPath, data: bytes) -> list[tuple[str, Iterator[Row]]]:
    """The rows of each visible worksheet, with formulas as their stored values."""
    import openpyxl

    def rows(worksheet: "openpyxl.worksheet._read_only.ReadOnlyWorksheet") -> Iterator[Row]:
        worksheet.reset_dimensions()  # the stored size is often wrong
        for row in worksheet.iter_rows(values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [
                ("", iter(list(rows(sheet)))) for sheet in book.worksheets if sheet.sheet_state == "visible"
            ]
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl each raise their own
        raise ValueError(f"{path}: not a readable .xlsx workbook ({error})") from error


def _sheet(
    path: StrPath, names: list[str] | None, head: list[Row], rest: Iterator[Row], first: int, separator: str
) -> Sheet:
    columns, count = _columns(path, head, rest, len(names or "12"))
    filled = np.array([column.where(bool) for column in columns]).reshape(len(columns), count)
    used = filled.any(axis=0) & ~(
        columns[0].where(lambda text: text.startswith("#")) & ~filled[1:].any(axis=0)
    )
    has_header = names is not None
    if names is None:
        indent = int(filled[:, 0].argmax())
        names = [""] * indent + ["1", "2"]
    else:
        key = next(i for i, name in enumerate(names) if name)
        for row in np.flatnonzero(columns[key].where(lambda text: column_name(text) == names[key])):
            used[row] &= any(column_name(c[row]) != name for c, name in zip(columns, names, strict=False))

    named: dict[str, Column] = {}
    sheet = Sheet(path, named, np.arange(first, first + count), has_header, separator)
    for i, (name, column) in enumerate(zip_longest(names, columns)):
        if name in named:
            raise ValueError(f'{path}, row {first - 1}: two columns are named "{name}"')
        if name:
            named[name] = column
        elif i and column is not None:  # a first column with no name is a data frame's index
            cause = (
                f"column {i + 1} has a value but no name; put quotes around a cell that holds the separator"
            )
            sheet.refuse(filled[i] & used, lambda _, cause=cause: cause)  # type: ignore[misc]
    for column in named.values():
        if any("\n" in text or "\r" in text for text in column.texts):
            sheet.refuse(
                column.where(lambda text: separator and re.search(f"[\r\n].*[{separator}]", text, re.DOTALL)),
                lambda _: "a quotation mark is left open, and takes in the rows that follow",
            )
    return sheet if used.all() else sheet.take(used)


def _columns(path: StrPath, chunk: list[Row], rest: Iterator[Row], width: int) -> tuple[list[Column], int]:
    """Ragged rows as at least `width` columns, and the number of rows."""
    indices: list[_Index] = []
    codes: list[list[Array]] = []
    count = 0
    chunk = [*chunk, *islice(rest, _CHUNK_ROWS)]
    while chunk or not indices:
        width = max([width, *map(len, chunk)])
        if width * (count + len(chunk)) > _LARGEST_CELLS:
            raise ValueError(f"{path}: too large, with over {_LARGEST_CELLS:,} cells")
        for _ in range(len(indices), width):
            indices.append(_Index({"": 0}))
            codes.append([np.zeros(count, np.int32)])
        cells = zip_longest(*chunk, fillvalue="")
        for index, parts, texts in zip_longest(indices, codes, cells, fillvalue=("",) * len(chunk)):
            parts.append(np.fromiter(map(index.__getitem__, texts), np.int32, len(chunk)))  # type: ignore[union-attr, arg-type]
        count += len(chunk)
        chunk = list(islice(rest, _CHUNK_ROWS))
    pairs = zip(indices, codes, strict=True)
    return [Column(list(index), np.concatenate(parts)).map(_clean) for index, parts in pairs], count
