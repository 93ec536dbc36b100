"""Fitting each representation to tracks as long as 30 s of MFCCs."""

import numpy as np

import affetto

from .inputs import frames

ESTIMATORS = {
    "mean": lambda: affetto.Mean(),
    "gaussian-diag": lambda: affetto.Gaussian("diag"),
    "gaussian-full": lambda: affetto.Gaussian("full"),
    "dar:10": lambda: affetto.DAR(10),
    "var:4": lambda: affetto.VAR(4),
    "gmm-diag:8": lambda: affetto.GMM(8, "diag", max_iter=10, tol=0),
    "gmm-full:8": lambda: affetto.GMM(8, "full", max_iter=10, tol=0),
    "gmm-diag:bic": lambda: affetto.GMM("bic", "diag"),
    "gmm-full:bic": lambda: affetto.GMM("bic", "full"),
    "vq:1024": lambda: affetto.VQ(1024),
    "markov:32": lambda: affetto.Markov(32),
    "hmm:16, 8 states": lambda: affetto.HMM(16, 8, max_iter=10, tol=0),
    "hmm:16, bic": lambda: affetto.HMM(16),
}


class Transform:
    params = (tuple(ESTIMATORS),)
    param_names = ("representation",)

    def setup(self, name: str) -> None:
        self.tracks = frames(16)
        self.estimator = ESTIMATORS[name]().fit(self.tracks[:1])

    def time_transform(self, name: str) -> None:
        self.estimator.transform(self.tracks)


class TransformWithGaps(Transform):
    """A tenth of the values are missing at random."""

    def setup(self, name: str) -> None:
        super().setup(name)
        rng = np.random.default_rng(0)
        self.tracks = [np.where(rng.random(track.shape) < 0.1, np.nan, track) for track in self.tracks[:2]]


class Multiscale:
    """Raw series to features. Beyond the landmarks the cost is linear."""

    params = (("100 × 200", "100 × 1300 × 20", "100000 × 200"),)
    param_names = ("shape",)
    number, repeat, rounds, warmup_time, timeout = 1, (1, 5, 3.0), 1, 0, 300

    def setup(self, shape: str) -> None:
        if not hasattr(affetto, "MultiscalePPK"):
            raise NotImplementedError
        self.series = np.random.default_rng(0).standard_normal([int(size) for size in shape.split(" × ")])

    def time_features(self, shape: str) -> None:
        affetto.MultiscalePPK().fit_transform(self.series)

    def peakmem_features(self, shape: str) -> None:
        self.time_features(shape)


class Codebook:
    params = ((16, 256, 1024),)
    param_names = ("codewords",)

    def setup(self, size: int) -> None:
        self.tracks = frames(64)

    def time_fit(self, size: int) -> None:
        affetto.VQ(size).fit(self.tracks)
