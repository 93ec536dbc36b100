"""Options that several commands share."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from .._files import check_writable
from .._types import StrPath

_KEPT_SUFFIXES = {".aac", ".aif", ".aifc", ".aiff", ".flac", ".m4a", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".wav"}


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="MODEL", help="a file from `affetto train` (default: the bundled model)")
    parser.add_argument("--no-cache", action="store_true", help="neither use nor keep the scores of earlier runs")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask scheduler's workers")


def add_densities(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--densities", metavar="FOLDER", help="keep the tracks' densities here, so that the next run decodes nothing"
    )


def check_output(output: StrPath | None, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input or audio."""
    if output is None or output == "-":
        return
    check_writable(output)
    path = Path(output)
    if not path.is_file():
        return
    if path.suffix.lower() in _KEPT_SUFFIXES:
        raise ValueError(f"{path}: is an audio file, and will not be replaced; name another output")
    if any(source and Path(source).exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path}: is an input of this command, and will not be replaced; name another output")
