"""Type aliases and constants shared by every package."""

import os
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

STEP = 0.5
"""Seconds from one value of a curve to the next."""

Array = NDArray[Any]
StrPath = str | os.PathLike[str]

Client = Any
"""A `dask.distributed.Client`; Dask is an optional extra."""

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the work done and the stage's total."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
