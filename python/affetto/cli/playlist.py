"""Make a playlist of one mood, from one mood to another, or like some songs. Only tracks that fit are taken."""

import argparse

from ..files.guard import PLAYLIST, check_output
from .console import progress_bars, report_skipped, say
from .options import add_force
from .output import write_m3u
from .similar import add_search_arguments, mood


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = add_search_arguments(parser)
    target.add_argument("--like", metavar="SONG", nargs="+", action="extend", help="songs, or a playlist of them")
    target.add_argument("--from", dest="start", metavar="MOOD", type=mood, help="the mood to begin in")
    parser.add_argument("--to", dest="end", metavar="MOOD", type=mood, help="the mood to end in")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("-n", "--count", metavar="N", type=int, help="the number of tracks (default: up to 20)")
    length.add_argument("--minutes", metavar="N", type=float, help="the length, to within half a track")
    parser.add_argument("--per-artist", metavar="N", type=int, help="the most tracks by one artist")
    parser.add_argument(
        "--range",
        metavar="NAME=LOW..HIGH",
        type=_range,
        action="append",
        default=[],
        help="keep to a range of a score or of the duration in seconds, such as arousal=0.2.. or duration=..300",
    )
    parser.add_argument("-o", "--output", metavar="OUT.m3u8", help="write the playlist here, not to standard output")
    add_force(parser)


def run(options: argparse.Namespace) -> int:
    from ..library.neighbours import searching
    from ..library.selection import Limits, chosen

    check_output(options.output, PLAYLIST, options.force, [*options.paths, *(options.like or ()), options.model])
    if len(ranges := dict(options.range)) < len(options.range):
        raise ValueError("give each score one range, as in --range arousal=0.2..0.6")
    limits, way = Limits(options.count, options.minutes, options.per_artist, ranges), (options.start, options.end)
    with progress_bars() as progress, searching(options.model, not options.no_cache, progress) as search:
        library, shortfall = chosen(search, options.paths, options.mood, way, options.like, options.by, limits)
    status = report_skipped(library.table.skipped)
    write_m3u(library.tracks, options)
    if shortfall:
        say(shortfall)
    elif options.output not in (None, "-"):
        say(f"wrote {options.output}: {len(library.tracks)} tracks")
    return 1 if shortfall else status


def _range(text: str) -> tuple[str, tuple[float | None, float | None]]:
    name, _, bounds = text.rpartition("=")
    try:
        low, high = (float(bound) if bound else None for bound in bounds.split(".."))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'"{text}" is not like arousal=0.2..0.6, arousal=0.2.. or arousal=..0.6'
        ) from None
    return name.lower(), (low, high)
