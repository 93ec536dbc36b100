"""From a log Gram matrix to a kernel that can be learned on.

The raw kernel of a large model is almost the identity on real music. With δ = −log k, normalised, the shaped
kernel is exp(−sqrt(δ / median δ)). That is not quite positive semi-definite, so its negative spectrum goes.
"""

import numpy as np

from .._types import Array


def distance_scale(log_gram: Array) -> float:
    """The median of δ over the distinct pairs of a square log Gram where it is finite and not zero, or 1."""
    distance = -log_gram[np.tri(len(log_gram), k=-1, dtype=bool)]
    distance = distance[np.isfinite(distance) & (distance > 1e-12)]  # less is a duplicate's rounding error
    return float(np.median(distance)) if distance.size else 1.0


def shape(log_gram: Array, scale: float, power: float = 0.5) -> Array:
    """exp(−(δ / scale)^power), with δ clamped at 0. A power and a scale of 1 give the raw kernel."""
    kernel = log_gram * (-1 / scale)
    np.maximum(kernel, 0, out=kernel)
    kernel **= power
    return np.exp(np.negative(kernel, out=kernel), out=kernel)


def positive_spectrum(kernel: Array) -> tuple[Array, Array]:
    """The clearly positive eigenvalues of a symmetric matrix, (R,), largest first, and their vectors, (N, R)."""
    values, vectors = np.linalg.eigh(kernel)
    kept = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]
