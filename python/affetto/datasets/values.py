"""Ratings and curves as a long table, with an entry for each value."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._types import STEP, Array
from ..audio.names import loose_name
from .comparisons import constant, places, read_participants
from .dimensions import DEAM_STEP, deam_mean, dimension_names
from .headings import heading
from .kinds import Curves, Ratings, SingleRatings
from .numerals import parse_number
from .own_tables import HEARD
from .roles import VALUE_ROLES
from .rows import column_name
from .scales import refuse_strays, require_one_scale
from .sheet import Sheet, distinct, is_missing, listed, where
from .steps import on_steps, read_times
from .tracks import Audio

_LARGEST = 1e300


def read_entries(sheet: Sheet) -> tuple[pd.DataFrame, int]:
    """The values in a sheet whose columns are named by their roles, and the number of rows with no answer.

    An entry has a row, track, participant, dimension and value. Curves add its step, and ratings what was heard.
    """
    names, rows = [name for name in sheet.names if name not in VALUE_ROLES], len(sheet.rows)
    steps = [int(match[1]) / 1000 for name in names if (match := DEAM_STEP.fullmatch(name))]
    if "dimension" in sheet and not steps:
        if len(names) > 1:
            raise sheet.unclear("beside a column of dimensions there must be one column of values", "rating=NAME")
        sheet = _without_events(sheet, names[0])
    values = np.column_stack([_numbers(sheet, name) for name in names])
    answered = ~np.isnan(values).all(axis=1)
    if not answered.any():
        raise ValueError(f"{sheet.path}: every value is missing")
    sheet, values = sheet.take(answered), values[answered]
    sheet.refuse(sheet["track"] == "", lambda _: "there are values, but no track")

    at, column = np.nonzero(~np.isnan(values))
    if "dimension" in sheet:
        dimension = dimension_names(sheet)[at]
    else:
        dimension = constant(sheet, _dimension_of_file(sheet))[at] if steps else pd.Categorical(names, names)[column]
    participant = pd.Categorical(sheet["participant"]) if "participant" in sheet else constant(sheet, "")
    keys = {"row": sheet.rows[at], "track": pd.Categorical(sheet["track"])[at], "participant": participant[at]}
    entries = pd.DataFrame({**keys, "dimension": dimension, "value": values[at, column]}, copy=False)
    refuse_strays(sheet, entries)
    if steps:
        entries = on_steps(sheet, entries, np.array(steps)[column])
    elif (times := read_times(sheet)) is not None:
        entries = on_steps(sheet, entries, times[at])
    else:
        entries = entries.assign(**{name: cells[at] for name, cells in _heard(sheet).items()})
    return entries, rows - len(sheet.rows)


def as_values(long: pd.DataFrame, sheets: Sequence[Sheet], dimensions: list[str], audio: Audio) -> Ratings | Curves:
    """Average entries over the participants. Column `table` has each entry's index into `sheets`."""
    require_one_scale(long, sheets)
    averaged = np.array(["participant" in sheet for sheet in sheets])[long["table"]]
    if averaged.any():
        long["track"] = _one_spelling(long["track"], audio)
    long["dimension"] = pd.Categorical(long["dimension"], dimensions)
    if "step" in long:
        return _curves(long, sheets, averaged)

    by_name = not any(role in sheet for sheet in sheets for role in HEARD)
    first, track = distinct(long[["track"] if by_name else ["track", *HEARD.values()]])
    heard = long.iloc[first]
    excerpts = [(start, length) if length else None for start, length in heard[["start", "duration"]].values.tolist()]
    ratings = Ratings(
        heard["track"].tolist(),
        dimensions,
        _means(long, sheets, track, averaged)[1],
        excerpts=excerpts if any(excerpts) else [],
        fingerprints=heard["fingerprint"].tolist() if any(heard["fingerprint"]) else [],
        places=places(long, sheets, first),
    )
    if not averaged.any():
        return ratings
    participants, participant = read_participants(long["participant"])
    dimension = long["dimension"].cat.codes.to_numpy(np.intp)
    singles = SingleRatings(participant, track, dimension, long["value"].to_numpy(copy=True))
    return replace(ratings, participants=participants, singles=singles)


def _curves(long: pd.DataFrame, sheets: Sequence[Sheet], averaged: Array) -> Curves:
    first, track = distinct(long[["track"]])
    dimensions, span = long["dimension"].cat.categories.tolist(), int(long["step"].max()) + 1
    slot = track * span + long["step"].to_numpy()
    slots, values = _means(long, sheets, slot, averaged)
    whole = ~np.isnan(values).any(axis=1)
    if not whole.all():
        at = np.flatnonzero(slot == slots[~whole][0])[:1]
        entry, lacking = long.iloc[at[0]], dimensions[np.isnan(values[~whole][0]).argmax()]
        message = f'{places(long, sheets, at)[0]}: "{entry.track}" has no {lacking} at {entry.step * STEP:g} s'
        if not whole.any():
            raise ValueError(f"{message}, and no step has every dimension")
        warnings.warn(f"{message}; steps that lack a dimension are left out ({(~whole).sum()})", stacklevel=2)
    kept, starts = np.unique(slots[whole] // span, return_index=True)
    times, parts = np.split(slots[whole] % span * STEP, starts[1:]), np.split(values[whole], starts[1:])
    tracks = long["track"].iloc[first[kept]].tolist()
    return Curves(tracks, dimensions, times, parts, places=places(long, sheets, first[kept]))


def _means(long: pd.DataFrame, sheets: Sequence[Sheet], slot: Array, averaged: Array) -> tuple[Array, Array]:
    """The sorted slots, and the mean of each in each dimension. Only entries that are `averaged` may differ."""
    cells = long["value"].groupby([slot, long["dimension"].cat.codes])
    means = cells.mean()
    if len(means) < len(long) and not averaged.all():
        _refuse_clashes(long, sheets, ~averaged & (cells.transform("min") < cells.transform("max")), cells.ngroup())
    values = np.full((len(means.index.levels[0]), len(long["dimension"].cat.categories)), np.nan)
    values[means.index.codes[0], means.index.get_level_values(1)] = means
    return means.index.levels[0].to_numpy(), values


def _without_events(sheet: Sheet, value: str) -> Sheet:
    """Drop the rows of a "dimension" that has no number at all, such as a log's notes that the audio began."""
    numbers = where(sheet[value], lambda text: parse_number(text) is not None and not is_missing(text))
    asked = set(map(heading, set(sheet["dimension"][numbers])))
    kept = where(sheet["dimension"], lambda text: not asked or heading(text) in asked)
    if words := sorted(set(sheet["dimension"][~kept & ~where(sheet[value], is_missing)]) - {""}):
        warnings.warn(f"{sheet.path}: the rows of {listed(words)} hold no numbers, and are left out", stacklevel=2)
    return sheet.take(kept)


def _numbers(sheet: Sheet, name: str) -> Array:
    """A column's values; DEAM's means are mapped from 1..9 to −1..1."""
    values, spelt = sheet.numbers(name), sheet.spelling[name]
    sheet.refuse(abs(values) > _LARGEST, lambda at: f"{spelt} is {values[at]:g}, which is too large to average")
    if not deam_mean(heading(sheet.spelling["track"]), heading(spelt)):
        return values
    advice = "outside DEAM's scale of 1 to 9; for another scale, rename song_id to track"
    sheet.refuse((values < 1) | (values > 9), lambda at: f"{spelt} is {values[at]:g}, {advice}")
    return (values - 5) / 4


def _dimension_of_file(sheet: Sheet) -> str:
    """DEAM's curves have a row for each track and a column for each step, and the dimension in the file's name."""
    stem = column_name(Path(sheet.path).stem)
    if stem.startswith("<"):
        raise ValueError(f"{sheet.path}: there is no file's name to tell the dimension; add a column named dimension")
    named = re.findall("valence|arousal|std", stem)
    return named[0] if len(named) == 1 else stem


def _heard(sheet: Sheet) -> dict[str, Array]:
    """Each row's excerpt, which lasts 0 s if the whole track was heard, and the fingerprint of its audio."""
    start = duration = np.zeros(len(sheet.rows))
    if "Start" in sheet:
        start, duration = (sheet.numbers(role, clock=True) for role in ("Start", "Duration"))
        valid = ((start >= 0) & (duration > 0)) | (np.isnan(start) & np.isnan(duration))
        sheet.refuse(~valid, lambda _: "start must be 0 or more and duration positive, or both empty")
    fingerprint = pd.Categorical(sheet["Fingerprint"]) if "Fingerprint" in sheet else constant(sheet, "")
    return {"start": np.nan_to_num(start), "duration": np.nan_to_num(duration), "fingerprint": fingerprint}


def _one_spelling(tracks: pd.Series, audio: Audio) -> pd.Series:
    """Give the names that differ only as `loose_name` allows, and that mean one file, their first spelling."""
    names = tracks.unique().tolist()
    if not audio or len(set(map(loose_name, names))) == len(names):
        return tracks
    first: dict[object, str] = {}
    return tracks.map({name: first.setdefault(tuple(audio().fits(name)) or name, name) for name in names})


def _refuse_clashes(long: pd.DataFrame, sheets: Sequence[Sheet], clashing: pd.Series, cell: pd.Series) -> None:
    """Raise for the first of the `clashing` entries, which has another value than one in the same `cell`."""
    if clashing.any():
        one = long.iloc[at := clashing.argmax()]
        other = long[(cell == cell.iloc[at]) & (long["value"] != one.value)].iloc[0]
        when = f" at {one.step * STEP:g} s" if "step" in long else ""
        cause = (
            f'"{one.track}" has a second {one.dimension}{when}, after {sheets[one.table].place(one.row)}; '
            "remove one, or give a participant column to have them averaged"
        )
        raise sheets[other.table].unclear(cause, "participant=NAME, dimension=NAME or time=NAME", other.row)
