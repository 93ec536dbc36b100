"""Reading a file's tags, with FFmpeg."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..audio.codecs import opened
from ..audio.errors import AudioError
from ..audio.headers import Part
from ..audio.id3 import id3_tag, readable_id3
from ..audio.layouts import chunks, flac_blocks
from ..audio.length import measure_length
from ..files.cells import printable
from .tracks import Tags

ARTIST_SEPARATOR = "; "
CUE_BLOCK = "CUESHEET block"
"""What stands for the text of a cue sheet that a FLAC holds only in binary form."""

_FIELDS = ("artist", "album_artist", "title", "album", "cuesheet")
_BARE_WAV_CHUNKS = (b"fmt ", b"fact", b"PEAK", b"data")
_FLAC_CUE_SHEET = 5  # a kind of block
_LONGEST_TAG = 300  # characters


def read_tags(path: Path) -> Tags:
    """A file's tags and duration. Those that cannot be read are missing."""
    tags = Tags()
    with suppress(AudioError):
        tags, _ = read_texts(path)
        tags = tags._replace(duration=round(measure_length(path).seconds, 3))
    return tags


def read_texts(path: Path) -> tuple[Tags, str]:
    """The artist, title and album; and the text of an embedded cue sheet.

    Of several tags, the first that has any of these counts, as in a player.
    """
    with opened(path) as file:
        if _is_bare_wav(file):  # spares the import of FFmpeg
            return Tags(), ""
        found = next((tag for tag in _tags(file) if any(map(tag.get, _FIELDS))), {})
        has_block = file.read_at(0, 4) == b"fLaC" and _FLAC_CUE_SHEET in dict(flac_blocks(file))
    artist, album_artist, title, album, cue_sheet = (_repaired(found.get(field, "")) for field in _FIELDS)
    artists = re.sub(r"\s?;\s*", ARTIST_SEPARATOR, artist or album_artist)
    return Tags(tag_text(artists), tag_text(title), tag_text(album)), cue_sheet or (CUE_BLOCK if has_block else "")


def tag_text(text: str | None) -> str:
    """A tag as a table can hold it."""
    return printable((text or "")[:_LONGEST_TAG]).replace("\0", " ").strip()


def _is_bare_wav(file: Part) -> bool:
    """Whether it is a WAV with nothing but its format and its samples."""
    if file.start or file.read_at(0, 4) != b"RIFF":
        return False
    return all(name in _BARE_WAV_CHUNKS for name, (start, stop) in chunks(file) if stop > start)


def _tags(file: Part) -> Iterator[dict[str, str]]:
    """An ID3v2 tag comes first, except in the formats that have no place for one."""
    from ..audio.ffmpeg import metadata

    head, id3 = file.read_at(0, 8), id3_tag(file)
    is_foreign = head.startswith((b"fLaC", b"OggS", b"wvpk", b"MAC ")) or head[4:] == b"ftyp"
    if id3 and not is_foreign:
        yield metadata(readable_id3(id3))
    yield metadata(file)
    if id3 and is_foreign:
        yield metadata(readable_id3(id3))


def _repaired(text: str) -> str:
    """ID3v1 and WAV's own tags name no encoding. What is not UTF-8 in them is taken as Western."""
    data = text.encode(errors="surrogateescape")
    try:
        return data.decode().replace("\ufeff", "")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
