"""Asking a list of trials in turn: those of a study file, or every track of the folder."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from werkzeug.exceptions import NotFound

from ...audio.errors import AudioError
from ...audio.names import loose_name
from ...datasets.trials import PRACTICE
from ..answer import Answer
from ..server import Json
from .lists import Trial, TrialList
from .roster import Roster
from .stimuli import Stimuli
from .study import ORIGINAL, StudyDesign

_KEPT_TRIALS = 100_000  # of the latest participants' lists, so that no answer waits for its list to be drawn again

_Key = tuple[str, str, frozenset[str]]


class Plan:
    """A participant's next trial is the first of their list that the table has no answer to."""

    def __init__(self, study: StudyDesign, stimuli: Stimuli, trials: TrialList, roster: Roster) -> None:
        self._study, self._stimuli, self.list, self._roster = study, stimuli, trials, roster
        self._listed = lru_cache(max(32, _KEPT_TRIALS // len(trials)))(self._by_token)

    def summary(self) -> str:
        """What the page is for, to end a sentence with."""
        study = self._study
        if not study.file:
            return f"to rate {len(self.list.main):,} tracks"
        same = "the same for all" if study.same_trials else "balanced over participants"
        sound = "whole files as they are" if study.sound == ORIGINAL else f"{study.seconds} s in mono at one level"
        heard = self.list.pool if study.same_trials is False else set(chain(*self.list.main))
        return (
            f"for {len(self.list):,} trials each, {same}, playing {sound}; "
            f"answers count on {len(heard):,} of the {len(self._stimuli.tracks):,} tracks{self.list.set_aside(heard)}"
        )

    def answered(self, participant: str, body: Json) -> Trial:
        """The trial that a request answers."""
        if found := self._trials(participant).get(str(body.get("trial"))):
            return found[0]
        raise NotFound("This trial is not part of the study now. Reload the page.")

    def design(self, participant: str) -> Json:
        """The cells that say which form of the study an answer belongs to."""
        return {"sound": self._study.sound, "list": self._roster.number(participant) or None, "planned": len(self.list)}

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

    def _trials(self, participant: str) -> dict[str, tuple[Trial, _Key]]:
        return self._listed(participant, self._roster.number(participant))

    def _by_token(self, participant: str, number: int) -> dict[str, tuple[Trial, _Key]]:
        """A token stands for all that an answer depends on, so a page from another run cannot answer by mistake."""
        trials, who = {}, loose_name(participant)
        for trial in self.list.of(participant, number):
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
