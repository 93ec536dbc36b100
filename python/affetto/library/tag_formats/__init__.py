"""Adding and removing single fields of a file's tag. This is the extra `tag`.

Tag libraries parse every field and write it anew, which drops or changes those that they do not expect. Here the
other fields are never parsed for writing: their bytes are copied.
"""

import re
from typing import BinaryIO

try:
    import mutagen  # noqa: F401
except ImportError as error:
    raise ImportError('writing tags needs mutagen; install it with: pip install "affetto[tag]"') from error

from ...audio.headers import Part
from .comments import FlacTag, OggTag
from .fields import Tag
from .id3 import Id3Tag
from .mp4 import Mp4Tag

_MPEG_FRAME = re.compile(rb"\0*\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]")


def open_tag(file: BinaryIO, size: int, suffix: str) -> Tag | None:
    """The tag that a file of this content takes, or None if it is in another format."""
    audio = Part(file.fileno(), 0, size).untagged()
    head = audio.read(4096)
    if head.startswith(b"fLaC"):
        return FlacTag(file, audio.start)
    if head.startswith(b"OggS") or head[4:8] == b"ftyp":
        if audio.start:
            raise ValueError("begins with an ID3v2 tag, which its format does not allow")
        return OggTag(file) if head.startswith(b"OggS") else Mp4Tag(file, size)
    return Id3Tag(file) if _MPEG_FRAME.match(head) or (audio.start and suffix.lower() == ".mp3") else None
