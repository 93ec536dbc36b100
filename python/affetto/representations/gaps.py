"""The moves that a Markov chain is expected to have made while frames were missing.

A smooth series may go from one codeword to the next only once. Were that move lost in a gap, the chain would all but
forbid it.
"""

from itertools import accumulate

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
        earlier, moves = moves, _expected_moves(chain, gaps)
        if np.mean((moves - earlier) ** 2 / (1 + counted + moves)) < _SETTLED**2:
            break
    return moves


def _expected_moves(chain: Array, gaps: dict[int, Array]) -> Array:
    """One backward pass through the gaps of all lengths. `gaps` counts their ends, (V, V), for each length."""
    powers = list(accumulate([chain] * (max(gaps) + 1), np.matmul))  # that at index n crosses n missing frames
    backward, total = np.zeros_like(chain), np.zeros_like(chain)
    for length in range(max(gaps), 0, -1):
        backward += gaps.get(length, 0) / powers[length]
        total += powers[length - 1].T @ backward
        backward = backward @ chain.T
    return chain * (total + backward)
