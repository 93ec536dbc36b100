"""Writing scores into audio files' tags. Nothing else in Affetto writes to audio.

The tags are written to a copy, which takes the file's place once FFmpeg has found in it all that the file had.
So a file is whole at every moment.
"""

import math
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from .._runtime import Runtime
from ..audio.each import each_track
from ..audio.errors import AudioError, system_cause
from ..audio.state import file_state
from ..files.atomic import copy_permissions
from ..models.moods import NOT_MUSIC
from .tag_formats import open_tag
from .tag_formats.check import check_copy
from .tag_formats.fields import GROUPING, MOOD, PREFIX, STANDARD, Changes

_OUR_MOOD = PREFIX + MOOD
# The standard mood counts as Affetto's if it equals Affetto's own. This tag marks the rare one that only happens to.
_USERS_MOOD = PREFIX + "MOOD_WAS_THERE"
_OUR_GROUPING = PREFIX + GROUPING  # a copy of the grouping, there only if Affetto wrote that
_ENERGY_STEP = 0.125  # of arousal. Little music scores above 0.6, so tenths of −1..1 would leave out 9 and 10.
_COPY = "._affetto-{}.tmp"  # scans pass over such a name
_COPY_NAME = re.compile(r"\._affetto-[0-9a-f]{12}\.tmp")


def tag_names(columns: Sequence[str]) -> dict[str, str]:
    """The tag for each of these columns of scores."""
    for column in columns:
        if not re.fullmatch(r"[\w -]+", column, re.ASCII):
            raise ValueError(f'a tag cannot be named after "{column}": use a model whose dimensions have ASCII names')
    return {column: PREFIX + column.upper() for column in columns}


def grouping(mood: str, arousal: float) -> dict[str, str]:
    """The tag with the word and an energy from 1 to 10. That has two digits, since players sort and search text."""
    energy = min(max(6 + math.floor(arousal / _ENERGY_STEP), 1), 10)
    return {} if mood == NOT_MUSIC else {GROUPING: f"{mood}, energy {energy:02}"}


def retag(
    files: Mapping[Path, Mapping[str, str]], runtime: Runtime, *, dry_run: bool = False, fill: bool = False
) -> Iterator[tuple[Path, Changes]]:
    """Give each file these tags in place of all of Affetto's, and yield what changes. A link's target is tagged.

    A grouping replaces only one that Affetto wrote, or with `fill` an empty one.
    """
    paths = list({os.path.realpath(path): path for path in files}.values())
    if not dry_run:
        for folder in {Path(os.path.realpath(path)).parent for path in paths}:
            _delete_left_copies(folder)
    for index, changes in each_track(partial(_retag, dry_run, fill), paths, runtime, [files[path] for path in paths]):
        yield paths[index], changes


def _delete_left_copies(folder: Path) -> None:
    """Delete the copies of a run that was killed."""
    with suppress(OSError):
        for file in folder.glob(_COPY.format("*")):
            if _COPY_NAME.fullmatch(file.name):
                file.unlink()


def _retag(dry_run: bool, fill: bool, path: Path, wanted: Mapping[str, str]) -> Changes:
    """A dry run makes its copy too, in another folder, so that it skips the same files."""
    file, state = Path(os.path.realpath(path)), file_state(path)
    copy = Path(tempfile.gettempdir() if dry_run else file.parent, _COPY.format(secrets.token_hex(6)))
    try:
        changes = _write_copy(file, copy, wanted, fill)
        if changes and not dry_run:
            _replace(file, copy, state)
        return changes
    except OSError as error:
        raise AudioError(path, system_cause(error)) from error
    except Exception as error:  # a damaged file can fail a parser with almost any exception
        cause = str(error) if type(error) is ValueError else "its tag or its audio cannot be read"
        raise AudioError(path, cause) from error
    finally:
        with suppress(OSError):
            copy.unlink()


def _write_copy(file: Path, copy: Path, wanted: Mapping[str, str], fill: bool) -> Changes:
    """Write and check a copy with the `wanted` tags, if the file does not have them yet."""
    if not stat.S_ISREG((status := file.stat()).st_mode):
        raise ValueError("not a regular file")
    with file.open("rb", buffering=0) as source:
        tag = open_tag(source, status.st_size, file.suffix)
        if tag is None and wanted:
            raise ValueError("only MP3, FLAC, Ogg, Opus and M4A files can be tagged")
        if tag is None or not (changes := _changes(tag.read(), wanted, fill)):
            return {}
        _check_replaceable(file)
        copy.touch(0o600, exist_ok=False)
        with copy.open("r+b") as written:
            tag.write(changes, written)
            check_copy(source, written, tag, changes)
    return changes


def _changes(present: Mapping[str, list[str]], wanted: Mapping[str, str], fill: bool) -> Changes:
    """What turns the `present` tags into the `wanted` ones. The standard fields follow, unless they are the user's."""
    new, mood = dict(wanted), wanted.get(_OUR_MOOD)
    users = {name for name in STANDARD if name in present and present[name] != present.get(PREFIX + name)}
    if MOOD in present and _USERS_MOOD in present:
        users.add(MOOD)
    if MOOD in users and present[MOOD] == [mood]:
        new[_USERS_MOOD] = "yes"
    elif mood not in (None, NOT_MUSIC):
        new[MOOD] = wanted[_OUR_MOOD]
    if (text := new.pop(GROUPING, None)) and GROUPING not in users and (fill or GROUPING in present):
        new[GROUPING] = new[_OUR_GROUPING] = text
    names = [name for name in {**new, **present} if name not in users]
    return {name: new.get(name) for name in names if present.get(name, [None]) != [new.get(name)]}


def _check_replaceable(file: Path) -> None:
    status = file.stat()
    if not (status.st_mode & 0o222 and os.access(file, os.W_OK)):
        raise ValueError("is read-only")
    if not (file.parent.stat().st_mode & 0o222 or os.name == "nt") or not os.access(file.parent, os.W_OK):
        raise ValueError("its folder is read-only")
    if status.st_nlink > 1:
        raise ValueError("has another hard link, which tagging would part it from")


def _replace(file: Path, copy: Path, state: str) -> None:
    with copy.open("r+b") as written:
        os.fsync(written.fileno())
    _copy_attributes(file, copy)
    if file_state(file) != state:
        raise ValueError("another program changed it meanwhile")
    copy.replace(file)


def _copy_attributes(file: Path, copy: Path) -> None:
    """All but the modification time, by which players notice the new tags."""
    status, new = file.stat(), copy.stat()
    if (status.st_uid, status.st_gid) != (new.st_uid, new.st_gid):
        try:
            shutil.chown(copy, status.st_uid, status.st_gid)
        except PermissionError:
            raise ValueError("belongs to another user or group, which tagging would change") from None
    copy_permissions(file, copy)
