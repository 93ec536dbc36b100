"""Choosing the comparison to ask for next.

Under the kGLM's Laplace posterior, the margin d between two tracks is Gaussian, with mean μ and variance v. An
answer about them is a 1 or 0 with the moderated chance p. To first order it tells

    p (1 − p) / (1 + πv/8) · cov(d, d′)² / 2v′

nats about any other margin d′. A pair's worth is that information summed over the margins of the library,
each weighted by exp(−μ′² / 2v′), which is near 1 while the order of its two tracks is in doubt.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_pairs, positive_number
from .._runtime.threads import one_blas_thread
from .._types import Array
from ..kernels.lowrank import Kernel, LowRank, restrict, track_names
from .laplace import moderate, score_covariance
from .newton import Solver
from .pairs import check_comparisons, check_kernel, check_vector, curvature, renumber

STRATEGIES = ("active", "random", "all")

_POOL = 300  # each choice considers only the pairs among this many tracks, drawn anew
_MARGIN_SPREAD = 3.0


def next_pair(
    K: ArrayLike | LowRank,
    pairs: ArrayLike = (),
    weight: ArrayLike | None = None,
    *,
    strategy: str = "active",
    gamma: float | None = None,
    prior: ArrayLike | None = None,
    skipped: ArrayLike = (),
    seed: int | np.random.Generator | None = None,
) -> tuple[int, int] | None:
    """Choose the two tracks to compare next, in random order. Return None once every pair has been asked.

    Parameters
    ----------
    K
        The (N, N) positive semi-definite kernel among the tracks, or a `LowRank`.
    pairs, weight
        The answers so far, as (M, 2) winners and losers and their (M,) weights. No pair is asked twice.
    strategy
        "active" picks the pair that should tell most about the order of the tracks, and "random" picks any.
        "all" goes through every pair, starting with the least heard tracks.
    gamma
        The kGLM's penalty. By default a typical difference of scores has a prior standard deviation of 3.
    prior
        The (N,) scores that you expect before any answer, in log odds.
    skipped
        The (S, 2) pairs that got no answer. Each halves the worth of its tracks' other pairs.

    Examples
    --------
    >>> answers = []
    >>> while pair := affetto.next_pair(K, answers):
    ...     answers.append((max(pair), min(pair)))  # this listener always prefers the later track
    >>> len(answers)
    15
    """
    if strategy not in STRATEGIES:
        raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)}; got {strategy!r}")
    tracks, K = track_names(K), check_kernel(K)
    answered, skipped = check_pairs(pairs, len(K)), check_pairs(skipped, len(K))
    pairs, weight = check_comparisons(pairs, weight, len(K)) if len(answered) else (answered, np.empty(0))
    prior = np.zeros(len(K)) if prior is None else check_vector(prior, len(K), "prior", tracks)
    gamma = None if gamma is None else positive_number(gamma, "gamma")
    if len(K) < 2:
        return None
    with one_blas_thread():
        return Belief(K, pairs, weight, prior, gamma).next_pair(strategy, np.random.default_rng(seed), skipped)


class Belief:
    """The kGLM after some answers, perhaps none. The arguments are those of `next_pair`, already checked.

    `scores`, (N,), are the fitted log odds, to the accuracy that choosing and ranking need.
    """

    def __init__(self, K: Kernel, pairs: Array, weight: Array, prior: Array, gamma: float | None = None) -> None:
        self._K, self._pairs, self._weight, self._gamma = K, pairs, weight, gamma or _default_gamma(K)
        self.scores = prior
        if len(pairs):
            compared, local = renumber(pairs)
            solver = Solver(restrict(K, compared), local, prior[compared])
            beta = solver.solve(weight[:, None], self._gamma, tolerance=0.3)[0][:, 0]
            if isinstance(K, LowRank):
                self.scores = prior + K.expand(LowRank(K.features[compared]).project(beta))
            else:
                self.scores = prior + beta @ K[compared]

    def next_pair(
        self, strategy: str, rng: np.random.Generator, skipped: Array, taken: ArrayLike = ()
    ) -> tuple[int, int] | None:
        """Choose as `affetto.next_pair` does. Pairs in `taken` are avoided too, but do not count as skipped."""
        count = len(self.scores)
        asked = np.concatenate([self._pairs, skipped, check_pairs(taken, count)])
        pool = rng.permutation(count)[:_POOL]
        place = np.full(count, -1)
        place[pool] = np.arange(len(pool))
        closed = np.eye(len(pool), dtype=bool)
        inside = place[asked][(place[asked] >= 0).all(axis=1)]
        closed[inside, inside[:, ::-1]] = True
        if strategy == "all" or closed.all():
            pair = _least_heard(asked, count, rng)
        else:
            if strategy == "active":
                patience = 0.5 ** np.bincount(skipped.ravel(), minlength=count)[pool]
                worth = pair_worth(self.scores[pool], self.covariance(pool)) * np.outer(patience, patience)
            else:
                worth = rng.random(closed.shape)
            pair = pool[np.array(divmod(np.where(closed, -np.inf, worth).argmax(), len(pool)))]
        if pair is None:
            return None
        a, b = rng.permutation(pair).tolist()
        return a, b

    def covariance(self, tracks: Array) -> Array:
        """The posterior covariance of the scores of `tracks`, an index array."""
        if not len(self._pairs):
            kernel = restrict(self._K, tracks)
            return (kernel.features @ kernel.features.T if isinstance(kernel, LowRank) else kernel) / (2 * self._gamma)
        needed = np.union1d(self._pairs, tracks)
        pairs, scores = needed.searchsorted(self._pairs), self.scores[needed]
        kernel = restrict(self._K, needed)
        return score_covariance(kernel, pairs, self._weight, scores, self._gamma, needed.searchsorted(tracks))


def pair_worth(scores: Array, covariance: Array) -> Array:
    """(N, N): for each pair, the weighted information of this module's formula, summed over all pairs."""
    covariance = covariance - covariance.mean(axis=0)
    covariance = (covariance - covariance.mean(axis=1, keepdims=True)).astype(np.float32)
    margin = np.subtract.outer(scores, scores).astype(np.float32)
    variance = np.maximum(_of_differences(covariance), 1e-4 * covariance.diagonal().mean() + 1e-20)
    links = np.exp(-np.minimum(margin**2 / (2 * variance), 30)) / (2 * variance)
    np.fill_diagonal(links, 0)
    laplacian = np.diag(links.sum(axis=1)) - links
    reach = _of_differences(covariance @ laplacian @ covariance)
    return reach * curvature(moderate(margin, variance)) / (1 + np.pi / 8 * variance)


def _of_differences(matrix: Array) -> Array:
    """The quadratic form of the symmetric `matrix` at e_a − e_b, for every a and b."""
    return np.add.outer(matrix.diagonal(), matrix.diagonal()) - 2 * matrix


def _default_gamma(K: Kernel) -> float:
    K = restrict(K, np.arange(0, len(K), 1 + len(K) // 512))
    size, even = K.diagonal().mean(), np.full(len(K), 1 / len(K))
    return float(max(size - even @ (K @ even), 1e-6 * size) / _MARGIN_SPREAD**2) or 1.0


def _least_heard(asked: Array, count: int, rng: np.random.Generator) -> Array | None:
    """The track with the fewest rivals so far, and the least heard of those it has yet to meet."""
    keys = np.unique(asked.min(axis=1) * count + asked.max(axis=1))
    heard = np.bincount(np.concatenate(divmod(keys, count)), minlength=count) + rng.random(count)
    first = heard.argmin()
    heard[first] = heard[asked[(asked == first).any(axis=1)]] = np.inf
    return None if np.isinf(heard).all() else np.array([first, heard.argmin()])
