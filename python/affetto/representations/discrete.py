"""Representations of codeword sequences: histogram, Markov chain and hidden Markov model.

Every distribution gets `smoothing` pseudo-counts, spread evenly, so that no probability is zero. One sequence
says almost nothing about where it starts, so the start distribution is the share of time in each state.
A code of `MISSING` is not counted, and nor is a move to or from it, except as in gaps.py.
"""

from collections.abc import Sequence

import numpy as np

from .._checks import require_tracks
from .._runtime.native import core
from .._runtime.resources import require_memory
from .._runtime.threads import thread_count
from .._types import Array
from ..densities import HiddenMarkovModels, Histograms, MarkovChains
from .codebook import MISSING
from .em import DEFAULT_EM, Convergence, EmSettings, Size
from .frames import TooFewValues
from .gaps import moves_through_gaps


def fit_histograms(codes: Sequence[Array], n_codewords: int, smoothing: float = 1.0) -> Histograms:
    """Each track's share of each codeword."""
    return Histograms.unchecked(_smoothed(_counts(codes, n_codewords), smoothing), fresh=True)


def fit_markov_chains(codes: Sequence[Array], n_codewords: int, smoothing: float = 1.0) -> MarkovChains:
    """Each track's first-order chain over the codewords."""
    moves = _counts([_moves(track, index, n_codewords) for index, track in enumerate(codes)], n_codewords**2)
    moves = moves.reshape(-1, n_codewords, n_codewords)
    for counts, track in zip(moves, codes, strict=True):
        if track[track.argmin()] == MISSING:
            counts += moves_through_gaps(track, counts, smoothing)
    transition = _smoothed(moves, smoothing)
    return MarkovChains.unchecked(fit_histograms(codes, n_codewords, smoothing).probability, transition, fresh=True)


def fit_hmms(
    codes: Sequence[Array],
    n_codewords: int,
    n_states: Size = "bic",
    em: EmSettings = DEFAULT_EM,
    *,
    smoothing: float = 1.0,
    init: HiddenMarkovModels | None = None,
) -> tuple[HiddenMarkovModels, Convergence]:
    """Fit an HMM to each track, starting from its model in `init` if that is given; see `affetto.HMM`."""
    if init is not None:
        for array in init.arrays:
            require_tracks(array > 0, "its starting model has a probability of 0")
        n_states = init.sizes["S"]
    options = em.checked(n_states)
    (start, transition, emission), objective, converged = core.fit_hmms(
        codes, n_codewords, smoothing, options, None if init is None else init.arrays, thread_count()
    )
    size = (start > 0).sum(1).max(initial=1)
    arrays = map(np.ndarray.copy, (start[:, :size], transition[:, :size, :size], emission[:, :size]))
    return HiddenMarkovModels.unchecked(*arrays, fresh=True), Convergence(objective, converged)


def _moves(track: Array, index: int, n_codewords: int) -> Array:
    """Each pair of successive codewords, as one number."""
    moves = track[:-1] * n_codewords + track[1:]
    if track[track.argmin()] == MISSING:
        moves = moves[np.minimum(track[:-1], track[1:]) != MISSING]
        if not len(moves):
            raise TooFewValues(f"track {index}: so much is missing that no two successive frames are left")
    return moves


def _counts(codes: Sequence[Array], size: int) -> Array:
    require_memory(8 * len(codes) * size, f"a table of {size:,} counts a track", "use fewer codewords")
    counts = np.empty((len(codes), size))
    for row, track in zip(counts, codes, strict=True):
        row[:] = np.bincount(np.subtract(track, MISSING, dtype=np.intp), minlength=1 + size)[1:]
    return counts


def _smoothed(counts: Array, smoothing: float) -> Array:
    counts += smoothing / counts.shape[-1]
    counts /= counts.sum(-1, keepdims=True)
    return counts
