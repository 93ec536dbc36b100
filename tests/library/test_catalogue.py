"""The catalogue analyses each recording once, and never takes one recording for another."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
import audio_files
from affetto._runtime import LOCAL
from affetto.audio import state
from affetto.library import catalogue
from affetto.library.packing import pack, unpack
from affetto.models.views.corpus import Corpus
from audio_files import set_tags, write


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


@pytest.mark.filterwarnings("ignore:.*could be read")
@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "m4a", "wav"])
def test_a_download_that_is_completed_in_place_is_scored_anew(score, tmp_path, suffix):
    path = write(tmp_path / f"song.{suffix}", audio_files.music(8))
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + bytes(3000) + content[len(content) // 2 + 3000 :])
    before = score(path).rows()
    overwrite_unnoticed(path, content)
    assert before != score(path).rows() == score(path, cache=False).rows()


def test_one_sample_of_a_long_file_counts_even_if_its_tags_change_too(keys, tmp_path, rng):
    samples, path = rng.uniform(-0.5, 0.5, 400_000), tmp_path / "a.wav"
    path.write_bytes(write(path, samples).read_bytes() + b"bext\4\0\0\0take")
    first = keys(path)
    path.write_bytes(path.read_bytes()[:-4] + b"note")
    assert keys(path) == first
    samples[3000] = 0
    overwrite_unnoticed(path, write(tmp_path / "b.wav", samples).read_bytes() + b"bext\4\0\0\0edit")
    assert keys(path) != first


@pytest.mark.filterwarnings("error")
def test_a_catalogue_of_the_last_release_is_begun_anew(library, score, tmp_path):
    (tmp_path / "cache").mkdir()
    song = min(library.iterdir())
    with closing(sqlite3.connect(tmp_path / "cache/catalogue.sqlite")) as database, database:
        database.executescript(
            """CREATE TABLE files (
                path BLOB UNIQUE, state, quick, audio, wrapping, modified, expires, artist, title, album, duration);
            CREATE INDEX files_by_quick ON files (quick); CREATE INDEX files_by_expiry ON files (expires);
            CREATE TABLE scores (track, maker, data, UNIQUE (track, maker)); PRAGMA user_version = 1;
            INSERT INTO scores VALUES ('key', 1, 'stale');"""
        )
        row = os.fsencode(song), state.file_state(song)
        database.execute("INSERT INTO files VALUES (?, ?, 'key', 'key', 0, 0, 1e12, 'Stale', '', '', 9)", row)
    assert score(song).rows() == score(song, cache=False).rows()
    assert row_count(tmp_path, "scores") == 1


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
    styled = [affetto.similar(library, like=long, model=each, cache=tmp_path)["distance"] for each in (adjusted, None)]
    assert not decoded
    assert styled[0].min() == pytest.approx(styled[1].min(), abs=0.2)
    assert styled[0].min() > 2 * affetto.similar(library, to=long, model=adjusted, cache=tmp_path)["distance"][0]
    for name in "valence", "arousal", "valence_se":
        assert_array_equal(kept[name], fresh[name])
    assert adjusted.score(library, cache=tmp_path).rows() == kept.rows()


def test_packed_densities_are_exact(music):
    front_end = affetto.train(music.audio, music.ratings, representation="dar:10,onsets/var:2,key/mean").front_end
    track = front_end.analyse(min(music.new.iterdir()))
    for view, batch in unpack(pack(track), front_end).densities.items():
        for array, expected in zip(batch.arrays, track.densities[view].arrays, strict=True):
            assert_array_equal(array, expected, strict=True)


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


def test_a_moved_file_keeps_its_length_and_damage_without_being_measured_again(tmp_path, monkeypatch):
    path = write(tmp_path / "a.flac", audio_files.music(6))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with catalogue.Catalogue(tmp_path / "cache") as kept:
        with pytest.warns(UserWarning, match="cut off"):
            (before,) = kept.identify([path], LOCAL)
        monkeypatch.setattr(catalogue, "measure_length", None)
        with pytest.warns(UserWarning, match="b.flac: is cut off"):
            (after,) = kept.identify([path.rename(tmp_path / "b.flac")], LOCAL)
    assert 1 < after.tags.duration == before.tags.duration < 4
