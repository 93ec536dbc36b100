"""How a curve moves within a track: it follows a linear function of the features, with a lag.

Listeners react after a delay and then slide towards their judgement, so the movement is modelled as
`follow(features @ weights, time_constant, delay)`. Only differences within tracks are fitted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from .._runtime.native import core
from .._types import Array
from .ridge import normal_equations, solve_ridge
from .within import WithinTracks

TIME_CONSTANTS = (0.0, 2.0, 4.0, 8.0, 16.0)
DELAYS = (0, 1, 2)
"""The candidates, both in steps."""

PENALTIES = (0.003, 0.03, 0.3, 3.0, 30.0)
"""Ridge penalties, in units of a feature's mean sum of squares."""

_START_PRIOR = 0.05  # a ridge penalty on the fit of each slider's unknown starting position


@dataclass(frozen=True)
class Lagged:
    """One dimension's movement: (F,) `weights`, and the `time_constant` and `delay` in steps."""

    weights: Array
    time_constant: float
    delay: int

    def respond(self, judgements: Array) -> Array:
        """Where the slider is, given one track's (T,) instant judgements, such as `features @ weights`.

        It starts at their mean over the first time constant, so that one odd step leaves no long trace.
        """
        start = judgements[: max(1, round(self.time_constant))].mean()
        position = np.arange(len(judgements) + 1)
        followed = follow(np.append(start, judgements)[:, None], position, self.time_constant)
        return followed[np.maximum(position[1:] - self.delay, 0), 0]


def lagged_curve(lags: Sequence[Lagged], features: Array, slow: Callable[[Array], Array]) -> Array:
    """One track's (T, dimensions) curve from its (T, F) `features`: lag(movement + slow(movement)).

    `slow` gives smooth(level − movement), so the curve's slow part is the level's and its fast part the movement's.
    """
    movement = features @ np.column_stack([lag.weights for lag in lags])
    return np.column_stack([lag.respond(x) for lag, x in zip(lags, (movement + slow(movement)).T, strict=True)])


def follow(values: Array, position: Array, time_constant: float) -> Array:
    """A first-order causal low-pass of (N, F) `values`, the steps of several tracks end to end.

    `position` (N,) counts the steps within each track. The filter starts each track at its first
    value, so constant input gives constant output, with no ramp.
    """
    return core.low_pass(np.ascontiguousarray(values).T, position, _retention(time_constant)).T


def fit_lagged(
    features: Sequence[Array],
    steps: Sequence[Array],
    targets: Sequence[Array],
    folds: Array,
    *,
    widths: Sequence[int],
) -> list[Lagged]:
    """A `Lagged` for each dimension, chosen by its correlation within held-out tracks.

    Parameters
    ----------
    features
        (T_i, F) for each track, standardised.
    steps, targets
        Each track's (L_i,) labelled steps and their (L_i, dimensions) labels. Earlier steps still feed the filter.
    folds
        The validation fold of each track.
    widths
        The numbers of leading columns to try.
    """
    X, position = np.concatenate(features), np.concatenate([np.arange(len(track)) for track in features])
    tracks = WithinTracks(np.array([len(labelled) for labelled in steps]))
    labelled, Y = np.concatenate(steps), tracks.centre(np.concatenate(targets))
    origin, fold = tracks.spread(np.flatnonzero(position == 0)), tracks.spread(folds)
    members = [np.flatnonzero(fold == each) for each in np.unique(folds)]
    settings = list(product(sorted(set(widths)), PENALTIES))
    best = [(-np.inf, Lagged(np.zeros(X.shape[1]), 0.0, 0))] * Y.shape[1]
    for time_constant in TIME_CONSTANTS:
        followed = follow(X, position, time_constant)
        for delay in DELAYS:
            heard = np.maximum(labelled - delay, 0)
            Z = tracks.centre(followed[origin + heard])
            start = tracks.centre(_retention(time_constant) ** heard[:, None])
            fair_Z, fair_Y = (tracks.remove(values, start, _START_PRIOR) for values in (Z, Y))
            root = 1 / tracks.size((fair_Z**2).mean(axis=1, keepdims=True))[:, 0]
            target = fair_Y / tracks.size(fair_Y**2)
            solutions = _held_out_weights([normal_equations(fair_Z, target, rows, root) for rows in members], settings)
            for dimension, y in enumerate(Y.T):
                held_out = np.empty((len(Z), len(settings)))
                for rows, weights in zip(members, solutions[..., dimension], strict=False):
                    held_out[rows] = Z[rows] @ weights.T.astype(Z.dtype)
                scores = tracks.lengths @ tracks.correlation(held_out, y[:, None])
                if scores.max() > best[dimension][0]:
                    chosen = held_out[:, scores.argmax()]
                    gain = max(chosen @ y, 0) / (chosen @ chosen or 1)
                    weights = gain * solutions[-1, scores.argmax(), :, dimension]
                    best[dimension] = (scores.max(), Lagged(weights, time_constant, delay))
    return [lagged for _, lagged in best]


def _retention(time_constant: float) -> float:
    return float(np.exp(-1 / time_constant)) if time_constant else 0.0


def _held_out_weights(equations: list[tuple[Array, Array]], settings: list[tuple[int, float]]) -> Array:
    """(folds + 1, settings, F, dimensions), from each fold's `equations`: without each fold, and last with all."""
    scatter, moments = (sum(parts) - np.array([*parts, 0 * parts[0]]) for parts in zip(*equations, strict=True))
    solutions = np.zeros((len(scatter), len(settings), *moments.shape[1:]))
    for index, (width, penalty) in enumerate(settings):
        leading = scatter[:, :width, :width]
        size = np.linalg.trace(leading) / width + 1e-9
        solutions[:, index, :width] = solve_ridge(leading, moments[:, :width], penalty * size)
    return solutions
