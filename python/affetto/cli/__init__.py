"""The `affetto` command. Each subcommand is a module with `add_arguments(parser)` and `run(options)`."""

import argparse
import errno
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .garbage import whole_command

_COMMANDS_BY_READER = {
    "for a collection of music": {
        "score": "valence, arousal and a mood word for each track",
        "curve": "valence and arousal each 500 ms",
        "similar": "the nearest tracks to a song or a mood",
        "playlist": "a playlist of one mood, between two moods, or like some songs",
        "map": "a local page to search, listen, save playlists and correct scores",
        "tag": "write the scores and the mood into audio files' tags",
        "explain": "which musical properties move a song's scores, or a model's",
    },
    "for research with listeners": {
        "annotate": "collect comparisons, ratings or curves on a local listening page",
        "train": "learn a model from comparisons, ratings or curves",
        "evaluate": "cross-validate representations on your labels, with a report",
        "demo": "make synthetic music, train on it and score unseen tracks",
    },
    "for users of kernels": {
        "gram": "the log probability product kernel between all tracks",
    },
}
COMMANDS = [name for commands in _COMMANDS_BY_READER.values() for name in commands]
EXIT_STATUS = "Exit status: 0, all done; 1, some files were skipped; 2, nothing could be done."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected, it would have the system's code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        options = _parser(arguments).parse_args(arguments)
        with whole_command(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            status = options.run(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("affetto: interrupted", file=sys.stderr)
        return 130
    except (ValueError, OSError, MemoryError, ImportError) as error:
        if _is_closed_pipe(error):  # the reader, such as `head`, has all it wants
            _abandon_output()
            return 0
        print(f"affetto: {_describe(error)}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _abandon_output()
        return 2


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    """The parser, with only the chosen command imported: `--help` must not wait for NumPy."""
    parser = argparse.ArgumentParser(
        prog="affetto",
        description=_overview(),
        epilog=EXIT_STATUS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True, help="add --help to see its options")
    for name in COMMANDS:
        command = commands.add_parser(name, epilog=EXIT_STATUS)
        command.register("action", None, _StoreOnce)  # for every option that names no action
        if name in arguments[:1]:
            module = importlib.import_module(f"{__name__}.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _overview() -> str:
    lines = ["Tell how music feels."]
    for reader, commands in _COMMANDS_BY_READER.items():
        lines += ["", f"commands {reader}:"]
        lines += [f"  {name:10}{summary}" for name, summary in commands.items()]
    return "\n".join(lines)


class _StoreOnce(argparse.Action):
    """Stores an option's value, and refuses a second one, which argparse would let win."""

    _is_given = False

    def __call__(
        self, _: argparse.ArgumentParser, options: argparse.Namespace, value: object, __: object = None
    ) -> None:
        if self._is_given:
            raise argparse.ArgumentError(self, "is given twice; give it only once")
        self._is_given = True
        setattr(options, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"affetto {version('affetto')}")
        parser.exit()


def _is_closed_pipe(error: Exception) -> bool:
    """Windows calls a write to one an invalid argument."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and not sys.stdout.seekable()
    return isinstance(error, BrokenPipeError)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def _abandon_output() -> None:
    """Send what standard output still holds nowhere, or Python's last flush would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
