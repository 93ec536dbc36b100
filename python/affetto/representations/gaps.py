"""The moves that a Markov chain is expected to have made while frames were missing.

A smooth series may go from one codeword to the next only once. Were that move lost in a gap, the chain would all but
forbid it.
"""

import numpy as np

from .._types import Array
from .codebook import MISSING

_LONGEST = 2  # missing frames in a row; the ends of a longer gap say little
_ROUNDS = 200
_SETTLED = 0.01  # a count's typical change in a round, in standard errors


def moves_through_gaps(codes: Array, counted: Array, smoothing: float) -> Array:
    """The expected moves, (V, V), in the short gaps of a track whose other moves are `counted`, by EM."""
    size, (seen,) = len(counted), np.nonzero(codes != MISSING)
    ends, lengths = codes[seen[:-1]] * size + codes[seen[1:]], np.diff(seen) - 1
    gaps = {
        length: np.bincount(ends[lengths == length], minlength=size**2).reshape(size, size)
        for length in range(1, _LONGEST + 1)
        if length in lengths
    }
    # At first each kind of gap is one move between its ends. More could outvote the counts, and lead to a false peak.
    moves = np.minimum(sum(gaps.values(), np.zeros_like(counted)), 1)
    for _ in range(_ROUNDS if gaps else 0):
        chain = counted + moves + smoothing / size
        chain /= chain.sum(axis=1, keepdims=True)
        powers = [np.linalg.matrix_power(chain, steps) for steps in range(max(gaps) + 2)]
        earlier = moves
        moves = chain * sum(
            powers[before].T @ (counts / powers[length + 1]) @ powers[length - before].T
            for length, counts in gaps.items()
            for before in range(length + 1)
        )
        if np.mean((moves - earlier) ** 2 / (1 + counted + moves)) < _SETTLED**2:
            break
    return moves
