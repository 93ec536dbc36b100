"""Files that hold several files, or another format than they seem to."""

import struct

import av
import numpy as np
import pytest

from affetto.audio.decode import RATE, AudioError, load
from audio_files import encode, music, relative_error, write


def stereo(y):
    return np.column_stack([y, y])


def assert_joins(path, *files):
    """Joined end to end, the files give the samples that each gives alone."""
    alone = []
    for content in files:
        path.write_bytes(content)
        alone.append(load(path))
    path.write_bytes(b"".join(files))
    y, expected = load(path), np.concatenate(alone)
    assert len(y) == pytest.approx(len(expected), abs=2)
    assert relative_error(y, expected) < 0.01


@pytest.mark.parametrize(
    ("name", "options"),
    [(f"a.{suffix}", {}) for suffix in ("wav", "aiff", "flac", "ogg", "m4a")] + [("a.ogg", {"subtype": "OPUS"})],
)
@pytest.mark.parametrize("second", ["the same", "longer", "stereo", "another rate", "tiny"])
def test_joined_files_are_read_one_after_another(tmp_path, capfd, name, options, second):
    path, rate = tmp_path / name, 48000 if options else RATE
    first = write(path, music(2, rate), rate, **options).read_bytes()
    y, rate = {
        "the same": (None, None),
        "longer": (music(3, rate, 1), rate),
        "stereo": (stereo(music(1, rate, 1)), rate),
        "another rate": (music(1, 16000, 1), 16000),
        "tiny": (music(0.1, rate, 1), rate),
    }[second]
    middle = first if y is None else write(path, y, rate, **options).read_bytes()
    assert_joins(path, first, middle)
    assert_joins(path, first, middle, first)
    assert capfd.readouterr().err == ""


def test_joined_files_with_tags_between_them(tmp_path):
    wav = write(tmp_path / "a.wav", music(2)).read_bytes() + b"LIST\4\0\0\0INFO"
    assert_joins(tmp_path / "a.wav", wav, wav)
    flac = b"ID3\3\0\0\0\0\0\x10" + bytes(16) + write(tmp_path / "a.flac", music(2)).read_bytes()
    assert_joins(tmp_path / "a.flac", flac, flac)
    m4a = write(tmp_path / "a.m4a", music(2)).read_bytes()
    for between in (b"TAG" + b"x" * 125, bytes(1000)):
        assert_joins(tmp_path / "a.m4a", m4a + between, m4a)


def test_a_link_that_is_cut_off_does_not_hide_the_next(tmp_path):
    path = tmp_path / "a.ogg"
    first, second = (write(path, music(6, 48000, seed), 48000, subtype="OPUS").read_bytes() for seed in (0, 1))
    expected = load(path)
    path.write_bytes(first[: len(first) // 2] + second)
    y = load(path)
    assert len(y) > 7 * RATE
    assert relative_error(y[-len(expected) :], expected) < 0.2  # it may lie part of a sample off


def test_a_chain_of_a_codec_that_only_ffmpeg_reads(tmp_path):
    path = tmp_path / "a.oga"
    assert_joins(path, *(encode(path, music(2, rate), rate, "flac").read_bytes() for rate in (16000, 32000)))


def test_an_ogg_with_two_streams_is_not_a_chain(tmp_path):
    with av.open(str(tmp_path / "a.ogg"), "w") as container:
        for stream in [container.add_stream("libopus", 48000, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(music(2, 48000)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    assert len(load(tmp_path / "a.ogg")) == 2 * RATE


def assert_is_the_music(y, seconds):
    """Whatever the codec's delay."""
    expected = music(seconds)
    assert len(y) / RATE == pytest.approx(seconds, abs=0.15)
    assert relative_error(y[np.correlate(y[: RATE + 3000], expected[:RATE]).argmax() :], expected) < 0.2


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("ts", "aac"), ("m2ts", "ac3"), ("mpg", "mp2"), ("flv", "aac"), ("avi", "ac3")],
)
def test_other_containers_under_the_name_m4a(tmp_path, suffix, codec):
    path = encode(tmp_path / f"a.{suffix}", stereo(music(2, 44100)), 44100, codec)
    assert_is_the_music(load(path.rename(tmp_path / "a.m4a")), 2)


def test_dsd(tmp_path):
    rate, bits, error = 352_800, [], 0.0
    for value in music(1, rate).tolist():  # a first-order sigma-delta modulator
        bits.append(error + value > 0)
        error += value - (1 if bits[-1] else -1)

    def chunk(name, content):
        return name + struct.pack(">Q", len(content)) + content

    properties = (
        chunk(b"FS  ", struct.pack(">I", rate))
        + chunk(b"CHNL", b"\0\1C   ")
        + chunk(b"CMPR", b"DSD \x0enot compressed\0")
    )
    form = (
        b"DSD "
        + chunk(b"FVER", b"\1\5\0\0")
        + chunk(b"PROP", b"SND " + properties)
        + chunk(b"DSD ", np.packbits(bits).tobytes())
    )
    (tmp_path / "a.dff").write_bytes(chunk(b"FRM8", form))
    y = load(tmp_path / "a.dff")
    assert len(y) == RATE
    assert np.correlate(y, music(1)[:-100]).max() / np.sum(music(1)[:-100] ** 2) == pytest.approx(1, abs=0.05)


def dts(rng, frames=100):
    """A mono DTS stream at 44.1 kHz, with noise in the lowest of its 32 bands. PyAV has no encoder for it."""
    # Each field is (value, bits). A frame has 512 samples in 1792 bytes, which fill 512 stereo samples of 14 bits.
    header = [
        (0x7FFE8001, 32),
        (0x3F, 6),
        (0, 1),
        (15, 7),
        (1791, 14),
        (0, 6),
        (8, 4),
        (22, 5),
        (0, 14),
        (7, 4),
        (0, 11),
    ]
    coding = [(1, 4), (0, 3), (0, 5), (1, 5), (0, 5), (5, 3), (6, 3), (2**24 - 1, 24)]  # two bands, no Huffman codes
    subframe = [(0, 7), (11, 5), (0, 5), (48, 6)]  # the first band has samples of 8 bits
    bits = ""
    for _ in range(frames):
        fields = header + coding
        for _ in range(2):
            fields += [*subframe, *((value, 8) for value in rng.integers(256, size=8)), (0xFFFF, 16)]
        bits += "".join(f"{value:0{width}b}" for value, width in fields).ljust(8 * 1792, "0")
    return np.packbits(np.frombuffer(bits.encode(), np.uint8) & 1)


def packed(stream, packing):
    if packing == "14 bits":
        return (np.unpackbits(stream).reshape(-1, 14) @ [-(2**13), *2 ** np.arange(12, -1, -1)]).astype(np.int16)
    return stream.view(">i2" if packing == "16 bits" else "<i2").astype(np.int16)


@pytest.mark.parametrize("silence", [0, 2**18 - 100, 300_000])
@pytest.mark.parametrize(("name", "packing"), [("a.wav", "16 bits"), ("a.flac", "14 bits"), ("a.aiff", "swapped")])
def test_dts_stored_as_samples_is_decoded(tmp_path, rng, capfd, name, packing, silence):
    stream = dts(rng)
    stream.tofile(tmp_path / "a.dts")
    expected = load(tmp_path / "a.dts")
    assert len(expected) == 100 * 512 // 2
    power = np.abs(np.fft.rfft(expected)) ** 2
    assert power[np.fft.rfftfreq(len(expected), 1 / RATE) < 1000].sum() > 0.99 * power.sum()
    y = load(write(tmp_path / name, np.pad(packed(stream, packing), (silence, 0)).reshape(-1, 2), 44100))
    assert relative_error(y[-len(expected) :], expected) < 1e-3
    assert capfd.readouterr().err == ""


def test_dolby_digital_stored_as_samples_is_decoded(tmp_path):
    words = np.fromfile(encode(tmp_path / "a.spdif", stereo(music(2, 44100)), 44100, "ac3"), "<i2")
    assert_is_the_music(load(write(tmp_path / "a.flac", words.reshape(-1, 2), 44100)), 2)


def test_a_bitstream_that_cannot_be_decoded_is_named(tmp_path, rng):
    words = rng.integers(-8192, 8192, (90, 1024), np.int16)
    words[:, :3] = 0x1FFF, -0x1800, 0x07F1
    with pytest.raises(AudioError, match="DTS"):
        load(write(tmp_path / "a.wav", words.reshape(-1, 2), 44100))


def test_one_sync_word_in_music_is_chance(tmp_path):
    samples = stereo((music(2) * 32768).astype(np.int16))
    samples.ravel()[1000:1003] = 0x1FFF, -0x1800, 0x07F1
    np.testing.assert_allclose(load(write(tmp_path / "a.wav", samples)), samples.mean(axis=1) / 32768, atol=1e-6)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_video_with_no_audio_is_not_called_damaged(tmp_path, suffix):
    with av.open(str(tmp_path / f"a.{suffix}"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=16, height=16)
        frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with pytest.raises(AudioError, match="no audio track"):
        load(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("name", ["list.m4a", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\nreal.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_a_playlist_does_not_open_the_files_it_names(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "real.ts", music(2), RATE, "aac")
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(AudioError, match="no audio could be decoded"):
        load(name)


def test_a_movie_does_not_open_the_file_that_it_refers_to(tmp_path):
    real = encode(tmp_path / "real.mov", music(2), RATE, "aac").read_bytes()
    target = b"volume:real.mov\0"
    alias = bytes(10) + b"\6volume".ljust(28, b"\0") + bytes(12) + b"\x08real.mov".ljust(64, b"\0") + bytes(16)
    alias += struct.pack(">HH16xHH", 1, 1, 2, len(target)) + target + b"\xff\xff\0\0"
    entry = struct.pack(">I4sI", 12 + len(alias), b"alis", 0) + alias
    start = real.index(b"dref", real.rindex(b"moov")) + 12
    movie = bytearray(real[:start] + entry + real[start + 12 :])
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = movie.index(box, real.rindex(b"moov")) - 4
        struct.pack_into(">I", movie, at, int.from_bytes(movie[at : at + 4]) + len(alias))
    samples = slice(real.index(b"mdat") + 4, real.rindex(b"moov") - 4)
    movie[samples] = bytes(samples.stop - samples.start)
    path = tmp_path / "reference.mov"
    path.write_bytes(movie)
    with av.open(path.as_posix(), container_options={"enable_drefs": "1"}) as following:
        assert next(following.decode(audio=0)).samples
    with pytest.raises(AudioError, match="no audio could be decoded"):
        load(path)
