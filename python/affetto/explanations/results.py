"""What `explain` found. The fields are also the keys of its JSON."""

import json
from dataclasses import asdict, dataclass, field

from ..reports.explanations import as_text
from .properties import direction


@dataclass(frozen=True)
class Factor:
    """How one musical property moves the scores."""

    property: str
    higher_when: str | None
    """The direction that raises the score, such as "brighter". None if the slope is 0."""
    slope: float
    """The change of the score for one step more of the property."""
    share: float
    """Its part of the account's coverage."""


@dataclass(frozen=True)
class Account:
    """The scores in one dimension, as a typical score plus a slope for each property."""

    fitted_to: str
    """The music, in words."""
    coverage: float
    """The share of the scores' variance that the account predicts, by cross-validation."""
    typical: float
    factors: list[Factor]
    """The largest share comes first."""


@dataclass(frozen=True)
class Contribution:
    """What one property adds to a track's score."""

    property: str
    steps: float
    """How much more of the property the track has than a typical one."""
    change: float

    def __str__(self) -> str:
        size = abs(self.steps)
        degree = "a little " if size < 0.7 else "much " if size > 1.5 else ""
        return f"{self.property}: {degree}{direction(self.property, self.steps)}"


@dataclass(frozen=True)
class TrackAccount:
    """A track's `score` in one dimension: the typical score, plus the contributions, plus what is `unexplained`."""

    score: float
    contributions: list[Contribution]
    """The largest comes first."""
    unexplained: float


@dataclass(frozen=True)
class ExplainedTrack:
    """The song: its path, its mood word if the model gives one, and an account for each dimension."""

    path: str
    mood: str | None
    accounts: dict[str, TrackAccount]


@dataclass(frozen=True)
class Explanation:
    """The result of `explain`. Printing it gives the tables."""

    accounts: dict[str, Account]
    """By dimension."""
    track: ExplainedTrack | None = None
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        """Return every figure as JSON text."""
        return json.dumps(asdict(self), indent=1, allow_nan=False)

    def __str__(self) -> str:
        return as_text(self)
