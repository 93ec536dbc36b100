"""Tables of results, and writing them as CSV, JSON or a workbook."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Array, StrPath
from .atomic import replacing
from .cells import csv_cell, escape_text, printable

__all__ = ["Table", "escape_text"]

_CHUNK_ROWS = 4096
_SHOWN_ROWS = 10


class Table(dict[str, Array]):
    """A table of results: a dict from column name to array, which `pandas.DataFrame(table)` accepts.

    `skipped` lists the files that gave no row, each as an `AudioError` with its path and cause.

    Examples
    --------
    >>> affetto.Table({"track": ["a", "b"], "valence": [0.5, -0.25]})
    track  valence
    a      0.5
    b      -0.25
    """

    def __init__(self, columns: Mapping[str, ArrayLike], skipped: Iterable[Any] = ()) -> None:
        super().__init__({name: np.asarray(values) for name, values in columns.items()})
        self.skipped = list(skipped)
        self._row_count()

    def rows(self) -> list[dict[str, Any]]:
        """One dict of plain Python values for each row."""
        columns = [np.asarray(column).tolist() for column in self.values()]
        return [dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True)]

    def write(self, path: StrPath | None = None, format: str | None = None) -> None:
        """Write UTF-8 to `path`, or to standard output. A failure leaves an existing file as it was.

        `format` is "csv", "json" (a list with an object for each row) or "xlsx"; by default, the one
        that the name ends in, or else CSV. Numbers keep seven digits, and one that is not finite
        is empty or null. In CSV, text that a spreadsheet would run gets an apostrophe in front.
        A file that is replaced is kept beside it, under a name that begins with `.replaced-`.
        """
        if format is None:
            format = {".json": "json", ".xlsx": "xlsx"}.get(Path(path or "").suffix.lower(), "csv")
        if format == "xlsx" and path is not None:
            self._write_workbook(path)
            return
        if format not in ("csv", "json"):
            raise ValueError(f'format must be "csv", "json", or for a file "xlsx", not {format!r}')
        pieces = self._csv() if format == "csv" else self._json()
        if path is not None:
            with replacing(path) as file:
                file.writelines(piece.encode() for piece in pieces)
        elif hasattr(sys.stdout, "buffer"):  # UTF-8 whatever the locale
            sys.stdout.flush()
            sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
            sys.stdout.buffer.flush()
        else:
            sys.stdout.writelines(pieces)

    def __repr__(self) -> str:
        count = self._row_count()
        columns = [[name, *map(str, _plain(values[:_SHOWN_ROWS], 4))] for name, values in self.items()]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        if count > _SHOWN_ROWS:
            lines.append(f"... {count} rows in all")
        if self.skipped:
            lines.append(f"{len(self.skipped)} skipped: see .skipped")
        return "\n".join(lines)

    def _row_count(self) -> int:
        shapes = {name: np.shape(values) for name, values in self.items()}
        if len(set(shapes.values())) > 1 or any(len(shape) != 1 for shape in shapes.values()):
            raise ValueError(f"a table's columns must be vectors of one length, but their shapes are {shapes}")
        return next(iter(shapes.values()), (0,))[0]

    def _chunks(self) -> Iterator[list[list[Any]]]:
        for start in range(0, self._row_count(), _CHUNK_ROWS):
            yield [_plain(values[start : start + _CHUNK_ROWS], 7) for values in self.values()]

    def _write_workbook(self, path: StrPath) -> None:
        from .workbook import MOST_ROWS, write_workbook

        if (count := self._row_count()) > MOST_ROWS:
            raise ValueError(f"{path}: a workbook holds {MOST_ROWS:,} rows, and this table has {count:,}; write CSV")
        rows = (row for chunk in self._chunks() for row in zip(*chunk, strict=True))
        with replacing(path) as file:
            write_workbook(file, chain([list(map(printable, self))], rows))

    def _csv(self) -> Iterator[str]:
        text = lru_cache(_CHUNK_ROWS)(csv_cell)
        yield ",".join(map(text, self)) + "\n"
        for chunk in self._chunks():
            cells = [[text(v) if isinstance(v, str) else "" if v is None else str(v) for v in c] for c in chunk]
            yield "".join(",".join(row) + "\n" for row in zip(*cells, strict=True))

    def _json(self) -> Iterator[str]:
        encode = json.JSONEncoder(ensure_ascii=False).encode
        names = list(map(printable, self))
        yield "["
        for i, chunk in enumerate(self._chunks()):
            rows = (encode(dict(zip(names, row, strict=True))) for row in zip(*chunk, strict=True))
            yield (",\n" if i else "\n") + ",\n".join(rows)
        yield "\n]\n"


def _plain(column: Array, digits: int) -> list[Any]:
    """A column as JSON's types: rounded numbers, None and printable text."""

    def convert(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            return float(f"{value:.{digits}g}") + 0.0 if math.isfinite(value) else None
        return value if value is None or isinstance(value, int) else printable(str(value))

    return [v if isinstance(v, str) and v.isascii() else convert(v) for v in np.asarray(column).tolist()]
