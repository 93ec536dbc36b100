import gc
import os
import pickle
import struct

import av
import numpy as np
import pytest
import soundfile
import soxr

import affetto
from affetto.audio import ffmpeg
from affetto.audio.decode import RATE, AudioError, load, load_excerpt, stream
from audio_files import encode, music, relative_error, write


def stereo(y):
    return np.column_stack([y, y])


@pytest.mark.parametrize(
    ("name", "rate", "options", "tolerance"),
    [
        ("a.wav", 8000, {"subtype": "PCM_U8"}, 0.1),
        ("a.wav", 11025, {"subtype": "ULAW"}, 0.05),
        ("a.wav", 22050, {"subtype": "DOUBLE"}, 1e-7),
        ("a.wav", 192000, {"subtype": "FLOAT"}, 0.005),
        ("a.aiff", 48000, {"subtype": "PCM_32"}, 0.005),
        ("a.flac", 96000, {"subtype": "PCM_24"}, 0.005),
        ("a.ogg", 44100, {}, 0.1),
        ("a.ogg", 48000, {"subtype": "OPUS"}, 0.1),
        ("a.mp3", 44100, {"bitrate_mode": "VARIABLE", "compression_level": 0.3}, 0.1),
        ("a.m4a", 44100, {}, 0.1),
    ],
)
def test_every_format_gives_the_same_samples(tmp_path, capfd, name, rate, options, tolerance):
    path = write(tmp_path / name, stereo(music(4, rate)), rate, **options)
    y = affetto.load(path.rename(tmp_path / "misnamed.WMA"))
    assert y.dtype == np.float32
    assert 0 <= len(y) - 4 * RATE <= (512 if name == "a.m4a" else 0)
    assert relative_error(y, music(4)) < tolerance
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.flac"])
def test_an_event_at_20_seconds_stays_there(tmp_path, name):
    y = np.zeros(21 * 44100, np.float32)
    y[20 * 44100 - 8 : 20 * 44100 + 9] = 0.8 * np.hanning(17)
    assert np.argmax(load(write(tmp_path / name, y, 44100))) == 20 * RATE


def test_ordinary_files_avoid_the_slow_decoder(tmp_path, monkeypatch):
    monkeypatch.setattr("affetto.audio.ffmpeg._frames", None)
    for name in ("a.wav", "a.aiff", "a.flac", "a.mp3", "a.ogg", "a.m4a"):
        assert len(load(write(tmp_path / name, music(4)))) >= 4 * RATE


def test_a_sample_rate_that_changes_midway(tmp_path):
    path = tmp_path / "a.mp3"
    path.write_bytes(b"".join([write(path, music(3, rate), rate).read_bytes() for rate in (44100, 32000)]))
    assert len(load(path)) / RATE == pytest.approx(6, abs=0.15)


def test_blocks_join_without_a_seam(tmp_path):
    path = write(tmp_path / "a.mp3", stereo(music(10, 44100)), 44100)
    whole = soxr.resample(soundfile.read(path, dtype="float32")[0].mean(axis=1), 44100, RATE)
    blocks = list(stream(path, short=True))
    assert len(blocks) > 3
    np.testing.assert_allclose(np.concatenate(blocks), whole, atol=1e-5)
    np.testing.assert_array_equal(np.concatenate(blocks), np.concatenate(list(stream(path))))


@pytest.mark.parametrize(
    ("bit_rate", "use", "is_damaged", "by_ffmpeg"),
    [(96_000, "audio", 0, 1), (96_000, "audio", 1, 0), (24_000, "lowdelay", 0, 1), (48_000, "voip", 0, 0)],
)
def test_only_whole_opus_in_its_music_mode_goes_to_ffmpeg_and_it_has_the_same_samples(
    tmp_path, monkeypatch, bit_rate, use, is_damaged, by_ffmpeg
):
    settings = {"bit_rate": bit_rate, "options": {"application": use}}
    path, used = encode(tmp_path / "a.opus", music(5.01, 48000), 48000, "libopus", **settings), []
    expected = soxr.resample(soundfile.read(path, dtype="float32")[0], 48000, RATE)
    if is_damaged:
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    monkeypatch.setattr(ffmpeg, "graph_blocks", lambda *of, real=ffmpeg.graph_blocks: used.append(of[1]) or real(*of))
    samples, count = load(path), RATE if is_damaged else None
    assert used.count("ogg") == by_ffmpeg
    np.testing.assert_allclose(samples[:count], expected[:count], atol=1e-4)


@pytest.mark.parametrize("channels", [2, 6])
def test_channels_are_averaged(tmp_path, channels):
    parts = np.column_stack([music(2, seed=seed) for seed in range(channels)])
    y = load(write(tmp_path / "a.wav", parts, subtype="FLOAT"))
    np.testing.assert_allclose(y, parts.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3"])
def test_channels_that_cancel_are_turned_back(tmp_path, name):
    left, right = music(14) + 0.2 * music(14, seed=1), music(14) + 0.2 * music(14, seed=2)
    y = load(write(tmp_path / name, np.column_stack([left, -right])))
    assert relative_error(y, (left + right) / 2) < 0.1
    assert relative_error(load(write(tmp_path / name, np.column_stack([left, -left]))), left) < 0.1


@pytest.mark.parametrize(("sign", "offsets"), [(1, [0.02, -0.02]), (-1, [0.02, 0.02]), (1, [0.3, -0.1, -0.2])])
def test_offsets_do_not_decide_whether_a_channel_is_inverted(tmp_path, sign, offsets):
    y = np.pad(music(10) / 20, (7 * RATE, 0))
    channels = np.column_stack([y, *[sign * y] * (len(offsets) - 1)]) + offsets
    mono = load(write(tmp_path / "a.wav", channels, subtype="FLOAT"))
    np.testing.assert_allclose(mono[7 * RATE :], y[7 * RATE :], atol=1e-6)


def test_a_passage_out_of_phase_does_not_turn_ordinary_stereo(tmp_path):
    both = stereo(music(30))
    both[15 * RATE : 25 * RATE, 1] *= -0.9
    y = load(write(tmp_path / "a.wav", both, subtype="FLOAT"))
    np.testing.assert_allclose(y, both.mean(axis=1), atol=1e-6)


def without_length_header(mp3):
    """An MP3 from its second frame on."""
    return mp3[mp3.index(b"\xff\xf3", mp3.index(b"LAME") + 36) :]


@pytest.mark.parametrize("noise_first", [True, False])
def test_a_variable_rate_mp3_with_no_header_is_read_whole(tmp_path, rng, capfd, noise_first):
    parts = [rng.uniform(-0.5, 0.5, RATE), 0.05 * music(7)]
    y = np.concatenate(parts if noise_first else parts[::-1])
    path = write(tmp_path / "a.mp3", y, bitrate_mode="VARIABLE", compression_level=0.1)
    expected = load(path)
    path.write_bytes(without_length_header(path.read_bytes()))
    y = load(path)
    assert len(y) / RATE == pytest.approx(8, abs=0.1)
    delay = 1105  # of the encoder, which only the header tells
    assert relative_error(y[delay:], expected) < 1e-4
    assert capfd.readouterr().err == ""


def test_mp3s_joined_end_to_end_are_read_whole(tmp_path, capfd):
    path = tmp_path / "a.mp3"
    path.write_bytes(b"".join([write(path, music(5, 44100, seed), 44100).read_bytes() for seed in (0, 1)]))
    assert len(load(path)) / RATE == pytest.approx(10, abs=0.15)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("size", [0, 1000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_with_a_wrong_length_is_read_whole(tmp_path, size):
    path = write(tmp_path / "a.wav", music(3))
    expected, data = load(path), bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, min(size + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, data.index(b"data") + 4, size)
    path.write_bytes(data)
    np.testing.assert_array_equal(load(path), expected)


def test_what_follows_the_samples_of_a_wav_is_not_played(tmp_path, rng):
    path = write(tmp_path / "a.wav", music(3))
    expected = load(path)
    data = bytearray(path.read_bytes() + b"id3 " + struct.pack("<I", 50_000) + rng.bytes(50_000))
    for riff in (len(data) - 50_016, len(data) - 8):  # a tagger may not update the outer length
        struct.pack_into("<I", data, 4, riff)
        path.write_bytes(data)
        np.testing.assert_array_equal(load(path), expected)


@pytest.mark.parametrize("samples", [0, 1000, 2**32 - 1])
def test_a_flac_with_a_wrong_length_is_read_whole(tmp_path, samples):
    path = write(tmp_path / "a.flac", music(8))
    expected, data = load(path), bytearray(path.read_bytes())
    struct.pack_into(">I", data, 22, samples)
    path.write_bytes(data)
    np.testing.assert_array_equal(load(path), expected)


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav"])
def test_large_cover_art_and_flawed_tags_change_nothing(tmp_path, rng, capfd, name):
    path = write(tmp_path / name, music(3, 44100), 44100)
    expected = load(path)
    picture = b"\0image/jpeg\0\3\0" + rng.bytes(3_000_000)
    frames = b"COMM\0\0\0\4\0\0\0eng" + b"APIC" + struct.pack(">IH", len(picture), 0) + picture
    size = bytes(len(frames) >> shift & 0x7F for shift in (21, 14, 7, 0))
    path.write_bytes(b"ID3\3\0\0" + size + frames + path.read_bytes() + b"TAG".ljust(128))
    np.testing.assert_array_equal(load(path), expected)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.m4a"])
def test_a_cut_off_download_is_read_as_far_as_it_goes(tmp_path, capfd, name):
    path, y = tmp_path / name, music(10, 44100)
    if name == "a.m4a":
        encode(path, y, 44100, "aac", {"movflags": "faststart"})
    else:
        write(path, y, 44100)
    whole, data = load(path), path.read_bytes()
    path.write_bytes(data[: len(data) * 6 // 10])
    part = load(path)
    assert 4 < len(part) / RATE < 6.5
    np.testing.assert_allclose(part[:-2000], whole[: len(part) - 2000], atol=1e-4)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.ogg", "a.m4a"])
def test_damage_in_the_middle_does_not_end_the_track(tmp_path, name):
    path = write(tmp_path / name, music(12, 44100), 44100)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 3000] = bytes(3000)
    path.write_bytes(data)
    assert 9 < len(load(path)) / RATE < 12.1


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_samples_that_are_not_finite_are_refused(tmp_path, value):
    y = stereo(music(2))
    y[30_000, 1] = value
    with pytest.raises(AudioError, match="not finite"):
        load(write(tmp_path / "a.wav", y, subtype="FLOAT"))


def test_bad_files_are_named_with_their_cause(tmp_path, rng):
    write(tmp_path / "no samples.wav", np.zeros(0))
    write(tmp_path / "real.wav", music(2))
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "random.mp3").write_bytes(rng.bytes(100_000))
    (tmp_path / "page.mp3").write_text("<html>404</html>")
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile real.wav\n")
    (tmp_path / "folder.wav").mkdir()
    causes = {"empty.mp3": "empty", "folder.wav": "folder", "absent.wav": "no such file"}
    for name in [*causes, "no samples.wav", "random.mp3", "page.mp3", "list.m4a"]:
        with pytest.raises(AudioError, match=causes.get(name, "no audio")) as caught:
            load(tmp_path / name)
        error = pickle.loads(pickle.dumps(caught.value))
        assert error.path == tmp_path / name
        assert str(error) == f"{error.path}: {error.cause}"


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.m4a", "a.caf"])
def test_damaged_headers_give_samples_or_an_audio_error(tmp_path, rng, name):
    path = write(tmp_path / name, music(1))
    original = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(25):
        data = original.copy()
        data[rng.integers(-600, 80, 12)] = rng.integers(256, size=12)
        data[rng.integers(48)] = rng.integers(256)
        path.write_bytes(data.tobytes())
        try:
            assert np.isfinite(load(path)).all()
        except AudioError as error:
            assert error.path == path


@pytest.mark.parametrize("suffix", [".wav", ".m4a"])
def test_a_name_that_is_not_utf8(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", music(1))
    try:
        path = path.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    assert relative_error(load(path), music(1)) < 0.1


@pytest.mark.parametrize(
    "name", ["radość 音 %d [1], a=b; 'c'.m4a", "concat:other.m4a", "file:other.m4a", "a\\b:c|d.m4a"]
)
def test_a_name_means_nothing_to_ffmpeg(tmp_path, monkeypatch, name):
    if os.name == "nt" and ":" in name:
        pytest.skip("Windows forbids this name")
    monkeypatch.chdir(tmp_path)
    if name.isascii() or int(av.__version__.split(".")[0]) >= 18:  # earlier ones may need the slow decoder
        monkeypatch.setattr("affetto.audio.ffmpeg._frames", None)
    write(tmp_path / "other.m4a", music(1, seed=1))
    write(tmp_path / "a.m4a", music(1)).rename(name)
    assert relative_error(load(name), music(1)) < 0.1


def test_an_excerpt_is_a_slice_of_the_track(tmp_path):
    path = write(tmp_path / "a.mp3", music(15, 44100), 44100)
    y = load(path)
    np.testing.assert_array_equal(load_excerpt(path, 4, 8), y[4 * RATE : 12 * RATE])
    np.testing.assert_array_equal(load_excerpt(path, 12, 10), y[12 * RATE :])
    for start, duration in [(16, 1), (-1, 5), (0, 0), (np.nan, 1), (1e300, 1)]:
        with pytest.raises(AudioError, match="excerpt"):
            load_excerpt(path, start, duration)


def test_tags_that_are_not_utf8_do_not_stop_the_careful_decoder(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", 22050, 1) as file:
        file.title = "Cafe"
        file.write(music(2))
    data = path.read_bytes().replace(b"Cafe", b"Caf\xe9")
    size = data.index(b"data") + 4
    path.write_bytes(data[:size] + bytes(4) + data[size + 4 :])
    assert len(affetto.load(path)) == 2 * 22050


@pytest.mark.parametrize("suffix", ["wav", "mp3", "m4a"])
def test_decoding_leaves_no_descriptor_open(tmp_path, suffix):
    def lowest_free():
        with path.open("rb") as file:
            return file.fileno()

    affetto.load(path := write(tmp_path / f"song.{suffix}", music(1)))
    gc.collect()
    gc.disable()
    try:
        before = lowest_free()
        affetto.load(path)
        assert lowest_free() == before
        path.rename(tmp_path / "moved")  # Windows refuses this for an open file
    finally:
        gc.enable()
