"""The default system: a slowly changing level, a quick movement about it, and the listeners' lag.

What tells tracks apart is not what moves a listener's slider within one, so each has its own regressor.
The curve takes its slow part from the level and its fast part from the movement, and follows both late:

    curve = lag(smooth(level) + movement − smooth(movement))
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from ..._types import Array
from ...audio.descriptors.series import range_moments
from ...learners.feature_map import FeatureMap, KernelExpansion, Standardiser
from ...learners.lag import Lagged, fit_lagged, lagged_curve
from ...learners.ratings import fit_ratings
from ...learners.ridge import normal_equations, solve_ridge
from ...learners.within import WithinTracks
from .examples import Example
from .presets import Preset
from .sections import Sections, find_sections

Inputs = Sequence[Array]
"""A track's (T, F) step means of the energy series, of other quick ones and of contextual ones; then deviations."""

SMOOTHINGS = (120, 240, 60, 30)
"""Candidate deviations, in steps, of the Gaussian that parts slow from fast. A tie goes to the first."""

_SEGMENT = 20  # steps that the level is judged on: 10 s
_LANDMARKS = 1536


@dataclass(frozen=True)
class Level:
    """Kernel ridge regression on the statistics of segments."""

    standardiser: Standardiser
    expansion: KernelExpansion

    @classmethod
    def fit(cls, inputs: list[Inputs], values: Sequence[Array], groups: list[int], folds: Array) -> list[Self]:
        """The level without each of the (tracks,) `folds`, and last on all tracks; `inputs` has labelled steps only."""
        features, edges = zip(*(_segments(track, [0, len(track[0])]) for track in inputs), strict=True)
        X, counts = np.concatenate(features), list(map(len, features))
        Y = np.concatenate([range_moments(v, e[:-1], e[1:])[0] for v, e in zip(values, edges, strict=True)])
        standardiser = Standardiser.fit(X)
        mapped = FeatureMap(standardiser(X), "rbf", n_landmarks=_LANDMARKS, gamma=0.25 / X.shape[1])
        weight = balancing_weights(Y)
        # The penalty is tuned on uncentred features, since centring would let the other rows give away a held-out one.
        penalties = [fit_ratings(mapped.features, y, weight, groups=np.repeat(groups, counts)).penalty for y in Y.T]
        root, levels = np.sqrt(weight), []
        for fold in [*np.unique(folds), -1]:
            rows = np.flatnonzero(np.repeat(folds != fold, counts))
            centre, mean = (np.average(A[rows], axis=0, weights=weight[rows]) for A in (mapped.features, Y))
            scatter, moments = normal_equations(mapped.features - centre, root[:, None] * (Y - mean), rows, root)
            solutions = [solve_ridge(scatter, m, penalty) for m, penalty in zip(moments.T, penalties, strict=True)]
            levels.append(cls(standardiser, mapped.expansion(np.transpose(solutions), mean - solutions @ centre)))
        return levels

    def predict(self, inputs: Inputs, sections: Sections) -> Array:
        """(T, dimensions), constant within each segment."""
        features, edges = _segments(inputs, sections.edges.tolist())
        return np.repeat(self.expansion.predict(self.standardiser(features)), np.diff(edges), axis=0)


@dataclass(frozen=True)
class LevelAndMovement:
    """`movements` and `smoothings` have an entry for each dimension."""

    level: Level
    standardiser: Standardiser
    movements: list[Lagged]
    smoothings: list[int]

    def __post_init__(self) -> None:
        if not all(1 <= smoothing <= 10_000 for smoothing in self.smoothings):
            raise ValueError("its smoothing is out of range")

    @classmethod
    def fit(cls, preset: Preset, examples: Sequence[Example], folds: Array) -> Self:
        """Fit both parts and choose where they meet, tuning on the (tracks,) `folds`, numbered from 0."""
        rows, values = zip(*(example.heard() for example in examples), strict=True)
        inputs = [[example.steps.features[each] for each in preset.inputs] for example in examples]
        labelled: list[Inputs] = [[X[r] for X in track] for track, r in zip(inputs, rows, strict=True)]
        *held_out, level = Level.fit(labelled, values, [example.group for example in examples], folds)

        quick = [np.hstack(track[:2]) for track in inputs]
        standardiser = Standardiser.fit(np.concatenate(quick))
        widths = (inputs[0][0].shape[1], quick[0].shape[1])
        movements = fit_lagged(list(map(standardiser, quick)), rows, values, folds, widths=widths)

        system = cls(level, standardiser, movements, [SMOOTHINGS[0]] * len(movements))
        long = [i for i, track in enumerate(quick) if len(track) >= 2 * _SEGMENT]
        if not long:
            return system
        choices = [[smoothing] * len(movements) for smoothing in SMOOTHINGS]
        curves = [replace(system, level=held_out[folds[i]])._curves(inputs[i], choices)[:, rows[i]] for i in long]
        tracks = WithinTracks(np.array([len(rows[i]) for i in long]))
        Y = tracks.centre(np.concatenate([values[i] for i in long]))
        scores = [tracks.lengths @ tracks.correlation(tracks.centre(P), Y) for P in np.concatenate(curves, axis=1)]
        return replace(system, smoothings=[SMOOTHINGS[best] for best in np.argmax(scores, axis=0)])

    def predict(self, inputs: Inputs) -> Array:
        """One track's (T, dimensions) curve."""
        return self._curves(inputs, [self.smoothings])[0]

    def _curves(self, inputs: Inputs, choices: list[list[int]]) -> Array:
        """(choices, T, dimensions), where a choice has a smoothing for each dimension."""
        quick = self.standardiser(np.hstack(inputs[:2]))
        sections = find_sections(quick)
        level = self.level.predict(inputs, sections)

        def slow(smoothings: list[int], movement: Array) -> Array:
            return np.column_stack(list(map(sections.smooth, (level - movement).T, smoothings)))

        return np.array([lagged_curve(self.movements, quick, partial(slow, choice)) for choice in choices])


def balancing_weights(Y: Array) -> Array:
    """Weights, with mean 1, under which the columns of `Y` correlate less.

    Most lively music is also happy, so that unweighted valence would mostly follow energy. A weight is the
    square root of the ratio that would make Gaussian columns independent.
    """
    z = Standardiser.fit(Y)(Y)
    identity = np.eye(Y.shape[1])
    precision = np.linalg.inv(0.95 * z.T @ z / len(z) + 0.05 * identity)
    weight = np.exp(np.clip(np.vecdot(z @ (precision - identity), z) / 4, -1.5, 2))
    return weight / weight.mean()


def _segments(inputs: Inputs, cuts: list[int]) -> tuple[Array, Array]:
    """Divide the steps between each two `cuts` into segments near 10 s long: (S, F) features, (S + 1,) edges."""
    starts = [np.linspace(a, b, max(1, round((b - a) / _SEGMENT)), endpoint=False) for a, b in pairwise(cuts)]
    edges = np.concatenate([*starts, cuts[-1:]]).round().astype(np.intp)
    means, deviations = zip(*(range_moments(X, edges[:-1], edges[1:]) for X in inputs), strict=True)
    return np.hstack([*means, *deviations[:-1]], dtype=np.float32), edges
