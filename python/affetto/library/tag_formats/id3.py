"""ID3v2 frames, in MP3. A tag keeps its version, and a new one is 2.3, which the most players read."""

import re
from typing import BinaryIO

from mutagen.id3 import TCON

from ...audio.headers import syncsafe
from .fields import FROM_ID3V1, GROUPING, MOOD, PREFIX, REMEDY, Field, Tag

_ESCAPED, _EXTENDED, _FOOTER = 0x80, 0x40, 0x10  # flags of the header
_ENCODINGS = ("latin-1", "utf-16", "utf-16-be", "utf-8")
_ID3V1_GENRES = 192
_NAMES = {"TMOO": MOOD, "TIT1": GROUPING, "TT1": GROUPING}
# MPD reads only TIT1. Mixxx reads it unless there is one of these, in which iTunes now keeps the grouping.
_ITUNES_GROUPING = ("GRP1", "GP1")


class Id3Tag(Tag):
    """Affetto's frames go first, where readers find them even if a later frame is damaged."""

    container = "mp3"

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._version, self._revision, self._flags, self._end, body = 3, 0, 0, 0, b""
        if (header := self._bytes(0, 10)).startswith(b"ID3"):
            self._version, self._revision, self._flags = header[3:6]
            body = self._bytes(10, syncsafe(header[6:]))
            self._end = 10 + len(body) + (10 if self._has_footer else 0)
        if self._version not in (2, 3, 4):
            raise ValueError(f"its tag is ID3v2.{self._version}, which is unknown")
        if self._is_escaped_whole:
            escaped, body = body, body.replace(b"\xff\0", b"\xff")
            if _escape(body) != escaped:
                raise ValueError("its tag is not unsynchronised as its header says")
        self.fields = []
        position = self._extended_header_bytes(body)
        while field := self._frame_at(body, position):
            self.fields.append(field)
            position += len(field.raw)
        self._rest = body[position:]  # padding, or frames with wrong sizes
        if texts := [text for field in self.fields if field.name in _ITUNES_GROUPING for text in field.texts]:
            self._elsewhere[GROUPING] = texts

    def has_only_stand_ins(self) -> bool:
        if not (self._id3v1 and any(field.name == FROM_ID3V1 for field in self.fields)):
            return False
        copied = {text.rpartition("\0")[2] for text in _id3v1_texts(self._id3v1).values()}
        copied.update(TCON(text=str(self._id3v1[127])).genres)  # a program that saves the tag spells the genre out
        return all(field.is_ours or (field.texts and field.texts[-1].rstrip() in copied) for field in self.fields)

    @property
    def _has_footer(self) -> bool:
        return self._version == 4 and bool(self._flags & _FOOTER)

    @property
    def _is_escaped_whole(self) -> bool:
        """Whether the tag is unsynchronised. In 2.4 that is done frame by frame."""
        return self._version < 4 and bool(self._flags & _ESCAPED)

    def _extended_header_bytes(self, body: bytes) -> int:
        """It is not written back, since it holds little but a checksum of the frames."""
        if not self._flags & _EXTENDED:
            return 0
        size = int.from_bytes(body[:4]) + (4 if self._version == 3 else 0)
        if self._version == 2 or not 6 <= size <= 15:
            raise ValueError("its tag is compressed, or has a damaged header")
        return size

    def _frame_at(self, body: bytes, position: int) -> Field | None:
        width, header_bytes = (3, 6) if self._version == 2 else (4, 10)
        header = body[position : position + header_bytes]
        kind, size, flags = header[:width], header[width : 2 * width], header[2 * width :]
        end = position + header_bytes + (syncsafe(size) if self._version == 4 else int.from_bytes(size))
        if end > len(body) or not re.fullmatch(rb"[A-Z0-9]{3}[A-Z0-9 \0]?", kind):
            return None
        data = body[position + header_bytes : end]
        if self._version == 4:
            data = data.replace(b"\xff\0", b"\xff") if flags[1] & 2 else data  # unsynchronised
            data = data[4:] if flags[1] & 1 else data  # its length comes first
        return _field(body[position:end], kind.decode(), data)

    def _frame(self, kind: str, text: str) -> Field:
        data = b"\0" + text.encode("ascii")
        size = _to_syncsafe(len(data)) if self._version == 4 else len(data).to_bytes(len(kind))
        return _field(kind.encode() + size + (b"" if self._version == 2 else b"\0\0") + data, kind, data)

    def _field(self, name: str, text: str) -> Field:
        if name == MOOD and self._version == 4:  # earlier versions have no such frame, and programs drop it
            return self._frame("TMOO", text)
        if name == GROUPING:
            return self._frame("TT1" if self._version == 2 else "TIT1", text)
        return self._frame("TXX" if self._version == 2 else "TXXX", f"{name}\0{text}")

    def _stand_ins(self) -> list[Field]:
        """Copies of the ID3v1 tag's fields. Beyond ASCII that tag does not tell its encoding, and players guess."""
        if self._older != "ID3v1" or self._version == 2 or any(not field.is_ours for field in self.fields):
            return super()._stand_ins()
        if not all(text.isascii() for text in _id3v1_texts(self._id3v1).values()):
            raise ValueError(f"tagging would hide its ID3v1 tag, whose encoding is unknown, from players; {REMEDY}")
        return [self._field(FROM_ID3V1, "yes"), *(self._frame(*each) for each in _id3v1_texts(self._id3v1).items())]

    def _write(self, added: list[Field], kept: list[Field], copy: BinaryIO) -> None:
        fields = added + kept
        if [field.name for field in fields if field.name.startswith(PREFIX)] == [FROM_ID3V1]:  # it goes last
            fields = [field for field in fields if field.name != FROM_ID3V1]
            if self.has_only_stand_ins() and not any(field.is_ours for field in fields):
                fields = []
        body = b"".join(field.raw for field in fields) + self._rest
        body = _escape(body) if self._is_escaped_whole else body
        header = bytes([self._version, self._revision, self._flags & ~_EXTENDED]) + _to_syncsafe(len(body))
        tag = b"ID3" + header + body + (b"3DI" + header if self._has_footer else b"")
        # An empty tag goes, unless some players would then show a second one.
        is_needed = body.strip(b"\0") or self._bytes(self._end, 3) == b"ID3"
        self._splice(0, self._end, tag if is_needed else b"", copy)


def _field(raw: bytes, kind: str, data: bytes) -> Field:
    """A frame of text is named by its kind; or if it is a user's own, by its first value."""
    if not (kind.startswith(("T", "COM", *_ITUNES_GROUPING)) and data and data[0] < len(_ENCODINGS)):
        return Field(raw)
    values = data[1:].decode(_ENCODINGS[data[0]], "replace").replace("\ufeff", "").split("\0")
    if kind in ("TXX", "TXXX"):
        return Field(raw, values[0].upper(), tuple(values[1:]))
    if kind in _ITUNES_GROUPING and not "".join(values).strip():  # it must make way, or it would hide a new one
        return Field(raw, GROUPING)
    return Field(raw, _NAMES.get(kind, kind), tuple(values))


def _id3v1_texts(tag: bytes) -> dict[str, str]:
    """What an ID3v1 tag holds, as the texts of frames."""
    places = {"TIT2": tag[3:33], "TPE1": tag[33:63], "TALB": tag[63:93], "TYER": tag[93:97], "COMM": tag[97:127]}
    texts = {kind: place.partition(b"\0")[0].decode("latin-1").rstrip() for kind, place in places.items()}
    texts["COMM"] = texts["COMM"] and "XXX\0" + texts["COMM"]  # in no language, and with no description
    texts["TRCK"] = str(tag[126]) if tag[126] and not tag[125] else ""
    texts["TCON"] = str(tag[127]) if tag[127] < _ID3V1_GENRES else ""
    return {kind: text for kind, text in texts.items() if text}


def _escape(body: bytes) -> bytes:
    """Unsynchronise: put a zero after each 0xFF that could be taken for the start of audio."""
    return re.sub(rb"\xff(?![\x01-\xdf])", b"\xff\0", body)


def _to_syncsafe(number: int) -> bytes:
    return bytes([number >> 21, number >> 14 & 127, number >> 7 & 127, number & 127])
