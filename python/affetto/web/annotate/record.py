"""From what a page sends to an answer. The study's rules are held here, whatever the page has allowed."""

import math
from datetime import UTC, datetime
from typing import Any

from ...audio.errors import AudioError
from ...datasets.trials import CHOICES
from ..answer import COMPARISONS, CURVES, SAMPLE_RATE, Answer, Values, stamp
from ..server import Json, sent_number
from .lists import Trial
from .stimuli import Stimuli, Stimulus
from .study import StudyDesign

_SLACK = 0.1  # seconds by which the browser's measure of an excerpt may fall short of ours
_LONGEST = 1e9  # seconds


def record(study: StudyDesign, stimuli: Stimuli, trial: Trial, participant: str, number: int, body: Json) -> Answer:
    """The participant's answer to `trial`, which is their `number`th. Raises ValueError if it breaks a rule."""
    if study.blind and not participant:
        raise ValueError("An answer needs the listener's name.")
    choice = body.get("choice")
    if study.forced and choice in ("tie", "skip"):
        raise ValueError("This study needs an answer to every trial, with no tie or skip.")
    starts = [stimuli.start(track) for track in trial.tracks]
    durations = [_duration(stimuli, track, study.seconds) for track in trial.tracks]
    played = body.get("played", [None] * len(starts))
    if not isinstance(played, list) or len(played) != len(starts):
        raise ValueError("played must hold a time for each track")
    played = [_seconds(time, "played") for time in played]
    needed = [min(study.least_listening, duration) - _SLACK for duration in durations]
    if choice != "skip" and any((time or 0) < least for time, least in zip(played, needed, strict=True)):
        raise ValueError("Listen for longer before you answer.")

    cells: dict[str, Any] = {
        "dimension": trial.question.dimension,
        "participant": participant,
        "duration": max(durations),
        "trial": number,
        "phase": trial.phase,
        "answered_at": stamp(datetime.now(UTC)),
        "response_time": _seconds(body.get("response_time"), "response_time"),
        "consented_at": _consent(body.get("consented_at")) if study.consent else "",
    }
    if trial.passing:
        cells |= {"expected": " ".join(map(str, trial.passing)), "correct": choice in trial.passing}
    sides = {"a": "_a", "b": "_b"} if study.collect == COMPARISONS else {"track": ""}
    for i, (side, suffix) in enumerate(sides.items()):
        cells[side] = trial.tracks[i].name
        cells |= {f"start{suffix}": starts[i], f"duration{suffix}": durations[i], f"played{suffix}": played[i]}
    return Answer(cells, _values(study, body, starts[0], durations[0]))


def _values(study: StudyDesign, body: Json, start: int, duration: float) -> Values:
    choice = body.get("choice")
    if study.collect == COMPARISONS:
        if not isinstance(choice, str) or choice not in CHOICES:
            raise ValueError("the choice must be a, b, tie or skip")
        return {None: choice}
    if choice == "skip":
        return {None: None}
    if study.collect != CURVES:
        if type(choice) is not int or not 1 <= choice <= study.points:
            raise ValueError(f"the choice must be a point from 1 to {study.points}, or skip")
        return {None: _rating(2 * (choice - 1) / (study.points - 1) - 1)}
    count = math.ceil(duration * SAMPLE_RATE)
    if not isinstance(choice, list) or abs(len(choice) - count) > 1 or not choice:
        raise ValueError(f"the choice must be the slider's {count} samples, or skip")
    return {round(start + i / SAMPLE_RATE, 3): _rating(sample) for i, sample in enumerate(choice[:count])}


def _duration(stimuli: Stimuli, track: Stimulus, asked: float) -> float:
    try:
        return stimuli.duration(track)
    except AudioError:  # a track that has gone can still be skipped
        return asked


def _rating(value: Any) -> float:
    return sent_number(value, "a rating", -1, 1, 4)


def _seconds(value: Any, name: str) -> float | None:
    return None if value is None else sent_number(value, name, 0, _LONGEST, 3)


def _consent(moment: Any) -> str:
    try:
        return stamp(datetime.fromisoformat(moment))
    except (TypeError, ValueError, OverflowError):
        raise ValueError("An answer needs the listener's consent. Reload the page.") from None
