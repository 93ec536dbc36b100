"""Reading a table of the user's own numbers for each track, such as embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._types import Array, StrPath
from ..audio.names import index_files
from .data_frames import DataFrame
from .dimensions import leave_out
from .roles import Columns, check_columns
from .sheet import Sheet, counts_rows, holds_text, is_missing, read_sheet
from .tracks import rows_of_files, track_column


def read_features(
    table: StrPath | DataFrame, paths: Sequence[StrPath], columns: Columns | None = None
) -> tuple[Array, dict[int, str]]:
    """Return the (N, F) features of `paths`, and a message for each index that has no row and so is left at 0.

    Tracks are named as in a label table. Raises ValueError for a missing value, or if a track's rows differ.
    """
    named = check_columns(columns).get("track", "")
    sheet = read_sheet(table, [named], "<features>", "track and the features, such as track,x,y")
    files = list(map(Path, paths))
    index = index_files(list(dict.fromkeys(files)))
    track = (
        "track" if "track" in sheet else named if named in sheet else track_column(sheet, sheet.names, lambda: index)
    )
    if not (naming := rows_of_files(sheet, track, index)):
        example = f'its first is "{sheet[track][0]}", and theirs "{files[0].stem}"'
        raise ValueError(f"{sheet.path}: none of its tracks is among the labelled ones; {example}")

    names = _numeric_columns(sheet, track)
    values = np.column_stack([sheet.numbers(name) for name in names])
    used = np.isin(np.arange(len(values)), np.concatenate(list(naming.values())))
    missing = np.isnan(values) & used[:, None]
    sheet.refuse(missing.any(axis=1), lambda at: f"{sheet.spelling[names[missing[at].argmax()]]} has no value")
    for file, (first, *others) in naming.items():
        if rows := [sheet.rows[at] for at in others if (values[at] != values[first]).any()]:
            raise ValueError(f"{sheet.place(rows[0])}: {file} has other features in row {sheet.rows[first]}")
    if (values[used] == values[used][0]).all():
        raise ValueError(f"{sheet.path}: every labelled track has the same features")
    features = np.array([values[naming[file][0]] if file in naming else np.zeros(len(names)) for file in files])
    return features, {i: f"{file}: has no row in {sheet.path}" for i, file in enumerate(files) if file not in naming}


def _numeric_columns(sheet: Sheet, track: str) -> list[str]:
    """Leave out text, and row numbers, which would give the labels away if the table is sorted by them."""
    names = []
    for name in sheet.names:
        if name in (track, "path") or all(map(is_missing, sheet[name])):
            continue
        if holds_text(sheet[name]):
            leave_out(sheet, {name: "text"})
        elif not (counts_rows(sheet[name]) and sheet.says(name, "index", "identifier", "track")):
            names.append(name)
    if not names:
        raise ValueError(f"{sheet.path}: there is no column of numbers beside the tracks")
    return names
