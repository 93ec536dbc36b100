"""From the paths that a user names to tracks. A path is an audio file, a folder, a playlist or a cue sheet."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from .._runtime import Runtime
from .._types import Paths
from ..audio.errors import AudioError
from ..audio.names import Folders
from ..audio.scan import find_audio, path_list
from .catalogue import Catalogue
from .cue_sheets import Rip, embedded_cues, read_cue_sheet
from .playlists import SUFFIXES, read_playlist
from .tags import read_tags
from .tracks import Cue, Track

_Place = tuple[str, str]
"""A file's real folder and its name, which are the same however its path is spelt."""

_Report = Callable[[AudioError], None]

_INSIDE = "the cue sheet inside it is not used"


def find_files(paths: Paths) -> tuple[list[Path], list[AudioError]]:
    """As `find_audio`, but a playlist or a cue sheet stands for the files that it lists."""
    sources = _Sources(paths)
    return sources.files, sources.problems


def find_tracks(paths: Paths, catalogue: Catalogue, runtime: Runtime, cues: bool) -> list[Track]:
    """The tracks of those files. With `cues`, a file that a cue sheet divides gives a track for each part."""
    sources = _Sources(paths)
    tracks = catalogue.identify(sources.files, runtime)
    catalogue.forget(set(sources.named).difference(sources.files))
    if cues:
        tracks = sources.divided(tracks)
    for problem in sources.problems:
        runtime.on_skip(problem)
    return tracks


class _Sources:
    """What some paths hold: the files and folders that they name or list, and the audio files among and under those."""

    def __init__(self, paths: Paths) -> None:
        self.named: list[Path] = []
        self.problems: list[AudioError] = []
        self._folders, self._real = Folders(), cache(os.path.realpath)
        self._sheets: dict[_Place, tuple[Path, list[Rip], _Report]] = {}
        self._whole: list[Path] = []
        self._parts: dict[_Place, list[Cue]] = defaultdict(list)
        for path in path_list(paths):
            if path.suffix.lower() in SUFFIXES and not os.path.isdir(path):  # noqa: PTH112
                self._add_playlist(path)
            else:
                self._add(path)
        self._sheets_in_folders: list[Path] = []
        self.files, unreadable = find_audio(self.named, self._sheets_in_folders)
        self.problems += unreadable

    def divided(self, files: list[Track]) -> list[Track]:
        """The tracks that sheets and playlists mark in the files, each once.

        A sheet that is not used joins the problems if it was named. One that only lay in a folder gets a warning.
        """
        for sheet in self._sheets_in_folders:
            self._read_sheet(sheet, _warn)
        names = {name for _, name in self._parts}
        for _, rips, _ in self._sheets.values():
            names |= {path.name for rip in rips for path in (rip.path, *rip.namesakes)}
        concerned = {self._place(f.path): f for f in files if f.cue_sheet or (names and f.path.name in names)}
        cues = self._sheets_cues(concerned)
        if embedded := {place: file for place, file in concerned.items() if file.cue_sheet and place not in cues}:
            cues |= self._embedded_cues(embedded)
        for place, parts in self._parts.items():
            is_also_whole = Path(*place) in self._real_whole or self._is_in_named_folder(place)
            cues[place] = cues.get(place, [Cue(0.0, None)] if is_also_whole else []) + parts
        tracks = {file.path: _parts(file, cues[place]) for place, file in concerned.items() if place in cues}
        return [track for file in files for track in tracks.get(file.path, [file])] if tracks else files

    def _add_playlist(self, playlist: Path) -> None:
        try:
            for path, cue in read_playlist(playlist, self._folders, self.problems.append):
                self._add(path, cue)
        except AudioError as error:
            self.problems.append(error)

    def _add(self, path: Path, cue: Cue | None = None) -> None:
        """Add anything but a playlist, so that playlists cannot name each other for ever."""
        if path.suffix.lower() == ".cue" and not os.path.isdir(path):  # noqa: PTH112
            self.named += map(_best_file, self._read_sheet(path, self.problems.append))
            return
        self.named.append(path)
        if cue:
            self._parts[self._place(path)].append(cue)
        else:
            self._whole.append(path)

    def _read_sheet(self, path: Path, report: _Report) -> list[Rip]:
        """Note a cue sheet, and return its files if it is new."""
        if (place := self._place(path)) in self._sheets:
            return []
        try:
            rips = read_cue_sheet(path, self._folders)
        except AudioError as error:
            rips = []
            report(error if error.path == path else AudioError(path, str(error)))
        self._sheets[place] = path, rips, report
        return rips

    def _sheets_cues(self, files: dict[_Place, Track]) -> dict[_Place, list[Cue]]:
        """The tracks that the sheets mark in each file. Of two sheets for one file, the first counts."""

        def duration(path: Path) -> float:
            return file.tags.duration if (file := files.get(self._place(path))) else 0.0

        marked: dict[_Place, list[Cue]] = {}
        for sheet, rips, report in self._sheets.values():
            causes = []
            for rip in rips:
                places = [place for place in map(self._place, rip.files(duration)) if place in files]
                for place in places:
                    marked.setdefault(place, rip.cues)
                if not any(marked[place] == rip.cues for place in places):
                    cause = "another cue sheet describes" if places else "is not among the audio that was found"
                    causes.append(f"not used for {rip.path.name}, which {cause}")
            if causes:
                others = f" (and {len(causes) - 1} more of its files)" if len(causes) > 1 else ""
                report(AudioError(sheet, causes[0] + others))
        return marked

    def _embedded_cues(self, files: dict[_Place, Track]) -> dict[_Place, list[Cue]]:
        """The tracks that the files' own sheets mark. A file that is named stays one track, with a warning."""
        marked, named = {}, set(self.named)
        for place, file in files.items():
            if file.path not in named or self._is_in_named_folder(place):
                try:
                    marked[place] = embedded_cues(file)
                except AudioError as error:
                    _warn(f"{file.path}: {_INSIDE}: {error.cause}")
            elif place not in self._parts:
                _warn(f"{file.path}: {_INSIDE}: name its folder to have a row for each track")
        return marked

    def _is_in_named_folder(self, place: _Place) -> bool:
        return not self._real_whole.isdisjoint(Path(*place).parents)

    @cached_property
    def _real_whole(self) -> set[Path]:
        """The folders and files that are named or listed without a part, as their places spell them."""
        return {path.resolve() if os.path.isdir(path) else Path(*self._place(path)) for path in self._whole}  # noqa: PTH112

    def _place(self, path: Path) -> _Place:
        return self._real(str(path).removesuffix(path.name)), path.name


def _warn(problem: AudioError | str) -> None:
    warnings.warn(str(problem), stacklevel=2)


def _best_file(rip: Rip) -> Path:
    return rip.path if os.path.lexists(rip.path) else rip.largest_namesake(lambda path: read_tags(path).duration)


def _parts(file: Track, cues: list[Cue]) -> list[Track]:
    """The distinct tracks that cues mark in a file. None goes on past the file's end."""
    parts: dict[str, Track] = {}
    for cue in cues:
        part = file.part(cue._replace(end=None) if cue.end and cue.end >= file.tags.duration else cue)
        parts.setdefault(part.key, part)
    return list(parts.values())
