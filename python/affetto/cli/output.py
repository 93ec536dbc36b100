"""The options with which commands write a table or a playlist."""

import argparse
import sys

from ..files.table import Table
from ..library.playlists import m3u, write_playlist
from ..library.tracks import Track
from .console import report_skipped
from .options import add_force


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write the table here, not to standard output; .json gives JSON, and .xlsx a workbook",
    )
    parser.add_argument("--json", action="store_true", help="write JSON instead of CSV")
    add_force(parser)


def add_relative(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--relative", action="store_true", help="make a playlist's paths lead from its own folder")
    add("--relative-to", dest="relative", metavar="FOLDER", help="make them lead from a server's music folder, for MPD")


def write_m3u(tracks: list[Track], options: argparse.Namespace) -> None:
    if options.output in (None, "-"):
        sys.stdout.buffer.write(m3u(tracks, options.relative))
    else:
        write_playlist(options.output, tracks, relative=options.relative)


def write_output(table: Table, options: argparse.Namespace) -> None:
    table.write(None if options.output == "-" else options.output, "json" if options.json else None)


def report_tracks(table: Table, options: argparse.Namespace) -> int:
    """Name the skipped files, and return the exit status. Raises if no track is left."""
    status = report_skipped(table.skipped)
    if not len(table["track"]):
        raise ValueError(f"no usable audio was found in {', '.join(options.paths[:3])}")
    return status


def write_tracks(table: Table, options: argparse.Namespace) -> int:
    """As `report_tracks`, and write the table."""
    status = report_tracks(table, options)
    write_output(table, options)
    return status
