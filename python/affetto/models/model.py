"""What every model does, whether it was trained on whole tracks or on curves.

A model maps audio to arrays. `score` and `curve` are its only calls upwards: the library finds the tracks that the
paths name, remembers their scores, and makes the table.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from .._types import Array, Client, Paths, Progress, StrPath, no_progress
from ..files.archive import write_model
from ..files.table import Table

Follow = Callable[[StrPath], tuple[Array, range]]
"""Gives a file's (steps, dimensions) curve, and its sounding steps."""


class Model(ABC):
    """A fitted model. `affetto.train` makes one, and `affetto.load_model` reads one."""

    @property
    @abstractmethod
    def dimensions(self) -> list[str]:
        """The names of what it predicts."""

    def score(
        self,
        paths: Paths,
        *,
        cache: bool | StrPath = False,
        client: Client | None = None,
        progress: Progress = no_progress,
    ) -> Table:
        """Score files, folders, playlists and cue sheets. What cannot be scored is in the table's `skipped`.

        The columns are `track`, `path` and the dimensions, and last `artist`, `title`, `album` and `duration`.
        A `ScoreModel` adds standard errors (`valence_se` and so on), and `mood` if it `has_moods`. With `cache`,
        a folder or True for the usual one, audio that has been analysed before is not decoded again. With `client`,
        a Dask cluster analyses the audio.
        """
        from ..library.scanning import scan

        return scan(self, paths, cache=cache, client=client, progress=progress).table

    def curve(self, paths: Paths, *, client: Client | None = None, progress: Progress = no_progress) -> Table:
        """The columns `track`, `path`, `time` and the dimensions, for the files among and under `paths`.

        `time` is the start of a 500 ms step, in seconds. Long or outer silences are neutral, and so, with a
        warning, is a file that is silent throughout. Files that cannot be read are in `.skipped`.
        A `ScoreModel` has curves only if it is the bundled one, or was adjusted from that.
        """
        from ..library.scanning import curve_table

        return curve_table(self, paths, client, progress)

    def save(self, path: StrPath) -> None:
        """Write the model file, which `load_model` reads. A failure leaves an existing file as it was."""
        write_model(path, self.stored())

    @abstractmethod
    def follower(self) -> tuple[list[str], Follow]:
        """The dimensions of its curves, and what computes them."""

    @abstractmethod
    def content(self) -> dict[str, Any]:
        """All that decides the scores, as a tree of JSON values and arrays."""

    def stored(self) -> dict[str, Any]:
        """All that goes into the model file."""
        return self.content()
