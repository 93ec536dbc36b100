"""Gram matrices: in memory, in tiles, shaped, and between comparisons."""

import tempfile
from pathlib import Path

import numpy as np

import affetto

from .inputs import FAMILIES, densities, distinct

COUNTS = {"var": 192, "gmm-full": 192, "gmm-diag": 640, "markov": 512, "hmm": 512, "hmm-diag": 512, "hmm-full": 192}


class Gram:
    params = (FAMILIES,)
    param_names = ("family",)

    def setup(self, family: str) -> None:
        self.batch = densities(family, COUNTS.get(family, 1024))

    def time_symmetric(self, family: str) -> None:
        affetto.log_gram(self.batch)

    def time_single_precision(self, family: str) -> None:
        affetto.log_gram(self.batch, precision="single")

    def time_one_row(self, family: str) -> None:
        affetto.log_gram(self.batch[0], self.batch)

    def time_check_batch(self, family: str) -> None:
        type(self.batch)(*self.batch.arrays)


class Queries:
    """One track against many, again and again."""

    params = ([family for family in FAMILIES if family != "hmm-full"],)
    param_names = ("family",)

    def setup(self, family: str) -> None:
        some = densities(family, 256, size=4 if family == "gmm-full" else None)
        self.batch, self.track = some[np.arange(10_000) % 256], some[0]
        self.kernel = affetto.PPK(n_landmarks=None, shaping=None).fit(self.batch[:1000])
        affetto.log_gram(self.track, self.batch)

    def time_row(self, family: str) -> None:
        affetto.log_gram(self.track, self.batch)

    def time_column(self, family: str) -> None:
        affetto.log_gram(self.batch, self.track)

    def time_neighbours(self, family: str) -> None:
        affetto.nearest_neighbours(self.track, self.batch)

    def time_transform(self, family: str) -> None:
        self.kernel.transform(self.track)

    def time_first_row(self, family: str) -> None:
        affetto.log_gram(self.track, self.batch[:])


class QueriesOnDisk:
    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        path, some = Path(self.folder.name, "tracks.npy"), densities("dar", 256)
        affetto.save_densities(path, some[np.arange(20_000) % 256])
        self.batch, self.track = affetto.load_densities(path), some[0]

    def teardown(self) -> None:
        del self.batch
        self.folder.cleanup()

    def time_row(self) -> None:
        affetto.log_gram(self.track, self.batch)

    def peakmem_row(self) -> None:
        affetto.log_gram(self.track, self.batch)


class Small:
    params = (("gaussian-diag", "gaussian-full", "dar", "gmm-diag", "markov", "hmm"), (8, 200), ("double", "single"))
    param_names = ("family", "tracks", "precision")

    def setup(self, family: str, count: int, precision: str) -> None:
        self.batch = densities(family, count, dimension=9)

    def time_gram(self, family: str, count: int, precision: str) -> None:
        affetto.log_gram(self.batch, precision=precision)


class Orders:
    """In registers, and past that."""

    params = ((1, 20), (2, 7, 16, 30))
    param_names = ("dimension", "order")

    def setup(self, dimension: int, order: int) -> None:
        self.batch = densities("dar", 640, dimension, order)

    def time_gram(self, dimension: int, order: int) -> None:
        affetto.log_gram(self.batch)


class LongSequences:
    params = (("markov", "hmm", "hmm-diag"), (10, 100, 3000))
    param_names = ("family", "steps")

    def setup(self, family: str, steps: int) -> None:
        self.batch = densities(family, 48)

    def time_gram(self, family: str, steps: int) -> None:
        affetto.log_gram(self.batch, steps=steps)


class UnderflowingPaths:
    """Left-to-right chains with far-apart states, whose paths are summed by their logarithms."""

    def setup(self) -> None:
        start, transition, mean, variance = densities("hmm-diag", 128).arrays
        start, onward = np.eye(start.shape[1])[np.zeros(len(start), int)], np.triu(transition)
        onward /= onward.sum(axis=2, keepdims=True)
        self.batch = affetto.GaussianHiddenMarkovModels(start, onward, 100 * mean, variance)

    def time_gram(self) -> None:
        affetto.log_gram(self.batch)


class Large:
    params = ((300, 3000),)
    param_names = ("tracks",)

    def setup(self, count: int) -> None:
        self.batch = densities("dar", count)
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "out.npy")

    def teardown(self, count: int) -> None:
        self.folder.cleanup()

    def time_gram_to_disk(self, count: int) -> None:
        affetto.log_gram(self.batch, out=self.path)

    def peakmem_gram_to_disk(self, count: int) -> None:
        affetto.log_gram(self.batch, out=self.path)

    def time_neighbours(self, count: int) -> None:
        affetto.nearest_neighbours(self.batch)

    def time_shaped_kernel(self, count: int) -> None:
        affetto.PPK().fit_transform(self.batch[: count // 2])

    def time_nystrom_form(self, count: int) -> None:
        affetto.PPK(n_landmarks=256).fit_transform(self.batch)

    def time_join_save_and_load(self, count: int) -> None:
        affetto.save_densities(self.path, affetto.concatenate([self.batch] * 10))
        affetto.load_densities(self.path)


class LargeCodebooks:
    params = ((64, 128),)
    param_names = ("codewords",)

    def setup(self, codewords: int) -> None:
        self.batch = densities("markov", 192, size=codewords)

    def time_gram(self, codewords: int) -> None:
        affetto.log_gram(self.batch)

    def time_one_pair(self, codewords: int) -> None:
        affetto.log_gram(self.batch[0], self.batch[1])

    def time_one_row(self, codewords: int) -> None:
        affetto.log_gram(self.batch[0], self.batch)


class ApproximateNeighbours:
    params = (("gaussian-diag", "dar"),)
    param_names = ("family",)

    def setup(self, family: str) -> None:
        self.batch = distinct(densities(family, 256), 20_000)

    def time_neighbours(self, family: str) -> None:
        affetto.nearest_neighbours(self.batch, exact=False)

    def peakmem_neighbours(self, family: str) -> None:
        affetto.nearest_neighbours(self.batch, exact=False)


class Pairwise:
    params = ((775, 7752),)
    param_names = ("comparisons",)

    def setup(self, count: int) -> None:
        rng = np.random.default_rng(0)
        self.K, self.pairs = rng.random((1240, 1240)), rng.integers(1240, size=(count, 2))

    def time_pairwise_kernel(self, count: int) -> None:
        affetto.pairwise_kernel(self.K, self.pairs)

    def peakmem_pairwise_kernel(self, count: int) -> None:
        affetto.pairwise_kernel(self.K, self.pairs)
