"""Options that several commands share."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

from .._files import check_writable
from .._types import StrPath

MODEL, JUDGEMENTS = "an Affetto model", "a table of judgements"

_SIGNATURES = {
    MODEL: re.compile(rb"PK\x03\x04.{26}model\.json", re.DOTALL),
    JUDGEMENTS: re.compile(rb"(\xef\xbb\xbf)?\W?(a\W+b\W+choice|winner\W+loser)\b", re.IGNORECASE),
}
_NOT_TABLES = {
    ".xlsx",
    ".xls",
    ".ods",
    ".tsv",
    ".m3u",
    ".m3u8",
    ".pls",
    ".png",
    ".jpg",
    ".jpeg",
    ".svg",
    ".pdf",
    ".npy",
    ".npz",
}


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="MODEL", help="a file from `affetto train` (default: the bundled model)")
    parser.add_argument("--no-cache", action="store_true", help="neither use nor keep the scores of earlier runs")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask scheduler's workers")


def add_densities(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--densities", metavar="FOLDER", help="keep the tracks' densities here, so that the next run decodes nothing"
    )


def check_output(output: StrPath | None, inputs: Iterable[StrPath | None] = (), *, writes: str = "") -> None:
    """Refuse, before any work, an output that cannot be written or that would cost something precious.

    That is an input, audio, a `MODEL` or `JUDGEMENTS`, unless it is the kind that the command `writes`.
    """
    from ..audio.scan import is_audio

    if output is None or output == "-":
        return
    check_writable(output)
    path = Path(output)
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(64)
    kinds = [kind for kind, signature in _SIGNATURES.items() if kind != writes and signature.match(start)]
    if is_audio(path) or is_audio(path.resolve()):
        kinds.append("an audio file")
    if any(source and Path(source).exists() and path.samefile(source) for source in inputs):
        kinds.append("an input of this command")
    if kinds:
        raise ValueError(f"{path}: is {kinds[-1]}, and will not be replaced; name another output")


def check_table_name(output: str | None) -> None:
    """Refuse a name that promises another format than a table has."""
    if output and Path(output).suffix.lower() in _NOT_TABLES:
        raise ValueError(f"{output}: this table is written as CSV or JSON; give it a name that ends in .csv")
