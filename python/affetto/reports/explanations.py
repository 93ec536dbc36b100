"""The tables and words of an `Explanation` and of its accounts."""

import math
from collections.abc import Iterable
from typing import Any

from .text import Cells, align, without_controls, wrap

LEGEND = (
    "A step is a property's standard deviation in real music. Coverage is cross-validated, and the shares add up "
    "to it. Properties that go together share the credit."
)
_SHOWN = 0.1  # a table leaves out what is under this share of its largest entry


def as_text(explanation: Any) -> str:
    track = explanation.track
    parts = [without_controls(": ".join(filter(None, [track.path, track.mood])))] if track else []
    for name, account in explanation.accounts.items():
        table = _track_cells(account, track.accounts[name]) if track else cells(account)
        parts.append(wrap(f"{name}: {summary(account)}") + (f"\n{align(table)}" if table[1:] else ""))
    return "\n\n".join([*parts, wrap(LEGEND), *(wrap(f"Note: {note}.") for note in explanation.notes)])


def summary(account: Any) -> str:
    if not account.coverage:
        return f"musical properties do not account for the model's scores of {account.fitted_to}"
    return f"the account covers {account.coverage:.0%} of how the scores vary, fitted to {account.fitted_to}"


def cells(account: Any) -> Cells:
    """The table of the factors that matter."""
    least = _least(factor.slope for factor in account.factors)
    shown = [factor for factor in account.factors if abs(factor.slope) > least]
    rows = [[f"{f.property}: {f.higher_when}", _number(account, abs(f.slope)), f"{f.share:.0%}"] for f in shown]
    return [["what raises the score", "by, for each step", "share"], *rows]


def _track_cells(account: Any, track: Any) -> Cells:
    least = _least(each.change for each in track.contributions)
    shown = [(str(each), each.change) for each in track.contributions if abs(each.change) > least]
    if others := [each.change for each in track.contributions[len(shown) :] if each.change]:
        shown.append(("other properties", sum(others)))
    rows = [
        ("a typical track", account.typical),
        *shown,
        ("unexplained", track.unexplained),
        ("this track", track.score),
    ]
    return [[name, _number(account, value)] for name, value in rows]


def _number(account: Any, value: float) -> str:
    """A score, or a change of one, with the decimals that the account's slopes need."""
    largest = max(abs(factor.slope) for factor in account.factors) or 0.1
    return f"{value:+z.{max(0, 1 - math.floor(math.log10(2 * largest)))}f}"


def _least(values: Iterable[float]) -> float:
    return _SHOWN * max(map(abs, values))
