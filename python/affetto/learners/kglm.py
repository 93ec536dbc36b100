"""The pairwise kernel GLM: a Bradley-Terry model whose scores are a kernel expansion.

It minimises `Σ weight · log(1 + exp(−(f_winner − f_loser))) + γ βᵀKβ` over β, with `f = prior + Kβ`.
`K` is a positive semi-definite (N, N) array or a `LowRank`; `pairs` is (M, 2), winner and loser. A count
is a weight, and a tie is two opposite rows of weight 1/2.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import positive_number
from .._types import Array
from ..kernels.lowrank import Kernel, LowRank, track_names
from .folds import assign_folds, check_groups
from .laplace import posterior_covariance
from .newton import Solver
from .pairs import check_comparisons, check_kernel, check_vector, log_loss
from .posterior import Posterior

_FOLDS = 4
_TEST_PAIRS = 500  # splits are repeated, up to _REPEATS times, until about this many pairs are tested
_REPEATS = 6
_ONE_SPLIT = 100_000  # from this many pairs on, one held-out fold is evidence enough
_GRID = np.log(4) * np.arange(3, -11, -1)  # log(γ / natural γ), tried from the largest γ, which is the quickest to fit
_GRID_SPREAD = 2.0  # the standard deviation of the prior on that logarithm
_CLOSE = 0.6  # pairs are close if their mean squared margin is under this share of that of random pairs


def fit_kglm(
    K: ArrayLike | LowRank,
    pairs: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    gamma: float,
    prior: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> Array:
    """Fit the kGLM, and return its (N,) coefficients β. A track with the kernel row k scores `k @ beta` plus its prior.

    `K`, `pairs`, `weight` and `gamma` are as in `PairwiseKGLM`. `prior` holds the (N,) scores that the penalty pulls
    towards, in place of 0. `start` is a guess of β, such as the last fit's, which can save time.
    """
    tracks, K = track_names(K), check_kernel(K)
    pairs, weight = check_comparisons(pairs, weight, len(K))
    solver = Solver(K, pairs, None if prior is None else check_vector(prior, len(K), "prior", tracks))
    start = None if start is None else check_vector(start, len(K), "start", tracks)[:, None]
    return solver.solve(weight[:, None], positive_number(gamma, "gamma"), start)[0][:, 0]


def kglm_posterior(features: Array, pairs: Array, weight: Array, gamma: float, prior: Array | None = None) -> Posterior:
    """The Laplace posterior of the weights on (N, R) `features`, centred so that the mean track scores 0."""
    kernel = LowRank(features)
    weights = kernel.project(fit_kglm(kernel, pairs, weight, gamma=gamma, prior=prior))
    scores = kernel.expand(weights) + (0 if prior is None else prior)
    covariance = posterior_covariance(features, pairs, weight, scores, gamma)
    centre = features.mean(axis=0, dtype=float)
    return Posterior(weights=weights, covariance=covariance, prior_variance=1 / (2 * gamma), centre=centre)


def choose_gamma(
    K: ArrayLike | LowRank,
    pairs: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    seed: int = 0,
    known_rival: bool = False,
) -> tuple[float, float]:
    """Choose γ by cross-validation over tracks. Returns it and the mean held-out log loss that it gives.

    Tracks, or whole (N,) `groups` of them, are held out with all their comparisons. The test pairs have both
    tracks held out, or with `known_rival` exactly one. The splits do not depend on K, so the loss can
    compare kernels. Where there are too few comparisons to decide, a weak prior keeps γ near `natural_gamma`.

    `next_pair` asks close pairs. Cross-validation mistakes those for noise and would choose too large a γ, so γ is
    capped at the natural one when the pairs look chosen that way.
    """
    tracks, K = track_names(K), check_kernel(K)
    pairs, weight = check_comparisons(pairs, weight, len(K))
    solver = Solver(K, pairs, None if prior is None else check_vector(prior, len(K), "prior", tracks))
    held_out = tuning_folds(pairs, check_groups(groups, len(K), tracks), known_rival, seed)
    train, test = split_weights(held_out, pairs, weight, known_rival)
    natural = natural_gamma(K, pairs, weight)
    if not test.any():
        return natural, float(np.log(2))

    evidence = weight[test.any(axis=1)].sum()
    beta, losses, costs = None, [], []
    for level in _GRID:
        beta, scores = solver.solve(train, natural * np.exp(level), beta, tolerance=0.3)
        losses.append((test * log_loss(solver.margins(scores))).sum() / test.sum())
        costs.append(evidence * losses[-1] + (level / _GRID_SPREAD) ** 2 / 2)
        if level <= 0 and costs[-1] > costs[-2]:
            break
    best = int(np.argmin(costs))
    if _GRID[best] >= 0 and _are_close_calls(solver, pairs, weight, natural):
        return natural, float(losses[int(np.abs(_GRID).argmin())])
    if best in (0, len(costs) - 1):
        return float(natural * np.exp(_GRID[best])), float(losses[best])
    near = slice(best - 1, best + 2)
    bend, slope, _ = np.polyfit(_GRID[near], costs[near], 2)
    level = -slope / (2 * bend)
    return float(natural * np.exp(level)), float(np.polyval(np.polyfit(_GRID[near], losses[near], 2), level))


def natural_gamma(K: Kernel, pairs: Array, weight: Array) -> float:
    """The γ under which a typical comparison's margin has a prior standard deviation of 2."""
    rows = np.flatnonzero(weight)
    rows = rows[:: 1 + len(rows) // 2000]
    winner, loser = pairs[rows].T
    if isinstance(K, LowRank):
        distance = np.square(K.features[winner] - K.features[loser], dtype=np.float64).sum(axis=1)
    else:
        distance = K[winner, winner] + K[loser, loser] - 2 * K[winner, loser]
    typical = np.average(distance, weights=weight[rows])
    return float(max(typical, 1e-9 * K.diagonal().mean()) / 8) or 1.0


def _are_close_calls(solver: Solver, pairs: Array, weight: Array, gamma: float) -> bool:
    """Whether the later pairs are much closer than random ones, by the scores that the earlier half gives."""
    later = np.arange(len(pairs)) >= len(pairs) // 2
    scores = solver.solve((weight * ~later)[:, None], gamma, tolerance=0.3)[1][pairs[later], 0]
    return bool(np.mean(np.diff(scores) ** 2) < _CLOSE * 2 * scores.var())


def split_weights(held_out: Array, pairs: Array, weight: Array, known_rival: bool) -> tuple[Array, Array]:
    """The (M, splits) weights of the pairs to train on, and of those to test, when the tracks are `held_out` so."""
    winner, loser = held_out[pairs.T]
    return weight[:, None] * ~(winner | loser), weight[:, None] * (winner != loser if known_rival else winner & loser)


def tuning_folds(pairs: Array, groups: Array, known_rival: bool, seed: int) -> Array:
    """Return an (N, splits) mask of the tracks to hold out, from their (N,) `groups`. Under three are ignored."""
    compared, rng = np.flatnonzero(np.bincount(pairs.ravel())), np.random.default_rng(seed)
    units = groups[compared] if len(np.unique(groups[compared])) >= 3 else compared
    n_folds = 2 * _FOLDS if known_rival else _FOLDS
    tested = len(pairs) if known_rival else len(pairs) / n_folds
    masks = []
    for _ in range(min(_REPEATS, int(np.ceil(_TEST_PAIRS / tested)))):
        fold = np.full(len(groups), -1)
        fold[compared] = assign_folds(units, n_folds, rng)
        masks.append(fold[:, None] == np.arange(fold.max() + 1))
    held_out = np.hstack(masks)
    if len(pairs) < _ONE_SPLIT:
        return held_out
    return held_out[:, [np.abs(held_out[compared].mean(axis=0) - 1 / n_folds).argmin()]]
