"""Reading label tables. The header tells the kind."""

import os
import warnings
from collections.abc import Iterable

from .._types import StrPath
from .comparisons import is_comparisons_header, merge_comparisons, read_comparisons
from .kinds import Comparisons, Curves, Labels, Ratings
from .names import TRACK_COLUMNS, track_header_rank
from .sheet import Sheet, read_sheet
from .values import gather, read_entries

__all__ = ["Comparisons", "Curves", "Labels", "Ratings", "read_labels"]


def read_labels(paths: StrPath | Iterable[StrPath]) -> Labels:
    """Read one table, or several of one kind, from CSV or .xlsx.

    - `Comparisons`: `winner,loser`, or `a,b,choice`, or two columns with no header; optionally
      `dimension`, `participant`, `count` and `start_a,start_b,duration`.
    - `Ratings`: `track` and a column for each dimension, or DEAM's static files, mapped to −1..1.
    - `Curves`: `track,time` and a column for each dimension, or DEAM's valence.csv and arousal.csv.

    Dimensions are named in lower case. A faulty table raises ValueError with its row and the cause.
    """
    sheets = [_read(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not sheets:
        raise ValueError("no table of labels was given")
    _check_one_kind(sheets, [_compares(sheet) for sheet in sheets])
    if _compares(sheets[0]):
        return _comparisons(sheets)
    entries = [read_entries(sheet) for sheet in sheets]
    _check_one_kind(sheets, [parts[0].step is None for parts in entries])
    for sheet, parts in zip(sheets, entries, strict=True):
        if not any(len(part.row) for part in parts):
            raise ValueError(f"{sheet.path}: every value is missing")
    return gather([part for parts in entries for part in parts])


def _read(path: StrPath) -> Sheet:
    sheet = read_sheet(path, _header_rank)
    if sheet is None:
        raise ValueError(
            f"{path}: no header was found; it must be winner,loser or a,b,choice for comparisons, "
            "track and the dimensions for ratings, or track,time and the dimensions for curves"
        )
    if not len(sheet.rows):
        raise ValueError(f"{path}: there is a header, but no rows")
    return sheet


def _header_rank(names: list[str]) -> int:
    return len(TRACK_COLUMNS) if is_comparisons_header(names) else track_header_rank(names)


def _compares(sheet: Sheet) -> bool:
    return not sheet.has_header or is_comparisons_header(sheet.columns)


def _check_one_kind(sheets: list[Sheet], kinds: list[bool]) -> None:
    if len(set(kinds)) > 1:
        other = sheets[kinds.index(not kinds[0])]
        raise ValueError(f"{sheets[0].path} and {other.path} hold different kinds of labels; give one kind")


def _comparisons(sheets: list[Sheet]) -> Comparisons:
    unnamed = [str(sheet.path) for sheet in sheets if "dimension" not in sheet.columns]
    if len(unnamed) > 1:
        message = f"{', '.join(unnamed)} have no dimension column, so they count as one dimension"
        warnings.warn(message, stacklevel=3)
    labels = merge_comparisons([read_comparisons(sheet) for sheet in sheets])
    if not len(labels.pairs):
        raise ValueError(f"{sheets[0].path}: no comparisons; every row is skipped or has a count of 0")
    return labels
