"""Writing a file so that a failure leaves the old one as it was."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .._types import StrPath
from .identify import is_audio
from .replaced import keep_replaced

_ACCESS_LIST = "system.posix_acl_access"


def check_writable(path: StrPath) -> None:
    """Refuse an output path that cannot be written, before the work that would fill it."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path}: is a folder; name a file to write")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{path}: no permission to write it")
    if path.is_file() and (is_audio(path) or is_audio(path.resolve())):
        raise ValueError(f"{path}: is an audio file, and will not be replaced; name another output")
    if os.name == "nt" and path.is_file():
        try:
            path.rename(path)  # Windows refuses this, as it would the replacement, while the file is in use
        except PermissionError:
            raise ValueError(
                f"{path}: is open in another program, or mapped by an array of this one; close or delete that first"
            ) from None


def copy_permissions(file: Path, copy: Path) -> None:
    """Give a new file the mode, flags and extended attributes of another, and no access list from its folder."""
    if sys.platform == "linux":
        with suppress(OSError):  # it has none
            os.removexattr(copy, _ACCESS_LIST)
    shutil.copystat(file, copy)
    os.utime(copy)


@contextmanager
def replacing(path: StrPath, *, keep: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block ends without an error.

    With `keep`, the file that it replaces can be got back. A link is followed.
    A device or a pipe has no content to keep, and is written directly.
    """
    path = Path(path)
    check_writable(path)
    target = path.resolve()
    temporary = target.with_name(f".affetto-{secrets.token_hex(6)}.tmp")
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
            return
        with temporary.open("xb") as file:
            if target.exists():
                copy_permissions(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if keep:
            keep_replaced(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        if temporary.exists():
            temporary.unlink()
