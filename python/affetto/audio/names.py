"""Finding the file that a name means, in a table of labels, a playlist or a cue sheet."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from .._types import StrPath
from ..files.cells import printable
from ..files.identify import AUDIO_NAME
from .errors import AudioError
from .scan import find_audio

_NUMBER = re.compile(r"\+?0*(\d+?)(?:[.,](\d*?)0*)?", re.ASCII)


def is_audio_name(text: str) -> bool:
    """Whether a text ends in the extension of an audio file."""
    return bool(AUDIO_NAME.search(text))


def loose_name(text: str) -> str:
    """Normalise what spreadsheets change in a name: case, Unicode form, spaces, and `2.0` or `002` for `2`."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\\", "/").split()).removeprefix("./")
    if len(text) < 40 and (number := _NUMBER.fullmatch(text)):
        return number[1] + (f".{number[2]}" if number[2] else "")
    return text


class FileIndex:
    """Finds files by the end of their path, with or without the extension, in constant time.

    A name is taken as it is spelt. If no file fits, it is taken loosely, and then as percent-encoded.
    """

    def __init__(self, paths: Sequence[Path], root: Path | None = None) -> None:
        self.paths, self._root = paths, root

    def fits(self, name: str) -> list[int]:
        """The files that a name may mean, as indices into `paths`."""
        if name in self._whole:
            return [self._whole[name]]
        fits = self._exact.get(name) or sorted(self._loose.get(loose_name(name), ()))
        if not fits and "%" in name:
            fits = sorted(self._loose.get(loose_name(unquote(name, errors="backslashreplace")), ()))
        if not fits and is_audio_name(name) and Path(name).is_absolute() and os.path.exists(name):  # noqa: PTH110
            return self._real.get(os.path.realpath(name), [])
        return fits

    def find(self, name: str, place: str) -> tuple[Path | None, bool]:
        """Return the file that a name means, if any, and whether it is spelt exactly.

        Raises ValueError, beginning with the name's `place` in its table, if several files fit.
        """
        fits = self.fits(name)
        if len(fits) > 1:
            others = f" and {len(fits) - 2} more" if len(fits) > 2 else ""
            raise ValueError(
                f'{place}: "{name}" fits both {self.paths[fits[0]]} and {self.paths[fits[1]]}{others}; '
                "name it by its path, with the extension"
            )
        return self.paths[fits[0]] if fits else None, name in self._exact

    @cached_property
    def _whole(self) -> dict[str, int]:
        """The files by their whole path under the root."""
        if self._root is None:
            return {}
        return {printable("/".join(path.parts[len(self._root.parts) :])): i for i, path in enumerate(self.paths)}

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        exact = defaultdict(list)
        for i, path in enumerate(self.paths):
            for name in _endings(printable(path.absolute().as_posix()).split("/")):
                exact[name].append(i)
        return exact

    @cached_property
    def _loose(self) -> dict[str, set[int]]:
        loose = defaultdict(set)
        for name, files in self._exact.items():
            loose[loose_name(name)].update(files)
        return loose

    @cached_property
    def _real(self) -> dict[str, list[int]]:
        """The files by their real path, since a link or `..` gives a file several absolute paths."""
        return {os.path.realpath(path): [i] for i, path in enumerate(self.paths)}


class Folders:
    """Follows paths through the file system with a `FileIndex` for each step. It lists no folder twice."""

    def __init__(self) -> None:
        self._names = cache(_names_in)
        self._entries = cache(lambda folder: _index_names(folder, self._names(folder)))
        self._audio = cache(lambda folder: _index_names(folder, filter(is_audio_name, self._names(folder))))

    def follow(self, folder: Path, name: str) -> Path:
        """Where a path leads from `folder`. From the first step that nothing fits, it is left as it is spelt.

        Raises AudioError if a step fits several files.
        """
        if name in self._names(folder):
            return folder / name
        steps = Path(re.sub(r"\\|%5[cC]|%2[fF]", "/", name)).parts
        for done, step in enumerate(steps):
            index = self._entries(folder)
            fits = [index.paths[i] for i in index.fits(step)]
            fits = [path for path in fits if path.name.count(".") == step.count(".")]  # Vol is not Vol. 2
            if len(fits) > 1:
                raise AudioError(folder / step, f"fits both {fits[0].name} and {fits[1].name}")
            if not fits and not os.path.lexists(folder / step):  # no folder lists a root or `..`
                return folder.joinpath(*steps[done:])
            folder = fits[0] if fits else folder / step
        return folder

    def namesakes(self, folder: Path, stem: str) -> list[Path]:
        """The audio files in a folder that have this name before their extension, or as all of their name."""
        index = self._audio(folder)
        return [index.paths[i] for i in index.fits(stem)]


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208
    except OSError:  # whoever opens the file reports the cause
        return set()


def _index_names(folder: Path, names: Iterable[str]) -> FileIndex:
    return FileIndex([folder / name for name in sorted(names)], folder)


def index_folder(audio_folder: StrPath) -> tuple[FileIndex, list[AudioError]]:
    """The audio files under a folder, and what could not be searched."""
    folder = Path(audio_folder)
    if not folder.is_dir():
        raise ValueError(f"{folder}: {'not a' if folder.exists() else 'no such'} folder of audio")
    files, unreadable = find_audio(folder)
    return FileIndex(files, folder), unreadable


def index_files(files: Sequence[Path]) -> FileIndex:
    """Index distinct files under the deepest folder that begins every path, if there is one."""
    folders = {file.parent for file in files}
    candidates = files[0].parents if files else ()
    return FileIndex(files, next((root for root in candidates if all(f.is_relative_to(root) for f in folders)), None))


def _endings(parts: list[str]) -> Iterator[str]:
    suffix = len(parts[-1]) - len(parts[-1].rpartition(".")[0] or parts[-1])
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        yield ending
        if suffix:
            yield ending[:-suffix]
