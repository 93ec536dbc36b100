"""Telling music from speech, noise, hum and tones, by the summaries that a score is made from anyway."""

from dataclasses import dataclass

import numpy as np

from ..._types import Array
from ..views.front_end import TrackDensities

MUSIC_SHARE = 0.3
"""A track is music, whatever its intro and its ending, if the mean chance of music in its windows reaches this."""


@dataclass(frozen=True)
class Detector:
    """A network with one layer of rectified units, which gives the log odds that a window is music.

    For the (F,) summaries x, that is max(x @ weights + biases, 0) @ votes + intercept.
    """

    weights: Array
    biases: Array
    votes: Array
    intercept: float

    def log_odds(self, summaries: Array) -> Array:
        """(W,), for windows with these (W, F) summaries."""
        return np.maximum(summaries @ self.weights + self.biases, 0) @ self.votes + self.intercept

    def is_music(self, tracks: TrackDensities) -> Array:
        """(N,) booleans."""
        chances = (1 + np.tanh(self.log_odds(tracks.summaries) / 2)) / 2
        return tracks.track_means(chances) >= MUSIC_SHARE

    def fits(self, n_summaries: int) -> bool:
        return (self.weights.shape, self.biases.shape) == ((n_summaries, len(self.votes)), self.votes.shape)
