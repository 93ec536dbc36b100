"""A fingerprint follows all of the audio and none of the tags, and those in tables of Affetto 0.2 are still known."""

import hashlib
import struct

import mutagen.apev2
import numpy as np
import pytest

from affetto.audio.decode import AudioError, load
from affetto.audio.fingerprint import LENGTH, fingerprint, is_fingerprint_of, is_old, old_fingerprints
from audio_files import encode, music, set_tags, write

KINDS = ["mp3", "flac", "ogg", "opus", "m4a", "faststart.m4a", "fragmented.m4a", "wav", "aiff", "wv"]


def saved(folder, kind, seconds=1.0, seed=0):
    path, samples = folder / f"{seed}.{kind}", music(seconds, 48000, seed)
    if flags := {"faststart.m4a": "faststart", "fragmented.m4a": "empty_moov"}.get(kind):
        return encode(path, samples, 48000, "aac", {"movflags": flags})
    codec = {"opus": "libopus", "wv": "wavpack"}.get(kind)
    return encode(path, samples, 48000, codec) if codec else write(path, samples, 48000)


@pytest.mark.parametrize("kind", KINDS)
def test_tags_are_no_part_of_a_fingerprint(tmp_path, kind):
    path = saved(tmp_path, kind)
    before = fingerprint(path)
    assert (len(before), is_old(before)) == (LENGTH, False)
    for title in "short", "long enough to need more Ogg pages " * 3000, "short again":
        assert is_fingerprint_of(before, set_tags(path, title=title))
    if kind == "mp3":
        ape = mutagen.apev2.APEv2()
        ape["Title"] = "at the end"
        ape.save(path)
        path.write_bytes(path.read_bytes() + b"TAG" + bytes(125))
        assert fingerprint(path) == before
    assert not is_fingerprint_of(before, saved(tmp_path, kind, seed=1))
    assert not is_fingerprint_of(before, tmp_path / "gone")


@pytest.mark.parametrize("kind", KINDS)
def test_a_byte_that_changes_the_samples_changes_the_fingerprint(tmp_path, rng, kind):
    path = set_tags(saved(tmp_path, kind, 0.3), title="A title")
    content, digits, samples = path.read_bytes(), fingerprint(path), load(path)
    for place in [*rng.integers(-900, 900, 60), *rng.integers(len(content), size=20)]:
        changed = bytearray(content)
        changed[place] ^= 1 << rng.integers(8)
        path.write_bytes(changed)
        if fingerprint(path) == digits:
            try:
                np.testing.assert_array_equal(load(path), samples, err_msg=f"byte {place}")
            except AudioError as error:  # the catalogue finds that out for itself
                assert "no audio" in error.cause


def test_the_checksum_of_an_ogg_page_counts(tmp_path):
    path = saved(tmp_path, "ogg")
    before, content = fingerprint(path), bytearray(path.read_bytes())
    content[content.rindex(b"OggS") + 22] ^= 1
    path.write_bytes(content)
    assert fingerprint(path) != before


def box(name, content):
    return struct.pack(">I4s", 8 + len(content), name) + content


def page(number, time, content):
    lacing = [255] * (len(content) // 255) + [len(content) % 255]
    return struct.pack("<4sHqIIIB", b"OggS", 0, time, 7, number, number, len(lacing)) + bytes(lacing) + content


def stand_in(kind, size):
    """A file with the layout of its format around noise, which unlike an encoder's output is the same everywhere."""
    noise = hashlib.shake_128(kind.encode()).digest(size)
    id3, wave = b"ID3\3\0\0\0\0\0\x10" + bytes(16), b"RIFF\0\0\0\0WAVEbext\3\0\0\0abc\0data" + struct.pack("<I", size)
    tables = box(b"stbl", box(b"stsd", noise[:40]) + box(b"stco", noise[:16]))
    pages = [page(2 + n, 1 + n, noise[at : at + 4000]) for n, at in enumerate(range(0, size, 4000))]
    return {
        "wav": wave + noise,
        "silent wav": wave + bytes(size - 9) + noise[:9],
        "aiff": b"FORM\0\0\0\0AIFFSSND" + struct.pack(">I", size) + noise,
        "lame mp3": id3 + b"\xff\xfb\x90\0" + bytes(32) + b"Xing" + bytes(116) + b"LAME" + noise,
        "bare mp3": b"\xff\xfb" + noise + b"TAG" + bytes(125),
        "flac": id3 + b'fLaC\0\0\0"' + noise[:34] + b"\3\0\0\x12" + noise[:18] + b"\x81\0\0\2\0\0" + noise,
        "ogg": page(0, 0, noise[:30]) + page(1, 0, b"\3vorbis") + b"".join(pages),
        "m4a": box(b"ftyp", b"M4A ") + box(b"moov", box(b"udta", b"tags") + tables) + box(b"mdat", noise),
    }[kind]


# Made by Affetto 0.2 from the stand-ins: the usual digits, and those of all the audio where it could write them.
RELEASED = {
    ("wav", 10_000): ["609ad64046e5650647e8fa07"],
    ("wav", 700_000): ["a3367e81fc3f46b16fe090ac", "5f2d1d1991661d216e18dbf8"],
    ("silent wav", 10_000): ["a191ec7e2f9b81fb9da9208a"],
    ("silent wav", 700_000): ["4ab3f40c6a056d71b87b3865"],
    ("aiff", 10_000): ["f9d5546c82bb5f65aa026859"],
    ("aiff", 700_000): ["2275e8ce4ee9b91902d3e038", "0f6a93223d1d6666cd506b45"],
    ("lame mp3", 10_000): ["3e3329ca0384f755541a5565"],
    ("lame mp3", 700_000): ["c4f1d03fd296a07d59c6d7f6"],
    ("bare mp3", 10_000): ["3301865c243e35ffce356a27"],
    ("bare mp3", 700_000): ["3536371d8fd2c7a64806ccd5", "4b8f0fe585878fd1e975d50d"],
    ("flac", 10_000): ["b4a6ec981421c976c4aabb90"],
    ("flac", 700_000): ["c853b5b8dc8e88fc136a6aa0"],
    ("ogg", 10_000): ["180362c7fa6d6bc6d430dc66"],
    ("ogg", 700_000): ["7cd25c41d64ddc95a3321282"],
    ("m4a", 10_000): ["f521f9876c17b986cd72eb42"],
    ("m4a", 700_000): ["24ac2d21d158548c045cf338"],
}


@pytest.mark.parametrize(("kind", "size"), RELEASED)
def test_the_digits_of_the_last_release_are_recognised(tmp_path, kind, size):
    (path := tmp_path / "song").write_bytes(stand_in(kind, size))
    (other := tmp_path / "other").write_bytes(stand_in(kind, size + 2))
    assert set(old_fingerprints(path)) == set(RELEASED[kind, size])
    for digits in RELEASED[kind, size]:
        assert is_old(digits)
        assert is_fingerprint_of(digits, path)
        assert not is_fingerprint_of(digits, other)
