"""Which columns hold the values of dimensions, and which column says what a row judged."""

import re
import warnings
from collections.abc import Mapping, Sequence

import pandas as pd

from .._types import Array
from .headings import BOOKKEEPING, MEAN, QUALIFIERS, STATISTICS, USUAL_DIMENSIONS, heading, identifier, words
from .rows import column_name
from .sheet import Sheet, counts_rows, holds_text, is_missing, where

DEFAULT_DIMENSION = "score"
DEAM_STEP = re.compile(r"sample[_ ](\d{1,9})ms")
VALUE_COLUMNS = ("rating", "value", "score", "response")
"""The names of the values, beside a column that gives each row's dimension."""
TELLING_SHARE = 0.2
"""A pattern in a smaller share of the rows may be chance, or a comment."""

_DEAM_MEAN = re.compile(r"(valence|arousal)[_ ]mean")
_SCALE = re.compile(r"(?<=\S)\s*\([^()]*(\d\s*=|\d\s*(-|–|\.\.|to)\s*[-−+]?\d)[^()]*\)$")  # (1 = calm) or (1-9)
_LONGEST_SCALE = 11  # points on a rating scale; a longer column that counts 1, 2, 3... is an index


def dimension_names(sheet: Sheet) -> pd.Categorical:
    """Return each row's dimension. A full stop after it is dropped if that gives a usual or another row's name."""
    codes, texts = pd.factorize(sheet.filled("dimension"))
    known = {*USUAL_DIMENSIONS, *map(column_name, texts)}
    names = [heading(text) if heading(text) in known else column_name(text) for text in texts]
    return pd.Categorical(names, list(dict.fromkeys(names)))[codes]


def dimension_column(sheet: Sheet, names: Sequence[str]) -> str | None:
    """Find a column that has `valence` or `arousal` in many of its cells, where no heading has."""
    if any(sheet.says(name, "usual dimension") for name in sheet.names):
        return None
    for name in [name for name in names if holds_text(sheet[name])]:
        kinds = set(map(heading, pd.unique(sheet[name]))) - {""}
        usual = kinds.intersection(USUAL_DIMENSIONS)
        sure = usual == kinds or len(usual) > 1 or sheet.says(name, "maybe dimension")
        if (
            usual
            and sure
            and where(sheet[name], lambda text: heading(text) in USUAL_DIMENSIONS).mean() >= TELLING_SHARE
        ):
            return name
    return None


def value_columns(sheet: Sheet, names: Sequence[str], track: str) -> tuple[dict[str, str], dict[str, str]]:
    """The columns to learn, by their dimension, and what each of the others holds that deserves a warning."""
    if steps := {name: name for name in names if DEAM_STEP.fullmatch(name)}:
        return steps, {}
    if means := {match[1]: name for name in names if (match := deam_mean(track, name))}:
        return means, {}
    dimensions, unexplained = _without_statistics(sheet, names)
    kept, left_out = {}, dict.fromkeys(unexplained, "a count or a measure of spread")
    for name, dimension in dimensions.items():
        cells = sheet[name]
        index = sheet.says(name, "track", "identifier", *BOOKKEEPING) or _numbers_rows(cells, len(names))
        if holds_text(cells):
            left_out |= {} if name in ("mood", "path") else {name: "text"}  # Affetto's tables of scores have those
        elif sheet.says(name, "trial", "other time") or (index and not sheet.says(name, "usual dimension")):
            left_out[name] = "times or indices"
        elif not all(map(is_missing, cells)):
            kept[dimension] = name
    return kept, left_out


def leave_out(sheet: Sheet, contents: Mapping[str, str]) -> None:
    """Warn that these columns are left out for what they hold."""
    for name, content in contents.items():
        warnings.warn(f'{sheet.path}: column "{name}" holds {content}, and is left out', stacklevel=3)


def deam_mean(track: str, name: str) -> re.Match[str] | None:
    """Whether these are the headings of the tracks and of a mean in DEAM's static files."""
    return _DEAM_MEAN.fullmatch(name) if identifier(track) == "song_id" else None


def _numbers_rows(cells: Array, columns: int) -> bool:
    return columns > 1 and len(cells) > _LONGEST_SCALE and counts_rows(cells)


def _without_statistics(sheet: Sheet, names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Map each column to its dimension, such as `Arousal(mean)` to arousal, leaving out those like `valence_sd`.

    Also returns the statistics that were left out although no column that is kept goes with them.
    """
    parts = {name: _words_of(_SCALE.sub("", sheet.spelling[name])) for name in names}
    subject = {name: "_".join(word for word in parts[name] if word not in MEAN | STATISTICS) for name in names}
    plain = [name for name in names if STATISTICS.isdisjoint(parts[name])]
    medians = [name for name in names if STATISTICS.intersection(parts[name]) == {"median"}]
    plain += [name for name in medians if subject[name] not in map(subject.get, plain)]
    subjects = [subject[name] for name in plain]
    spreads = [name for name in names if name not in plain and subject[name] in ("", *USUAL_DIMENSIONS, *subjects)]
    spreads += [name for name in names if name.endswith("_se") and name[:-3] in names]
    renamed = {*USUAL_DIMENSIONS, *(subject[name] for name in spreads)} - {""}

    def dimension(name: str) -> str:
        if subjects.count(subject[name]) != 1:
            return name
        marked = subject[name] in USUAL_DIMENSIONS or not MEAN.isdisjoint(parts[name])
        return subject[name] if marked and subject[name] in renamed else _SCALE.sub("", name)

    unexplained = [name for name in spreads if subject[name] not in subjects and not name.endswith("_se")]
    return {name: dimension(name) for name in names if name not in spreads}, unexplained


def _words_of(name: str) -> list[str]:
    """Split a name into words. `S.D.` is one word, and the `low` of `ci_low` is dropped."""
    parts = words(re.sub(r"\b(\w)\.(?=\w\b)", r"\1", re.sub(r"(?i)\bs\.e\.m\b", "sem", name))).split("_")
    return parts if STATISTICS.isdisjoint(parts) else [word for word in parts if word not in QUALIFIERS]
