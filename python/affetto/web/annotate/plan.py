"""Asking a list of trials in turn: those of a study file, or every track of the folder."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from werkzeug.exceptions import NotFound

from ..._runtime import Runtime
from ...audio.each import each_track
from ...audio.errors import AudioError
from ...audio.names import loose_name
from ...datasets.trials import MAIN, PRACTICE, REPEAT
from ..answer import FIRST_COLUMNS, Answer
from ..answers import AnswerTable
from ..server import Json
from .lists import Trial, TrialList
from .stimuli import Stimuli
from .study import StudyDesign

_SAME_DURATION = 0.1  # seconds by which two decoders may differ

_Key = tuple[str, str, frozenset[str]]


class Plan:
    """A participant's next trial is the first of their list that the table has no answer to."""

    def __init__(self, study: StudyDesign, stimuli: Stimuli, runtime: Runtime) -> None:
        self._study, self._stimuli, self.list = study, stimuli, TrialList(study, stimuli)
        self._trials = lru_cache(32)(self._by_token)
        if study.file:
            self._prepare(runtime)

    def summary(self) -> str:
        """What the page is for, to end a sentence with."""
        if not self._study.file:
            return f"to rate {len(self.list.main):,} tracks"
        return f"for {len(self.list.of('')):,} trials a participant, practice and repeats included"

    def check(self, table: AnswerTable) -> None:
        """Refuse a table with answers to another list, since its participants would not all hear the same."""
        if table.columns == FIRST_COLUMNS:
            raise ValueError(f"{table.path}: has no columns for a study's trials; name a new table with -o")
        listed = {MAIN: self.list.main, REPEAT: self.list.repeated}
        items = {(phase, frozenset(t.name for t in item)): item for phase in listed for item in listed[phase]}
        for answer in table.read():
            if answer.phase == PRACTICE or answer.asked_of[0] not in self._study.dimensions:
                continue
            item = items.get((answer.phase, frozenset(answer.tracks)), ())
            starts = {track.name: self._stimuli.start(track) for track in item}
            longest = max(map(self._stimuli.duration, item), default=0)
            if (
                starts != dict(zip(answer.tracks, answer.starts, strict=True))
                or abs(longest - (answer.cells["duration"] or 0)) > _SAME_DURATION
            ):
                raise ValueError(
                    f"{table.path}: holds an answer on {' and '.join(answer.tracks)} that {self._study.file} does not "
                    "ask for, or not with those excerpts. Put the study file and the audio folder back as they were, "
                    "or name a new table with -o"
                )

    def answered(self, participant: str, body: Json) -> Trial:
        """The trial that a request answers."""
        if found := self._trials(participant).get(str(body.get("trial"))):
            return found[0]
        raise NotFound("This trial is not part of the study now. Reload the page.")

    def next(self, participant: str, own: list[Answer], choose: bool) -> tuple[Trial | None, Json]:
        """The trial to ask after a participant's `own` answers, and what the page is told about their progress."""
        done = {_key(answer.asked_of[0], answer.phase, answer.tracks) for answer in own}
        trials = self._trials(participant)
        left = (token for token, (trial, key) in trials.items() if key not in done and self._playable(trial))
        token = next(left, None)
        usable = [trial for trial, _ in trials.values() if all(t.id in self._stimuli.tracks for t in trial.tracks)]
        possible = sum(trial.phase != PRACTICE for trial in usable)
        possible -= sum(answer.skipped and answer.phase != PRACTICE for answer in own)
        state: Json = {"finished": token is None, "goal": max(0, min(possible, self._study.goal or possible))}
        if token is None:
            return None, state
        trial = trials[token][0]
        questions = list(dict.fromkeys(other.question for other in usable))
        state["part"] = [questions.index(trial.question) + 1, len(questions)]
        if trial.phase == PRACTICE:
            state["practice"] = [self.list.practice.index(trial.tracks) + 1, len(self.list.practice)]
        return trial, state | {"trial": token}

    def again(self, answer: Answer) -> None:
        """An answer that is undone needs no care: its trial is the next by itself."""

    def _prepare(self, runtime: Runtime) -> None:
        """Cut every excerpt of the list, so that a bad file is found before the first participant comes."""
        tracks = list(dict.fromkeys(track for item in self.list.practice + self.list.main for track in item))
        errors: list[AudioError] = []
        runtime = replace(runtime, on_skip=errors.append)
        list(each_track(lambda _, track: self._stimuli.duration(track), [t.path for t in tracks], runtime, tracks))
        if errors:
            raise ValueError("\n".join([*map(str, errors), "the study needs these tracks; replace or remove them"]))

    def _by_token(self, participant: str) -> dict[str, tuple[Trial, _Key]]:
        """A token stands for all that an answer depends on, so a page from another run cannot answer by mistake."""
        trials, who = {}, loose_name(participant)
        for trial in self.list.of(participant):
            asked = self._study.collect, who, trial.question.dimension, trial.phase, [t.id for t in trial.tracks]
            key = _key(trial.question.dimension, trial.phase, (track.name for track in trial.tracks))
            trials[hashlib.sha256(repr(asked).encode()).hexdigest()[:20]] = trial, key
        return trials

    def _playable(self, trial: Trial) -> bool:
        """Without a study file, a track is first read when its turn comes, and is left out if that fails."""
        for track in trial.tracks:
            if track.id not in self._stimuli.tracks:
                return False
            try:
                self._stimuli.duration(track)
            except AudioError as error:
                self._stimuli.leave_out(track, error)
                return False
        return True


def _key(dimension: str, phase: str, names: Iterable[str]) -> _Key:
    return dimension, phase, frozenset(names)
