"""What is measured on each short frame: a function takes a block and returns arrays, frames first."""

from functools import lru_cache

import numpy as np
import scipy.fft

from ..._types import Array
from ..decode import RATE
from .frames import TINY, Block, bin_frequencies, ratio
from .peaks import irregularity, prominent_peaks, roughness

PEAK_PROMINENCE = 0.01
MEL_FLOOR = 1e-4  # about the level of white noise 80 dB under full scale
MIRTOOLBOX_MEL_FLOOR = 2e-16
BRIGHTNESS_CUTOFF = 1500.0


def waveform(block: Block) -> dict[str, Array]:
    """RMS, and zero crossings a second in one direction."""
    frames, length = block.frames, block.frames.shape[1]
    crossings = np.bitwise_count(np.packbits(frames[:, 1:] * frames[:, :-1] < 0, axis=1)).sum(axis=1)
    return {
        "rms": np.sqrt(np.vecdot(frames, frames) / length),
        "zero_crossing_rate": crossings * (RATE / 2 / length),
    }


def moments(block: Block, *, add_minimum: bool) -> dict[str, Array]:
    """The magnitude spectrum as a distribution over frequency. MIRtoolbox adds its minimum to each bin."""
    magnitude = block.magnitude.astype(float)  # central moments from raw ones need the digits
    powers = np.vander(block.frequencies, 5, increasing=True)
    sums = magnitude @ powers
    if add_minimum:
        sums += magnitude.min(axis=1, keepdims=True) * powers.sum(axis=0)
    mean, second, third, fourth = ratio(sums[:, 1:], sums[:, :1]).T
    variance = np.maximum(second - mean**2, 0)
    return {
        "centroid": mean,
        "spread": np.sqrt(variance),
        "skewness": ratio(third - mean * (3 * second - 2 * mean**2), variance**1.5),
        "kurtosis": ratio(fourth - mean * (4 * third - mean * (6 * second - 3 * mean**2)), variance**2),
    }


def shares(block: Block) -> dict[str, Array]:
    """Brightness and rolloff: how the sum of the magnitudes is shared out over frequency."""
    running = np.cumsum(block.magnitude, axis=1)
    total = running[:, -1]
    dull = running[:, np.searchsorted(block.frequencies, BRIGHTNESS_CUTOFF, "right") - 1]
    measured = {"brightness": ratio(total - dull, total)}
    for share in (85, 95):
        reached = running >= share / 100 * total[:, None]
        measured[f"rolloff{share}"] = block.frequencies[reached.argmax(axis=1)]
    return measured


def noisiness(block: Block) -> dict[str, Array]:
    """Entropy and flatness, both from 0 for a pure tone to 1 for a flat spectrum."""
    magnitude, bins = block.magnitude, len(block.frequencies)
    total = magnitude.sum(axis=1)
    logarithm = np.log(magnitude + 1e-30)
    entropy = ratio(total * np.log(total + 1e-30) - np.vecdot(magnitude, logarithm), total)
    return {
        "entropy": np.maximum(entropy, 0) / np.log(bins),
        "flatness": ratio(bins * np.exp(logarithm.mean(axis=1)), total),
    }


def flux(block: Block, previous: Block | None) -> dict[str, Array]:
    """Distance from each frame's spectrum to the one before; the very first frame has none."""
    before = block.magnitude[:0] if previous is None else previous.magnitude[-1:]
    change = np.diff(block.magnitude, axis=0, prepend=before)
    return {"flux": np.sqrt(np.vecdot(change, change))}


def peak_descriptors(block: Block, limits: tuple[float, float] | None) -> dict[str, Array]:
    """Roughness and irregularity. Peaks count against `limits`, or else against each frame's tallest bin."""
    magnitude = block.magnitude
    if limits is None:
        scaled = magnitude / np.maximum(magnitude.max(axis=1, keepdims=True), TINY)
    else:
        scaled = (magnitude - limits[0]) / max(limits[1] - limits[0], TINY)
    peaks = prominent_peaks(scaled, PEAK_PROMINENCE)
    return {"roughness": roughness(magnitude, *peaks), "irregularity": irregularity(magnitude, *peaks)}


def mel_bands(block: Block) -> dict[str, Array]:
    """The magnitudes in Slaney's 40 mel bands, from 133 Hz to 6.9 kHz."""
    bank = _mel_bank(block.size, block.magnitude.dtype)
    return {"mel": block.magnitude[:, : len(bank)] @ bank}


@lru_cache(maxsize=8)
def _mel_bank(size: int, dtype: np.dtype) -> Array:
    linear = 133.3333 + 66.66666666 * np.arange(13)
    edges = np.concatenate([linear, linear[-1] * 1.0711703 ** np.arange(1, 30)])
    lower, centre, upper = edges[:-2], edges[1:-1], edges[2:]
    frequencies = bin_frequencies(size)
    f = frequencies[frequencies < edges[-1], None]
    triangles = np.minimum((f - lower) / (centre - lower), (upper - f) / (upper - centre))
    return (np.maximum(triangles, 0) * 2 / (upper - lower)).astype(dtype)


def cepstrum(log_mel: Array) -> Array:
    """Coefficients 1 to 13 of the (T, 40) logarithms: the level, coefficient 0, is left out."""
    return scipy.fft.dct(log_mel - log_mel[:, :1], norm="ortho")[:, 1:14]


def delta(values: Array) -> Array:
    """The slope over five frames; two are lost at each end."""
    return (values[3:-1] - values[1:-3] + 2 * (values[4:] - values[:-4])) / 10
