"""The chromagram, and the harmony descriptors made from it."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._runtime.native import core
from ..._types import Array
from ..spectra import bin_frequencies
from .frames import Framing, ratio
from .series import Series
from .settings import DescriptorSettings

PITCHES = np.arange(44, 105)
"""The MIDI number of each column of the chromagram."""

# After Gómez (2006), tonic first.
_MAJOR = "1.561307 0.839634 1.192863 0.758618 1.415716 1.030017 0.875593 1.536104 0.841473 1.214096 0.723516 1.133100"
_MINOR = "1.622161 0.802740 1.158743 1.381345 0.979465 1.048637 0.859499 1.546623 1.052297 1.017899 1.127756 0.986193"
_PROFILES = np.array([np.roll(np.array(p.split(), float), n) for p in (_MAJOR, _MINOR) for n in range(12)])
_UNIT_PROFILES = (_PROFILES - _PROFILES.mean(axis=1, keepdims=True)) / (12**0.5 * _PROFILES.std(axis=1, keepdims=True))
_FOLDING = np.eye(12)[PITCHES % 12]
_CIRCLES = np.array([1, 1, 0.5]) * np.exp(1j * np.pi * np.outer(np.arange(12), [7 / 6, 3 / 2, 2 / 3]))
_RANGE = 20.0  # decibels under a frame's tallest bin that still count
_BLOCK = 64  # frames that are rescaled at a time


def harmony(y: Array, settings: DescriptorSettings) -> dict[str, Series]:
    """Every series that comes from the long frames."""
    framing = Framing(y, settings.tonal_frame, settings.tonal_hop)
    chromagram = _chromagram(framing, settings.mirtoolbox)
    chroma = chromagram @ _FOLDING
    chroma /= chroma.max(axis=1, keepdims=True) + 1e-6
    strength = _unit_rows(chroma) @ _UNIT_PROFILES.T
    total = chromagram.sum(axis=1)
    values = {
        "chromagram": chromagram,
        "chromagram_peak": np.where(total > 0, PITCHES[chromagram.argmax(axis=1)], 0.0),
        "chromagram_centroid": ratio(chromagram @ PITCHES, total),
        "key_strength": strength,
        "key_clarity": strength.max(axis=1),
        "mode": strength[:, :12].max(axis=1) - strength[:, 12:].max(axis=1),
    }
    change = np.linalg.norm(np.diff(chroma @ _CIRCLES, axis=0), axis=1)
    return {name: Series(framing.times, v) for name, v in values.items()} | {"hcdf": Series(framing.times[1:], change)}


def _chromagram(framing: Framing, rescale: bool) -> Array:
    """(frames, 61), each frame's largest value 1. MIRtoolbox first rescales the samples to 0..1."""
    first, last, bank = _semitone_bank(framing.size, framing.y.dtype)

    def levels(y: Array, starts: Array) -> Array:
        return core.levels_in_bands(y, starts, framing.taper, framing.size, first, last, _RANGE, bank)[: len(starts)]

    def rescaled_levels(starts: Array) -> Array:
        frames = sliding_window_view(framing.y, len(framing.taper))[starts]
        frames -= frames.min(axis=1, keepdims=True)
        frames = ratio(frames, frames.max(axis=1, keepdims=True))
        return levels(frames.ravel(), np.arange(len(frames)) * frames.shape[1])

    if rescale:
        blocks = np.split(framing.starts, range(_BLOCK, len(framing.starts), _BLOCK))
        semitones = np.concatenate(list(map(rescaled_levels, blocks)))
    else:
        semitones = levels(framing.y, framing.starts)
    return semitones / (semitones.max(axis=1, keepdims=True) + 1e-6)


@lru_cache(maxsize=4)
def _semitone_bank(size: int, dtype: np.dtype) -> tuple[int, int, Array]:
    """The bins at 100 Hz and 6.4 kHz, and what averages those of five octaves that are nearest to each semitone."""
    first, last = np.searchsorted(bin_frequencies(size), [100, 6400]).tolist()
    frequencies = bin_frequencies(size)[first : 32 * first + 1, None]
    centres = 261.6256 * 2 ** ((np.arange(PITCHES[0] - 1, PITCHES[-1] + 2) - 60) / 12)
    edges = (centres[1:] + centres[:-1]) / 2
    inside = (frequencies > edges[:-1]) & (frequencies < edges[1:])
    bank = ratio(inside, inside.sum(axis=0))
    bank[:, [0, -1]] /= 2
    return first, last, bank.astype(dtype, order="F")


def _unit_rows(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return ratio(centred, np.sqrt(np.vecdot(centred, centred))[:, None])
