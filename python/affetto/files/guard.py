"""The guard against a mistyped output: a command refuses to replace its inputs, or a file of another kind."""

import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .._types import StrPath
from .atomic import check_writable
from .identify import identity

_START_BYTES = 1 << 16
# These suffixes promise a format, so they must fit the output. Any other, such as .out, is accepted.
_FORMATS = re.compile(
    r"\.(csv|tsv|jsonl?|xls[xm]?|ods|parquet|feather|pkl|mat|rds|sav|db|sqlite|xml|ya?ml|html?|md|tex|docx?|pdf"
    r"|m3u8?|pls|xspf|png|jpe?g|gif|webp|tiff?|svg|eps|np[yz]|zip|gz)"
)


class OutputKind(NamedTuple):
    """A kind of file that a command writes. `recognises` tells whether an existing file is of this kind."""

    name: str
    suffixes: Sequence[str]
    recognises: Callable[[Path], object]


def check_output(output: StrPath | None, kind: OutputKind, force: bool, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse an output that cannot be written, has the wrong suffix, or names a file that it should not."""
    if output is None or output == "-":
        return
    check_writable(output)
    path = Path(output)
    if path.is_file():
        if any(source and Path(source).exists() and identity(source) == identity(path) for source in inputs):
            raise ValueError(f"{path}: is an input of this command, and will not be replaced; name another output")
        if not force and path.stat().st_size and not _holds(path, kind):
            raise ValueError(
                f"{path}: holds something other than {kind.name} from Affetto, and will not be replaced; "
                "name another output, or add --force"
            )
    suffix = path.suffix.lower()
    if kind.suffixes and _FORMATS.fullmatch(suffix) and suffix not in kind.suffixes:
        endings = " or ".join(kind.suffixes)
        raise ValueError(f"{path}: {kind.name} cannot be written as {suffix}; end the name in {endings}")


def _holds(path: Path, kind: OutputKind) -> bool:
    try:
        return bool(kind.recognises(path))
    except Exception:  # another kind of file fails each parser in a way of its own
        return False


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _starting(pattern: bytes) -> Callable[[Path], object]:
    return lambda path: re.match(pattern, _start(path), re.DOTALL)


def _table(name: str, column: str) -> OutputKind:
    """Describe a table that begins with the columns track and path, and has one whose name fits `column`."""

    def recognises(path: Path) -> bool:
        names = _column_names(path)
        return names[:2] == ["track", "path"] and any(re.fullmatch(column, name) for name in names)

    return OutputKind(name, (".csv", ".json", ".xlsx"), recognises)


def _column_names(path: Path) -> list[str]:
    """The header of a workbook or a CSV file, or the names in the first row of a JSON file."""
    start = _start(path).decode("utf-8-sig", "replace")
    if start.startswith("PK"):
        import openpyxl

        with path.open("rb") as file:
            return list(map(str, next(openpyxl.load_workbook(file, read_only=True).worksheets[0].values)))
    if start.startswith("["):
        return re.findall(r'"(\w+)":', start)
    return re.findall(r"\w+", start.splitlines()[0])


def _is_matrix(path: Path) -> bool:
    """Whether it holds an array of floats, with the list of its tracks beside it."""
    return b"'descr': '<f" in _start(path)[:32] and path.with_suffix(".tracks.csv").exists()


def _is_gram_archive(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return not {"log_gram.npy", "log_kernel.npy"}.isdisjoint(archive.namelist())


SCORES = _table("a table of scores", r"\w+_se|duration")
CURVES = _table("a table of curves", "time")
SIMILAR = _table("a table of similar tracks", "distance")
NEIGHBOURS = _table("a table of neighbours", "log_kernel")
TRACKS = _table("a table of tracks", "path")
ANSWERS = OutputKind("a table of answers", (".csv",), Path.is_file)  # only appended to; its writer checks it
MATRIX = OutputKind("a Gram matrix", (".npy",), _is_matrix)
GRAM_ARCHIVE = OutputKind("a Gram matrix or neighbours", (".npz",), _is_gram_archive)
MODEL = OutputKind("a model", (), _starting(rb"PK\x03\x04.{26}model\.json"))
REPORT = OutputKind(
    "a report", (".html", ".htm"), _starting(rb"<!doctype html>.{,300}\"default-src 'none'; img-src data:")
)
PICTURE = OutputKind("a plot", (), lambda path: b"Matplotlib" in path.read_bytes())
PLAYLIST = OutputKind("a playlist", (".m3u8", ".m3u"), _starting(rb"(\xef\xbb\xbf)?#EXTM3U"))
