"""What a playlist asks of each track: ranges of numbers, and conditions on text such as genre=jazz."""

import math
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from .._types import Array
from ..audio.names import loose_name
from .artists import artists_by_tag, credited
from .tracks import Library

Range = tuple[float | None, float | None]

_TEXTS = ("genre", "artist", "album", "title")
_NUMBERS = ("duration", "year", "bpm")
_CONDITION = re.compile(r"\s*(\w+)\s*(!?=)(.*)", re.DOTALL)
_BETWEEN_GENRES = re.compile(r"[,/|\\]")
_NOT_A_LETTER = re.compile(r"[^\w*]")
_ACCENT = re.compile("(?<=[a-zA-Z])[\u0300-\u036f]+")  # in other scripts, such a mark may make another letter
_AS_TYPED = str.maketrans("øØłŁđĐ\u2018\u2019", "oOlLdD''")  # Unicode does not take these apart
_MOST_LISTED = 20


class Conditions:
    """Ranges, and conditions on fields. Making one checks them against a model's `dimensions`."""

    def __init__(self, ranges: Mapping[str, Range], where: Sequence[str], dimensions: list[str]) -> None:
        self._bounds = {
            name: (-math.inf if low is None else low, math.inf if high is None else high)
            for name, (low, high) in ranges.items()
        }
        numbers = ", ".join((*dimensions, *_NUMBERS))
        for name, (low, high) in self._bounds.items():
            if name not in (*dimensions, *_NUMBERS):
                raise ValueError(f"there is no range of {name!r}; choose from {numbers}")
            if not low <= high:
                forms = "write LOW..HIGH, LOW.. or ..HIGH"
                raise ValueError(f"the range of {name} is empty: it goes from {low:g} down to {high:g}; {forms}")
        self._values: dict[tuple[str, str], list[str]] = defaultdict(list)
        for text in where:
            if not (form := _CONDITION.fullmatch(text)) or form[1].lower() not in _TEXTS:
                raise ValueError(
                    f"{text!r} is not FIELD=TEXT or FIELD!=TEXT with one of the fields {', '.join(_TEXTS)}; "
                    f"use a range for {numbers}, as in --range year=1959"
                )
            self._values[form[1].lower(), form[2]].append(form[3].strip())

    def met(self, library: Library) -> Array:
        """Which tracks meet them all. If one of them leaves no track, the error says what the library has."""
        fits = np.ones(len(library.tracks), bool)
        for name, (low, high) in self._bounds.items():
            values = library.table[name] if name in library.table else np.array(_tags(library, name), float)
            if np.isnan(values).all():
                raise ValueError(f"no track has a {name} in its tags")
            if not (within := (values >= low) & (values <= high)).any():
                span = f"{np.nanmin(values):.4g} to {np.nanmax(values):.4g}"
                raise ValueError(f"too few tracks fit: none is in the range of {name}; the library has {span}")
            fits &= within
        for (field, sign), wanted in self._values.items():
            fits &= _meeting(field, sign, wanted, _tags(library, field))
        return fits


def _tags(library: Library, name: str) -> list:
    return [getattr(track.tags, name) for track in library.tracks]


def _meeting(field: str, sign: str, wanted: list[str], tags: list[str]) -> Array:
    """Which of the tags hold any of the `wanted` texts, or with the sign != none of them."""
    names, matching, unknown = _names(field, set(tags), wanted), set(), []
    for text in wanted:
        if not (found := _matching(_key(field, text), names)):
            unknown.append(repr(text))
        matching |= found
    if unknown:
        counts = Counter(part.strip() for tag in tags if tag for part in tag.split(";"))
        listed = "; ".join(name for name, _ in counts.most_common(_MOST_LISTED)) or "none"
        more = f" and {len(counts) - _MOST_LISTED:,} more" if len(counts) > _MOST_LISTED else ""
        problem = f"no track has the {field} {' or '.join(unknown)}; the library has {listed}{more}"
        if sign == "=" and not matching:
            raise ValueError(problem)
        warnings.warn(problem, stacklevel=2)
    return np.array([tag in matching for tag in tags]) == (sign == "=")


def _names(field: str, tags: set[str], wanted: list[str]) -> dict[str, set[str]]:
    """For each tag, the keys of the texts that ask for it: all of it, and each artist or genre in it."""
    if field == "artist":
        artists = artists_by_tag(map(_plain, [*tags, *wanted]))
        return {tag: {_key(field, tag), *artists[_plain(tag)]} for tag in tags}
    return {tag: {_key(field, part) for part in (_genres(tag) if field == "genre" else [tag])} for tag in tags}


def _genres(tag: str) -> Iterable[str]:
    """A comma or a slash may stand between two genres, or within one such as Singer/Songwriter."""
    for genre in tag, *tag.split(";"):
        yield genre
        yield from filter(str.strip, _BETWEEN_GENRES.split(genre))


def _key(field: str, text: str) -> str:
    """Without case and accents. An artist also loses the article, and a genre its spaces and punctuation."""
    text = _plain(text)
    if field == "genre":
        return _NOT_A_LETTER.sub("", loose_name(text))
    return "; ".join(sorted(credited(text))) or loose_name(text) if field == "artist" else loose_name(text)


def _plain(text: str) -> str:
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text).translate(_AS_TYPED))


def _matching(key: str, names: dict[str, set[str]]) -> set[str]:
    """The tags that have a name. In the key, a star stands for any text."""
    if "*" not in key:
        return {tag for tag, own in names.items() if key in own}
    pattern = re.sub(r"[?\[]", r"[\g<0>]", key)
    return {tag for tag, own in names.items() if any(fnmatchcase(name, pattern) for name in own)}
