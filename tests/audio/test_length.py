"""A file lasts as long as what can be decoded, and one of which only a part can be is named."""

import numpy as np
import pytest

from affetto.audio.decode import RATE, load
from affetto.audio.length import measure_length
from audio_files import encode, music, write

CODECS = {"opus": "libopus", "wv": "wavpack", "tta": "tta", "wma": "wmav2", "webm": "libopus", "alac.m4a": "alac"}
CODECS |= {"m4a": "aac", "aac": "aac", "ac3": "ac3", "caf": "pcm_s16le"}
WITH_HEADERS = ["wav", "aiff", "flac", "mp3", "ogg", "w64", "au", "rf64", *sorted(CODECS.keys() - {"aac", "ac3"})]


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    """Gives the bytes of 4 s in a format."""
    folder, samples = tmp_path_factory.mktemp("songs"), music(4, 48000)
    samples += np.random.default_rng(0).normal(0, 0.01, len(samples))

    def content(kind):
        if not (path := folder / f"song.{kind}").exists():
            options = {"movflags": "faststart"} if kind.endswith("m4a") else {}
            encode(path, samples, 48000, CODECS[kind], options) if kind in CODECS else write(path, samples, 48000)
        return path.read_bytes()

    return content


@pytest.mark.parametrize("kind", [*WITH_HEADERS, "aac", "ac3"])
def test_a_whole_file_is_measured_without_decoding_it(song, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("affetto.audio.length.read_blocks", None)
    (path := tmp_path / "a").write_bytes(song(kind))
    assert measure_length(path) == (pytest.approx(4, abs=0.1), "")


@pytest.mark.parametrize("kind", WITH_HEADERS)
def test_a_file_that_is_cut_off_is_named(song, tmp_path, kind):
    (path := tmp_path / "a").write_bytes(song(kind)[: len(song(kind)) * 2 // 3])
    seconds, damage = measure_length(path)
    assert seconds == pytest.approx(len(load(path)) / RATE, abs=0.01)
    assert damage.startswith(f"is cut off or damaged: only {seconds:.1f} ")


@pytest.mark.parametrize("kind", ["flac", "mp3", "ogg", "opus", "m4a"])
@pytest.mark.parametrize("hole", [(0.5, 0.7), (0.7, 1)], ids=["middle", "end"])
def test_an_unfinished_download_is_named(song, tmp_path, kind, hole):
    content = bytearray(song(kind))
    start, stop = (int(share * len(content)) for share in hole)
    content[start:stop] = bytes(stop - start)
    (path := tmp_path / "a").write_bytes(content)
    assert "could be read" in measure_length(path).damage


@pytest.mark.parametrize("kind", [*WITH_HEADERS, "aac", "ac3"])
def test_joined_files_are_read_whole(song, tmp_path, kind):
    tag = b"TAG" + bytes(125) if kind in ("wv", "flac", "mp3") else b""
    (path := tmp_path / "a").write_bytes(2 * (song(kind) + tag))
    assert measure_length(path) == (pytest.approx(8, abs=0.2), "")
    assert len(load(path)) / RATE == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize("noise_first", [True, False])
def test_a_variable_rate_mp3_with_no_header(tmp_path, rng, noise_first):
    parts = [rng.uniform(-0.5, 0.5, 4 * RATE), np.zeros(6 * RATE)][:: 1 if noise_first else -1]
    path = write(tmp_path / "a.mp3", np.concatenate(parts), bitrate_mode="VARIABLE", compression_level=0.1)
    content = path.read_bytes()
    path.write_bytes(content[content.index(b"\xff\xf3", content.index(b"LAME") + 36) :])
    assert measure_length(path) == (pytest.approx(10, abs=0.1), "")


def test_an_mp4_with_only_its_first_fragment_in_the_header(tmp_path):
    path = encode(tmp_path / "a.m4a", music(3), RATE, "aac", {"frag_duration": "1000000"})
    assert measure_length(path) == (pytest.approx(3, abs=0.1), "")


def test_a_whole_webm_whose_clock_starts_late_is_not_damaged(tmp_path):
    path = encode(tmp_path / "a.webm", music(4, 48000), 48000, "libopus", {"output_ts_offset": "7"})
    assert measure_length(path) == (pytest.approx(4, abs=0.1), "")
