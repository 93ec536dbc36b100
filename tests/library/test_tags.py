"""Tags as a player shows them, and files that are named or divided in a scan."""

import struct

import av
import mutagen.id3
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import affetto
from affetto._runtime import LOCAL
from affetto.audio import decode
from affetto.library.catalogue import Catalogue
from affetto.library.tags import CUE_BLOCK, read_tags
from audio_files import encode, music, set_tags, write

SAMPLES = music(0.5)


def id3(version, flags=0, **texts):
    """A tag in UTF-16, of under 128 bytes."""
    contents = {name: b"\1\xff\xfe" + text.encode("utf-16-le") for name, text in texts.items()}
    body = b"".join(name.encode() + struct.pack(">IH", len(data), 0) + data for name, data in contents.items())
    body = body.replace(b"\xff", b"\xff\0") if flags else body
    return b"ID3" + bytes([version, 0, flags]) + struct.pack(">I", len(body)) + body


def wrapped(path, before=b"", after=b""):
    path.write_bytes(before + path.read_bytes() + after)
    return path


@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "wav", "aiff"])
def test_several_artists_are_joined(tmp_path, suffix):
    path = set_tags(write(tmp_path / f"a.{suffix}", SAMPLES), artist=["Mira Voss", "Bjørn"])
    assert read_tags(path).artist == "Mira Voss; Bjørn"


@pytest.mark.parametrize("encoding", range(4))
def test_several_artists_in_each_encoding_of_id3(tmp_path, encoding):
    tags, path = mutagen.id3.ID3(), write(tmp_path / "a.mp3", SAMPLES)
    tags.add(mutagen.id3.TPE1(encoding=encoding, text=["Mira Voss", "Bjørn"]))
    tags.add(mutagen.id3.TALB(encoding=encoding, text="Low Tide"))
    tags.save(path)
    assert read_tags(path)[:3] == ("Mira Voss; Bjørn", "", "Low Tide")


def test_an_unsynchronised_tag(tmp_path):
    path = wrapped(write(tmp_path / "a.mp3", SAMPLES), id3(3, 0x80, TIT2="It’s a Kite", TPE1="Mira Voss"))
    assert read_tags(path)[:2] == ("Mira Voss", "It’s a Kite")


@pytest.mark.parametrize(("suffix", "options"), [("m4a", {"movflags": "use_metadata_tags"}), ("mov", {})])
def test_the_tags_of_quicktime(tmp_path, suffix, options):
    with av.open(str(path := tmp_path / f"a.{suffix}"), "w", container_options=options) as container:
        container.metadata["artist"] = "Mira Voss"
        stream = container.add_stream("aac", 22050, layout="mono")
        frame = av.AudioFrame.from_ndarray(SAMPLES[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 22050, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert read_tags(path).artist == "Mira Voss"


def test_two_tags_are_not_merged(tmp_path):
    stale = id3(3, TPE1="Unknown", TALB="Unknown")
    flac = set_tags(write(tmp_path / "a.flac", SAMPLES), artist="Mira Voss")
    assert read_tags(wrapped(flac, stale))[:3] == ("Mira Voss", "", "")
    assert read_tags(wrapped(write(flac, SAMPLES), stale)).artist == "Unknown"
    info = b"LIST\x14\0\0\0INFOIART\x08\0\0\0Mira Vo\0"
    tag = id3(3, TPE1="Mira Voss")
    wav = wrapped(write(tmp_path / "a.wav", SAMPLES), after=info + b"id3 " + struct.pack("<I", len(tag)) + tag)
    assert read_tags(wav).artist == "Mira Voss"


@pytest.mark.parametrize("before", [b"", id3(3, TCON="Folk")], ids=["alone", "behind a tag with no names"])
def test_id3v1(tmp_path, before):
    tag = b"TAG" + b"Caf\xe9".ljust(30, b"\0") + "Björk".encode().ljust(95, b"\0")
    assert read_tags(wrapped(write(tmp_path / "a.mp3", SAMPLES), before, tag))[:2] == ("Björk", "Café")


def test_an_embedded_cue_sheet_is_kept(tmp_path):
    sheet = 'FILE "a.wav" WAVE\n' + "REM a long comment\n" * 30
    files = [set_tags(write(tmp_path / "a.flac", SAMPLES), cuesheet=sheet), write(tmp_path / "b.flac", SAMPLES)]
    content = files[1].read_bytes()
    block = bytes(395) + b"\2" + struct.pack(">QB26xB12xQB27x", 0, 1, 1, len(SAMPLES), 255)  # a track, and the end
    files[1].write_bytes(content[:42] + b"\5" + len(block).to_bytes(3) + block + content[42:])
    for _ in range(2):
        with Catalogue(tmp_path) as catalogue:
            assert [track.cue_sheet for track in catalogue.identify(files, LOCAL)] == [sheet, CUE_BLOCK]


def test_a_file_that_is_cut_off_is_named_in_every_scan(command, tmp_path):
    path = write(tmp_path / "a.flac", music(6))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    first, again, fresh = (command("score", path, *options) for options in ([], [], ["--no-cache"]))
    assert first == again == fresh
    assert f"warning: {path}: is cut off or damaged: only " in first.err
    assert (first.status, first.out.count("\n")) == (0, 2)


def test_a_disc_that_is_read_through_is_decoded_once(tmp_path, monkeypatch):
    samples = np.concatenate([music(3, seed=0), np.zeros(3 * 22050), music(3, seed=1), music(3, seed=2)])
    disc = encode(tmp_path / "disc.wv", samples, 22050, "wavpack")
    tracks = [f"TRACK {n + 1} AUDIO\nINDEX 01 00:{3 * n:02}:00\n" for n in range(4)]
    (tmp_path / "disc.cue").write_text('FILE "disc.wv" WAVE\n' + "".join(tracks))
    model, decoded = affetto.load_model(), []
    alone = [model.predict(model.front_end.analyse(disc, (start, 3)))[0][0, 0] for start in (0, 6, 9)]
    monkeypatch.setattr(decode, "read_blocks", lambda *of, real=decode.read_blocks: decoded.append(of[0]) or real(*of))
    table = model.score(tmp_path)
    assert decoded == [disc]
    assert [error.cause for error in table.skipped] == ["the track at 0:03: silent"]
    np.testing.assert_allclose(table["valence"], alone, atol=1e-5)


def test_one_reader_gives_excerpts_in_any_order(tmp_path, rng):
    path = write(tmp_path / "a.wav", rng.uniform(-0.5, 0.5, 40 * 22050))
    samples, reader = affetto.load(path), decode.ExcerptReader(path)
    for start, duration in rng.integers([0, 1], [40, 15], (20, 2)).tolist():
        assert_array_equal(reader.read(start, duration), samples[start * 22050 : (start + duration) * 22050])
