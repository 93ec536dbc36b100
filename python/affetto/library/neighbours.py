"""How far each track of a library is from a mood or from a song."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .._checks import whole_number
from .._runtime import Runtime
from .._types import Array, Paths, Progress, StrPath
from ..audio.fingerprint import LENGTH
from ..files.identify import identity
from ..models.loading import load_score_model
from ..models.moods import NEUTRAL, NOT_MUSIC, WORDS, mood_distance, mood_point
from ..models.scores.model import ScoreModel
from .analysis import Sounds
from .catalogue import Catalogue
from .scanning import scan
from .tracks import Library

Mood = str | Sequence[float]
"""A word such as "calm", or a value for each of a model's dimensions."""

Point = dict[str, float]


@dataclass(frozen=True)
class Search:
    """A search with one model, which gives `scan` and tells its `dimensions` and whether it `has_moods`."""

    scan: Callable[[Paths], Library]
    dimensions: list[str]
    has_moods: bool
    sounds: Sounds

    def songs(self, paths: Paths) -> Library:
        """The songs to start from. Raises if one cannot be scored."""
        songs = self.scan(paths)
        if songs.table.skipped:
            raise songs.table.skipped[0]
        if not songs.tracks:
            raise ValueError("no song was found to start from")
        for row in np.flatnonzero(~self._is_music(songs)):
            warnings.warn(f"{songs.tracks[row].path}: is not music, so its scores mean nothing", stacklevel=2)
        return songs

    def candidates(self, paths: Paths, songs: Library | None = None) -> Library:
        """The tracks to choose from: all the music under `paths`, but for the songs themselves."""
        library = self.scan(paths)
        keep = self._is_music(library)
        if songs:
            audio, files = {song.key[:LENGTH] for song in songs.tracks}, {identity(song.path) for song in songs.tracks}
            keys = {song.key for song in songs.tracks}
            for row, track in enumerate(library.tracks):
                if track.key[:LENGTH] in audio and {track.key, track.key[:LENGTH]} & keys:
                    keep[row] &= identity(track.path) not in files
        if not keep.any():
            wanted = "usable audio" if self._is_music(library).all() else "music"
            raise ValueError("\n".join([f"no {wanted} was found to choose from", *map(str, library.table.skipped)]))
        return library if keep.all() else library.take(np.flatnonzero(keep))

    def point(self, mood: Mood) -> Point:
        """The scores that a mood stands for."""
        if isinstance(mood, str):
            if mood.lower() not in (*WORDS, NEUTRAL):
                raise ValueError(f"unknown mood {mood!r}; choose from {', '.join(WORDS)}, {NEUTRAL}, or give numbers")
            if not self.has_moods:
                raise ValueError("mood words need a model of valence and arousal on −1..1; give numbers instead")
            return dict(zip(("valence", "arousal"), mood_point(mood.lower()), strict=True))
        values = np.asarray(mood, float)
        if values.shape != (len(self.dimensions),) or not np.isfinite(values).all():
            raise ValueError(f"a mood needs one finite number for each of: {', '.join(self.dimensions)}")
        return dict(zip(self.dimensions, values.tolist(), strict=True))

    def from_mood(self, library: Library, mood: Mood) -> Array:
        """Each track's distance from a point, or from the strongest case of a word."""
        point = self.point(mood)
        if isinstance(mood, str):
            return mood_distance(mood.lower(), *(library.table[name] for name in point))
        return distances(library, point)

    def from_song(self, library: Library, songs: Library, row: int, by_sound: bool) -> Array:
        """Each track's distance from one of the songs."""
        if by_sound:
            return self.sounds.distances(songs.tracks[row], library.tracks)
        return distances(library, {name: songs.table[name][row] for name in self.dimensions})

    def _is_music(self, library: Library) -> Array:
        return library.table["mood"] != NOT_MUSIC if self.has_moods else np.ones(len(library.tracks), bool)


@contextmanager
def searching(model: StrPath | ScoreModel | None, cache: bool | StrPath, progress: Progress) -> Iterator[Search]:
    """Open a model and the catalogue for a search."""
    scorer = load_score_model(model)
    with Catalogue(cache) as catalogue:
        sounds = Sounds(scorer.front_end, catalogue, Runtime(progress=progress))
        yield Search(partial(scan, scorer, cache=cache, progress=progress), scorer.dimensions, scorer.has_moods, sounds)


def nearest(search: Search, paths: Paths, song: StrPath | None, mood: Mood | None, count: int, by: str) -> Library:
    """The tracks of `similar`."""
    count, by_sound = whole_number(count, "the number of tracks"), is_by_sound(by, song)
    if mood is not None and song is None:
        search.point(mood)
        library = search.candidates(paths)
        distance = search.from_mood(library, mood)
    elif song is not None and mood is None:
        if Path(song).is_dir():
            raise ValueError(f"{song}: is a folder; name one song")
        if len((songs := search.songs(song)).tracks) > 1:
            raise ValueError(f"{song}: is a list of tracks; name one song")
        library = search.candidates(paths, songs)
        distance = search.from_song(library, songs, 0, by_sound)
    else:
        raise ValueError("name either a song or a mood")
    rows = nearest_first(distance)[:count]
    return library.take(rows, distance=distance[rows])


def is_by_sound(by: str, songs: object) -> bool:
    if by not in ("mood", "sound") or (by == "sound" and songs is None):
        raise ValueError('tracks are compared by "mood", or with a song also by "sound"')
    return by == "sound"


def distances(library: Library, point: Point) -> Array:
    """From each track's scores to a point."""
    return np.sqrt(sum(np.square(library.table[name] - value) for name, value in point.items()))


def nearest_first(distance: Array, fits: Array | bool = True) -> Array:
    """The rows that fit, in order of their distance."""
    rows = np.flatnonzero(np.isfinite(distance) & fits)
    return rows[np.argsort(distance[rows], kind="stable")]
