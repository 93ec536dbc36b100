"""Copies of a recording that should get its score: encoded again at a low bit rate, or mildly filtered."""

from pathlib import Path

import av
import numpy as np
import scipy.fft
import soundfile

from affetto._types import Array
from affetto.audio.decode import RATE, load


def encoded(source: Path, stem: Path, rng: np.random.Generator) -> Path:
    """Write `source` as AAC, MP3 or Ogg Vorbis, off its frame grid, at `stem` with the format's suffix."""
    samples = _headroom(load(source))[rng.integers(512) :]
    suffix = rng.choice([".m4a", ".mp3", ".ogg"], p=[0.5, 0.2, 0.3])
    path = stem.with_suffix(suffix)
    if suffix == ".ogg":
        soundfile.write(path, samples, RATE, compression_level=rng.uniform(0.6, 0.95))
        return path
    codec = "aac" if suffix == ".m4a" else "libmp3lame"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, RATE, layout="mono", bit_rate=8000 * int(rng.integers(4, 9)))
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def filtered(source: Path, stem: Path, rng: np.random.Generator) -> Path:
    """Write `source` as a WAV file with a few decibels of equalisation, a low cut and a high cut."""
    samples = load(source)
    size = scipy.fft.next_fast_len(len(samples) + RATE // 4, real=True)
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    decibels = np.interp(hertz, np.geomspace(60, 9000, 5), rng.normal(0, 2, 5))
    low_cut = 1j * hertz / (1j * hertz + rng.uniform(10, 50))
    high_cut = 1 / np.sqrt(1 + (hertz / rng.uniform(7500, 12_000)) ** 24)
    response = 10 ** (decibels / 20) * low_cut * high_cut
    result = scipy.fft.irfft(scipy.fft.rfft(samples, size) * response, size)[: len(samples)]
    path = stem.with_suffix(".wav")
    soundfile.write(path, _headroom(result), RATE)
    return path


def _headroom(samples: Array) -> Array:
    return (0.7 * samples / np.abs(samples).max()).astype(np.float32)
