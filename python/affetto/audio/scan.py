"""Finding the audio files under some paths."""

import errno
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .._types import Paths, StrPath
from ..files.identify import Identity, identity, is_audio
from .errors import AudioError, system_cause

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


def path_list(paths: Paths) -> list[Path]:
    """One path or several, as a list."""
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def find_audio(paths: Paths, cue_sheets: list[Path] | None = None) -> tuple[list[Path], list[AudioError]]:
    """The audio files among and under `paths`, and what could not be searched.

    Paths keep their order, and each folder's files, found recursively, are sorted. A regular file that
    is named is always listed; one in a folder is listed if its extension or its first bytes are those
    of audio. Links are followed, and a folder's entry that is reached twice is listed once. The folders' cue sheets
    are added to `cue_sheets`.
    """
    search, folder_identity = _Search(), cache(identity)
    files: list[Path] = []
    for path in path_list(paths):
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
        self._folders: set[Identity] = set()
        self._files: set[tuple[Identity, str]] = set()

    def is_new(self, folder: Identity, name: str) -> bool:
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

    def _visit(self, entry: os.DirEntry[str], folder: Identity, pending: deque[str]) -> bool:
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
