"""Each kernel's share of the processor's peak arithmetic, for docs/speed.md.

python -m benchmarks.peak
"""

from functools import partial

import numpy as np

import affetto
from affetto._runtime.threads import parallel_map, thread_count
from affetto._types import Array
from affetto.densities import Batch

from .races.harness import seconds
from .suite.inputs import SIZES, densities, distinct

D, STEPS, HMM_CODEWORDS = 20, 10, 16


def cholesky(size: int) -> float:
    """Of a matrix with the mean difference as a last row."""
    return size * (size + 1) * (size + 5) / 6


def toeplitz(size: int) -> float:
    """Of the blocks for the even and the odd sequences, of which only the even has a last row."""
    odd = size // 2
    return cholesky(size - odd) + cholesky(odd) - odd * (odd + 1) / 2


# Tracks, and the multiplications that a pair needs. Divisions, roots, logarithms and exponentials are not counted.
JOBS = {
    "gaussian-diag": (2048, 4 * D),
    "gaussian-full": (2048, cholesky(D)),
    "dar": (2048, D * toeplitz(SIZES["dar"] + 1)),
    "var": (512, cholesky(D * (SIZES["var"] + 1))),
    "gmm-diag": (1536, SIZES["gmm-diag"] ** 2 * 4 * D),
    "gmm-full": (384, SIZES["gmm-full"] ** 2 * cholesky(D)),
    "vq": (2048, SIZES["vq"]),
    "markov": (1024, SIZES["markov"] ** 2 * (STEPS + 1)),
    "hmm": (1024, SIZES["hmm"] ** 2 * (HMM_CODEWORDS + STEPS * (2 * SIZES["hmm"] + 1))),
}


def peak(dtype: type, size: int = 1536) -> float:
    """Multiplications a second, in a large BLAS matrix product on every core."""
    matrices = np.random.default_rng(0).random((thread_count(), size, size)).astype(dtype)
    best = min(seconds(lambda: list(parallel_map(lambda matrix: matrix @ matrix, matrices))) for _ in range(5))
    return len(matrices) * size**3 / best


def gram_times(tracks: Batch) -> Array:
    """The best time of the Gram matrix in double and in single precision, from alternating runs."""
    grams = [partial(affetto.log_gram, tracks, steps=STEPS, precision=name) for name in ("double", "single")]
    return np.min([[seconds(gram) for gram in grams] for _ in range(15)], axis=0)


def main() -> None:
    peaks, times = np.zeros(2), {}
    for family, (count, _) in JOBS.items():
        peaks = np.maximum(peaks, [peak(np.float64), peak(np.float32)])  # one slow spell would flatter every kernel
        times[family] = gram_times(distinct(densities(family, count, D), count))
    print("GFLOP/s in double and in single precision: {:.0f} and {:.0f}".format(*2 * peaks / 1e9))
    print("| Family | Tracks | Double | Of peak | Single | Of peak | Gain |\n|---|--:|--:|--:|--:|--:|--:|")
    for family, (count, multiplications) in JOBS.items():
        both = times[family]
        shares = multiplications * count * (count + 1) / 2 / both / peaks
        cells = " | ".join(f"{1000 * time:.3g} ms | {share:.0%}" for time, share in zip(both, shares, strict=True))
        print(f"| `{family}` | {count} | {cells} | {both[0] / both[1]:.2f}× |")


if __name__ == "__main__":
    main()
