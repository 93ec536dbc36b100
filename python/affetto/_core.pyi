"""The interface of each `_core_<instruction set>` module. Record layouts are in cpp/include/affetto/kernels."""

from collections.abc import Callable, Sequence

from ._types import Array

openmp: bool

_Tracks = tuple[Array, Array, Array | None]  # records, offsets, margins

class _Kernel:
    def gram(
        self, a: _Tracks, b: _Tracks, ceiling: float, threads: int, progress: Callable[[int, int], None] | None
    ) -> Array: ...
    def diagonal(self, records: Array, threads: int, progress: Callable[[int, int], None] | None) -> Array: ...

class DiagonalGaussian(_Kernel):
    def __init__(self, dimension: int, q: float, run: int, /) -> None: ...

class FullGaussian(_Kernel):
    def __init__(self, dimension: int, order: int, q: float, run: int, /) -> None: ...

class DiagonalAutoregression(_Kernel):
    def __init__(self, dimension: int, order: int, q: float, run: int, /) -> None: ...

class DiagonalMixture(_Kernel):
    def __init__(self, capacity: int, dimension: int, q: float, run: int, /) -> None: ...

class FullMixture(_Kernel):
    def __init__(self, capacity: int, dimension: int, order: int, q: float, run: int, /) -> None: ...

class Histogram(_Kernel):
    def __init__(self, symbols: int, /) -> None: ...

class MarkovChain(_Kernel):
    def __init__(self, symbols: int, steps: int, /) -> None: ...

class LargeMarkovChain(MarkovChain): ...

class HiddenMarkovModel(_Kernel):
    def __init__(self, capacity: int, symbols: int, steps: int, /) -> None: ...

class EmOptions:
    def __init__(self, smallest: int, largest: int, max_iterations: int, tolerance: float, seed: int, /) -> None: ...

_Fitted = tuple[list[Array], list[list[float]], Array]  # parameters, objectives, converged

def band_energy(samples: Array, taper: Array, hop: int, bank: Array, /) -> Array: ...
def pairwise_kernel(k: Array, pairs: Array, others: Array, threads: int) -> Array: ...
def autocovariances(
    tracks: Sequence[Array], dimension: int, order: int, diagonal: bool, threads: int, /
) -> tuple[Array, Array]: ...
def fit_mixtures(
    tracks: Sequence[Array],
    centre: Array,
    floor: Array,
    diagonal: bool,
    options: EmOptions,
    start: Sequence[Array] | None,
    threads: int,
    /,
) -> _Fitted: ...
def fit_hmms(
    tracks: Sequence[Array],
    symbols: int,
    smoothing: float,
    options: EmOptions,
    start: Sequence[Array] | None,
    threads: int,
    /,
) -> _Fitted: ...
