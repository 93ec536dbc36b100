"""The user's own model, which a button on the map makes.

It is always learned afresh, from the bundled model and the ratings of every map, so that nothing counts twice. Those
ratings are kept beside it with their tracks' densities, since the next map may have another folder and another table.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from ..._runtime import Runtime
from ..._types import StrPath, no_progress
from ...datasets.kinds import Ratings
from ...files.archive import digest, read_model, write_model
from ...files.table import Table
from ...library.analysis import track_densities
from ...library.catalogue import Catalogue
from ...library.neighbours import searching
from ...library.packing import pack, unpack
from ...library.recordings import Recordings
from ...library.scanning import scan
from ...library.tracks import Library, Track
from ...models.loading import load_score_model, own_model_path
from ...models.moods import NOT_MUSIC
from ...models.scores.correcting import correct
from ...models.scores.model import ScoreModel
from ...models.views.front_end import TrackDensities
from ...models.views.landmarks import EXACT_LIMIT
from .corrections import Given, Place, Rating, latest, places

BYSTANDERS = 128
"""How many unrated tracks of this map hold the rest in place. As many again come from earlier maps."""

_AXES = ("valence", "arousal")
_KIND = "the ratings of your own model"


class Lessons(NamedTuple):
    """What was learned from: the ratings, and the packed densities of their tracks and of the bystanders.

    Other encodings of a rated recording share its rating. `originals` has the rated track's key for each of theirs.
    """

    given: Given
    densities: dict[str, bytes]
    originals: dict[str, str]


class OwnModel:
    """Learns it for the map of `paths`, whose catalogue is in `cache`. `is_shown` is whether the map has its scores."""

    def __init__(self, paths: Sequence[StrPath], cache: bool | StrPath, is_shown: bool) -> None:
        self.path, self.is_shown = own_model_path(), is_shown
        self._paths, self._cache, self._base = paths, cache, load_score_model(None)
        self._file, self._maker = self.path.with_suffix(".ratings"), digest(self._base.front_end.content())
        self.lessons = self._read()

    def learned(self) -> dict[str, Place]:
        """The ratings that the map's scores take account of, by their tracks' keys."""
        given, densities, _ = self.lessons
        return {key: place for key, place in places(given, _AXES).items() if self.is_shown and key in densities}

    def learn(self, given: Given, library: Library, find: Callable[[set[str]], list[Track]]) -> ScoreModel:
        """Add a table's ratings to the earlier ones, and keep the model that they give. With none, `go_back`.

        `find` gives the tracks that have some keys, as far as they can be found.
        """
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(self.path.with_name(".lock")):  # another map may be open
            earlier = self._read()
            given = latest([*earlier.given.items(), *given.items()])
            rated = places(given, _AXES)
            originals = earlier.originals | self._originals(library, rated)
            rated = {key: rated[original] for key, original in originals.items() if original in rated} | rated
            keys = {*rated, *_bystanders(library, earlier.densities.keys(), rated)}
            densities = {key: earlier.densities[key] for key in keys & earlier.densities.keys()}
            densities |= self._densities(find(keys - densities.keys()))
            rated = {key: rated[key] for key in sorted(rated.keys() & densities.keys())}
            model = _corrected(self._base, rated, densities) if rated else None
            self._write(lessons := Lessons(given, densities, originals))
            self.lessons = lessons
            if model is None:
                return self.go_back()
            model.save(self.path)
        self.is_shown = True
        return model

    def go_back(self) -> ScoreModel:
        """Set it aside, so that the commands use the bundled model again. The ratings stay."""
        if self.path.exists():
            self.path.replace(self.path.with_stem("set-aside"))
        self.is_shown = False
        return self._base

    def rescored(self, library: Library, model: ScoreModel) -> Library:
        """The same rows with the scores of `model`. A track that has gone since the start keeps what it had."""
        new = scan(model, self._paths, cache=self._cache)
        row_of = {track.key: row for row, track in enumerate(new.tracks, len(library.tracks))}
        rows = [row_of.get(track.key, row) for row, track in enumerate(library.tracks)]
        scores = {name: np.append(library.table[name], new.table[name])[rows] for name in (*_AXES, "mood")}
        return replace(library, table=Table({**library.table, **scores}))

    def _originals(self, library: Library, rated: dict[str, Place]) -> dict[str, str]:
        """Copies are told by the bundled model's scores, since a rating parts a track from a copy that came later."""
        with searching(self._base, self._cache, no_progress) as search:
            library = search.scan(self._paths) if self.is_shown else library
            recordings = Recordings(search, library, np.ones(len(library.tracks), bool), None)
            rows = {track.key: row for row, track in enumerate(library.tracks) if track.key in rated}
            return {copy.key: key for key, row in rows.items() for copy in recordings.copies(row)}

    def _densities(self, tracks: list[Track]) -> dict[str, bytes]:
        with Catalogue(self._cache) as catalogue:
            found = track_densities(self._base.front_end, tracks, catalogue, Runtime())
            return {track.key: packed for track, densities in found if (packed := pack(densities))}

    def _read(self) -> Lessons:
        def lessons(content: dict[str, Any]) -> Lessons:
            given = {(key, name): Rating(moment, value) for key, name, moment, value in content["ratings"]}
            usable = content["densities"] if content["front_end"] == self._maker else {}
            return Lessons(given, {key: array.tobytes() for key, array in usable.items()}, dict(content["originals"]))

        try:
            return read_model(self._file, lessons)
        except ValueError as error:
            warnings.warn(f"{error}; to learn from other tables again, press the button on their maps", stacklevel=1)
        except FileNotFoundError:
            pass
        return Lessons({}, {}, {})

    def _write(self, lessons: Lessons) -> None:
        ratings = [[*rated, *rating] for rated, rating in sorted(lessons.given.items())]
        arrays = {key: np.frombuffer(data, np.uint8) for key, data in sorted(lessons.densities.items())}
        content = {"ratings": ratings, "originals": sorted(map(list, lessons.originals.items())), "densities": arrays}
        write_model(self._file, {"kind": _KIND, "front_end": self._maker, **content})


def _bystanders(library: Library, earlier: Iterable[str], rated: Iterable[str]) -> list[str]:
    """Keys are hashes, so the least of them are a random sample that stays the same as a library changes."""
    here = {track.key for track, mood in zip(library.tracks, library.table["mood"], strict=True) if mood != NOT_MUSIC}
    return [key for keys in (here, set(earlier) - here) for key in sorted(keys.difference(rated))[:BYSTANDERS]]


def _corrected(base: ScoreModel, rated: dict[str, Place], densities: dict[str, bytes]) -> ScoreModel:
    tracks = {key: unpack(data, base.front_end) for key, data in sorted(densities.items())}
    values = np.array(list(rated.values()), float)
    has_any = np.isfinite(values).any(axis=0)
    labels = Ratings(list(rated), list(compress(_AXES, has_any)), values[:, has_any])
    joined = TrackDensities.join([tracks.pop(key) for key in rated])
    return correct(base, joined, labels, list(tracks.values()), n_landmarks=EXACT_LIMIT)
