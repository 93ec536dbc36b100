"""The trials that every participant hears, and the order in which each of them hears them.

Every draw is a hash of the seed and some names, so it is the same on any machine and with any version of NumPy.
"""

import difflib
import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from ...audio.names import FileIndex, loose_name
from ...datasets.trials import MAIN, PRACTICE, REPEAT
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


class TrialList:
    """The `practice`, `main` and `repeated` items of a study. Raises ValueError if the folder cannot give them."""

    def __init__(self, study: StudyDesign, stimuli: Stimuli) -> None:
        self._study, self._stimuli = study, stimuli
        pool = list(stimuli.tracks.values())
        self.practice = [] if isinstance(study.practice, int) else self._named(study.practice, "practice")
        reserved = {track for item in self.practice for track in item}
        if study.trials is None or isinstance(study.trials, int):
            self.main = self._drawn([track for track in pool if track not in reserved], study.trials)
        else:
            self.main = self._named(study.trials, "trials")
        if isinstance(study.practice, int):
            asked = set(map(frozenset, self.main))
            spare = islice(self._items(pool, PRACTICE), len(asked) + study.practice)
            self.practice = sorted(spare, key=lambda item: frozenset(item) in asked)[: study.practice]
            self._require("practice", study.practice, len(self.practice))
        self._require("repeats", study.repeats, len(self.main))
        self.repeated = self._shuffled(self.main, REPEAT)[: study.repeats]

    def of(self, participant: str) -> list[Trial]:
        """A participant's trials. Each question is a part of its own, which begins with the practice."""
        who, trials = loose_name(participant), []
        for question in sorted(self._study.questions, key=lambda question: self._draw(who, question.dimension)):
            trials += [Trial(item, question, PRACTICE) for item in self.practice]
            trials += self._part(question, f"{who}\n{question.dimension}")
        return trials

    def _part(self, question: Question, salt: str) -> list[Trial]:
        """The main trials in random order and on random sides. A repeat comes half a part later, with sides swapped."""

        def sided(item: Item) -> Item:
            return tuple(
                sorted(item, key=lambda track: self._draw(salt, "side", loose_name(track.name), *_names(item)))
            )

        count, placed = len(self.main) + len(self.repeated), {}
        first_half = sorted(range(count // 2), key=lambda place: self._draw(salt, str(place)))
        for place, item in zip(first_half, self.repeated, strict=False):
            placed[place] = Trial(sided(item), question)
            placed[place + math.ceil(count / 2)] = Trial(sided(item)[::-1], question, REPEAT)
        repeated = set(self.repeated)
        others = (item for item in self._shuffled(self.main, salt) if item not in repeated)
        return [placed.get(place) or Trial(sided(next(others)), question) for place in range(count)]

    def _drawn(self, pool: list[Stimulus], count: int | None) -> list[Item]:
        possible = math.comb(len(pool), 2) if self._study.collect == COMPARISONS else len(pool)
        if count is None and self._study.file and possible > MOST_TRIALS:
            raise ValueError(f"{self._study.file}: the tracks allow {possible:,} trials; say how many with trials = N")
        self._require("trials", count or 1, possible)
        return list(islice(self._items(pool, MAIN), count))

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
            raise ValueError(f"{self._study.file}: {setting} asks for {asked:,}, and only {possible:,} are possible")

    def _shuffled(self, items: Iterable[Item], salt: str) -> list[Item]:
        return sorted(items, key=lambda item: self._draw(salt, *_names(item)))

    def _draw(self, *words: str) -> bytes:
        return hashlib.sha256("\n".join([str(self._study.seed), *words]).encode()).digest()


def _names(item: Item) -> list[str]:
    """The tracks' names, in a form that does not depend on how the system spells accents."""
    return sorted(loose_name(track.name) for track in item)
