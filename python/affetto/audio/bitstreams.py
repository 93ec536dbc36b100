"""DTS and Dolby Digital stored as if they were stereo samples, as in rips of surround CDs."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from .._types import Array, StrPath
from .errors import AudioError

Block = tuple[Array, int]
"""Float32 samples, (frames, channels), and their rate."""

# What each frame begins with: DTS packed 16 or 14 bits to a sample, in either byte order; or Dolby in S/PDIF.
_SYNC = re.compile(
    rb"\xfe\x7f\x01\x80.[\xfc-\xff]|\x7f\xfe\x80\x01[\xfc-\xff]"
    rb"|\xff\x1f\x00\xe8[\xf0-\xff]\x07|\x1f\xff\xe8\x00\x07[\xf0-\xff]|\x72\xf8\x1f\x4e\x01",
    re.DOTALL,
)
_SPDIF = b"\x72\xf8"
_FRAME_SAMPLES = 4096  # at most, from one frame's start to the next


def unwrapped(path: StrPath, blocks: Iterator[Block]) -> Iterator[Block]:
    """The blocks; or, if their first sound is a bitstream, what that decodes to."""
    for block, rate in blocks:
        if block.shape[1] == 2 and (container := bitstream_format(block.ravel())):
            yield from _decoded(path, chain([(block, rate)], blocks), container)
            return
        yield block, rate
        if block.shape[1] != 2 or has_sound(block):
            break
    yield from blocks


def has_sound(block: Array) -> bool:
    """As `block.any()`, which would look at every sample."""
    return bool((block.size and block.item(-1)) or block.any())


def bitstream_format(samples: Array) -> str | None:
    """FFmpeg's name for the bitstream that begins after any zeros, if one does."""
    start = 0 if samples.item(0) else np.argmax(samples != 0)
    if not (samples.item(start) * 32768).is_integer():  # as a lossy codec's are not, which spares the search
        return None
    opening = samples[start : start + 3 * _FRAME_SAMPLES - 1]  # two whole frames, wherever the first begins
    syncs = _SYNC.findall(_words(opening))
    if len(syncs) < max(1, len(opening) // _FRAME_SAMPLES):
        return None
    return "spdif" if syncs[0].startswith(_SPDIF) else "dts"


def _decoded(path: StrPath, blocks: Iterator[Block], container: str) -> Iterator[Block]:
    from .ffmpeg import packet_blocks

    decoded = packet_blocks(_Words(blocks), container=container)
    if (first := next(decoded, None)) is None:
        raise AudioError(path, "holds a DTS or Dolby stream that could not be decoded")
    yield first
    yield from decoded


class _Words:
    """The blocks' samples as a file of 16-bit words."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._chunks = (_words(block) for block, _ in blocks)
        self._rest = b""

    def read(self, size: int) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        self._rest = chunk[size:]
        return chunk[:size]


def _words(samples: Array) -> bytes:
    with np.errstate(over="ignore", invalid="ignore"):
        return (samples * 32768).astype("<i2").tobytes()
