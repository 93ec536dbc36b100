"""Find the tracks of a library that are nearest to a song or to a mood."""

import argparse
import re
from pathlib import Path

from ..files.guard import PLAYLIST, SIMILAR, check_output
from ..library.playlists import check_relative
from ..models.moods import WORDS
from .console import progress_bars, report_skipped
from .options import add_model, add_paths
from .output import add_output_arguments, add_relative, write_m3u, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = add_search_arguments(parser)
    target.add_argument("--to", metavar="SONG", help="one song, compared by its mood unless --by says otherwise")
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
    parser.add_argument("--by", choices=("both", "mood", "sound"), help="how songs are compared (default: both)")
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--like", metavar="SONG", nargs="+", action="extend", help="songs, or a playlist of them")
    target.add_argument(
        "--mood", type=mood, help=f"{', '.join(WORDS)}, neutral, or valence and arousal: --mood -0.4,0.5"
    )
    return target


def run(options: argparse.Namespace) -> int:
    from ..library.neighbours import searching
    from ..library.requests import nearest

    playlist = options.m3u or Path(options.output or "").suffix.lower() in PLAYLIST.suffixes
    inputs = [*options.paths, *(options.like or ()), options.to, options.model]
    check_output(options.output, PLAYLIST if playlist else SIMILAR, options.force, inputs)
    check_relative(options.relative)
    with progress_bars() as progress, searching(options.model, not options.no_cache, progress) as search:
        library = nearest(search, options.paths, options.to, options.like, options.mood, options.count, options.by)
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
