"""Loading and MFCCs against librosa."""

import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np

import affetto

from ..suite.audio import write_noise
from .harness import Race


def race_load():
    with tempfile.TemporaryDirectory() as folder:
        for format, target in (("mp3", 1.5), ("flac", 1.4), ("wav", 2)):
            path = Path(folder, f"clip.{format}")
            write_noise(path, 30)
            ours, peer = partial(affetto.load, path), partial(librosa.load, path)
            yield Race(f"load, 30 s of stereo {format}", ours, "librosa", peer, target)


def race_mfcc():
    for seconds in (30, 300):
        y = np.random.default_rng(0).normal(0, 0.1, seconds * 22050).astype(np.float32)
        peer = partial(librosa.feature.mfcc, y=y, n_fft=512, hop_length=256, n_mels=36, center=False)
        yield Race(f"MFCCs, {seconds} s", partial(affetto.mfcc, y), "librosa", peer, 2)
