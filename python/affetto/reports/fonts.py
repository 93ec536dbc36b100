"""Users' names in plots, in whatever script they are written."""

import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager

from .text import without_controls


def lettered(name: str) -> dict[str, Any]:
    r"""Return the properties of a Matplotlib `Text` that shows `name` literally, in fonts that have its letters.

    A letter that no font has is written as its code, such as \u6708.
    """
    families, text = list(matplotlib.rcParams["font.family"]), ""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    for letter in without_controls(name):
        if usual.get_char_index(ord(letter)):
            text += letter
        elif family := next((family for family, letters in _installed().items() if ord(letter) in letters), None):
            text += letter
            families.append(family)
        else:
            text += letter.encode("unicode_escape").decode()
            warnings.warn(
                "no installed font has some letters of the names in this plot; try the Noto fonts", stacklevel=1
            )
    return {"text": text, "fontfamily": list(dict.fromkeys(families)), "parse_math": False}


@cache
def _installed() -> dict[str, set[int]]:
    """Return the letters of each upright font, sans-serif fonts first."""
    manager = font_manager.fontManager
    # Matplotlib caches its list of fonts, so add those that were installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # such as a bitmap font
            manager.addfont(path)
    letters: dict[str, set[int]] = {}
    for font in sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name, font.weight != 400)):
        draws_boxes = "lastresort" in font.name.lower().replace(" ", "")  # this font claims every letter
        if font.style == "normal" and font.name not in letters and not draws_boxes:
            with suppress(OSError, RuntimeError):  # the font was removed after it was listed
                letters[font.name] = set(font_manager.get_font(font.fname).get_charmap())
    return letters
