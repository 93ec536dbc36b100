"""The role of each column, by three rules: the caller's word, then the aliases, then whatever names the audio."""

from collections.abc import Mapping

import numpy as np

from .dimensions import DEAM_STEP, VALUE_COLUMNS, dimension_column, leave_out, value_columns
from .doubts import check_one_question, refuse_hidden_time
from .headings import TRACK_COLUMNS, USUAL_DIMENSIONS, compares, heading, identifier
from .own_tables import HEARD
from .sheet import Sheet, distinct, holds_text
from .steps import TIME_ROLES
from .tracks import Audio, track_aliases, track_column
from .trials import OWN_DURATIONS

Columns = Mapping[str, str]
"""From a role, or the name of a dimension, to a table's column. An empty name says that there is none."""

VALUE_ROLES = ("track", "participant", "dimension", *TIME_ROLES, *HEARD)
_SIDES = ("winner", "loser", "a", "b", "choice")
COMPARISON_ROLES = (*_SIDES, "dimension", "participant", "count", "start_a", "start_b", "duration", *OWN_DURATIONS)


def check_columns(columns: Columns | None) -> dict[str, str]:
    """The caller's roles and names, in the form in which a sheet keeps names."""
    if not isinstance(columns, Mapping | None):
        raise ValueError(f'columns must map roles to names, such as {{"track": "stimulus"}}, not {columns!r}')
    named = {heading(str(role)): "" if name is None else heading(str(name)) for role, name in (columns or {}).items()}
    for role, name in named.items():
        if not role:
            raise ValueError(f'column "{name}" is given no role')
        if name and list(named.values()).count(name) > 1:
            raise ValueError(f'column "{name}" is given two roles')
    if len(named.keys() & TIME_ROLES) > 1:
        raise ValueError("only one column can be the time")
    return named


def find_roles(sheet: Sheet, named: Columns, audio: Audio) -> dict[str, str]:
    """The column of each role and dimension. A `named` column that this sheet lacks is ignored."""
    roles = {role: name for role, name in named.items() if not name or name in sheet}
    roles |= {role: role for role in HEARD if role in sheet}
    free = _free(sheet, roles)
    own = {identifier(name): name for name in free if identifier(name) in COMPARISON_ROLES}
    if "track" not in roles and compares([role for role, name in (own | roles).items() if name]):
        return _comparison_roles(sheet, roles, own)
    tracked = "track" in roles or "id" in free or track_aliases(sheet, free)
    if (roles if tracked else own | roles).keys() & {"winner", "loser", "choice"}:
        raise sheet.unclear("comparisons need winner and loser, or a, b and choice", "winner=NAME and loser=NAME")
    return _value_roles(sheet, roles, [role for role in named if named[role] and role not in VALUE_ROLES], audio)


def _free(sheet: Sheet, roles: Columns) -> list[str]:
    taken = set(roles.values())
    return [name for name in sheet.names if name not in taken]


def _comparison_roles(sheet: Sheet, roles: dict[str, str], own: dict[str, str]) -> dict[str, str]:
    if unknown := [role for role in roles if role not in COMPARISON_ROLES]:
        raise ValueError(f'{sheet.path}: comparisons have no role "{unknown[0]}", only {", ".join(COMPARISON_ROLES)}')
    named = compares(roles)
    roles = {role: name for role, name in own.items() if not (named and role in _SIDES)} | roles
    if roles.get("choice") and not (roles.get("a") and roles.get("b")):
        raise ValueError(f"{sheet.path}: choice goes with columns a and b, not with winner and loser")
    roles = _with_participant_and_dimension(sheet, roles, by_cells=True)
    if "dimension" not in roles:
        check_one_question(sheet, _free(sheet, roles), roles, None, refuse=not named)
    return roles


def _value_roles(sheet: Sheet, roles: dict[str, str], named: list[str], audio: Audio) -> dict[str, str]:
    """`named` has the dimensions that the caller gave a column, in this sheet or in another."""
    by_cells = len(named) < 2 and set(named) <= {*VALUE_COLUMNS, *USUAL_DIMENSIONS}
    roles = _with_participant_and_dimension(sheet, roles, by_cells=by_cells)
    candidates = [name for name in _free(sheet, roles) if not DEAM_STEP.match(name)]
    track = roles.get("track") or track_column(sheet, candidates, audio)
    unusual = not roles.get("track") and identifier(track) not in TRACK_COLUMNS
    roles["track"] = track
    if not roles.keys() & TIME_ROLES:
        roles["time"] = _time_column(sheet.take(sheet[track] != ""), roles, bool(named))
    if time := roles.get("time"):
        unit = next((role for role in TIME_ROLES if role != "time" and sheet.says(time, role)), "time")
        roles[unit] = roles.pop("time")

    free = [name for name in _free(sheet, roles) if name not in roles and name not in VALUE_ROLES]
    values = {role: roles[role] for role in named if role in roles}
    left_out: dict[str, str] = {}
    if not named:
        values, left_out = value_columns(sheet, free, track)
        values = {dimension: name for dimension, name in values.items() if dimension not in roles}
        if roles.get("dimension"):
            values = {dimension: name for dimension, name in values.items() if dimension in VALUE_COLUMNS} or values
        elif unusual and values.keys() - USUAL_DIMENSIONS and any(sheet.says(name, "trial") for name in free):
            cause = "this looks like the log of an experiment, which does not say what was rated"
            raise sheet.unclear(cause, f"track={sheet.spelling[track]} and valence=NAME")
    if not values:
        raise sheet.unclear("no column of ratings was found beside the tracks", "valence=NAME")
    leave_out(sheet, left_out)
    if "dimension" not in roles and len(values) == 1 and (named or values.keys().isdisjoint(USUAL_DIMENSIONS)):
        (value,) = values.values()
        check_one_question(sheet, [name for name in free if name != value], roles, value, refuse=not named)
    return roles | values


def _with_participant_and_dimension(sheet: Sheet, roles: dict[str, str], *, by_cells: bool) -> dict[str, str]:
    """Add these two roles where the aliases find them. With `by_cells`, a column's words can make it the dimension."""
    free = _free(sheet, roles)
    people = [name for name in free if name == "participant" or sheet.says(name, "participant")]
    people.sort(key=lambda name: (name != "participant", name.startswith("response")))
    dimension = "dimension" if "dimension" in free else None
    if by_cells and not dimension and "dimension" not in roles:
        dimension = dimension_column(sheet, [name for name in free if name not in people])
    found = {"participant": people[0] if people else None, "dimension": dimension}
    return {role: name for role, name in found.items() if name} | roles


def _time_column(sheet: Sheet, roles: Columns, named: bool) -> str:
    """The column of a curve's times, or "". If the values are `named`, it counts only where most tracks recur."""
    free = _free(sheet, roles)
    times = [name for name in free if sheet.says(name, "time")]
    if times and not named:
        return times[0]
    if not len(sheet.rows) or all(sheet.says(name, "usual dimension") or DEAM_STEP.match(name) for name in free):
        return ""
    keys = [roles[role] for role in ("track", "participant", "dimension") if roles.get(role)]
    series = distinct(sheet.cells[keys])[1]
    if (np.median if named else np.max)(np.bincount(series)) < 2:
        return ""
    numeric = [name for name in free if not holds_text(sheet[name], clock=True)]
    if times := [name for name in times + numeric if name in numeric and sheet.says(name, "time", "curve time")]:
        return times[0]
    if not named and len(numeric) > 1:
        refuse_hidden_time(sheet, numeric, series)
    return ""
