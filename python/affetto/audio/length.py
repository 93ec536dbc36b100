"""How long a file plays, and whether that is all of it. It is decoded only if a quick look leaves that open."""

import math
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import soundfile

from .._runtime.native import core
from .._types import StrPath
from .codecs import ForwardSound, opened, read_blocks
from .headers import Part
from .layouts import chunk_spans, flac_spans, mp4_boxes, stream_span, whole_ogg_streams
from .state import file_state

_TOLERANCE = 0.2  # seconds: more than any encoder's delay and padding
_HOLE_BYTES = 2048  # compressed audio has no such run of zeros, but an unfinished download has
_UNKNOWN_WAV_BYTES = 0x7F000000  # a program that writes to a pipe states about 2 or 4 GB
_FLAC_TAIL_FRAMES = 1 << 14  # libFLAC can take as long to seek into the last block as to decode the whole file


class Length(NamedTuple):
    """The `seconds` that can be decoded. If those are only a part of the file, `damage` says so."""

    seconds: float
    damage: str = ""


def measure_length(path: StrPath) -> Length:
    """Raises `AudioError` if nothing can be decoded."""
    with opened(path) as file:
        with suppress(soundfile.LibsndfileError):
            if seconds := _evident_seconds(path, file):
                return Length(seconds)
        seconds = sum(len(block) / rate for block, rate in read_blocks(path) if rate)
        return Length(seconds, _damage(file, seconds))


def find_damage(path: StrPath) -> str:
    """The `damage` of `measure_length`. The search is not repeated for each excerpt of a file."""
    return _find_damage(*_version(path))


@lru_cache(1024)
def _find_damage(path: Path, state: str) -> str:
    with opened(path) as file:
        if _is_whole_wav_or_aiff(file):  # libsndfile would take several times as long to give its length
            return ""
    return measure_length(path).damage


def warn_of_damage(path: StrPath, damage: str) -> None:
    """Name a file that has any `damage`."""
    if damage:
        warnings.warn(f"{path}: {damage}", stacklevel=2)


def is_joined(path: StrPath) -> bool:
    """Whether a file is several, end to end. The search is not repeated for each track of a cue sheet."""
    return _is_joined(*_version(path))


@lru_cache(1024)
def _is_joined(path: Path, state: str) -> bool:
    with opened(path) as file:
        return next(file.joined_files()) is not file


def _version(path: StrPath) -> tuple[Path, str]:
    """What a fact about a file is remembered by."""
    path = (path if isinstance(path, Path) else Path(path)).absolute()
    return path, file_state(path)


def _damage(file: Part, seconds: float) -> str:
    from .ffmpeg import header_seconds

    stated = sum(part.mp3_seconds() or header_seconds(part) for part in file.joined_files())
    if seconds < stated - _TOLERANCE:
        return f"is cut off or damaged: only {seconds:.1f} of {stated:.1f} s could be read"
    if any(map(_breaks_off, file.joined_files())):
        return f"is cut off or damaged: only {seconds:.1f} s could be read"
    return ""


def _breaks_off(file: Part) -> bool:
    from .ffmpeg import has_broken_packet

    head = file.read_at(0, 4)
    if head == b"OggS":
        return not whole_ogg_streams(file)
    if head == b"RIFF":
        *_, (rest, _) = chunk_spans(file)
        chunk = file.read_at(rest, 8)
        return chunk.startswith(b"data") and int.from_bytes(chunk[4:], "little") < _UNKNOWN_WAV_BYTES
    if head.startswith(b"\xff"):  # an unfinished download ends in zeros, and so does a file with a little padding
        _, end = stream_span(file)
        file.seek(0)
        tail = max(_HOLE_BYTES, end // 10)
        if not file.mp3_seconds() and not any(file.read_at(end - tail, tail)):
            return True
    return has_broken_packet(file)


def _evident_seconds(path: StrPath, file: Part) -> float | None:
    """The length of a single file that has no hole, and ends where it should."""
    head = file.read_at(0, 8)
    if head.startswith((b"RIFF", b"FORM")):
        return _sound_seconds(file) if _is_whole_wav_or_aiff(file) else None
    if not head.startswith(b"\xff") and is_joined(path):  # nothing marks the start of a second MP3
        return None
    if head.startswith(b"OggS"):
        return _sound_seconds(file) if whole_ogg_streams(file) else None
    file.seek(0)
    if file.is_mp3_of_wrong_size() or _has_hole(file):
        return None
    if head.startswith(b"fLaC"):
        return _sound_seconds(file) if _flac_ends_as_stated(file) else None
    if seconds := file.mp3_seconds():
        return seconds
    from .ffmpeg import packet_seconds

    return packet_seconds(file, _TOLERANCE)


def _sound_seconds(file: Part) -> float:
    file.seek(0)
    with ForwardSound.of(file) as sound:
        return sound.frames / sound.samplerate


def _is_whole_wav_or_aiff(file: Part) -> bool:
    """Whether its chunks end with it, about where its header says."""
    head = file.read_at(0, 8)
    if not head.startswith((b"RIFF", b"FORM")):
        return False
    *_, (rest, _) = chunk_spans(file)
    stated = 8 + int.from_bytes(head[4:], "little" if head.startswith(b"RIFF") else "big")
    return rest == file.size and math.isclose(stated, file.size, rel_tol=0.01)


def _has_hole(file: Part) -> bool:
    head = file.read_at(0, 8)
    if head.startswith(b"fLaC"):
        spans = list(flac_spans(file))[-1:]
    elif head[4:] == b"ftyp":
        spans = [span for name, span in mp4_boxes(file, ()) if name == b"mdat"]
    else:
        spans = [stream_span(file)] if head.startswith(b"\xff") else []
    return any(core.has_zeros(piece, _HOLE_BYTES) for span in spans for piece in file.pieces(*span))


def _flac_ends_as_stated(file: Part) -> bool:
    """Whether its last frame is there, with next to nothing but tags behind it."""
    _, end = stream_span(file)
    file.seek(0)
    with ForwardSound.of(file) as sound:
        count = min(sound.frames, _FLAC_TAIL_FRAMES)
        sound.seek(sound.frames - count)
        return len(sound.read(count, "int16")) == count and file.tell() >= end - 2048
