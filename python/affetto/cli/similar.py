"""Find the tracks of a library that are nearest to a song or to a mood."""

import argparse
import re
from pathlib import Path

from ..files.guard import PLAYLIST, SIMILAR, check_output
from ..models.moods import WORDS
from .console import progress_bars, report_skipped
from .options import add_model, add_paths
from .output import add_output_arguments, add_relative, write_m3u, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = add_search_arguments(parser)
    target.add_argument("--to", metavar="SONG", help="an audio file")
    target.required = True
    parser.add_argument("-n", "--count", metavar="N", type=int, default=20, help="tracks to list (default: 20)")
    add_output_arguments(parser)
    parser.add_argument("--m3u", action="store_true", help="write a playlist, as an output named .m3u8 or .m3u does")


def add_search_arguments(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    """Add the options that `similar` and `playlist` share, and return the group that says what to look for."""
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # or argparse takes "-0.4,0.5" for an option
    add_paths(parser)
    add_model(parser)
    add_relative(parser)
    parser.add_argument(
        "--by", choices=("mood", "sound"), default="mood", help="how songs are compared (default: mood)"
    )
    target = parser.add_mutually_exclusive_group()
    target.add_argument(
        "--mood", type=mood, help=f"{', '.join(WORDS)}, neutral, or valence and arousal: --mood -0.4,0.5"
    )
    return target


def run(options: argparse.Namespace) -> int:
    from ..library.neighbours import nearest, searching

    playlist = options.m3u or Path(options.output or "").suffix.lower() in PLAYLIST.suffixes
    check_output(
        options.output, PLAYLIST if playlist else SIMILAR, options.force, [*options.paths, options.to, options.model]
    )
    with progress_bars() as progress, searching(options.model, not options.no_cache, progress) as search:
        library = nearest(search, options.paths, options.to, options.mood, options.count, options.by)
    status = report_skipped(library.table.skipped)
    if playlist:
        write_m3u(library.tracks, options)
    else:
        write_output(library.table, options)
    return status


def mood(text: str) -> str | list[float]:
    try:
        return [float(part) for part in re.split(r"[,\s]+", text.strip())]
    except ValueError:
        return text
