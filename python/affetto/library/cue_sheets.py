"""Cue sheets, which say where in the rip of a whole disc each track begins."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..audio.errors import AudioError
from ..audio.names import Folders
from .playlists import local_name, read_text
from .tags import CUE_BLOCK, tag_text, year_of
from .tracks import Cue, Tags, Track

_COMMAND = re.compile(r"(?im)^[ \t]*(FILE|TRACK|INDEX|TITLE|PERFORMER|REM[ \t]+(?:GENRE|DATE))[ \t]+(.*)")
_FILE_TYPE = re.compile(r"\s(WAVE|MP3|AIFF|FLAC|BINARY|MOTOROLA)$", re.IGNORECASE)
_AUDIO_TRACK = re.compile(r"(\d{1,4})\s+AUDIO", re.IGNORECASE)
_FIRST_INDEX = re.compile(r"0?1\s")
_START = re.compile(r"0?1\s+(\d{1,5}):([0-5]?\d):(\d\d?)")  # in minutes, seconds and frames
_FRAMES_PER_SECOND = 75
_SAME_SECONDS = 1.0  # converting a file pads it by far less

_Fields = dict[str, str]


class Rip(NamedTuple):
    """A file that a sheet names, which may be missing, and its tracks. Rips are often converted to `namesakes`."""

    path: Path
    namesakes: list[Path]
    cues: list[Cue]

    def largest_namesake(self, duration: Callable[[Path], float]) -> Path:
        """What stands for a missing file. It cannot end before the last track, as a disc's title song does."""
        files = [file for file in self.namesakes if not duration(file) <= self.cues[-1].start and file.is_file()]
        return max(files, key=os.path.getsize, default=self.path)

    def files(self, duration: Callable[[Path], float]) -> list[Path]:
        """The disc, and the namesakes that are as long as it is. The `duration` of a missing file is 0."""
        disc = self.path if duration(self.path) else self.largest_namesake(duration)
        return [file for file in (disc, *self.namesakes) if abs(duration(file) - duration(disc)) <= _SAME_SECONDS]


def read_cue_sheet(path: Path, folders: Folders) -> list[Rip]:
    """The files that a sheet names. If one is missing, it may be beside the sheet, or named after it."""
    files, rips = _parse(path, read_text(path)), []
    for name, cues in files.items():
        file = folders.follow(path.parent, local_name(name))
        if os.path.lexists(file):
            namesakes = folders.namesakes(file.parent, file.stem) if len(cues) > 1 else []
        else:
            namesakes = folders.namesakes(file.parent, file.stem) or folders.namesakes(path.parent, file.stem)
            if not namesakes and len(files) == 1:
                namesakes = folders.namesakes(path.parent, path.stem)
        rips.append(Rip(file, [namesake for namesake in namesakes if namesake != file], cues))
    return rips


def embedded_cues(file: Track) -> list[Cue]:
    """The tracks that the sheet inside a file marks, whatever name it has for the file."""
    if file.cue_sheet == CUE_BLOCK:
        raise AudioError(file.path, "FLAC's binary form is not read; save it as a .cue file")
    cues, *others = _parse(file.path, file.cue_sheet).values()
    if others:
        raise AudioError(file.path, "it describes several files")
    return cues


def _parse(path: Path, text: str) -> dict[str, list[Cue]]:
    """The audio tracks of each file that a sheet names. A track that is alone in its file has all of it.

    A track runs from its index 01 to that of the next, as it does when a disc is ripped track by track.
    """
    disc: _Fields = {}
    files: dict[str, list[tuple[float, _Fields]]] = defaultdict(list)
    file, fields = "", disc
    unplaced = None  # the number of the audio track whose index 01 is still to come
    for command, value in ((name.split()[-1].upper(), value.strip()) for name, value in _COMMAND.findall(text)):
        if command == "FILE":
            file = _unquoted(_FILE_TYPE.sub("", value))
        elif command == "TRACK":
            if unplaced is not None:
                break
            audio = _AUDIO_TRACK.fullmatch(value)
            fields, unplaced = {}, int(audio[1]) if audio else None
        elif command != "INDEX":
            fields[command] = tag_text(_unquoted(value))
        elif unplaced is not None and _FIRST_INDEX.match(value):
            time = _START.fullmatch(value)
            start = 60 * int(time[1]) + int(time[2]) + int(time[3]) / _FRAMES_PER_SECOND if time else None
            if start is None or (files[file] and start <= files[file][-1][0]):
                raise AudioError(path, f'track {unplaced}: "INDEX {value}" is not a time after the track before')
            files[file].append((start, fields))
            unplaced = None
    if unplaced is not None:
        raise AudioError(path, f"track {unplaced} has no INDEX 01 to say where it begins")
    if not files or "" in files:
        raise AudioError(path, "is not a cue sheet of audio tracks")
    return {name: _cues(tracks, disc) for name, tracks in files.items()}


def _cues(tracks: list[tuple[float, _Fields]], disc: _Fields) -> list[Cue]:
    starts = [start for start, _ in tracks] if len(tracks) > 1 else [0.0]
    album = _tags(disc)._replace(title="", album=disc.get("TITLE", ""))
    return list(map(Cue, starts, [*starts[1:], None], [_tags(own).filled(album) for _, own in tracks]))


def _tags(fields: _Fields) -> Tags:
    artist, title, genre, date = (fields.get(name, "") for name in ("PERFORMER", "TITLE", "GENRE", "DATE"))
    return Tags(artist, title, genre=genre, year=year_of(date))


def _unquoted(text: str) -> str:
    return text.strip().removeprefix('"').removesuffix('"')
