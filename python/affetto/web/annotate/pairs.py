"""Asking pairs without a list: each follows from the participant's own answers so far, as does their ranking."""

import threading
from collections import deque

import numpy as np
from werkzeug.exceptions import NotFound

from ..._types import Array
from ...audio.names import loose_name
from ...datasets.trials import CHOICES, PRACTICE
from ...learners.active import Belief
from ...models.scores.adapting import GAMMA
from ..answer import Answer
from ..server import Json
from .lists import Trial
from .stimuli import Snapshot, Stimuli
from .study import StudyDesign

_GOAL = 100
_TOP, _BOTTOM = 12, 4
_OPEN_PAIRS = 32


class OpenPairs:
    """Chooses among the tracks that have been analysed. Its methods are those of `Plan`."""

    def __init__(self, study: StudyDesign, stimuli: Stimuli) -> None:
        self._study, self._stimuli, self._question = study, stimuli, study.questions[0]
        self._lock = threading.Lock()
        self._rng = np.random.default_rng()
        self._shown: deque[tuple[str, str, str]] = deque(maxlen=_OPEN_PAIRS)

    def summary(self) -> str:
        return f"to compare {len(self._stimuli.tracks):,} tracks"

    def answered(self, participant: str, body: Json) -> Trial:
        if body.get("trial"):
            raise NotFound("This page belongs to a study that no longer runs. Reload it.")
        a, b = (self._stimuli.find(body.get(side)) for side in "ab")
        if a == b:
            raise ValueError("a comparison needs two tracks")
        return Trial((a, b), self._question)

    def design(self, participant: str) -> Json:
        return {}

    def next(self, participant: str, own: list[Answer], choose: bool) -> tuple[Trial | None, Json]:
        study, dimension, ready = self._study, self._question.dimension, self._stimuli.snapshot()
        index = {track.name: i for i, track in enumerate(ready.tracks)}
        pairs, weight, skipped = _arrays(own, index)
        trial, ranking = None, []
        if ready.guide is not None and len(index) >= 2:
            kernel, prior = ready.guide.problem(dimension, ready.values)
            belief = Belief(kernel, pairs, weight, prior, GAMMA)
            ranking = _ranking(ready.guide.trusted(dimension, prior, belief.scores, pairs, weight), ready)
            trial = self._choose(belief, skipped, loose_name(participant), ready, index) if choose else None
        count = len(index) + ready.pending
        possible = max(0, count * (count - 1) // 2 - len(skipped))
        return trial, {
            "finished": choose and trial is None and not ready.pending,
            "goal": min(possible, study.goal or (possible if study.strategy == "all" else _GOAL)),
            "ready": len(index),
            "pending": ready.pending,
            "ranking": None if study.blind else ranking,
        }

    def again(self, answer: Answer) -> Trial | None:
        """The pair of an answer that was undone, if both of its tracks are ready."""
        named = {track.name: track for track in self._stimuli.snapshot().tracks}
        tracks = tuple(named[name] for name in answer.tracks if name in named)
        return Trial(tracks, self._question) if len(tracks) == 2 else None

    def _choose(self, belief: Belief, skipped: Array, who: str, ready: Snapshot, index: dict[str, int]) -> Trial | None:
        """Choose a pair that is new to the participant. If possible, avoid those open in their other tabs."""
        strategy, rng = self._study.strategy, self._rng
        with self._lock:
            shown = [(index[a], index[b]) for to, a, b in self._shown if to == who and a in index and b in index]
            pair = belief.next_pair(strategy, rng, skipped, shown) or belief.next_pair(strategy, rng, skipped)
            if pair is None:
                return None
            a, b = (ready.tracks[i] for i in pair)
            self._shown.append((who, a.name, b.name))
        return Trial((a, b), self._question)


def _arrays(answers: list[Answer], index: dict[str, int]) -> tuple[Array, Array, Array]:
    """The comparisons among the tracks of `index`, their weights, and the skipped pairs."""
    judged = ((*answer.tracks, answer.values[None]) for answer in answers if answer.phase != PRACTICE)
    rows = [(index[a], index[b], CHOICES.index(choice)) for a, b, choice in judged if a in index and b in index]
    table = np.array(rows, np.intp).reshape(-1, 3)
    a, b, tie, skip = (table[table[:, 2] == choice, :2] for choice in range(len(CHOICES)))
    weight = np.repeat([1, 0.5], [len(a) + len(b), 2 * len(tie)])
    return np.concatenate([a, b[:, ::-1], tie, tie[:, ::-1]]), weight, skip


def _ranking(scores: Array, ready: Snapshot) -> list[Json]:
    """The first and last few tracks, each with its score as a share of the range."""
    order, low, span = np.argsort(-scores, kind="stable"), scores.min(), np.ptp(scores)
    places = sorted({*range(len(order))[:_TOP], *range(len(order))[-_BOTTOM:]}) if span > 1e-6 else []
    return [
        {
            "place": place + 1,
            "name": ready.tracks[order[place]].name,
            "level": float((scores[order[place]] - low) / span),
        }
        for place in places
    ]
