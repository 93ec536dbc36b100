"""The descriptors by name, each computed from spectra that they share."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..._types import STEP, Array
from ..decode import RATE
from . import dynamics, rhythm, spectral
from .frames import Block, Framing
from .harmony import harmony
from .series import Series
from .settings import DescriptorSettings

_MOMENTS = ("centroid", "spread", "skewness", "kurtosis")
_SHARES = ("brightness", "rolloff85", "rolloff95")
_NOISINESS = ("entropy", "flatness")
_PEAKS = ("roughness", "irregularity")
_ATTACKS = ("attack_slope", "attack_time")
_FLUCTUATION = ("fluctuation_peak", "fluctuation_centroid", "fluctuation_spectrum")
_TEMPO = ("tempo", "pulse_clarity")
_MEL = ("mfcc", "delta_mfcc", "mel_level", "onset_strength")

GROUPS = {
    "dynamics": ("rms", *_ATTACKS, "low_energy"),
    "rhythm": ("tempo", "fluctuation_peak", "fluctuation_centroid"),
    "spectral": (*_MOMENTS, *_SHARES, *_NOISINESS, *_PEAKS, "zero_crossing_rate", "flux", "mfcc", "delta_mfcc"),
    "harmony": ("chromagram_peak", "chromagram_centroid", "key_clarity", "mode", "hcdf"),
}
"""The 27 descriptors of the paper's table."""

INTERMEDIATES = (
    "mel_level",
    "onset_strength",
    "pulse_clarity",
    "fluctuation_spectrum",
    "chromagram",
    "key_strength",
)
"""What the descriptors are made from, also to be had by name."""


def descriptors(
    y: ArrayLike, names: str | Iterable[str] | None = None, *, settings: DescriptorSettings | None = None
) -> dict[str, Series]:
    """Describe a signal frame by frame. Values are always finite, and 0 on silence.

    Args:
        y: Mono samples at 22,050 Hz, as from `load`. Spectra are in double precision only if `y` is.
        names: Descriptors, groups (`dynamics`, `rhythm`, `spectral`, `harmony`) or intermediates.
            By default, all 27 descriptors.
        settings: Frame lengths and conventions.

    Returns:
        A `Series` for each name, in the order asked for.

    Example:
        >>> times, tempo = descriptors(load("song.mp3"), "rhythm")["tempo"]  # doctest: +SKIP
    """
    names = expand_names(GROUPS if names is None else names)
    y, settings = _checked_signal(y), settings or DescriptorSettings()

    def wanted(*some: str) -> bool:
        return not set(some).isdisjoint(names)

    framing = Framing(y, settings.frame, settings.hop)
    times, rate = framing.times, framing.rate
    steps = (np.arange(max(1, int(np.ceil(len(y) / RATE / STEP)))) + 0.5) * STEP
    measured = _measure_frames(framing, wanted, settings.mirtoolbox)
    series = {name: Series(times[len(times) - len(v) :], v) for name, v in measured.items()}

    if wanted("low_energy"):
        series["low_energy"] = dynamics.low_energy(series["rms"], rate, settings.context)
    if wanted(*_ATTACKS):
        series |= dynamics.attacks(y)
    if wanted(*_MEL, *_TEMPO):
        floor = spectral.MIRTOOLBOX_MEL_FLOOR if settings.mirtoolbox else spectral.MEL_FLOOR
        log_mel = np.log10(measured["mel"] / floor + 1)
        mfcc, strength = spectral.cepstrum(log_mel), rhythm.onset_strength(log_mel)
        series["mel_level"], series["onset_strength"] = Series(times, 20 * log_mel), Series(times, strength)
        series["mfcc"], series["delta_mfcc"] = Series(times, mfcc), Series(times[2:-2], spectral.delta(mfcc))
        if wanted(*_TEMPO):
            series |= rhythm.tempo(strength, rate, steps, settings.context)
    if wanted(*_FLUCTUATION):
        series |= rhythm.fluctuation(y, framing, measured["bark"], steps, settings)
    if wanted(*GROUPS["harmony"], "chromagram", "key_strength"):
        series |= harmony(y, settings)
    return {name: series[name] for name in names}


def expand_names(names: str | Iterable[str]) -> list[str]:
    """Descriptor names, with each group replaced by its members, and no repeats."""
    known = [*(name for group in GROUPS.values() for name in group), *INTERMEDIATES]
    expanded = [n for name in ([names] if isinstance(names, str) else names) for n in GROUPS.get(name, [name])]
    for name in expanded:
        if name not in known:
            raise ValueError(f'no descriptor or group named "{name}"; choose from {", ".join([*GROUPS, *known])}')
    if not expanded:
        raise ValueError("name at least one descriptor")
    return list(dict.fromkeys(expanded))


def _checked_signal(y: ArrayLike) -> Array:
    y = np.asarray(y)
    if y.ndim != 1 or y.dtype.kind != "f":
        raise ValueError(f"y must be one channel of floating-point samples, not {y.dtype} of shape {y.shape}")
    if not max(y.max(initial=0), -y.min(initial=0)) < 1e6:
        raise ValueError("y has samples that are not finite, or far beyond full scale (−1 to 1)")
    return np.ascontiguousarray(y, np.float64 if y.dtype.itemsize > 4 else np.float32)


def _measure_frames(framing: Framing, wanted: Callable[..., bool], mirtoolbox: bool) -> dict[str, Array]:
    """One pass over the short frames, taking from each block of spectra what the wanted descriptors need."""
    limits = None
    if mirtoolbox and wanted(*_PEAKS):
        extremes = np.array([(b.magnitude.min(), b.magnitude.max()) for b in framing.blocks()])
        limits = (extremes.min(), extremes.max())
    previous = None
    users: dict[Callable[[Block], dict[str, Array]], tuple[str, ...]] = {
        spectral.waveform: ("rms", "low_energy", "zero_crossing_rate"),
        partial(spectral.moments, add_minimum=mirtoolbox): _MOMENTS,
        spectral.shares: _SHARES,
        spectral.noisiness: _NOISINESS,
        lambda block: spectral.flux(block, previous): ("flux",),
        partial(spectral.peak_descriptors, limits=limits): _PEAKS,
        spectral.mel_bands: (*_MEL, *_TEMPO),
        rhythm.bark_bands: _FLUCTUATION,
    }
    measures = [measure for measure, names in users.items() if wanted(*names)]
    parts = []
    for block in framing.blocks():
        parts.append({name: values for measure in measures for name, values in measure(block).items()})
        previous = block
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
