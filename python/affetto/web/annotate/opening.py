"""Opening a study: settling what its file leaves open, and making sure that it goes on as it began."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..._runtime import Runtime
from ...audio.each import each_track
from ...audio.errors import AudioError
from ...datasets.trials import CATCH, MAIN, PRACTICE, REPEAT
from ..answer import FIRST_COLUMNS
from ..answers import AnswerTable
from ..excerpts import is_short
from .lists import Item, TrialList
from .stimuli import Stimuli, Stimulus
from .study import LEVELLED, MOST_PARTICIPANTS, ORIGINAL, StudyDesign

_SAME_DURATION = 0.1  # seconds by which two decoders may differ


def settle(study: StudyDesign, trials: TrialList, table: AnswerTable | None) -> None:
    """Set `same_trials` and `sound`: as the table began, or as the study file says, or else by their defaults."""
    if study.same_trials is False and not trials.can_differ:
        study.same_trials = True  # each participant gets all that there are
    if table is not None:
        _follow(study, trials, table)
    if study.same_trials is None:
        study.same_trials = not (study.online and trials.can_differ)
    if study.sound is None:
        short = study.longest and all(_is_short(track, study.longest) for track in trials.tracks)
        study.sound = ORIGINAL if short else LEVELLED
    if study.sound == LEVELLED:
        study.longest = 0
    try:
        study.check_listen()
    except ValueError as error:
        raise ValueError(f"{study.file}: {error}") from None


def prepare(study: StudyDesign, stimuli: Stimuli, trials: TrialList, runtime: Runtime) -> None:
    """Cut every excerpt, so that a bad file is found before the first participant comes."""
    errors: list[AudioError] = []
    tracks, runtime = trials.tracks, replace(runtime, on_skip=errors.append)
    lengths = list(each_track(lambda _, track: stimuli.duration(track), [t.path for t in tracks], runtime, tracks))
    if errors:
        raise ValueError("\n".join([*map(str, errors), "the study needs these tracks; replace or remove them"]))
    if study.sound == ORIGINAL:
        study.seconds = math.ceil(max(length for _, length in lengths))


def check_answers(study: StudyDesign, stimuli: Stimuli, trials: TrialList, table: AnswerTable) -> None:
    """Refuse a table with answers to other trials or excerpts than the study would now give their participant."""

    @cache
    def asked(number: float, dimension: str) -> dict[tuple[str, frozenset[str]], Item]:
        if not 0 <= number <= MOST_PARTICIPANTS or (number and not trials.can_differ):
            return {}
        listed = dict(zip((MAIN, REPEAT, CATCH), (*trials.items(int(number)), trials.catch[dimension]), strict=True))
        return {(phase, frozenset(t.name for t in item)): item for phase in listed for item in listed[phase]}

    for answer in table.read():
        if answer.phase == PRACTICE or (dimension := answer.asked_of[0]) not in study.dimensions:
            continue
        item = asked(answer.cells.get("list") or 0, dimension).get((answer.phase, frozenset(answer.tracks)), ())
        starts = {track.name: stimuli.start(track) for track in item}
        longest = max(map(stimuli.duration, item), default=0)
        if (
            starts != dict(zip(answer.tracks, answer.starts, strict=True))
            or abs(longest - (answer.cells["duration"] or 0)) > _SAME_DURATION
        ):
            raise ValueError(
                f"{table.path}: holds an answer on {' and '.join(answer.tracks)} that {study.file} does not "
                "ask for, or not with those excerpts. Put the study file and the audio folder back as they were, "
                "or name a new table with -o"
            )


def _follow(study: StudyDesign, trials: TrialList, table: AnswerTable) -> None:
    """Take the settings with which a table began. One without their columns had the same levelled excerpts for all."""
    if table.columns == FIRST_COLUMNS:
        raise ValueError(f"{table.path}: has no columns for a study's trials; name a new table with -o")
    if "sound" not in table.columns:
        if any(trials.catch.values()):
            raise ValueError(f"{table.path}: has no columns for catch trials; name a new table with -o")
        began = {"sound": LEVELLED, "same_trials": True}
    else:
        first = next((answer.cells for answer in table.read() if answer.cells["sound"]), None)
        began = {"sound": first["sound"], "same_trials": not first["list"]} if first else {}
    for name, value in began.items():
        if getattr(study, name) not in (None, value):
            raise ValueError(
                f"{table.path}: began with {name} = {str(value).lower()}, and must go on so. "
                f"Take that setting out of {study.file}, or name a new table with -o"
            )
        setattr(study, name, value)


def _is_short(track: Stimulus, longest: int) -> bool:
    with suppress(AudioError):  # `prepare` names all such files at once
        return is_short(track.path, longest)
    return True
