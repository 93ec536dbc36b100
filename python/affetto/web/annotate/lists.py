"""The trials that each participant hears, and their order.

Every draw is a hash of the seed and some names, so it is the same on any machine and with any version of NumPy.
"""

import difflib
import hashlib
import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice

from ...audio.names import FileIndex, loose_name
from ...datasets.trials import CATCH, MAIN, PRACTICE, REPEAT
from ..answer import COMPARISONS
from .stimuli import Stimuli, Stimulus
from .study import MOST_TRIALS, Listed, Question, StudyDesign

Item = tuple[Stimulus, ...]
"""One track, or a pair from left to right."""


@dataclass(frozen=True)
class Trial:
    tracks: Item
    question: Question
    phase: str = MAIN
    passing: tuple[str | int, ...] = ()
    """The choices that pass a catch trial."""


class TrialList:
    """The items of a study, and the `tracks` that they need. Raises ValueError if the folder cannot give them.

    The lists are numbered from 1. Number 0 stands for the one list of a study in which all hear the same, which is
    also the first.
    """

    def __init__(self, study: StudyDesign, stimuli: Stimuli) -> None:
        self._study, self._stimuli = study, stimuli
        self.practice = [] if isinstance(study.practice, int) else self._named(study.practice, "practice")
        self.catch = {question.dimension: self._catch(question) for question in study.questions}
        caught = {track for items in self.catch.values() for item in items for track in item}
        reserved = caught.union(*self.practice)
        self.pool = [track for track in stimuli.tracks.values() if track not in reserved]
        if study.trials is None or isinstance(study.trials, int):
            self.main = self._drawn(self.pool, study.trials)
        else:
            self.main = self._named(study.trials, "trials")
        if isinstance(study.practice, int):
            asked = set(map(frozenset, self.main))
            spare = islice(self._items(self.pool, PRACTICE), len(asked) + study.practice)
            self.practice = sorted(spare, key=lambda item: frozenset(item) in asked)[: study.practice]
            self._require("practice", study.practice, len(self.practice))
        self._require("repeats", study.repeats, len(self.main))
        self.can_differ = isinstance(study.trials, int) and study.trials < self._possible(self.pool)
        self._fixed = [*caught, *chain(*self.practice, *self.main)]
        self._dealer, self._lock = self._deal(), threading.Lock()
        self._dealt: list[list[Item]] = []

    def __len__(self) -> int:
        """How many answers a participant gives."""
        part = len(self.practice) + len(self.main) + self._study.repeats
        return sum(part + len(catch) for catch in self.catch.values())

    @property
    def tracks(self) -> list[Stimulus]:
        differs = self._study.same_trials is False
        return sorted({*self._fixed, *(self.pool if differs else ())}, key=lambda track: track.name)

    def set_aside(self, heard: Iterable[Stimulus] = ()) -> str:
        """Why the pool lacks tracks that are not among those `heard`, to end a message with."""
        count = len(self._stimuli.tracks) - len({*self.pool, *heard})
        return f" (tracks kept for catch trials or practice: {count:,})" if count else ""

    def items(self, number: int) -> tuple[list[Item], list[Item]]:
        """The main items of a list, and those of them that are repeated."""
        with self._lock:
            self._dealt += islice(self._dealer, max(0, number - len(self._dealt)))
        main = self._dealt[number - 1] if number else self.main
        return main, self._shuffled(main, REPEAT)[: self._study.repeats]

    def of(self, participant: str, number: int = 0) -> list[Trial]:
        """A participant's trials. Each question is a part of its own, which begins with the practice."""
        who, trials, items = loose_name(participant), [], self.items(number)
        for question in sorted(self._study.questions, key=lambda question: self._draw(who, question.dimension)):
            salt = f"{who}\n{question.dimension}"
            trials += [Trial(item, question, PRACTICE) for item in self.practice]
            trials += self._with_catch(self._part(*items, question, salt), question, salt)
        return trials

    def _part(self, main: list[Item], repeated: list[Item], question: Question, salt: str) -> list[Trial]:
        """The main trials in random order and on random sides. A repeat comes half a part later, with sides swapped."""
        length, placed = len(main) + len(repeated), {}
        first_half = sorted(range(length // 2), key=lambda place: self._draw(salt, str(place)))
        for place, item in zip(first_half, repeated, strict=False):
            placed[place] = Trial(self._sided(item, salt), question)
            placed[place + math.ceil(length / 2)] = Trial(self._sided(item, salt)[::-1], question, REPEAT)
        twice = set(repeated)
        others = (self._sided(item, salt) for item in self._shuffled(main, salt) if item not in twice)
        return [placed.get(place) or Trial(next(others), question) for place in range(length)]

    def _with_catch(self, part: list[Trial], question: Question, salt: str) -> list[Trial]:
        """Cut a part into equal stretches, one for each catch trial, and put that at a random place in its stretch."""
        catch, length = self.catch[question.dimension], len(part)
        for i, item in enumerate(self._shuffled(catch, salt)):
            tracks = self._sided(item, salt)
            share = int.from_bytes(self._draw(salt, CATCH, str(i))[:4]) / 2**32
            passing = catch[item] or ("ab"[tracks.index(item[0])],)
            part.insert(i + math.ceil((i + share) * length / len(catch)), Trial(tracks, question, CATCH, passing))
        return part

    def _sided(self, item: Item, salt: str) -> Item:
        return tuple(sorted(item, key=lambda track: self._draw(salt, "side", track.loose_name, *_names(item))))

    def _catch(self, question: Question) -> dict[Item, tuple[int, ...]]:
        """A question's catch items. A pair has the track to choose first; a single track has the points that pass."""
        size = 2 if self._study.collect == COMPARISONS else 1
        items = self._named([trial[:size] for trial in question.catch], f"catch for {question.dimension}")
        return {item: tuple(trial[size:]) for item, trial in zip(items, question.catch, strict=True)}

    def _deal(self) -> Iterator[list[Item]]:
        """Deal list after list from a pack of every possible item, and then from a new pack in another order.

        An item that the list has from the old pack is put aside for the next list. So after any number of lists, no
        item has been dealt more than once more often than another.
        """
        packs = chain.from_iterable(self._items(self.pool, f"{MAIN} {n}" if n else MAIN) for n in count())
        aside: list[Item] = []
        while True:
            hand, aside = {frozenset(item): item for item in aside}, []
            while len(hand) < len(self.main):
                if frozenset(item := next(packs)) in hand:
                    aside.append(item)
                else:
                    hand[frozenset(item)] = item
            yield list(hand.values())

    def _possible(self, pool: list[Stimulus]) -> int:
        return math.comb(len(pool), 2) if self._study.collect == COMPARISONS else len(pool)

    def _drawn(self, pool: list[Stimulus], wanted: int | None) -> list[Item]:
        possible = self._possible(pool)
        if wanted is None and self._study.file and possible > MOST_TRIALS:
            raise ValueError(f"{self._study.file}: the tracks allow {possible:,} trials; say how many with trials = N")
        self._require("trials", wanted or 1, possible)
        return list(islice(self._items(pool, MAIN), wanted))

    def _items(self, pool: list[Stimulus], salt: str) -> Iterator[Item]:
        """Every track or every pair, in an order whose beginning is a good sample.

        The tracks stand in a ring. Each round pairs every track with the one a fixed distance on, so all are heard
        equally often. Distance 1 links them all. The next are about √N, which makes short paths between any two
        tracks, and differ by 1, which makes the triangles in which circular triads can show.
        """
        ring = self._shuffled([(track,) for track in pool], salt)
        if self._study.collect != COMPARISONS:
            yield from ring
            return
        size = len(ring)
        for distance in sorted(range(1, size // 2 + 1), key=lambda d: (d > 1, d < math.isqrt(size), d)):
            for first in range(distance if 2 * distance == size else size):
                yield ring[first] + ring[(first + distance) % size]

    def _named(self, listed: Listed, setting: str) -> list[Item]:
        if not listed:
            return []
        by_path = {track.path: track for track in self._stimuli.tracks.values()}
        index, items = FileIndex(list(by_path), self._stimuli.folder), {}

        def find(name: str, place: str) -> Stimulus:
            if (path := index.find(name, place)[0]) is None:
                close = difflib.get_close_matches(name, [track.name for track in by_path.values()], 1)
                hint = f' (closest: "{close[0]}")' if close else ""
                raise ValueError(f'{place}: no audio file named "{name}" under {self._stimuli.folder}{hint}')
            return by_path[path]

        for number, names in enumerate(listed, 1):
            place = f"{self._study.file}, item {number} of {setting}"
            item = tuple(find(name, place) for name in ([names] if isinstance(names, str) else names))
            if len(set(item)) < len(item):
                raise ValueError(f'{place}: "{item[0].name}" is compared with itself')
            if frozenset(item) in items:
                raise ValueError(f"{place}: is in the list already; to ask some trials twice, set repeats")
            items[frozenset(item)] = item
        return list(items.values())

    def _require(self, setting: str, asked: int, possible: int) -> None:
        if asked > possible:
            problem = f"{self._study.file}: {setting} asks for {asked:,}, and only {possible:,} are possible"
            raise ValueError(problem + self.set_aside())

    def _shuffled(self, items: Iterable[Item], salt: str) -> list[Item]:
        return sorted(items, key=lambda item: self._draw(salt, *_names(item)))

    def _draw(self, *words: str) -> bytes:
        return hashlib.sha256("\n".join([str(self._study.seed), *words]).encode()).digest()


def _names(item: Item) -> list[str]:
    return sorted(track.loose_name for track in item)
