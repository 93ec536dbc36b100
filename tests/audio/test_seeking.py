"""Seeking must give the windows that reading through gives, or leave the file to be read through."""

from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from affetto.audio import windows
from affetto.audio.decode import RATE, AudioError, load
from affetto.audio.seeking import SeekableTrack, seekable
from affetto.audio.windows import track_windows
from audio_files import encode, music, relative_error, write

ID3 = b"ID3\3\0\0\0\0\1\0" + bytes(128)


def stereo(seconds, rate, seed=0):
    return np.column_stack([music(seconds, rate, seed), music(seconds, rate, seed + 1)])


@pytest.fixture
def both(monkeypatch):
    """Gives the windows with seeking, those without, and whether the file was read through in spite of `seek`."""
    opened = []
    monkeypatch.setattr(windows, "stream", lambda path, real=windows.stream: opened.append(path) or real(path))

    def both(path, seconds=2, limit=2):
        opened.clear()
        sought = track_windows(path, seconds, limit, seek=True)
        was_read_through = bool(opened)
        return sought, track_windows(path, seconds, limit), was_read_through

    return both


def assert_alike(sought, whole):
    for ours, expected in zip(sought, whole, strict=True):
        assert len(ours) == len(expected)
        assert ours.std() == pytest.approx(expected.std(), rel=0.15)
        ours, expected = ours / ours.std(), expected / expected.std()
        assert min(relative_error(ours[30 + lag :], expected[30:]) for lag in range(-30, 31)) < 0.01


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("a.wav", 22050, {}),
        ("a.aiff", 8000, {}),
        ("a.flac", 48000, {"subtype": "PCM_24"}),
        ("tagged.flac", 11025, {}),
        ("a.ogg", 32000, {}),
        ("a.opus", 16000, {"format": "OGG", "subtype": "OPUS"}),
        ("ffmpeg.opus", 48000, {"format": "OGG", "subtype": "OPUS"}),
        ("tagged.mp3", 44100, {}),
        ("no-length.mp3", 44100, {"compression_level": 0.9, "bitrate_mode": "CONSTANT"}),
        ("a.m4a", 32000, {}),
        ("alac.m4a", 44100, {}),
        ("a.webm", 48000, {}),
    ],
)
def test_any_part_of_any_format_is_what_load_gives(tmp_path, capfd, both, name, rate, options):
    path, y = tmp_path / name, stereo(10, rate)
    codec = {"alac.m4a": "alac", "a.webm": "libopus"}.get(name)
    encode(path, y, rate, codec) if codec else write(path, y, rate, **options)
    if name.startswith("tagged"):
        path.write_bytes(ID3 + path.read_bytes())
    whole = load(path)
    with seekable(path, 5) as track:
        assert track.samples == pytest.approx(len(whole), abs=1)
        for start in 140_001, 0, track.samples - 3000, 70_000:
            assert relative_error(track.read(start, start + 3000), whole[start:]) < 0.01
    sought, expected, was_read_through = both(path)
    assert not was_read_through
    assert_alike(sought, expected)
    assert not capfd.readouterr().err


def test_opus_in_its_speech_mode_keeps_its_decoder(tmp_path):
    path = tmp_path / "a.opus"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libopus", 48000, options={"application": "voip"}, layout="mono", bit_rate=12_000)
        frame = av.AudioFrame.from_ndarray(music(10, 48000)[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    with seekable(path, 5) as track:
        assert relative_error(track.read(0, 50_000), load(path)) < 1e-4


@pytest.mark.parametrize("fault", ["cut off", "joined", "written live", "vorbis"])
def test_a_webm_is_read_through_unless_it_is_whole_opus(tmp_path, both, fault):
    path, options = tmp_path / "a.webm", {"live": "1"} if fault == "written live" else {}
    with av.open(str(path), "w", container_options=options) as container:
        codec = "vorbis" if fault == "vorbis" else "libopus"
        stream = container.add_stream(codec, 48000, options={"strict": "experimental", "compression_level": "0"})
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(stereo(14, 48000).T, np.float32), "fltp", "stereo")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    data = path.read_bytes()
    path.write_bytes({"cut off": data[: len(data) * 4 // 5], "joined": 2 * data}.get(fault, data))
    sought, whole, was_read_through = both(path)
    assert was_read_through
    assert_array_equal(sought, whole)


def test_vorbis_is_exact_after_short_seeks_and_in_its_last_page(tmp_path, rng):
    path = write(tmp_path / "a.ogg", music(30))
    whole = load(path)
    with seekable(path, 5) as track:
        for start in [*range(0, track.samples, 50_000), *rng.integers(track.samples, size=20)]:
            assert_allclose(track.read(start, start + 1000), whole[start : start + 1000], atol=1e-5)


def test_little_but_the_windows_is_decoded_and_the_ends_are_trimmed(tmp_path, monkeypatch, both):
    y = np.concatenate([np.zeros(3 * RATE + 7), music(200), np.zeros(5 * RATE)])
    path, decoded, real = write(tmp_path / "a.wav", y + 0.1), [], SeekableTrack._resampled
    monkeypatch.setattr(SeekableTrack, "_resampled", lambda *args: decoded.append(args[2] - args[1]) or real(*args))
    sought, whole, was_read_through = both(path, 10, 4)
    assert not was_read_through
    assert sum(decoded) < (4 * 11 + 8 + 8) * RATE
    assert_alike(sought, whole)
    quiet = track_windows(write(tmp_path / "b.wav", y / 8, subtype="FLOAT"), 10, 4, seek=True)
    assert_allclose(quiet, sought, atol=1e-4)


@pytest.mark.parametrize("excerpt", [(25.5, 3), (25.5, 20), (3, 20), (40, 1000), (55, 1000)])
def test_an_excerpt_is_sought_too(tmp_path, monkeypatch, excerpt):
    path = write(tmp_path / "a.flac", music(60, 16000), 16000)
    expected = track_windows(path, 2, 2, excerpt)
    monkeypatch.setattr("affetto.audio.decode.stream", None)
    assert_alike(track_windows(path, 2, 2, excerpt, seek=True), expected)


@pytest.mark.parametrize(
    ("excerpt", "cause"), [((40, 30), "ends before"), ((25, np.nan), "no excerpt"), ((-1, 30), "no ex")]
)
def test_an_excerpt_that_is_not_there_is_refused(tmp_path, excerpt, cause):
    with pytest.raises(AudioError, match=cause):
        track_windows(write(tmp_path / "a.wav", music(30)), 2, 2, excerpt, seek=True)


def test_an_inverted_channel_is_turned_back(tmp_path, both):
    sought, whole, was_read_through = both(write(tmp_path / "a.wav", music(12)[:, None] * [1, -1]))
    assert not was_read_through
    assert_alike(sought, whole)


@pytest.mark.parametrize("decibels", [-200, -55, -30])
@pytest.mark.parametrize(
    "layout",
    [(8, 30, 22), (14.5, 9, 36.5), (5, 9, 46), (5, 50, 5), (52, 8, 0), (0, 8, 52)],
    ids=["a window", "a window's end", "a window's start", "every window", "the end", "the start"],
)
def test_a_gap_is_no_more_scored_than_without_seeking(tmp_path, rng, both, layout, decibels):
    before, gap, after = layout
    hiss = rng.normal(0, music(5).std() * 10 ** (decibels / 20), gap * RATE)
    y = np.concatenate([music(before), hiss, music(after, seed=1)])
    sought, whole, _ = both(write(tmp_path / "a.wav", y, subtype="FLOAT"), 4, 2)
    assert_alike(sought, whole)
    assert_allclose(*([np.mean(np.diff(w) == 0) for w in each] for each in (sought, whole)), atol=0.01)


def test_a_gap_is_found_when_no_music_is_seen_beside_it(tmp_path, rng, both):
    y = rng.normal(0, 0.004, 100 * RATE)
    y[5 * RATE : 13 * RATE] = 2 * music(8)
    sought, whole, was_read_through = both(write(tmp_path / "a.wav", y))
    assert was_read_through
    assert_array_equal(sought, whole)


def test_a_quiet_passage_is_no_reason_to_read_through(tmp_path, both):
    y = np.concatenate([music(8), music(14) / 40, music(38)])
    sought, whole, was_read_through = both(write(tmp_path / "a.wav", y, subtype="FLOAT"), 4, 2)
    assert not was_read_through
    assert_alike(sought, whole)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3", ".m4a"])
@pytest.mark.parametrize("fault", ["joined", "cut off"])
def test_a_file_whose_header_lies_gives_the_windows_of_what_it_holds(tmp_path, both, suffix, fault):
    path, options = tmp_path / f"a{suffix}", {"movflags": "faststart"}
    first, second = (
        (encode(path, y, 32000, "aac", options) if suffix == ".m4a" else write(path, y, 32000)).read_bytes()
        for y in (music(12, 32000), music(12, 32000, seed=1))
    )
    path.write_bytes(first + second if fault == "joined" else first[: len(first) * 9 // 10])
    sought, whole, was_read_through = both(path)
    assert was_read_through or fault == "cut off"
    assert_alike(sought, whole)


@pytest.mark.parametrize("kind", ["short", "mp3 at a low rate", "adpcm", "short wav header", "damaged window"])
def test_other_files_are_read_through(tmp_path, capfd, both, kind):
    path = tmp_path / {"mp3 at a low rate": "a.mp3", "damaged window": "a.flac"}.get(kind, "a.wav")
    write(path, music(8 if kind == "short" else 30), **{"subtype": "IMA_ADPCM"} if kind == "adpcm" else {})
    data = bytearray(path.read_bytes())
    if kind == "short wav header":
        data[40:44] = (40 * RATE).to_bytes(4, "little")
    if kind == "damaged window":
        data[len(data) // 4 : len(data) // 4 + 5000] = bytes(5000)
    path.write_bytes(data)
    sought, whole, was_read_through = both(path)
    assert was_read_through
    assert_array_equal(sought, whole)
    assert not capfd.readouterr().err


def test_a_bitstream_stored_as_samples_is_not_taken_for_noise(tmp_path, both):
    stream = encode(tmp_path / "a.spdif", stereo(10, 48000), 48000, "ac3").read_bytes()
    soundfile.write(tmp_path / "a.wav", np.frombuffer(stream, "<i2").reshape(-1, 2), 48000)
    sought, whole, was_read_through = both(tmp_path / "a.wav")
    assert was_read_through
    assert_array_equal(sought, whole)


@pytest.mark.parametrize(("value", "cause"), [(0, "silent"), (np.nan, "not finite"), (None, "no such file")])
def test_the_causes_of_a_skip_are_the_same(tmp_path, value, cause):
    if value is not None:
        write(tmp_path / "a.wav", np.full(20 * RATE, float(value)), subtype="FLOAT")
    with pytest.raises(AudioError, match=cause):
        track_windows(tmp_path / "a.wav", 2, 2, seek=True)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3", ".m4a"])
def test_a_damaged_header_gives_windows_or_an_audio_error(tmp_path, rng, suffix):
    path = write(tmp_path / f"a{suffix}", music(4, 32000), 32000)
    whole, usable = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(15):
        data = whole.copy()
        data[rng.integers(-900, 0, 2) if suffix == ".m4a" else rng.integers(60, size=1)] = rng.integers(256)
        path.write_bytes(data)
        with suppress(AudioError):
            assert np.isfinite(track_windows(path, 1, 1, seek=True)).all()
            usable += 1
    assert usable or suffix == ".ogg"  # whose pages have a checksum
