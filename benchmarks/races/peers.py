"""Scoring with the command line against VibeNet, the nearest peer for collectors, start-up included.

VibeNet pins its own versions of several packages, so install it apart, and name its command in `VIBENET`:

    python -m venv peer && peer/bin/pip install vibenet
    VIBENET=peer/bin/vibenet python -m benchmarks.races peers
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .harness import Race
from .pipeline import score, write_library


def vibenet(command: str, library: Path) -> None:
    arguments = [command, str(library), "--format", "csv", "--quiet", "--strict"]
    rows = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout.splitlines()
    if len(rows) - 1 != len(list(library.iterdir())):
        raise RuntimeError(f"VibeNet gave {len(rows) - 1} rows for {library}")


def _race(count: int, seconds: int, target: float) -> Iterator[Race]:
    if not (command := shutil.which(os.environ.get("VIBENET", "vibenet"))):
        print("VibeNet is not installed, so it is not raced: see benchmarks/races/peers.py", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as name:
        library = Path(name, "library")
        write_library(library, [seconds], count)
        ours, theirs = partial(score, library), partial(vibenet, command, library)
        yield Race(f"score {count} MP3s of {seconds} s, bundled model", ours, "VibeNet", theirs, target)


race_clips = partial(_race, 60, 45, 3)
race_songs = partial(_race, 20, 240, 6)
