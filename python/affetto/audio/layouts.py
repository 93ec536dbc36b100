"""Where the audio lies among the tags, in each kind of file. A span is a first byte and the byte after the last."""

import re
from collections.abc import Iterator
from typing import Literal

from .._runtime.native import core
from .headers import Part

Span = tuple[int, int]

OGG_HEADER_BYTES = 27

_TAG_CHUNKS = re.compile(rb"LIST|(?i:id3 )|JUNK|PAD |bext|iXML|_PMX|NAME|AUTH|ANNO|COMT|\(c\) ")
_NAME = re.compile(rb"[ -~\xa9]{4}")
_FLAC_SEEK_TABLE = 3
_OGG_PIECE_BYTES = 1 << 17  # more than the longest page
_FIRST_OGG_PAGE, _LAST_OGG_PAGE = 2, 4  # flags


def stream_span(file: Part, start: int = 0) -> Span:
    """What lies between any padding and the ID3v1 and APEv2 tags at the end."""
    head, stop = file.read_at(start, 4096), file.size
    start += len(head) - len(head.lstrip(b"\0"))
    while stop - start > 128:
        tail = file.read_at(stop - 128, 128)
        if tail[-32:-24] == b"APETAGEX":
            stop -= max(32, int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0))
        elif tail.startswith(b"TAG"):
            stop -= 128
        else:
            break
    return start, max(start, stop)


def flac_spans(file: Part) -> Iterator[Span]:
    """The block that has the format, any seek table, and the frames."""
    yield 8, 42
    position = 4
    for kind, (start, position) in flac_blocks(file):
        if kind == _FLAC_SEEK_TABLE:
            yield start, position
    yield stream_span(file, position)


def flac_blocks(file: Part) -> Iterator[tuple[int, Span]]:
    """The kind and the content of each block before a FLAC's frames."""
    position = 4
    while len(header := file.read_at(position, 4)) == 4 and any(header):
        end = position + 4 + int.from_bytes(header[1:])
        if end >= file.size + 4:
            break
        yield header[0] & 0x7F, (position + 4, end)
        position = end
        if header[0] & 0x80:  # the last block
            break


def chunk_spans(file: Part) -> Iterator[Span]:
    """The chunks of a WAV or AIFF file that are not tags, and whatever follows the last whole chunk."""
    return (span for name, span in chunks(file) if not _TAG_CHUNKS.fullmatch(name))


def chunks(file: Part) -> Iterator[tuple[bytes, Span]]:
    """Each chunk of a WAV or AIFF file, with its name. What follows the last has no name."""
    order: Literal["little", "big"] = "big" if file.read_at(0, 4) == b"FORM" else "little"
    position = 12
    while len(header := file.read_at(position, 8)) == 8 and _NAME.fullmatch(header[:4]):
        end = position + 8 + int.from_bytes(header[4:], order)
        if end > file.size:
            break
        yield header[:4], (position, end)
        position = min(file.size, end + end % 2)
    yield b"", (position, file.size)


def mp4_boxes(file: Part, entered: tuple[bytes, ...]) -> Iterator[tuple[bytes, Span]]:
    """Each box with its name, and for the `entered` ones the boxes within. What follows the last has no name."""
    position = 0
    while len(box := file.read_at(position, 16)) >= 8:
        length = int.from_bytes(box[8:] if box.startswith(b"\0\0\0\1") else box[:4])
        if not (8 <= length <= file.size - position and _NAME.fullmatch(box[4:8])):
            break
        if box[4:8] in entered:
            position += 8
        else:
            yield box[4:8], (position, position + length)
            position += length
    yield b"", (position, file.size)


def ogg_pages(file: Part) -> Iterator[tuple[bytes, bool]]:
    """The pages from the file's start, up to any gap. With each, whether it has the checksum that lets it be played."""
    position = 0
    while pages := core.ogg_pages(piece := file.read_at(position, _OGG_PIECE_BYTES)):
        start = 0
        for length, is_intact in pages:
            yield piece[start : start + length], is_intact
            start += length
        position += start


def whole_ogg_streams(file: Part) -> int:
    """How many streams an Ogg file has; or 0, unless its pages are intact up to one that is marked as the last."""
    size = flags = streams = 0
    for page, is_intact in ogg_pages(file):
        if not is_intact:
            return 0
        size, flags = size + len(page), page[5]
        streams += bool(flags & _FIRST_OGG_PAGE)
    return max(streams, 1) if size >= stream_span(file)[1] and flags & _LAST_OGG_PAGE else 0


def has_time(page: bytes) -> bool:
    """Whether an Ogg page says at which frame it ends. The pages with the format and the tags do not."""
    return int.from_bytes(page[6:14], "little", signed=True) not in (0, -1)
