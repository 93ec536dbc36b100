"""Gaussian mixtures, fitted by EM."""

from collections.abc import Sequence

from .._checks import require_tracks
from .._native import core
from .._parallel import thread_count
from .._types import Array
from ..densities import Mixtures
from .em import Convergence, Size, em_options
from .frames import FLOOR, moments, variance_floor


def fit_mixtures(
    tracks: Sequence[Array],
    scale: Array,
    diagonal: bool,
    n_components: Size = "bic",
    *,
    max_components: int = 8,
    max_iter: int = 100,
    tol: float = 1e-3,
    floor: float = FLOOR,
    seed: int = 0,
    init: Mixtures | None = None,
) -> tuple[Mixtures, Convergence]:
    """A mixture for each track; see `affetto.GMM`. `init`, with one mixture a track, sets the start and size."""
    if init is not None:
        require_tracks(init.weight > 0, "its starting mixture has a component of weight 0")
        n_components = init.sizes["L"]
    options = em_options(n_components, max_components, max_iter, tol, seed)
    mean, variance = moments(tracks, len(scale))
    least = variance_floor(variance[:, 0], scale, floor)
    start = None if init is None else init.arrays
    arrays, objective, converged = core.fit_mixtures(tracks, mean, least, diagonal, options, start, thread_count())
    size = (arrays[0] > 0).sum(1).max(initial=1)
    return Mixtures.unchecked(*(array[:, :size].copy() for array in arrays)), Convergence(objective, converged)
