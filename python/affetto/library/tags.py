"""Reading a file's tags. TinyTag is the quick reader; FFmpeg knows the formats that it does not."""

import math
from contextlib import suppress
from pathlib import Path

import soundfile
from tinytag import TinyTag, TinyTagException

from ..audio.codecs import ForwardSound, opened, read_blocks
from ..audio.errors import AudioError
from ..audio.headers import Part
from ..files.cells import printable
from .tracks import Tags

ARTIST_SEPARATOR = "; "

_LONGEST_TAG = 300  # characters

_Found = tuple[str | None, str | None, str | None, float | None]


def read_tags(path: Path) -> Tags:
    """A file's tags and duration. Damaged tags count as missing. It is decoded only if its header is in doubt."""
    artist = title = album = duration = None
    with suppress(AudioError), opened(path) as audio:
        artist, title, album, duration = _quickly_read(path) or _read_by_ffmpeg(path)
        if not duration or _may_be_wrong(duration, audio):
            duration = sum(len(block) / rate for block, rate in read_blocks(path) if rate)
    seconds = round(duration or 0, 3)
    return Tags(tag_text(artist), tag_text(title), tag_text(album), seconds if 0 < seconds < math.inf else math.nan)


def tag_text(text: str | None) -> str:
    """A tag as a table can hold it."""
    return printable((text or "")[:_LONGEST_TAG]).replace("\0", " ").strip()


def _may_be_wrong(duration: float, audio: Part) -> bool:
    """Whether a file seems to be cut off or damaged, or to be several that were joined."""
    if audio.is_mp3_of_wrong_size():
        return True
    head = audio.read(8)
    if head.startswith((b"RIFF", b"FORM")):
        stated = 8 + int.from_bytes(head[4:], "little" if head.startswith(b"RIFF") else "big")
        return not math.isclose(stated, audio.size, rel_tol=0.01)
    if head.startswith(b"OggS") and not _is_ogg_of_length(duration, audio):
        return True
    return (head.startswith(b"OggS") or head[4:] == b"ftyp") and len(list(audio.joined_files())) > 1


def _is_ogg_of_length(duration: float, audio: Part) -> bool:
    """Whether libsndfile confirms it. TinyTag stops at damage, and counts from 0 in a stream that began later."""
    audio.seek(0)
    with suppress(soundfile.LibsndfileError), ForwardSound.of(audio) as sound:
        return math.isclose(duration, sound.frames / sound.samplerate, abs_tol=0.5)
    return False


def _quickly_read(path: Path) -> _Found | None:
    if TinyTag.is_supported(path):
        with suppress(TinyTagException), path.open("rb") as file:
            tags = TinyTag.get(file_obj=file)  # given no name, it goes by the content, as the decoders do
            artists = filter(None, [tags.artist, *tags.other.get("artist", ())])
            if tags.duration:
                return ARTIST_SEPARATOR.join(artists) or tags.albumartist, tags.title, tags.album, tags.duration
    return None


def _read_by_ffmpeg(path: Path) -> _Found:
    from ..audio.ffmpeg import metadata

    with path.open("rb", buffering=0) as file:
        tags, duration = metadata(Part(file.fileno(), 0, path.stat().st_size))
    return tags.get("artist") or tags.get("album_artist"), tags.get("title"), tags.get("album"), duration
