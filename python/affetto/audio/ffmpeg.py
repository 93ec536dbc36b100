"""Decoding with FFmpeg, through PyAV: M4A, parts of Opus, rare formats and damaged files. Its import is slow."""

import gc
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

import av
import av.filter
import numpy as np

from .._types import Array, Decode, StrPath
from .errors import CannotSeek
from .headers import Part

_BLOCK_FRAMES = 1 << 16
_SEEKING_FRAMES = 1 << 14  # fewer, since the last block of a part is decoded whole
# Containers that hold their own audio: a playlist would make FFmpeg open other files and addresses.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,"
    "mpegts,ogg,oma,rm,shn,spdif,tak,truehd,tta,w64,wav,wv"
)
# Before PyAV 19, a tag that is not UTF-8 fails the whole file unless this is passed; since then it is no option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def graph_blocks(path: StrPath) -> Generator[tuple[Array, int], None, bool]:
    """Yield the blocks of an undamaged M4A or WebM file, and return whether its end was reached."""
    try:
        for frame in _graph_frames(path, "mov,matroska", 0, _BLOCK_FRAMES):
            yield _block(frame)
    except (av.FFmpegError, ValueError):
        return False
    return True


def mp4_decoder(path: StrPath, file: Part, shortest: float) -> tuple[Decode, int, int]:
    """What decodes the frames from a first to a last of an M4A file, how many it has, and their rate.

    Raises `CannotSeek` unless it is one whole file of at least `shortest` seconds, timed to the frame.
    """
    if file.start or next(file.joined_files()) is not file:
        raise CannotSeek
    file.seek(0)
    with suppress(av.FFmpegError, ValueError, IndexError), _open(file) as opened:
        stream = opened.streams.audio[0]
        seconds = (stream.duration or 0) * stream.time_base
        if seconds >= shortest and len(opened.streams.audio) == 1:
            decode, rate = part_decoder(path, "mov")
            claimed = round(seconds * rate)
            if (stream.time_base * rate).denominator == 1:
                found = sum(map(len, decode(claimed - rate // 10, claimed + rate)))
                if 0 < found < rate:
                    return decode, claimed - rate // 10 + found, rate
    raise CannotSeek


def part_decoder(path: StrPath, container: str) -> tuple[Decode, int]:
    """What decodes the frames of a file from a first to a last, and their rate. Raises `CannotSeek` if it has none."""
    with suppress(av.FFmpegError, ValueError, StopIteration):
        opening = next(_graph_frames(path, container, 0, _SEEKING_FRAMES))
        return partial(_part_blocks, path, container, opening), opening.sample_rate
    raise CannotSeek


def _part_blocks(path: StrPath, container: str, opening: Any, first: int, last: int) -> Iterator[Array]:
    """The frames from `first` up to `last`, counted from the `opening` block of the file."""
    rate, position = opening.sample_rate, None
    with suppress(av.FFmpegError):  # the caller finds that frames are missing
        for frame in _graph_frames(path, container, first / rate, _SEEKING_FRAMES):
            if position is None:
                position = round((frame.time - opening.time) * rate)
            if position + frame.samples > first:
                yield _block(frame)[0][max(0, first - position) : last - position]
            position += frame.samples
            if position >= last:
                return


def _graph_frames(path: StrPath, containers: str, start: float, size: int) -> Iterator[Any]:
    """Blocks of `size` frames, from the last packet that begins by `start` seconds.

    A filter graph decodes a whole block without the GIL. Going packet by packet takes it so often
    that a second thread gains nothing. The graph opens the file by name, because on Windows FFmpeg
    has a C runtime of its own, which does not know Python's descriptors.
    """
    # A MOV file can name other files that hold its samples; `enable_drefs` would follow those names.
    options = f"protocol_whitelist=file:format_whitelist={containers}:enable_drefs=0"
    graph = av.filter.Graph()
    # With the prefix no name is taken for an address. One that PyAV cannot pass on raises a ValueError.
    name = "file:" + os.fsencode(path).decode()
    try:
        graph.link_nodes(
            graph.add(
                "amovie", filename=name, streams="da", dec_threads="1", format_opts=options, seek_point=f"{start:f}"
            ),
            graph.add("asetnsamples", n=str(size), p="0"),
            graph.add("aformat", sample_fmts="flt"),
            graph.add("abuffersink"),
        ).configure()
        with suppress(av.EOFError):
            while True:
                yield graph.pull()
    finally:
        # A graph has no `close`, and it and its filters refer to each other. Left so, they would hold the file open
        # until the next garbage collection, and Windows cannot move or tag an open file.
        for filters in gc.get_referents(graph):
            if isinstance(filters, dict | list):
                filters.clear()


def packet_blocks(
    file: Any, *, container: str | None = None, past_length: bool = False
) -> Generator[tuple[Array, int], None, bool]:
    """Yield the blocks of any file, passing over damage and following changes of format.

    `container` is found from the content unless it is given. With `past_length`, a WAV is read to its
    last byte: a crashed recorder leaves too small a size.
    """
    options = {"ignore_length": "1"} if past_length and file.is_wav() else {}
    with suppress(av.FFmpegError), _open(file, container, **options) as opened:
        for _, frames in groupby(_frames(opened), lambda f: (f.format.name, f.layout.name, f.sample_rate)):
            queue: Any = av.AudioFifo()
            for frame in frames:
                frame.pts = None
                queue.write(frame)
                if queue.samples >= _BLOCK_FRAMES:
                    yield _block(queue.read())
            if queue.samples:
                yield _block(queue.read())
    return True


def why_no_audio(file: Part) -> str:
    """The cause, for a file of which nothing could be decoded."""
    file.seek(0)
    with suppress(av.FFmpegError), _open(file) as opened:
        if opened.streams.video and not opened.streams.audio:
            return "is a video with no audio track"
    return "no audio could be decoded: the file has none, or is damaged, copy-protected, or in an unknown format"


def _open(file: Any, container: str | None = None, **options: str) -> Any:
    options |= {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    return av.open(file, "r", format=container, container_options=options, **_ANY_TAGS)


def metadata(file: Part) -> tuple[dict[str, str], float | None]:
    """A file's tags, with their names in lower case, and the duration in seconds that it states."""
    with suppress(av.FFmpegError), _open(file) as opened:
        tags = {name.lower(): text for part in (*opened.streams.audio, opened) for name, text in part.metadata.items()}
        return tags, opened.duration and opened.duration / av.time_base
    return {}, None


def _frames(container: Any) -> Iterator[Any]:
    """The frames of the first audio stream, less damaged ones, up to where the file breaks off."""
    if not container.streams.audio or not container.streams.audio[0].codec_context:
        return
    stream = container.streams.audio[0]
    stream.codec_context.thread_count = 1
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from packet.decode()


def _block(frame: Any) -> tuple[Array, int]:
    if frame.format.name != "flt":
        (frame,) = av.AudioResampler(format="flt").resample(frame)
    channels = frame.layout.nb_channels
    samples = np.frombuffer(frame.planes[0], np.float32, frame.samples * channels)
    return samples.reshape(-1, channels), frame.sample_rate
