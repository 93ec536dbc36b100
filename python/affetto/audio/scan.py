"""Finding the audio files under some paths."""

import errno
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from .._types import StrPath
from .errors import AudioError, system_cause

AUDIO_NAME = re.compile(
    r".\.(aa[3cx]?|e?ac3|ec3|aif[cf]?|alac|amr|ape|au|caf|d[fs]f|dts|dtshd|flac|m4[abpr]|mka|mlp|mp[1234ac]|ofr"
    r"|og[ag]|oma|opus|ra|rf64|shn|spx|tak|thd|tta|w64|wave?|web[am]|wma|wv)\Z",
    re.IGNORECASE | re.DOTALL,
)
_AUDIO_START = re.compile(
    rb"(RIFF|RF64)....WAVE|FORM....AIF[FC]|fLaC|OggS|ID3[\2-\4]|....ftypM4[AB]|\xff[\xfb\xfa\xf3\xf2\xe3]"
    rb"|FRM8|DSD \x1c\0|\x7f\xfe\x80\x01|DTSHDHDR|MAC .[\x0e-\x10]|wvpk|TTA1|tBaK|MPCK|caff\0|#!AMR",
    re.DOTALL,
)
_LITTER = re.compile(
    r"""
    \._ | \.Trash | (
        [#@.]recycle | \$RECYCLE\.BIN | Network\ Trash\ Folder                        # bins
      | [#@.]snapshots? | @Recently-Snapshot | \.zfs | System\ Volume\ Information    # snapshots
      | \.git | \.stversions | \.sync | \.dropbox\.cache | \.SynologyWorkingDirectory  # old versions
      | \.AppleDouble | @eaDir | \.@__thumb                                           # resource forks and previews
    )$
    """,
    re.IGNORECASE | re.VERBOSE,
)

_Identity = tuple[int, int] | Path


def find_audio(
    paths: StrPath | Iterable[StrPath], cue_sheets: list[Path] | None = None
) -> tuple[list[Path], list[AudioError]]:
    """The audio files among and under `paths`, and what could not be searched.

    Paths keep their order, and each folder's files, found recursively, are sorted. A regular file that
    is named is always listed; one in a folder is listed if its extension or its first bytes are those
    of audio. Links are followed, and a folder's entry that is reached twice is listed once. The folders' cue sheets
    are added to `cue_sheets`.
    """
    search, folder_identity = _Search(), cache(identity)
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        try:
            if stat.S_ISDIR(mode := path.stat().st_mode):
                files += map(Path, sorted(search.walk(str(path)), key=lambda name: name.split(os.sep)))  # noqa: PTH206
            elif not stat.S_ISREG(mode):  # opening a pipe would wait for ever
                search.problems[path] = AudioError(path, "not a regular file")
            elif search.is_new(folder_identity(os.path.dirname(path)), path.name):  # noqa: PTH120
                files.append(path)
        except OSError as error:
            search.report(path, error)
    if cue_sheets is not None:
        cue_sheets += search.cue_sheets
    return files, sorted(search.problems.values(), key=lambda problem: problem.path)


class _Search:
    def __init__(self) -> None:
        self.problems: dict[Path, AudioError] = {}
        self.cue_sheets: list[Path] = []
        self._folders: set[_Identity] = set()
        self._files: set[tuple[_Identity, str]] = set()

    def is_new(self, folder: _Identity, name: str) -> bool:
        known = len(self._files)
        self._files.add((folder, name))
        return len(self._files) > known

    def report(self, path: StrPath, error: OSError) -> None:
        cause = system_cause(error)
        if error.errno == errno.ENOENT and Path(path).is_symlink():
            cause = "is a broken link"
        self.problems[Path(path)] = AudioError(path, cause)

    def walk(self, root: str) -> Iterator[str]:
        """Real folders go before linked ones, so that a file is found under its real path."""
        pending = deque([root])
        while pending:
            folder = pending.pop()
            try:
                here = identity(folder)
                if here in self._folders:
                    continue
                self._folders.add(here)
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self.report(folder, error)
                continue
            for entry in entries:
                try:
                    if not _LITTER.match(entry.name) and self._visit(entry, here, pending):
                        yield entry.path
                except OSError as error:
                    self.report(entry.path, error)

    def _visit(self, entry: os.DirEntry[str], folder: _Identity, pending: deque[str]) -> bool:
        """Queue a folder, or tell whether a file is one to list."""
        if entry.is_symlink():
            if stat.S_ISDIR(entry.stat().st_mode):
                link = Path(entry.path)
                if link.parent.resolve().is_relative_to(link.resolve()):
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                pending.appendleft(entry.path)
                return False
        elif entry.is_dir():
            pending.append(entry.path)
            return False
        if entry.name.lower().endswith(".cue"):
            self.cue_sheets.append(Path(entry.path))
        return is_audio(entry) and self.is_new(folder, entry.name)


def identity(path: StrPath) -> _Identity:
    """Equal for two paths that lead to one file or folder. WebDAV and some cloud drives number every file 0."""
    status = Path(path).stat()
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()


def is_audio(entry: os.DirEntry[str] | Path) -> bool:
    """Whether a file's extension, or else its first bytes, are those of audio."""
    if AUDIO_NAME.search(entry.name):
        return True
    if not entry.is_file():
        return False
    try:
        with Path(entry).open("rb", buffering=0) as file:
            return bool(_AUDIO_START.match(file.read(12)))
    except OSError:  # nothing says that it is audio
        return False
