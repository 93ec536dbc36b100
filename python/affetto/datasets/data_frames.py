"""Tables that are in memory already: a data frame, or a dict of columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..files.cells import printable
from .header import Body

DataFrame = Any
"""A mapping from name to column, or a data frame such as pandas's."""


def is_frame(table: object) -> bool:
    return isinstance(table, Mapping) or hasattr(table, "columns")


def frame_body(table: DataFrame, name: str) -> Body:
    """The cells as a file would hold them. Rows count from 0, and an index with a name or text is a column."""
    names = list(table if isinstance(table, Mapping) else table.columns)
    columns = [table[key] for key in names]
    header = None if names == [0, 1] else list(map(str, names))
    if header and hasattr(getattr(table, "index", None), "names"):
        for level, key in enumerate(table.index.names):
            index, name_of_index = table.index.get_level_values(level), "index" if key is None else str(key)
            if name_of_index not in header and (key is not None or index.dtype.kind == "O"):
                header.append(name_of_index)
                columns.append(index)
    arrays = [np.asarray(column, None if hasattr(column, "dtype") else object) for column in columns]
    if len({array.shape for array in arrays}) != 1 or arrays[0].ndim != 1:
        shapes = ", ".join(f"{key} {array.shape}" for key, array in zip(header or names, arrays, strict=True))
        raise ValueError(f"{name}: the columns must be vectors of one length, but they are: {shapes or 'none'}")
    return Body(zip(*map(_texts, arrays), strict=True), 0, header, "")


def _texts(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    return list(map(_text, (values.astype(str) if values.dtype.kind == "M" else values).tolist()))


def _text(value: object) -> str:
    if isinstance(value, str):
        return value if value.isascii() else printable(value)
    text = str(value)
    if text in ("None", "nan", "<NA>", "NaT"):
        return ""
    return text.removesuffix(".0") if isinstance(value, float) else text  # a gap turns whole numbers into floats
