"""Who takes part in a study, and which of its lists each of them has."""

import threading
import time
from dataclasses import dataclass, field
from itertools import count

from ...audio.names import loose_name
from ..answers import AnswerTable
from .study import StudyDesign

HOLD = 30 * 60
"""The seconds of silence after which someone who has not answered yet loses their place."""


@dataclass
class Place:
    participant: str
    number: int
    """Of their list, or 0 if all hear the same."""
    code: str = ""
    """With which they prove who they are, online."""
    seen: float = field(default_factory=lambda: time.monotonic())


class Roster:
    """A place is a participant's for good once the table has an answer of theirs. Until then it is only held."""

    def __init__(self, study: StudyDesign, table: AnswerTable) -> None:
        self._study, self._table = study, table
        self.lock = threading.RLock()
        self.places: dict[str, Place] = {}
        """By loose name."""

    def number(self, participant: str) -> int:
        """The number of a participant's list. A newcomer gets a place."""
        if self._study.same_trials is not False:
            return 0
        place = self.places.get(loose_name(participant))
        if place and place.code and place.number:  # it is stored, so there is no need to wait for the table
            return place.number
        own = self._table.of(participant)
        if number := next((int(answer.cells["list"]) for answer in own if answer.cells["list"]), 0):
            return number
        with self.lock:
            place = self.places.get(loose_name(participant), Place(participant, 0))
            if not place.number:
                place = self.seat(participant, place.code)
            place.seen = time.monotonic()
            return place.number

    def seat(self, participant: str, code: str = "") -> Place:
        """Give a newcomer the first list that nobody has. The caller holds the lock."""
        used = set(self.taken().values())
        number = next(n for n in count(1) if n not in used) if self._study.same_trials is False else 0
        place = self.places[loose_name(participant)] = Place(participant, number, code)
        return place

    def taken(self) -> dict[str, float | None]:
        """Give up the places that have lapsed, and return the number of everyone's list, by loose name."""
        with self.lock:
            answered, oldest = self._table.firsts(), time.monotonic() - HOLD
            self.places = {who: place for who, place in self.places.items() if who in answered or place.seen > oldest}
            held = {who: place.number for who, place in self.places.items()}
            return held | {who: answer.cells.get("list") for who, answer in answered.items()}
