"""Loud passages that a scan can miss, in a track so long that a minute fits between two of its windows."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from .._runtime import Runtime
from ..files.archive import digest
from ..models.scores.model import PEAK, ScoreModel
from ..models.views.front_end import TrackDensities
from .analysis import track_densities
from .catalogue import SCORES, Catalogue
from .tracks import Cue, Track


class UnheardPeaks:
    """Call it with a track for the highest arousal in its parts, or −inf if the scan has heard enough of it."""

    def __init__(self, model: ScoreModel, catalogue: Catalogue) -> None:
        self._model, self._catalogue = model, catalogue

    def __call__(self, track: Track) -> float:
        count = math.ceil(track.tags.duration / (60 * self._model.front_end.max_windows))
        if count < 2:
            return -math.inf
        if kept := self._catalogue.get(SCORES, self._maker, [track]):
            return np.frombuffer(kept[track.key])[0]
        times = (track.cue.start if track.cue else 0) + np.linspace(0, track.tags.duration, count + 1)
        parts = [track.part(Cue(start, end)) for start, end in pairwise(times.tolist())]
        heard = track_densities(self._model.front_end, parts, self._catalogue, Runtime(on_skip=lambda silence: None))
        if not (densities := [each for _, each in heard]):
            return -math.inf
        peak = self._model.values(TrackDensities.join(densities))[:, self._model.value_names.index(PEAK)].max()
        self._catalogue.put(SCORES, self._maker, track, np.float64(peak).tobytes())
        return peak

    @cached_property
    def _maker(self) -> str:
        return f"{digest(self._model.content())} {PEAK}"
