"""A whole evaluation, from kernels to the report."""

import tempfile
from pathlib import Path

import numpy as np

from affetto.evaluation.api import evaluate
from affetto.evaluation.settings import PAPER_FRACTIONS, PROTOCOLS

from .learners import dense_problem


class Comparisons:
    params = PROTOCOLS
    param_names = ("protocol",)

    def setup(self, _):
        self.K, self.pairs = dense_problem(500, 3000)
        self.small = dense_problem(20, 190)

    def time_evaluate(self, protocol):
        evaluate({"model": self.K}, self.pairs, protocol=protocol)

    def peakmem_evaluate(self, protocol):
        self.time_evaluate(protocol)

    def time_learning_curves_on_twenty_tracks(self, protocol):
        evaluate({"model": self.small[0]}, self.small[1], protocol=protocol, fractions=PAPER_FRACTIONS)


class Ratings:
    def setup(self):
        self.K = dense_problem(500, 1)[0]
        self.values = self.K @ np.random.default_rng(0).normal(size=500)

    def time_evaluate(self):
        evaluate({"model": self.K}, self.values)


class Report:
    def setup(self):
        K, pairs = dense_problem(60, 600)
        self.result = evaluate({"a": K, "b": K**2}, pairs, fractions=PAPER_FRACTIONS, repetitions=2)

    def time_write(self):
        with tempfile.TemporaryDirectory() as folder:
            self.result.write_report(Path(folder) / "report.html")
