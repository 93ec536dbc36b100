"""A folder that keeps a corpus's densities, so that its audio is decoded once."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..._types import StrPath
from ...audio.state import file_state
from ...densities import load_densities, save_densities
from ...files.archive import digest, read_model, write_model
from .front_end import FrontEnd, TrackDensities

_Stored = tuple[FrontEnd, TrackDensities, dict[int, str]]


class DensityStore:
    """The part of `folder` that belongs to these files, as they are now, and this front end."""

    def __init__(
        self, folder: StrPath, front_end: FrontEnd, paths: Sequence[StrPath], excerpts: Sequence[object]
    ) -> None:
        files = [(str(Path(p).absolute()), file_state(Path(p)), part) for p, part in zip(paths, excerpts, strict=True)]
        key = digest({"version": version("affetto"), "front_end": front_end.content(), "files": files})
        self._folder = Path(folder) / key[:24]
        self._index = self._folder / "index.affetto"
        if Path(folder).is_file():
            raise ValueError(f"{folder}: is a file; name a folder to keep the densities in")
        Path(folder).mkdir(parents=True, exist_ok=True)

    def load(self) -> _Stored | None:
        """The fitted front end, the memory-mapped densities and the skipped files' causes, if all are there."""
        try:
            return read_model(self._index, self._restore)
        except (FileNotFoundError, ValueError):
            return None

    def save(self, front_end: FrontEnd, tracks: TrackDensities, causes: dict[int, str]) -> None:
        self._folder.mkdir(exist_ok=True)
        for number, view in enumerate(front_end.views):
            save_densities(self._folder / f"{number}.npy", tracks.densities[view])
        content = {"front_end": front_end.content(), "counts": tracks.counts, "skipped": list(causes.items())}
        write_model(self._index, {"kind": "densities", **content})  # last, as the sign that all is there

    def _restore(self, content: dict[str, Any]) -> _Stored:
        front_end = FrontEnd.from_content(content["front_end"])
        densities = {view: load_densities(self._folder / f"{n}.npy") for n, view in enumerate(front_end.views)}
        return front_end, TrackDensities(densities, content["counts"]), dict(content["skipped"])
