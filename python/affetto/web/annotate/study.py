"""What is asked, and how: the options of `affetto annotate`, or the settings of a study file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from ..._checks import whole_number
from ...datasets.rows import column_name
from ..answer import COMPARISONS, CURVES, KINDS, as_stored

MOST_TRIALS = MOST_PARTICIPANTS = 10_000
MOST_SECONDS = 600
ORIGINAL, LEVELLED = SOUNDS = ("original", "levelled")
"""A whole file as it was prepared, and an excerpt in mono at the common loudness."""

Listed = Sequence[str | Sequence[str]]
"""The name of each trial's track, or the names of its two tracks."""

_USUAL_WORDS = {  # to compare, to rate, and at the two ends of the scale
    "valence": ("Which sounds more positive?", "How positive does it sound?", "negative", "positive"),
    "arousal": ("Which sounds more energetic?", "How energetic does it sound?", "calm", "energetic"),
    "liking": ("Which do you like more?", "How much do you like it?", "not at all", "very much"),
}
_LONGEST_NAME = 80
_SECONDS, _CURVE_SECONDS = 10, 45
_BLIND_LISTEN = 2  # seconds


@dataclass(frozen=True)
class Question:
    """A dimension, and the words in which it is asked. `low` and `high` stand at the ends of a scale."""

    dimension: str = "valence"
    text: str = ""
    low: str = ""
    high: str = ""
    instructions: str = ""
    catch: Sequence[Sequence[Any]] = field(default=(), compare=False)
    """Trials with a known answer: two names with the one to choose first, or a name and the points that pass."""

    def completed(self, kind: str) -> "Question":
        """The same question, with the usual words for those that it lacks."""
        name = column_name(cell_text(self.dimension, "the dimension"))
        if name in ("", "track", "path"):
            raise ValueError(f'a dimension cannot be named "{name}"')
        other = f"Which has more {name}?", f"How much {name} does it have?", "none", "a lot"
        compare, rate, low, high = _USUAL_WORDS.get(name, other)
        text = self.text or (compare if kind == COMPARISONS else rate)
        return replace(self, dimension=name, text=text, low=self.low or low, high=self.high or high)


@dataclass
class StudyDesign:
    """The manual's page on study files explains these settings. Times are in seconds."""

    collect: str = COMPARISONS
    questions: Sequence[Question] = (Question(),)
    start: int = 30
    seconds: int = None  # type: ignore[assignment]
    """None stands for the usual length of this kind of labels."""
    participant: str = ""
    """The name that a page begins with."""
    strategy: str = "active"
    goal: int | None = None
    blind: bool = False
    """Whether names and the ranking are kept from the page, and an answer needs a name and some listening."""

    file: str | None = None
    """The study file, which alone sets what follows. With one, each participant hears a list of trials."""
    title: str = ""
    instructions: str = ""
    consent: str = ""
    thanks: str = ""
    seed: int = 0
    trials: int | Listed | None = None
    practice: int | Listed = 0
    repeats: int = 0
    same_trials: bool | None = None
    sound: str | None = None
    """None in these two leaves the choice to `settle`."""
    longest: int = 0
    """How long a file may be to be played whole."""
    forced: bool = False
    undo: bool = True
    listen: float | None = None
    points: int = 9
    completion: str = ""

    online: bool = False
    """Whether the page is public. Only then does what follows apply."""
    parameter: str = ""
    participants: int = 1000
    arrivals: int = 300

    def __post_init__(self) -> None:
        if self.collect not in KINDS:
            raise ValueError(f"collect must be one of {', '.join(KINDS)}, not {self.collect!r}")
        self.questions = [question.completed(self.collect) for question in self.questions]
        if len(self.dimensions) < max(1, len(self.questions)):
            raise ValueError("there must be at least one question, and each needs a dimension of its own")
        self.participant = cell_text(self.participant, "the participant's name")
        if self.seconds is None:
            self.seconds = _CURVE_SECONDS if self.collect == CURVES else _SECONDS
        whole_number(self.start, "the start", 0, 86_400)
        whole_number(self.seconds, "the length of an excerpt in seconds", 2, MOST_SECONDS)
        whole_number(self.seed, "seed", 0, 2**63 - 1)
        whole_number(self.repeats, "repeats", 0, MOST_TRIALS)
        whole_number(self.points, "points", 2, 9)
        if self.goal is not None:
            whole_number(self.goal, "the goal")
        whole_number(self.participants, "participants", 1, MOST_PARTICIPANTS)
        whole_number(self.arrivals, "arrivals", 1, MOST_PARTICIPANTS)
        if self.sound not in (None, *SOUNDS):
            raise ValueError(f"sound must be {' or '.join(SOUNDS)}, not {self.sound!r:.60}")
        if self.completion:
            web_address(self.completion, "completion")
        self.check_listen()

    def check_listen(self) -> None:
        most = max(self.seconds, self.longest)
        if self.listen is not None and not 0 <= self.listen <= most:
            raise ValueError(f"listen must be from 0 to the {most} seconds of an excerpt, not {self.listen}")

    @property
    def dimensions(self) -> set[str]:
        return {question.dimension for question in self.questions}

    @property
    def least_listening(self) -> float:
        """How long each excerpt must be played before an answer, unless it ends sooner."""
        if self.collect == CURVES:
            return self.seconds
        usual = _BLIND_LISTEN if self.blind else 0
        return usual if self.listen is None else self.listen


def web_address(text: str, what: str) -> None:
    """Refuse what is not the address of a web page, such as a script."""
    if not text.startswith(("https://", "http://")) or not urlsplit(text).hostname or len(text.split()) > 1:
        raise ValueError(f"{what} must be a whole address that begins with https://, not {text!r:.60}")


def cell_text(text: object, what: str) -> str:
    """A short name on one line, as it will be read back from the table."""
    if not isinstance(text, str) or len(text) > _LONGEST_NAME or any(c < " " and not c.isspace() for c in text):
        raise ValueError(f"{what} must be text of at most {_LONGEST_NAME} characters")
    return as_stored(" ".join(as_stored(text).split()))
