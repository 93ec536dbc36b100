"""Matching the names in a table to files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from .._cells import printable

TRACK_COLUMNS = ("track", "song_id", "track_id", "song", "file", "filename", "id")
"""Names for the column of tracks, the best first."""

_NUMBER = re.compile(r"\+?0*(\d+?)(?:[.,](\d*?)0*)?", re.ASCII)


def identifier(name: str) -> str:
    """A column's name with underscores between its words."""
    return re.sub("[ -]", "_", name)


def track_column(names: Iterable[str]) -> str | None:
    """Which of a header's names is that of the column of tracks."""
    found = {identifier(name): name for name in names}
    return next((found[name] for name in TRACK_COLUMNS if name in found), None)


def track_header_rank(names: list[str]) -> int:
    """How surely a row heads tracks and values: 0 if not at all, and more for a better name."""
    track = track_column(names)
    if track is None or sum(map(bool, names)) < 2:
        return 0
    return len(TRACK_COLUMNS) - TRACK_COLUMNS.index(identifier(track))


def loose_name(text: str) -> str:
    """A name less what spreadsheets change: case, Unicode form, spaces, and `2.0` or `002` for `2`."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\\", "/").split()).removeprefix("./")
    if len(text) < 40 and (number := _NUMBER.fullmatch(text)):
        return number[1] + (f".{number[2]}" if number[2] else "")
    return text


class FileIndex:
    """Finds files by the end of their path, with or without the extension, in constant time."""

    def __init__(self, paths: Sequence[Path], root: Path | None = None) -> None:
        self.paths = paths
        self._whole: dict[str, int] = {}
        self._exact: dict[str, list[int]] = defaultdict(list)
        for i, path in enumerate(paths):
            parts = printable(path.absolute().as_posix()).split("/")
            if root is not None:
                self._whole["/".join(parts[len(root.parts) - len(path.parts) :])] = i
            for name in _endings(parts):
                self._exact[name].append(i)

    def find(self, name: str) -> tuple[Path | None, bool]:
        """The file that a name means, if any, and whether exactly. Raises LookupError if several fit."""
        fits = [self._whole[name]] if name in self._whole else self._exact.get(name)
        exact = fits is not None
        fits = fits or sorted(self._loose.get(loose_name(name), ()))
        if len(fits) > 1:
            others = f" and {len(fits) - 2} more" if len(fits) > 2 else ""
            raise LookupError(
                f'"{name}" fits both {self.paths[fits[0]]} and {self.paths[fits[1]]}{others}; '
                "name it by its path, with the extension"
            )
        return self.paths[fits[0]] if fits else None, exact

    @cached_property
    def _loose(self) -> dict[str, set[int]]:
        loose = defaultdict(set)
        for name, files in self._exact.items():
            loose[loose_name(name)].update(files)
        return loose


def _endings(parts: list[str]) -> Iterator[str]:
    suffix = len(parts[-1]) - len(parts[-1].rpartition(".")[0] or parts[-1])
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        yield ending
        if suffix:
            yield ending[:-suffix]
