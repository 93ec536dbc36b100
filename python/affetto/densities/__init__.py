"""Batches of densities: what representations make and kernels compare."""

from .batch import Batch, concatenate
from .continuous import Autoregressions, GaussianHiddenMarkovModels, Gaussians, Mixtures
from .discrete import HiddenMarkovModels, Histograms, MarkovChains
from .storage import batch_from_content, load_densities, save_densities

__all__ = [
    "Autoregressions",
    "Batch",
    "GaussianHiddenMarkovModels",
    "Gaussians",
    "HiddenMarkovModels",
    "Histograms",
    "MarkovChains",
    "Mixtures",
    "batch_from_content",
    "concatenate",
    "load_densities",
    "save_densities",
]
