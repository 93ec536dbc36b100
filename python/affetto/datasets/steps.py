"""The times of curves, and bringing curves with any regular step onto steps of 500 ms."""

import numpy as np
import pandas as pd

from .._types import STEP, Array
from .sheet import Sheet, distinct, where

TIME_ROLES = {"time": 1.0, "time_s": 1.0, "time_ms": 0.001, "time_min": 60.0}
"""The seconds in a unit of each."""

_TOLERANCE = 0.011  # seconds by which a time may miss a step and still be on it
_ROUNDING = 1e-6  # steps
_LATEST = 1e7  # seconds
_JITTER = 0.25  # of a curve's own step
_GAP = 1.5  # rows more than this many of their own steps apart have a gap between them
_LEAST_ROWS = 4  # for a curve to show a step of its own
_LEAST_CURVE_ROWS = 3  # fewer rows that are off the 500 ms steps are taken as repeated ratings
_LONGEST_STEP = 100  # seconds
_DOUBTFUL_STEP, _DOUBTFUL_END = 5, 1800  # seconds; times this sparse and this late are probably in ms
_NOT_CURVES = "time=NAME, or time= if these are ratings"


def read_times(sheet: Sheet) -> Array | None:
    """Each row's time in seconds, or None if the sheet has no times."""
    role = next((role for role in TIME_ROLES if role in sheet), None)
    if role is None:
        return None
    time = sheet.numbers(role, clock=True)
    if TIME_ROLES[role] != 1:
        time = np.where(where(sheet[role], lambda text: ":" in text), time, time.clip(-1, 1e300) * TIME_ROLES[role])
    if (wrong := ~((time >= 0) & (time < _LATEST))).any():
        cause = f'{sheet.spelling[role]} is "{sheet[role][wrong][0]}"; it must count from the start of the file'
        raise sheet.unclear(cause, _NOT_CURVES, sheet.rows[wrong][0])
    return time


def on_steps(sheet: Sheet, entries: pd.DataFrame, time: Array) -> pd.DataFrame:
    """Give the entries, which are at these times, a column `step`. They are resampled unless they are on the steps.

    A curve is what one participant gave one track in one dimension. Each is resampled by itself.
    """
    steps = np.round(time / STEP).astype(np.intp)
    if abs(time - steps * STEP).max() <= _TOLERANCE:
        slots = np.sort(entries["track"].cat.codes.to_numpy(np.intp) * (steps.max() + 2) + steps)
        if (np.diff(slots) == 1).any() or not np.ptp(slots):
            return entries.assign(step=steps.astype(np.int32))

    curve = distinct(entries[["track", "participant", "dimension"]])[1]
    order = np.lexsort((time, curve))
    entries, time, curve = entries.iloc[order], time[order], curve[order]
    rises = np.diff(time)[np.diff(curve) == 0]
    usual_step = _middle(rises[rises > 0]) if rises.any() else 0.0
    if curve[-1] >= entries["dimension"].nunique() and np.median(np.bincount(curve)) < _LEAST_CURVE_ROWS:
        few = "most tracks have only one or two times" if usual_step else "every track has one row or one time"
        raise sheet.unclear(f"{few}, so these are not curves", _NOT_CURVES)
    _check_unit(sheet, time, usual_step)

    value, curves = entries["value"].to_numpy(), []
    for own in np.split(np.arange(len(curve)), np.flatnonzero(np.diff(curve)) + 1):
        curves.append(_resampled(sheet, entries, own, time[own], value[own], usual_step))
    near, value, steps = map(np.concatenate, zip(*curves, strict=True))
    return entries.iloc[near].assign(value=value, step=steps)


def _check_unit(sheet: Sheet, time: Array, step: float) -> None:
    """Refuse times that are unlikely to be in seconds."""
    fraction, whole = np.modf(time)
    if 0 < step < 0.9 * STEP and fraction.max() < 0.595 and 1 in np.diff(np.unique(whole)):
        raise sheet.unclear("the times look like minutes.seconds; write 1.05 as 1:05, or as 65", _NOT_CURVES)
    unitless = "time" in sheet and ":" not in sheet["time"][0]
    if step >= _LONGEST_STEP or (unitless and step >= _DOUBTFUL_STEP and time.max() > _DOUBTFUL_END):
        example = "time_ms=NAME if they are milliseconds" + (", or time_s=NAME" if step < _LONGEST_STEP else "")
        raise sheet.unclear(f"the times are {step:g} s apart, which is long for a curve", example)


def _resampled(
    sheet: Sheet, entries: pd.DataFrame, own: Array, time: Array, value: Array, usual_step: float
) -> tuple[Array, Array, Array]:
    """Resample the curve at the positions `own` of `entries`. Returns each step's nearest entry, value and number."""
    time, first, same = np.unique(time, return_index=True, return_inverse=True)
    if "participant" not in sheet and (clash := value != value[first][same]).any():
        entry = entries.iloc[own[clash][0]]
        cause = f'"{entry.track}" has a second {entry.dimension} at {time[same[clash][0]]:g} s'
        raise sheet.unclear(cause, "participant=NAME to have them averaged, or dimension=NAME", entry.row)
    value, rises = np.bincount(same, value / np.bincount(same)[same]), np.diff(time)
    step = min(_middle(rises) if len(time) >= _LEAST_ROWS else usual_step, _LONGEST_STEP) or STEP
    multiple = np.maximum(np.round(rises / step), 1)
    uneven = abs(rises / step - multiple) > _JITTER
    if step > STEP / 2 and 4 * uneven.sum() > len(uneven):
        entry = entries.iloc[own[first[uneven.argmax() + 1]]]
        cause = f'the times of "{entry.track}" have no regular step; give a row at least each 250 ms, or evenly'
        raise sheet.unclear(cause, _NOT_CURVES, entry.row)
    joined = np.append(rises <= _GAP * step, False)
    if step > STEP + _TOLERANCE:
        steps, value = _interpolate(time / STEP, value, joined)
    else:
        steps, value = _average(time / STEP, value, joined, step / STEP)
    near = np.minimum(np.searchsorted(time, steps * STEP), len(time) - 1)
    return own[first[near]], value, steps


def _middle(values: Array) -> float:
    """The lower median, which is one of the values."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def _average(time: Array, value: Array, joined: Array, step: float) -> tuple[Array, Array]:
    """Average a curve over each step that it covers at least half of. Times are in steps.

    A value that is `joined` holds until the next one. A value before a gap holds for `step`.
    """
    end = time + np.where(joined, np.append(np.diff(time), 0), step)
    reached = np.floor(time + _ROUNDING).astype(np.intp)[:, None] + np.arange(3)  # no value holds for over two steps
    overlap = np.maximum(np.minimum(end[:, None], reached + 1) - np.maximum(time[:, None], reached), 0)
    steps, slot = np.unique(reached.ravel(), return_inverse=True)
    covered = np.bincount(slot, overlap.ravel())
    kept = (covered > 0) & (covered >= min(0.5, covered.max()) * (1 - _ROUNDING))
    share = overlap.ravel() / np.where(kept, covered, np.inf)[slot]
    return steps[kept], np.bincount(slot, share * np.repeat(value, 3))[kept]


def _interpolate(time: Array, value: Array, joined: Array) -> tuple[Array, Array]:
    """Interpolate between `joined` values. A lone value goes to the next step. Times are in steps."""
    start = np.ceil(time - _TOLERANCE / STEP).astype(np.intp)
    alone = ~joined & ~np.roll(joined, 1)
    count = np.where(joined, np.append(np.diff(start), 0), alone | (start - time <= _TOLERANCE / STEP))
    source = np.repeat(np.arange(len(time)), count)
    steps = start[source] + np.arange(len(source)) - (np.cumsum(count) - count)[source]
    after = source + joined[source]
    share = np.maximum(steps - time[source], 0) / np.where(joined[source], time[after] - time[source], np.inf)
    return steps, (1 - share) * value[source] + share * value[after]
