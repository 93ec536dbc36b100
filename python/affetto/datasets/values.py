"""Reading ratings and curves, in our layouts and in DEAM's."""

import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._types import STEP, Array
from .kinds import Curves, Ratings
from .names import track_column
from .numerals import parse_number
from .sheet import Column, Sheet, column_name, factorize

_NOT_DIMENSIONS = ("time", "participant", "path")
_TIME = re.compile(r"time(?: ?[(\[]?_?s(?:ec|econds)?[)\]]?)?")
_LIKE_TIME = re.compile(r"time([ _(\[].*|stamp)?|t|ms|msec|s|secs?|seconds?|milliseconds?|frames?|steps?|onset")
_DATE_OR_CLOCK = re.compile(r"\d+:\d\d|\d{1,4}([-/.])\d\d?\1(\d\d|\d{4})\b(?![.,])")
_DEAM_STEP = re.compile(r"sample[_ ](\d{1,9})ms")
_DEAM_MEAN = re.compile(r"(valence|arousal)[_ ]mean")
_TIME_TOLERANCE = 0.011  # seconds
_LATEST = 1e7
_NEARLY_NUMBER = re.compile(r"[\W\d]+|[+-]?inf(inity)?", re.IGNORECASE)
_SAMPLED_TEXTS = 200


@dataclass(frozen=True)
class Entries:
    """The values of one dimension in one sheet, none missing, each with its row and, in a curve, its step."""

    sheet: Sheet
    dimension: str
    row: Array
    value: Array
    step: Array | None


def read_entries(sheet: Sheet) -> list[Entries]:
    """The values of a sheet that has a column of tracks."""
    track = track_column(sheet.columns)
    time = next(filter(_TIME.fullmatch, sheet.columns), None)
    if wide := [match for name in sheet.columns if (match := _DEAM_STEP.fullmatch(name))]:
        return [_deam_curves(sheet, wide)]
    if time is None:
        _refuse_misnamed_time(sheet)
    means = [match for name in sheet.columns if (match := _DEAM_MEAN.fullmatch(name))]
    if means and track in ("song_id", "song id"):
        columns = {match[1]: _deam_ratings(sheet, match[0]) for match in means}
    else:
        others = {track, time, *_NOT_DIMENSIONS, *(f"{name}_se" for name in sheet.columns)}
        names = [name for name in sheet.columns if name not in others]
        columns = {name: sheet.numbers(name) for name in _numeric(sheet, names)}
    rows = {name: np.flatnonzero(~np.isnan(values)) for name, values in columns.items()}
    steps = None if time is None else _steps(sheet, time, np.isfinite(list(columns.values())).sum(axis=0) > 0)
    return [
        Entries(sheet, name, row, columns[name][row], None if steps is None else steps[row])
        for name, row in rows.items()
    ]


def gather(entries: Sequence[Entries]) -> Ratings | Curves:
    """Ratings or curves from the entries of one or more sheets."""
    dimensions, dimension = factorize(part.dimension for part in entries)
    sizes = [len(part.row) for part in entries]
    source, dimension = np.repeat(np.arange(len(entries)), sizes), np.repeat(dimension, sizes)
    row, value = np.concatenate([p.row for p in entries]), np.concatenate([p.value for p in entries])
    step = np.concatenate([np.zeros_like(p.row) if p.step is None else p.step for p in entries])
    names, track = _tracks(entries)

    def place(i: int) -> str:
        return entries[source[i]].sheet.place(row[i])

    span = int(step.max()) + 1
    slots, first, slot = np.unique(track * span + step, return_index=True, return_inverse=True)
    cell = slot * len(dimensions) + dimension
    count = np.bincount(cell, minlength=len(slots) * len(dimensions))
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, value / count[cell], len(count)) * (count / count)
    by_participant = np.array(["participant" in part.sheet.columns for part in entries])[source]
    clashes = np.flatnonzero(~np.isclose(value, means[cell], 1e-9, 0) & ~by_participant)
    values = means.reshape(len(slots), -1)
    if len(clashes):
        i = clashes[0]
        j = np.flatnonzero((cell == cell[i]) & (value != value[i]))[0]
        when = "" if entries[0].step is None else f" at {step[i] * STEP:g} s"
        raise ValueError(
            f'{place(j)}: "{names[track[i]]}" has a second {dimensions[dimension[i]]}{when}, '
            f"after {place(i)}; remove one, or add a participant column to have them averaged"
        )
    if entries[0].step is None:
        return Ratings([names[i] for i in slots], dimensions, values, places=[place(i) for i in first])

    whole = ~np.isnan(values).any(axis=1)
    if not whole.all():
        i = first[~whole][0]
        message = (
            f'{place(i)}: "{names[track[i]]}" has no {dimensions[np.isnan(values[slot[i]]).argmax()]} '
            f"at {step[i] * STEP:g} s"
        )
        if not whole.any():
            raise ValueError(f"{message}, and no step has every dimension")
        warnings.warn(f"{message}; steps that lack a dimension are left out ({(~whole).sum()})", stacklevel=2)
    slots, first, values = slots[whole], first[whole], values[whole]
    kept, starts = np.unique(slots // span, return_index=True)
    times = np.split(slots % span * STEP, starts[1:])
    _check_step(times, entries[0].sheet)
    places = [place(i) for i in first[starts]]
    return Curves([names[i] for i in kept], dimensions, times, np.split(values, starts[1:]), places=places)


def _refuse_misnamed_time(sheet: Sheet) -> None:
    """Tracks with several rows and a column like `time_ms` are curves, and must not be averaged as ratings."""
    tracks = _track_names(sheet)
    for name in filter(_LIKE_TIME.fullmatch, sheet.columns) if len(tracks.texts) < len(tracks.codes) else ():
        raise ValueError(
            f'{sheet.path}: column "{name}" looks like the time of a curve; name it "time" and give it in seconds, '
            "or for ratings remove it"
        )


def _track_names(sheet: Sheet) -> Column:
    """The column of tracks; or that of paths, as our own tables have, if only it tells namesakes apart."""
    tracks, paths = sheet.columns[track_column(sheet.columns) or ""], sheet.columns.get("path")
    if paths is None or len(paths.texts) <= len(tracks.texts) or not all(paths.texts):
        return tracks
    return paths.map(lambda path: re.sub(r"^(\.\.?[/\\])+", "", path))


def _tracks(entries: Sequence[Entries]) -> tuple[list[str], Array]:
    """The names in order of appearance, and an index into them for each value."""
    columns = []
    for part in entries:
        column = _track_names(part.sheet)
        nameless = np.zeros(len(part.sheet.rows), bool)
        nameless[part.row] = ~column.where(bool)[part.row]
        part.sheet.refuse(nameless, lambda _: "there are values, but no track")
        columns.append(column)
    names, index = factorize(text for column in columns for text in column.texts)
    offsets = np.cumsum([0, *(len(column.texts) for column in columns)])
    codes = [index[o + c.codes[part.row]] for o, c, part in zip(offsets, columns, entries, strict=False)]
    return names, np.concatenate(codes)


def _numeric(sheet: Sheet, names: list[str]) -> list[str]:
    """The columns that hold values. Those of mostly text, such as titles, are left out with a warning."""
    kept = []
    for name in names:
        column = sheet.columns[name]
        sample = {text: parse_number(text) for text in column.texts[:_SAMPLED_TEXTS]}
        numbers = sum(value is not None and not math.isnan(value) for value in sample.values())
        unread = [text for text, value in sample.items() if value is None]
        words = sum(bool(_DATE_OR_CLOCK.match(text)) or not _NEARLY_NUMBER.fullmatch(text) for text in unread)
        if words > 2 * numbers:
            if name != "mood":  # the words in our own tables
                warnings.warn(f'{sheet.path}: column "{name}" holds text, and is left out', stacklevel=2)
        elif numbers or unread:
            kept.append(name)
    if not kept:
        raise ValueError(f"{sheet.path}: no column of numbers beside the tracks; give one for each dimension")
    return kept


def _steps(sheet: Sheet, name: str, used: Array) -> Array:
    """Each row's time as a count of steps."""
    column, time = sheet.columns[name], np.where(used, sheet.numbers(name, clock=True), 0)
    sheet.refuse(
        ~((time >= 0) & (time < _LATEST)),
        lambda row: f'time is "{column[row]}"; it must be seconds from the start of the file',
    )
    steps = np.round(time / STEP)
    sheet.refuse(
        abs(time - steps * STEP) > _TIME_TOLERANCE,
        lambda row: f"time {column[row]} is not on a step of 500 ms; resample the curves to 0, 0.5, 1, ... s",
    )
    return steps.astype(np.intp)


def _check_step(times: list[Array], sheet: Sheet) -> None:
    """Gaps are fine, but nothing except gaps means another step, or milliseconds."""
    gaps = np.concatenate([np.diff(time) for time in times])
    if not len(gaps) and len(times) > 1:
        raise ValueError(
            f'{sheet.path}: every track has one row, so "time" is not that of a curve; for ratings, remove that column'
        )
    if len(gaps) and gaps.min() > STEP:
        raise ValueError(
            f"{sheet.path}: the times are {gaps.min():g} s apart; curves need a step of 500 ms, with time in seconds"
        )


def _deam_ratings(sheet: Sheet, name: str) -> Array:
    values = sheet.numbers(name)
    sheet.refuse(
        (values < 1) | (values > 9),
        lambda row: (
            f"{name} is {values[row]:g}, outside DEAM's scale of 1 to 9; for another scale, rename song_id to track"
        ),
    )
    return (values - 5) / 4


def _deam_curves(sheet: Sheet, columns: list[re.Match[str]]) -> Entries:
    """A row for each track and a column for each step. Only the file's name tells the dimension."""
    stem = column_name(Path(sheet.path).stem)
    named = re.findall("valence|arousal|std", stem)
    steps, rest = np.divmod([int(match[1]) for match in columns], round(1000 * STEP))
    if rest.any():
        raise ValueError(f"{sheet.path}: column {columns[(rest > 0).argmax()][0]} is not on a step of 500 ms")
    values = np.column_stack([sheet.numbers(match[0]) for match in columns])
    row, column = np.nonzero(~np.isnan(values))
    return Entries(sheet, named[0] if len(named) == 1 else stem, row, values[row, column], steps[column])
