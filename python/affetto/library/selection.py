"""Choosing the tracks of a playlist. Only tracks that fit are taken, so it may be shorter than was asked for."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from .._checks import positive_number, whole_number
from .._types import Array, Paths
from .artists import artists_by_tag
from .neighbours import Mood, Search, distances, is_by_sound, nearest_first
from .recordings import Recordings
from .tracks import Library

REACH = 0.35
"""How far a track may be from a point, a path or a song and still fit it, if the scores are on −1..1."""

USUAL_COUNT = 20

Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Limits:
    """The length of a playlist, its most tracks by one artist, and the lowest and highest values of some columns."""

    count: int | None = None
    minutes: float | None = None
    per_artist: int | None = None
    ranges: Mapping[str, Range] = field(default_factory=dict)

    def check(self, dimensions: list[str]) -> None:
        if self.count is not None and self.minutes is not None:
            raise ValueError("give a number of tracks or of minutes, not both")
        for number, what in (self.count, "the number of tracks"), (self.per_artist, "the limit for each artist"):
            if number is not None:
                whole_number(number, what)
        if self.minutes is not None:
            positive_number(self.minutes, "the number of minutes")
        for name, (low, high) in self.bounds().items():
            if name not in (*dimensions, "duration"):
                raise ValueError(f"there is no range of {name!r}; choose from {', '.join(dimensions)}, duration")
            if not low <= high:
                raise ValueError(f"the range of {name} is empty: it goes from {low:g} down to {high:g}")

    def bounds(self) -> dict[str, tuple[float, float]]:
        return {
            name: (-math.inf if low is None else low, math.inf if high is None else high)
            for name, (low, high) in self.ranges.items()
        }

    def within(self, library: Library) -> Array:
        """Which tracks lie in all the ranges."""
        fits = np.ones(len(library.tracks), bool)
        for name, (low, high) in self.bounds().items():
            fits &= (library.table[name] >= low) & (library.table[name] <= high)
        return fits


def chosen(
    search: Search,
    paths: Paths,
    mood: Mood | None,
    way: tuple[Mood | None, Mood | None],
    like: Paths | None,
    by: str,
    limits: Limits,
) -> tuple[Library, str | None]:
    """The tracks of `playlist`, and a message if there are fewer than were asked for."""
    start, end = way
    if (start is None) != (end is None):
        raise ValueError("a path between moods needs both the mood to go from and the mood to go to")
    if sum(aim is not None for aim in (mood, start, like)) > 1:
        raise ValueError("name only one of a mood, a path between moods, and songs")
    by_sound = is_by_sound(by, like)
    limits.check(search.dimensions)
    for each in mood, start, end:
        if each is not None:
            search.point(each)  # so that a mistake shows before the scan
    songs = None if like is None else search.songs(like)
    library = search.candidates(paths, songs)
    selection = Selection(search, library, limits, songs)
    if mood is not None:
        selection.fill_with_mood(mood)
    elif start is not None and end is not None:
        selection.fill_along(start, end)
    elif songs:
        selection.fill_like(songs, by_sound)
    else:
        selection.fill_with_any()
    if not selection.rows:
        hint = "`similar` lists the nearest ones, however far they are"
        raise ValueError(f"too few tracks fit: none of the {len(library.tracks):,} does; {hint}")
    return library.take(selection.rows), selection.shortfall


class Selection:
    """A playlist in the making. Call one of the `fill` methods, and then read `rows` and `shortfall`."""

    def __init__(self, search: Search, library: Library, limits: Limits, songs: Library | None = None) -> None:
        """No track is taken that is the same recording as an earlier one, or as one of the `songs`."""
        self._search, self._library, self._limits = search, library, limits
        self._reach = REACH if search.has_moods else math.inf
        self._sizes = library.table["duration"] / 60 if limits.minutes else np.ones(len(library.tracks))
        self._allowed = limits.within(library) & (self._sizes > 0)
        self._wanted = limits.minutes or limits.count or USUAL_COUNT
        self._slack = self._filled = 0.0
        self._artists = artists_by_tag(track.tags.artist for track in library.tracks) if limits.per_artist else {}
        self._tracks_by_artist = Counter[str]()
        self._recordings = Recordings(search, library, self._allowed, songs)
        self.rows: list[int] = []

    def fill_with_any(self) -> None:
        """With no length, take all in their own order. Else take them in an order that is as good as random."""
        rows = np.flatnonzero(self._allowed)
        if self._limits.minutes or self._limits.count:
            self._fill(sorted(rows, key=lambda row: self._library.tracks[row].key))
        else:
            self._wanted = len(rows)
            self._fill(rows)

    def fill_with_mood(self, mood: Mood) -> None:
        """Take the tracks that have a mood word, or lie near a point, the best first."""
        distance = self._search.from_mood(self._library, mood)
        fits = self._library.table["mood"] == mood.lower() if isinstance(mood, str) else distance <= self._reach
        self._fill(nearest_first(distance, fits & self._allowed))

    def fill_like(self, songs: Library, by_sound: bool) -> None:
        """Take each song's nearest track in turn, then each one's second nearest, and so on."""
        turn = np.full(len(self._sizes), np.inf)
        for song in range(len(songs.tracks)):
            distance = self._search.from_song(self._library, songs, song, by_sound)
            rows = nearest_first(distance, self._allowed & (by_sound or distance <= self._reach))
            turn[rows] = np.minimum(turn[rows], song + len(songs.tracks) * np.arange(len(rows)))
        self._fill(nearest_first(turn))

    def fill_along(self, start: Mood, end: Mood) -> None:
        """Take the track nearest to each of evenly spaced points between two moods, and order them along the way."""
        first, last = self._search.point(start), self._search.point(end)
        names = [name for name in first if name in last]
        origin, way = np.array([(first[name], last[name] - first[name]) for name in names]).T
        scores = np.column_stack([self._library.table[name] for name in names]) - origin
        along = scores @ way / (way @ way or 1)
        near = np.linalg.norm(scores - along.clip(0, 1)[:, None] * way, axis=1) <= self._reach
        rows = np.flatnonzero(near & self._allowed)
        if not len(rows):
            return
        typical, nearby = self._set_slack(rows), self._library.take(rows)
        length, untried, gone = min(self._wanted, self._sizes[rows].sum()), np.ones(len(rows), bool), 0.0
        while gone < length - self._slack or not gone:
            place = origin + way * min(1.0, gone / max(length - typical, typical))
            distance = np.where(untried, distances(nearby, dict(zip(names, place, strict=True))), np.inf)
            step = typical  # a stretch with no track is left out, and not made up for elsewhere
            while untried[best := distance.argmin()] and distance[best] <= self._reach:
                untried[best], distance[best] = False, np.inf
                if self._take(rows[best]):
                    step = self._sizes[rows[best]]
                    break
            gone += step
        self.rows.sort(key=along.__getitem__)

    @property
    def shortfall(self) -> str | None:
        """What to tell the user, if the playlist is shorter than was asked for."""
        if self._is_full() or not (self._limits.minutes or self._limits.count):
            return None
        unit = "minutes" if self._limits.minutes else "tracks"
        return (
            f"too few tracks fit: the playlist has {round(self._filled, 1):g} of the {self._wanted:g} {unit} asked for"
        )

    def _fill(self, rows: Iterable[int]) -> None:
        if rows := list(rows):
            self._set_slack(rows)
        for row in rows:
            if self._take(row) and self._is_full():
                break

    def _set_slack(self, rows: Array | list[int]) -> float:
        """Let the length be off by half a typical track, and return that track's size."""
        typical = float(np.median(self._sizes[rows]))
        self._slack = typical / 2
        return typical

    def _is_full(self) -> bool:
        return self._filled >= self._wanted - self._slack

    def _take(self, row: int) -> bool:
        """Add a track, unless it would break a limit or repeat a recording."""
        if self._filled + self._sizes[row] > self._wanted + self._slack:
            return False
        artists = self._artists.get(self._library.tracks[row].tags.artist, ())
        if any(self._tracks_by_artist[name] == self._limits.per_artist for name in artists):
            return False
        if not self._recordings.add(row):
            return False
        self.rows.append(row)
        self._tracks_by_artist.update(artists)
        self._filled += self._sizes[row]
        return True
