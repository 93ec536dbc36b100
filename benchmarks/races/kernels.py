"""Gram matrices against the best NumPy and numba code. Affetto's time includes its preparation; theirs does not."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import affetto
from affetto._runtime.threads import parallel_map
from affetto._types import Array
from affetto.densities import Batch

from ..suite.inputs import SIZES, densities
from . import kernel_baselines as baselines
from .harness import Race, seconds

STEPS = 10
Row = Callable[[int], Array]


def rivals(family: str, batch: Batch) -> dict[str, Row]:
    if family in ("gaussian-full", "dar", "var"):
        if family == "gaussian-full":
            mean, covariance = (array[:, None] for array in batch.arrays)
        elif family == "dar":
            mean, covariance = batch.mean[..., None].repeat(batch.order + 1, 2), batch.stacked_covariance
        else:
            mean, covariance = np.tile(batch.mean, batch.order + 1)[:, None], batch.stacked_covariance[:, None]
        return {
            "numba": baselines.gaussians_numba(mean, covariance),
            "NumPy": baselines.gaussians_numpy(mean, covariance),
        }
    make = {
        "gmm-diag": baselines.diagonal_mixtures,
        "gmm-full": baselines.full_mixtures,
        "markov": partial(baselines.markov_chains, steps=STEPS),
        "hmm": partial(baselines.hidden_markov_models, steps=STEPS),
        "hmm-diag": partial(baselines.gaussian_hmms, steps=STEPS),
        "hmm-full": partial(baselines.gaussian_hmms, steps=STEPS),
    }[family]
    return {"numba": make(*(array.copy() for array in batch.arrays))}


def gram_race(family: str, count: int, target: float, dimension: int = 20, size: int | None = None) -> Race:
    batch = densities(family, count, dimension, size)
    ours = partial(affetto.log_gram, batch, steps=STEPS, normalize=False)
    rows = rivals(family, batch)
    for row in rows.values():
        np.testing.assert_allclose(row(0), ours()[0], rtol=0, atol=1e-8)
    name = min(rows, key=lambda name: seconds(lambda: [rows[name](0) for _ in range(3)]))
    size = size or SIZES.get(family)
    shape = (f":{size}" if size else "") + ("" if family in ("markov", "hmm") else f", D = {dimension}")
    return Race(
        f"Gram of {count} × {family}{shape}", ours, name, lambda: list(parallel_map(rows[name], range(count))), target
    )


def race_gram() -> Iterator[Race]:
    yield gram_race("gaussian-full", 1024, 5)
    yield gram_race("dar", 640, 12)
    yield gram_race("var", 256, 4)
    yield gram_race("gmm-diag", 768, 3.5)
    yield gram_race("gmm-full", 192, 4.5)
    yield gram_race("markov", 768, 3.3)
    yield gram_race("hmm", 768, 3)
    yield gram_race("hmm-diag", 768, 2)
    yield gram_race("hmm-full", 192, 5)


def race_shapes() -> Iterator[Race]:
    for family, count, dimension, size in [
        *(("gaussian-full", 1024, 2, None), ("gaussian-full", 256, 64, None)),
        *(("dar", 640, 2, 1), ("dar", 256, 12, 20), ("var", 640, 2, 1), ("var", 128, 64, 3)),
        *(("gmm-diag", 768, 2, 2), ("gmm-diag", 128, 64, 16), ("gmm-full", 192, 5, 3)),
        *(("markov", 768, 0, 8), ("markov", 384, 0, 64), ("markov", 256, 0, 128)),
        *(("hmm", 768, 0, 2), ("hmm", 128, 0, 32)),
    ]:
        yield gram_race(family, count, 2, dimension, size)


def race_histograms() -> Iterator[Race]:
    for size in (256, 1024):
        batch = densities("vq", 3000, size=size)
        root = np.sqrt(batch.probability)
        ours = partial(affetto.log_gram, batch, normalize=False)
        yield Race(f"Gram of 3000 × vq:{size}", ours, "BLAS, then log", lambda r=root: np.log(r @ r.T), 0.9)


def race_pairwise() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    K, pairs = rng.random((1240, 1240)), rng.integers(1240, size=(7752, 2))

    def indexing() -> Array:
        rows = K[pairs[:, 0]] - K[pairs[:, 1]]
        return rows.take(pairs[:, 0], axis=1) - rows.take(pairs[:, 1], axis=1)

    yield Race("pairwise_kernel, M = 7752", partial(affetto.pairwise_kernel, K, pairs), "NumPy indexing", indexing, 4)
