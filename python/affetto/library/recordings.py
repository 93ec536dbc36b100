"""Telling which tracks hold the same recording, and which copy is the best."""

import re
from functools import cache

import numpy as np

from .._types import Array
from ..datasets.names import loose_name
from .artists import credited
from .neighbours import Search
from .tracks import Library, Track

_SAME_SECONDS = 3.0

# In standard errors. Silence at the ends changes the length, but hardly the scores.
_SAME_SCORES = 0.5
_SAME_SCORES_AT_ANY_LENGTH = 0.1

# Other encodings of one recording are mostly under 0.3 from it in sound, and other recordings seldom under 0.6.
_SAME_SOUND = 0.3
_SAME_SOUND_IF_NAMESAKE = 0.6
_SAME_SOUND_IF_NAMESAKE_AND_AS_LONG = 2.0  # a remaster or a poor encoding counts as well

_LOSSLESS = "aif aifc aiff alac ape dff dsf flac ofr rf64 shn tak tta w64 wav wave wv"
_QUALITY = {f".{name}": 2 for name in _LOSSLESS.split()} | {".m4a": 1}  # which may be lossless
_ONLY_A_NUMBER = re.compile(r"[\W\d_]*(((audio ?)?track|untitled)[\W\d_]*)?")


class Recordings:
    """The recordings taken so far.

    Two tracks hold the same one if they agree in scores, and either in sound or in their path but for its extension.
    """

    def __init__(self, search: Search, library: Library, allowed: Array, songs: Library | None) -> None:
        """Only `allowed` tracks of the library can be taken. The `songs` count as taken."""
        parts, taken = ([library, songs], songs.tracks) if songs else ([library], [])
        self._sounds, self._tracks = search.sounds, library.tracks + taken
        self._seconds = np.concatenate([part.table["duration"] for part in parts])
        self._scores = np.hstack([[part.table[name] for name in search.dimensions] for part in parts])
        self._errors = np.array([library.table[f"{name}_se"] for name in search.dimensions])
        self._quality = cache(lambda row: _QUALITY.get(self._tracks[row].path.suffix.lower(), 0))
        self._bare_path = cache(lambda row: _bare_path(self._tracks[row]))
        self._keys = {song.key for song in taken}
        self._taken = np.arange(len(self._tracks)) >= len(library.tracks)
        rows = np.flatnonzero(np.append(allowed, np.ones(len(taken), bool)))
        self._by_length = _Sorted(self._seconds, rows)
        self._by_score = _Sorted(self._scores[0], rows)

    def add(self, row: int) -> bool:
        """Take a track, unless its recording is taken or the library has it in a better format."""
        track = self._tracks[row]
        if track.key in self._keys:
            return False
        rivals = [i for i in self._alike(row) if self._taken[i] or self._quality(i) > self._quality(row)]
        if rivals and (self._bare_path(row) in map(self._bare_path, rivals) or self._sounds_like_any(track, rivals)):
            return False
        self._taken[row] = True
        self._keys.add(track.key)
        return True

    def _sounds_like_any(self, track: Track, rows: list[int]) -> bool:
        others = [self._tracks[row] for row in rows]
        distances = self._sounds.distances(track, others)
        near = np.flatnonzero(distances < _SAME_SOUND_IF_NAMESAKE_AND_AS_LONG)
        return any(distances[i] < _sound_limit(track, others[i]) for i in near)

    def _alike(self, row: int) -> set[int]:
        """The rows whose scores are near enough for a copy."""

        def agreeing(rows: Array, share: float) -> list[int]:
            gaps = abs(self._scores[:, rows] - self._scores[:, row, None])
            return rows[(gaps <= share * self._errors[:, row, None]).all(axis=0)].tolist()

        as_long = self._by_length.near(self._seconds[row], _SAME_SECONDS)
        close = self._by_score.near(self._scores[0, row], _SAME_SCORES_AT_ANY_LENGTH * self._errors[0, row])
        return {*agreeing(as_long, _SAME_SCORES), *agreeing(close, _SAME_SCORES_AT_ANY_LENGTH)} - {row}


class _Sorted:
    """Some rows in the order of their values."""

    def __init__(self, values: Array, rows: Array) -> None:
        self._rows = rows[np.argsort(values[rows])]
        self._values = values[self._rows]

    def near(self, value: float, reach: float) -> Array:
        return self._rows[self._values.searchsorted(value - reach) : self._values.searchsorted(value + reach, "right")]


def _bare_path(track: Track) -> tuple[str, float]:
    """What a track shares with a conversion beside it: the path without its extension, and the start."""
    return str(track.path).removesuffix(track.path.suffix), track.cue.start if track.cue else 0.0


def _sound_limit(track: Track, other: Track) -> float:
    if not _are_namesakes(track, other):
        return _SAME_SOUND
    is_as_long = abs(track.tags.duration - other.tags.duration) <= _SAME_SECONDS
    return _SAME_SOUND_IF_NAMESAKE_AND_AS_LONG if is_as_long else _SAME_SOUND_IF_NAMESAKE


def _are_namesakes(track: Track, other: Track) -> bool:
    """Whether they share a file name in two formats, or an artist and a title. A name such as 01 says nothing."""
    if track.name == other.name and track.path.suffix != other.path.suffix and _is_telling(track.name):
        return True
    same_title = loose_name(track.tags.title) == loose_name(other.tags.title) and _is_telling(track.tags.title)
    return same_title and bool(credited(track.tags.artist) & credited(other.tags.artist))


def _is_telling(name: str) -> bool:
    return not _ONLY_A_NUMBER.fullmatch(name.casefold())
