"""Matching the rows and columns of data frames by name, without importing the library that made them.

Arrays have no names, and are matched by position.
"""

from typing import Any

import numpy as np

from ._types import Array

Names = Array | range | None
"""The labels along one axis. A range is the numbering 0, 1, 2... that pandas gives where nobody chose names."""

_BY_POSITION = "to match by position, pass an array, as from .to_numpy()"


def names_of_rows(table: Any) -> Names:
    return _names(table.index) if hasattr(table, "iloc") else None


def names_of_columns(table: Any) -> Names:
    return _names(table.columns) if hasattr(table, "columns") else None


def match_rows(table: Any, wanted: Names, what: str) -> Any:
    """The rows of `table` that are named `wanted`, in that order. Errors call the table `what`."""
    order = positions(names_of_rows(table), wanted, what, "row")
    return table if order is None else table.iloc[order]


def match_columns(table: Any, wanted: Names, what: str) -> Any:
    """`table` with its columns in the order of `wanted`. If their number is wrong, that is the caller's to say."""
    names = names_of_columns(table)
    if names is None or wanted is None or len(names) != len(wanted) or len(names) == 1:
        return table
    order = positions(names, wanted, what, "column")
    return table if order is None else getattr(table, "iloc", table)[:, order]


def positions(names: Names, wanted: Names, what: str, axis: str) -> list[int] | None:
    """Where each of `wanted` is among `names`, or None to leave them as they are."""
    if names is None or wanted is None or np.array_equal(names, wanted):
        return None
    have, want = list(map(str, names)), list(map(str, wanted))
    if have == want:
        return None
    if isinstance(names, range) or isinstance(wanted, range):
        if sorted(have) != sorted(want):
            return None
        raise ValueError(
            f"{what}: its {axis}s are numbered in another order than those they go with, and the numbers may be names "
            f'or positions. To match by name, name the axis on both sides, as with .rename_axis("id"); {_BY_POSITION}'
        )
    place = {name: number for number, name in enumerate(have)}
    if missing := [name for name in want if name not in place]:
        first = have[0] if have else ""
        raise ValueError(f'{what}: no {axis} is named "{missing[0]}" (its first is "{first}"); {_BY_POSITION}')
    if repeated := [name for number, name in enumerate(have) if place[name] != number]:
        raise ValueError(f'{what}: several {axis}s are named "{repeated[0]}"; {_BY_POSITION}')
    return [place[name] for name in want]


def _names(index: Any) -> Names:
    names = np.asarray(index)
    numbered = names.dtype.kind in "iu" and np.array_equal(names, np.arange(len(names)))
    return range(len(names)) if numbered and getattr(index, "name", None) is None else names
