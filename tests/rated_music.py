"""The music that map/ratings-0.2.csv rates. It is made from whole numbers, so its bytes are the same everywhere."""

import shutil
import wave
from pathlib import Path

import numpy as np

STORED = Path(__file__).parent / "models" / "stored" / "audio"


def write_rated_music(folder):
    """Version 0.2 sampled the WAV files. The twins differ only between its samples, so it hashed one of them whole."""
    folder.mkdir()
    shutil.copy(STORED / "short.flac", folder)
    time = np.arange(14 * 22050)
    for name, period in ("long", 101), ("twin-1", 67), ("twin-2", 67), ("disc", 83):
        samples = time % period * 90 + time * time // 4001 % 5003 - 7000
        if name == "twin-2":
            samples[2000:2100] = 0
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 22050, 0, "NONE", ""))
            file.writeframes(samples.astype("<i2").tobytes())
    cues = "TRACK 1 AUDIO\nINDEX 01 00:00:00\nTRACK 2 AUDIO\nINDEX 01 00:06:00\n"
    (folder / "disc.cue").write_text(f'FILE "disc.wav" WAVE\n{cues}')
