import errno
import os
from contextlib import suppress
from pathlib import Path

import pytest

from affetto.audio.scan import find_audio
from audio_files import music, write


@pytest.fixture
def library(tmp_path):
    names = ["b/2.MP3", "b/1.flac", "b c/1.flac", "...And More/x.m4a", "a.ogg", "b/cover.jpg", "b/._2.MP3"]
    for name in [*names, "list.m3u", "notes", ".Trash-1000/old.mp3"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    write(tmp_path / "z.wav", music(0.1)).rename(tmp_path / "z.dat")
    return tmp_path


EXPECTED = ["...And More/x.m4a", "a.ogg", "b/1.flac", "b/2.MP3", "b c/1.flac", "z.dat"]


def found(root, *paths):
    files, problems = find_audio([root / path for path in paths])
    return (
        [file.relative_to(root).as_posix() for file in files],
        {problem.path.relative_to(root).as_posix(): problem.cause for problem in problems},
    )


def test_audio_is_listed_in_order_and_the_rest_passed_over(library, drive):
    assert found(library, ".") == (EXPECTED, {})
    assert find_audio(str(library)) == find_audio([library])


@pytest.mark.parametrize("name", ["#recycle", "@Recycle", "$Recycle.Bin", "#snapshot", ".snapshots", ".stversions"])
def test_bins_and_snapshots_are_searched_only_if_named(tmp_path, name):
    for folder in name, f"{name} (live)":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.mp3").touch()
    assert found(tmp_path, ".") == ([f"{name} (live)/a.mp3"], {})
    assert found(tmp_path, name) == ([f"{name}/a.mp3"], {})


def test_named_files_are_always_listed_and_only_once(library, drive):
    files, problems = found(library, "notes", "b/2.MP3", "b", "b/../b", "b/../b/1.flac", "gone")
    assert files == ["notes", "b/2.MP3", "b/1.flac"]
    assert problems == {"gone": "no such file or directory"}


def test_rare_formats_are_listed_by_name_or_content(tmp_path):
    for suffix in ("dff", "dts", "dtshd", "eac3", "mpc", "tak", "shn", "spx", "ofr", "aax"):
        (tmp_path / f"a.{suffix}").touch()
    for number, start in enumerate([b"FRM8", b"\x7f\xfe\x80\x01", b"wvpk", b"MAC \x96\x0f"]):
        (tmp_path / str(number)).write_bytes(start + bytes(99))
    assert find_audio(tmp_path) == (sorted(tmp_path.iterdir()), [])


def link(path, target):
    with suppress(OSError):
        path.symlink_to(target, target_is_directory=(path.parent / target).is_dir())
    if not path.is_symlink():
        pytest.skip("cannot make symbolic links here")


@pytest.fixture(params=["numbered", "unnumbered"])
def drive(request, monkeypatch):
    """An ordinary drive, and one that gives every file and folder the number 0, as WebDAV does."""

    def unnumbered(path, real=Path.stat, **options):
        status = real(path, **options)
        return os.stat_result((status.st_mode, 0, *status[2:]))

    if request.param == "unnumbered":
        monkeypatch.setattr(Path, "stat", unnumbered)


def test_links(library, drive, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "far.wav").touch()
    links = {
        "b/up": "..",
        "self": "self",
        "lost.mp3": "nowhere",
        "alias": "b",
        "zz": elsewhere,
        "zz.ogg": "a.ogg",
    }
    for name, target in links.items():
        link(library / name, target)
    files, problems = found(library, ".")
    assert files == [*EXPECTED, "zz/far.wav", "zz.ogg"]
    assert problems.keys() == {"b/up", "self", "lost.mp3"}
    assert "loop" in problems["b/up"] and "loop" in problems["self"] and "broken" in problems["lost.mp3"]


def test_an_unreadable_folder_is_reported_and_the_scan_goes_on(library, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions would not stop root
        if path.endswith("b"):
            raise PermissionError(errno.EACCES, "Zugriff verweigert")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert found(library, ".") == (
        [name for name in EXPECTED if name[:2] != "b/"],
        {"b": "permission denied"},
    )


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_not_waited_on(library):
    os.mkfifo(library / "pipe")
    assert found(library, ".") == (EXPECTED, {})
