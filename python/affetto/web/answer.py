"""An answer, and the columns of the tables that hold answers."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from ..audio.names import loose_name
from ..datasets.rows import clean, column_name
from ..datasets.trials import DESIGN, FINGERPRINT, LOG, MAIN, OWN_DURATIONS
from ..files.cells import csv_cell, escape_text

COMPARISONS, RATINGS, CURVES = KINDS = ("comparisons", "ratings", "curves")
CORRECTIONS = "corrections"
"""The ratings that are given on the map."""
FIRST_COLUMNS = ("a", "b", "choice", "dimension", "participant", "start_a", "start_b", "duration")
"""All that a table begun by version 0.1 has. It is continued with these."""
_RATING = ("track", "dimension", "rating", "participant", "start", "duration")
COLUMNS = {
    COMPARISONS: (*FIRST_COLUMNS, *OWN_DURATIONS, "played_a", "played_b", *LOG),
    RATINGS: (*_RATING, "played", *LOG),
    CURVES: ("track", "dimension", "time", "rating", "participant", "start", "duration", "played", *LOG),
    CORRECTIONS: (*_RATING, FINGERPRINT, "phase", "answered_at"),
}
STUDY_COLUMNS = {kind: (*COLUMNS[kind][: -len(LOG)], *DESIGN, *LOG) for kind in KINDS}
"""Those of a table that is begun with a study file."""
SAMPLE_RATE = 10
"""Of the slider, per second of audio."""

_MOMENT = re.compile(r"\d{4}-[-\d]{5}T[\d:.]+Z")

Value = str | float | None
Values = Mapping[float | None, Value]


@dataclass(frozen=True)
class Answer:
    """What a participant said in one trial. Tracks are named by their paths; times are in seconds."""

    cells: Mapping[str, Any]
    """What all of its rows share, by column. An empty number is None."""
    values: Values
    """The choice or rating in each row, by the row's time. Only a curve has times; any other row's is None."""

    @cached_property
    def tracks(self) -> tuple[str, ...]:
        return tuple(self.cells[column] for column in ("a", "b", "track") if column in self.cells)

    @cached_property
    def starts(self) -> tuple[float | None, ...]:
        return tuple(self.cells[column] for column in ("start_a", "start_b", "start") if column in self.cells)

    @cached_property
    def asked_of(self) -> tuple[str, str]:
        """The dimension and the participant, normalised as `read_labels` does, so that their spellings are equal."""
        return column_name(self.cells["dimension"]), loose_name(self.cells["participant"])

    @cached_property
    def phase(self) -> str:
        return self.cells.get("phase", "").lower() or MAIN

    @cached_property
    def question(self) -> str:
        """Equal for answers that the same participant gave to the same trial, about the same audio."""
        excerpts = map(_text, (*self.starts, self.cells["duration"]))
        return repr((self.tracks, self.cells.get(FINGERPRINT), self.asked_of, self.phase, *excerpts))

    @cached_property
    def moment(self) -> str:
        """When it was given, as text that sorts by time. It is empty if the table does not say, or not in that form."""
        text = self.cells.get("answered_at", "")
        return text if _MOMENT.fullmatch(text) else ""

    @cached_property
    def identity(self) -> str:
        """Equal for an answer that is sent twice, although its timings then differ."""
        return hashlib.sha256(repr((self.question, sorted(self.values.items(), key=str))).encode()).hexdigest()

    @cached_property
    def skipped(self) -> bool:
        return self.values.get(None, "") in ("skip", None)

    @cached_property
    def is_removal(self) -> bool:
        """Whether it records that a rating on the map was taken back. Only the map's rows have fingerprints."""
        return self.skipped and FINGERPRINT in self.cells

    @cached_property
    def complete(self) -> bool:
        """False for a curve that stops before its excerpt does, as one may after a power cut."""
        times = [time for time in self.values if time is not None]
        return not times or max(times) + 3 / SAMPLE_RATE >= (self.starts[0] or 0) + (self.cells["duration"] or 0)

    def changed(self, cells: Mapping[str, Any]) -> "Answer":
        """The same answer with these cells in place of its own."""
        return Answer({**self.cells, **cells}, self.values)

    def lines(self, columns: Sequence[str]) -> list[bytes]:
        """Its rows in a table with these columns."""
        row = {column: _text(self.cells.get(column)) for column in columns}
        lines = []
        for time, value in self.values.items():
            row["time"], row["choice"], row["rating"] = _text(time), _text(value), _text(value)
            lines.append(",".join(row[column] for column in columns).encode())
        return lines


def as_stored(text: str) -> str:
    """Text as a table gives it back. A line break becomes a space, which `train` takes for the same in a path."""
    return clean(escape_text(re.sub("[\r\n]", " ", text)))


def stamp(moment: datetime) -> str:
    """A moment as the tables hold it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _text(value: Value) -> str:
    if value is None:
        return ""
    return csv_cell(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")
