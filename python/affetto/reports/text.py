"""Laying out tables and paragraphs for a terminal."""

import string
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

Cells = list[list[str]]
"""A table: its header, and then its rows."""

_LINE_WIDTH = 100


def without_controls(text: str) -> str:
    """Replace control characters with spaces. A terminal would obey them, and an SVG file may not hold them."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


class _Formatter(string.Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        return p_text(value) if spec == "p" else format(value, spec)


def tabulate(columns: Mapping[str, str], rows: Sequence[Mapping], footer: Sequence[Mapping] = ()) -> Cells:
    """Write rows by a format for each heading, such as "{low:.3f}-{high:.3f}". The code `p` is for p-values.

    A cell is empty if its row lacks a value. A column is left out if it is empty in all `rows`, above the `footer`.
    """
    formatter, shown = _Formatter(), []
    for heading, pattern in columns.items():
        names = [name for _, name, _, _ in formatter.parse(pattern) if name]
        cells = [
            "" if any(row.get(name) is None for name in names) else formatter.vformat(pattern, (), row)
            for row in [*rows, *footer]
        ]
        if any(cells[: len(rows)]):
            shown.append([heading, *cells])
    return [list(row) for row in zip(*shown, strict=True)]


def align(cells: Cells) -> str:
    """Lay out a table with its first column to the left and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ("  ".join(["", name.ljust(first), *map(str.rjust, rest, others)]) for name, *rest in cells)
    return "\n".join(without_controls(line.rstrip()) for line in lines)


def wrap(text: str) -> str:
    return textwrap.fill(without_controls(text), _LINE_WIDTH, break_on_hyphens=False)
