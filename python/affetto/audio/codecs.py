"""A file's samples as stored. libsndfile is the fast decoder; FFmpeg reads what it cannot."""

import io
import os
import stat
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Self

import numpy as np
import soundfile

from .._types import Array, StrPath
from .bitstreams import Block, unwrapped
from .errors import AudioError, system_cause
from .headers import Part
from .layouts import whole_ogg_streams

Decoder = Generator[Block, None, bool]
"""Yields blocks from a file's start, and returns whether they were all that it holds."""

BLOCK, LONG_BLOCK = 1 << 18, 1 << 20
"""Samples in a block: 3 or 12 s of a CD. Each block costs the same time with the GIL held."""

_OPUS_RATE = 48000  # the only one at which FFmpeg decodes Opus
_OPUS_MUSIC = (
    b"\x80"  # a packet that begins lower is in a speech mode, which FFmpeg decodes differently (RFC 6716, 3.1)
)


def read_blocks(path: StrPath, size: int = BLOCK) -> Iterator[Block]:
    """Yield all that can be decoded of a file, whatever its name and the length its header claims.

    A block is valid until the next one is asked for.
    """
    with opened(path) as file:
        yield from unwrapped(path, _stored_blocks(path, file, size))


@contextmanager
def opened(path: StrPath) -> Iterator[Part]:
    """A file's bytes after its ID3 tags. The system's errors become `AudioError`s."""
    try:
        status = os.stat(path)  # noqa: PTH116, since a Path takes longer to make than the call
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(path, "is a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file")
        if not status.st_size:
            raise AudioError(path, "the file is empty")
        with io.FileIO(path) as file:
            yield Part(file.fileno(), 0, status.st_size).untagged()
    except OSError as error:
        raise AudioError(path, system_cause(error)) from error


def _stored_blocks(path: StrPath, file: Part, size: int) -> Iterator[Block]:
    """Where one decoder stops short, the next goes on from the same frame."""
    frames, finished = yield from _from_frame(0, file, _first_decoder(path, file, size))
    if finished and not file.is_before_another():
        return
    from .ffmpeg import graph_blocks, packet_blocks, why_no_audio

    total = 0
    for part in file.joined_files():
        if part is not file:
            frames, finished = yield from _from_frame(frames, part, _libsndfile_blocks(part, size, direct=False))
        elif not finished and not file.start:
            frames, finished = yield from _from_frame(frames, part, graph_blocks(path, "mov,matroska"))
        if not finished:
            frames, _ = yield from _from_frame(frames, part, packet_blocks(part, past_length=frames > 0))
        total, frames = total + frames, 0
    if not total:
        raise AudioError(path, why_no_audio(file))


def _first_decoder(path: StrPath, file: Part, size: int) -> Decoder:
    """libsndfile, unless the file is one whole stream of Opus that FFmpeg can take."""
    if file.read_at(28, 8) == b"OpusHead":
        file.seek(0)
        with suppress(soundfile.LibsndfileError), ForwardSound.of(file) as sound:
            if is_music_opus(file, sound) and whole_ogg_streams(file) == 1:
                from .ffmpeg import graph_blocks

                return graph_blocks(path, "ogg")
    return _libsndfile_blocks(file, size, direct=True)


def is_music_opus(file: Part, sound: "ForwardSound") -> bool:
    """Whether it is Opus of which FFmpeg gives all but the same samples as libsndfile, three times as fast."""
    if sound.subtype != "OPUS" or sound.samplerate != _OPUS_RATE or file.start:
        return False
    position, is_music = file.tell(), all(mode >= _OPUS_MUSIC for mode in file.first_packet_bytes())
    file.seek(position)  # the decoder shares it
    return is_music


def _from_frame(first: int, file: Part, decoder: Decoder) -> Generator[Block, None, tuple[int, bool]]:
    """Yield a decoder's frames from `first` on; return the frame reached, and whether it is the end."""
    file.seek(0)
    position = 0
    try:
        while True:
            block, rate = next(decoder)
            if position + len(block) > first:
                yield block[max(0, first - position) :], rate
            position += len(block)
    except StopIteration as end:
        return max(first, position), end.value and position > 0
    finally:
        decoder.close()


class ForwardSound(soundfile.SoundFile):
    """A file that is read straight on. soundfile otherwise seeks after each read, which garbles MP3."""

    @classmethod
    def of(cls, file: Part, *, direct: bool = True) -> Self:
        """With `direct` it reads the descriptor itself, which needs no GIL but does not stop at the part's end.

        Not on Windows: there libsndfile closes only the handle behind a descriptor, and the descriptors would run out.
        """
        direct &= os.name != "nt"
        return cls(os.dup(file.fileno()) if direct else file, "r")  # a copy, since it closes one that it fails to open

    def seekable(self) -> bool:
        return False


def sound_blocks(sound: ForwardSound, frames: int, size: int = LONG_BLOCK) -> Iterator[Array]:
    """At most `frames` more frames, in blocks that are each valid until the next is asked for."""
    buffer = np.empty((min(frames, size // max(sound.channels, 2)), sound.channels), np.float32)
    # Stored integers are read in one call, where libsndfile would convert them 8 KB at a time.
    is_plain = sound.subtype == "PCM_16" and sound.format != "FLAC"
    target, dtype = (np.empty(buffer.shape, np.int16), "int16") if is_plain else (buffer, "float32")
    while frames and (count := sound.buffer_read_into(target[:frames], dtype)):
        frames -= count
        yield np.multiply(target[:count], np.float32(2**-15), out=buffer[:count]) if is_plain else buffer[:count]


def is_finished(file: Part, sound: ForwardSound) -> bool:
    """Whether next to none of the bytes are left.

    libsndfile stops at the length in the header, which for some MP3s is a guess from the first frame.
    """
    is_at_tags = sound.format in ("WAV", "WAVEX", "RF64") and file.is_at_metadata()
    return is_at_tags or file.size - file.tell() <= 2048 + file.size // 4096


def _libsndfile_blocks(file: Part, size: int, *, direct: bool) -> Decoder:
    if file.is_mp3_of_wrong_size():  # its decoder would complain on standard error
        return False
    try:
        with ForwardSound.of(file, direct=direct) as sound:
            for block in sound_blocks(sound, sound.frames, size):
                yield block, sound.samplerate
            return is_finished(file, sound)
    except soundfile.LibsndfileError:
        return False
