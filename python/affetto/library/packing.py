"""A track's densities in a few kilobytes."""

import numpy as np

from .._types import Array
from ..densities import Autoregressions, Batch, Gaussians
from ..models.views.front_end import FrontEnd, TrackDensities
from ..models.views.specs import View

_MOST_BYTES = 15_600  # which leaves the catalogue of one model under 18 KB a track


def pack(track: TrackDensities) -> bytes | None:
    """One track's densities, exactly; or None if they do not fit, or are not all means and autoregressions.

    The bytes of a number, the number of windows and the width of each view come first, and then the views' arrays.
    """
    if any(view.family not in ("mean", "dar", "var") for view in track.densities):
        return None
    arrays: list[Array] = []
    for view, batch in track.densities.items():
        arrays += batch.arrays[:1] if view.family == "mean" else batch.arrays
    numbers = np.concatenate(arrays, axis=None)
    precision = 4 if np.array_equal(numbers.astype(np.float32), numbers) else 8
    sizes = [precision, track.counts[0], *(batch.sizes["D"] for batch in track.densities.values())]
    data = np.array(sizes, "<u2").tobytes() + numbers.astype(f"<f{precision}").tobytes()
    return data if len(data) <= _MOST_BYTES else None


def unpack(data: bytes, front_end: FrontEnd) -> TrackDensities:
    """The densities that `pack` was given."""
    rest = memoryview(data)

    def take(dtype: str, *shape: int) -> np.ndarray:
        nonlocal rest
        array = np.frombuffer(rest, dtype, int(np.prod(shape)))
        rest = rest[array.nbytes :]
        return array.reshape(shape).astype(float)

    precision, windows, *widths = map(int, take("<u2", 2 + len(front_end.views)))
    dtype = f"<f{precision}"
    densities: dict[View, Batch] = {}
    for view, width in zip(front_end.views, widths, strict=True):
        mean = take(dtype, windows, width)
        if view.family == "mean":
            densities[view] = Gaussians.unchecked(mean, np.ones(mean.shape))
        else:
            lag = (width,) if view.family == "dar" else (width, width)
            densities[view] = Autoregressions.unchecked(mean, take(dtype, windows, (view.size or 0) + 1, *lag))
    return TrackDensities(densities, np.array([windows]))
