"""Several sources of labels, each with its own audio and its own scale, joined into one list of tracks."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from .._checks import positive_number
from .._types import Array, Excerpt, StrPath
from ..audio.names import FileIndex, index_folder
from .categories import read_categories
from .data_frames import DataFrame
from .groups import label_columns, read_groups
from .join import join
from .kinds import Comparisons, Curves, Labels, Ratings
from .labels import Tables, as_labels
from .roles import Columns


@dataclass(frozen=True)
class Source:
    """One study's audio and labels. Give `train` a list of these to learn from several studies at once.

    Parameters
    ----------
    audio
        The folder of audio files.
    labels
        Ratings on any scale, ±1, comparisons or categories, in any form that `train` takes.
    columns
        Which column is which; see `read_labels`. The role "category" is for a table of categories.
    groups
        A table of track and group, such as artist. Tuning never splits a group.
    categories
        If the labels are categories, such as mood words: a table that places each. Its first column holds the
        categories, and each other column is a dimension.
    weight
        How many times each label counts, in all dimensions or by their names. A source's noise is learned, so this
        is for a source that matters more than the others.
    copies
        A folder with other encodings of some of the tracks, under the same names. A blend with a size then ignores
        what the encodings change.

    Examples
    --------
    >>> sources = [affetto.Source("music/", "ratings.csv"), affetto.Source("music/", "pairs.csv")]
    >>> affetto.train(sources, representation="gaussian-diag").dimensions
    ['valence', 'arousal']
    """

    audio: StrPath
    labels: Tables | Labels
    _: KW_ONLY
    columns: Columns | None = None
    groups: StrPath | DataFrame | None = None
    categories: StrPath | DataFrame | None = None
    weight: float | Mapping[str, float] = 1.0
    copies: StrPath | None = None

    def weights(self, dimensions: list[str]) -> dict[str, float]:
        """Return its weight in each of its labels' `dimensions`."""
        given = self.weight if isinstance(self.weight, Mapping) else dict.fromkeys(dimensions, self.weight)
        if unknown := [name for name in given if name not in dimensions]:
            raise ValueError(f'{self.audio}: there is a weight for "{unknown[0]}", but no labels of that dimension')
        return {name: positive_number(given.get(name, 1.0), f"the weight of {self.audio}") for name in dimensions}

    def read(self) -> Labels:
        """Read its labels. Categories become ratings."""
        columns = label_columns(self.columns, self.groups is not None)
        if isinstance(self.labels, Labels) and self.groups is not None:
            columns.pop("track", None)  # it is also for the groups
        if self.categories is None:
            return as_labels(self.labels, columns, self.audio)
        table = self.labels[0] if isinstance(self.labels, list | tuple) and len(self.labels) == 1 else self.labels
        return read_categories(table, self.categories, columns, self.audio)

    def copied(self, paths: Sequence[Path]) -> list[tuple[int, Path]]:
        """Return each file under `copies`, after the index of the one among `paths` that has its name."""
        if self.copies is None:
            return []
        index, place = FileIndex(list(dict.fromkeys(paths)), Path(self.audio)), {p: i for i, p in enumerate(paths)}
        files = index_folder(self.copies)[0].paths
        names = {copy: copy.relative_to(self.copies).with_suffix("").as_posix() for copy in files}
        found = [(index.find(name, str(copy))[0], copy) for copy, name in names.items()]
        if not any(original for original, _ in found):
            raise ValueError(f"{self.copies}: no audio file there has the name of a labelled track under {self.audio}")
        return [(place[original], copy) for original, copy in found if original]


@dataclass(frozen=True)
class Sources:
    """The labels of several sources, over one list of N tracks. A file that two sources label is one track."""

    labels: list[Ratings | Comparisons]
    members: list[Array]
    """For each source, where each of its labels' tracks is among the N."""
    weights: list[dict[str, float]]

    @property
    def dimensions(self) -> list[str]:
        return list(dict.fromkeys(name for labels in self.labels for name in labels.dimensions))

    def keep(self, kept: Array) -> Self:
        """Keep the tracks at the sorted indices `kept`, renumbered."""
        masks = [np.isin(members, kept) for members in self.members]
        return replace(
            self,
            labels=[labels.keep(mask) for labels, mask in zip(self.labels, masks, strict=True)],
            members=[kept.searchsorted(members[mask]) for members, mask in zip(self.members, masks, strict=True)],
        )


@dataclass(frozen=True)
class LabelledTracks:
    """What `train` learns from: the labels, and each track's file, excerpt and group."""

    labels: Labels | Sources
    paths: list[Path]
    excerpts: list[Excerpt | None]
    groups: Array | None
    copies: list[tuple[int, Path]]
    """Other encodings: a track's index, and the file."""


def join_sources(sources: Sequence[Source], labels: Sequence[Labels], on_skip: Callable[[str], None]) -> LabelledTracks:
    """Join each source's `labels` to its audio. A single source's labels stay of their own kind."""
    parts = []
    weights = [source.weights(own.dimensions) for source, own in zip(sources, labels, strict=True)]
    for source, own in zip(sources, labels, strict=True):
        if isinstance(own, Curves) and len(sources) > 1:
            raise ValueError(f"{own.place(0)}: these labels are curves, which cannot be joined with other sources")
        joined = join(own, source.audio)
        for problem in joined.problems:
            on_skip(problem)
        groups = None if source.groups is None else read_groups(source.groups, joined.paths, source.columns)
        excerpts = getattr(joined.labels, "excerpts", None) or [None] * len(joined.paths)
        parts.append(LabelledTracks(joined.labels, joined.paths, excerpts, groups, source.copied(joined.paths)))
    if len(parts) == 1:
        return parts[0]
    named = Counter(name for own in labels for name in own.dimensions)
    for own in labels:
        if all(named[name] == 1 for name in own.dimensions):
            alone = " or ".join(own.dimensions)
            warnings.warn(f"{own.place(0)}: no other source has {alone}, so they learn nothing together", stacklevel=3)

    heard = [(path, excerpt) for part in parts for path, excerpt in zip(part.paths, part.excerpts, strict=True)]
    track, _ = pd.Series([(path.resolve(), excerpt) for path, excerpt in heard]).factorize()
    first = np.unique(track, return_index=True)[1]
    members = np.split(track, np.cumsum([len(part.paths) for part in parts])[:-1])
    groups, _ = pd.Series(
        (s, int(part.groups[i])) if part.groups is not None else path.resolve()
        for s, part in enumerate(parts)
        for i, path in enumerate(part.paths)
    ).factorize()
    tables: list[Ratings | Comparisons] = [part.labels for part in parts]  # type: ignore[misc]
    return LabelledTracks(
        Sources(tables, members, weights),
        [heard[i][0] for i in first],
        [heard[i][1] for i in first],
        groups[first],
        [(int(own[i]), copy) for own, part in zip(members, parts, strict=True) for i, copy in part.copies],
    )
