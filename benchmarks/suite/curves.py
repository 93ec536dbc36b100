"""Descriptors, the learners of curves, and the bundled curve model."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

import affetto
from affetto.datasets.synthetic import synthesize
from affetto.learners.ccrf import fit_ccrf, predict_ccrf
from affetto.learners.knn import neighbour_means
from affetto.learners.lag import fit_lagged
from affetto.learners.svr import solve_svr
from affetto.models.loading import load_curve_model


def signal(seconds=30):
    """Notes and drums over noise, which gives at least as many spectral peaks as recorded music."""
    y = synthesize(0.3, 0.5, seconds)
    return y + np.random.default_rng(0).normal(0, 0.003, len(y)).astype(np.float32)


def regression(rows=45_000, columns=240):
    """Standardised, correlated columns and a noisy target, as window statistics and their labels are."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 20)) @ rng.normal(0, 0.4, (20, columns))
    X /= X.std(axis=0)
    return X, X @ rng.normal(0, 0.012, columns) + rng.normal(0, 0.2, rows)


def noisy_curves(tracks=744, steps=61, inputs=6):
    """Slow targets, and base predictions with errors of level and of each step."""
    rng = np.random.default_rng(0)
    targets = np.cumsum(rng.normal(0, 0.01, (tracks, steps)), axis=1) + rng.normal(0, 0.25, (tracks, 1))
    errors = rng.normal(0, 0.1, (tracks, steps, inputs)) + rng.normal(0, 0.15, (tracks, 1, inputs))
    return list(targets[..., None] + errors), list(targets)


class Descriptors:
    params = (30, 300)
    param_names = ("seconds",)

    def setup(self, seconds):
        self.y = np.tile(signal(), seconds // 30)
        self.series = affetto.descriptors(self.y)

    def time_all(self, seconds):
        affetto.descriptors(self.y)

    def time_window_statistics(self, seconds):
        affetto.window_statistics(self.series, np.arange(0, seconds, 0.5), 8.0)


class Regressors:
    def setup(self):
        self.X, self.y = regression()

    def time_linear_svr(self):
        solve_svr(self.X, self.y, C=0.125, epsilon=0.1)

    def time_knn(self):
        neighbour_means(self.X, self.y[:, None], self.X[:300], [30])

    def time_lag(self):
        features, targets = np.split(self.X[:, :72].astype(np.float32), 750), np.split(self.y[:, None], 750)
        fit_lagged(features, [np.arange(60)] * 750, targets, np.arange(750) % 4, widths=[24, 72])


class Ccrf:
    def setup(self):
        self.predictions, self.targets = noisy_curves()
        self.weights = fit_ccrf(self.predictions, self.targets)
        self.long = np.concatenate(self.predictions)

    def time_fit(self):
        fit_ccrf(self.predictions, self.targets)

    def time_fit_with_similarity(self):
        fit_ccrf(self.predictions, self.targets, self.predictions)

    def time_predict_six_hours(self):
        predict_ccrf(self.long, self.weights)


class BundledCurve:
    params = (0.5, 20)
    param_names = ("minutes",)

    def setup_cache(self):
        y = signal()
        for minutes in self.params:
            soundfile.write(f"{minutes}.wav", np.tile(y, round(2 * minutes)), 22050)
        return Path.cwd()

    def time_curve(self, folder, minutes):
        load_curve_model(None).curve(folder / f"{minutes}.wav")

    def peakmem_curve(self, folder, minutes):
        load_curve_model(None).curve(folder / f"{minutes}.wav")

    def time_command(self, folder, minutes):
        subprocess.run(
            [sys.executable, "-m", "affetto", "curve", folder / f"{minutes}.wav"], check=True, capture_output=True
        )
