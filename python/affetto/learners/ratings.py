"""Ridge regression on ratings, read as a Gaussian process, with its strength tuned in closed form."""

from dataclasses import dataclass

import numpy as np

from .._types import Array
from .posterior import Posterior
from .ridge import BLOCK, normal_equations

STRENGTHS = np.logspace(-4, 3, 22)
"""Penalties tried, in units of a track's mean squared feature length."""

MAX_HELD_OUT = 4096
"""Tuning stops holding out further groups once it has this many tracks."""

LEAST_NOISE = 0.25  # of the held-out error


@dataclass(frozen=True, kw_only=True)
class RatingsFit(Posterior):
    """The posterior after ratings. Its `intercept` is their weighted mean."""

    loss: float
    """Weighted mean squared error on held-out tracks or groups; lower is better."""
    penalty: float
    """The chosen ridge penalty."""


def fit_ratings(
    features: Array,
    values: Array,
    sample_weight: Array | None = None,
    *,
    groups: Array | None = None,
    judged: Array | None = None,
) -> RatingsFit:
    """Fit `values` (N,) from `features` (N, R), float32 or float64; a NaN value is a missing rating.

    The penalty is the one with the least error when each group (or else each track) is left out in turn.
    `sample_weight` (N,) is relative: its scale has no effect. With the mask `judged` (N,), only those
    tracks' errors count, if any of them is rated.
    """
    features, values = np.asarray(features), np.asarray(values, np.float64)
    weight = np.ones(values.shape) if sample_weight is None else np.asarray(sample_weight, np.float64)
    labels = np.arange(values.size) if groups is None else np.asarray(groups)
    if features.ndim != 2 or not values.shape == weight.shape == labels.shape == features.shape[:1]:
        raise ValueError(
            f"features of shape (N, R) need one rating, weight and group a track; got features "
            f"{features.shape}, ratings {values.shape}, weights {weight.shape} and groups {labels.shape}"
        )
    if np.isinf(values).any() or not (np.isfinite(weight) & (weight >= 0)).all():
        raise ValueError("ratings must be finite or NaN, and their weights finite and not negative")
    rows = np.flatnonzero(~np.isnan(values) & (weight > 0))
    if len(rows) < 2:
        raise ValueError(f"learning from ratings needs at least 2 rated tracks, not {len(rows)}")

    intercept = float(np.average(values[rows], weights=weight[rows]))
    root = np.sqrt(weight / weight[rows].mean())
    target = root * (values - intercept)
    # Single precision is twice as fast, and enough once several blocks are summed in double.
    dtype = np.float32 if features.dtype == np.float32 and len(rows) > BLOCK else np.float64
    with np.errstate(invalid="ignore"):
        scatter, moment = normal_equations(features, target, rows, root.astype(dtype))
    if not np.isfinite(scatter).all():
        raise ValueError("the features hold NaN or infinity")
    spectrum, basis = np.linalg.eigh(scatter)
    spectrum = spectrum.clip(0)
    penalties = STRENGTHS * (spectrum.sum() / len(rows) or 1.0)
    inverse = 1 / (spectrum + penalties[:, None])
    solutions = inverse * (moment @ basis)

    errors, variances, held = [], [], []
    for group in _held_out_groups(labels[rows]):
        members = rows[group]
        rotated = (features[members.ravel()] @ basis).reshape(*members.shape, -1)
        rotated *= root[members, None]
        residual = target[members, None] - rotated @ solutions.T
        held_out = _held_out_residuals(rotated, residual, inverse)
        errors.append((held_out**2).reshape(-1, len(penalties)))
        variances.append((held_out * residual).reshape(-1, len(penalties)))
        held.append(members.ravel())
    tested = np.concatenate(held)
    counted = judged[tested] if judged is not None and judged[tested].any() else slice(None)
    losses = np.concatenate(errors)[counted].mean(axis=0)
    best = len(losses) - 1 - int(losses[::-1].argmin())
    noise = float(np.concatenate(variances)[counted, best].mean())
    # Under a rough kernel the ratings cannot tell noise from signal, and a training track would seem exactly known.
    # So part of every track's variance moves to the noise, which keeps the mean over new tracks.
    moved = max(0.0, LEAST_NOISE * losses[best] - noise) / max(losses[best] - noise, np.finfo(float).tiny)
    spread, noise = noise * (1 - moved), float(noise + moved * (losses[best] - noise))
    factor = basis * np.sqrt(spread * inverse[best])
    return RatingsFit(
        weights=basis @ solutions[best],
        intercept=intercept,
        covariance=factor @ factor.T,
        noise=noise,
        loss=float(losses[best]),
        prior_variance=float(spread / penalties[best]),
        penalty=float(penalties[best]),
    )


def _held_out_groups(labels: Array) -> list[Array]:
    """The groups to hold out, as one (groups, size) index array for each size of group."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return _held_out_groups(np.arange(len(labels)))
    order, starts = np.argsort(group, kind="stable"), np.cumsum(sizes) - sizes
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    chosen = shuffled[np.cumsum(sizes[shuffled]) - sizes[shuffled] < MAX_HELD_OUT]
    return [order[starts[chosen[sizes[chosen] == size], None] + np.arange(size)] for size in np.unique(sizes[chosen])]


def _held_out_residuals(rotated: Array, residual: Array, inverse: Array) -> Array:
    """Residuals (G, S, penalties) of G groups of S tracks, each under the fit without its group.

    They are `(I − H)⁻¹ residual`, with `H = rotated diag(inverse) rotatedᵀ` the group's block of the hat
    matrix. A group of more tracks than features is solved in feature space instead.
    """
    _, size, rank = rotated.shape
    if size == 1:
        return residual / (1 - rotated**2 @ inverse.T)
    transposed = rotated.transpose(0, 2, 1)
    scatter = transposed @ rotated if size > rank else None
    columns = []
    for diagonal, column in zip(inverse, residual.transpose(2, 0, 1)[..., None], strict=True):
        if scatter is None:
            columns.append(np.linalg.solve(np.eye(size) - (rotated * diagonal) @ transposed, column))
        else:
            shift = np.linalg.solve(np.diag(1 / diagonal) - scatter, transposed @ column)
            columns.append(column + rotated @ shift)
    return np.concatenate(columns, axis=2)
