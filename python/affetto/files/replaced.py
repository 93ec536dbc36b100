"""Keeping the version of a file that a new result replaces.

It stays in its folder with its permissions, under a hidden name that no player or spreadsheet takes for its own:

    .replaced-NAME.DATE.DIGITS   a version that may hold the user's work; only the user deletes it
    .replaced-NAME.last          the latest of the versions that are known to be just as they were written
    .replaced-NAME.sha256        the digest of what was last written, by which those are known
"""

import hashlib
import logging
import os
import shutil
from datetime import date
from pathlib import Path

_LARGEST_ARCHIVE = 100_000_000  # bytes
_LONGEST_NAME = 200  # bytes, of the 255 that file systems allow


def keep_replaced(target: Path, successor: Path) -> None:
    """Keep what is at `target`, before `successor` takes its place. It is left there too."""
    if not target.exists() or not target.stat().st_size or _is_bulk(target):
        return
    old, new = _digest(target), _digest(successor)
    if old == new:
        return
    record = _beside(target, "sha256")
    if record.is_file() and record.read_bytes() == old.encode():
        _duplicate(target, _beside(target, "last"))
    else:
        kept = _beside(target, f"{date.fromtimestamp(target.stat().st_mtime)}.{old[:12]}")
        _duplicate(target, kept)
        logging.getLogger("affetto").warning("the earlier %s is kept as %s", target.name, kept)
    record.unlink(missing_ok=True)
    with record.open("x") as file:
        file.write(new)


def _is_bulk(path: Path) -> bool:
    """Whether it is a .npy array or a large .npz. Nobody edits those by hand, and hidden copies could fill a disk."""
    if path.suffix.lower() == ".npz":
        return path.stat().st_size > _LARGEST_ARCHIVE
    with path.open("rb") as file:
        return file.read(6) == b"\x93NUMPY"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _beside(target: Path, ending: str) -> Path:
    name = target.name.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")
    return target.with_name(f".replaced-{name}.{ending}")


def _duplicate(source: Path, copy: Path) -> None:
    """A second name takes no room, and has the same owner and permissions. FAT and some network drives need a copy."""
    copy.unlink(missing_ok=True)
    try:
        os.link(source, copy)
    except OSError:
        copy.touch(0o600, exist_ok=False)
        shutil.copy2(source, copy)
