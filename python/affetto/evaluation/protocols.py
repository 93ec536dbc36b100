"""Held-out margins under the two protocols, for the kGLM and for the baseline that counts wins.

`weights` is (M, B): B sets of training weights on the same (M, 2) `pairs`, as in a learning curve.
"""

import numpy as np
from scipy import sparse

from .._types import Array
from ..kernels.lowrank import Kernel, restrict
from ..learners.leave_out import held_out_margins
from ..learners.newton import Solver
from ..learners.pairs import incidence, renumber

_TOLERANCE = 1e-3  # an error rate needs only the signs of margins
_SMALL = 30_000  # up to this many tracks × pairs, refitting all folds as one batch is the quicker way
_BATCH_VALUES = 16 * _SMALL


def fit_scores(K: Kernel, pairs: Array, weights: Array, gamma: float) -> Array:
    """The (N, B) scores of all tracks, compared or not."""
    beta = np.zeros((len(K), weights.shape[1]))
    if (used := weights.any(axis=1)).any():
        tracks, pairs = renumber(pairs[used])
        beta[tracks] = Solver(restrict(K, tracks), pairs).solve(weights[used], gamma, tolerance=_TOLERANCE)[0]
    return K @ beta


def leave_out_margins(K: Kernel, pairs: Array, weights: Array, gamma: float) -> Array:
    """`leave_one_excerpt_out` for each set of weights: (M, 2, B)."""
    tracks, pairs = renumber(pairs)
    K = restrict(K, tracks)
    if len(tracks) * len(pairs) > _SMALL:
        return np.stack([held_out_margins(K, pairs, weight, gamma)[0] for weight in weights.T], axis=2)
    return refitted_margins(Solver(K, pairs), pairs, weights, gamma)


def refitted_margins(solver: Solver, pairs: Array, weights: Array, gamma: float) -> Array:
    """The same by a fit without each track. `pairs` are the solver's comparisons, as tracks."""
    tracks, pairs = renumber(pairs)
    kept = (pairs[:, :, None] != np.arange(len(tracks))).all(axis=1)
    margins, step = [], max(_BATCH_VALUES // kept.size, 1)
    for first in range(0, weights.shape[1], step):
        folds = (kept[:, :, None] * weights[:, None, first : first + step]).reshape(len(pairs), -1)
        margin = solver.margins(solver.solve(folds, gamma, tolerance=_TOLERANCE)[1])
        margins.append(margin.reshape(len(pairs), len(tracks), -1)[np.arange(len(pairs))[:, None], pairs])
    return np.concatenate(margins, axis=2)


def baseline_margins(pairs: Array, weights: Array) -> Array:
    """Leave-one-excerpt-out margins (M, 2, B) when a score is wins minus losses, so 0 for the new track."""
    n_tracks = pairs.max() + 1
    wins = incidence(pairs, n_tracks).T @ weights
    _, edge = np.unique(pairs.min(axis=1) * n_tracks + pairs.max(axis=1), return_inverse=True)
    by_edge = sparse.csr_array((np.sign(pairs[:, 1] - pairs[:, 0]), (edge, np.arange(len(pairs)))))
    head_to_head = by_edge.T @ (by_edge @ weights)
    return np.stack([-wins[pairs[:, 1]] - head_to_head, wins[pairs[:, 0]] - head_to_head], axis=1)
