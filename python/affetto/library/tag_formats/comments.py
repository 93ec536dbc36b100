"""Vorbis comments, in FLAC and in Ogg."""

import re
from typing import BinaryIO

from mutagen.ogg import OggPage

from .fields import Field, Tag

_TEXT = re.compile(r"(?!METADATA_BLOCK_PICTURE=|COVERART=)([ -<>-}]+)=(.*)", re.DOTALL | re.IGNORECASE)
_COMMENT_BLOCK, _LAST_BLOCK = 4, 0x80
# By how a stream's first packet begins: the number of bytes before the comments in its second.
_OGG_CODECS = {b"\x01vorbis": 7, b"OpusHead": 8, b"\x7fFLAC": 4}


class _Comments(Tag):
    def _parse(self, data: bytes) -> None:
        """Read the vendor's name, the number of fields, and the fields."""
        self._vendor = _counted(data, 0)
        position = len(self._vendor) + 4
        self.fields = []
        for _ in range(int.from_bytes(data[position - 4 : position], "little")):
            raw = _counted(data, position)
            text = _TEXT.fullmatch(raw[4:].decode(errors="replace"))
            self.fields.append(Field(raw, text[1].upper(), (text[2],)) if text else Field(raw))
            position += len(raw)
        self._rest = data[position:]

    def _field(self, name: str, text: str) -> Field:
        data = f"{name}={text}".encode()
        return Field(len(data).to_bytes(4, "little") + data)

    def _joined(self, fields: list[Field]) -> bytes:
        return self._vendor + len(fields).to_bytes(4, "little") + b"".join(field.raw for field in fields) + self._rest


class FlacTag(_Comments):
    """The block of comments of a FLAC stream that begins at `start`. A file that has none gets it as its last block."""

    container = "flac"

    def __init__(self, file: BinaryIO, start: int) -> None:
        super().__init__(file)
        self._older = "ID3v2" if start else self._older
        self._stop, self._kind = start + 4, 0
        while self._kind < _LAST_BLOCK and self._kind != _COMMENT_BLOCK:
            self._start, header = self._stop, self._bytes(self._stop, 4)
            self._stop, self._kind = self._start + 4 + int.from_bytes(header[1:]), header[0]
        self._block = self._bytes(self._start + 4, self._stop - self._start - 4)
        self._is_new = self._kind & ~_LAST_BLOCK != _COMMENT_BLOCK
        self._parse(bytes(8) if self._is_new else self._block)

    def _write(self, added: list[Field], kept: list[Field], copy: BinaryIO) -> None:
        blocks = _block(self._kind & _LAST_BLOCK | _COMMENT_BLOCK, self._joined(kept + added))
        if self._is_new:
            blocks = _block(self._kind & ~_LAST_BLOCK, self._block) + blocks
        self._splice(self._start, self._stop, blocks, copy)


class OggTag(_Comments):
    """The second packet of the file's first Vorbis, Opus or FLAC stream."""

    container = "ogg"

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        file.seek(0)
        self._codec = b""
        while not self._codec:
            if not (first := OggPage(file)).first:
                raise ValueError("has no stream of Vorbis, Opus or FLAC")
            self._codec = next((codec for codec in _OGG_CODECS if b"".join(first.packets).startswith(codec)), b"")
        self._pages: list[OggPage] = []
        while not self._pages or not (self._pages[-1].complete or len(self._pages[-1].packets) > 1):
            if (page := OggPage(file)).serial == first.serial:
                self._pages.append(page)
        packet, *self._later_packets = OggPage.to_packets(self._pages)
        self._lead = packet[: _OGG_CODECS[self._codec]]
        self._parse(packet[len(self._lead) :])

    def _write(self, added: list[Field], kept: list[Field], copy: BinaryIO) -> None:
        comments = self._joined(kept + added)
        packet = _block(self._lead[0], comments) if self._codec == b"\x7fFLAC" else self._lead + comments
        self._splice(0, 0, b"", copy)
        OggPage.replace(copy, self._pages, OggPage.from_packets([packet, *self._later_packets]))


def _counted(data: bytes, position: int) -> bytes:
    """A length, and that many bytes after it."""
    end = position + 4 + int.from_bytes(data[position : position + 4], "little")
    if end > len(data):
        raise ValueError("its tag is damaged: a field runs past the end")
    return data[position:end]


def _block(kind: int, data: bytes) -> bytes:
    return bytes([kind]) + len(data).to_bytes(3) + data
