"""Reading a file's tags, with FFmpeg."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..audio.codecs import opened
from ..audio.errors import AudioError
from ..audio.headers import Part
from ..audio.id3 import RAW_GENRES, id3_tag, readable_id3, with_genre
from ..audio.layouts import chunks, flac_blocks, mp4_boxes
from ..audio.length import measure_length
from ..files.cells import printable
from .tracks import Tags

ARTIST_SEPARATOR = "; "
CUE_BLOCK = "CUESHEET block"
"""What stands for the text of a cue sheet that a FLAC holds only in binary form."""

_FIELDS = ("artist", "album_artist", "title", "album", "cuesheet")
_GENRES = (*RAW_GENRES, "genre")
_DATES = ("date", "year", "wm/year", "tyer", "tye", "tdrc", "date_released", "originaldate", "tdor", "tory")
_TEMPOS = ("bpm", "tbpm", "tbp", "tmpo", "wm/beatsperminute", "tempo")
_YEAR = re.compile(r"(?<!\d)(1[5-9]|20)\d\d")
_TEMPO = re.compile(r"\d{1,3}([.,]\d+)?(?!\d)")
_MP4_TEMPO = re.compile(rb"(?s)tmpo\0\0\0([\x11-\x18])data.{8}(.{1,8})")  # the box's size, and what follows its heading
_NUMBERED_GENRE = re.compile(r"(?:^|(?<=[;)]))\s*(?:\((\d{1,3})\)|(\d{1,3})\s*(?=;|$))")  # as in "(17)(8)" or "17;8"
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
    """A file's tags without its duration; and the text of an embedded cue sheet.

    Of several tags, the first that has an artist, a title, an album or a sheet is the last to count, as in a player.
    """
    with opened(path) as file:
        if _is_bare_wav(file):  # spares the import of FFmpeg
            return Tags(), ""
        found: dict[str, str] = {}
        for tag in _tags(file):
            found = tag | {name: text for name, text in found.items() if text}
            if any(map(tag.get, _FIELDS)):
                break
        has_block = file.read_at(0, 4) == b"fLaC" and _FLAC_CUE_SHEET in dict(flac_blocks(file))
    artist, album_artist, title, album, cue_sheet = (_repaired(found.get(field, "")) for field in _FIELDS)
    artists = re.sub(r"\s?;\s*", ARTIST_SEPARATOR, artist or album_artist)
    genre, date, tempo = (
        tag_text(_repaired(next(filter(None, map(found.get, names)), ""))) for names in (_GENRES, _DATES, _TEMPOS)
    )
    genre = _NUMBERED_GENRE.sub(lambda number: _genre_name(number[1] or number[2]) + ";", genre)
    genres = "; ".join(dict.fromkeys(filter(None, map(str.strip, genre.split(";")))))
    bpm = float(number[0].replace(",", ".")) if (number := _TEMPO.match(tempo)) else 0
    tags = Tags(tag_text(artists), tag_text(title), tag_text(album), genre=genres, year=year_of(date), bpm=bpm or None)
    return tags, cue_sheet or (CUE_BLOCK if has_block else "")


def year_of(date: str) -> int | None:
    """The year in a date, however that is written."""
    return int(year[0]) if (year := _YEAR.search(date)) else None


def tag_text(text: str | None) -> str:
    """A tag as a table can hold it."""
    return printable((text or "")[:_LONGEST_TAG]).replace("\0", " ").strip()


@cache
def _genre_name(number: str) -> str:
    """The genre that ID3v1 means by a number, from FFmpeg's list."""
    from ..audio.ffmpeg import metadata

    return metadata(with_genre(number)).get("genre", number)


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
    yield metadata(file) | (_mp4_tempo(file) if head[4:] == b"ftyp" else {})
    if id3 and is_foreign:
        yield metadata(readable_id3(id3))


def _mp4_tempo(file: Part) -> dict[str, str]:
    """FFmpeg does not read the item in which iTunes keeps the beats a minute."""
    for name, (start, stop) in mp4_boxes(file, (b"moov", b"udta")):
        if name == b"meta" and (item := _MP4_TEMPO.search(file.read_at(start, stop - start))):
            return {"tmpo": str(int.from_bytes(item[2][: item[1][0] - 16]) or "")}
    return {}


def _repaired(text: str) -> str:
    """ID3v1 and WAV's own tags name no encoding. What is not UTF-8 in them is taken as Western."""
    data = text.encode(errors="surrogateescape")
    try:
        return data.decode().replace("\ufeff", "")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
