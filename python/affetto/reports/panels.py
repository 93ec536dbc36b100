"""The table and words of one dimension's participants, from their tidy rows."""

from statistics import median
from typing import Any

from .tables import Rows
from .text import Cells, tabulate

LEGENDS = {
    "ratings": "Agreement is a participant's correlation with the others' mean ratings, and self is "
    "Krippendorff's alpha between their own repeated ratings. Guessing gives 0 for both.",
    "comparisons": "Agreement is the share of a participant's choices that follow the others' ranking, and self is the "
    "share of their repeated pairs that got the same answer; guessing gives 0.5 for both. A guesser has a circle in "
    "a quarter of the triads. Side a is the share of choices of the first track.",
}
_COLUMNS = {
    "participant": "{participant}",
    "answers": "{answers:,}",
    "agreement": "{agreement:.2f}",
    "self": "{self_agreement:.2f} of {repeats:,}",
    "circular triads": "{circular_triads:,} of {triads:,}",
    "side a": "{side_a:.2f}",
    "p side": "{side_p:p}",
    "catches failed": "{catch_failed} of {catch_trials}",
    "too quick": "{too_quick:,}",
    "flag": "{flag}",
}
_MOST_PRINTED = 30


def summary(panel: Any) -> str:
    """One line on a `Panel`."""
    people = panel.rows()
    flagged, left, excluded = (sum(bool(p[key]) for p in people) for key in ("flag", "dropped_out", "excluded"))
    text = f"{len(people)} participant{'s' if len(people) > 1 else ''}, {flagged} flagged"
    text += f", {left} dropped out" if left else ""
    text += f", {excluded} excluded" if excluded else ""
    if known := [p["agreement"] for p in people if p["agreement"] is not None and not p["excluded"]]:
        text += f"; median agreement {median(known):.2f}"
    if panel.alpha is not None:
        unit = "track" if panel.labels == "ratings" else "pair"
        text += f"; Krippendorff's alpha {panel.alpha:.2f} on {panel.shared:,} shared {unit}{'s' * (panel.shared > 1)}"
    return text


def remarks(person: dict[str, Any]) -> str:
    """A participant's flags, and whether they dropped out or are excluded."""
    marks = [word for key, word in (("dropped_out", "dropped out"), ("excluded", "excluded")) if person[key]]
    return ", ".join(filter(None, [person["flag"], *marks]))


def printed(people: Rows) -> Rows:
    """Of a large panel, the terminal lists only those with `remarks`."""
    return [person for person in people if len(people) <= _MOST_PRINTED or remarks(person)]


def cells(people: Rows) -> Cells:
    """The table of these people, the flagged first."""
    rows = []
    for person in sorted(people, key=lambda person: not person["flag"]):
        name = person["participant"] or "(no name)"
        rows.append(person | {"participant": name, "flag": remarks(person), "triads": person["triads"] or None})
    return tabulate(_COLUMNS, rows)
