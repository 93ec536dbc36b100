"""Decoding only some parts of a track, with the samples that reading it through would give."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import soundfile
import soxr

from .._runtime.native import core
from .._types import Array, Decode, Excerpt, StrPath
from .bitstreams import bitstream_format, has_sound
from .codecs import ForwardSound, is_finished, is_music_opus, opened, sound_blocks
from .decode import RATE, RATES, Mixer, load_excerpt
from .errors import AudioError, CannotSeek
from .headers import Part
from .length import is_joined
from .loudness import HOP

_SPARE = 1  # hops decoded on each side of a part, so that it can move a little without another seek
_LEAD = 0.12  # seconds that a decoder gets to settle after a seek: at low bit rates an MP3's needs 0.05
_TAIL = 0.02  # seconds that the resampler looks ahead
_LONGEST = 48 * 3600  # seconds; a file that claims more is not believed
_NEAR_START = 20  # seconds that are decoded sooner than a file's header is checked
_LEAST_BYTE_RATE = 1000  # bytes a second; a smaller file is taken to be short without the cost of opening it
_LEAST_MP3_RATE = 32000  # under this an MP3's frames are short, and its decoder complains after a seek
_VORBIS_NEAR = 3  # seconds. libsndfile misses by a packet when it seeks less than 2 s forward in Vorbis
_VORBIS_PACKET = 8192  # frames at most
_EXACT = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW", "VORBIS", "OPUS", "MPEG")  # how libsndfile's subtypes begin


class SeekableTrack:
    """A file, or its excerpt, of `samples` samples that is decoded only as far as its parts are asked for."""

    def __init__(self, path: StrPath, excerpt: Excerpt | None, decode: Decode, frames: int, rate: int) -> None:
        start, duration = excerpt or (0, math.inf)
        if rate not in RATES or not (0 <= start < frames / rate - 1 < _LONGEST and duration >= 1):
            raise CannotSeek
        self._offset = round(start * RATE)
        self.samples = round(min(frames * RATE // rate - self._offset, duration * RATE))
        self._decode, self._frames, self._rate = decode, frames, rate
        self._mix, self._is_checked = Mixer(path), False
        self._parts: list[tuple[int, Array]] = []  # the first sample of each, and its samples
        self._powers = np.zeros(self.samples // HOP + 1)
        self._is_decoded = bytearray(len(self._powers))  # for each hop

    def read(self, start: int, stop: int) -> Array:
        """A copy of these samples, as far as the track has them."""
        start, stop = max(0, start), min(stop, self.samples)
        self.powers(start // HOP, math.ceil(stop / HOP))
        samples = np.empty(stop - start, np.float32)
        for origin, part in self._parts:
            if origin < stop and start < origin + len(part):
                shared = part[max(0, start - origin) : stop - origin]
                samples[max(0, origin - start) :][: len(shared)] = shared
        return samples

    def powers(self, first: int, last: int) -> Array:
        """The powers of these hops, as far as the track has them. A last, partial hop has none."""
        first = max(0, first)
        if (missing := self._is_decoded.find(0, first, last)) >= 0:
            low = max(0, missing - _SPARE)
            high = min(self._is_decoded.rfind(0, first, last) + 1 + _SPARE, len(self._powers))
            part = self._resampled(self._offset + low * HOP, self._offset + min(high * HOP, self.samples))
            self._parts.append((low * HOP, part))
            self._powers[low:high] = core.hop_powers(part, HOP)[: high - low]
            self._is_decoded[low:high] = b"\1" * (high - low)
        return self._powers[first:last]

    def _resampled(self, start: int, stop: int) -> Array:
        step = RATE // math.gcd(RATE, self._rate)  # between the samples that fall exactly on a stored frame
        origin = max(0, start - round(_LEAD * RATE)) // step * step
        first, last = origin * self._rate // RATE, min(math.ceil((stop / RATE + _TAIL) * self._rate), self._frames)
        blocks = list(map(self._mono, self._decode(first, last)))
        if not blocks or sum(map(len, blocks)) != last - first:
            raise CannotSeek
        mono = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return (mono if self._rate == RATE else soxr.resample(mono, self._rate, RATE))[start - origin : stop - origin]

    def _mono(self, block: Array) -> Array:
        if not self._is_checked and has_sound(block):
            self._is_checked = True
            if block.shape[1] == 2 and bitstream_format(block.ravel()):
                raise CannotSeek
        return self._mix(block)


@contextmanager
def seekable(path: StrPath, shortest: float, excerpt: Excerpt | None = None) -> Iterator[SeekableTrack]:
    """Open a file of at least `shortest` seconds, in a format that seeks exactly, whose header tells the truth.

    Raises `CannotSeek` for any other, and when a part that is asked for turns out to be damaged.
    """
    with opened(path) as file:
        if file.size < _LEAST_BYTE_RATE * shortest:
            raise CannotSeek
        if file.is_webm() or file.is_mp4():
            from .ffmpeg import indexed_decoder

            yield SeekableTrack(path, excerpt, *indexed_decoder(path, file, shortest))
            return
        if file.is_mp3_of_wrong_size() or 0 < file.mp3_seconds() < shortest:
            raise CannotSeek
        file.seek(0)
        try:
            with ForwardSound.of(file) as sound:
                rate = sound.samplerate
                is_noisy = sound.subtype == "MPEG_LAYER_III" and rate < _LEAST_MP3_RATE
                if sound.frames < shortest * rate or not sound.subtype.startswith(_EXACT) or is_noisy:
                    raise CannotSeek
                decode = _vorbis_decoder(file, sound) if sound.subtype == "VORBIS" else partial(_sound_part, sound)
                frames = _true_length(path, file, sound, decode)
                if is_music_opus(file, sound):
                    from .ffmpeg import part_decoder

                    decode, rate = part_decoder(path, "ogg")
                yield SeekableTrack(path, excerpt, decode, frames, rate)
        except soundfile.LibsndfileError as error:
            raise CannotSeek from error


def can_seek(path: StrPath) -> bool:
    """Whether `seekable` opens a file, however short."""
    with suppress(CannotSeek, AudioError), seekable(path, 0):
        return True
    return False


def sought_excerpt(path: StrPath, start: float, duration: float) -> Array:
    """As `load_excerpt`, without decoding what comes before the excerpt where that can be avoided."""
    if start >= _NEAR_START:
        with suppress(CannotSeek), seekable(path, start, (start, duration)) as track:
            return track.read(0, track.samples)
    return load_excerpt(path, start, duration)


def _sound_part(sound: ForwardSound, first: int, last: int) -> Iterator[Array]:
    sound.seek(first)
    return sound_blocks(sound, last - first)


def _vorbis_decoder(file: Part, sound: ForwardSound) -> Decode:
    """Avoids the two seeks that libsndfile gets wrong in Vorbis: a short way forward, and into the last page."""
    position, last_page = file.tell(), file.last_page_frames()
    file.seek(position)  # the decoder shares it
    if last_page is None:
        raise CannotSeek

    def decode(first: int, last: int) -> Iterator[Array]:
        safe = min(first, sound.frames - last_page - _VORBIS_PACKET)
        sound.seek(0)
        for _ in _sound_part(sound, safe if safe > _VORBIS_NEAR * sound.samplerate else 0, first):
            pass
        return sound_blocks(sound, last - first)

    return decode


def _true_length(path: StrPath, file: Part, sound: ForwardSound, decode: Decode) -> int:
    """The frames that a file holds, if its audio and its bytes end where the header says.

    An MP3 without a Xing header may end a little sooner, since its length is worked out from its first frame.
    """
    for back in sound.samplerate // 10, sound.frames // 100:
        if found := sum(map(len, decode(sound.frames - back, sound.frames))):
            break
    position = file.tell()
    if not found or not is_finished(file, sound):
        raise CannotSeek
    if is_joined(path) if sound.format in ("FLAC", "OGG") else file.is_before_another():
        raise CannotSeek
    file.seek(position)  # the decoder shares it
    return sound.frames - back + found
