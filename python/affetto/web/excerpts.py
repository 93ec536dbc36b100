"""Which part of a track is played, and how it sounds."""

import io
from itertools import accumulate

import numpy as np
import soundfile

from .._types import Array, StrPath
from ..audio.codecs import read_blocks
from ..audio.decode import RATE, RATES, stream
from ..audio.errors import AudioError
from ..audio.loudness import HOP, Loudness, loudness_gain
from ..audio.seeking import sought_excerpt

_PLAYBACK = 0.7  # of the standard level: −23 dB, which leaves room for the peaks of nearly all music
_CEILING = 0.98
_LIMITER_HOP = 256
_QUIET = 1e-4  # power, relative to the loudest hop's, under which a hop is a pause
_DITHER = 1e-8
_PADDING = 0.2  # seconds
_FULL_SCALE = 1 << 15


def choose_start(path: StrPath, start: int, seconds: int) -> int:
    """Find the whole second nearest to `start` at which an excerpt of `seconds` is as free of pauses as any.

    The file is read only as far as needed. Raises `AudioError` if it cannot be read.
    """
    loudness = Loudness()
    for block in stream(path):
        loudness.add(block)
        if loudness.samples >= (start + seconds) * RATE and _sounding(loudness).sum() * HOP >= seconds * RATE:
            break
    total = np.concatenate([[0], _sounding(loudness).cumsum()])
    starts = np.arange(max(0, loudness.samples // RATE - seconds) + 1)
    sound = total[np.minimum((starts + seconds) * RATE // HOP, len(total) - 1)] - total[starts * RATE // HOP]
    full = starts[sound >= 0.85 * sound.max()]
    return int(full[np.abs(full - start).argmin()])


def excerpt_wav(path: StrPath, start: float, seconds: float) -> bytes:
    """An excerpt as a 16-bit WAV file at the common loudness, with no click at its ends and no clipping."""
    samples = sought_excerpt(path, start, seconds)
    samples = _limited((samples - samples.mean()) * (_PLAYBACK * loudness_gain(samples)))
    distance = np.arange(len(samples))
    samples *= np.minimum(1, np.minimum(distance, distance[::-1]) / (0.01 * RATE))
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, "PCM_16", format="WAV")
    return file.getvalue()


def original_wav(path: StrPath, longest: float) -> bytes:
    """A whole file as 16-bit WAV, with its own rate, channels and level, and none of its tags.

    Raises `AudioError` if it cannot be read, or lasts over `longest` seconds.
    """
    if not is_short(path, longest):
        raise AudioError(path, f"lasts over {longest:g} s, and cannot be played whole")
    blocks, forms = [], set()
    for block, rate in read_blocks(path):
        forms.add((rate, block.shape[1]))
        if len(forms) > 1 or rate not in RATES or not np.isfinite(block).all():
            raise AudioError(path, "is damaged, or changes its sample rate or channels midway")
        blocks.append(np.rint(block * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16))
    file = io.BytesIO()
    soundfile.write(file, np.concatenate(blocks), rate, "PCM_16", format="WAV")
    return file.getvalue()


def is_short(path: StrPath, longest: float) -> bool:
    """Whether a file lasts at most `longest` seconds, give or take an encoder's padding. It is read no further."""
    lengths = accumulate(len(block) / max(rate, 1) for block, rate in read_blocks(path))
    return all(length <= longest + _PADDING for length in lengths)


def _sounding(loudness: Loudness) -> Array:
    powers = loudness.powers()
    return powers > max(_DITHER, _QUIET * powers.max())


def _limited(samples: Array) -> Array:
    """Turn down the moments whose peaks pass the ceiling, by a gain that glides from hop to hop."""
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), _LIMITER_HOP))
    gains = np.pad(_CEILING / np.maximum(peaks, _CEILING), 1, "edge")
    at_borders = np.minimum(gains[:-1], gains[1:])
    return samples * np.interp(np.arange(len(samples)), _LIMITER_HOP * np.arange(len(at_borders)), at_borders)
