"""From losses on pairs to the figures of a study."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from .._types import Array
from .figures import BASELINE, POOLED, Contrast, CurvePoint, Figures, Study
from .settings import LEAVE_OUT
from .significance import Difference, PairSample, holm, mcnemar
from .task import Outcome, Task, Test

LEAST_GROUPS = 20
"""Fewer groups than this are too few to leave out in turn, and tracks are left out instead."""


def studies(dimension: str, task: Task, outcomes: dict[str, list[Outcome]], trained: list[str]) -> Iterator[Study]:
    """A study for each of the task's tests, from the outcomes of the models and the baseline."""
    protocol = task.settings.protocol
    for number, (test, ceiling) in enumerate(zip(task.tests, task.ceilings(), strict=True)):
        pairs = task.pairs[test.rows]
        by_group = LEAST_GROUPS <= len(np.unique(task.groups[pairs])) < len(np.unique(pairs))
        listener = None if task.participant is None else task.participant[test.rows]
        sample = PairSample(task.groups[pairs] if by_group else pairs, test.weight, listener)
        own = {name: each[number] for name, each in outcomes.items()}
        pooled = {name: outcomes[name][0].loss[test.rows] for name in trained if test.scope != POOLED}
        models, baseline, contrasts = _compare(sample, task, test, own, pooled, trained)
        yield Study(
            dimension=dimension,
            scope=test.scope,
            protocol=protocol if protocol == LEAVE_OUT else protocol.replace("-", " "),
            labels=test.labels,
            tested=test.tested,
            resampled="groups" if by_group else "tracks",
            models=models,
            baseline=baseline,
            contrasts=contrasts,
            ceiling=ceiling,
        )


def _compare(
    sample: PairSample,
    task: Task,
    test: Test,
    outcomes: dict[str, Outcome],
    pooled: dict[str, Array],
    trained: list[str],
) -> tuple[list[Figures], Figures, list[Contrast]]:
    """Test each model against the baseline, against its `pooled` losses, and against each other model."""
    loss = {name: outcome.loss[test.rows] for name, outcome in outcomes.items()}
    learners = {*trained, *([BASELINE] if task.settings.protocol == LEAVE_OUT else [])}

    def difference(name: str, other: str) -> Difference:
        return sample.difference(loss[name], loss[other], not learners.isdisjoint((name, other)))

    def predictions(name: str) -> Array:
        sides = outcomes[name].sides
        return loss[name][:, None] if sides is None else sides[test.rows]

    def figures(name: str, p: float | None = None, **more: Any) -> Figures:
        points = zip(test.fractions, outcomes[name].curve, strict=True)
        curve = [CurvePoint(fraction, float(errors.mean()), float(errors.std())) for fraction, errors in points]
        error, interval = sample.error(loss[name]), sample.interval(loss[name], name in learners)
        return Figures(name, error, interval, p, curve, **outcomes[name].figures, **more)

    names = [name for name in outcomes if name != BASELINE]
    p_pooled = dict(zip(pooled, holm([sample.difference(loss[name], pooled[name]).p for name in pooled]), strict=True))
    gains, models = [difference(BASELINE, name) for name in names], []
    for name, gain, p in zip(names, gains, holm([gain.p for gain in gains]), strict=True):
        more: dict[str, Any] = {"gain": gain.value, "gain_interval": gain.interval}
        if task.participant is not None:
            more["p_paper"] = mcnemar(predictions(name) - predictions(BASELINE), test.weight)
        if name in pooled:
            more |= {"pooled_error": sample.error(pooled[name]), "p_pooled": p_pooled[name]}
        models.append(figures(name, p, correlation=_correlation(outcomes[name].predicted, task.observed), **more))
    rivals = list(combinations(sorted(models, key=lambda row: row.error), 2))
    p_values = [difference(a.model, b.model).p for a, b in rivals]
    contrasts = [
        Contrast(a.model, b.model, b.error - a.error, p, adjusted)
        for (a, b), p, adjusted in zip(rivals, p_values, holm(p_values), strict=True)
    ]
    return models, figures(BASELINE), contrasts


def _correlation(predicted: Array, observed: Array) -> float | None:
    """Pearson's, over the (splits, N) scores of tracks with an (N,) `observed` value, unless those are constant."""
    known = ~np.isnan(predicted + observed)
    scores, values = predicted[known], np.broadcast_to(observed, predicted.shape)[known]
    return float(np.corrcoef(scores, values)[0, 1]) if len(scores) and np.ptp(scores) > 0 else None
