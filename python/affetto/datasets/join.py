"""Joining labels to audio files."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from .._types import Array, StrPath
from ..audio.fingerprint import is_fingerprint_of
from ..audio.names import index_folder, loose_name
from .groups import read_groups
from .kinds import Comparisons, Curves, Labels, Ratings

__all__ = ["Joined", "join", "read_groups"]

Kind = TypeVar("Kind", bound=Labels)

_LISTED = 20
_HINTED = 5  # a hint costs a pass over all files


@dataclass(frozen=True)
class Joined(Generic[Kind]):
    """The labels that have audio, the file of each of their tracks, and messages about the rest."""

    labels: Kind
    paths: list[Path]
    problems: list[str]


def join(labels: Kind, audio_folder: StrPath) -> Joined[Kind]:
    """Find each track's file under a folder, by its name or path, with or without the extension.

    An exact match goes first; then one that differs by case, Unicode form, `2.0` or leading zeros.
    Tracks with no file are dropped and reported, as are the map's ratings of audio that the file no longer holds.
    Two spellings of one file become one track.
    Raises ValueError if a name fits two files, or if no labels are left.
    """
    folder = Path(audio_folder)
    index, unreadable = index_folder(folder)
    found = [index.find(name, labels.place(i))[0] for i, name in enumerate(labels.tracks)]
    present = np.array([path is not None for path in found], bool)
    problems = []
    if not present.all():  # unreadable folders matter only if a track is missing
        problems = [*map(str, unreadable), *_missing(labels, present, folder, index.paths)]
    for i in _replaced(labels, found):
        present[i] = False
        problems.append(
            f"{labels.place(i)}: {found[i]} is not the audio that was rated; "
            "if that has moved, run `affetto map` on its folder once"
        )
    kept = labels.keep(present)
    if not _row_count(kept):
        raise ValueError("\n".join([f"none of the labels can be used with the audio under {folder}", *problems]))
    merged, paths = _merge_spellings(kept, [path for path, there in zip(found, present, strict=True) if path and there])
    return Joined(merged, paths, problems)  # type: ignore[arg-type]


def _replaced(labels: Labels, files: Sequence[Path | None]) -> list[int]:
    """The tracks whose fingerprint is not their file's. After a space, that of a cue sheet's track has its times."""
    holds = cache(is_fingerprint_of)
    rated = enumerate(zip(getattr(labels, "fingerprints", ()), files, strict=False))
    return [i for i, (key, file) in rated if key and file and not holds(key.partition(" ")[0], file)]


def _row_count(labels: Labels) -> int:
    if isinstance(labels, Comparisons):
        return len(np.unique(labels.row))
    return sum(map(len, labels.times)) if isinstance(labels, Curves) else len(labels.tracks)


def _missing(labels: Labels, present: Array, folder: Path, files: Sequence[Path]) -> list[str]:
    """Describe the tracks that have no audio: a line for each of the first few, a list of the rest, and a count."""
    first = {labels.tracks[i]: i for i in np.flatnonzero(~present)[::-1]}
    names = sorted(first, key=first.__getitem__)
    stems = {loose_name(file.stem)[:100]: file.name for file in files}
    lines = []
    for i, name in enumerate(names[:_LISTED]):
        wanted = loose_name(name).rpartition("/")[2][:100]
        close = difflib.get_close_matches(wanted, stems, 1) if i < _HINTED else []
        close = [stem] if (stem := wanted.rpartition(".")[0]) in stems else close
        hint = f' (closest: "{stems[close[0]]}")' if close else ""
        lines.append(f'{labels.place(first[name])}: no audio file named "{name}" under {folder}{hint}')
    if rest := names[_LISTED:]:
        lines.append(
            f"the rows of {len(rest)} more tracks: {', '.join(rest[:200])}{', ...' if len(rest) > 200 else ''}"
        )
    moved = "; if the map's rated files have moved, run `affetto map` once" if Path(names[0]).is_absolute() else ""
    total = _row_count(labels)
    lines.append(
        f"{total - _row_count(labels.keep(present))} of {total} label rows in all, for "
        f"{len(names)} {'track' if len(names) == 1 else 'tracks'} with no audio{moved}"
    )
    return lines


def _merge_spellings(labels: Labels, paths: list[Path]) -> tuple[Labels, list[Path]]:
    """Merge the tracks whose names mean the same file. The first spelling is kept."""
    seen: dict[object, int] = {}
    heard = zip_longest(paths, getattr(labels, "excerpts", ()))
    same = np.array([seen.setdefault(track, i) for i, track in enumerate(heard)])  # each track's first spelling
    first = list(seen.values())
    if len(first) == len(paths):
        return labels, paths
    if isinstance(labels, Comparisons):
        if len(selves := labels.pairs[np.ptp(same[labels.pairs], axis=1) == 0]):
            winner, loser = selves[0]
            raise ValueError(
                f'{labels.place(max(winner, loser))}: "{labels.tracks[winner]}" and "{labels.tracks[loser]}" '
                f"are both {paths[winner]}, which is then compared with itself"
            )
        labels = replace(labels, pairs=same[labels.pairs])
    elif isinstance(labels, Ratings) and labels.participants:
        labels = replace(labels, singles=labels.singles._replace(track=same[labels.singles.track]))
        labels = labels.without(np.zeros((len(labels.participants), len(labels.dimensions)), bool))
    else:
        labels = labels.keep(np.arange(len(paths)))  # a copy
        for i in np.setdiff1d(np.arange(len(paths)), first):
            if not _absorb(labels, same[i], i):
                raise ValueError(
                    f'{labels.place(i)}: "{labels.tracks[i]}" is {paths[i]}, to which {labels.place(same[i])} '
                    f'gives other values as "{labels.tracks[same[i]]}"'
                )
    return labels.keep(first), [paths[i] for i in first]


def _absorb(labels: Ratings | Curves, track: int, other: int) -> bool:
    """Add the values of the `other` track to those of `track`, in place, and tell whether they agree."""
    ours, theirs = labels.values[track], labels.values[other]
    if isinstance(labels, Curves):
        times, values = np.append(labels.times[track], labels.times[other]), np.vstack([ours, theirs])
        labels.times[track], first, step = np.unique(times, return_index=True, return_inverse=True)
        labels.values[track] = values[first]
        return np.array_equal(values[first][step], values)
    labels.values[track] = np.where(np.isnan(ours), theirs, ours)
    return not (abs(ours - theirs) > 0).any()
