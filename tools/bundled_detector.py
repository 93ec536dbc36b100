"""How the bundled model learns what is not music."""

from collections.abc import Sequence

import numpy as np
from sklearn.neural_network import MLPClassifier

from affetto._runtime.threads import parallel_map
from affetto._types import Array
from affetto.models.scores.detector import Detector
from affetto.models.views.front_end import FrontEnd

from .sounds.examples import Example

UNITS = 256
EPOCHS = 30
DROPPED = 0.3
"""The share of the summaries that each pass hides, so that the network relies on no few of them."""

CAUTION = 0.9
"""Added to the log odds of music: to lose a song from a playlist is worse than to let a noise in."""


def summaries(front_end: FrontEnd, examples: Sequence[Example]) -> Array:
    """(examples, F)."""

    def describe(example: Example) -> Array:
        return front_end.describe(front_end.frames([example.window()])).summaries.astype(np.float32)

    return np.concatenate(list(parallel_map(describe, examples)))


def fit_detector(X: Array, music: Array) -> Detector:
    """From the (N, F) summaries of windows, and whether each is `music`. It averages the later epochs' weights."""
    network = MLPClassifier((UNITS,), alpha=0.02, batch_size=256, learning_rate_init=2e-3, random_state=0)
    spread = X[music].std(axis=0)
    scale = np.sqrt(spread * spread.mean())  # halfway to equal spreads, since the smallest axes are mostly noise
    X, rng, history = X / scale / np.float32(1 - DROPPED), np.random.default_rng(0), []
    for _ in range(EPOCHS):
        network.partial_fit(X * (rng.random(X.shape, np.float32) > DROPPED), music, classes=[False, True])
        history.append([part.copy() for part in (*network.coefs_, *network.intercepts_)])
    weights, votes, biases, intercept = (np.mean(part, axis=0) for part in zip(*history[EPOCHS // 2 :], strict=True))
    return Detector(weights / scale[:, None], biases, votes[:, 0], float(intercept[0]) + CAUTION)
