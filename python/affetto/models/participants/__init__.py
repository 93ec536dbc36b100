"""The statistics of participants, and leaving participants out. `train` and `evaluate` both go through here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np

from ...audio.names import loose_name
from ...datasets.kinds import Comparisons, Curves, Labels, Ratings
from .flags import examine

SameLabels = TypeVar("SameLabels", bound=Labels)

FLAGGED = "flagged"


@dataclass(frozen=True)
class Participant:
    """One participant's answers in one dimension. A figure is None where the answers cannot give it.

    Attributes
    ----------
    agreement
        The share of their choices that follow the others' ranking. For ratings, the correlation with the others' mean.
    flag
        Why the answers are doubtful, or "".
    repeats, self_agreement
        How many pairs or tracks they judged more than once, and how well those answers agree.
    triads, circular_triads
        How many sets of three tracks they decided fully, and in how many of those the choices run in a circle.
    side_a, side_p
        The share of their choices that were `a`, and the two-sided binomial p-value of that against a half.
    """

    participant: str
    dimension: str
    answers: int
    agreement: float | None
    flag: str
    repeats: int
    self_agreement: float | None
    triads: int | None = None
    circular_triads: int | None = None
    side_a: float | None = None
    side_p: float | None = None
    excluded: bool = False


def listed_names(names: str | Iterable[str] | None) -> list[str]:
    """Return a caller's `exclude`, which is one name or several, as a list."""
    return [names] if isinstance(names, str) else list(map(str, () if names is None else names))


def screen(labels: SameLabels, exclude: list[str] | tuple[str, ...] = ()) -> tuple[SameLabels, list[Participant]]:
    """Return the labels without the participants in `exclude`, and the figures of everyone.

    `FLAGGED` in `exclude` stands for those with a flag, each in the dimension where they have it.
    """
    names = participant_names(labels)
    if isinstance(labels, Curves) or not names:
        if exclude:
            cause = "curves are averaged as they are read" if isinstance(labels, Curves) else "the labels name none"
            raise ValueError(f"no participant can be excluded, since {cause}")
        return labels, []
    assert isinstance(labels, Comparisons | Ratings)
    number = {loose_name(name): i for i, name in enumerate(names)}
    excluded = np.zeros((len(names), len(labels.dimensions)), bool)
    for name in exclude:
        if loose_name(name) in number:
            excluded[number[loose_name(name)]] = True
        elif name != FLAGGED:
            listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
            raise ValueError(f'there is no participant "{name}" to exclude, only {listed}')

    rows = []
    for d, dimension in enumerate(labels.dimensions):
        figures, flags = examine(labels, dimension)
        present = np.flatnonzero(figures["answers"])
        excluded[:, d] |= (flags != "") & (FLAGGED in exclude)
        if len(present) and excluded[present, d].all():
            raise ValueError(f'every participant who judged "{dimension}" is excluded')
        for p in present:
            own: dict[str, Any] = {
                key: None if np.isnan(column[p]) else column[p].item() for key, column in figures.items()
            }
            rows.append(Participant(names[p], dimension, flag=flags[p], excluded=bool(excluded[p, d]), **own))
    return cast(SameLabels, labels.without(excluded) if excluded.any() else labels), rows


def participant_names(labels: Labels) -> list[str]:
    """Return the participants' names, or none if no row has a name."""
    names = [] if isinstance(labels, Curves) else labels.participants
    return names if any(names) else []
