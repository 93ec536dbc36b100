"""The logarithm of the probability product kernel between batches of densities."""

import os

import numpy as np
from numpy.typing import DTypeLike

from .._runtime import Runtime
from .._runtime.resources import require_memory
from .._types import Array, Client, Progress, StrPath, no_progress
from ..densities.batch import Batch, aligned, comparable
from .gram_file import write_gram
from .queries import best_tiling
from .settings import KernelSettings, Precision
from .tiles import Tiling


def log_gram(
    a: Batch,
    b: Batch | None = None,
    *,
    q: float = 0.5,
    steps: int = 10,
    normalize: bool = True,
    out: Array | StrPath | None = None,
    dtype: DTypeLike | None = None,
    precision: Precision = "double",
    client: Client | None = None,
    progress: Progress = no_progress,
) -> Array:
    """Compute the logarithm of the kernel k(p, p') = ∫ (p p')^q between every two densities.

    Parameters
    ----------
    a, b
        Batches of one family over the same space. Without `b`, `a` is compared with itself.
    q
        Any power above 0: 1/2 is the Bhattacharyya kernel, and 1 the expected likelihood.
    steps
        How many transitions Markov chains and HMMs are compared over.
    normalize
        Divide by sqrt(k(p, p) k(p', p')), so that equal densities give 0 and no value is above that.
    out
        An array to fill, or the path of a .npy file, which need not fit in memory. If writing the file is
        interrupted, the same call resumes it.
    dtype
        How the result is stored: float64 (the default) or float32.
    precision
        Of the arithmetic. "single" is faster, and within 1e-3 · (1 + |log k|) of "double", with k normalised.
    client
        A Dask client whose workers compute the matrix.

    Returns
    -------
    ndarray of shape (len(a), len(b))
        It is −inf where two densities do not overlap at all, and is memory-mapped if `out` is a path.

    Examples
    --------
    >>> two = affetto.Gaussians(mean=[[0.0], [2.0]], covariance=[[1.0], [1.0]])
    >>> print(f"{affetto.log_gram(two)[0, 1]:.3f}")
    -0.500
    """
    settings, runtime = KernelSettings(q, steps, normalize, precision), Runtime(client, progress)
    batches = comparable([a] if b is None else [a, b])
    shape = len(a), len(batches[-1])
    dtype = np.dtype(getattr(out, "dtype", np.float64) if dtype is None else dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"a Gram matrix is float32 or float64, not {dtype}")
    if isinstance(out, str | os.PathLike):
        return write_gram(out, Tiling(aligned(batches), settings, runtime), dtype)
    if out is None:
        require_memory(
            dtype.itemsize * shape[0] * shape[1],
            f"a {shape[0]:,} × {shape[1]:,} Gram matrix",
            "write it to a .npy file with out=, or keep only each track's nearest neighbours",
        )
        if dtype == np.float64:
            return best_tiling(batches, settings, runtime).whole()
        out = np.empty(shape, dtype)
    elif not (isinstance(out, np.ndarray) and (out.shape, out.dtype) == (shape, dtype) and out.flags.writeable):
        raise ValueError(f"out must be a path, or a writable {dtype} array of shape {shape}")
    elif any(np.may_share_memory(out, array) for batch in batches for array in batch.arrays):
        raise ValueError("out holds the tracks' own arrays, which it would overwrite")
    return best_tiling(batches, settings, runtime).fill(out)
