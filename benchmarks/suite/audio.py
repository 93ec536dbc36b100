"""Decoding, windows, spectra, MFCCs and scanning."""

from pathlib import Path

import av
import numpy as np
import soundfile

from affetto.audio import windows
from affetto.audio.decode import RATE, load
from affetto.audio.mfcc import mfcc
from affetto.audio.scan import find_audio
from affetto.audio.spectra import frame_starts, spectra


def write_noise(path, seconds, rate=44100, channels=2):
    """Pulsing noise with most of its power low, as music has."""
    if str(path).endswith(".webm"):
        write_noise(ogg := f"{path}.opus", seconds, rate, channels)
        with av.open(ogg) as source, av.open(path, "w") as target:
            stream = target.add_stream_from_template(source.streams.audio[0])
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = stream
                target.mux(packet)
        return
    rate, options = (48000, {"format": "OGG", "subtype": "OPUS"}) if str(path).endswith(".opus") else (rate, {})
    noise = np.random.default_rng(0).normal(0, 0.02, (rate + 15, channels))
    second = sum(noise[i : i + rate] for i in range(16)) * np.linspace(1, 0.2, rate)[:, None]
    with soundfile.SoundFile(path, "w", rate, channels, **options) as file:
        for _ in range(seconds):
            file.write(second)


class Decode:
    params = ("wav", "flac", "mp3", "ogg", "opus", "webm")
    param_names = ("format",)

    def setup_cache(self):
        for format in self.params:
            write_noise(f"clip.{format}", 30)

    def time_load(self, format):
        load(f"clip.{format}")

    def time_windows(self, format):
        windows.track_windows(f"clip.{format}", 10, 12)


class Seek:
    timeout = 180
    params = ("wav", "flac", "mp3", "ogg", "opus", "webm")
    param_names = ("format",)

    def setup_cache(self):
        for format in self.params:
            write_noise(f"song.{format}", 240)

    def time_windows(self, format):
        windows.track_windows(f"song.{format}", 10, 8, seek=True)

    def time_excerpt(self, format):
        windows.track_windows(f"song.{format}", 10, 8, (200, 30), seek=True)


class LongTrack:
    params = (4, 40)
    param_names = ("minutes",)

    def setup_cache(self):
        for minutes in self.params:
            write_noise(f"{minutes}.wav", 60 * minutes, RATE, 1)

    def time_windows(self, minutes):
        windows.track_windows(f"{minutes}.wav", 10, 12)

    def peakmem_windows(self, minutes):
        windows.track_windows(f"{minutes}.wav", 10, 12)


class Spectra:
    params = ((512, 1024, 1296, 4096), ("float32", "float64"))
    param_names = ("size", "dtype")

    def setup(self, size, dtype):
        self.y = np.random.default_rng(0).normal(0, 0.1, 10 * RATE).astype(dtype)
        self.starts, self.taper = frame_starts(len(self.y), size, size / 4), np.hanning(size).astype(dtype)

    def time_magnitudes(self, size, dtype):
        spectra(self.y, self.starts, self.taper, bins=size // 2 + 1)


class Mfcc:
    params = (1, 30, 300)
    param_names = ("seconds",)

    def setup(self, seconds):
        self.y = np.random.default_rng(0).normal(0, 0.1, seconds * RATE).astype(np.float32)

    def time_mfcc(self, seconds):
        mfcc(self.y)


class Scan:
    def setup_cache(self):
        for album in range(1000):
            folder = Path("library", str(album // 10), str(album))
            folder.mkdir(parents=True)
            for name in ["cover.jpg", *(f"{track}.mp3" for track in range(10))]:
                (folder / name).touch()

    def time_10000_files(self):
        find_audio("library")
