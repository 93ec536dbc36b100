"""Which musical properties move the held-out scores of each dimension's best model."""

from collections.abc import Iterable

import numpy as np

from .._types import Array
from ..explanations.account import LEAST_ITEMS, Reference
from ..explanations.measuring import measure
from ..explanations.results import Explanation
from ..models.views.corpus import Corpus
from .results import Evaluation
from .settings import UNSEEN

_REMEDY = "add --representation combined, which measures them all"


def explain_best(result: Evaluation, corpora: Iterable[Corpus], kept: Array) -> Explanation:
    """Give the accounts. The properties come from whichever corpus has the most; `kept` are the tracks evaluated."""
    measured = [(measure(corpus.front_end, corpus.tracks), corpus.kept.searchsorted(kept)) for corpus in corpora]
    properties, rows = max(measured, key=lambda each: len(each[0]))
    if not properties:
        return Explanation({}, notes=[f"musical properties cannot be read from these representations; {_REMEDY}"])
    accounts, notes = {}, []
    for dimension, best in result.scores.items():
        scores = _held_out_scores(result, dimension)
        tested = ~np.isnan(scores)
        if tested.sum() < LEAST_ITEMS:
            notes.append(f"{dimension} has too few tested tracks for an account")
            continue
        own = {name: values[rows[tested]] for name, values in properties.items()}
        reference = Reference(f"{tested.sum():,} tracks, as {best.model} scored them when tested", own, scores[tested])
        accounts[dimension] = reference.account()
        notes += reference.notes(_REMEDY)
    return Explanation(accounts, notes=list(dict.fromkeys(notes)))


def _held_out_scores(result: Evaluation, dimension: str) -> Array:
    """The best model's (N,) scores in the first split, NaN where a track was not tested."""
    held, best = result.held_out[dimension], result.scores[dimension]
    scores, refitted = held.predicted[best.model][0].copy(), np.array(best.score)
    if result.settings.protocol == UNSEEN and np.isnan(held.observed).all():
        # Comparisons give each fold a scale of its own. All take that of the model refitted on every label.
        folds = np.where(np.isnan(scores), -1, held.fold[0])
        for fold in np.unique(folds[folds >= 0]):
            tracks = folds == fold
            standardised = (scores[tracks] - scores[tracks].mean()) / (scores[tracks].std() or 1)
            scores[tracks] = refitted[tracks].mean() + refitted[tracks].std() * standardised
    return scores
