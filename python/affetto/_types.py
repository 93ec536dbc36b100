"""Type aliases and constants shared by every package."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import NDArray

STEP = 0.5
"""Seconds from one value of a curve to the next."""

Array = NDArray[Any]
StrPath = str | os.PathLike[str]

Excerpt = tuple[float, float]
"""A part of a file: its start and its duration, in seconds."""

Paths = StrPath | Iterable[StrPath]
Client = Any
"""A `dask.distributed.Client`; Dask is an optional extra."""

Decode = Callable[[int, int], Iterable[Array]]
"""Gives an audio file's stored frames from a first one up to a last, in blocks (frames, channels)."""

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the work done and the stage's total."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
