"""What `similar` and `playlist` are asked for: checked before the scan, and then answered."""

import os
from collections.abc import Sequence
from itertools import islice
from typing import TypeGuard, cast

import numpy as np

from .._checks import whole_number
from .._types import Array, Paths, StrPath, no_progress
from ..models.moods import NEUTRAL, WORDS
from ..models.scores.model import ScoreModel
from .conditions import Conditions
from .neighbours import Mood, Point, Search, nearest_first, searching
from .recordings import Recordings
from .selection import Limits, Selection
from .tracks import Library

Waypoint = Mood | StrPath
"""A mood, or the file of a song."""


def nearest(
    search: Search, paths: Paths, to: StrPath | None, like: Paths | None, mood: Mood | None, count: int, by: str | None
) -> Library:
    """The tracks of `similar`."""
    if sum(aim is not None for aim in (to, like, mood)) != 1:
        raise ValueError("name either a song or a mood")
    count = whole_number(count, "the number of tracks")
    by = _checked(by or ("mood" if like is None else "both"), mood is None)
    if mood is not None:
        search.point(mood)
        songs, library = None, search.candidates(paths)
        distance = search.from_mood(library, mood)
    else:
        songs = search.songs(like or ()) if to is None else search.song(to)
        library = search.candidates(paths, songs)
        distance = np.full(len(library.tracks), np.inf)
        for each, _ in search.from_songs(library, songs, by):
            distance = np.minimum(distance, each)
    rows = _distinct(search, library, distance, songs, count)
    return library.take(rows, distance=distance[rows])


def more_like(library: Library, row: int, count: int, model: ScoreModel, cache: bool | StrPath) -> list[int]:
    """The rows that `similar --like` gives for one track of a library that `model` has scanned, the nearest first."""
    with searching(model, cache, no_progress) as search:
        song = library.take([row])
        ((distance, _),) = search.from_songs(library, song, "both")
        return _distinct(search, library, np.where(search.is_music(library), distance, np.inf), song, count)


def chosen(
    search: Search,
    paths: Paths,
    mood: Mood | None,
    way: Sequence[Waypoint | None],
    like: Paths | None,
    by: str | None,
    limits: Limits,
) -> tuple[Library, str | None]:
    """The tracks of `playlist`, and a message if there are fewer than were asked for. `way` has from, via and to."""
    given = [each for each in way if each is not None]
    if given and len(given) < len(way):
        raise ValueError("a path needs both the mood or song to go from and the one to go to")
    if (mood is not None) + bool(given) + (like is not None) > 1:
        raise ValueError("name only one of a mood, a path between moods, and songs")
    by, conditions = (
        _checked(by or "both", like is not None),
        Conditions(limits.ranges, limits.where, search.dimensions),
    )
    limits.check()
    if mood is not None:
        search.point(mood)
    points, songs, stops = _waypoints(search, given)
    if limits.count and limits.count < len(stops):
        raise ValueError(f"the path has {len(stops)} songs, so the playlist needs at least that many tracks")
    songs = songs if like is None else search.songs(like)
    library = search.candidates(paths, None if limits.keep_all and like else songs, limits.keep_all)
    selection = Selection(search, library, conditions.met(library), limits, songs)
    if mood is not None:
        selection.fill_with_mood(mood)
    elif points:
        selection.fill_along(points, stops, by)
    elif songs:
        selection.fill_like(songs, by)
    else:
        selection.fill_with_any()
    if not selection.rows:
        hint = "`similar` lists the nearest ones, however far they are"
        raise ValueError(f"too few tracks fit: none of the {len(library.tracks):,} does; {hint}")
    return selection.library.take(selection.rows), selection.shortfall


def is_song(waypoint: Waypoint | None) -> TypeGuard[StrPath]:
    """A text is a song unless it is a mood word."""
    return waypoint.lower() not in (*WORDS, NEUTRAL) if isinstance(waypoint, str) else isinstance(waypoint, os.PathLike)


def _waypoints(search: Search, way: Sequence[Waypoint]) -> tuple[list[Point], Library | None, list[int]]:
    """The scores of each waypoint; the distinct songs among them; and the number of the waypoint of each song."""
    points, songs, stops = [], None, list[int]()
    for number, each in enumerate(way):
        if not is_song(each):
            points.append(search.point(cast(Mood, each)))
            continue
        if not os.path.lexists(each):
            raise ValueError(f"{each}: no such file, and an unknown mood; choose from {', '.join(WORDS)}, {NEUTRAL}")
        song = search.song(each)
        points.append({name: song.table[name][0] for name in search.dimensions})
        if not (songs and song.tracks[0].key in (track.key for track in songs.tracks)):
            songs, stops = songs + song if songs else song, [*stops, number]
    return points, songs, stops


def _checked(by: str, has_songs: bool) -> str:
    if by not in ("both", "mood", "sound") or (by == "sound" and not has_songs):
        raise ValueError('tracks are compared by "both" or by "mood", or with a song also by "sound"')
    return by


def _distinct(search: Search, library: Library, distance: Array, songs: Library | None, count: int) -> list[int]:
    """The nearest rows, with each recording once and none of the songs."""
    recordings = Recordings(search, library, np.isfinite(distance), songs)
    return list(islice(filter(recordings.add, nearest_first(distance).tolist()), count))
