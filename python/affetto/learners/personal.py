"""The kGLM with one function that all participants share, and one of each participant's own.

It is the plain kGLM on the kernel of `sources`, whose items are the tracks as each participant hears them.
"""

import numpy as np
from scipy import sparse

from .._types import Array
from ..kernels.lowrank import Kernel, restrict
from .folds import check_groups
from .kglm import split_weights, tuning_folds
from .newton import Solver
from .pairs import log_loss, renumber
from .sources import OWN, source_kernel

OWN_SHARES = OWN * 4.0 ** np.arange(-2, 4)
"""The variances that are tried for a participant's own function, relative to the shared one's."""

_DENSE_ITEMS = 600  # above this, products that use the kernel's structure are quicker than its matrix


class PersonalProblem:
    """(M, 2) `pairs` of the tracks of `K`, and the (M,) `participant` who judged each."""

    def __init__(self, K: Kernel, pairs: Array, participant: Array) -> None:
        self._K, self._pairs = K, pairs
        items, self._ends = renumber(participant[:, None] * len(K) + pairs)
        self._source, self._track = np.divmod(items, len(K))

    def solver(self, own: float) -> Solver:
        """Return a solver, whose margins for a pair are those of the participant who judged it."""
        make = source_kernel if len(self._track) <= _DENSE_ITEMS else _SourceProducts
        return Solver(make(self._K, self._track, self._source, own), self._ends)  # type: ignore[arg-type]

    def choose_own(self, weight: Array, gamma: float, groups: Array | None, known_rival: bool, seed: int) -> float:
        """Raise the own functions' share for as long as that lowers the loss on held-out tracks, as in `choose_gamma`.

        Pairs with a `weight` of 0 play no part.
        """
        held_out = tuning_folds(self._pairs[weight > 0], check_groups(groups, len(self._K)), known_rival, seed)
        train, test = split_weights(held_out, self._pairs, weight, known_rival)
        if not test.any():
            return OWN
        best, least, beta = OWN, np.inf, None
        for own in OWN_SHARES:
            solver = self.solver(own)
            beta, scores = solver.solve(train, gamma, beta, tolerance=0.03)
            if (loss := (test * log_loss(solver.margins(scores))).sum()) >= least:
                break
            best, least = float(own), loss
        return best


class _SourceProducts:
    """What the solver needs of `source_kernel`, without its matrix. The items are sorted by source."""

    def __init__(self, K: Kernel, track: Array, source: Array, own: float) -> None:
        self._K, self._track, self._own = K, track, own
        self._sums = sparse.csr_array((np.ones(len(track)), (track, np.arange(len(track)))), (len(K), len(track)))
        self._starts = np.flatnonzero(np.diff(source)) + 1
        self._blocks = [restrict(K, tracks) for tracks in np.split(track, self._starts)]

    def __len__(self) -> int:
        return len(self._track)

    def __matmul__(self, vectors: Array) -> Array:
        own = [block @ part for block, part in zip(self._blocks, np.split(vectors, self._starts), strict=True)]
        return (self._K @ (self._sums @ vectors))[self._track] + self._own * np.concatenate(own)

    def diagonal(self) -> Array:
        return (1 + self._own) * self._K.diagonal()[self._track]
