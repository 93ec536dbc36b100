"""The few bytes of an audio file that must be looked at before a decoder is trusted with it."""

import io
import math
import os
import re
from collections.abc import Iterator
from typing import Any

from .._runtime.native import core

_XING = re.compile(rb"\xff[\xe0-\xff].{11,36}?(?:Xing|Info)\0\0\0[\3\7\x0b\x0f](....)(....)", re.DOTALL)
_MP3_RATES = (44100, 48000, 32000, math.inf)
_MP3_FRAMES = (2304, 0, 1152, 1152)  # as long as a packet lasts at that rate, in MPEG 2.5, none, 2 and 1
_CHUNK = re.compile(rb"\0?(?:TAG|ID3|APETAGEX|[ -~]{4}(....))", re.DOTALL)
_FIRST_CHANNELS = re.escape(bytes(flags for flags in range(256) if flags & 8))
# How a file begins, in the formats whose decoders cannot go on into a second file.
_SIGNATURES = {
    "WAV": rb"R(?:IFF|F64)....WAVE",
    "AIFF": rb"FORM....AIF[FC]",
    "FLAC": rb'fLaC[\0\x80]\0\0"',
    "Ogg": rb"OggS\0\x02\0{8}",
    "WavPack": rb"wvpk.{5}\x04.{6}\0{4}(?!\0{4}).{5}[%b]" % _FIRST_CHANNELS,  # of the block that begins at frame 0
    "True Audio": rb"TTA1\x01\0.\0",
    "Monkey's Audio": rb"MAC .[\x0f\x10]\0\0",
    "CAF": rb"caff\0\x01\0\0",
    "AU": rb"\.snd\0\0\0",
    "Wave64": rb"riff\x2e\x91\xcf\x11",
    "DSD": rb"DSD \x1c\0{7}|FRM8.{8}DSD ",
    "WMA": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "WebM": rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81",
}
_BEGINNING = re.compile(b"|".join(_SIGNATURES.values()), re.DOTALL)
_MP4_BEGINNING = re.compile(rb"(?<=\0\0\0[\x10-\xff])ftyp")
_OGG_TIME = re.compile(rb"OggS\0[\0-\7](.{7}\0)", re.DOTALL)  # the frame at which a page ends
_OGG_AUDIO = re.compile(rb"OggS\0[\0\4](?!\0{8}|\xff{8})")  # a page that begins with a packet, after the headers
_LONGEST_PAGE_BYTES = 65307
_BEGINNING_BYTES = 26
_FIRST_PAGE_BYTES = 283  # at most. An Ogg file with several streams has a first page for each, one after another.
_READ_AHEAD_BYTES = 8192
_PIECE_BYTES = 1 << 18


def syncsafe(data: bytes) -> int:
    """A size in an ID3v2 tag, which has seven bits in each byte."""
    return sum(byte << 7 * place for place, byte in enumerate(reversed(data)))


class Part(io.FileIO):
    """The bytes of an open file from `start` to `stop`, as a file with no name to guess its format from."""

    def __init__(self, descriptor: int, start: int, stop: int) -> None:
        super().__init__(descriptor, closefd=False)
        self.start, self.size = start, stop - start
        super().seek(start)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Stops at the ends, since a damaged header may point anywhere."""
        position = offset + (0 if whence == os.SEEK_SET else self.tell() if whence == os.SEEK_CUR else self.size)
        return super().seek(self.start + max(0, min(position, self.size))) - self.start

    def tell(self) -> int:
        return super().tell() - self.start

    def read(self, size: int | None = -1) -> bytes:
        left = max(0, self.size - self.tell())
        return super().read(left if size is None or size < 0 else min(size, left))

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[: max(0, self.size - self.tell())])

    def read_at(self, position: int, count: int) -> bytes:
        """As `seek` and then `read`."""
        position = max(0, min(position, self.size))
        super().seek(self.start + position)
        return super().read(self.size - position if count < 0 else min(count, self.size - position))

    def pieces(self, start: int, stop: int) -> Iterator[bytes]:
        """The bytes from `start` to `stop`, in pieces that fit the processor's cache."""
        for position in range(start, stop, _PIECE_BYTES):
            yield self.read_at(position, min(_PIECE_BYTES, stop - position))

    def untagged(self) -> "Part":
        """What follows the ID3v2 tags.

        The MP3 decoder reports harmless flaws of tags on standard error, and FFmpeg gives up looking
        for the format behind a large picture.
        """
        start = 0
        while len(header := self.read_at(start, 10)) == 10 and header.startswith(b"ID3"):
            footer = 10 if header[5] & 0x10 else 0
            start += 10 + footer + syncsafe(header[6:])
        if start and (padding := re.match(rb"\0+(?=\xff)", self.read_at(start, 1 << 16))):
            start += padding.end()
        return self._between(min(start, self.size), self.size)

    def joined_files(self) -> Iterator["Part"]:
        """The files that were joined end to end to make this one, such as the links of an Ogg chain; or itself."""
        start = 0
        for next_start in self._mp4_starts() if self.is_mp4() else self._starts(0):
            if next_start > start + _FIRST_PAGE_BYTES:
                yield self._between(start, next_start)
                start = next_start
        yield self._between(start, self.size) if start else self

    def is_before_another(self) -> bool:
        """Whether a second file begins in what a decoder has left unread, or has only read ahead."""
        unread = self.tell() - _READ_AHEAD_BYTES
        if self.read_at(0, 4) == b"OggS":  # whose decoder goes through the rest when a link is cut off
            unread = 0
        return any(self._starts(max(_FIRST_PAGE_BYTES, unread)))

    def is_mp4(self) -> bool:
        """Whether this is an MP4 or M4A file. It is left at its start."""
        self.seek(0)
        return self._peek(8)[4:] == b"ftyp"

    def is_webm(self) -> bool:
        """Whether this is a WebM or Matroska file."""
        return self.read_at(0, 4) == b"\x1a\x45\xdf\xa3"

    def mp3_seconds(self) -> float:
        """The length that an MP3's own header gives, or 0 if it has no such header."""
        if not (header := _XING.match(self.read_at(0, 64))):
            return 0
        version, rate = header[0][1] >> 3 & 3, _MP3_RATES[header[0][2] >> 2 & 3]
        return int.from_bytes(header[1]) * _MP3_FRAMES[version] / rate

    def is_mp3_of_wrong_size(self) -> bool:
        """Whether an MP3's own header gives another size, as after a cut-off download or a join."""
        header = _XING.match(self._peek(64))
        return header is not None and abs(int.from_bytes(header[2]) - self.size) > 0.009 * self.size

    def last_page_frames(self) -> int | None:
        """How many frames the last page of an Ogg file holds, if the page before it is there to tell."""
        tail = self.read_at(self.size - 2 * _LONGEST_PAGE_BYTES, 2 * _LONGEST_PAGE_BYTES)
        ends = [int.from_bytes(time, "little") for time in _OGG_TIME.findall(tail)]
        return ends[-1] - ends[-2] if len(ends) > 1 else None

    def first_packet_bytes(self) -> Iterator[bytes]:
        """The first byte of each page of audio in an Ogg file, where a packet begins with it."""
        for start in self._find(_OGG_AUDIO, b"OggS", 0):
            if len(page := self.read_at(start, _FIRST_PAGE_BYTES)) > 27:
                yield page[27 + page[26] :][:1]

    def is_wav(self) -> bool:
        """Whether a WAV begins here."""
        return self._peek(12)[8:] == b"WAVE"

    def is_at_metadata(self) -> bool:
        """Whether a tag or a RIFF chunk begins here, and not more samples."""
        chunk = _CHUNK.match(self._peek(9))
        return chunk is not None and int.from_bytes(chunk[1] or b"", "little") <= self.size - self.tell()

    def _starts(self, first: int) -> Iterator[int]:
        """Each place from `first` on that has the signature that the file begins with."""
        head = self.read_at(0, _BEGINNING_BYTES)
        if _BEGINNING.match(head):
            yield from self._find(_BEGINNING, head, first)

    def _find(self, pattern: re.Pattern[bytes], opening: bytes, first: int) -> Iterator[int]:
        """Each match that begins as `opening` does. The core finds those several times as fast as the pattern would."""
        for offset in range(first, self.size, _PIECE_BYTES):
            piece = self.read_at(offset, _PIECE_BYTES + _BEGINNING_BYTES)
            places = core.places_of(piece, opening[:3])
            yield from (offset + place for place in places if pattern.match(piece, place))

    def _mp4_starts(self) -> Iterator[int]:
        """Where each `ftyp` box lies. Stepping from box to box saves reading a whole film."""
        position = 0
        while len(box := self.read_at(position, 16)) == 16:
            if box[4:8] == b"ftyp":
                yield position
            size = int.from_bytes(box[8:] if box.startswith(b"\0\0\0\1") else box[:4])
            if size >= 8 and re.fullmatch(rb"[ -~\xa9]{4}", box[4:8]) and position + size <= self.size:
                position += size
            else:  # a tag or padding between two files, or a first file that is cut off
                position = next(self._find(_MP4_BEGINNING, b"ftyp", position + 1), self.size + 4) - 4

    def _between(self, start: int, stop: int) -> "Part":
        return Part(self.fileno(), self.start + start, self.start + stop)

    def _peek(self, count: int) -> bytes:
        data = self.read(count)
        self.seek(-len(data), os.SEEK_CUR)
        return data
