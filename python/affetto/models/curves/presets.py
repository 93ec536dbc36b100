"""The named systems for curves: the default, the paper's five runs, and the paper's comparisons."""

from dataclasses import dataclass
from itertools import combinations

from ...audio.descriptors.extract import GROUPS
from .features import FeatureSet


@dataclass(frozen=True)
class Preset:
    """What a system measures and how it learns.

    `regressor` is an SVR's kernel or "knn", fitted to each of `inputs`, and `ccrf` says whether the CCRF
    then fuses the predictions. "lagged" is the default model, which takes its inputs together.
    """

    inputs: tuple[FeatureSet, ...]
    regressor: str = "linear"
    ccrf: bool = True


_ENERGY = (
    "log_rms",
    "log_roughness",
    "log_flux",
    "log_centroid",
    "entropy",
    "band_level",
    "onset_strength",
    "key_clarity",
    "hcdf",
    "register",
    "chromagram_centroid",
)
_DETAIL = (
    "log_attack_slope",
    "log_attack_time",
    "log_spread",
    "log_skewness",
    "log_kurtosis",
    "brightness",
    "log_rolloff85",
    "log_rolloff95",
    "flatness",
    "irregularity",
    "log_zero_crossing_rate",
    "mfcc",
    "band_contrast",
    "band_rise",
    "chromagram_peak",
    "mode",
    "interval_content",
)
_CONTEXTUAL = (  # these look seconds ahead, so only the level uses them
    "low_energy",
    "log_tempo",
    "pulse_clarity",
    "log_fluctuation_peak",
    "fluctuation_centroid",
    "band_fluctuation",
)
_DEFAULT = (
    *(FeatureSet(names, statistics=("mean",)) for names in (_ENERGY, _DETAIL, _CONTEXTUAL)),
    FeatureSet((*_ENERGY, *_DETAIL, "delta_mfcc"), statistics=("std",)),
)

_BEST_GROUPS = ("spectral", "dynamics", "rhythm")
_RUN1 = (FeatureSet(_BEST_GROUPS),)
_WINDOWS = {f"mfcc-{seconds:g}s": FeatureSet(("mfcc",), (seconds,)) for seconds in (0.5, 1.0, 2.0, 4.0, 8.0)}
_FRAMES = {f"mfcc-{frame / 22.05:.1f}ms": FeatureSet(("mfcc",), frame=frame) for frame in (256, 512, 1024)}
_GROUP_SETS = [groups for size in (1, 2, 3, 4) for groups in combinations(GROUPS, size)]

PRESETS = {
    "default": Preset(_DEFAULT, "lagged", ccrf=False),
    "run1": Preset(_RUN1),
    "run2": Preset((FeatureSet(_BEST_GROUPS, (0.5, 1.0)),)),
    "run3": Preset((_WINDOWS["mfcc-0.5s"],)),
    "run4": Preset(tuple(_WINDOWS.values())),
    "run5": Preset(tuple(_FRAMES.values())),
    "svr": Preset(_RUN1, ccrf=False),
    "svr-rbf": Preset(_RUN1, "rbf", ccrf=False),
    "svr-poly": Preset(_RUN1, "poly", ccrf=False),
    "knn": Preset(_RUN1, "knn", ccrf=False),
    **{"+".join(groups): Preset((FeatureSet(groups),)) for groups in _GROUP_SETS},
    **{name: Preset((features,)) for name, features in (_WINDOWS | _FRAMES).items()},
}

COLLECTIONS = {
    "runs": ("run1", "run2", "run3", "run4", "run5"),
    "regressors": ("svr", "svr-rbf", "svr-poly", "knn"),
    "groups": tuple("+".join(groups) for groups in _GROUP_SETS),
    "windows": (*_WINDOWS, "run4"),
    "frames": (*_FRAMES, "run5"),
    "all": tuple(PRESETS),
}
"""The comparisons that an evaluation can ask for by one name."""


def preset_name(text: str) -> str:
    """The key of `PRESETS` that `text` means, whatever its case and the order of its groups."""
    for name in PRESETS:
        if sorted(name.split("+")) == sorted(text.lower().split("+")):
            return name
    listed = ", ".join(name for name in PRESETS if "+" not in name)
    raise ValueError(f'no preset for curves is named "{text}"; choose from {listed}, or groups joined by +')
