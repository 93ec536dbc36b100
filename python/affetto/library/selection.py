"""Choosing the tracks of a playlist. Only tracks that fit are taken, so it may be shorter than was asked for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from .._checks import positive_number, whole_number
from .._types import Array
from ..models.moods import DOUBTFUL_AROUSAL
from .artists import artists_by_tag
from .conditions import Range
from .neighbours import Mood, Point, Search, nearest_first
from .recordings import Recordings
from .tracks import Library
from .ways import Plan, Way, distances_from_legs

USUAL_COUNT = 20

_INTERLUDE_SECONDS = 30
_MOST_STEPS = 500  # on a path. A longer playlist has several tracks at each.
_WHIM = 1.0  # the most that shuffling adds to a track's cost on a path


@dataclass(frozen=True)
class Limits:
    """The options of `playlist` beside its aim. `seed` is that of the shuffle, if there is one."""

    count: int | None = None
    minutes: float | None = None
    per_artist: int | None = None
    ranges: Mapping[str, Range] = field(default_factory=dict)
    where: Sequence[str] = ()
    keep_all: bool = False
    seed: int | None = None

    def check(self) -> None:
        if self.count is not None and self.minutes is not None:
            raise ValueError("give a number of tracks or of minutes, not both")
        for number, what in (self.count, "the number of tracks"), (self.per_artist, "the limit for each artist"):
            if number is not None:
                whole_number(number, what)
        if self.minutes is not None:
            positive_number(self.minutes, "the number of minutes")
        if self.keep_all and (self.count or self.minutes or self.per_artist):
            raise ValueError("a playlist of all the tracks can have no length, and no limit for each artist")
        if self.seed is not None and not (isinstance(self.seed, int | np.integer) and self.seed >= 0):
            raise ValueError(f"the seed of a shuffle must be a whole number from 0 up, not {self.seed!r}")


class Selection:
    """A playlist in the making. Call one of the `fill` methods, and then read the `rows` of its `library`."""

    def __init__(self, search: Search, library: Library, allowed: Array, limits: Limits, songs: Library | None) -> None:
        """Only `allowed` tracks are taken, and none that is the same recording as an earlier one or a song."""
        self.library = library + songs if songs else library
        self.rows: list[int] = []
        self._search, self._limits, self._first_song = search, limits, len(library.tracks)
        self._random = None if limits.seed is None else np.random.default_rng(limits.seed)
        seconds = self.library.table["duration"]
        self._sizes = seconds / 60 if limits.minutes else np.ones(len(seconds))
        self._allowed = np.pad(allowed, (0, len(seconds) - len(allowed))) & (self._sizes > 0)
        shortest = 0 if "duration" in limits.ranges else min(_INTERLUDE_SECONDS, np.median(seconds) / 2)
        self._eligible = self._allowed & ~(seconds < shortest)
        self._wanted = limits.minutes or limits.count or USUAL_COUNT
        self._slack = self._filled = 0.0
        artists = (track.tags.artist for track in self.library.tracks)
        self._artists, self._tracks_by_artist = artists_by_tag(artists) if limits.per_artist else {}, Counter[str]()
        self._recordings = cache(partial(Recordings, search, library, allowed, songs))

    def fill_with_any(self) -> None:
        """With no length, take all in their own order. Else take them in an order that is as good as random."""
        rows = np.flatnonzero(self._allowed)
        if not (has_length := self._limits.minutes or self._limits.count):
            self._wanted = len(rows)
        if self._random:
            rows = self._random.permutation(rows)
        elif has_length:
            rows = np.array(sorted(rows, key=lambda row: self.library.tracks[row].key), int)
        self._fill(rows)

    def fill_with_mood(self, mood: Mood) -> None:
        """Take the tracks that have a mood word, or lie near a point, the best first."""
        distance = self._search.from_mood(self.library, mood)
        fits = self.library.table["mood"] == mood.lower() if isinstance(mood, str) else distance <= self._search.reach
        self._fill(self._ranked(distance, fits), self._is_calm(self._search.point(mood)))

    def fill_like(self, songs: Library, by: str) -> None:
        """Take each song's nearest track in turn, then each one's second nearest, and so on."""
        turn = np.full(len(self._sizes), np.inf)
        for song, (distance, fits) in enumerate(self._search.from_songs(self.library, songs, by)):
            rows = self._ranked(distance, fits, len(songs.tracks))
            turn[rows] = np.minimum(turn[rows], song + len(songs.tracks) * np.arange(len(rows)))
        liveliest = {name: songs.table[name].max() for name in self._search.dimensions}
        self._fill(nearest_first(turn), by != "sound" and self._is_calm(liveliest))

    def fill_along(self, points: list[Point], stops: list[int], by: str) -> None:
        """Take tracks near evenly spaced places on the way through some points. The songs stand at their `stops`."""
        names = [name for name in points[0] if all(name in point for point in points)]
        corners = np.array([[point[name] for name in names] for point in points])
        scores = np.column_stack([self.library.table[name] for name in names])
        styles = self.library.unshown["style"][:, : None if by == "both" else 0]
        whims = self._random.uniform(0, _WHIM, len(scores)) if self._random else np.zeros(len(scores))
        songs = {stop: row for row, stop in enumerate(stops, self._first_song)}
        if self._limits.keep_all:
            rows = np.flatnonzero(self._allowed)
            self.rows = Way(corners, len(rows), scores, styles, whims, songs).with_all(rows)
            return
        for row in songs.values():
            self._count(row)
        rows = np.flatnonzero(self._eligible & (distances_from_legs(corners, scores) <= self._search.reach))
        if len(rows) or songs:
            typical = self._set_slack(np.array([*rows, *songs.values()]))
            length = min(self._wanted, self._filled + self._sizes[rows].sum())
            way = Way(corners, min(round(length / typical), _MOST_STEPS), scores, styles, whims, songs)
            steps = list(self._walk(Plan(way, rows, self._search.reach), names, length, typical))
            self.rows = way.in_order(np.array(self.rows, int), np.array(steps, int))

    @property
    def shortfall(self) -> str | None:
        """What to tell the user, if the playlist is shorter than was asked for."""
        if self._is_full() or not (self._limits.minutes or self._limits.count):
            return None
        unit = "minutes" if self._limits.minutes else "tracks"
        return (
            f"too few tracks fit: the playlist has {round(self._filled, 1):g} of the {self._wanted:g} {unit} asked for"
        )

    def _walk(self, plan: Plan, names: list[str], length: float, typical: float) -> Iterator[int]:
        """Take tracks until they and the songs have this length, and yield the step of each."""
        way, gone, last = plan.way, 0.0, None
        songs = [(way.stops[point], row) for point, row in way.songs.items()]
        end, final = length, len(way.places) - 1
        if songs and songs[-1][0] == final:  # the closing song waits until the rest is full
            end, final = length - self._sizes[songs.pop()[1]], final - 1
        while gone < end - self._slack or not gone:
            step = min(final, round(gone / max(length - typical, typical) * (len(way.places) - 1)))
            is_calm = self._is_calm(dict(zip(names, way.places[step], strict=True)))
            if songs and songs[0][0] <= step:
                row: int | None = songs.pop(0)[1]
            elif (row := next((row for row in plan.choices(step, last) if self._take(row, is_calm)), None)) is not None:
                yield step
            # A stretch with no track is left out, and not made up for elsewhere.
            gone, last = (gone + typical, last) if row is None else (gone + self._sizes[row], row)

    def _ranked(self, distance: Array, fits: Array, turns: int = 1) -> Array:
        """The rows that fit, the nearest first. They are to fill one in so many `turns` of the playlist.

        In a shuffle, the rows that would be taken without it have half the odds, however many others there are.
        """
        if self._limits.keep_all:
            rows = nearest_first(np.nan_to_num(distance), self._allowed)
        else:
            rows = nearest_first(distance, fits & self._eligible)
        if self._random is None or not len(rows):
            return rows
        taken = self._wanted / np.median(self._sizes[rows]) / turns
        log_odds = -2 * np.log(np.arange(len(rows)) + taken)
        return rows[np.argsort(-log_odds - self._random.gumbel(size=len(rows)))]

    def _fill(self, rows: Array, is_calm: bool = False) -> None:
        if self._limits.keep_all:
            self.rows = rows.tolist()
        elif len(rows):
            self._set_slack(rows)
            for row in rows.tolist():
                if self._take(row, is_calm) and self._is_full():
                    break

    def _set_slack(self, rows: Array) -> float:
        """Let the length be off by half a typical track, and return that track's size."""
        typical = float(np.median(self._sizes[rows]))
        self._slack = typical / 2
        return typical

    def _is_full(self) -> bool:
        return self._filled >= self._wanted - self._slack

    def _is_calm(self, point: Point) -> bool:
        return self._search.has_moods and point["arousal"] <= -DOUBTFUL_AROUSAL

    def _is_loud(self, row: int) -> bool:
        """Whether a passage of a track is energetic, or far livelier than the whole."""
        limit = min(DOUBTFUL_AROUSAL, self.library.table["arousal"][row] + self._search.reach)
        return self.library.unshown["peak"][row] > limit or self._search.unheard_peak(self.library.tracks[row]) > limit

    def _take(self, row: int, is_calm: bool) -> bool:
        """Add a track, unless it would break a limit, repeat a recording, or be loud where the list `is_calm`."""
        if self._filled + self._sizes[row] > self._wanted + self._slack:
            return False
        artists = self._artists.get(self.library.tracks[row].tags.artist, ())
        if any(self._tracks_by_artist[name] >= (self._limits.per_artist or 0) for name in artists):
            return False
        if (is_calm and self._is_loud(row)) or not self._recordings().add(row):
            return False
        self.rows.append(row)
        self._count(row)
        return True

    def _count(self, row: int) -> None:
        self._tracks_by_artist.update(self._artists.get(self.library.tracks[row].tags.artist, ()))
        self._filled += self._sizes[row]
