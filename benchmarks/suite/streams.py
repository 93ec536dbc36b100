"""Feature streams of one window, and the learners that sit on them."""

import numpy as np

import affetto
from affetto.audio.decode import RATE
from affetto.audio.streams import STREAMS, extract
from affetto.learners.ratings import fit_ratings
from affetto.learners.weights import kernel_weights


class Streams:
    params = ("default", *STREAMS)
    param_names = ("stream",)

    def setup(self, stream):
        self.window = np.random.default_rng(0).normal(0, 0.1, 10 * RATE).astype(np.float32)
        bundled = {name for view in affetto.load_model().front_end.views for name in view.streams}
        self.names = bundled if stream == "default" else {stream}
        extract(self.window, self.names)

    def time_extract(self, stream):
        extract(self.window, self.names)


class Ratings:
    def setup(self):
        rng = np.random.default_rng(0)
        self.features = rng.standard_normal((100_000, 1024), np.float32)
        self.values = self.features[:, 0] + rng.normal(size=100_000)

    def time_fit(self):
        fit_ratings(self.features, self.values)

    def peakmem_fit(self):
        fit_ratings(self.features, self.values)


class KernelWeights:
    def setup(self):
        rng = np.random.default_rng(0)
        points = rng.normal(size=(15, 1500))
        self.kernels = [np.exp(-np.abs(x[:, None] - x)) for x in points]
        self.values = np.sin(points[:3]).sum(axis=0) + rng.normal(size=1500)
        pairs = rng.integers(1500, size=(8000, 2))
        self.pairs = np.take_along_axis(pairs, np.argsort(-self.values[pairs]), axis=1)

    def time_ratings(self):
        kernel_weights(self.kernels, values=self.values)

    def time_comparisons(self):
        kernel_weights(self.kernels, pairs=self.pairs)
