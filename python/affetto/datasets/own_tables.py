"""What Affetto's own tables hold beside the labels: the page's log, the map's fingerprints, and the tags of scores."""

import re
from collections.abc import Collection
from dataclasses import replace

from .conduct import read_log
from .sheet import Sheet, mapped
from .trials import CATCH, DESIGN, FINGERPRINT, LOG, PHASES, PRACTICE

HEARD = {"Start": "start", "Duration": "duration", "Fingerprint": FINGERPRINT}
"""The roles of the columns that say what audio was rated. No dimension has these names, since those are lower case."""

_PLAYED = ("played", "played_a", "played_b")
_TAGS = ("artist", "title", "album", "duration")
_PART = re.compile(r"(.*) @(\d+:\d\d)", re.DOTALL)  # the name of a track that a cue sheet marks in a file


def without_own_columns(sheet: Sheet, named: Collection[str]) -> Sheet:
    """Drop practice and catch trials, the log and the tags, and rename the columns in `HEARD`.

    The `named` columns stay. A table that Affetto did not write is returned as it is.
    """
    free = set(sheet.names) - set(named)
    heard, dropped = [], set()
    if FINGERPRINT in free and all(name in sheet for name in ("track", "dimension", "rating")):
        heard.append(FINGERPRINT)
    if "phase" in free and not free.isdisjoint((*_PLAYED, "answered_at")):
        phase = mapped(sheet["phase"], str.lower)
        if set(phase) <= {*PHASES, ""}:
            if not (counts := (phase != PRACTICE) & (phase != CATCH)).any():
                raise ValueError(f"{sheet.path}: holds only practice trials or catch trials, which do not count")
            sheet, dropped = replace(sheet, log=read_log(sheet)).take(counts), free & {*DESIGN, *LOG, *_PLAYED}
            heard += ["start", "duration"] if free >= {"start", "duration"} and "track" in sheet else []
    if "track" in sheet and "path" in sheet:
        dropped |= free.intersection(_TAGS)  # an album may be called 1989
        sheet = _name_by_file(sheet)
    kept = {name: name for name in sheet.names if name not in dropped and name not in heard}
    return sheet.renamed(kept | {role: name for role, name in HEARD.items() if name in heard})


def _name_by_file(sheet: Sheet) -> Sheet:
    """In a table of scores, make a cue sheet's tracks excerpts of their file, and name namesakes by their paths."""
    cells = sheet.cells
    parts = [None if name in path else _PART.fullmatch(name) for name, path in cells[["track", "path"]].to_numpy()]
    if "duration" in sheet and any(parts):
        rows = zip(parts, sheet["track"], sheet["duration"], strict=True)
        cells = cells.copy()
        cells[["track", "Start", "Duration"]] = [(*p.groups(), time) if p else (name, "", "") for p, name, time in rows]
    if cells["path"].nunique() > cells["track"].nunique() and all(sheet["path"]):
        cells = cells.assign(track=mapped(sheet["path"], lambda path: re.sub(r"^(\.\.?[/\\])+", "", path)))
    return replace(sheet, cells=cells, spelling=sheet.spelling | HEARD)
