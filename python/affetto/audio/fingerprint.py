"""Knowing a file by its audio: a hash of all that its decoder uses, which leaves out the tags."""

import re
from collections.abc import Iterator
from itertools import chain, takewhile

import numpy as np

from .._types import StrPath
from .codecs import opened
from .errors import AudioError
from .headers import Part
from .layouts import OGG_HEADER_BYTES, chunk_spans, flac_spans, has_time, mp4_boxes, ogg_pages, stream_span
from .old_fingerprints import is_old, old_fingerprints

__all__ = ["LENGTH", "fingerprint", "is_fingerprint_of", "is_old", "old_fingerprints"]

LENGTH = 32
"""The number of hexadecimal digits in a fingerprint."""

_MP4_CONTAINERS = (b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl", b"moof", b"traf")
_MP4_TAGS = (b"udta", b"meta", b"uuid", b"free", b"skip", b"wide")
_MP4_DELAY = re.compile(rb"iTunSMPB.{4}data.{8}([ 0-9A-Fa-f]*)", re.DOTALL)  # a tag that the decoder obeys
_OGG_TAGS = re.compile(rb"\x03vorbis|OpusTags|[\x04\x84]")


def fingerprint(path: StrPath) -> str:
    """The hash of all of a file's audio. Raises `AudioError` if the file cannot be opened, or is empty."""
    import xxhash  # here, since a scan of unchanged files has no need of it

    total = xxhash.xxh3_128()
    with opened(path) as file:
        for piece in _audio(file):
            total.update(piece)
    return total.hexdigest()


def is_fingerprint_of(digits: str, path: StrPath) -> bool:
    """Whether a file has the audio that these digits, old or new, were made from. One that is gone has not."""
    try:
        return digits in old_fingerprints(path) if is_old(digits) else digits == fingerprint(path)
    except AudioError:
        return False


def _audio(file: Part) -> Iterator[bytes]:
    head = file.read_at(0, 8)
    if head.startswith(b"OggS") or head[4:] == b"ftyp":
        yield bytes([file.start > 0])  # behind an ID3 tag these formats go to another decoder
        yield from _ogg_audio(file) if head.startswith(b"OggS") else _mp4_audio(file)
    elif head.startswith((b"RIFF", b"RF64", b"FORM")):
        yield head[:4] + file.read_at(8, 4)
        for span in chunk_spans(file):
            yield from file.pieces(*span)
    else:
        spans = list(flac_spans(file)) if head.startswith(b"fLaC") else [stream_span(file)]
        for span in spans:
            yield from file.pieces(*span)
        if head.startswith((b"fLaC", b"\xff")):  # with a large tag at their end, these are read through and not sought
            yield b"%d" % ((file.size - spans[-1][1]) // 2048)


def _mp4_audio(file: Part) -> Iterator[bytes]:
    """The boxes that are not tags. Places in the file are counted from the samples, since tags move those."""
    boxes = list(mp4_boxes(file, _MP4_CONTAINERS))
    origin = next(start for name, (start, _) in boxes if name in (b"mdat", b""))
    for name, (start, stop) in boxes:
        if name in (b"mdat", b""):
            yield from file.pieces(start, stop)
            continue
        box = file.read_at(start, stop - start)
        if name in _MP4_TAGS:
            yield from _MP4_DELAY.findall(box)
        elif name in (b"stco", b"co64"):
            yield box[:16] + _counted_from(origin, box[16:], 4 if name == b"stco" else 8)
        elif name == b"tfhd" and int.from_bytes(box[11:12]) & 1:
            yield box[:16] + _counted_from(origin, box[16:24], 8) + box[24:]
        elif name in (b"mvhd", b"tkhd", b"mdhd"):  # without the dates on which the file was made and changed
            yield box[:12] + box[28 if box[8:9] == b"\1" else 20 :]
        else:
            yield box


def _counted_from(origin: int, places: bytes, width: int) -> bytes:
    return (np.frombuffer(places, f">u{width}", len(places) // width).astype("<i8") - origin).astype("<i8").tobytes()


def _ogg_audio(file: Part) -> Iterator[bytes]:
    """The opening packets but for the tags, and then the pages. A longer tag renumbers those and changes their sums."""
    opening = list(takewhile(lambda each: not has_time(each[0]), ogg_pages(file)))
    packets = _packets([page for page, _ in opening])
    if len(packets) > 1 and _OGG_TAGS.match(packets[1]):
        del packets[1]
    yield from chain(packets, [bytes([all(is_intact for _, is_intact in opening)])])
    position = 0
    for index, (page, is_intact) in enumerate(ogg_pages(file)):
        position += len(page)
        if index >= len(opening):
            skipped = int.from_bytes(page[18:22], "little") - index
            yield page[:18] + b"%d %d" % (skipped, is_intact) + page[26:]
    yield from file.pieces(position, file.size)


def _packets(pages: list[bytes]) -> list[bytearray]:
    packets = [bytearray()]
    for page in pages:
        position = OGG_HEADER_BYTES + page[26]
        for length in page[OGG_HEADER_BYTES:position]:
            packets[-1] += page[position : position + length]
            position += length
            if length < 255:
                packets.append(bytearray())
    return packets
