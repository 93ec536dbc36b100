"""Support vector regression: minimise |w|² / 2 + C Σ max(0, |y − Xw − b| − ε), the intercept b free.

The solver rounds off the loss's two corners over a width that it shrinks in stages, and takes Newton steps.
Only the few rows inside a rounded corner enter the Hessian, so a step costs little more than two passes
over X, and the number of steps hardly depends on C or on how the columns are correlated.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from .._types import Array
from .folds import fold_masks

COSTS = tuple(2.0**power for power in range(-15, 7, 3))
"""The values of C that are searched; the paper's 2⁻³ is among them."""

_NEWTON_STEPS = 1000
_SHRINK = 4.0
_SEARCH_TOLERANCE = 3e-3


def solve_svr(X: Array, y: Array, *, C: float, epsilon: float, tolerance: float = 1e-5) -> tuple[Array, float]:
    """The (F,) weights and the intercept for X (N, F), in single or double precision, and y (N,).

    It stops when the estimated duality gap is under `tolerance` of the objective.
    """
    centre = (np.ones(len(X), X.dtype) @ X) / len(X)
    X = X - centre
    squares = np.square(X[:: 1 + len(X) // 256], dtype=float).mean(axis=0)
    weights, intercept = np.zeros(X.shape[1]), float(np.median(y))
    residual = y - intercept
    width = 4 * float(np.abs(residual).mean()) or 1.0
    negligible = np.finfo(X.dtype).eps * C * np.abs(residual).sum() + 1e-300
    for _ in range(_NEWTON_STEPS):
        slope, bend = _loss_derivatives(residual, epsilon, width)
        pull = C * (slope.astype(X.dtype) @ X).astype(float)
        loss = np.maximum(np.abs(residual) - epsilon, 0).sum()
        allowed = tolerance * (weights @ weights / 2 + C * loss) + negligible
        rounding_gap = C * (loss - slope @ residual + epsilon * np.abs(slope).sum())
        descent = np.append(pull - weights, C * slope.sum())
        step = np.linalg.solve(_hessian(X, bend, C / width, squares), descent)
        if descent @ step < max(rounding_gap, allowed) / 2:  # near enough to this width's optimum
            if rounding_gap > allowed / 2:
                width /= _SHRINK
            elif descent @ step < allowed / 10:
                break
        change = X @ step[:-1].astype(X.dtype) + step[-1]
        length = _line_search(residual, change, epsilon, width, C, weights, step[:-1])
        weights, intercept = weights + length * step[:-1], intercept + length * step[-1]
        residual = residual - length * change
    else:
        warnings.warn("the SVR did not converge; standardise the features", RuntimeWarning, stacklevel=3)
    return weights, float(intercept - centre @ weights)


def _loss_derivatives(residual: Array, epsilon: float, width: float) -> tuple[Array, Array]:
    """The rounded loss's slope, −1 to 1, and the number of corners that each residual is inside."""
    above = np.clip((residual - epsilon) / width + 0.5, 0, 1)
    below = np.clip((-residual - epsilon) / width + 0.5, 0, 1)
    return above - below, ((above > 0) & (above < 1)).astype(np.int8) + ((below > 0) & (below < 1))


def _hessian(X: Array, bend: Array, stiffness: float, squares: Array) -> Array:
    """Return the Hessian in the weights and the intercept. With many rows, it is estimated from an even sample.

    The penalty barely restrains the weight of a huge column, so damping in proportion to `squares` is added.
    """
    inside = np.flatnonzero(bend)
    sample = inside[:: max(1, len(inside) // (16 * X.shape[1] + 256))]
    rows = np.ones((len(sample), X.shape[1] + 1))
    rows[:, :-1] = X[sample]
    rows *= np.sqrt(bend[sample, None] * (stiffness * len(inside) / max(len(sample), 1)))
    hessian = rows.T @ rows
    diagonal = np.append(np.maximum(1e-9 * stiffness * squares, 1), 1e-3 * stiffness) + 1e-12 * hessian.diagonal()
    return hessian + np.diag(diagonal)


def _line_search(
    residual: Array, change: Array, epsilon: float, width: float, C: float, weights: Array, step: Array
) -> float:
    """Where the rounded objective stops falling along a step: Newton's method inside a bracket."""
    low, high, length = 0.0, np.inf, 0.0
    squares, initial = change**2, 0.0
    for _ in range(60):
        slope, bend = _loss_derivatives(residual - length * change, epsilon, width)
        first = (weights + length * step) @ step - C * (slope @ change)
        initial = initial or abs(first)
        if abs(first) <= 0.05 * initial or (first > 0 and length == 0):
            break
        low, high = (length, high) if first < 0 else (low, length)
        second = step @ step + C / width * (bend @ squares)
        guess = length - first / second if second else np.inf
        length = guess if low < guess < min(high, 4 * low + 2) else min((low + high) / 2, 2 * low + 1)
    return length


def search_cost(
    X: Array, y: Array, folds: Array, *, epsilon: float, costs: Sequence[float] = COSTS
) -> tuple[float, Array]:
    """The C with the least squared error on the (N,) `folds`, and its (N,) out-of-fold predictions.

    The search rises through `costs` until the error has grown clearly.
    """
    best = (np.inf, costs[0], y)
    for C in sorted(costs):
        held_out = np.empty(len(y))
        for test in fold_masks(folds):
            weights, intercept = solve_svr(X[~test], y[~test], C=C, epsilon=epsilon, tolerance=_SEARCH_TOLERANCE)
            held_out[test] = X[test] @ weights.astype(X.dtype) + intercept
        error = float(np.mean((held_out - y) ** 2))
        if error > 1.01 * best[0]:
            break
        if error < best[0]:
            best = (error, C, held_out)
    return best[1:]
