"""Vector quantisation: learning a codebook, and turning frames into codewords."""

from collections.abc import Sequence

import numpy as np

from .._checks import require_tracks, whole_number
from .._runtime.threads import parallel_map
from .._types import Array
from .frames import require_squarable

MAX_CODEWORDS = 16_384
SAMPLE_FRAMES = 100_000
_BLOCK = 2048  # frames that are searched for new symbols at a time
_NOT_FINITE = "its frames have a NaN or an infinity"


def fit_codebook(tracks: Sequence[Array], n_codewords: int, seed: int = 0, sizes: Array | float = 1.0) -> Array:
    """The centres, (V, D), of mini-batch k-means on at most `SAMPLE_FRAMES` frames, shared out among the tracks.

    Distances are measured with each column divided by its entry in `sizes`. If there are no more distinct frames than
    codewords, they are the codewords, in order, and the last is repeated to fill the codebook.
    """
    from sklearn.cluster import MiniBatchKMeans
    from threadpoolctl import threadpool_limits

    n_codewords = whole_number(n_codewords, "n_codewords", most=MAX_CODEWORDS)
    require_tracks(np.array([np.isfinite(track).all() for track in tracks], bool), _NOT_FINITE)
    lengths = np.array([len(track) for track in tracks], int)
    if lengths.sum() < n_codewords:
        raise ValueError(f"{n_codewords} codewords need at least as many frames, but the tracks have {lengths.sum()}")
    symbols = _distinct_frames(tracks, n_codewords)
    if symbols is not None:
        require_squarable(np.abs(symbols).max(axis=0))
        return np.pad(symbols, [(0, n_codewords - len(symbols)), (0, 0)], mode="edge")
    ends = lengths.cumsum()
    chosen = np.sort(np.random.default_rng(seed).choice(ends[-1], min(ends[-1], SAMPLE_FRAMES), replace=False))
    parts = zip(tracks, np.split(chosen, chosen.searchsorted(ends[:-1])), ends - lengths, strict=True)
    sample = np.concatenate([track[rows - first] for track, rows, first in parts], dtype=float)
    require_squarable(np.abs(sample).max(axis=0))
    centre = np.median(sample, axis=0)  # k-means loses the distances under a large offset
    kmeans = MiniBatchKMeans(n_codewords, batch_size=2048, n_init=1, compute_labels=False, random_state=seed)
    with threadpool_limits(1, "openmp"):  # its sums, and so where it stops, depend on the thread count
        return kmeans.fit((sample - centre) / sizes).cluster_centers_ * sizes + centre


def _distinct_frames(tracks: Sequence[Array], most: int) -> Array | None:
    """The distinct frames, sorted, or None as soon as there are more than `most`."""
    found: set[bytes] = set()
    for track in tracks:
        for first in range(0, len(track), _BLOCK):
            block = np.add(track[first : first + _BLOCK], 0.0, dtype=float, order="C")  # adding 0 turns −0 into 0
            rows = np.unique(block) if block.shape[1] == 1 else block  # one column is thinned faster by sorting
            found.update(rows.view(f"V{block[0].nbytes}").ravel().tolist())
            if len(found) > most:
                return None
    return np.unique([np.frombuffer(frame) for frame in found], axis=0)


def encode(tracks: Sequence[Array], codebook: Array, sizes: Array | float = 1.0) -> list[Array]:
    """The nearest codeword to each frame, as one int32 sequence a track. `sizes` as in `fit_codebook`."""
    if (codebook[-2:] == codebook[-1]).all():  # rounding must not share a frame out among the repeats that fill it
        codebook = codebook[: np.flatnonzero(np.diff(codebook, axis=0).any(axis=1)).max(initial=-1) + 2]
    centre = np.median(codebook, axis=0)
    words = (codebook - centre) / sizes
    affine = np.column_stack([words / sizes, -0.5 * (words**2).sum(1)]).T.copy()
    chunk = 1 + (1 << 15) // len(codebook)  # so that the products stay in cache

    def nearest(index: int) -> Array:
        track = tracks[index]
        require_tracks(np.isfinite(track)[None], _NOT_FINITE, index)
        frames = np.ones((len(track), len(affine)))
        np.subtract(track, centre, out=frames[:, :-1])
        parts = [(frames[t : t + chunk] @ affine).argmax(1) for t in range(0, len(track), chunk)]
        return np.concatenate(parts, dtype=np.int32)

    return list(parallel_map(nearest, range(len(tracks))))
