"""Columns with no role that, by their data, should have one. Ignoring them would average what must stay apart."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .._types import Array
from .dimensions import TELLING_SHARE
from .headings import BOOKKEEPING, heading, meanings
from .numerals import parse_number
from .sheet import Sheet, distinct, holds_text, mapped, where
from .steps import TIME_ROLES

_MOST_QUESTIONS = 50


def refuse_hidden_time(sheet: Sheet, names: Sequence[str], series: Array) -> None:
    """Raise if a column of numbers looks like a curve's times. Rows of one would-be curve share a `series`."""
    order = np.argsort(series, kind="stable")
    for name in names:
        if sheet.says(name, "usual dimension", "trial", "index", "track", "identifier") and "elapsed" not in name:
            continue
        values = mapped(sheet[name], lambda text: parse_number(text, clock=True), float).clip(-1e300, 1e300)
        rises = np.diff(values[order])[np.diff(series[order]) == 0]
        even = len(rises) > 1 and (rises > 0).all() and np.isclose(rises, np.median(rises), 0.25, 0).mean() > 0.8
        if even or sheet.says(name, "maybe time"):
            spelt = sheet.spelling[name]
            example = f"time={spelt} if it is in seconds, time_ms={spelt}, or time= if these are ratings"
            raise sheet.unclear(f'column "{spelt}" looks like the time of a curve', example)


def check_one_question(
    sheet: Sheet, names: Sequence[str], roles: Mapping[str, str], value: str | None, *, refuse: bool
) -> None:
    """Raise, or else warn, if a column tells two questions apart. `value` has the ratings; comparisons have None."""
    for name in names:
        texts, hinted = pd.unique(sheet[name]), sheet.says(name, "maybe dimension")
        if not 1 < len(texts) <= _MOST_QUESTIONS or (sheet[name] == "").mean() >= 0.5:
            continue
        feelings = {text for text in texts if "feeling" in meanings(text)}
        named = len(feelings) > 1 and where(sheet[name], feelings.__contains__).mean() >= TELLING_SHARE
        wordy = holds_text(texts) and not re.search(r"\d", "".join(texts))
        if not (hinted or named or (wordy and not sheet.says(name, *BOOKKEEPING))):
            continue
        answers = _answers(sheet, roles, value).assign(kind=mapped(sheet[name], heading)).dropna()
        # Other columns may describe the participants, whose answers then differ for that reason.
        items = [["item", "participant"], ["item"]] if hinted or named else [["item", "participant"]]
        apart = (named and not value) or any(_answers_differ(answers, keys) for keys in items)
        spelt, (one, other) = sheet.spelling[name], texts[:2]
        cause = f'column "{spelt}" may say what was judged ("{one}", "{other}")'
        if apart and refuse:
            raise sheet.unclear(cause, f"dimension={spelt}, participant={spelt}, or dimension= to ignore it")
        if apart or (refuse and not value and 2 * len(texts) <= len(answers)):
            warnings.warn(f"{sheet.path}: {cause}, but is ignored; if so, say --column dimension={spelt}", stacklevel=2)


def _answers(sheet: Sheet, roles: Mapping[str, str], value: str | None) -> pd.DataFrame:
    """For each row, the item that was judged, the participant, and the answer as a number."""
    participant = sheet[roles["participant"]] if roles.get("participant") else ""
    if value:
        item = distinct(sheet.cells[[roles[role] for role in ("track", *TIME_ROLES) if roles.get(role)]])[1]
        answer = mapped(sheet[value], parse_number, float).clip(-1e100, 1e100)
    else:
        sides = [sheet[roles[role]] for role in (("a", "b") if roles.get("choice") else ("winner", "loser"))]
        a, b = np.split(pd.factorize(np.concatenate(sides))[0], 2)
        item, answer = np.minimum(a, b) * 2 * len(a) + np.maximum(a, b), np.sign(a - b).astype(float)
        if roles.get("choice"):
            answer *= mapped(sheet[roles["choice"]], lambda text: {"a": 1, "b": -1, "tie": 0}.get(text.lower()), float)
    return pd.DataFrame({"item": item, "participant": participant, "answer": answer})


def _answers_differ(answers: pd.DataFrame, keys: list[str]) -> bool:
    """Whether the answers to an item differ more between two kinds than within one: an analysis of variance."""
    items, cells = (answers.groupby(columns)["answer"] for columns in (keys, [*keys, "kind"]))
    across, repeats = cells.ngroups - items.ngroups, len(answers) - cells.ngroups
    if not across or not (variance := answers["answer"].var(ddof=0)):
        return False
    means = cells.transform("mean")
    between = ((means - items.transform("mean")) ** 2).sum() / across
    if across >= max(TELLING_SHARE * len(answers), 4 * repeats):  # by design, items recur only under another kind
        return bool(between > variance / 4)
    within = (((answers["answer"] - means) ** 2).sum() + variance) / (repeats + 1)
    return bool(between > within * math.exp(3 * math.sqrt(2 / across + 2 / (repeats + 1))))  # three standard errors
