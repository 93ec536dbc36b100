"""Vector quantisation: learning a codebook, and turning frames into codewords."""

from collections.abc import Sequence

import numpy as np

from .._checks import whole_number
from .._runtime.threads import parallel_map
from .._types import Array
from .frames import require_squarable, require_values
from .kmeans import best_columns, kmeans

MAX_CODEWORDS = 16_384
SAMPLE_FRAMES = 100_000
MISSING = -1
"""The code of a frame whose values are all missing."""

_BLOCK = 2048  # frames that are searched for new symbols at a time, and that give the median


def fit_codebook(tracks: Sequence[Array], n_codewords: int, seed: int = 0, sizes: Array | float = 1.0) -> Array:
    """The centres, (V, D), of mini-batch k-means on at most `SAMPLE_FRAMES` frames, shared out among the tracks.

    Distances are measured with each column divided by its entry in `sizes`. If there are no more distinct frames than
    codewords, they are the codewords, in order, and the last is repeated to fill the codebook.
    """
    n_codewords = whole_number(n_codewords, "n_codewords", most=MAX_CODEWORDS)
    tracks = _whole_frames(tracks)
    lengths = np.array([len(track) for track in tracks], int)
    if lengths.sum() < n_codewords:
        raise ValueError(f"{n_codewords} codewords need at least as many frames, but the tracks have {lengths.sum()}")
    symbols = _distinct_frames(tracks, n_codewords)
    if symbols is not None:
        require_squarable(np.abs(symbols).max(axis=0))
        return np.pad(symbols, [(0, n_codewords - len(symbols)), (0, 0)], mode="edge")
    ends, rng = lengths.cumsum(), np.random.default_rng(seed)
    chosen = np.sort(rng.choice(ends[-1], min(ends[-1], SAMPLE_FRAMES), replace=False))
    parts = zip(tracks, np.split(chosen, chosen.searchsorted(ends[:-1])), ends - lengths, strict=True)
    sample = np.concatenate([track[rows - first] for track, rows, first in parts], dtype=float)
    require_squarable(np.abs(sample).max(axis=0))
    centre = np.median(sample[:: 1 + len(sample) // _BLOCK], axis=0)  # k-means loses the distances under a large offset
    return kmeans((sample - centre) / sizes, n_codewords, rng) * sizes + centre


def _whole_frames(tracks: Sequence[Array]) -> Sequence[Array]:
    """Each track's frames that have no missing value.

    With many columns those may be rare. If they are under a quarter of the frames with any value, the others are
    kept too, with the nearest earlier value of its column in each gap.
    """
    gapped = [index for index, track in enumerate(tracks) if not np.isfinite(track).all()]
    whole, partial = list(tracks), {}
    for index in gapped:
        require_values(tracks[index], index)
        missing = np.isnan(tracks[index])
        whole[index], partial[index] = tracks[index][~missing.any(axis=1)], tracks[index][~missing.all(axis=1)]
    if 4 * sum(map(len, whole)) < sum(len(partial.get(index, track)) for index, track in enumerate(tracks)):
        for index, track in partial.items():
            present = ~np.isnan(track)
            rows = np.where(present, np.arange(len(track))[:, None], present.argmax(axis=0))
            whole[index] = np.take_along_axis(track, np.maximum.accumulate(rows), axis=0)
    return whole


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
    """The nearest codeword to each frame, as one int32 sequence a track. `sizes` as in `fit_codebook`.

    Distances are over the values that a frame has. If it has none, its code is `MISSING`.
    """
    if (codebook[-2:] == codebook[-1]).all():  # rounding must not share a frame out among the repeats that fill it
        codebook = codebook[: np.flatnonzero(np.diff(codebook, axis=0).any(axis=1)).max(initial=-1) + 2]
    centre = np.median(codebook, axis=0)
    words = (codebook - centre) / sizes
    affine = np.column_stack([words / sizes, -0.5 * (words**2).sum(1)]).T.copy()

    def nearest(index: int) -> Array:
        track = tracks[index]
        if np.isfinite(track).all():
            frames = np.ones((len(track), len(affine)))
            np.subtract(track, centre, out=frames[:, :-1])
            return best_columns(frames, affine)
        require_values(track, index)
        present = ~np.isnan(track)
        frames = np.hstack([np.where(present, track - centre, 0), present])
        codes = best_columns(frames, np.vstack([affine[:-1], -0.5 * words.T**2]))
        codes[~present.any(axis=1)] = MISSING
        return codes

    return list(parallel_map(nearest, range(len(tracks))))
