"""The options with which commands write a table."""

import argparse

from ..table import Table


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write the table here, not to standard output; .json gives JSON",
    )
    parser.add_argument("--json", action="store_true", help="write JSON instead of CSV")


def write_output(table: Table, options: argparse.Namespace) -> None:
    table.write(None if options.output == "-" else options.output, "json" if options.json else None)
