"""Decoding with FFmpeg, through PyAV: M4A, WebM, most Opus, rare formats and damaged files. Its import is slow."""

import math
import os
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from types import SimpleNamespace
from typing import Any

import av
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
_OPUS_GRID = 120  # frames in its shortest packet
_MP4 = "mov,mp4,m4a,3gp,3g2,mj2"
_HEADER_ONLY = {"probesize": "32", "fflags": "noparse+nofillin"}
# Before PyAV 19, a tag that is not UTF-8 fails the whole file unless this is passed; since then it is no option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}


def graph_blocks(path: StrPath, containers: str) -> Generator[tuple[Array, int], None, bool]:
    """Yield the blocks of an undamaged file in one of the `containers`, and return whether its end was reached."""
    try:
        for _, block, rate in _timed_blocks(path, containers, 0, _BLOCK_FRAMES):
            yield block, rate
    except (av.FFmpegError, ValueError):
        return False
    return True


def indexed_decoder(path: StrPath, file: Part, shortest: float) -> tuple[Decode, int, int]:
    """What decodes the frames from a first to a last of an M4A or WebM file, how many it has, and their rate.

    Raises `CannotSeek` unless it is one whole file of at least `shortest` seconds, timed to the frame. WebM
    counts whole milliseconds, which tell the frame only for Opus, whose packets last a multiple of 2.5 ms.
    """
    if file.start or next(file.joined_files()) is not file:
        raise CannotSeek
    container = "mov" if file.is_mp4() else "matroska"
    with suppress(av.FFmpegError, ValueError, IndexError), open_container(file) as opened:
        stream = opened.streams.audio[0]
        seconds = _seconds(opened) if container == "matroska" else (stream.duration or 0) * stream.time_base
        if seconds >= shortest and len(opened.streams.audio) == 1:
            decode, rate = part_decoder(path, container, 1 if container == "mov" else _OPUS_GRID)
            claimed, tick = round(seconds * rate), stream.time_base * rate
            if tick.denominator == 1 if container == "mov" else tick <= 48 and stream.codec_context.name == "opus":
                found = sum(map(len, decode(claimed - rate // 10, claimed + rate)))
                if 0 < found < rate:
                    return decode, claimed - rate // 10 + found, rate
    raise CannotSeek


def part_decoder(path: StrPath, container: str, grid: int = 1) -> tuple[Decode, int]:
    """What decodes the frames of a file from a first to a last, and their rate. Raises `CannotSeek` if it has none.

    Decoding is known to start at a multiple of `grid` frames.
    """
    with suppress(av.FFmpegError, ValueError, StopIteration):
        origin, _, rate = next(_timed_blocks(path, container, 0, _SEEKING_FRAMES))
        return partial(_part_blocks, path, container, origin, rate, grid), rate
    raise CannotSeek


def _part_blocks(
    path: StrPath, container: str, origin: float, rate: int, grid: int, first: int, last: int
) -> Iterator[Array]:
    """The frames from `first` up to `last`, counted from the time `origin`."""
    position = None
    with suppress(av.FFmpegError):  # the caller finds that frames are missing
        for time, block, _ in _timed_blocks(path, container, first / rate, _SEEKING_FRAMES):
            if position is None:
                position = round((time - origin) * rate / grid) * grid
            if position + len(block) > first:
                yield block[max(0, first - position) : last - position]
            position += len(block)
            if position >= last:
                return


def _timed_blocks(path: StrPath, containers: str, start: float, size: int) -> Iterator[tuple[float, Array, int]]:
    """Blocks of `size` frames, with their times and rate, from the last packet that begins by `start` seconds.

    A filter graph decodes a whole block without the GIL. Going packet by packet takes it so often
    that a second thread gains nothing. The graph opens the file by name, because on Windows FFmpeg
    has a C runtime of its own, which does not know Python's descriptors.
    """
    # A MOV file can name other files that hold its samples; `enable_drefs` would follow those names.
    options = f"protocol_whitelist=file:format_whitelist={containers}:enable_drefs=0"
    name = "file:" + os.fsdecode(path)  # with the prefix, no name is taken for an address
    source = f"filename={_escaped(name)}:streams=da:dec_threads=1:format_opts={_escaped(options)}:seek_point={start:f}"
    graph = f"amovie={_escaped(source)},asetnsamples=n={size}:p=0,aformat=sample_fmts=flt"
    with av.open(graph, format="lavfi", container_options={"probesize": "32"}) as opened:
        stream = opened.streams.audio[0]
        channels, rate = stream.codec_context.layout.nb_channels, stream.codec_context.sample_rate
        for packet in opened.demux(stream):
            if packet.size:
                block = np.frombuffer(memoryview(packet), np.float32).reshape(-1, channels)
                yield float((packet.pts or 0) * stream.time_base), block, rate


def _escaped(text: str) -> str:
    """For one level of a filter graph's syntax: an option's value, or all of a filter's options."""
    return re.sub(r"[\\':=,;\[\]\s]", r"\\\g<0>", text)


def packet_blocks(
    file: Any, *, container: str | None = None, past_length: bool = False
) -> Generator[tuple[Array, int], None, bool]:
    """Yield the blocks of any file, passing over damage and following changes of format.

    `container` is found from the content unless it is given. With `past_length`, a WAV is read to its
    last byte: a crashed recorder leaves too small a size.
    """
    options = {"ignore_length": "1"} if past_length and file.is_wav() else {}
    with suppress(av.FFmpegError), open_container(file, container, **options) as opened:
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
    with suppress(av.FFmpegError), open_container(file) as opened:
        if opened.streams.video and not opened.streams.audio:
            return "is a video with no audio track"
    return "no audio could be decoded: the file has none, or is damaged, copy-protected, or in an unknown format"


def open_container(file: Any, container: str | None = None, **options: str) -> Any:
    options |= {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    return av.open(file, "r", format=container, container_options=options, **_ANY_TAGS)


def metadata(file: Any) -> dict[str, str]:
    """A file's tags, with their names in lower case."""
    file.seek(0)
    with suppress(av.FFmpegError), open_container(file, **_HEADER_ONLY) as opened:
        parts = *opened.streams.audio[:1], opened
        return {name.lower(): text for part in parts for name, text in part.metadata.items()}
    return {}


def header_seconds(file: Part) -> float:
    """The length that a file's header states, or 0. Kept from seeking, FFmpeg cannot guess one from the size."""
    source = file if file.is_mp4() else SimpleNamespace(read=file.read)  # an MP4's header may be at its end
    with suppress(av.FFmpegError, IndexError), open_container(source) as opened:
        return _seconds(opened)
    return 0


def packet_seconds(file: Part, tolerance: float) -> float | None:
    """How long a file's packets last, without decoding them. None if the last is broken, or the header disagrees."""
    stated = 0 if file.is_mp4() else header_seconds(file)
    file.seek(0)
    with suppress(av.FFmpegError, IndexError), open_container(file) as opened:
        stream, expected = opened.streams.audio[0], _seconds(opened)
        origin = stream.start_time or 0
        opened.seek(origin + int(max(0, expected - 1) / stream.time_base), stream=stream)
        packets = [packet for packet in opened.demux(stream) if packet.pts is not None]
        if not packets or any(packet.is_corrupt for packet in packets):
            return None
        found = float((packets[-1].pts + (packets[-1].duration or 0) - origin) * stream.time_base)
        stated = (expected if opened.format.name == _MP4 else stated) or found
        return stated if math.isclose(found, stated, abs_tol=tolerance) else None
    return None


def has_broken_packet(file: Part) -> bool:
    """Whether FFmpeg finds a packet incomplete, as the last of a file that is cut off mostly is."""
    file.seek(0)
    with suppress(av.FFmpegError), open_container(file) as opened:
        return any(packet.is_corrupt for packet in opened.demux())
    return False


def _seconds(container: Any) -> float:
    """The length of its audio, or 0 if that is not known. A video may go on for longer than its sound."""
    stream = container.streams.audio[0]
    if stream.duration:
        return float(stream.duration * stream.time_base)
    late = max(0, container.start_time or 0) if "matroska" in container.format.name else 0  # its length counts from 0
    return max(0, (container.duration or 0) - late) / av.time_base if len(container.streams) == 1 else 0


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
