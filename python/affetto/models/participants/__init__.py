"""The statistics of participants, and leaving participants out. `train` and `evaluate` both go through here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from ...audio.names import loose_name
from ...datasets.kinds import Comparisons, Curves, DoubtfulAnswer, Labels, Ratings
from .flags import examine, examine_conduct

SameLabels = TypeVar("SameLabels", bound=Labels)

FLAGGED, DROPPED_OUT = KEYWORDS = ("flagged", "dropped-out")


@dataclass(frozen=True)
class Participant:
    """One participant's answers in one dimension. A figure is None where the answers cannot give it.

    Attributes
    ----------
    agreement
        The share of their choices that follow the others' ranking. For ratings, the correlation with the others' mean.
    flag
        Why the answers are doubtful, or "". Several reasons are joined by commas.
    repeats, self_agreement
        How many pairs or tracks they judged more than once, and how well those answers agree.
    triads, circular_triads
        How many sets of three tracks they decided fully, and in how many of those the choices run in a circle.
    side_a, side_p
        The share of their choices that were `a`, and the two-sided binomial p-value of that against a half.
    dropped_out, catch_trials, catch_failed
        Over the whole study, from the listening page's log.
    too_quick, doubtful
        How many of their answers were too quick, and those answers with the failed catch trials.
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
    dropped_out: bool | None = None
    catch_trials: int | None = None
    catch_failed: int | None = None
    too_quick: int | None = None
    doubtful: list[DoubtfulAnswer] = field(default_factory=list, repr=False, hash=False)


def listed_names(names: str | Iterable[str] | None) -> list[str]:
    """Return a caller's `exclude`, which is one name or several, as a list."""
    return [names] if isinstance(names, str) else list(map(str, () if names is None else names))


def screen(labels: SameLabels, exclude: list[str] | tuple[str, ...] = ()) -> tuple[SameLabels, list[Participant]]:
    """Return the labels without the participants in `exclude`, and the figures of everyone.

    `FLAGGED` in `exclude` stands for those with a flag, each in the dimension where they have it, and
    `DROPPED_OUT` for those who did not finish.
    """
    names = participant_names(labels)
    if isinstance(labels, Curves) or not names:
        if exclude:
            cause = "curves are averaged as they are read" if isinstance(labels, Curves) else "the labels name none"
            raise ValueError(f"no participant can be excluded, since {cause}")
        return labels, []
    assert isinstance(labels, Comparisons | Ratings)
    conduct = {(loose_name(each.participant), each.dimension): each for each in labels.conduct}
    # Someone who left during practice is in the log alone.
    everyone = {loose_name(name): name for name in [*(e.participant for e in labels.conduct if e.dropped_out), *names]}
    number, named = {loose_name(name): i for i, name in enumerate(names)}, set(map(loose_name, exclude))
    if unknown := [name for name in exclude if loose_name(name) not in everyone and name not in KEYWORDS]:
        listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise ValueError(f'there is no participant "{unknown[0]}" to exclude, only {listed}')
    keywords = {word for word in exclude if loose_name(word) not in everyone}
    excluded = np.zeros((len(names), len(labels.dimensions)), bool)

    rows = []
    for d, dimension in enumerate(labels.dimensions):
        figures, flags = examine(labels, dimension)
        for key in dict.fromkeys([*number, *everyone]):
            own: dict[str, Any] = {"answers": 0, "agreement": None, "repeats": 0, "self_agreement": None}
            logged, earned = examine_conduct(conduct[key, dimension]) if (key, dimension) in conduct else ({}, [])
            if (p := number.get(key)) is not None:
                own = {name: None if np.isnan(column[p]) else column[p].item() for name, column in figures.items()}
                earned = [flags[p], *earned] if flags[p] else earned
            reasons = {FLAGGED: earned, DROPPED_OUT: logged.get("dropped_out")}
            out = key in named or any(reasons[word] for word in keywords)
            if p is not None:
                excluded[p, d] = out
            if own["answers"] or logged.get("dropped_out"):
                rows.append(
                    Participant(everyone[key], dimension, flag=", ".join(earned), excluded=out, **own, **logged)
                )
        if (present := figures["answers"] > 0).any() and excluded[present, d].all():
            raise ValueError(f'every participant who judged "{dimension}" is excluded')
    return cast(SameLabels, labels.without(excluded) if excluded.any() else labels), rows


def participant_names(labels: Labels) -> list[str]:
    """Return the participants' names, or none if no row has a name."""
    names = [] if isinstance(labels, Curves) else labels.participants
    return names if any(names) else []
