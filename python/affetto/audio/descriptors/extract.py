"""The descriptors by name, each computed from spectra that they share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..._types import STEP, Array
from ..decode import RATE
from . import dynamics, rhythm
from .frames import Framing
from .harmony import harmony
from .series import Series
from .settings import DescriptorSettings
from .spectral import spectral

_SHAPE = ("centroid", "spread", "skewness", "kurtosis", "brightness", "rolloff85", "rolloff95", "entropy", "flatness")
_PEAKS = ("roughness", "irregularity")
_ATTACKS = ("attack_slope", "attack_time")
_FLUCTUATION = ("fluctuation_peak", "fluctuation_centroid", "fluctuation_spectrum")
_TEMPO = ("tempo", "pulse_clarity")
_MEL = ("mfcc", "delta_mfcc", "mel_level", "onset_strength")

GROUPS = {
    "dynamics": ("rms", *_ATTACKS, "low_energy"),
    "rhythm": ("tempo", "fluctuation_peak", "fluctuation_centroid"),
    "spectral": (*_SHAPE, *_PEAKS, "zero_crossing_rate", "flux", "mfcc", "delta_mfcc"),
    "harmony": ("chromagram_peak", "chromagram_centroid", "key_clarity", "mode", "hcdf"),
}
"""The 27 descriptors of the paper's table."""

INTERMEDIATES = ("mel_level", "onset_strength", "pulse_clarity", "fluctuation_spectrum", "chromagram", "key_strength")
"""What the descriptors are made from, also to be had by name."""

_KNOWN = (*(name for group in GROUPS.values() for name in group), *INTERMEDIATES)


def descriptors(
    y: ArrayLike, names: str | Iterable[str] | None = None, *, settings: DescriptorSettings | None = None
) -> dict[str, Series]:
    """Measure the dynamics, rhythm, spectrum and harmony of a signal over time. The values are always finite.

    Parameters
    ----------
    y
        Mono samples at 22,050 Hz, as from `load`. Spectra are in double precision only if `y` is.
    names
        Names of descriptors, or the groups "dynamics", "rhythm", "spectral" and "harmony". The default is all 27.
    settings
        Frame lengths and conventions.

    Returns
    -------
    dict
        For each name, in the order asked for: the (T,) `times` in seconds, and the (T,) or (T, D) `values`.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 440 * np.arange(22050) / 22050)
    >>> times, values = affetto.descriptors(tone, "rms")["rms"]
    >>> print(f"{values.mean():.2f}")
    0.71
    """
    names = expand_names(GROUPS if names is None else names)
    y, settings = _checked_signal(y), settings or DescriptorSettings()
    asked = set(names)

    def wanted(*some: str) -> bool:
        return not asked.isdisjoint(some)

    framing = Framing(y, settings.frame, settings.hop)
    steps = (np.arange(max(1, int(np.ceil(len(y) / RATE / STEP)))) + 0.5) * STEP
    series: dict[str, Series] = {}
    if wanted("rms", "low_energy", "zero_crossing_rate"):
        series |= dynamics.waveform(framing)
    if wanted("low_energy"):
        series["low_energy"] = dynamics.low_energy(series["rms"], framing.rate, settings.context)
    if wanted(*_ATTACKS):
        series |= dynamics.attacks(y)
    if wanted(*_SHAPE, *_PEAKS, "flux", *_MEL, *_TEMPO):
        with_peaks, with_mfcc = wanted(*_PEAKS), wanted("mfcc", "delta_mfcc")
        series |= spectral(framing, with_peaks=with_peaks, with_mfcc=with_mfcc, mirtoolbox=settings.mirtoolbox)
    if wanted(*_TEMPO):
        series |= rhythm.tempo(series["onset_strength"].values, framing.rate, steps, settings.context)
    if wanted(*_FLUCTUATION):
        series |= rhythm.fluctuation(y, steps, settings)
    if wanted(*GROUPS["harmony"], "chromagram", "key_strength"):
        series |= harmony(y, settings)
    return {name: series[name] for name in names}


def expand_names(names: str | Iterable[str]) -> list[str]:
    """Descriptor names, with each group replaced by its members, and no repeats."""
    expanded = [n for name in ([names] if isinstance(names, str) else names) for n in GROUPS.get(name, [name])]
    if unknown := [name for name in expanded if name not in _KNOWN]:
        raise ValueError(f'no descriptor or group named "{unknown[0]}"; choose from {", ".join([*GROUPS, *_KNOWN])}')
    if not expanded:
        raise ValueError("name at least one descriptor")
    return list(dict.fromkeys(expanded))


def _checked_signal(y: ArrayLike) -> Array:
    y = np.asarray(y)
    if y.ndim != 1 or y.dtype.kind != "f":
        raise ValueError(f"y must be one channel of floating-point samples, not {y.dtype} of shape {y.shape}")
    if not max(y.max(initial=0), -y.min(initial=0)) < 1e6:
        raise ValueError("y has samples that are not finite, or far beyond full scale (−1 to 1)")
    return np.require(y, np.float64 if y.dtype.itemsize > 4 else np.float32, ["C", "A"])
