"""The items of iTunes, in M4A."""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from .fields import GROUPING, Field, Tag

_ITUNES = b"com.apple.iTunes"
_GROUPING = b"\xa9grp"
_TO_ITEMS = (b"udta", b"meta", b"ilst")
_TO_OFFSETS = (b"trak", b"mdia", b"minf", b"stbl")
_OFFSET_TYPES = {b"stco": ">u4", b"co64": ">u8"}
_NEW_META = bytes(4) + b"\0\0\0\x21hdlr" + bytes(8) + b"mdirappl" + bytes(9)


class _Box(NamedTuple):
    kind: bytes
    start: int
    content: int
    """Where its content starts."""
    stop: int


class Mp4Tag(Tag):
    """The list of items in the box `moov`. Audio that follows that box moves, and its offsets are put right."""

    container = "mov"

    def __init__(self, file: BinaryIO, size: int) -> None:
        super().__init__(file)
        moov = next((box for box in _boxes(self._bytes, 0, size) if box.kind == b"moov"), None)
        if moov is None:
            raise ValueError("has lost its index")
        self._start, self._stop = moov.start, moov.stop
        self._moov = items = self._bytes(moov.content, moov.stop - moov.content)
        for kind in _TO_ITEMS:
            items = _content(items, kind)
        boxes = _children(items)
        self.fields = [_field(items[box.start : box.stop], items[box.content : box.stop], box.kind) for box in boxes]
        self._rest = items[boxes[-1].stop if boxes else 0 :]

    def _field(self, name: str, text: str) -> Field:
        names = _box(b"mean", bytes(4) + _ITUNES) + _box(b"name", bytes(4) + name.encode())
        data = _box(b"data", b"\0\0\0\1" + bytes(4) + text.encode())  # 1 is UTF-8
        return Field(_box(_GROUPING, data) if name == GROUPING else _box(b"----", names + data))

    def _write(self, added: list[Field], kept: list[Field], copy: BinaryIO) -> None:
        if any(box.kind == b"mvex" for box in _children(self._moov)):
            raise ValueError("is a fragmented MP4 file, which cannot be tagged safely")
        if added and b"mdir" not in _content(_content(_content(self._moov, b"udta"), b"meta"), b"hdlr"):
            raise ValueError("its tag is not of the kind that iTunes writes")
        items = b"".join(field.raw for field in kept + added) + self._rest
        moov = bytearray(_box(b"moov", _replaced(self._moov, _TO_ITEMS, items)))
        _move_offsets(memoryview(moov)[8:], self._stop, self._start + len(moov) - self._stop)
        self._splice(self._start, self._stop, bytes(moov), copy)


def _boxes(read: Callable[[int, int], bytes], position: int, stop: int) -> Iterator[_Box]:
    """The boxes from `position` on, up to any bytes that are not a box."""
    while position + 8 <= stop:
        size, kind = struct.unpack(">I4s", read(position, 8))
        header = 16 if size == 1 else 8
        size = int.from_bytes(read(position + 8, 8)) if size == 1 else size or stop - position
        if not header <= size <= stop - position or not any(kind):
            return
        yield _Box(kind, position, position + header, position + size)
        position += size


def _children(content: bytes | memoryview) -> list[_Box]:
    """The boxes in a box's content. That of `meta` begins with four zeros, unless it is QuickTime's."""
    start = 0 if any(content[:4]) else min(4, len(content))
    return list(_boxes(lambda position, count: bytes(content[position : position + count]), start, len(content)))


def _content(parent: bytes, kind: bytes) -> bytes:
    """The content of a box's first child of this kind, or what a new one would hold."""
    box = next((box for box in _children(parent) if box.kind == kind), None)
    return parent[box.content : box.stop] if box else _NEW_META if kind == b"meta" else b""


def _replaced(parent: bytes, way: Sequence[bytes], content: bytes) -> bytes:
    """A box's content, with `content` in the descendant that the kinds in `way` lead to. Missing boxes are made."""
    if not way:
        return content
    children = _children(parent)
    end = children[-1].stop if children else 0
    box = next((box for box in children if box.kind == way[0]), _Box(way[0], end, end, end))
    child = _box(way[0], _replaced(_content(parent, way[0]), way[1:], content))
    return parent[: box.start] + child + parent[box.stop :]


def _move_offsets(content: memoryview, first: int, change: int) -> None:
    """Add `change` to each offset of a track's samples that is `first` or more."""
    for box in _children(content):
        if box.kind in _TO_OFFSETS:
            _move_offsets(content[box.content : box.stop], first, change)
        elif box.kind in _OFFSET_TYPES:
            offsets = np.frombuffer(content[box.content + 8 : box.stop], _OFFSET_TYPES[box.kind])
            offsets[:] = offsets.astype(np.int64) + change * (offsets >= first)


def _field(raw: bytes, content: bytes, kind: bytes) -> Field:
    parts = [(box.kind, content[box.content + 4 : box.stop]) for box in _children(content)]
    values = tuple(data[4:].decode(errors="replace") for part, data in parts if part == b"data")
    if kind == _GROUPING:
        return Field(raw, GROUPING, values)
    is_named = kind == b"----" and dict(parts).get(b"mean", b"").lower() == _ITUNES.lower()
    return Field(raw, dict(parts).get(b"name", b"").decode(errors="replace").upper() if is_named else "", values)


def _box(kind: bytes, content: bytes) -> bytes:
    return (8 + len(content)).to_bytes(4) + kind + content
