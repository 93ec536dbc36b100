"""The fingerprints that Affetto 0.2 wrote into tables of ratings. They hashed only pieces of a long file."""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import partial

from .._types import StrPath
from .codecs import opened
from .headers import Part
from .layouts import OGG_HEADER_BYTES, Span, chunk_spans, flac_spans, has_time, mp4_boxes, ogg_pages, stream_span

_LENGTH = 24
_PIECE_BYTES = 2048
_SHORT_BYTES = 1 << 19
_MP3_WITH_CHECKSUM = re.compile(rb"\xff.{12,37}(Xing|Info).{4,116}(LAME|Lav[cf])", re.DOTALL)
_OGG_NUMBERING = re.compile(rb"(OggS\0.{9}).{12}", re.DOTALL)


def is_old(digits: str) -> bool:
    """Whether Affetto 0.2 made this fingerprint."""
    return len(digits) == _LENGTH


def old_fingerprints(path: StrPath) -> Iterator[str]:
    """Those that a file may have had: a quick one, and in some formats a second of all the audio."""
    with opened(path) as file:
        head, read = file.read_at(0, 256), file.read_at
        count, was_trusted = 16, True
        if head.startswith(b"fLaC"):
            first, *_, last = flac_spans(file)
            spans = [first, last]
        elif head.startswith(b"OggS"):
            spans, read = _ogg_spans(file), partial(_read_unnumbered, file)
        elif head[4:8] == b"ftyp":
            boxes = mp4_boxes(file, (b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl"))
            spans = [span for name, span in boxes if name in (b"mdat", b"stsd", b"elst", b"")]
        else:
            spans = list(chunk_spans(file)) if head.startswith((b"RIFF", b"RF64", b"FORM")) else [stream_span(file)]
            count, was_trusted = 64, bool(_MP3_WITH_CHECKSUM.match(head))
        yield _digits(read, spans, count)
        if not was_trusted:
            yield _digits(read, spans, 0)


def _digits(read: Callable[[int, int], bytes], spans: list[Span], count: int) -> str:
    """Of `count` pieces of each span; or of all of it if it is short, or if many pieces are alike."""
    total = hashlib.sha256()
    for first, last in spans:
        total.update(b"%d:" % (last - first))
        reach = last - first - _PIECE_BYTES
        places = [first + reach * n // (count - 1) for n in range(count)] if last - first > _SHORT_BYTES else []
        pieces = [read(place, _PIECE_BYTES) for place in places]
        if len(set(pieces)) > count * 3 // 4:
            total.update(b"".join(pieces))
        else:
            for place in range(first, last, _SHORT_BYTES):
                total.update(read(place, min(_SHORT_BYTES, last - place)))
    return total.hexdigest()[:_LENGTH]


def _ogg_spans(file: Part) -> list[Span]:
    """The first page, and all from the first page that has a time."""
    lengths = []
    for page, _ in ogg_pages(file):
        if has_time(page):
            break
        lengths.append(len(page))
    return [*((0, length) for length in lengths[:1]), (sum(lengths) if sum(lengths) < file.size else 0, file.size)]


def _read_unnumbered(file: Part, position: int, count: int) -> bytes:
    before = min(position, OGG_HEADER_BYTES)
    pages = file.read_at(position - before, before + count + OGG_HEADER_BYTES)
    return _OGG_NUMBERING.sub(lambda page: page[1] + bytes(12), pages)[before : before + count]
