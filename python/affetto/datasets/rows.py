"""The rows of a CSV file, and the text of a cell."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence

import charset_normalizer

from .._types import StrPath
from ..files.cells import unescape_text

Row = Sequence[str]

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b")
_LIKE_A_TABLE = re.compile(r"[\t-~]{2}|[\t,;|].*\n")
_JSON = re.compile(r'[\s\ufeff]*(\[\s*)?(\{\s*"|\[\s*\[)')
_SAVE = "save it as CSV (UTF-8) or .xlsx"


def clean(cell: str) -> str:
    """Strip a cell of spaces, and of the apostrophe that keeps it from being a formula."""
    return unescape_text((cell if cell.isascii() else cell.translate(_INVISIBLE)).strip())


def column_name(text: str) -> str:
    """The form in which the names of columns and dimensions are compared and kept."""
    return " ".join(unicodedata.normalize("NFKC", clean(text)).lower().split())


def as_utf8(path: StrPath, data: bytes) -> bytes:
    """The text of a table in any of the encodings, as UTF-8."""
    # The library takes lists of names for noise, and at its usual threshold would reject even valid UTF-8.
    matches = charset_normalizer.from_bytes(data, threshold=10, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    # Almost any bytes are valid UTF-16, but then come out as ideographs, with no separators or digits.
    match = min(
        matches, key=lambda m: (not _LIKE_A_TABLE.search(str(m)), "\0" in str(m), m.encoding != "utf_8"), default=None
    )
    if match is None:
        raise ValueError(f"{path}: not a table, or in an unknown encoding; {_SAVE}")
    if not (text := str(match)).strip():
        raise ValueError(f"{path}: the table is empty")
    if _JSON.match(text):
        raise ValueError(f"{path}: this is JSON; {_SAVE}, with a header and a row for each judgement")
    if "\0" in text:
        line = len(re.split(r"\r\n?|\n", text.partition("\0")[0]))
        raise ValueError(f"{path}, line {line}: a NUL byte, so the file is damaged or not a table; mend it and {_SAVE}")
    return text.encode()


def split_rows(path: StrPath, utf8: bytes, separator: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        cause = f"{error}; is a quotation mark left open?"
        raise ValueError(f"{path}, line {reader.line_num}: {cause}") from error
