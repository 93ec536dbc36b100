"""Make a playlist of one mood, along a path of moods or songs, or like some songs. Only tracks that fit are taken."""

import argparse
import os
import random
from typing import Any

from ..files.guard import PLAYLIST, check_output
from ..library.playlists import check_relative
from .console import progress_bars, report_skipped, say
from .options import add_force
from .output import write_m3u
from .similar import add_search_arguments, mood


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = add_search_arguments(parser)
    target.add_argument("--from", dest="start", metavar="MOOD|SONG", type=mood, help="where to begin")
    parser.add_argument(
        "--via",
        metavar="MOOD|SONG",
        type=mood,
        action="append",
        default=[],
        help="where to pass; repeat it for several",
    )
    parser.add_argument("--to", dest="end", metavar="MOOD|SONG", type=mood, help="where to end")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("-n", "--count", metavar="N", type=int, help="the number of tracks (default: up to 20)")
    length.add_argument("--minutes", metavar="N", type=float, help="the length, to within half a track")
    length.add_argument("--all", action="store_true", help="put every track in order, whether it fits or not")
    parser.add_argument(
        "--shuffle", metavar="SEED", nargs="?", action=_Shuffle, help="draw afresh; a whole number repeats a draw"
    )
    parser.add_argument("--per-artist", metavar="N", type=int, help="the most tracks by one artist")
    parser.add_argument(
        "--range",
        metavar="NAME=LOW..HIGH",
        type=_range,
        action="append",
        default=[],
        help="keep to a range of a score, duration (in seconds), year or bpm, such as arousal=0.2.. or year=..1979",
    )
    parser.add_argument(
        "--where",
        metavar="FIELD=TEXT",
        action="append",
        default=[],
        help="keep to a genre, artist, album or title, such as genre=jazz; != leaves it out, and * is any text",
    )
    parser.add_argument("-o", "--output", metavar="OUT.m3u8", help="write the playlist here, not to standard output")
    add_force(parser)
    parser.set_defaults(more_paths=[])


class _Shuffle(argparse.Action):
    """Stores a seed, or True without one. What follows `--shuffle` and is no whole number is a PATH."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, text: Any, _: object = None
    ) -> None:
        if options.shuffle is not None:
            raise argparse.ArgumentError(self, "is given twice; give it only once")
        is_seed = text is not None and text.removeprefix("-").isdecimal()
        if is_seed and not options.paths and os.path.lexists(text):
            raise argparse.ArgumentError(self, f"{text} could be a seed or a PATH; put the paths first")
        options.shuffle = int(text) if is_seed else True
        if text is not None and not is_seed:
            (paths,), found = (each for each in parser._actions if each.dest == "paths"), argparse.Namespace()
            paths(parser, found, [text])
            paths.required, options.more_paths = False, found.paths


def run(options: argparse.Namespace) -> int:
    from ..library.neighbours import searching
    from ..library.requests import chosen, is_song
    from ..library.selection import Limits

    paths, way = [*options.more_paths, *(options.paths or ())], (options.start, *options.via, options.end)
    songs = [*(options.like or ()), *filter(is_song, way)]
    check_output(options.output, PLAYLIST, options.force, [*paths, *songs, options.model])
    check_relative(options.relative)
    if len(ranges := dict(options.range)) < len(options.range):
        raise ValueError("give each field one range, as in --range arousal=0.2..0.6")
    seed = random.randrange(10**6) if options.shuffle is True else options.shuffle
    limits = Limits(options.count, options.minutes, options.per_artist, ranges, options.where, options.all, seed)
    with progress_bars() as progress, searching(options.model, not options.no_cache, progress) as search:
        library, shortfall = chosen(search, paths, options.mood, way, options.like, options.by, limits)
    status = report_skipped(library.table.skipped)
    write_m3u(library.tracks, options)
    if options.shuffle is True:
        say(f"--shuffle {seed} draws this playlist again")
    if shortfall:
        say(shortfall)
    elif options.output not in (None, "-"):
        say(f"wrote {options.output}: {len(library.tracks)} tracks")
    return 1 if shortfall else status


def _range(text: str) -> tuple[str, tuple[float | None, float | None]]:
    name, _, bounds = text.rpartition("=")
    try:
        ends = bounds.split("..") if ".." in bounds or not bounds else [bounds, bounds]
        low, high = (float(end) if end else None for end in ends)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'"{text}" is not like arousal=0.2..0.6, bpm=120.. or year=..1979; '
            "there are ranges of the model's scores, such as valence and arousal, and of duration, year and bpm"
        ) from None
    return name.lower(), (low, high)
