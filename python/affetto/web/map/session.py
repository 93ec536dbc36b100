"""What the map's page is told. It names a track by its row in the library, and never by a path."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..._runtime.threads import run_alone
from ..._types import StrPath
from ...files.cells import printable
from ...library.playlists import m3u
from ...library.requests import more_like
from ...library.tracks import Library, Track
from ...models.moods import NOT_MUSIC, mood_words
from ...models.scores.heads import BIPOLAR
from ...models.scores.model import ScoreModel
from ...reports.plane import axis_span, map_axes, mood_regions
from ..excerpts import excerpt_wav
from ..server import Json, sent_number
from .corrections import Corrections, Place, latest, places
from .own_model import OwnModel

_DIGITS = 3
_ALIKE = 25  # tracks
_PIECE_SECONDS = 300  # a track that browsers cannot play is sent as WAV files of this length
_FOR_BROWSERS = {
    ".mp3": "audio/mpeg",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
}


class MapSession:
    """One library, and the model that scored it with the catalogue `cache`.

    The `corrections` teach the user's `own` model. Without that, `next_command` gives a command that learns from them.
    """

    def __init__(
        self,
        library: Library,
        model: ScoreModel,
        corrections: Corrections,
        next_command: Callable[[], str],
        own: OwnModel | None = None,
        cache: bool | StrPath = True,
    ) -> None:
        self._corrections, self._own, self._cache = corrections, own, cache
        self._next_command, self._axes = next_command, map_axes(model.dimensions)
        self._spans = [axis_span(library.table[name], model.has_moods) for name in self._axes]
        self._limits = [
            (-1.0, 1.0) if model.heads[name].scale == BIPOLAR else (middle - 2 * half, middle + 2 * half)
            for name, (middle, half) in zip(self._axes, self._spans, strict=True)
        ]
        self._saving, self._following, self._learning = threading.Lock(), threading.Lock(), threading.Lock()
        self._rows: dict[str, list[int]] = {}
        for row, track in enumerate(library.tracks):
            self._rows.setdefault(track.key, []).append(row)
        self._show(library, model)

    def __len__(self) -> int:
        return len(self._library.tracks)

    def contents(self) -> Json:
        """All that the page draws, with a list for each column."""
        table, tracks = self._library.table, self._library.tracks
        regions = mood_regions() if self._model.has_moods else []
        return {
            "axes": self._axes,
            "spans": self._spans,
            "limits": self._limits,
            "regions": [region._asdict() | {"outline": region.outline.round(4).tolist()} for region in regions],
            "artists": table["artist"].tolist(),
            "titles": [track.tags.title or printable(track.name) for track in tracks],
            "albums": [t.tags.album if any(t.tags[:3]) else printable(t.path.parent.name) for t in tracks],
            "durations": np.nan_to_num(table["duration"]).round(2).tolist(),
            "in_pieces": [row for row, track in enumerate(tracks) if not _media_type(track)],
            "piece_seconds": _PIECE_SECONDS,
        } | self._scores()

    def ratings(self) -> Json:
        """Each rated track's row, place and mood, from the table as it is now; and how to learn from them."""
        with self._saving:
            given, rated = self._places(), []
            for row, place in self._by_row(given).items():
                scores = [self._library.table[name][row] for name in self._axes]
                x, y = (score if rating is None else rating for score, rating in zip(scores, place, strict=True))
                rated.append([row, [x, y], str(mood_words(np.array(x), np.array(y))) if self._model.has_moods else ""])
            return {
                "rated": rated,
                "table": printable(str(self._corrections.path)),
                "notice": printable(self._corrections.notice),
                "command": printable(self._next_command()) if rated and not self._own else "",
                "own": self._own and {"shown": self._own.is_shown, "rated": len(given), "new": self._unlearned(given)},
            }

    def _unlearned(self, given: dict[str, Place]) -> int:
        """How many of these tracks have a rating, or have lost one, that the scores take no account of."""
        learned = self._own.learned() if self._own else {}
        return sum(given.get(key) != learned.get(key) for key in {*given, *learned} if key in self._rows)

    def learn(self, go_back: bool = False) -> Json:
        """Make the user's own model, or set it aside. Give the new scores, and how many tracks changed their word."""
        if not self._own:
            raise ValueError("this map shows a model of your choice; learn with the command that the page gives")
        with self._learning:
            with self._saving:
                if not go_back:
                    self._corrections.check_scale()
                given, before = self._corrections.given(), self._moods
            model = self._own.go_back() if go_back else self._own.learn(given, self._library, self._corrections.find)
            self._show(self._own.rescored(self._library, model), model)
            missing = 0 if go_back else len(places(self._own.lessons.given, self._axes)) - len(self._own.learned())
            return self._scores() | {"changed": int(np.sum(before != self._moods)), "missing": missing}

    def rate(self, row: Any, place: Any) -> Json:
        """Save where a track belongs; or with no `place`, take its rating back."""
        if place is None:
            place = [None, None]
        elif isinstance(place, list) and len(place) == 2:
            axes = zip(place, self._axes, self._limits, strict=True)
            place = [sent_number(value, name, *limits, _DIGITS) for value, name, limits in axes]
        else:
            raise ValueError("a place must be two numbers")
        with self._saving:
            self._corrections.put(self._row(row), place)
        return self.ratings()

    def curve(self, row: Any) -> Json:
        """A track's times from its own start, and its values on each axis. A model without curves gives no times."""
        track = self._library.tracks[self._row(row)]
        if self._model.curves is None:
            return {"times": [], "values": [[], []]}
        with self._following:
            table = self._file_curve(track.path)
        if table.skipped:
            raise table.skipped[0]
        start, duration = track.excerpt or (0, np.inf)
        own = (table["time"] >= start) & (table["time"] < start + duration)
        values = [table[name][own].round(_DIGITS).tolist() for name in self._axes]
        return {"times": (table["time"][own] - start).tolist(), "values": values}

    def like(self, row: Any) -> Json:
        """A track's row, followed by those of the tracks that `similar --like` gives for it."""
        return {"rows": [row, *map(int, more_like(self._library, self._row(row), _ALIKE, self._model, self._cache))]}

    def playlist(self, rows: Any) -> Json:
        """The text of a playlist. Copies of a recording stay out, as does what is not music and has not been rated."""
        if not isinstance(rows, list):
            raise ValueError("the rows must be a list")
        with self._saving:
            rated = self._by_row(self._places())
        music = [row for row in map(self._row, rows) if self._moods[row] != NOT_MUSIC or row in rated]
        tracks = {self._library.tracks[row].key: self._library.tracks[row] for row in music}
        if not tracks:
            raise ValueError("None of these tracks is music, so no playlist was made.")
        return {"text": m3u(tracks.values()).decode(), "count": len(tracks)}

    def file(self, row: int) -> tuple[Path, str]:
        """A track's own file, and its media type."""
        track = self._library.tracks[self._row(row)]
        if not (kind := _media_type(track)):
            raise ValueError("this track is sent in pieces")
        return track.path.absolute(), kind

    def piece(self, row: int, number: int) -> bytes:
        """One of the WAV files that a track is cut into."""
        track = self._library.tracks[self._row(row)]
        start, duration = track.excerpt or (0, np.inf)
        offset = min(number, 1 << 20) * _PIECE_SECONDS
        return excerpt_wav(track.path, start + offset, min(_PIECE_SECONDS, duration - offset))

    def _show(self, library: Library, model: ScoreModel) -> None:
        self._library, self._model = library, model
        self._moods = library.table["mood"] if model.has_moods else np.full(len(library.tracks), "")
        self._file_curve = lru_cache(16)(lambda path: run_alone(model.curve, path))

    def _scores(self) -> Json:
        scores = [self._library.table[name].round(_DIGITS + 1).tolist() for name in self._axes]
        return {"scores": scores, "moods": self._moods.tolist()} | self.ratings()

    def _places(self) -> dict[str, Place]:
        """The ratings in the table, and those that the user's own model has from other tables."""
        earlier = self._own.lessons.given if self._own else {}
        return places(latest([*earlier.items(), *self._corrections.given().items()]), self._axes)

    def _by_row(self, given: dict[str, Place]) -> dict[int, Place]:
        return {row: place for key, place in given.items() for row in self._rows.get(key, ())}

    def _row(self, row: Any) -> int:
        if type(row) is not int or not 0 <= row < len(self):
            raise ValueError("there is no such track on the map")
        return row


def _media_type(track: Track) -> str | None:
    """None if browsers cannot play the track's file, or if the track is only a part of it."""
    return None if track.cue else _FOR_BROWSERS.get(track.path.suffix.lower())
