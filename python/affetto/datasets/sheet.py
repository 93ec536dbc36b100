"""From a CSV or Excel file to named columns. Every table that Affetto reads comes through here."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat, zip_longest
from typing import TypeVar

import numpy as np

from .._types import Array, StrPath
from .numerals import may_be_thousands, parse_number
from .rows import HeaderRank, Row, clean, column_name, find_body

__all__ = ["Column", "Sheet", "column_name", "factorize", "read_sheet", "renumber"]

Key = TypeVar("Key", bound=Hashable)

_CHUNK_ROWS = 512  # few enough that they die young, and cost the garbage collector nothing
_LARGEST_CELLS = 200_000_000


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

    def take(self, mask: Array) -> "Sheet":
        if mask.all():
            return self
        columns = {name: column.take(mask) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[mask])

    def refuse(self, bad: Array, cause: Callable[[int], str]) -> None:
        """Raise for the first row that a mask marks, if there is one."""
        if bad.any():
            row, count = int(bad.argmax()), int(bad.sum())
            raise ValueError(f"{self.place(row)}: {cause(row)}" + (f" ({count} such rows)" if count > 1 else ""))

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
                lambda row: f'{name} is "{column[row]}": write decimals with a point, and thousands with no mark',
            )
        return np.array(parsed, np.float64)[column.codes]


def read_sheet(path: StrPath, rank: HeaderRank) -> Sheet | None:
    """Read the table under the row that ranks best as a header, or else one of two bare columns.

    Returns None if the file has neither. Empty rows, `#` notes and repeats of the header are dropped.
    """
    body = find_body(path, rank)
    if body is None:
        return None
    columns = _columns(path, body.rows, len(body.names or []) or 2)
    filled = np.array([column.where(bool) for column in columns])
    notes = columns[0].where(lambda text: text.startswith(("#", "```")))
    used = filled[1:].any(axis=0) | (filled[0] & ~notes)
    if body.names:
        used &= ~_header_repeats(columns, body.names)
    names = body.names or [""] * int(filled[:, 0].argmax()) + ["1", "2"]

    named = {name: column for name, column in zip(names, columns, strict=False) if name}
    if repeated := [name for name in named if names.count(name) > 1]:
        raise ValueError(f'{path}, row {body.first - 1}: two columns are named "{repeated[0]}"')
    sheet = Sheet(path, named, body.first + np.arange(len(used)), bool(body.names), body.separator)
    stray = filled & used
    stray[[0, *(i for i, name in enumerate(names) if name)]] = False  # the first may be a data frame's index
    sheet.refuse(
        stray.any(axis=0),
        lambda row: (
            f"column {stray[:, row].argmax() + 1} has a value but no name; "
            "put quotes around a cell that holds the separator"
        ),
    )
    _check_quotes(sheet)
    return sheet.take(used)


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


def _columns(path: StrPath, rows: Iterator[Row], width: int) -> list[Column]:
    """Ragged rows as at least `width` columns."""
    indices = [_Index() for _ in range(width)]
    codes = [[np.empty(0, np.int32)] for _ in range(width)]
    count = 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        width = max(width, *map(len, chunk))
        if width * (count + len(chunk)) > _LARGEST_CELLS:
            raise ValueError(f"{path}: too large, with over {_LARGEST_CELLS:,} cells")
        for _ in range(len(indices), width):
            indices.append(_Index({"": 0}))
            codes.append([np.zeros(count, np.int32)])
        cells = chain(zip_longest(*chunk, fillvalue=""), repeat(("",) * len(chunk)))
        for index, parts, texts in zip(indices, codes, cells, strict=False):
            parts.append(np.fromiter(map(index.__getitem__, texts), np.int32, len(chunk)))
        count += len(chunk)
    return [Column(list(i), np.concatenate(parts)).map(clean) for i, parts in zip(indices, codes, strict=True)]


def _header_repeats(columns: list[Column], names: list[str]) -> Array:
    """The rows that are the header again, as where files were joined."""
    key = next(i for i, name in enumerate(names) if name)
    again = columns[key].where(lambda text: column_name(text) == names[key])
    for row in np.flatnonzero(again).tolist():
        again[row] = [column_name(column[row]) for column in columns[: len(names)]] == names
    return again


def _check_quotes(sheet: Sheet) -> None:
    def holds_rows(text: str) -> bool:
        return any(line.count(sheet.separator) >= len(sheet.columns) - 1 for line in text.splitlines()[1:])

    for column in sheet.columns.values():
        if sheet.separator and any("\n" in text or "\r" in text for text in column.texts):
            sheet.refuse(column.where(holds_rows), lambda _: "a quotation mark is left open, and takes in rows")
