"""Options that several commands share."""

import argparse
import os
import sys
from typing import Any

from .console import say

_NOT_GIVEN = "\0"  # no command line can hold it


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        action=_Paths,
        help="audio files, folders to search, playlists or cue sheets; - reads paths from standard input",
    )


class _Paths(argparse.Action):
    """Replaces `-` by the paths on standard input. They are one on each line, or end in NULs as from `find -print0`."""

    def __call__(self, _: argparse.ArgumentParser, options: argparse.Namespace, paths: Any, __: object = None) -> None:
        if "-" in paths:
            data = sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf") if sys.stdin else b""
            piped = list(map(os.fsdecode, filter(None, data.split(b"\0") if b"\0" in data else data.splitlines())))
            if data.startswith(b"#EXTM3U"):
                piped = [line for line in piped if not line.startswith("#")]
            paths = [each for path in paths for each in (piped if path == "-" else [path])]
        if not paths:
            raise ValueError("no paths were given on standard input")
        options.paths = paths


def add_model(parser: argparse.ArgumentParser) -> None:
    add_model_choice(parser)
    parser.add_argument("--no-cache", action="store_true", help="neither use nor add to the catalogue of earlier runs")


def add_model_choice(parser: argparse.ArgumentParser) -> None:
    """Argparse converts a default too, and only when the option is left out."""
    parser.add_argument(
        "--model",
        metavar="MODEL",
        default=_NOT_GIVEN,
        type=lambda text: usual_model() if text == _NOT_GIVEN else text,
        help='a file from `affetto train`, or "bundled" (default: your own from the map, or else the bundled one)',
    )


def usual_model() -> str | None:
    """The user's own model, which is announced; or None if there is none."""
    from ..models.loading import own_model_path

    if not os.path.exists(path := own_model_path()):  # noqa: PTH110 (Path.exists raises for a closed folder)
        return None
    say(f"using your own model, {path}; --model bundled does without it")
    return str(path)


def add_server(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", metavar="N", type=int, help="on 127.0.0.1; 0 for any (default: 8765, or any if that is busy)")
    add("--restore", action="store_true", help="first put back the answers that only the table's backup still has")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask scheduler's workers")


def add_densities(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--densities", metavar="FOLDER", help="keep the tracks' densities here, so that the next run decodes nothing"
    )


def add_exclude(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exclude",
        metavar="NAME|flagged|dropped-out",
        action="append",
        default=[],
        help="leave out a participant, those who are flagged, or those who did not finish; repeat it for several",
    )


def add_window(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--window",
        metavar="SECONDS|whole",
        type=_window,
        help="hear up to eight windows of this length from each track, or all of it as one "
        "(default: 10, but whole for a SPEC with +raw)",
    )


def _window(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an output that is a file of another kind")
