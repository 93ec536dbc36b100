"""Each participant's figures, and the flags for doubtful answers."""

from typing import Any

import numpy as np

from ..._types import Array
from ...datasets.kinds import Comparisons, Conduct, Ratings
from ...datasets.trials import TOO_QUICK
from ...learners.pairs import renumber
from .agreement import circular_triads, krippendorff_alpha, ranking_margins

GUESSES = "no better than guessing"
OPPOSES = "opposite to the others"
CONSTANT = "always the same answer"
ONE_SIDED = {1: "nearly always side a", -1: "nearly always side b"}
INATTENTIVE = "failed catch trials"

_LEAST_ANSWERS = 10  # with fewer, nobody is flagged
_LEAST_PANEL = 3  # of two who disagree, either may be right
_CLEAR, _BEYOND_DOUBT = 2, 3  # standard errors
_POOR, _SHORT = 0.6, 1.5  # a share of the median participant's correlation, and standard errors under it
_ONE_SIDE, _SIDE_LEVEL = 0.8, 0.005  # a share of the answers, and the p-value that it must reach
_FAILED, _HASTY = 0.25, 0.5  # the shares of failed catch trials, and of quick answers, above which one is flagged


def examine(labels: Comparisons | Ratings, dimension: str) -> tuple[dict[str, Array], Array]:
    """Return the participants' (P,) figures, named as the fields of `Participant`, and their (P,) flags."""
    if isinstance(labels, Comparisons):
        return _of_choices(labels.of(dimension))
    return _of_ratings(labels, labels.dimensions.index(dimension))


def examine_conduct(conduct: Conduct) -> tuple[dict[str, Any], list[str]]:
    """Return a participant's figures from the page's log, named as the fields of `Participant`, and their flags."""
    quick = sum(answer.flag == TOO_QUICK for answer in conduct.doubtful)
    figures: dict[str, Any] = {"dropped_out": conduct.dropped_out, "doubtful": conduct.doubtful}
    if conduct.catch_trials:
        figures |= {"catch_trials": conduct.catch_trials, "catch_failed": conduct.catch_failed}
    if conduct.timed:
        figures["too_quick"] = quick
    flags = {
        INATTENTIVE: conduct.catch_failed > _FAILED * conduct.catch_trials,
        TOO_QUICK: conduct.timed >= _LEAST_ANSWERS and quick > _HASTY * conduct.timed,
    }
    return figures, [flag for flag, earned in flags.items() if earned]


def _flags(count: Array, correlation: Array, consistency: Array, habit: Array) -> Array:
    """Flag only those who fall clearly short of the median participant, so that a hard task flags nobody.

    Each is (P,): the `count` of answers that the others' can be set against, and their `correlation` with those; the
    `consistency`, in standard errors over a guesser's; and the flag for a `habit` of giving one answer, or "".
    """
    flags = np.full(len(count), "", object)
    enough = count >= _LEAST_ANSWERS
    if enough.sum() >= _LEAST_PANEL and (typical := min(np.median(correlation[enough]), 1)) > 0:
        z = correlation * np.sqrt(count)
        short = enough & (typical * np.sqrt(count) - z > _SHORT * np.sqrt(1 - typical**2))
        flags[short & (correlation < _POOR * typical) & (z < _CLEAR) & (consistency < _BEYOND_DOUBT)] = GUESSES
        flags[short & (z < -_BEYOND_DOUBT)] = OPPOSES
    return np.where(habit != "", habit, flags)


def _of_choices(labels: Comparisons) -> tuple[dict[str, Array], Array]:
    def total(values: Array, who: Array = labels.participant) -> Array:
        return np.bincount(who, values, len(labels.participants))

    lead = np.nan_to_num(ranking_margins(labels.pairs, labels.weight, labels.participant))
    answers, decided = total(labels.weight), labels.weight * ~labels.tie
    count = total(decided * (lead != 0))

    # Each participant's own copy of the tracks, and their wins each way on each of their pairs.
    nodes, ends = renumber(labels.participant[:, None] * len(labels.tracks) + labels.pairs)
    owner = nodes // len(labels.tracks)
    codes, pair = np.unique(ends.min(axis=1) * len(nodes) + ends.max(axis=1), return_inverse=True)
    low, high = np.divmod(codes, len(nodes))
    up, down = (np.bincount(pair, decided * way) for way in (ends[:, 0] < ends[:, 1], ends[:, 0] > ends[:, 1]))
    times = up + down
    repeats = total(times >= 2, owner[low])
    same = total((times >= 2) * (1 - _ratio(2 * up * down, times * (times - 1), 0)), owner[low])
    wins = np.where(up > down, [low, high], [high, low]).T[up != down]
    triads, circular = (total(counts, owner) for counts in circular_triads(wins, len(nodes)))
    consistency = np.maximum(  # a guesser repeats half the answers, and has a circle in a quarter of the triads
        _ratio(same - repeats / 2, np.sqrt(repeats / 4), 0), _ratio(triads / 4 - circular, np.sqrt(triads * 3 / 16), 0)
    )

    chosen = {side: total(labels.weight * (labels.side == side)) for side in ONE_SIDED}
    sided = chosen[1] + chosen[-1]
    habit = np.where((answers >= _LEAST_ANSWERS) & (total(decided) == 0), CONSTANT, "").astype(object)
    for side, flag in ONE_SIDED.items():
        # In a list of pairs where one side is mostly the higher, choosing that side is no habit.
        share, unfavoured = _ratio(chosen[side], sided), lead * labels.side * side <= 0
        regardless = total(labels.weight * unfavoured * labels.side * side) > 0
        for p in np.flatnonzero((sided >= _LEAST_ANSWERS) & (share >= _ONE_SIDE) & regardless):
            others = np.delete(share, p)[np.delete(sided, p) > 0]
            usual = max(np.median(others), 0.5) if len(others) else 0.5
            if _at_least(chosen[side][p], sided[p], usual) < _SIDE_LEVEL:
                habit[p] = flag

    figures = {
        "answers": np.ceil(answers.round(6)).astype(int),
        "agreement": _ratio(total(decided * (lead > 0)), count),
        "repeats": repeats.astype(int),
        "self_agreement": _ratio(same, repeats),
        "triads": triads.astype(int),
        "circular_triads": circular.astype(int),
        "side_a": _ratio(chosen[1], sided),
        "side_p": np.where(sided > 0, np.minimum(2 * _at_least(np.maximum(*chosen.values()), sided, 0.5), 1), np.nan),
    }
    correlation = _ratio(total(decided * lead), np.sqrt(count * total(decided * lead**2)), 0)
    return figures, _flags(count, correlation, consistency, habit)


def _of_ratings(labels: Ratings, dimension: int) -> tuple[dict[str, Array], Array]:
    singles = labels.singles.of(dimension)
    who, track, _, value = singles.averaged()
    size = len(labels.participants)
    raters = np.bincount(track)[track]
    others = _ratio(np.bincount(track, value)[track] - value, raters - 1)
    count, repeats = np.bincount(who[raters > 1], minlength=size), np.zeros(size, int)
    agreement, self_agreement = np.full((2, size), np.nan)
    habit = np.full(size, "", object)
    for p in np.unique(who):
        own, shared = singles.take(singles.participant == p), (who == p) & (raters > 1)
        repeats[p] = np.count_nonzero(np.bincount(own.track) > 1)
        self_agreement[p] = krippendorff_alpha(own.track, own.value)
        if len(own.value) >= _LEAST_ANSWERS and np.ptp(own.value) == 0:
            habit[p] = CONSTANT
        elif count[p] > 2 and np.ptp(value[shared]) > 0 and np.ptp(others[shared]) > 0:
            agreement[p] = np.corrcoef(value[shared], others[shared])[0, 1]
    answers = np.bincount(singles.participant, minlength=size)
    figures = {"answers": answers, "agreement": agreement, "repeats": repeats, "self_agreement": self_agreement}
    consistency = np.nan_to_num(self_agreement) * np.sqrt(repeats)
    return figures, _flags(np.where(np.isnan(agreement), 0, count), np.nan_to_num(agreement), consistency, habit)


def _at_least(count: Array, trials: Array, chance: float) -> Array:
    """Return the binomial chance of `count` or more."""
    from scipy import special  # slow to import, and plain training does without it

    return special.betainc(count, trials - count + 1, chance)


def _ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    return np.divide(top, bottom, out=np.full(len(top), float(otherwise)), where=bottom > 0)
