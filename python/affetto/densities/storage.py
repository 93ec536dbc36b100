"""Batches on disk, where they can be memory-mapped, and inside model files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._runtime.resources import require_disk
from .._types import StrPath
from ..files.atomic import replacing
from .batch import Batch
from .continuous import Autoregressions, GaussianHiddenMarkovModels, Gaussians, Mixtures
from .discrete import HiddenMarkovModels, Histograms, MarkovChains

_FAMILIES: dict[tuple[str, ...], type[Batch]] = {
    tuple(family.axes): family
    for family in (
        Gaussians,
        Mixtures,
        Autoregressions,
        Histograms,
        MarkovChains,
        HiddenMarkovModels,
        GaussianHiddenMarkovModels,
    )
}


def batch_from_content(arrays: Mapping[str, Any]) -> Batch:
    """Make a batch from its named arrays. The names tell the family, and only the shapes are checked."""
    family = _FAMILIES.get(tuple(arrays))
    if family is None:
        raise ValueError(f"no family of densities has the arrays {list(arrays)}")
    batch = family.unchecked(*(np.asarray(array, float) for array in arrays.values()))
    batch.check_shapes()
    return batch


def save_densities(path: StrPath, batch: Batch) -> None:
    """Write a batch to a .npy file, with a record for each density and a field for each of the batch's arrays.

    Examples
    --------
    >>> affetto.save_densities("tracks.npy", tracks)
    """
    layout = np.dtype([(name, "<f8", array.shape[1:]) for name, array in zip(batch.axes, batch.arrays, strict=True)])
    require_disk(batch.nbytes, path, "free some space or choose another disk")
    chunk = 1 + (1 << 24) // layout.itemsize
    with replacing(path) as file:
        header = {"descr": layout.descr, "fortran_order": False, "shape": batch.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, len(batch), chunk):
            part = batch[first : first + chunk]
            file.write(np.rec.fromarrays(part.arrays, dtype=layout).tobytes())


def load_densities(path: StrPath) -> Batch:
    """Open a file that `save_densities` wrote. It is memory-mapped, so a density is read only when it is used.

    Examples
    --------
    >>> affetto.save_densities("tracks.npy", tracks)
    >>> affetto.load_densities("tracks.npy")
    Autoregressions(mean=(6, 3), autocovariance=(6, 3, 3))
    """
    try:
        records = np.lib.format.open_memmap(path, mode="r")
        return batch_from_content({name: records[name] for name in records.dtype.names or ()})
    except (ValueError, OSError) as error:
        if getattr(error, "filename", None):  # an error that names the file comes from opening it, not from damage
            raise
        raise ValueError(f"{path}: not a file of densities, or a damaged one ({error})") from None
