"""Histograms of the patterns in lagged frames, at many dilations and over stretches of a track.

A quantiser mixes some of a track's columns into one series, and takes nine values around each time, `dilation` apart.
Two random filters of that frame are each above their threshold or not, which makes four patterns. Quantisers come in
banks of sixteen; see cpp/include/affetto/fits/patterns.hpp.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._runtime.native import core
from .._runtime.threads import thread_count
from .._types import Array
from .frames import checked_moments, require_values, typical_variance

QUANTISERS, PATTERNS = 16, 4
_BANKS, _TAPS = 96, 9
_MIXED = 8  # the columns in a bank, unless it takes more to reach them all
_STRETCHES = (1, 1, 4)  # of successive banks
_DIFFERENCED = (False, False, False, True)
_SEEING_LEVELS = 0.15  # the share of filters whose taps need not sum to 0
_AT_ZERO = 10  # quantisers in a bank whose thresholds are 0, so that they see shape and not size
_ANCHORS = 64  # the training frames that the other thresholds are drawn from
_MARGIN = 1e-5  # keeps rounding from deciding a tie, as on a flat stretch


class Banks(NamedTuple):
    """B banks of quantisers, for tracks of D columns."""

    centre: Array  # (D,), which also stands in for the values beyond a track's ends
    unit: Array  # (D,)
    layout: Array  # (B, 3): the dilation, the number of stretches, and whether the series is differenced
    columns: Array  # (B, C)
    mix: Array  # (B, C, QUANTISERS)
    taps: Array  # (B, 2, 9, QUANTISERS)
    thresholds: Array  # (B, 2, QUANTISERS)

    @property
    def stretches(self) -> Array:
        """For each stretch of each bank, how many that bank has."""
        return np.repeat(self.layout[:, 1], self.layout[:, 1])

    def roots(self, tracks: Sequence[Array], indices: Sequence[int]) -> Array:
        """The square roots of the histograms of the tracks at `indices`: (n, stretches, PATTERNS, QUANTISERS)."""
        roots = core.patterns([tracks[index] for index in indices], self, None, thread_count())
        for faulty in np.flatnonzero(np.isnan(roots[:, 0])).tolist():
            require_values(tracks[indices[faulty]], indices[faulty])
        return roots.reshape(len(roots), len(self.stretches), PATTERNS, QUANTISERS)


def draw_banks(tracks: Sequence[Array], rng: np.random.Generator) -> Banks:
    """Random banks that suit the lengths, units and values of the training `tracks`."""
    dimension = tracks[0].shape[1]
    widest = max(1.0, (float(np.median([len(track) for track in tracks])) - 1) / (_TAPS - 1))
    dilations = widest ** ((np.arange(_BANKS) + 0.5) / _BANKS)  # as many in each octave, up to the whole track
    layout = np.column_stack([dilations, np.resize(_STRETCHES, _BANKS), np.resize(_DIFFERENCED, _BANKS)])
    taps = rng.standard_normal((_BANKS, 2, _TAPS, QUANTISERS))
    taps -= taps.mean(axis=2, keepdims=True) * (rng.random((_BANKS, 2, 1, QUANTISERS)) >= _SEEING_LEVELS)
    thresholds = np.zeros((_BANKS, 2, QUANTISERS), np.float32)
    mean, variance = checked_moments(tracks)
    centre, unit = np.median(mean, axis=0), np.sqrt(typical_variance(mean, variance))
    banks = Banks(centre, unit, layout.astype(np.intp), *_draw_mixes(dimension, rng), _unit_length(taps), thresholds)

    anchors = [tracks[index] for index in rng.integers(len(tracks), size=_ANCHORS)]
    outputs = core.patterns(anchors, banks, rng.random(_ANCHORS), thread_count())
    drawn = outputs[rng.integers(_ANCHORS, size=thresholds.size), np.arange(thresholds.size)]
    thresholds[..., _AT_ZERO:] = drawn.reshape(thresholds.shape)[..., _AT_ZERO:]
    thresholds += _MARGIN
    return banks


def _draw_mixes(dimension: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each bank's columns, and each quantiser's weights for them. Mixes of few columns are the most common."""
    count = min(dimension, max(_MIXED, math.ceil(dimension / _BANKS)))
    turns = [rng.permutation(dimension) for _ in range(math.ceil(_BANKS * count / dimension))]  # all are used alike
    columns = np.resize(turns, (_BANKS, count))
    mix = rng.standard_normal((_BANKS, count, QUANTISERS))
    used = (count + 1) ** rng.random((_BANKS, 1, QUANTISERS))
    return columns, _unit_length(mix * (rng.random(mix.shape).argsort(axis=1) + 1 <= used))


def _unit_length(weights: Array) -> Array:
    return (weights / np.linalg.norm(weights, axis=-2, keepdims=True)).astype(np.float32)
