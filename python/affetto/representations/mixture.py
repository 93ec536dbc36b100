"""Gaussian mixtures, fitted by EM."""

from collections.abc import Sequence

import numpy as np

from .._checks import require_tracks
from .._runtime.native import core
from .._runtime.threads import thread_count
from .._types import Array
from ..densities import Mixtures
from .em import DEFAULT_EM, Convergence, EmSettings, Size
from .frames import FLOOR, lagged_moments, variance_floor


def fit_mixtures(
    tracks: Sequence[Array],
    scale: Array,
    diagonal: bool,
    n_components: Size = "bic",
    em: EmSettings = DEFAULT_EM,
    *,
    floor: float = FLOOR,
    init: Mixtures | None = None,
    sizes: Array | None = None,
) -> tuple[Mixtures, Convergence]:
    """Fit a mixture to each track; see `affetto.GMM`.

    EM starts from each track's mixture in `init`, if that is given. Otherwise it starts from k-means++, whose
    distances divide each column by its entry in `sizes`.
    """
    if init is not None:
        require_tracks(init.weight > 0, "its starting mixture has a component of weight 0")
        n_components = init.sizes["L"]
    if init is not None or sizes is None or (sizes == 1).all():
        sizes = np.ones(len(scale))
    else:
        tracks, scale = [track / sizes.astype(track.dtype) for track in tracks], scale / sizes**2
    options = em.checked(n_components)
    mean, variance = lagged_moments(tracks, len(scale))
    least = variance_floor(variance[:, 0], scale, floor)
    tracks = [_without_empty_frames(track) for track in tracks]
    start = None if init is None else init.arrays
    arrays, objective, converged = core.fit_mixtures(tracks, mean, least, diagonal, options, start, thread_count())
    size = (arrays[0] > 0).sum(1).max(initial=1)
    weight, mean, covariance = (array[:, :size] for array in arrays)
    covariance = covariance * (sizes**2 if diagonal else np.outer(sizes, sizes))
    volume = float(np.log(sizes).sum())
    objective = [[value - volume for value in values] for values in objective]
    return Mixtures.unchecked(weight.copy(), mean * sizes, covariance, fresh=True), Convergence(objective, converged)


def _without_empty_frames(track: Array) -> Array:
    """`track` without the frames whose values are all missing. If its first column is whole, no other is read."""
    return track[~np.isnan(track).all(axis=1)] if np.isnan(track[:, 0]).any() else track
