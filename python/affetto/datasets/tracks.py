"""Which columns of a table name the tracks."""

from collections.abc import Callable, Collection
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from .._types import Array
from ..audio.names import FileIndex, is_audio_name, loose_name
from .headings import BOOKKEEPING, TRACK_COLUMNS, identifier
from .numerals import parse_number
from .sheet import Sheet, counts_rows, holds_text, mapped, where

Audio = Callable[[], FileIndex] | None
"""Gives the audio files, if they are known. It is called only when the aliases leave a doubt."""

_EXAMPLE = "track=NAME and valence=NAME, or winner=NAME and loser=NAME"


def track_aliases(sheet: Sheet, names: Collection[str]) -> list[str]:
    """The columns whose names say that they hold tracks, the best first. `id` is too weak to be among them."""
    usual = [name for alias in TRACK_COLUMNS[:-1] for name in names if identifier(name) == alias]
    return usual + [name for name in names if name not in usual and sheet.says(name, "track")]


def track_column(sheet: Sheet, names: Collection[str], audio: Audio) -> str:
    """Choose the column of tracks: the best alias, unless another column names far more of the audio."""
    aliases = track_aliases(sheet, names)
    texts = [name for name in names if holds_text(sheet[name])]
    plain = [name for name in names if name not in texts and not sheet.says(name, "usual dimension", *BOOKKEEPING)]
    ids = [name for name in names if sheet.says(name, "identifier") and name in texts + plain]
    if any(identifier(name) in ("submitdate", "lastpage") for name in names):  # LimeSurvey's `id` numbers the people
        ids, plain = ([name for name in own if name != "id"] for own in (ids, plain))
    numbers = [] if aliases else [name for name in plain if name not in ids and _all_whole(sheet[name])]
    candidates = list(dict.fromkeys(aliases + texts + ids + numbers))
    if audio and candidates != aliases[:1] and (found := _naming_audio(sheet, candidates, texts, numbers, audio())):
        return found
    files = [name for name in texts if is_audio_name(sheet[name][0])]
    leading = [name for name in takewhile(lambda name: name not in numbers, names) if name in texts]
    leading = [name for name in leading if not sheet.says(name, "curve time", "other time", "survey")]
    unique = [name for name in leading if len(set(sheet[name])) == len(sheet.rows)]
    likely = aliases[:1] or files or [name for name in ids if name == "id"] or ids or unique or leading
    if len(likely) != 1:
        raise sheet.unclear("it is not clear which column names the tracks", _EXAMPLE)
    return likely[0]


def _naming_audio(
    sheet: Sheet, candidates: list[str], texts: list[str], numbers: list[str], index: FileIndex
) -> str | None:
    """The first candidate that names about as many files as any. Raises if another names different ones."""
    counts = {name: count for name in candidates if (count := count_audio(sheet[name], index))}
    # Ratings match numbered files by chance, so numbers under no telling name must name the most, and most files.
    most = max(counts.values(), default=0)
    counts = {name: n for name, n in counts.items() if name not in numbers or (n == most and 2 * n > len(index.paths))}
    best = [name for name, count in counts.items() if 2 * count > max(counts.values())]
    best = [name for name in best if name in texts or identifier(name) in TRACK_COLUMNS[:-1]] or best
    if best and counts_rows(sheet[best[0]]):
        best += track_aliases(sheet, counts)
    if rivals := [name for name in best[1:] if _disagree(sheet, best[0], name, index)]:
        both = " and ".join(f'"{sheet.spelling[name]}"' for name in sheet.names if name in (best[0], rivals[0]))
        raise sheet.unclear(f"both {both} name audio files", _EXAMPLE)
    return best[0] if best else None


def holds_pairs(sheet: Sheet, audio: Audio) -> bool:
    """Whether two columns with no known header are winners and losers, and not tracks and values, or under a header."""
    first, second = sheet["1"], sheet["2"]
    top_recurs = not {first[0], second[0]}.isdisjoint([*first[1:], *second[1:]])
    if not top_recurs and (first[0].lower(), second[0].lower()) == ("a", "b"):
        raise sheet.unclear("columns a and b need a column choice, which holds a, b or tie", "winner=1 and loser=2")
    rows, left, right = len(first), set(first), set(second)
    numeric = [where(side, lambda text: text and parse_number(text) is not None) for side in (first, second)]
    if numeric[1].mean() >= 0.5 and numeric[1][2 * rows // 3 :].all():
        headed = not (top_recurs or numeric[0][0] or numeric[1][0])
        beside_names = rows > 2 and numeric[1].all() and not numeric[0].any()
        few_points = len(left) == rows > 2 * len(right)
        if headed or beside_names or few_points or not _all_whole(np.concatenate([first, second])):
            return False
    if rows < 3:
        return True
    if audio and np.any(found := [where(side, audio().fits) for side in (first, second)]):
        heard = found[0] | found[1]
        return all(map(any, found)) and (top_recurs or heard[0] or not heard[1:].all())
    # In comparisons, some track nearly always appears in both columns. A category repeats, and is never a track.
    apart = set(map(loose_name, left)).isdisjoint(map(loose_name, right))
    return not (apart and (len(right) < rows or holds_text(first) != holds_text(second)))


def rows_of_files(sheet: Sheet, track: str, index: FileIndex) -> dict[Path, list[int]]:
    """The positions of the rows that name each file. Rows that spell its name exactly override those that do not."""
    rows: dict[bool, dict[Path, list[int]]] = {True: {}, False: {}}
    for at, (name, row) in enumerate(zip(sheet[track], sheet.rows, strict=True)):
        file, exact = index.find(name, sheet.place(row)) if name else (None, False)
        if file:
            rows[exact].setdefault(file, []).append(at)
    return rows[False] | rows[True]


def count_audio(cells: Array, index: FileIndex) -> int:
    """How many of a column's distinct texts name audio."""
    return sum(bool(index.fits(text)) for text in pd.unique(cells) if text)


def _all_whole(cells: Array) -> bool:
    """Whether every number could be a file's: none is negative or has a fraction."""
    values = mapped(cells, parse_number, float)
    return not ((values < 0) | (values % 1 > 0)).any()


def _disagree(sheet: Sheet, first: str, second: str, index: FileIndex) -> bool:
    """Whether some row names two files."""
    named = ((index.fits(a), index.fits(b)) for a, b in set(zip(sheet[first], sheet[second], strict=True)))
    return any(ours and theirs and set(ours).isdisjoint(theirs) for ours, theirs in named)
