"""`affetto tag` changes its own tags, and nothing else."""

import base64
import errno
import os
import random
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import mutagen
import pytest
from mutagen import flac, id3, mp4
from numpy.testing import assert_array_equal

import affetto
import audio_files
from affetto._runtime import LOCAL, Runtime
from affetto.datasets.synthetic import synthesize
from affetto.library.tag_formats.comments import FlacTag
from affetto.library.tagging import grouping, retag
from affetto.models.moods import NOT_MUSIC
from audio_files import encode, set_tags, write
from tag_layouts import BUILDERS, ape, id3_frame, id3v1, id3v2, shown_by_ffmpeg, shown_by_taglib, unpaged

SUFFIXES = ["mp3", "flac", "ogg", "opus", "m4a"]
COVER = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 300
ID3V1 = id3v1(comment=b"Ripped")
LAYOUTS = 30

every_format = pytest.mark.parametrize("suffix", SUFFIXES)


@pytest.fixture(scope="module")
def untagged(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("untagged"), audio_files.music(2, 48000)
    encode(folder / "song.opus", samples, 48000, "libopus")
    encode(folder / "song.oga", samples, 48000, "flac")
    for suffix in {*SUFFIXES, "wav"} - {"opus"}:
        write(folder / f"song.{suffix}", samples, 48000)
    return folder


@pytest.fixture
def song(untagged, tmp_path):
    return lambda suffix, name="song": Path(shutil.copy(untagged / f"song.{suffix}", tmp_path / f"{name}.{suffix}"))


def with_cover(path):
    file = mutagen.File(set_tags(path, artist=["坂本", "Björk"], title="Two\nlines"))
    if path.suffix == ".mp3":
        file.tags.add(id3.APIC(mime="image/png", type=3, data=COVER))
    elif path.suffix == ".m4a":
        file["covr"] = [mp4.MP4Cover(COVER, mp4.MP4Cover.FORMAT_PNG)]
    else:
        picture = flac.Picture()
        picture.type, picture.mime, picture.data = 3, "image/png", COVER
        if path.suffix == ".flac":
            file.add_picture(picture)
        else:
            file["metadata_block_picture"] = base64.b64encode(picture.write()).decode()
    file.save()
    return path


def tags_of(path):
    return shown_by_ffmpeg(path)[0]


def tag(path, mood, fill=False):
    return dict(retag({path: {"AFFETTO_MOOD": mood} | grouping(mood, 0) if mood else {}}, LOCAL, fill=fill))[path]


@every_format
def test_tagging_changes_nothing_else_and_can_be_undone(command, song, suffix):
    path = with_cover(song(suffix))
    path.chmod(0o640)
    content, samples, tags, mode = path.read_bytes(), affetto.load(path), tags_of(path), path.stat().st_mode
    assert "AFFETTO_VALENCE=" in command("tag", path, "--dry-run").out
    assert path.read_bytes() == content

    assert command("tag", path.parent).err == "changed 1 of 1 files\n"
    (row,) = affetto.score(path).rows()
    added = {f"AFFETTO_{name.upper()}": f"{row[name]:z.3f}" for name in ("valence", "arousal")}
    added |= {"AFFETTO_MOOD": row["mood"]} | ({} if row["mood"] == NOT_MUSIC else {"MOOD": row["mood"]})
    assert tags_of(path) == tags | added
    status = path.stat()
    assert command("tag", path).err == "changed 0 of 1 files\n"
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (status.st_ino, status.st_mtime_ns)

    for arguments in [], ["--remove"]:
        assert command("tag", path, *arguments).status == 0
        assert_array_equal(affetto.load(path), samples)
        assert (shown_by_taglib(path)[1][0][0], path.stat().st_mode) == (COVER, mode)
    assert tags_of(path) == tags
    assert list(path.parent.iterdir()) == [path]


@every_format
def test_the_standard_mood_follows_only_while_it_is_not_the_users(song, suffix):
    def set_by_hand(mood):
        with pytest.importorskip("taglib").File(path, save_on_exit=True) as file:
            file.tags["MOOD"] = [mood]

    path = song(suffix)
    for mood, standard in ("calm", "calm"), ("sad", "sad"), (NOT_MUSIC, None), ("calm", "calm"), (None, None):
        tag(path, mood)
        assert (tags_of(path).get("AFFETTO_MOOD"), tags_of(path).get("MOOD")) == (mood, standard)
    set_by_hand("calm")
    for mood in "sad", "calm", "calm", None, "calm", "sad", None:
        tag(path, mood)
        assert tags_of(path)["MOOD"] == "calm"
    assert not any(name.startswith("AFFETTO") for name in tags_of(path))


@every_format
def test_the_grouping_is_filled_on_request_and_follows_only_while_it_is_not_the_users(song, suffix):
    path = song(suffix)
    for mood, fill, expected in [
        ("calm", False, None),
        ("calm", True, "calm, energy 06"),
        ("sad", False, "sad, energy 06"),
        (NOT_MUSIC, True, None),
        ("calm", True, "calm, energy 06"),
        (None, False, None),
    ]:
        tag(path, mood, fill)
        assert tags_of(path).get("GROUPING") == tags_of(path).get("AFFETTO_GROUPING") == expected
    tag(path, "sad", fill=True)
    with pytest.importorskip("taglib").File(path, save_on_exit=True) as file:
        file.tags["WORK" if suffix == "mp3" else "GROUPING"] = ["calm, energy 06"]
    for mood in "calm", "calm", "sad", None:
        tag(path, mood, fill=True)
        assert (tags_of(path)["GROUPING"], "AFFETTO_GROUPING" in tags_of(path)) == ("calm, energy 06", False)


@pytest.mark.parametrize(("text", "frames"), [("Peak time", {"GRP1"}), ("", {"TIT1"})])
def test_the_grouping_of_itunes_is_the_users_unless_it_is_empty(song, text, frames):
    path = song("mp3")
    path.write_bytes(id3v2(3, id3_frame(3, b"GRP1", b"\0" + text.encode() + b"\0")) + path.read_bytes())
    tag(path, "calm", fill=True)
    assert {"GRP1", "TIT1"} & id3.ID3(path).keys() == frames


def test_mpd_finds_tracks_of_every_format_by_the_grouping(command, song, mpd, tmp_path):
    (folder := tmp_path / "music").mkdir()
    paths = [set_tags(song(suffix, "music/song"), title="Song") for suffix in SUFFIXES]
    paths.append(song("mp3", "music/bare"))
    for version, title in (2, b"TT2"), (3, b"TIT2"):
        paths.append(path := song("mp3", f"music/version {version}"))
        path.write_bytes(id3v2(version, id3_frame(version, title, b"\0Song")) + path.read_bytes())
    for path in *paths, set_tags(song("flac", "music/users"), grouping="Warm-up"):
        tag(path, "calm", fill=True)
    write(folder / "tune.flac", synthesize(0.8, 0.8, 3, 0))
    assert command("tag", folder / "tune.flac", "--grouping").status == 0
    server, (row,) = mpd(folder), affetto.score(folder / "tune.flac").rows()
    assert sorted(server("find", "grouping", "calm, energy 06")) == sorted(path.name for path in paths)
    assert server("search", "grouping", row["mood"]) == ["tune.flac"]
    assert command("tag", folder, "--remove").status == 0
    server("rescan", "--wait")
    assert (server("search", "grouping", "energy"), server("find", "grouping", "Warm-up")) == ([], ["users.flac"])


def test_the_energy_rises_with_arousal_from_1_to_10():
    energies = [grouping("calm", arousal)["GROUPING"][-2:] for arousal in (-1, -0.51, -0.49, -0.01, 0, 0.49, 0.51, 1)]
    assert energies == ["01", "01", "02", "05", "06", "09", "10", "10"]


def test_a_model_without_moods_gives_no_grouping(command, song, music):
    result = command("tag", song("mp3"), "--grouping", "--model", music.model)
    assert (result.status, "--grouping needs" in result.err) == (2, True)


@pytest.mark.parametrize("ending", [b"", ID3V1])
def test_an_mp3_without_id3v2_keeps_its_title_and_gets_its_bytes_back(song, ending):
    path = song("mp3")
    path.write_bytes(content := path.read_bytes() + ending)
    before = tags_of(path), shown_by_taglib(path)[0]
    tag(path, "calm", fill=True)
    assert tags_of(path).items() >= before[0].items()
    assert shown_by_taglib(path)[0].items() >= before[1].items()
    assert path.read_bytes().endswith(content)
    tag(path, None)
    assert path.read_bytes() == content


@pytest.mark.parametrize("version", [3, 4])
def test_other_id3_frames_and_the_version_stay_byte_for_byte(song, version):
    texts = [(b"TYER", b"\x001999"), (b"TCON", b"\0(17)"), (b"TPE1", b"\0A"), (b"TPE1", b"\0B"), (b"XYZW", b"private")]
    frames = b"".join(name + len(data).to_bytes(4) + b"\0\0" + data for name, data in [*texts, (b"APIC", b"\xffjunk")])
    path = song("mp3")
    path.write_bytes(id3v2(version, frames) + path.read_bytes() + ID3V1)
    for mood in "calm", None:
        assert tag(path, mood)
        content = path.read_bytes()
        assert (content[3], frames in content, content[-128:]) == (version, True, ID3V1)


def test_id3v2_2_keeps_its_values(song):
    texts = [(b"TT2", b"\0Title"), (b"TYE", b"\x001999"), (b"PIC", b"\0PNG\3\0" + COVER[:50])]
    path = song("mp3")
    path.write_bytes(
        id3v2(2, b"".join(name + len(data).to_bytes(3) + data for name, data in texts)) + path.read_bytes()
    )
    tag(path, "calm")
    tags, pictures, _ = shown_by_taglib(path)
    assert (tags["TITLE"], tags["DATE"], pictures) == (["Title"], ["1999"], [(COVER[:50], "Front Cover")])
    assert tags_of(path)["AFFETTO_MOOD"] == "calm"


def test_what_cannot_be_tagged_safely_is_named_and_left(command, song, tmp_path):
    song("flac", "read-only").chmod(0o444)
    os.link(song("mp3", "hard"), tmp_path / "hard too.mp3")
    encode(tmp_path / "in fragments.m4a", audio_files.music(3), 22050, "aac", {"frag_duration": "500000"})
    for name, ending in ("older APE", ape(Title="Kite")), ("older Cyrillic", id3v1("Мира".encode("cp1251"))):
        path = song("mp3", name)
        path.write_bytes(path.read_bytes() + ending)
    song("wav")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fine = song("ogg", "fine")
    dry_run, result = command("tag", tmp_path, "--dry-run"), command("tag", tmp_path)
    assert dry_run.err.replace("would change", "changed") == result.err
    causes = ["another hard link"] * 2 + ["fragmented", "hide its APE", "hide its ID3v1", "read-only", "only MP3"]
    causes.append("changed 1 of 8")
    assert all(cause in line for cause, line in zip(causes, result.err.splitlines(), strict=True))
    assert (result.status, "AFFETTO_MOOD" in tags_of(fine)) == (1, True)
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, owners and extended attributes")
def test_links_owners_and_attributes_stay(command, song, tmp_path):
    path = song("flac")
    (tmp_path / "link.flac").symlink_to(path)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    try:
        os.setxattr(path, "user.stars", b"5")
    except OSError:
        pytest.skip("this drive has no extended attributes")
    before = path.stat()
    assert command("tag", tmp_path).err == "changed 1 of 1 files\n"
    assert (tmp_path / "link.flac").is_symlink()
    assert (path.stat()[4:6], os.getxattr(path, "user.stars")) == (before[4:6], b"5")
    assert path.stat().st_mtime_ns > before.st_mtime_ns


@every_format
@pytest.mark.parametrize("failing", ["shutil.copyfileobj", "os.fsync"])
def test_a_full_disk_leaves_the_file_as_it_was(song, monkeypatch, suffix, failing):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = song(suffix)
    content = path.read_bytes()
    monkeypatch.setattr(failing, fail)
    with pytest.warns(UserWarning, match="no space left on device"):
        assert not list(retag({path: {"AFFETTO_MOOD": "long" * 9000}}, LOCAL))
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: content}


def test_a_kill_leaves_the_file_whole_and_the_next_run_tidies_up(command, song, tmp_path):
    path = song("flac")
    content = path.read_bytes()
    script = "import os, sys, affetto.cli; os.fsync = lambda _: os._exit(9); affetto.cli.main(sys.argv[1:])"
    assert subprocess.run([sys.executable, "-c", script, "tag", path]).returncode == 9
    assert (path.read_bytes(), len(list(tmp_path.iterdir()))) == (content, 2)
    assert command("tag", tmp_path).err == "changed 1 of 1 files\n"
    assert list(tmp_path.iterdir()) == [path]


def test_a_writer_that_harms_the_audio_or_another_tag_is_caught(song, monkeypatch):
    def drop_title(self, added, kept, copy):
        write_tag(self, added, [], copy)

    def drop_changes(self, added, kept, copy):
        write_tag(self, [], kept, copy)

    def cut(self, added, kept, copy):
        write_tag(self, added, kept, copy)
        copy.truncate(9000)

    path, write_tag = set_tags(song("flac"), title="Song"), FlacTag._write
    content = path.read_bytes()
    for fault, cause in (drop_title, "its field TITLE"), (drop_changes, "would not see"), (cut, "change its audio"):
        monkeypatch.setattr(FlacTag, "_write", fault)
        with pytest.warns(UserWarning, match=cause):
            list(retag({path: {"AFFETTO_MOOD": "calm"}}, LOCAL))
    assert path.read_bytes() == content


def test_without_the_extra_the_command_says_what_to_install(song):
    script = "import sys, affetto.cli; sys.modules['mutagen'] = None"
    script += "; print([affetto.cli.main([name, sys.argv[1]]) for name in sys.argv[2:]])"
    result = subprocess.run([sys.executable, "-c", script, song("mp3"), "score", "tag"], capture_output=True, text=True)
    assert (result.stdout.splitlines()[-1], "affetto[tag]" in result.stderr) == ("[0, 2]", True)


def test_repeated_and_empty_id3_frames_are_kept_byte_for_byte(song):
    path = song("mp3")
    id3.delete(path)
    bodies = b"\0ARTISTS\0a", b"\0ARTISTS\0b", b"\0EMPTY\0"
    frames = [b"TXXX" + len(body).to_bytes(4) + bytes(2) + body for body in bodies]
    path.write_bytes(b"ID3\3\0\0" + sum(map(len, frames)).to_bytes(4) + b"".join(frames) + path.read_bytes())
    for mood in "calm", None:
        assert tag(path, mood)["AFFETTO_MOOD"] == mood
        assert b"".join(frames) in path.read_bytes()


def test_a_numeric_genre_stays_numeric(song):
    path = song("m4a")
    file = mp4.MP4(path)
    file["tmpo"] = [18]
    file.save()
    path.write_bytes(path.read_bytes().replace(b"tmpo", b"gnre"))
    assert mp4.MP4(path)["\xa9gen"] == ["Rock"]
    assert tag(path, "calm")
    assert (b"gnre" in path.read_bytes(), b"\xa9gen" in path.read_bytes()) == (True, False)


@pytest.mark.parametrize("suffix", BUILDERS)
def test_players_show_any_layout_as_before_or_the_file_is_skipped(untagged, tmp_path, suffix):
    def shown():
        return shown_by_taglib(path), shown_by_ffmpeg(path)

    def run(tags):
        skipped = []
        list(retag({path: tags}, Runtime(on_skip=skipped.append), fill=True))
        return [error.cause for error in skipped]

    path, audio = tmp_path / f"song.{suffix}", (untagged / f"song.{suffix}").read_bytes()
    for seed in range(LAYOUTS * (4 if suffix == "mp3" else 1)):
        layout = BUILDERS[suffix](random.Random(seed), audio)
        path.write_bytes(layout.content)
        before = shown()
        if causes := run({"AFFETTO_MOOD": "calm", "AFFETTO_VALENCE": "0.250", "GROUPING": "calm 3"}):
            assert (layout.is_ordinary, path.read_bytes() == layout.content) == (False, True), (seed, causes)
            continue
        for (old, *old_rest), (new, *new_rest) in zip(before, shown(), strict=True):
            assert (new.items() >= old.items(), new_rest == old_rest) == (True, True), (seed, old, new)
            added = {name: "".join(new[name]) for name in new.keys() - old.keys() - {"AFFETTO_FROM_ID3V1"}}
            assert added.pop("MOOD", "calm") == "calm", seed
            groupings = [added.pop(name) for name in ("AFFETTO_GROUPING", "GROUPING", "WORK") if name in added]
            assert groupings in ([], ["calm 3"] * 2), seed  # TagLib's name for TIT1 is WORK
            if "AFFETTO_GROUPING" in new:
                assert not {"GROUPING", "WORK"} & old.keys(), seed
            else:
                assert re.search(b"TIT1|TT1|GRP1|GP1|Grouping|\xa9grp", unpaged(layout.content)), seed
            assert added == {"AFFETTO_MOOD": "calm", "AFFETTO_VALENCE": "0.250"}, seed
        assert all(field in unpaged(path.read_bytes()) for field in layout.fields), seed
        assert (run({}), shown() == before) == ([], True), seed
        assert all(field in unpaged(path.read_bytes()) for field in layout.fields), seed


@pytest.mark.parametrize("version", [2, 3, 4])
def test_the_mood_in_an_mp3_survives_a_save_by_beets(song, version):
    import mediafile

    path = song("mp3")
    path.write_bytes(
        id3v2(version, id3_frame(version, b"TT2" if version == 2 else b"TIT2", b"\0A")) + path.read_bytes()
    )
    tag(path, "calm")
    mediafile.MediaFile(path, id3v23=version < 4).save()
    assert (shown_by_taglib(path)[0]["MOOD"], tags_of(path)["MOOD"]) == (["calm"], "calm")
    assert (tag(path, "calm"), tag(path, None)) == ({}, {"AFFETTO_MOOD": None, "MOOD": None})
    assert not any("MOOD" in name for name in tags_of(path))


def test_a_mood_in_an_older_tag_is_not_masked(song):
    path = set_tags(song("mp3"), title="Song")
    path.write_bytes(path.read_bytes() + ape(Mood="wistful"))
    assert tag(path, "calm") == {"AFFETTO_MOOD": "calm"}


def test_copies_of_id3v1_fields_stay_once_the_user_has_changed_one(song):
    path = song("mp3")
    path.write_bytes(path.read_bytes() + ID3V1)
    tag(path, "calm")
    path.write_bytes(path.read_bytes().replace(b"Old title", b"New title", 1))
    tag(path, None)
    assert [tags_of(path).get(name) for name in ("TITLE", "ARTIST")] == ["New title", "Old artist"]
    assert b"AFFETTO" not in path.read_bytes()


def test_removing_from_a_file_that_is_cut_off_gives_the_cause(command, song):
    path = with_cover(song("mp3"))
    os.truncate(path, 600)
    assert "is cut off inside its tag" in command("tag", path, "--remove").err


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")
@pytest.mark.parametrize("has_own", [False, True])
def test_a_file_does_not_gain_its_folders_access_list(song, tmp_path, has_own):
    def readable_by(user):  # entries for the owner, that user, the group, the mask and others
        entries = (1, 6, -1), (2, 4, user), (4, 4, -1), (0x10, 4, -1), (0x20, 0, -1)
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)

    def access():
        return path.stat().st_mode, {name: os.getxattr(path, name) for name in os.listxattr(path)}

    path = song("flac")
    path.chmod(0o640)
    try:
        os.setxattr(tmp_path, "system.posix_acl_default", readable_by(1234))
    except OSError:
        pytest.skip("this drive has no access lists")
    if has_own:
        os.setxattr(path, "system.posix_acl_access", readable_by(5678))
    before = access()
    assert tag(path, "calm")
    assert access() == before
    path.write_text("track,valence")
    path = path.rename(tmp_path / "scores.csv")
    affetto.Table({"track": ["a"]}).write(path)
    assert access() == before


def test_removing_brings_back_what_the_fields_of_version_0_2_hid(song):
    def frames(*texts):
        return id3v2(3, b"".join(id3_frame(3, kind, b"\0" + text + b"\0") for kind, text in texts) + bytes(99))

    path = song("mp3")
    audio, ours = path.read_bytes(), [(b"TMOO", b"calm"), (b"TXXX", b"AFFETTO_MOOD\0calm")]
    copies = [(b"TIT2", b"Caf\xe9"), (b"TCON", b"Rock"), (b"COMM", b"engID3v1 Comment\0Ripped")]
    ending = id3v1(b"Caf\xe9", b"Ripped")
    second = frames((b"TMOO", b"wistful")) + audio
    for tagged, before in (
        (frames(*copies, *ours, (b"TXXX", b"AFFETTO_FROM_ID3V1\0yes")) + audio + ending, audio + ending),
        (frames(*ours) + second, frames() + second),
        (frames(*ours) + audio + ape(Title="Kite"), audio + ape(Title="Kite")),
    ):
        path.write_bytes(tagged)
        assert (tag(path, None), path.read_bytes() == before) == ({"AFFETTO_MOOD": None, "MOOD": None}, True)
