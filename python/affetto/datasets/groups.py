"""Reading the table that gives each track its group."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._types import Array, StrPath
from ..audio.names import FileIndex, index_files, loose_name
from .data_frames import DataFrame
from .roles import Columns, check_columns
from .sheet import Sheet, mapped, read_sheet
from .tracks import count_audio, rows_of_files, track_column

_GROUP_COLUMNS = ("group", "artist", "fold")


def read_groups(table: StrPath | DataFrame, paths: Sequence[StrPath], columns: Columns | None = None) -> Array:
    """Read a table of tracks and their groups, and return the number of the group of each of `paths`.

    The group is the column that `columns` gives the role `group`, or the one named `group`, `artist` or `fold`,
    or else the only other column. Groups that differ only by case are one, and they are numbered from 0 in sorted
    order. Raises ValueError for a file with no group or with two.
    """
    named = {role: name for role, name in check_columns(columns).items() if role in ("track", "group") and name}
    sheet = read_sheet(table, named.values(), "<groups>", "track and a group, such as track,artist", bare=True)
    files = list(dict.fromkeys(map(Path, paths)))
    index = index_files(files)
    track, group = _group_columns(sheet, named, index)
    sheet = sheet.take(sheet[group] != "")
    groups, naming = mapped(sheet[group], loose_name), rows_of_files(sheet, track, index)
    if lacking := [file for file in files if file not in naming]:
        more = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
        raise ValueError(f"{sheet.path}: no group for {lacking[0]}{more}; every labelled track needs one")
    for file, (first, *others) in naming.items():
        if rows := [sheet.rows[at] for at in others if groups[at] != groups[first]]:
            raise ValueError(f"{sheet.place(rows[0])}: {file} is in another group in row {sheet.rows[first]}")
    names = [groups[naming[Path(file)][0]] for file in paths]
    order = sorted(set(names), key=lambda name: (len(name) if name.isdecimal() else np.inf, name))
    number = {name: i for i, name in enumerate(order)}
    return np.array([number[name] for name in names], np.intp)


def label_columns(columns: Columns | None, grouped: bool) -> dict[str, str]:
    """The roles that are meant for the labels: all but `group`, if there is a table of groups."""
    return {role: name for role, name in check_columns(columns).items() if role != "group" or not grouped}


def _group_columns(sheet: Sheet, named: Columns, index: FileIndex) -> tuple[str, str]:
    group = named.get("group") or next((name for name in _GROUP_COLUMNS if name in sheet), None)
    if group and group not in sheet:
        raise sheet.unclear(f'there is no column "{group}"', "group=NAME")
    others = [name for name in sheet.names if name != group]
    if named.get("track") in others and "track" not in others:
        track = named["track"]
    elif sheet.header is None or len(others) == 1:
        track = max(others, key=lambda name: count_audio(sheet[name], index))
    else:
        track = track_column(sheet, others, lambda: index)
    others.remove(track)
    if not group and len(others) != 1:
        raise sheet.unclear("it is not clear which column holds the groups", "group=NAME")
    return track, group or others[0]
