"""Users' names in plots, in whatever script they are written."""

import warnings
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager

from .text import printable


def lettered(name: str) -> dict[str, Any]:
    """The properties of a matplotlib `Text` that shows `name` as it is, with installed fonts that have its letters.

    A letter that no font has is written as its code, such as \\u6708.
    """
    families, text = list(matplotlib.rcParams["font.family"]), ""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    for letter in printable(name):
        if usual.get_char_index(ord(letter)):
            text += letter
        elif family := _family_with(letter):
            text += letter
            families += [family] * (family not in families)
        else:
            text += letter.encode("unicode_escape").decode()
            warnings.warn(
                "no installed font has some letters of the names in this plot; try the Noto fonts", stacklevel=1
            )
    return {"text": text, "fontfamily": families, "parse_math": False}


def _family_with(letter: str) -> str | None:
    return next((family for family, letters in _installed().items() if ord(letter) in letters), None)


@cache
def _installed() -> dict[str, set[int]]:
    """The letters of each upright font, sans-serif ones first. The system is asked, as matplotlib's list may be old."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        try:
            manager.addfont(path)
        except (OSError, RuntimeError):  # such as a font of bitmaps
            continue
    letters: dict[str, set[int]] = {}
    for font in sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name, font.weight != 400)):
        if (
            font.style == "normal"
            and font.name not in letters
            and "lastresort" not in font.name.lower().replace(" ", "")
        ):
            try:
                letters[font.name] = set(font_manager.get_font(font.fname).get_charmap())
            except (OSError, RuntimeError):  # removed since the list was made
                continue
    return letters
