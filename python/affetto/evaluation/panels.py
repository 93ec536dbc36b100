"""The participants of one dimension. The fields are also the keys of the JSON."""

from dataclasses import dataclass

from ..models.participants import Participant
from ..reports.tables import Rows


@dataclass(frozen=True)
class Panel:
    """Everyone who judged a dimension. `panel[name]` gives a `Participant`."""

    dimension: str
    labels: str
    """"comparisons" or "ratings"."""
    alpha: float | None
    """Krippendorff's α among those who are not excluded, if any two of them judged the same pair or track."""
    participants: list[Participant]
    shared: int
    """How many pairs or tracks several of them judged. `alpha` rests on those alone."""

    def __getitem__(self, name: str) -> Participant:
        return {person.participant: person for person in self.participants}[name]

    @property
    def flagged(self) -> list[Participant]:
        return [person for person in self.participants if person.flag]

    def rows(self) -> Rows:
        """Return its rows of the table "participants"."""
        return list(map(vars, self.participants))
