"""Streams of the spectrum's shape."""

import numpy as np
import scipy.fft

from ..._types import Array
from .analysis import Analysis, log_mel


def cepstrum(analysis: Analysis) -> Array:
    """(T, 20) mel cepstra of the band-limited, floored spectrum."""
    return scipy.fft.dct(log_mel(analysis), norm="ortho")[:, :20]


def texture(analysis: Analysis) -> Array:
    """(1, 96): each mel band's mean level and mean change."""
    levels = log_mel(analysis)
    return np.concatenate([levels.mean(axis=0), np.abs(levels[2:] - levels[:-2]).mean(axis=0)])[None]
