"""A stream of the one pitch that stands out in short frames, as a voice's does."""

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..spectra import triangles
from .analysis import Analysis, row, short_spectrum
from .bands import SHORT, frequencies

PERIODS = np.arange(22, 280, 2)
"""In samples: pitches from 1000 Hz down to 79 Hz."""

_BINS = 232  # up to 5 kHz
_SHARPNESS = 15  # favours the strongest period without a jump at a tie
_WEIGHTS = (1 / (1 + (frequencies(SHORT)[:_BINS] / 3000) ** 4)).astype(np.float32)  # bins fade out above 3 kHz
_WEIGHTS[0] /= 2
_RANGES = triangles(np.log(PERIODS), np.linspace(np.log(18), np.log(330), 8))


def voice(analysis: Analysis) -> Array:
    """(1, 17): how clear the leading pitch is (4 quantiles), its range (6) and the sizes of its moves (7)."""
    magnitudes, scale, floor, _ = short_spectrum(analysis)
    clarity, pitch, shares = core.leading_pitch(magnitudes, floor / scale, _WEIGHTS, SHORT, PERIODS, _SHARPNESS)
    moves = np.log(abs(pitch[1:] - pitch[:-1]) + 1e-3)
    weight = clarity[1:] * clarity[:-1]
    return row(
        np.log(np.sort(clarity)[(np.array([0.1, 0.5, 0.75, 0.95]) * len(clarity)).astype(int)]),
        np.sqrt(shares @ _RANGES / clarity.sum()),
        np.sqrt(weight @ triangles(moves, np.linspace(-7.5, 1.5, 9)) / weight.sum()),
    )
