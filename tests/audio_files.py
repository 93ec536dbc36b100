"""Small audio files for tests."""

import av
import mutagen.id3
import numpy as np
import soundfile


def music(seconds, rate=22050, seed=0):
    """Decaying notes under 4 kHz, the same piece at any rate."""
    rng = np.random.default_rng(seed)
    pitch, level = rng.uniform([110, 0.1], [880, 0.25], (int(seconds * 4) + 1, 2)).T
    note, t = np.divmod(np.arange(round(seconds * rate)) / rate, 0.25)
    note, t = note.astype(int), t.astype(np.float32)
    phase = (2 * np.pi * pitch[note] * t).astype(np.float32)
    envelope = level[note] * np.exp(-6 * t) * np.minimum(1, 200 * (0.25 - t))
    return (envelope * sum(np.sin(k * phase) / k for k in (1, 2, 4))).astype(np.float32)


def write(path, samples, rate=22050, **options):
    """Write with libsndfile, or with FFmpeg for .m4a."""
    if path.suffix == ".m4a":
        return encode(path, samples, rate, "aac")
    with soundfile.SoundFile(path, "w", rate, 1 if samples.ndim == 1 else samples.shape[1], **options) as file:
        for start in range(0, len(samples), 1 << 15):  # the Vorbis encoder overflows its stack on long writes
            file.write(samples[start : start + (1 << 15)])
    return path


def encode(path, samples, rate, codec, container_options=None, bit_rate=128_000, options=None):
    """Write mono or stereo with FFmpeg. That of PyAV 19.2 cannot finish an MP3 of 128 kbit/s or more."""
    planes = np.ascontiguousarray(np.atleast_2d(samples.T), np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(str(path), "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, rate, options, layout=layout, bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def relative_error(y, expected):
    n = min(len(y), len(expected))
    return np.linalg.norm(y[:n] - expected[:n]) / np.linalg.norm(expected[:n])


def set_tags(path, **tags):
    """Tag a file with mutagen, in its format's own way."""
    file = mutagen.File(path, easy=True)
    if file.tags is None:
        file.add_tags()
    if isinstance(file.tags, mutagen.id3.ID3):  # WAV and AIFF have no easy interface
        frames = {"artist": mutagen.id3.TPE1, "title": mutagen.id3.TIT2, "album": mutagen.id3.TALB}
        tags = {frames[name].__name__: frames[name](encoding=3, text=text) for name, text in tags.items()}
    file.update(tags)
    file.save()
    return path
