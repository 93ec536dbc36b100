"""The descriptors of each short frame's spectrum. The formulas are in the core's dsp/descriptors.hpp."""

from functools import lru_cache

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..decode import RATE
from ..spectra import bin_frequencies, cosines, triangles
from .frames import Framing
from .series import Series

_MEL_FLOOR = 1e-4  # about the level of white noise 80 dB under full scale
_MIRTOOLBOX_MEL_FLOOR = 2e-16


def spectral(framing: Framing, *, with_peaks: bool, with_mfcc: bool, mirtoolbox: bool) -> dict[str, Series]:
    """Every series that comes from the short spectra; roughness and irregularity only `with_peaks`, and so on."""
    times, bank = framing.times, mel_bank(framing.size, framing.y.dtype)
    measured = core.spectral_descriptors(
        framing.y, framing.starts, framing.taper, framing.size, RATE, bank, with_peaks, mirtoolbox
    )
    log_mel = np.log10(measured.pop("mel")[: len(times)] / (_MIRTOOLBOX_MEL_FLOOR if mirtoolbox else _MEL_FLOOR) + 1)
    rises = np.maximum(np.diff(log_mel, axis=0, prepend=log_mel[:1]), 0)
    series = {name: Series(times, values[: len(times), 0].astype(float)) for name, values in measured.items()} | {
        "flux": Series(times[1:], measured["flux"][1 : len(times), 0]),
        "mel_level": Series(times, 20 * log_mel),
        "onset_strength": Series(times, 20 * rises.mean(axis=1)),
    }
    if with_mfcc:
        mfcc = (log_mel - log_mel[:, :1]) @ cosines(bank.shape[1], bank.dtype)[:, 1:14]  # all but the level
        deltas = (mfcc[3:-1] - mfcc[1:-3] + 2 * (mfcc[4:] - mfcc[:-4])) / 10
        series |= {"mfcc": Series(times, mfcc), "delta_mfcc": Series(times[2:-2], deltas)}
    return series


@lru_cache(maxsize=8)
def mel_bank(size: int, dtype: np.dtype) -> Array:
    """Slaney's 40 mel bands, from 133 Hz to 6.9 kHz."""
    linear = 133.3333 + 66.66666666 * np.arange(13)
    edges = np.concatenate([linear, linear[-1] * 1.0711703 ** np.arange(1, 30)])
    return np.asfortranarray(triangles(bin_frequencies(size), edges, dtype, unit_area=True))  # as the core reads it
