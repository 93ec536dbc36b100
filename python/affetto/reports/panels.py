"""The table and words of one dimension's participants, from their tidy rows."""

from statistics import median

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
    "flag": "{flag}",
}
_MOST_PRINTED = 30


def summary(people: Rows, alpha: float | None) -> str:
    flagged, excluded = (sum(bool(person[key]) for person in people) for key in ("flag", "excluded"))
    text = f"{len(people)} participant{'s' if len(people) > 1 else ''}, {flagged} flagged"
    text += f", {excluded} excluded" if excluded else ""
    if known := [p["agreement"] for p in people if p["agreement"] is not None and not p["excluded"]]:
        text += f"; median agreement {median(known):.2f}"
    return text + ("" if alpha is None else f"; Krippendorff's alpha {alpha:.2f}")


def printed(people: Rows) -> Rows:
    """Of a large panel, the terminal lists only those who are flagged or excluded."""
    return [person for person in people if len(people) <= _MOST_PRINTED or person["flag"] or person["excluded"]]


def cells(people: Rows) -> Cells:
    """The table of these people, the flagged first."""
    rows = []
    for person in sorted(people, key=lambda person: not person["flag"]):
        flag = ", ".join(filter(None, [person["flag"], "excluded" if person["excluded"] else ""]))
        name = person["participant"] or "(no name)"
        rows.append(person | {"participant": name, "flag": flag, "triads": person["triads"] or None})
    return tabulate(_COLUMNS, rows)
