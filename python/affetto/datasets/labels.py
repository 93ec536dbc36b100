"""Reading label tables: each becomes part of one long table, and that becomes comparisons, ratings or curves."""

import difflib
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._types import StrPath
from ..audio.names import index_folder
from .comparisons import as_comparisons, read_judgements
from .conduct import conduct_of
from .data_frames import DataFrame, is_frame
from .header import find_body
from .headings import compares
from .kinds import Comparisons, Curves, Labels, Ratings
from .own_tables import without_own_columns
from .roles import COMPARISON_ROLES, Columns, check_columns, find_roles
from .sheet import Sheet, listed, read_sheet
from .survey import unpivot
from .tracks import Audio, holds_pairs
from .values import as_values, read_entries

__all__ = ["Comparisons", "Curves", "Labels", "Ratings", "read_labels"]

Tables = StrPath | DataFrame | Iterable[StrPath | DataFrame]

_HEADERS = (
    "winner,loser or a,b,choice for comparisons, track and the dimensions for ratings, "
    "or track,time and the dimensions for curves"
)
_LISTED_ROLES, _LISTED_UNUSED = 12, 6


def read_labels(paths: Tables, *, columns: Columns | None = None, audio: StrPath | None = None) -> Labels:
    """Read what listeners said from one table, or from several of one kind.

    Parameters
    ----------
    paths
        CSV or .xlsx files, data frames or dicts of columns. Comparisons have the columns `winner,loser` or
        `a,b,choice`. Ratings have `track` and a column for each dimension, and curves have `time` as well.
        The manual's page on label tables has the other layouts.
    columns
        Which column is which, such as {"track": "stimulus", "valence": "response"}, where the names do not tell.
    audio
        The folder of audio. If it is given, the tracks can be found by its files' names, in a column or in the header.

    Returns
    -------
    Comparisons, Ratings or Curves
        The header decides which. Each has `tracks` and `dimensions`; the latter are named in lower case.
        `reading` says how each table was read.

    Examples
    --------
    >>> labels = affetto.read_labels({"winner": ["a", "c"], "loser": ["b", "a"]})
    >>> labels.tracks, labels.pairs.tolist()
    (['a', 'b', 'c'], [[0, 1], [2, 0]])
    """
    named = check_columns(columns)
    if "group" in named:
        raise ValueError("the role group is for the table of groups; give that too, with --groups or groups=")
    single = isinstance(paths, str | os.PathLike) or is_frame(paths) or not isinstance(paths, Iterable)
    tables: list[DataFrame] = [paths] if single else list(paths)  # type: ignore[arg-type]
    if not tables:
        raise ValueError("no table of labels was given")
    files = None if audio is None else cache(lambda: index_folder(audio)[0])
    sheets = [_read(table, "<table>" if single else f"<table {i}>", named, files) for i, table in enumerate(tables)]
    for role, name in named.items():
        if name and not any(name in sheet for sheet in sheets):
            raise sheets[0].unclear(f'there is no column "{name}"', f"{role}=NAME")

    parts, kinds, lines = [], [], []
    for i in range(len(sheets)):
        sheets[i], part, kind, line = _long_table(sheets[i], named, files)
        parts.append(part.assign(table=np.int32(i)))
        kinds.append(kind)
        lines.append(line)
        if kind != kinds[0]:
            raise ValueError(f"{sheets[0].path} and {sheets[i].path} hold different kinds of labels; give one kind")
    dimensions = [name for part in parts for name in part["dimension"].drop_duplicates().sort_values()]
    long = pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0].reset_index(drop=True)
    about: dict[str, Any] = {"reading": "\n".join(lines), "conduct": conduct_of([sheet.log for sheet in sheets])}
    if kinds[0] != "comparisons":
        return replace(as_values(long, sheets, list(dict.fromkeys(dimensions)), files), **about)
    if len(unnamed := [str(sheet.path) for sheet in sheets if "dimension" not in sheet]) > 1:
        warnings.warn(f"{', '.join(unnamed)} have no dimension column, so they count as one dimension", stacklevel=2)
    return replace(as_comparisons(long, sheets), **about)


def as_labels(labels: Tables | Labels, columns: Columns, audio: StrPath | None) -> Labels:
    """Read the labels, unless they have been read already."""
    if not isinstance(labels, Labels):
        return read_labels(labels, columns=columns, audio=audio)
    if columns:
        raise ValueError("these labels have been read already; give the columns to `read_labels`")
    return labels


def describe(sheet: Sheet, kind: str, roles: Mapping[str, str], unanswered: int) -> str:
    """The line that says how a table was read: its kind, the column of each role, and what was left out."""
    found = [
        role.lower() if role.lower() == sheet.spelling[name].lower() else f"{role}={listed([sheet.spelling[name]])}"
        for role, name in roles.items()
        if name
    ]
    if len(found) > _LISTED_ROLES:
        found[_LISTED_ROLES:] = [f"and {len(found) - _LISTED_ROLES} more"]
    line = f"{sheet.path}: read as {kind} with {', '.join(found)}"
    if unused := [sheet.spelling[name] for name in sheet.names if name not in roles.values()]:
        line += f"; not used: {listed(unused, _LISTED_UNUSED)}"
    return f"{line}; left out with no answer: {unanswered} of {len(sheet.rows)} rows" if unanswered else line


def _read(table: StrPath | DataFrame, name: str, named: Columns, audio: Audio) -> Sheet:
    """A table as a sheet with a header, and with the tracks in a column."""
    sheet = read_sheet(table, named.values(), name, _HEADERS, bare=True)
    if not sheet.header and not any(column in sheet for column in named.values()):
        if holds_pairs(sheet, audio):
            return sheet.renamed({"winner": "1", "loser": "2"})
        if is_frame(table) or not find_body(table, named.values(), bare=False):
            first = " and ".join(f'"{text}"' for text in sheet.cells.iloc[0])
            cause = f"there is no header, and the rows, which begin with {first}, do not look like winners and losers"
            raise sheet.unclear(cause, "track=1 and valence=2, or winner=1 and loser=2")
        sheet = read_sheet(table, named.values(), name, _HEADERS)
    return unpivot(without_own_columns(sheet, named.values()), named, audio)


def _long_table(whole: Sheet, named: Columns, audio: Audio) -> tuple[Sheet, pd.DataFrame, str, str]:
    """Return the sheet under its roles, cut to its last row to free memory; its long table; its kind; and its line."""
    roles = find_roles(whole, named, audio)
    sheet = whole.renamed(roles)
    if compares(sheet.names):
        _warn_of_misspelt_roles(whole, roles)
        (part, unanswered), kind = read_judgements(sheet), "comparisons"
    else:
        part, unanswered = read_entries(sheet)
        kind = "curves" if "step" in part else "ratings"
    return replace(sheet, cells=sheet.cells.tail(1).copy()), part, kind, describe(whole, kind, roles, unanswered)


def _warn_of_misspelt_roles(sheet: Sheet, roles: Mapping[str, str]) -> None:
    """Warn of a column that looks like an optional one of comparisons, since ignoring it changes the labels."""
    absent = [role for role in COMPARISON_ROLES if role not in roles]
    for name in sheet.names:
        if name not in roles.values() and (meant := difflib.get_close_matches(name, absent, 1, 0.85)):
            warnings.warn(f'{sheet.path}: column "{name}" is ignored; did you mean "{meant[0]}"?', stacklevel=3)
