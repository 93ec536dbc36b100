"""From a file or a data frame to a data frame of text. Every table that Affetto reads comes through here."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, filterfalse, islice
from typing import Any

import numpy as np
import pandas as pd

from .._types import Array, StrPath
from .data_frames import DataFrame, frame_body, is_frame
from .header import Body, find_body
from .headings import heading, meanings
from .numerals import may_be_thousands, parse_number
from .rows import Row, clean
from .workbook import UNCOMPUTED

_CHUNK_ROWS = 512  # few, so that the garbage collector never has many to scan
_LARGEST_CELLS = 200_000_000
_SAMPLED_CELLS = 200
_DATE_OR_CLOCK = re.compile(r"\d+:\d\d|\d{1,4}([-/.])\d\d?\1(\d\d|\d{4})\b(?![.,])")
_NEARLY_NUMBER = re.compile(r"[\W\d]+|[+-]?inf(inity)?|#[\w/]+[!?]", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A table's cells, and what it takes to name one in a message. `sheet[name]` is a column, as an array of text."""

    path: StrPath
    cells: pd.DataFrame
    """The index is the number that a spreadsheet shows beside each row. Without a header the names are "1" and "2"."""
    header: list[str] | None
    """The header as it is written, if there is one."""
    spelling: dict[str, str]
    """For each column, what the header calls it."""
    separator: str
    questions: dict[str, str] = field(default_factory=dict)
    """For each column, the wording that a survey tool has put in a second row of the header."""
    log: pd.DataFrame | None = None
    """Of the listening page's tables: what `read_log` made of all their rows."""

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self.cells.columns

    @cached_property
    def _columns(self) -> dict[str, Array]:
        return dict(zip(self.names, self.cells.to_numpy(object).T, strict=True))

    @property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()

    @property
    def rows(self) -> Array:
        return self.cells.index.to_numpy()

    def says(self, name: str, *keys: str) -> bool:
        """Whether a column's name is among these `ALIASES`."""
        return not meanings(self.spelling[name]).isdisjoint(keys)

    def renamed(self, names: Mapping[str, str]) -> "Sheet":
        """Keep only the columns in `names`, which maps new names to old. An empty old name is ignored."""
        kept = {new: old for new, old in names.items() if old}
        cells = self.cells[list(kept.values())].set_axis(list(kept), axis=1)
        return replace(self, cells=cells, spelling={new: self.spelling[old] for new, old in kept.items()})

    def take(self, mask: Array) -> "Sheet":
        return self if mask.all() else replace(self, cells=self.cells[mask])

    def place(self, row: int) -> str:
        return f"{self.path}, row {row}"

    def unclear(self, cause: str, example: str, row: int | None = None) -> ValueError:
        """An error that lists the columns, and shows how to say which is which."""
        return ValueError(
            f"{self.path if row is None else self.place(row)}: {cause}. The columns are {listed(self.header or '12')}. "
            f"Say which is which with --column ROLE=NAME (in Python, columns={{ROLE: NAME}}), such as {example}"
        )

    def refuse(self, bad: Array, cause: Callable[[int], str]) -> None:
        """Raise for the first position that a mask marks, if there is one."""
        if bad.any():
            at, many = int(bad.argmax()), int(bad.sum())
            raise ValueError(f"{self.place(self.rows[at])}: {cause(at)}" + (f" ({many} such rows)" if many > 1 else ""))

    def filled(self, name: str) -> Array:
        """Return a column, after checking that none of its cells is empty."""
        self.refuse(self[name] == "", lambda _: f"{self.spelling[name]} is empty")
        return self[name]

    def numbers(self, name: str, *, clock: bool = False) -> Array:
        """A column as float64, NaN where a value is missing."""
        cells, spelt = self[name], self.spelling[name]
        codes, texts = pd.factorize(cells)
        parsed = [parse_number(text, clock=clock) for text in texts]
        wrong = np.array([value is None for value in parsed], bool)[codes]
        self.refuse(wrong, lambda at: f'{spelt} is "{cells[at]}", which is not a finite number')
        commas = [text for text in texts if "," in text]
        if commas and self.separator != ";" and all(map(may_be_thousands, commas)):
            advice = "write decimals with a point, and thousands with no mark"
            self.refuse(where(cells, lambda text: "," in text), lambda at: f'{spelt} is "{cells[at]}": {advice}')
        return np.array(parsed, np.float64)[codes]


def mapped(cells: Array, change: Callable[[str], Any], dtype: type = object) -> Array:
    """Apply a function to a column, calling it once for each distinct text."""
    codes, texts = pd.factorize(cells)
    return np.array([change(text) for text in texts], dtype)[codes]


def where(cells: Array, test: Callable[[str], object]) -> Array:
    return mapped(cells, lambda text: bool(test(text)), bool)


def distinct(frame: pd.DataFrame) -> tuple[Array, Array]:
    """The position at which each distinct row first appears, and each row's index among those."""
    codes = frame.groupby(list(frame.columns), sort=False, observed=True).ngroup()
    return np.flatnonzero(~codes.duplicated()), codes.to_numpy(copy=True)


def is_missing(text: str) -> bool:
    return (value := parse_number(text)) is not None and math.isnan(value)


def holds_text(cells: Array, *, clock: bool = False) -> bool:
    """Whether a column holds mostly words or dates, and not numbers with a few typing errors among them."""
    sample = set(islice(filterfalse(is_missing, filter(None, cells)), _SAMPLED_CELLS))
    unread = [text for text in sample if parse_number(text, clock=clock) is None]
    numbers = len(sample) - len(unread)
    return sum(bool(_DATE_OR_CLOCK.match(t)) or not _NEARLY_NUMBER.fullmatch(t) for t in unread) > 2 * numbers


def counts_rows(cells: Array) -> bool:
    """Whether a column goes up by one from row to row, from 0 or 1."""
    return cells[0] in ("0", "1") and all(text == str(n) for n, text in enumerate(cells, int(cells[0])))


def listed(names: Iterable[str], most: int = 40) -> str:
    """Names in quotation marks, on one line."""
    quoted = [f'"{" ".join(name.split())[:60]}"' for name in map(clean, names) if name]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def read_sheet(
    table: StrPath | DataFrame, named: Collection[str], name: str, needs: str, *, bare: bool = False
) -> Sheet:
    """Read a file that may have the `named` columns, or a data frame that errors will call `name`.

    `needs` describes the header, for an error. With `bare`, two columns may go without one.
    """
    if is_frame(table):
        return _sheet(name, frame_body(table, name))
    if not isinstance(table, str | os.PathLike):
        raise ValueError(f"a table is a file's path, a data frame or a dict of columns, not {type(table).__name__}")
    body = find_body(table, named, bare=bare)
    if body is None:
        raise ValueError(f"{table}: no header was found; it must be {needs}")
    sheet = _sheet(table, body)
    if body.above:
        cause = f"row {body.first - 1} looks like the header, but comes after a row of {listed(body.above)}"
        raise sheet.unclear(cause, "track=NAME")
    return sheet


def _sheet(path: StrPath, body: Body) -> Sheet:
    """Name the columns, and drop empty rows, `#` notes and further rows of the header."""
    header = None if body.header is None else list(map(clean, body.header))
    texts, grid = _grid(path, body.rows, len(header or []) or 2)
    cells, filled = texts[grid], (texts != "")[grid]
    used = filled[:, 1:].any(axis=1)
    used[~used] = where(cells[~used, 0], lambda text: text and not text.startswith(("#", "```")))
    questions: Row = []
    if header:
        names, spelling = list(map(heading, header)), list(header)
        key = next((i for i, name in enumerate(names) if name), 0)
        for at in np.flatnonzero(where(cells[:, key], lambda text: text.lower() == header[key].lower())):
            used[at] &= list(map(heading, cells[at, : len(names)])) != names  # as happens when files are joined
        if extra := _survey_header(cells[:2, key], names[key]):
            used[:extra], questions = False, cells[0].tolist()
        if not names[0] and "index" not in names and holds_text(cells[:, 0]):  # a data frame's index of names
            names[0] = spelling[0] = "index"
    else:
        names = [""] * min(int(filled[0].argmax()) if len(used) else 0, cells.shape[1] - 2) + ["1", "2"]
        spelling = [f"column {name}" for name in names]
    if not used.any():
        raise ValueError(f"{path}: there are no rows under its header")
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        place = f"{path}, row {body.first - 1}" if body.first else path
        raise ValueError(f'{place}: two columns are named "{repeated[0]}"')

    kept = {name: i for i, name in enumerate(names) if name}
    frame = pd.DataFrame(cells, range(body.first, body.first + len(cells)), dtype=object, copy=False)
    frame = frame[list(kept.values())].set_axis(list(kept), axis=1)
    spelt, asked = (dict(zip(names, row, strict=False)) for row in (spelling, questions))
    sheet = Sheet(path, frame, header, spelt, body.separator, asked)
    stray = filled & used[:, None]
    stray[:, [0, *kept.values()]] = False  # the first may be a data frame's index
    advice = "has a value but no name; put quotes around a cell that holds the separator"
    sheet.refuse(stray.any(axis=1), lambda at: f"column {stray[at].argmax() + 1} {advice}")
    sheet = sheet.take(used)
    _check_cells(sheet, texts)
    return sheet


def _grid(path: StrPath, rows: Iterator[Row], width: int) -> tuple[Array, Array]:
    """The distinct texts, and (rows, `width` or more) indices into them. pandas's own parser refuses ragged rows."""
    number: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
    lengths, codes = [np.zeros(0, int)], [np.zeros(0, np.int32)]
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        lengths.append(np.fromiter(map(len, chunk), int))
        codes.append(np.fromiter(map(number.__getitem__, chain.from_iterable(chunk)), np.int32))
        width = max(width, int(lengths[-1].max()))
        if width * (_CHUNK_ROWS * (len(lengths) - 2) + len(chunk)) > _LARGEST_CELLS:
            raise ValueError(f"{path}: too large, with over {_LARGEST_CELLS:,} cells")
    present = np.arange(width) < np.concatenate(lengths)[:, None]
    grid = np.zeros(present.shape, np.int32, order="F")
    grid[present] = np.concatenate(codes)
    return np.array([clean(text) for text in number], object), grid


def _survey_header(top: Array, name: str) -> int:
    """How many of a column's `top` cells still belong to the header. Qualtrics adds its wording, and a row of JSON."""
    marked = [at + 1 for at, text in enumerate(top) if text.startswith('{"ImportId"')]
    return max(marked, default=int(name == "startdate" and "Start Date" in top[:1]))


def _check_cells(sheet: Sheet, texts: Array) -> None:
    """Refuse a cell that has swallowed rows of a CSV file, and one whose formula a workbook has not worked out."""

    def holds_rows(text: str) -> bool:
        return any(line.count(sheet.separator) >= len(sheet.cells.columns) - 1 for line in text.splitlines()[1:])

    if sheet.separator and re.search("[\r\n]", "".join(texts)):
        for name in sheet.names:
            sheet.refuse(where(sheet[name], holds_rows), lambda _: "a quotation mark is left open, and takes in rows")
    cause = "is a formula with no stored value; open the workbook in a spreadsheet program and save it again"
    if UNCOMPUTED in sheet:
        raise ValueError(f"{sheet.path}: the name of a column {cause}")
    if not sheet.separator and UNCOMPUTED in texts:
        bad = sheet.cells.to_numpy() == UNCOMPUTED
        sheet.refuse(bad.any(axis=1), lambda at: f"{sheet.spelling[sheet.names[bad[at].argmax()]]} {cause}")
