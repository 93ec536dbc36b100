"""Mini-batch k-means (Sculley 2010), from k-means++ seeds (Arthur and Vassilvitskii 2007).

scikit-learn has it too, but importing that takes longer than fitting all the paper's codebooks here.
"""

import numpy as np

from .._runtime.threads import one_blas_thread, stop_if_abandoned
from .._types import Array

_BATCH = 2048
_STEPS = 44
_MEMORY = 0.9  # the weight of earlier batches, which were shared out by worse centres
_PATIENCE = 8  # steps after which a centre that has had no frame is moved
_DRAWS = 4  # candidates for each seed


def kmeans(frames: Array, count: int, rng: np.random.Generator) -> Array:
    """The (count, D) centres of (T, D) `frames`, which lie around 0."""
    frames = np.column_stack([frames, np.ones(len(frames))]).take(rng.permutation(len(frames)), axis=0)
    size, width = min(max(_BATCH, count), len(frames)), frames.shape[1]
    with one_blas_thread():  # or rounding would depend on the thread count
        centres, weight = _seeds(frames[: 3 * size], count, rng), np.zeros((count, 1))
        for step in range(1, _STEPS + 1):
            stop_if_abandoned()
            batch = frames.take(np.arange(step * size, (step + 1) * size) % len(frames), axis=0)
            codes = best_columns(batch, _closeness(centres))
            cells = codes[:, None] * width + np.arange(width)
            sums = np.bincount(cells.ravel(), batch.ravel(), count * width).reshape(count, width)
            weight = _MEMORY * weight + sums[:, -1:]
            centres += (sums[:, :-1] - sums[:, -1:] * centres) / np.maximum(weight, 1)
            if step % _PATIENCE == 0 and len(idle := np.flatnonzero(weight == 0)):
                misses = np.square(batch[:, :-1] - centres[codes]).sum(axis=1)
                centres[idle] = batch[misses.argsort()[-len(idle) :], :-1]
    return centres


def best_columns(frames: Array, weights: Array) -> Array:
    """For each row of `frames @ weights`, the int32 number of its largest column."""
    chunk = 16 + (1 << 15) // weights.shape[1]  # so that the products stay in cache
    parts = [(frames[t : t + chunk] @ weights).argmax(1) for t in range(0, len(frames), chunk)]
    return np.concatenate(parts, dtype=np.int32)


def _closeness(centres: Array) -> Array:
    """(D + 1, V): times a frame with a 1 appended, this gives (|frame|² − |frame − centre|²) / 2."""
    return np.vstack([centres.T, -0.5 * np.vecdot(centres, centres)])


def _seeds(frames: Array, count: int, rng: np.random.Generator) -> Array:
    """Frames drawn in proportion to their squared distance from those already drawn, the best of a few each time."""
    points, columns = frames[:, :-1], frames.T.copy()
    half = np.vecdot(points, points) / 2
    chosen, nearest = [0], (_closeness(points[:1]).T @ columns)[0]
    while len(chosen) < count:
        stop_if_abandoned()
        shares = np.maximum(half - nearest, 0).cumsum()
        draws = shares[:-1].searchsorted(shares[-1] * rng.random(_DRAWS), "right")
        trials = _closeness(points[draws]).T @ columns
        best = np.maximum(trials, nearest, out=trials).sum(axis=1).argmax()
        nearest = trials[best]
        chosen.append(draws[best])
    return points[chosen]
