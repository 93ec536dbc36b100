"""Values that are not on the scale of the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._types import Array
from .sheet import Sheet

_NO_ANSWER_CODES = (-9, -99, -999)
_MOST_CODES = 4
_SHORTEST_LIKERT = 5  # points, counted from 1
_FAR = 5  # times the size of the rest
_LEAST_REST = 4  # values, to show a scale
_ENOUGH_FOR_A_SCALE = 10  # values in a table
_SCALES_APART = 4


def refuse_strays(sheet: Sheet, entries: pd.DataFrame) -> None:
    """Refuse a value far outside the scale of the rest of its dimension, such as −99 for "no answer"."""
    value, codes = entries["value"].to_numpy(), entries["dimension"].cat.codes.to_numpy()
    is_bipolar = len(np.unique(value[value < 0])) > 1
    for own in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        if (stray := _strays(value[own], is_bipolar)).any():
            entry, rest = entries.iloc[own[stray][0]], value[own[~stray]]
            raise ValueError(
                f'{sheet.place(entry.row)}: the {entry.dimension} of "{entry.track}" is {entry.value:g}, far outside '
                f"the scale of the rest, {rest.min():g} to {rest.max():g}; if it stands for no answer, empty the cell"
                + (f" ({stray.sum()} such cells)" if stray.sum() > 1 else "")
            )


def require_one_scale(long: pd.DataFrame, sheets: Sequence[Sheet]) -> None:
    """Refuse tables whose ratings of one dimension are on plainly different scales, such as −1..1 and 1..9."""
    if len(sheets) == 1:
        return
    ranges = long.groupby(["dimension", "table"], observed=True)["value"].agg(["min", "max", "count"])
    ranges["scale"] = ranges[["min", "max"]].abs().max(axis=1).clip(lower=1)  # a table may use a little of −1..1
    ranges = ranges[ranges["count"] >= _ENOUGH_FOR_A_SCALE].sort_values("scale", ascending=False).reset_index()
    for name, own in ranges.groupby("dimension", observed=True):
        ends = own.iloc[[0, -1]]
        if ends["scale"].iloc[0] > _SCALES_APART * ends["scale"].iloc[1]:
            one, other = (f"{end.min:g} to {end.max:g} in {sheets[end.table].path}" for end in ends.itertuples())
            raise ValueError(
                f"{name} runs from {one}, and from {other}. Bring the tables to one scale; "
                "or if they are on one, join them into one table"
            )


def _strays(values: Array, is_bipolar: bool) -> Array:
    """Mark the few distinct values that are far larger than all others, or codes that alone are negative."""
    negative = values < 0
    if negative.any() and not negative.all():
        below, others = np.unique(values[negative]), values[~negative]
        is_likert = not is_bipolar and np.isin(others, range(1, 11)).all() and others.max() >= _SHORTEST_LIKERT
        if np.isin(below, _NO_ANSWER_CODES).all() or (is_likert and below[0] != -others.max()):
            return negative
    sizes = np.unique(abs(values))
    for codes in range(min(_MOST_CODES, len(sizes) - 1), 0, -1):
        least, size = sizes[-codes], max(sizes[-codes - 1], 1)
        # Ratings may crowd at one end of a scale that runs to 10 or 100.
        beyond = least == 99 or np.log10(least) > np.ceil(np.log10(size))
        rest = values[abs(values) < least] if beyond and least / _FAR > size else []
        if len(rest) >= _LEAST_REST and len(np.unique(rest)) > codes:
            return abs(values) >= least
    return np.zeros(len(values), bool)
