"""The few bytes of an audio file that must be looked at before a decoder is trusted with it."""

import io
import os
import re

_XING = re.compile(rb"\xff[\xe0-\xff].{11,36}?(?:Xing|Info)\0\0\0[\3\7\x0b\x0f]....(....)", re.DOTALL)
_CHUNK = re.compile(rb"\0?(?:TAG|ID3|APETAGEX|[ -~]{4}(....))", re.DOTALL)


class UntaggedFile(io.FileIO):
    """An open file as if it began after its ID3v2 tags, and had no name to guess its format from.

    The MP3 decoder reports harmless flaws of tags on standard error, and FFmpeg gives up looking
    for the format behind a large picture.
    """

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, closefd=False)
        self._origin = 0
        while len(header := self.read(10)) == 10 and header.startswith(b"ID3"):
            footer = 10 if header[5] & 0x10 else 0
            self._origin += 10 + footer + sum(byte << 7 * place for place, byte in enumerate(header[:5:-1]))
            self.seek(0)
        self.seek(0)
        if self._origin and (padding := re.match(rb"\0+(?=\xff)", self.read(1 << 16))):
            self._origin += padding.end()
        self.size = self.seek(0, os.SEEK_END)
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return super().seek(offset + (self._origin if whence == os.SEEK_SET else 0), whence) - self._origin

    def tell(self) -> int:
        return super().tell() - self._origin

    def is_mp3_of_wrong_size(self) -> bool:
        """Whether an MP3's own header gives another size, as after a cut-off download or a join."""
        header = _XING.match(self._peek(64))
        return header is not None and abs(int.from_bytes(header[1]) - self.size) > 0.009 * self.size

    def is_wav(self) -> bool:
        """Whether a WAV begins here."""
        return self._peek(12)[8:] == b"WAVE"

    def is_at_metadata(self) -> bool:
        """Whether a tag or a RIFF chunk begins here, and not more samples."""
        chunk = _CHUNK.match(self._peek(9))
        return chunk is not None and int.from_bytes(chunk[1] or b"", "little") <= self.size - self.tell()

    def _peek(self, count: int) -> bytes:
        data = self.read(count)
        self.seek(-len(data), os.SEEK_CUR)
        return data
