"""Checking a tagged copy with FFmpeg, which had no part in writing it."""

import hashlib
from contextlib import suppress
from typing import BinaryIO

import av

from ...audio.ffmpeg import open_container
from .fields import FROM_ID3V1, GROUPING, MOOD, Changes, Tag

_NAMES = {"TMOO": MOOD, "TT1": GROUPING}  # frames for which FFmpeg has no name


def check_copy(source: BinaryIO, copy: BinaryIO, tag: Tag, changes: Changes) -> None:
    """Raise ValueError unless the copy has the source's audio, pictures and fields, and the `changes` to its `tag`."""
    packets, shown = _as_played(source, tag.container)
    new_packets, new_shown = _as_played(copy, tag.container)
    if packets != new_packets:
        raise ValueError("tagging would change its audio or its pictures")
    added = {name: text for name, text in changes.items() if text is not None}
    replaced = {FROM_ID3V1, *(changes.keys() & tag.read().keys())}
    # Removing may bring an older tag to light, even in place of the copies of its fields.
    compared = shown | new_shown if added else shown
    if not added and tag.has_only_stand_ins():
        compared = {}
    for stream, name in compared:
        is_ours = name in replaced or (name in added and (stream, name) not in shown)
        if not is_ours and new_shown.get((stream, name)) != shown.get((stream, name)):
            raise ValueError(f"tagging would hide or change its field {name} in players")
    new_texts = {name: text for (_, name), text in new_shown.items()}
    if unseen := [name for name, text in added.items() if new_texts.get(name) != text]:
        raise ValueError(f"players would not see the new {unseen[0]}, since its tags are laid out unusually")


def _as_played(file: BinaryIO, container: str) -> tuple[bytes, dict[tuple[int, str], str]]:
    """A hash of a file's packets, among which are its pictures; and its fields, by their stream and name."""
    file.seek(0)
    packets = hashlib.sha256()
    with open_container(file, container) as opened:
        shown = {
            (stream, _NAMES.get(name, name.upper())): text
            for stream, part in enumerate([opened, *opened.streams])
            for name, text in part.metadata.items()
            if text.strip()
        }
        with suppress(av.FFmpegError):  # damage must end both readings at the same packet
            for packet in opened.demux():
                packets.update(f"{packet.stream_index} {packet.pts} {packet.size}".encode())
                packets.update(packet)
    return packets.digest(), shown
