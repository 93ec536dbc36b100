"""The `--column` option of the commands that read label tables."""

import argparse


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        metavar="ROLE=NAME",
        dest="columns",
        action=_AddColumn,
        default={},
        help="say which column of the tables is which, such as track=stimulus or valence=response; repeat it for "
        "each. A role is track, time, time_ms, participant, dimension, winner, loser, group, or a dimension's name",
    )


def column_words(options: argparse.Namespace) -> list[str]:
    """The option as it is typed, for a command that repeats a run."""
    return [word for role, name in options.columns.items() for word in ("--column", f"{role}={name}")]


class _AddColumn(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, text: object, flag: str | None = None
    ) -> None:
        role, equals, name = str(text).partition("=")
        if not (role and equals):
            raise argparse.ArgumentError(self, f"{text!r} is not ROLE=NAME, such as track=stimulus")
        if role in options.columns:
            raise argparse.ArgumentError(self, f"{role} is given twice")
        options.columns = options.columns | {role: name}
