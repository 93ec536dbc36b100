"""How far each track of a library is from a mood or from a song."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .._runtime import Runtime
from .._types import Array, Paths, Progress, StrPath
from ..audio.fingerprint import LENGTH
from ..files.identify import identity
from ..models.loading import load_score_model
from ..models.moods import NEUTRAL, NOT_MUSIC, WORDS, mood_distance, mood_point
from ..models.scores.model import ScoreModel
from .analysis import Sounds
from .catalogue import Catalogue
from .peaks import UnheardPeaks
from .scanning import scan
from .styles import directions, squared_gaps
from .tracks import Library, Track

Mood = str | Sequence[float]
"""A word such as "calm", or a value for each of a model's dimensions."""

Point = dict[str, float]

REACH = 0.35
"""How far a track may be from a point, a path or a song and still fit it, if the scores are on −1..1."""

_OUT_OF_REACH = 2  # the largest gap in style, which puts a track after all that fit
_SONGS_AT_ONCE = 64


@dataclass(frozen=True)
class Search:
    """A search with one model, which gives `scan` and tells its `dimensions` and whether it `has_moods`."""

    scan: Callable[[Paths], Library]
    dimensions: list[str]
    has_moods: bool
    sounds: Sounds
    unheard_peak: Callable[[Track], float]

    @property
    def reach(self) -> float:
        return REACH if self.has_moods else math.inf

    def song(self, path: StrPath) -> Library:
        """As `songs`, where only one will do."""
        if Path(path).is_dir():
            raise ValueError(f"{path}: is a folder; name one song")
        if len((songs := self.songs(path)).tracks) > 1:
            raise ValueError(f"{path}: is a list of tracks; name one song")
        return songs

    def songs(self, paths: Paths) -> Library:
        """The songs to start from. Raises if one cannot be scored."""
        songs = self.scan(paths)
        if songs.table.skipped:
            raise songs.table.skipped[0]
        if not songs.tracks:
            raise ValueError("no song was found to start from")
        for row in np.flatnonzero(~self.is_music(songs)):
            warnings.warn(f"{songs.tracks[row].path}: is not music, so its scores mean nothing", stacklevel=2)
        return songs

    def candidates(self, paths: Paths, songs: Library | None = None, any_audio: bool = False) -> Library:
        """The tracks to choose from: all the music under `paths`, or `any_audio`, but for the songs themselves."""
        library = self.scan(paths)
        keep = self.is_music(library) | any_audio
        if songs:
            audio, files = {song.key[:LENGTH] for song in songs.tracks}, {identity(song.path) for song in songs.tracks}
            keys = {song.key for song in songs.tracks}
            for row, track in enumerate(library.tracks):
                if track.key[:LENGTH] in audio and {track.key, track.key[:LENGTH]} & keys:
                    keep[row] &= identity(track.path) not in files
        if not keep.any():
            wanted = "other music" if self.is_music(library).any() else "music" if library.tracks else "usable audio"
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

    def from_songs(self, library: Library, songs: Library, by: str) -> Iterator[tuple[Array, Array]]:
        """For each song, yield every track's distance from it `by` mood, sound or both, and whether the track fits."""
        styles = directions(library.unshown["style"]) if by == "both" else None
        for row, song in enumerate(songs.tracks):
            distance = distances(library, {name: songs.table[name][row] for name in self.dimensions})
            fits = (distance <= self.reach) | (by == "sound")
            if by == "sound":
                distance = self.sounds.distances(song, library.tracks)
            elif styles is not None:
                if row % _SONGS_AT_ONCE == 0:
                    gaps = squared_gaps(directions(songs.unshown["style"][row : row + _SONGS_AT_ONCE]), styles)
                distance = np.sqrt(distance**2 + gaps[row % _SONGS_AT_ONCE]) + _OUT_OF_REACH * ~fits
            yield distance, fits

    def is_music(self, library: Library) -> Array:
        return library.table["mood"] != NOT_MUSIC if self.has_moods else np.ones(len(library.tracks), bool)


@contextmanager
def searching(model: StrPath | ScoreModel | None, cache: bool | StrPath, progress: Progress) -> Iterator[Search]:
    """Open a model and the catalogue for a search."""
    scorer = load_score_model(model)
    with Catalogue(cache) as catalogue:
        sounds = Sounds(scorer.front_end, catalogue, Runtime(progress=progress))
        scanner = partial(scan, scorer, cache=cache, progress=progress)
        yield Search(scanner, scorer.dimensions, scorer.has_moods, sounds, UnheardPeaks(scorer, catalogue))


def distances(library: Library, point: Point) -> Array:
    """From each track's scores to a point."""
    return np.sqrt(sum(np.square(library.table[name] - value) for name, value in point.items()))


def nearest_first(distance: Array, fits: Array | bool = True) -> Array:
    """The rows that fit, in order of their distance."""
    rows = np.flatnonzero(np.isfinite(distance) & fits)
    return rows[np.argsort(distance[rows], kind="stable")]
