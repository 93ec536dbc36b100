"""One recording written out in the ways that must not change its score."""

import numpy as np
import soundfile
import soxr

from audio_files import encode, write


def renditions(source, folder):
    """Write each rendition of the file `source` under `folder`, and return their paths by name."""
    samples, rate = soundfile.read(source, dtype="float32", always_2d=True)
    mono = samples.mean(axis=1)
    stereo = np.column_stack([samples[:, 0], samples[:, -1]])

    def at(new_rate, signal):
        return 0.8 * soxr.resample(signal, rate, new_rate), new_rate

    def padded(before, after):
        return np.pad(0.8 * mono, (int(before * rate), int(after * rate))), rate

    def path(name):
        return folder / f"{source.stem}-{name}"

    return {
        "FLAC, 48 kHz stereo": write(path("48.flac"), *at(48_000, stereo)),
        "FLAC, 22,050 Hz mono": write(path("22.flac"), *at(22_050, mono)),
        "MP3, 128 kbit/s stereo": write(
            path("128.mp3"), *at(44_100, stereo), bitrate_mode="CONSTANT", compression_level=0.66
        ),
        "MP3, 64 kbit/s, 22,050 Hz mono": encode(path("64.mp3"), *at(22_050, mono), "libmp3lame", bit_rate=64_000),
        "AAC, 128 kbit/s stereo": encode(path("128.m4a"), *at(44_100, stereo), "aac"),
        "AAC, 64 kbit/s, 32 kHz mono": encode(path("64.m4a"), *at(32_000, mono), "aac", bit_rate=64_000),
        "Ogg Vorbis, 44.1 kHz stereo": write(path("44.ogg"), *at(44_100, stereo)),
        "30 dB quieter, 16 bits": write(path("quiet.wav"), mono * 10 ** (-30 / 20), rate),
        "3.3 s and 7 s of silence added": write(path("padded.wav"), *padded(3.3, 7)),
    }
