"""Reading a table of categories, such as mood words, as ratings."""

from functools import cache

import pandas as pd

from .._types import StrPath
from ..audio.names import index_folder, loose_name
from .data_frames import DataFrame
from .kinds import Ratings
from .labels import describe
from .roles import Columns, check_columns
from .sheet import Sheet, mapped, read_sheet, where
from .tracks import track_column

_LISTED = 12


def read_categories(
    table: StrPath | DataFrame, places: StrPath | DataFrame, columns: Columns | None, audio: StrPath
) -> Ratings:
    """Give each track of `table` the place of its category, or the mean place of several.

    `places` has the categories in its first column and a column for each dimension. In `table`, the column of
    categories is the one that `columns` gives the role `category`, or else the one that holds the most of them.
    """
    named, placed = check_columns(columns), _read_places(places)
    whole = _sheet(table, named, "<table>", "track and a category, such as track,mood")
    for role in "track", "category":
        if role in named and named[role] not in whole:
            raise whole.unclear(f'there is no column "{named[role]}"', f"{role}=NAME")
    known = {name: where(whole[name], lambda text: loose_name(text) in placed.index) for name in whole.names}
    name = named.get("category") or max(reversed(known), key=lambda name: known[name].sum())
    others = [other for other in whole.names if other != name]
    track = named.get("track") or track_column(whole, others, cache(lambda: index_folder(audio)[0]))
    given = whole[name] != ""
    words = ", ".join(placed.index[:_LISTED]) + (", ..." if len(placed) > _LISTED else "")
    whole.refuse(given & ~known[name], lambda at: f'"{whole[name][at]}" is not among the placed categories: {words}')
    if not given.any():
        raise ValueError(f"{whole.path}: no track has a category")
    sheet = whole.take(given)
    tracks = pd.Series(sheet.filled(track), sheet.rows)
    means = placed.loc[mapped(sheet[name], loose_name)].groupby(tracks.to_numpy(), sort=False).mean()
    return Ratings(
        means.index.tolist(),
        means.columns.tolist(),
        means.to_numpy(copy=True),
        places=[sheet.place(row) for row in tracks.drop_duplicates().index],
        reading=describe(whole, "categories", {"track": track, "category": name}, int((~given).sum())),
    )


def _read_places(table: StrPath | DataFrame) -> pd.DataFrame:
    """A row for each category, and a column for each dimension."""
    sheet = _sheet(table, {}, "<categories>", "the categories and their dimensions, such as mood,valence,arousal")
    first, *dimensions = sheet.names
    words = pd.Index(mapped(sheet.filled(first), loose_name))
    sheet.refuse(words.duplicated(), lambda at: f'"{words[at]}" has a place already')
    return pd.DataFrame({name: sheet.numbers(name) for name in dimensions}, words)


def _sheet(table: StrPath | DataFrame, named: Columns, name: str, header: str) -> Sheet:
    sheet = read_sheet(table, named.values(), name, header)
    if len(sheet.names) < 2:
        raise ValueError(f"{sheet.path}: it needs a header and rows, with {header}")
    return sheet
