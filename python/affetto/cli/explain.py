"""Tell which musical properties move a song's scores. With no song, tell that of the model as a whole."""

import argparse

from .console import progress_bars, report_skipped
from .options import add_model_choice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("song", metavar="SONG", nargs="?", help="an audio file")
    add_model_choice(parser)
    parser.add_argument(
        "--among",
        metavar="PATH",
        action="append",
        help="fit the account to the music in this folder or playlist (default: the model's training music)",
    )
    parser.add_argument("--json", action="store_true", help="write every figure as JSON")


def run(options: argparse.Namespace) -> int:
    from ..explanations.api import explain

    with progress_bars() as progress:
        result = explain(options.song, model=options.model, among=options.among, progress=progress)
    status = report_skipped(result.skipped)
    print(result.to_json() if options.json else result)
    return status
