"""The catalogue analyses each recording once, and never takes one recording for another."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from functools import partial

import mutagen.apev2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
import audio_files
from affetto._runtime import LOCAL
from affetto.audio import state
from affetto.library import catalogue, fingerprint
from affetto.library.packing import pack, unpack
from affetto.views.corpus import Corpus
from audio_files import encode, set_tags, write


@pytest.fixture
def score(music, tmp_path):
    return partial(affetto.score, model=affetto.load_model(music.model), cache=tmp_path / "cache")


@pytest.fixture
def keys(tmp_path):
    def identify(*paths):
        with catalogue.Catalogue(tmp_path / "cache") as opened:
            return [track.key for track in opened.identify(paths, LOCAL)]

    return identify


def overwrite_unnoticed(path, content):
    before = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def row_count(folder, table):
    with closing(sqlite3.connect(folder / "cache/catalogue.sqlite")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize("keeps_change_time", [True, False])
def test_a_repeated_scan_reads_only_what_is_new_or_changed(
    music, library, score, decoded, monkeypatch, keeps_change_time
):
    if not keeps_change_time:  # as on a memory card
        monkeypatch.setattr(state, "_change_time", lambda path, status: 0)
    first = score(library)
    decoded.clear()
    assert score(library).rows() == first.rows()
    assert not decoded

    changed, other = min(library.iterdir()), min(music.audio.iterdir())
    overwrite_unnoticed(changed, other.read_bytes())
    shutil.copy(max(music.audio.iterdir()), library / "zz.wav")
    again = score(library)
    assert sorted(decoded) == [changed.name, "zz.wav"]
    assert_allclose(again["valence"][0], score(other, cache=False)["valence"][0], atol=1e-5)


def test_moving_copying_and_retagging_analyse_nothing(library, score, decoded, tmp_path):
    first = score(library)
    decoded.clear()
    moved = library.rename(tmp_path / "moved")
    for path in sorted(moved.iterdir()):
        set_tags(path, artist="Ada").rename(path.with_name(f"new {path.name}"))
    for folder in moved, shutil.copytree(moved, tmp_path / "copy"):
        again = score(folder)
        assert_array_equal(again["valence"], first["valence"])
        assert set(again["artist"]) == {"Ada"}
    assert not decoded
    assert row_count(tmp_path, "files") == 24


@pytest.mark.parametrize("block", [4096, 1 << 19], ids=["pieces", "whole"])
@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "opus", "m4a", "wav", "aiff"])
def test_tags_are_no_part_of_a_fingerprint(tmp_path, monkeypatch, suffix, block):
    monkeypatch.setattr(fingerprint, "_BLOCK_BYTES", block)

    def saved(name, seed):
        path, samples = tmp_path / f"{name}.{suffix}", audio_files.music(2, 48000, seed)
        return encode(path, samples, 48000, "libopus") if suffix == "opus" else write(path, samples, 48000)

    path = saved("one", 0)
    before = fingerprint.fingerprint(path).digits
    for title in "short", "long enough to need more Ogg pages " * 3000, "short again":
        assert fingerprint.fingerprint(set_tags(path, title=title)).digits == before
    if suffix == "mp3":
        ape = mutagen.apev2.APEv2()
        ape["Title"] = "at the end"
        ape.save(path)
        path.write_bytes(path.read_bytes() + b"TAG" + bytes(125))
        assert fingerprint.fingerprint(path).digits == before
    assert fingerprint.fingerprint(saved("other", 1)).digits != before


@pytest.fixture
def variants(tmp_path, rng):
    """Writes long WAV files that differ in one sample, which lies between the pieces of the fingerprint."""
    samples = rng.uniform(-0.5, 0.5, 400_000)

    def variant(name, number):
        samples[3000] = number / 10
        return write(tmp_path / name, samples)

    assert len({fingerprint.fingerprint(variant("trial.wav", number)).digits for number in (0, 1)}) == 1
    return variant


def test_long_files_that_differ_in_one_sample_are_told_apart(variants, keys, tmp_path):
    paths = [variants(f"{name}.wav", number) for name, number in zip("abcd", [0, 0, 1, 2], strict=True)]
    for path in paths:
        os.utime(path, (0, 0))  # as after unpacking an archive
    a, b, c, d = keys(*paths)
    assert a == b
    assert len({a, c, d}) == 3
    assert keys(*(path.rename(tmp_path / f"moved {path.name}") for path in paths[2:])) == [c, d]


def test_each_of_many_copies_is_read_whole_only_once(variants, keys, monkeypatch):
    paths, read = [variants(f"{number}.wav", 0) for number in range(6)], []
    monkeypatch.setattr(catalogue, "_whole", lambda path, real=catalogue._whole: read.append(path) or real(path))
    assert len(set(keys(*paths))) == 1
    assert sorted(read) == paths


def test_a_long_file_keeps_its_key_when_moved_or_retagged_but_not_when_edited(variants, keys, tmp_path):
    path = variants("a.wav", 0)
    first = keys(path)
    path = path.rename(tmp_path / "b.wav")
    assert keys(path) == first
    assert keys(set_tags(path, title="new")) == first
    overwrite_unnoticed(path, set_tags(variants("c.wav", 1), title="new").read_bytes())
    assert keys(path) != first


def test_an_edit_that_keeps_the_length_of_an_mp3_shows_in_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_BLOCK_BYTES", 4096)
    monkeypatch.setattr(fingerprint, "_PIECES", 2)
    samples, found = audio_files.music(6, 44100), []
    for path in tmp_path / "explicit.mp3", tmp_path / "clean.mp3":
        found.append(fingerprint.fingerprint(encode(path, samples, 44100, "libmp3lame", bit_rate=64_000)))
        samples[100_000:110_000] = 0
    assert len({path.stat().st_size for path in tmp_path.iterdir()}) == 1
    assert found[0].conclusive
    assert found[0].digits != found[1].digits


def test_sounds_amid_long_silence_are_told_apart(tmp_path, rng):
    samples, digits = np.zeros(400_000), set()
    for _ in range(2):
        samples[2000:5000] = rng.uniform(-0.5, 0.5, 3000)
        digits.add(fingerprint.fingerprint(write(tmp_path / "a.wav", samples)).digits)
    assert len(digits) == 2


def test_a_file_that_is_gone_loses_its_name_at_once_and_its_analysis_later(
    library, score, decoded, tmp_path, monkeypatch
):
    score(library)
    away, gone, *_ = sorted(library.iterdir())
    away = away.rename(tmp_path / "away.wav")
    gone.unlink()
    assert len(score(library)["track"]) == 10
    assert gone.name.encode() not in (tmp_path / "cache/catalogue.sqlite").read_bytes()
    score(away)
    assert len(decoded) == 12

    now = time.time()
    for days, kept in (40, 11), (380, 10):  # by then `away` has not been seen for a year
        monkeypatch.setattr(time, "time", lambda days=days: now + 86400 * days)
        score(library)
        assert [row_count(tmp_path, table) for table in ("files", "scores", "densities", "sounds")] == [kept] * 4


def test_an_adjusted_model_and_a_search_by_sound_decode_nothing(music, library, decoded, tmp_path):
    long = write(library / "long.wav", np.concatenate([affetto.load(path) for path in sorted(music.audio.iterdir())]))
    assert affetto.load_model().front_end.analyse(long).counts.tolist() == [8]
    answers = {"winner": music.truth["track"][:4], "loser": music.truth["track"][1:5], "dimension": ["valence"] * 4}
    adjusted = affetto.train(library, answers, start_from="bundled")
    options = {"to": long, "by": "sound"}
    fresh, neighbours = adjusted.score(library), affetto.similar(library, **options, cache=False)
    affetto.score(library, cache=tmp_path)
    decoded.clear()
    kept = adjusted.score(library, cache=tmp_path)
    assert_array_equal(affetto.similar(library, **options, cache=tmp_path)["distance"], neighbours["distance"])
    assert not decoded
    for name in "valence", "arousal", "valence_se":
        assert_allclose(kept[name], fresh[name], atol=0.002)
    assert adjusted.score(library, cache=tmp_path).rows() == kept.rows()


def test_packed_densities_of_pure_tones_stay_valid(music, tmp_path):
    front_end = affetto.train(music.audio, music.ratings, representation="dar:10,onsets/var:2,key/mean").front_end
    track = front_end.analyse(write(tmp_path / "tone.wav", 0.5 * np.sin(0.1 * np.arange(22050 * 21))))
    for view, batch in unpack(pack(track), front_end).densities.items():
        checked = type(batch)(*batch.arrays)
        assert (
            affetto.log_gram(checked, track.densities[view]).diagonal().min() > -0.2
        )  # two tracks of music are at about −10


def test_stored_densities_follow_a_change_of_one_byte(library, tmp_path, decoded):
    paths = sorted(library.iterdir())
    for _ in range(2):
        Corpus(paths, ["mean"], store=tmp_path / "densities")
    assert len(decoded) == len(paths)
    content = bytearray(paths[0].read_bytes())
    content[5000] ^= 1
    overwrite_unnoticed(paths[0], content)
    Corpus(paths, ["mean"], store=tmp_path / "densities")
    assert decoded.count(paths[0].name) == 2


def test_results_from_an_earlier_way_of_decoding_are_not_served(library, score, decoded, monkeypatch):
    score(library)
    monkeypatch.setattr(catalogue, "REVISION", catalogue.REVISION + 1)
    score(library)
    assert len(decoded) == 2 * 12


def test_another_front_end_shares_only_the_sounds(music, library, score, decoded, tmp_path):
    score(library)
    other = affetto.train(music.new, music.truth, representation="dar:10")  # the same view, standardised otherwise
    assert_array_equal(score(library, model=other)["valence"], other.score(library)["valence"])
    assert (row_count(tmp_path, "scores"), row_count(tmp_path, "densities")) == (24, 12)
    decoded.clear()
    affetto.similar(library, to=min(library.iterdir()), by="sound", **score.keywords)
    assert not decoded


def test_an_interrupted_scan_goes_on(library, score, decoded):
    def interrupt(stage, done, total):
        if (stage, done) == ("audio", 8):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score(library, progress=interrupt)
    time.sleep(0.1)  # for the threads that were reading ahead
    decoded.clear()
    assert len(score(library)["track"]) == 12
    assert len(decoded) == 4


@pytest.mark.parametrize("name", ["catalogue.sqlite", ""])
def test_an_unusable_catalogue_costs_only_a_warning(library, score, tmp_path, name):
    folder = tmp_path / "cache"
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("not a database" * 99)
    with pytest.warns(UserWarning, match="will not be remembered"):
        assert len(score(library)["track"]) == 12
    assert not (folder / "catalogue.sqlite").exists()


def test_a_catalogue_that_is_damaged_inside_is_replaced(library, score, tmp_path, decoded):
    first, file = score(library), tmp_path / "cache/catalogue.sqlite"
    file.write_bytes(file.read_bytes()[:2048].ljust(file.stat().st_size, b"\xff"))
    with pytest.warns(UserWarning, match="will not be remembered"):
        assert score(library).rows() == first.rows()
    score(library)
    decoded.clear()
    score(library)
    assert not decoded
