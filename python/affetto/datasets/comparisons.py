"""Comparisons as a long table, with a row for each judgement: from `winner,loser` or `a,b,choice`."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._types import Array
from ..audio.names import loose_name
from .dimensions import DEFAULT_DIMENSION, dimension_names
from .kinds import Comparisons
from .numerals import may_be_thousands
from .rows import column_name
from .sheet import Sheet, distinct, is_missing, mapped, where
from .trials import CHOICES, OWN_DURATIONS

_SIDE = {"a": 1, "b": -1, "tie": 0}
_EXCERPT = ("start_a", "start_b", "duration")


def read_judgements(sheet: Sheet) -> tuple[pd.DataFrame, int]:
    """The judgements in a sheet whose columns are named by their roles, and the number of rows with no answer.

    Those rows, skipped pairs and counts of 0 are left out.
    """
    sided = "choice" in sheet
    sides, rows = ("a", "b") if sided else ("winner", "loser"), len(sheet.rows)
    if sided:
        sheet = sheet.take(~where(sheet["choice"], lambda text: text.lower() == "skip" or is_missing(text)))
        unknown = where(sheet["choice"], lambda text: text.lower() not in CHOICES)
        sheet.refuse(unknown, lambda at: f'choice is "{sheet["choice"][at]}"; it must be a, b, tie or skip')
    else:
        sheet = sheet.take((sheet["winner"] != "") | (sheet["loser"] != ""))
    unanswered, weight = rows - len(sheet.rows), _counts(sheet)
    sheet, weight = sheet.take(weight > 0), weight[weight > 0]
    columns = {
        "row": sheet.rows,
        **{
            side: pd.Series(sheet.filled(name), dtype=object, copy=True) for side, name in zip("ab", sides, strict=True)
        },
        "preferred": mapped(sheet["choice"], lambda text: _SIDE[text.lower()], np.int8) if sided else np.int8(1),
        "sided": sided,
        "weight": weight,
        "dimension": dimension_names(sheet) if "dimension" in sheet else constant(sheet, DEFAULT_DIMENSION),
        "participant": pd.Categorical(sheet["participant"]) if "participant" in sheet else constant(sheet, ""),
    }
    return pd.DataFrame(columns | _excerpts(sheet), copy=False), unanswered


def as_comparisons(long: pd.DataFrame, sheets: Sequence[Sheet]) -> Comparisons:
    """The comparisons in the judgements of several sheets. Column `table` has each row's index into `sheets`."""
    if long.empty:
        raise ValueError(f"{sheets[0].path}: no comparisons; every row is skipped or has a count of 0")
    names = long[["a", "b"]].to_numpy(object).ravel()
    heard = pd.DataFrame({"name": pd.factorize(names)[0].astype(np.int32)})
    if "start_a" in long:
        heard["start"] = long[["start_a", "start_b"]].fillna(0).to_numpy().ravel()
        heard["duration"] = long[list(OWN_DURATIONS)].fillna(0).to_numpy().ravel()
    first, track = distinct(heard)
    names = names[first]
    if len(same := np.flatnonzero(track[::2] == track[1::2])):
        raise ValueError(f'{places(long, sheets, same[:1])[0]}: "{names[track[2 * same[0]]]}" is compared with itself')
    spans = heard.iloc[first].reindex(columns=["start", "duration"], fill_value=0).to_numpy().tolist()
    dimension, dimensions = pd.factorize(long["dimension"])
    participants, participant = read_participants(long["participant"])

    # A tie is two opposite comparisons of half the weight.
    preferred = long["preferred"].to_numpy()
    source = np.repeat(np.arange(len(long)), 1 + (preferred == 0))
    swapped = (preferred[source] < 0) | (np.diff(source, prepend=-1) == 0)
    rows_before = np.cumsum([0, *(sheet.rows[-1] + 1 for sheet in sheets)])
    return Comparisons(
        names.tolist(),
        list(dimensions),
        pairs=np.column_stack([track[2 * source + swapped], track[2 * source + ~swapped]]),
        weight=(long["weight"].to_numpy() / (1 + (preferred == 0)))[source],
        dimension=dimension[source],
        participant=participant[source],
        participants=participants,
        row=(long["row"].to_numpy() + rows_before[long["table"]])[source],
        excerpts=[(start, duration) if duration else None for start, duration in spans],
        places=places(long, sheets, first // 2),
        side=(preferred * long["sided"].to_numpy())[source],
    )


def constant(sheet: Sheet, text: str) -> pd.Categorical:
    """A column with one text in every row."""
    return pd.Categorical.from_codes(np.zeros(len(sheet.rows), np.int8), [text])


def places(long: pd.DataFrame, sheets: Sequence[Sheet], positions: Array) -> list[str]:
    """The file and row that some rows of a long table come from."""
    tables, rows = (long[name].to_numpy()[positions].tolist() for name in ("table", "row"))
    return [sheets[table].place(row) for table, row in zip(tables, rows, strict=True)]


def read_participants(names: pd.Series) -> tuple[list[str], Array]:
    """The participants, and each row's index among them. Names that differ only as `loose_name` allows are one."""
    codes, spellings = pd.factorize(names)
    people: dict[str, tuple[int, str]] = {}
    numbers = []
    for name in spellings.tolist():
        number, first = people.setdefault(loose_name(name), (len(people), name))
        numbers.append(number)
        if column_name(name) != column_name(first):
            warnings.warn(
                f'the participants "{first}" and "{name}" are taken for one, since a spreadsheet turns one spelling '
                "into the other; if they are two, rename one",
                stacklevel=2,
            )
    return [name for _, name in people.values()], np.array(numbers)[codes]


def _counts(sheet: Sheet) -> Array:
    if "count" not in sheet:
        return np.ones(len(sheet.rows))
    cells, count = sheet.filled("count"), sheet.numbers("count")
    sheet.refuse(~(count >= 0), lambda at: f'count is "{cells[at]}"; it must be 0 or more')
    doubtful = where(cells, may_be_thousands)
    if (count[~doubtful] % 1 == 0).all():
        sheet.refuse(doubtful & (count % 1 > 0), lambda at: f'count is "{cells[at]}"; write thousands with no mark')
    return count


def _excerpts(sheet: Sheet) -> dict[str, Array]:
    """The start and duration of each side, NaN where the whole track was heard."""
    if "start_a" not in sheet and "start_b" not in sheet:
        return {}
    if not all(name in sheet for name in _EXCERPT):
        raise ValueError(f"{sheet.path}: an excerpt needs all of the columns start_a, start_b and duration")
    *starts, both = (sheet.numbers(name, clock=True) for name in _EXCERPT)
    own = np.array([sheet.numbers(name, clock=True) if name in sheet else both for name in OWN_DURATIONS])
    values = np.vstack([starts, np.where(np.isnan(own), both, own)])
    valid = (values[:2] >= 0).all(axis=0) & (values[2:] > 0).all(axis=0)
    cause = "start_a and start_b must be 0 or more and duration positive, or all three empty"
    sheet.refuse(~valid & ~np.isnan(values).all(axis=0), lambda _: cause)
    return dict(zip(("start_a", "start_b", *OWN_DURATIONS), values, strict=True))
