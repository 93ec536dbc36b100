"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata

_MISSING = frozenset({"", "-", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none"})
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_CLOCK = re.compile(r"(\d{1,4}:)?\d{1,4}:[0-5]\d(\.\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUP_SPACE = re.compile(r"(?<=\d)[ '](?=\d{3}\b)")
_SIGNS = str.maketrans("−–,", "--.")


def parse_number(text: str, *, clock: bool = False) -> float | None:
    """The value of a cell: NaN if it says "missing", None if it is not a finite number.

    The decimal mark is a point or a comma, and 45% is 0.45. With `clock`, 1:15.5 is 75.5.
    """
    try:
        if math.isfinite(value := float(text)) and text.isascii() and "_" not in text:
            return value
    except ValueError:
        pass
    text = unicodedata.normalize("NFKC", text).lower()
    if text in _MISSING:
        return math.nan
    text = _GROUP_SPACE.sub("", text).translate(_SIGNS)
    if clock and _CLOCK.fullmatch(text):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
    if text.endswith("%"):
        text = text[:-1].rstrip() + "e-2"
    return value if _PLAIN.fullmatch(text) and math.isfinite(value := float(text)) else None


def may_be_thousands(text: str) -> bool:
    """Whether the mark in a number such as 1,234 could as well set off thousands."""
    return bool(_THOUSANDS.fullmatch(text))
