"""The three kinds of labels: comparisons, ratings and curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._types import Array, Excerpt

Item = TypeVar("Item")


@dataclass(frozen=True)
class DoubtfulAnswer:
    """An answer that was too quick, or wrong in a catch trial. `trial` counts the participant's answers."""

    trial: int | None
    response_time: float | None
    flag: str


class Conduct(NamedTuple):
    """What the listening page's log says of a participant. Only `timed` and `doubtful` depend on the dimension."""

    participant: str
    dimension: str
    dropped_out: bool | None
    catch_trials: int
    catch_failed: int
    timed: int
    """How many of their answers that count have a response time."""
    doubtful: list[DoubtfulAnswer]


@dataclass(frozen=True, eq=False)
class _Labels:
    tracks: list[str]
    dimensions: list[str]
    places: list[str] = field(default_factory=list, kw_only=True, repr=False)
    """For each track, the file and row that first name it. Empty if the labels come from no table."""
    reading: str = field(default="", kw_only=True, repr=False)
    """A line for each table that says how it was read."""
    conduct: list[Conduct] = field(default_factory=list, kw_only=True, repr=False)
    """For each participant and dimension, if the listening page wrote the tables."""

    def place(self, track: int) -> str:
        """Where a track is first named, to begin a message with."""
        return self.places[track] if self.places else "the labels"

    def _indices(self, which: ArrayLike) -> Array:
        which = np.asarray(which)
        return np.arange(len(self.tracks))[which if which.size else which.astype(int)]

    def _numbers(self, kept: Array) -> Array:
        """Each track's place among those `kept`, or −1."""
        number = np.full(len(self.tracks), -1)
        number[kept] = np.arange(len(kept))
        return number

    def _named(self, kept: Array) -> Self:
        return replace(self, tracks=_take(self.tracks, kept), places=_take(self.places, kept))


@dataclass(frozen=True, eq=False)
class Comparisons(_Labels):
    """Judgements of one track over another. A tie is two opposite comparisons of half the weight."""

    pairs: Array
    """(M, 2): winner and loser, as indices into `tracks`."""
    weight: Array
    """(M,), positive."""
    dimension: Array
    """(M,): indices into `dimensions`."""
    participant: Array
    """(M,): indices into `participants`."""
    participants: list[str]
    row: Array
    """(M,): the table's row, which the halves of a tie share. Numbers run on across tables."""
    excerpts: list[Excerpt | None]
    """For each track, the part that was heard. A name heard in two excerpts is two tracks."""
    side: Array = field(default=None, kw_only=True)  # type: ignore[arg-type]
    """(M,): 1 where the choice was `a` and −1 where it was `b`. It is 0 for a tie, or if the table has no sides."""

    def __post_init__(self) -> None:
        if self.side is None:
            object.__setattr__(self, "side", np.zeros(len(self.pairs), np.int8))

    @property
    def tie(self) -> Array:
        """(M,): whether each comparison is half of a tie."""
        _, judgement, halves = np.unique(self.row, return_inverse=True, return_counts=True)
        return halves[judgement] > 1

    def without(self, excluded: Array) -> Self:
        """Drop the answers that the mask `excluded`, (participants, dimensions), marks."""
        return self._rows(~excluded[self.participant, self.dimension])

    def of(self, dimension: str) -> Self:
        """The comparisons of one dimension, among the same tracks."""
        if dimension not in self.dimensions:
            raise ValueError(f'no dimension "{dimension}" in the labels, only {", ".join(self.dimensions)}')
        chosen = self._rows(self.dimension == self.dimensions.index(dimension))
        return replace(chosen, dimensions=[dimension], dimension=np.zeros_like(chosen.dimension))

    def keep(self, which: ArrayLike) -> Self:
        """Keep the tracks that a mask or distinct indices select, and the comparisons among them."""
        kept = self._indices(which)
        pairs = self._numbers(kept)[self.pairs]
        renumbered = replace(self._named(kept), pairs=pairs, excerpts=_take(self.excerpts, kept))
        return renumbered._rows(pairs.min(axis=1) >= 0)

    def _rows(self, mask: Array) -> Self:
        columns = ("pairs", "weight", "dimension", "participant", "row", "side")
        return replace(self, **{name: getattr(self, name)[mask] for name in columns})


class SingleRatings(NamedTuple):
    """The ratings before they are averaged: (M,) values, each with the indices of its participant and so on."""

    participant: Array
    track: Array
    dimension: Array
    value: Array

    def take(self, which: Array) -> "SingleRatings":
        return SingleRatings(*(column[which] for column in self))

    def of(self, dimension: int) -> "SingleRatings":
        return self.take(self.dimension == dimension)

    def averaged(self) -> "SingleRatings":
        """With one rating, the mean, wherever a participant rated a track more than once."""
        cells = np.ravel_multi_index(self[:3], [column.max(initial=0) + 1 for column in self[:3]])
        _, first, cell, count = np.unique(cells, True, True, True)
        return self.take(first)._replace(value=np.bincount(cell, self.value) / count)


_NO_RATINGS = SingleRatings(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Ratings(_Labels):
    """One value for each track and dimension."""

    values: Array
    """(tracks, dimensions), NaN where there is no rating."""
    excerpts: list[Excerpt | None] = field(default_factory=list, kw_only=True)
    """For each track, the part that was heard, as in `Comparisons`. Empty if all were heard whole."""
    fingerprints: list[str] = field(default_factory=list, kw_only=True, repr=False)
    """For each track, the fingerprint of the audio that was rated on the map, or "". Empty for other tables."""
    participants: list[str] = field(default_factory=list, kw_only=True)
    singles: SingleRatings = field(default=_NO_RATINGS, kw_only=True, repr=False)
    """What `values` are the means of. Empty if the table has no column of participants."""

    def without(self, excluded: Array) -> Self:
        """Average the ratings again, without those that the mask `excluded`, (participants, dimensions), marks."""
        kept = self.singles.take(~excluded[self.singles.participant, self.singles.dimension])
        cell = kept.track * len(self.dimensions) + kept.dimension
        total, count = (np.bincount(cell, weight, self.values.size) for weight in (kept.value, None))
        return replace(self, values=(total / np.where(count, count, np.nan)).reshape(self.values.shape), singles=kept)

    def keep(self, which: ArrayLike) -> Self:
        """Keep the tracks that a mask or indices select."""
        kept = self._indices(which)
        singles = self.singles._replace(track=self._numbers(kept)[self.singles.track])
        singles = singles.take(singles.track >= 0)
        heard = replace(self, excerpts=_take(self.excerpts, kept), fingerprints=_take(self.fingerprints, kept))
        return replace(heard._named(kept), values=self.values[kept], singles=singles)


@dataclass(frozen=True, eq=False)
class Curves(_Labels):
    """Values each 500 ms."""

    times: list[Array]
    """For each track, (T,): the steps' starts in seconds, rising multiples of 0.5, perhaps with gaps."""
    values: list[Array]
    """For each track, (T, dimensions), finite."""

    def keep(self, which: ArrayLike) -> Self:
        """Keep the tracks that a mask or indices select."""
        kept = self._indices(which)
        return replace(self._named(kept), times=_take(self.times, kept), values=_take(self.values, kept))


Labels = Comparisons | Ratings | Curves


def _take(items: Sequence[Item], indices: Array) -> list[Item]:
    return [items[i] for i in indices.tolist()] if items else []
