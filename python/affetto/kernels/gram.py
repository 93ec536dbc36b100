"""The logarithm of the probability product kernel between batches of densities."""

from functools import partial

from .._parallel import thread_count
from .._resources import require_memory
from .._types import Array, Progress, no_progress
from ..densities.batch import Batch, aligned
from .records import Settings, native_kernel, prepare


def log_gram(
    a: Batch,
    b: Batch | None = None,
    *,
    q: float = 0.5,
    steps: int = 10,
    normalize: bool = True,
    progress: Progress = no_progress,
) -> Array:
    """log ∫ (p p')^q between each density of `a` and each of `b`, or of `a` again."""
    settings = Settings(q, steps, normalize)
    batches = aligned([a] if b is None else [a, b])
    require_memory(8 * len(a) * len(batches[-1]), "the Gram matrix", "pass out='gram.npy'")
    kernel = native_kernel(batches, settings)
    sides = [prepare(batch, kernel, settings) for batch in batches]
    return kernel.gram(*sides[0], *sides[-1], thread_count(), partial(progress, "kernel"))
