"""Telling music from speech, noise, hum and tones, by the summaries that a score is made from anyway."""

from dataclasses import dataclass

import numpy as np

from ..._types import Array
from ..views.front_end import TrackDensities

MUSIC_SHARE = 0.3
"""A track is music, whatever its intro and its ending, if the mean chance of music in its windows reaches this."""

_SAME_TRACK = 0.02  # a distance between two tracks' inputs to the units, as a share of the length of one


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

    def overruled(self, tracks: TrackDensities) -> "Detector":
        """A detector to which these tracks are music as well."""
        doubted = self._inputs(tracks)[~self.is_music(tracks)]
        music = np.vstack([self.music, doubted]) if isinstance(self, Overruled) else doubted
        return Overruled(self.weights, self.biases, self.votes, self.intercept, music) if len(music) else self

    def _inputs(self, tracks: TrackDensities) -> Array:
        return tracks.track_means(tracks.summaries) @ self.weights + self.biases


@dataclass(frozen=True)
class Overruled(Detector):
    """A detector with exceptions. `music` has a row of inputs to the units for each track that a listener rated."""

    music: Array

    def is_music(self, tracks: TrackDensities) -> Array:
        inputs, found = self._inputs(tracks), super().is_music(tracks)
        for rated in self.music:
            found |= np.linalg.norm(inputs - rated, axis=1) <= _SAME_TRACK * np.linalg.norm(rated)
        return found

    def fits(self, n_summaries: int) -> bool:
        return super().fits(n_summaries) and self.music.shape[1:] == self.votes.shape
