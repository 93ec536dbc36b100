"""A file's samples as stored. libsndfile is the fast decoder; FFmpeg reads what it cannot."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from .._types import Array, StrPath
from .errors import AudioError, system_cause
from .headers import UntaggedFile

Block = tuple[Array, int]
"""Float32 samples, (frames, channels), and their rate."""

_BLOCK_SAMPLES = 1 << 18
# Containers that hold their own audio: a playlist would make FFmpeg open other files and addresses.
_CONTAINERS = "aac,ac3,aiff,ape,asf,au,caf,dsf,eac3,flac,matroska,mov,mp3,mpc,mpc8,ogg,tta,w64,wav,wv"


def read_blocks(path: StrPath) -> Iterator[Block]:
    """Yield all that can be decoded of a file, whatever its name and the length its header claims.

    A block is valid until the next one is asked for.
    """
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(path, "is a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file")
        if not status.st_size:
            raise AudioError(path, "the file is empty")
        with Path(path).open("rb", buffering=0) as named, UntaggedFile(named.fileno()) as file:
            frames, finished = yield from _libsndfile_blocks(file)
            if not finished:
                frames += yield from _after(frames, _ffmpeg_blocks(file, past_length=frames > 0))
    except OSError as error:
        raise AudioError(path, system_cause(error)) from error
    if not frames:
        raise AudioError(path, "no audio could be decoded: the file is damaged, or not in an audio format")


class _Forward(soundfile.SoundFile):
    """A file read straight through. soundfile otherwise seeks after each read, which garbles MP3."""

    def seekable(self) -> bool:
        return False


def _libsndfile_blocks(file: UntaggedFile) -> Generator[Block, None, tuple[int, bool]]:
    """Yield blocks, then return the number of frames and whether they were all the file holds.

    libsndfile stops at the length in the header, which for some MP3s is a guess from the first
    frame, so the file counts as finished only if next to none of its bytes are left.
    """
    if file.is_mp3_of_wrong_size():  # its decoder would complain on standard error
        return 0, False
    frames = 0
    try:
        # It gets a descriptor of its own because it closes the one it fails to open.
        with _Forward(os.dup(file.fileno())) as sound:
            buffer = np.empty((_BLOCK_SAMPLES // sound.channels, sound.channels), np.float32)
            while len(block := sound.read(out=buffer[: sound.frames - frames])):
                frames += len(block)
                yield block, sound.samplerate
            if frames and sound.format in ("WAV", "WAVEX", "RF64") and file.is_at_metadata():
                return frames, True
    except soundfile.LibsndfileError:
        return frames, False
    return frames, frames > 0 and file.size - file.tell() <= 2048 + file.size // 4096


def _after(skipped: int, blocks: Iterator[Block]) -> Generator[Block, None, int]:
    """Yield what follows the first `skipped` frames, and return how many frames that was."""
    position = -skipped
    for block, rate in blocks:
        if position + len(block) > 0:
            yield block[max(0, -position) :], rate
        position += len(block)
    return max(0, position)


def _ffmpeg_blocks(file: UntaggedFile, past_length: bool) -> Iterator[Block]:
    """With `past_length`, a WAV is read to its last byte: a crashed recorder leaves too small a size."""
    import av

    file.seek(0)
    options = {
        "format_whitelist": _CONTAINERS,
        "protocol_whitelist": "none",
        "ignore_length": str(int(past_length)),
    }
    with (
        suppress(av.FFmpegError),
        av.open(file, "r", container_options=options, metadata_errors="ignore") as container,
    ):
        frames = _ffmpeg_frames(container)
        for (_, _, rate), alike in groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
            queue = av.AudioFifo()
            for frame in alike:
                frame.pts = None
                queue.write(frame)
                if queue.samples >= _BLOCK_SAMPLES // 2:
                    yield _float_samples(queue.read()), rate
            if queue.samples:
                yield _float_samples(queue.read()), rate


def _ffmpeg_frames(container: Any) -> Iterator[Any]:
    """The frames of the first audio stream, less damaged ones, up to where the file breaks off."""
    import av

    if not container.streams.audio or not container.streams.audio[0].codec_context:
        return
    stream = container.streams.audio[0]
    stream.codec_context.thread_count = 1
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue


def _float_samples(frame: Any) -> Array:
    import av

    packed: Any = av.AudioResampler(format="flt").resample(frame)[0]
    channels = packed.layout.nb_channels
    return np.frombuffer(packed.planes[0], np.float32, packed.samples * channels).reshape(-1, channels)
