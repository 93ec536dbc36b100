"""Fitting the representation that a `View` names, on standardised frames."""

from collections.abc import Sequence

import numpy as np

from ..._types import Array
from ...densities import Batch
from ...representations.codebook import encode
from ...representations.discrete import fit_histograms, fit_hmms, fit_markov_chains
from ...representations.gaussian import fit_autoregressions, fit_gaussians, fit_means
from ...representations.mixture import fit_mixtures
from .specs import View

QUANTIZED = ("vq", "markov", "hmm")

_FLOOR = 1e-4  # high enough that a covariance stays positive definite when stored as float32


def fit_view(view: View, tracks: Sequence[Array], codebook: Array | None) -> Batch:
    """One density for each of `tracks`, whose columns have a variance near 1. `codebook` serves `QUANTIZED`."""
    scale = np.ones(tracks[0].shape[1])
    if codebook is not None:
        codes = encode(tracks, codebook)
        if view.family == "hmm":
            return fit_hmms(codes, len(codebook))[0]
        return (fit_histograms if view.family == "vq" else fit_markov_chains)(codes, len(codebook))
    match view.family.split("-"):
        case ["mean"]:
            return fit_means(tracks, len(scale))
        case ["gaussian", covariance]:
            return fit_gaussians(tracks, scale, covariance == "diag", _FLOOR)
        case ["gmm", covariance]:
            return fit_mixtures(tracks, scale, covariance == "diag", view.size or "bic", floor=_FLOOR)[0]
        case ["dar" | "var" as family] if view.size is not None:
            return fit_autoregressions(tracks, scale, view.size, family == "dar", _FLOOR)
    raise ValueError(f"cannot fit the representation {view}")
