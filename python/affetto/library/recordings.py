"""Telling which tracks hold the same recording, and which copy is the best."""

import re
from itertools import compress

import numpy as np

from .._types import Array
from ..audio.names import loose_name
from .artists import credited
from .neighbours import Search
from .styles import directions, squared_gaps
from .tracks import Library, Track

_SAME_SECONDS = 3.0

# In standard errors. Silence at the ends changes the length, but hardly the scores.
_SAME_SCORES = 0.5
_SAME_SCORES_AT_ANY_LENGTH = 0.01
_SAME_SCORES_AT_ANY_LENGTH_WITH_ONE_TITLE = 0.1

_SAME_STYLE = 1.0  # a squared gap, which only spares comparing the sounds of tracks that are plainly unlike
_SAME_STYLE_WITH_OTHER_SCORES = 0.3  # Opus at 24 kbit/s is about 0.2 from its original

# Other encodings of one recording are mostly under 0.3 from it in sound, and other recordings seldom under 0.6.
_SAME_SOUND = 0.3
_SAME_SOUND_IF_NAMESAKE = 0.6
_SAME_SOUND_IF_NAMESAKE_AND_AS_LONG = 2.0  # a remaster or a poor encoding counts as well

# A track yields to a copy of a clearly higher rank. A rank is a file's bytes a second, or one of these.
_LOSSLESS, _TAKEN = 1e9, np.inf
_CLEARLY_HIGHER = 1.1
_MOST_IF_LOSSY = 50_000  # 400 kbit/s
_LOSSLESS_EXTENSIONS = "aif aifc aiff alac ape dff dsf flac ofr rf64 shn tak tta w64 wav wave wv"

_ONLY_A_NUMBER = re.compile(r"[\W\d_]*(((audio ?)?track|untitled)[\W\d_]*)?")


class Recordings:
    """The recordings taken so far.

    Two tracks hold the same one if they agree in scores, and either in sound or in their path but for its extension.
    Namesakes of one length need not agree in scores, since a rating may have moved only one of them.
    """

    def __init__(self, search: Search, library: Library, allowed: Array, songs: Library | None) -> None:
        """Only `allowed` tracks of the library can be taken. The `songs` count as taken."""
        parts, taken = ([library, songs], songs.tracks) if songs else ([library], [])
        self._sounds, self._tracks = search.sounds, library.tracks + taken
        self._seconds = np.concatenate([part.table["duration"] for part in parts])
        self._scores = np.hstack([[part.table[name] for name in search.dimensions] for part in parts])
        self._styles = np.concatenate([part.unshown["style"] for part in parts])
        self._errors = np.array([library.table[f"{name}_se"] for name in search.dimensions])
        self._keys = {song.key for song in taken}
        self._ranks = np.append(_ranks(library), np.full(len(taken), _TAKEN))
        self._titles = np.array([hash((track.tags.title or track.name).casefold()) for track in self._tracks])
        rows = np.flatnonzero(np.append(allowed, np.ones(len(taken), bool)))
        self._by_length = _Sorted(self._seconds, rows)
        self._by_score = _Sorted(self._scores[0], rows)

    def add(self, row: int) -> bool:
        """Take a track, unless its recording is taken or the library has a better copy."""
        track = self._tracks[row]
        if track.key in self._keys or self._is_copy(track, self._rivals(row)):
            return False
        self._ranks[row] = _TAKEN
        self._keys.add(track.key)
        return True

    def copies(self, row: int) -> list[Track]:
        """The other encodings of a track's recording, of any rank."""
        track, rivals = self._tracks[row], self._rivals(row, any_rank=True)
        return [other for other in rivals if other.key != track.key and self._is_copy(track, [other])]

    def _rivals(self, row: int, any_rank: bool = False) -> list[Track]:
        """The tracks of a higher rank whose scores and style are near enough for a copy."""
        reach = _SAME_SCORES_AT_ANY_LENGTH_WITH_ONE_TITLE * self._errors[0, row]
        as_long = self._by_length.near(self._seconds[row], _SAME_SECONDS)
        close = self._by_score.near(self._scores[0, row], reach)
        if not any_rank:
            as_long, close = self._above(row, as_long), self._above(row, close)
        rivals = self._within(row, as_long, _SAME_SCORES) + self._within(row, close, _SAME_SCORES_AT_ANY_LENGTH)
        track = self._tracks[row]
        if track.tags.title:
            namesakes = close[self._share_title(row, close)]
            rivals += self._within(row, namesakes, _SAME_SCORES_AT_ANY_LENGTH_WITH_ONE_TITLE)
        of_one_title = as_long[self._share_title(row, as_long)].tolist()
        parted = [i for i in of_one_title if i not in rivals and _are_namesakes(track, self._tracks[i])]
        return self._alike(row, rivals, _SAME_STYLE) + self._alike(row, parted, _SAME_STYLE_WITH_OTHER_SCORES)

    def _share_title(self, row: int, rows: Array) -> Array:
        return self._titles[rows] == self._titles[row]

    def _alike(self, row: int, rows: list[int], gap: float) -> list[Track]:
        """The tracks among `rows` whose style is within a squared `gap` of that in `row`."""
        if not rows:
            return []
        styles = directions(self._styles[[row, *rows]])
        return [self._tracks[i] for i in compress(rows, squared_gaps(styles[:1], styles[1:])[0] < gap)]

    def _above(self, row: int, rows: Array) -> Array:
        """Those of a higher rank. Comparing sounds is slow, so a lossy one that is not taken must share the title."""
        ranks = self._ranks[rows]
        is_suspect = (ranks > _MOST_IF_LOSSY) | self._share_title(row, rows)
        return rows[is_suspect & (ranks > _CLEARLY_HIGHER * self._ranks[row])]

    def _within(self, row: int, rows: Array, share: float) -> list[int]:
        """Those of `rows` whose scores are within a share of a standard error of those in `row`."""
        if not len(rows):
            return []
        gaps = abs(self._scores.take(rows, axis=1) - self._scores[:, row, None])
        return rows[(gaps <= share * self._errors[:, row, None]).all(axis=0)].tolist()

    def _is_copy(self, track: Track, others: list[Track]) -> bool:
        if not others:
            return False
        if _bare_path(track) in map(_bare_path, others):
            return True
        distances = self._sounds.distances(track, others)
        near = np.flatnonzero(distances < _SAME_SOUND_IF_NAMESAKE_AND_AS_LONG)
        return any(distances[i] < _sound_limit(track, others[i]) for i in near)


class _Sorted:
    """Some rows in the order of their values."""

    def __init__(self, values: Array, rows: Array) -> None:
        self._rows = rows[np.argsort(values[rows])]
        self._values = values[self._rows]

    def near(self, value: float, reach: float) -> Array:
        return self._rows[self._values.searchsorted(value - reach) : self._values.searchsorted(value + reach, "right")]


def _ranks(library: Library) -> Array:
    """A `file_state` has the size in second place, so no file is touched. A disc lasts until its last track ends."""
    tracks, seconds = library.tracks, library.table["duration"].copy()
    parts = sorted((track.cue.start + track.tags.duration, row) for row, track in enumerate(tracks) if track.cue)
    disc_seconds = {tracks[row].path: end for end, row in parts}
    for _, row in parts:
        seconds[row] = disc_seconds[tracks[row].path]
    sizes = np.array([int(track.state.split(" ", 2)[1]) if track.state else 0 for track in tracks])
    lossless = set(_LOSSLESS_EXTENSIONS.split())
    is_lossless = [str(track.path).rpartition(".")[2].lower() in lossless for track in tracks]
    return np.where(is_lossless, _LOSSLESS, sizes / np.fmax(seconds, 1))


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
