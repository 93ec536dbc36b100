"""Finding a file's ID3v2 tag, and putting it in a form that FFmpeg reads rightly."""

import io
import re

from .headers import Part, syncsafe
from .layouts import chunks

RAW_GENRES = ("txon", "txo")
"""The names under which FFmpeg gives the genre of a `readable_id3`, as it is written."""

_UNSYNCHRONISED = 0x80
_GENRE = re.compile(rb"(?s)TC(?=ON\0\0(?!\0\0)..\0.[\0-\3]|O\0\0[^\0][\0\1])")  # a frame's start; the second of ID3v2.2
_LIST = re.compile(rb"(?:TPE1|TXON)([\0-\x7f]{4})\0\0([\0-\3])")  # the frame's size, and its encoding
_SILENT_MP3 = 4 * b"\xff\xfb\x10\xc0".ljust(104, b"\0")


def id3_tag(file: Part) -> bytes:
    """The tag in a chunk of a WAV or AIFF file, or that before the file; or nothing."""
    if file.read_at(0, 4) in (b"RIFF", b"RF64", b"FORM"):
        for name, (start, stop) in chunks(file):
            if name.lower() == b"id3 ":
                return file.read_at(start + 8, stop - start - 8)
    return Part(file.fileno(), 0, file.start).read()


def readable_id3(tag: bytes) -> io.BytesIO:
    """An MP3 with this tag.

    FFmpeg would misread an unsynchronised ID3v2.3 tag, drop all artists and genres but the first, and take the genre
    "80s" for number 80 of ID3v1.
    """
    header, size = bytearray(tag[:10].ljust(10, b"\0")), syncsafe(tag[6:10])
    body, rest = tag[10 : 10 + size], tag[10 + size :]
    if header[3] < 4 and header[5] & _UNSYNCHRONISED:
        header[5] -= _UNSYNCHRONISED
        body = body.replace(b"\xff\0", b"\xff").ljust(size, b"\0")
    body = _GENRE.sub(b"TX", body)
    for frame in list(_LIST.finditer(body)) if header[3] == 4 else ():
        start, stop = frame.end(), frame.end() + syncsafe(frame[1]) - 1
        body = body[:start] + _joined(body[start:stop], frame[2][0]) + body[stop:]
    return io.BytesIO(header + body + rest + _SILENT_MP3)


def with_genre(text: str) -> io.BytesIO:
    """An MP3 with no tag but this short genre."""
    frame = b"TCON" + (len(text) + 1).to_bytes(4) + bytes(3) + text.encode("ascii")
    return io.BytesIO(b"ID3\3\0\0" + len(frame).to_bytes(4) + frame + _SILENT_MP3)


def _joined(text: bytes, encoding: int) -> bytes:
    """With a semicolon in place of the null between two values."""
    utf_16 = "utf-16-le" if text.startswith(b"\xff\xfe") else "utf-16-be"
    codec = utf_16 if encoding in (1, 2) else "latin-1"
    joined = text.decode(codec, "ignore").rstrip("\0").replace("\0", ";")
    return joined.encode(codec).ljust(len(text), b"\0")
