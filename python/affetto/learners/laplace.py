"""The Laplace approximation to the kGLM's posterior.

The penalty γ βᵀKβ is a Gaussian prior on the scores with covariance K / 2γ. Around the optimum the
posterior is taken as Gaussian, with the objective's Hessian as its precision.
"""

import numpy as np
from scipy import linalg, sparse

from .._runtime.resources import require_memory
from .._types import Array
from ..kernels.lowrank import Kernel, LowRank
from ..kernels.nystrom import inverse_factor
from .pairs import curvature, incidence, laplacian

_BLOCK = 4096


def loss_hessian(pairs: Array, weight: Array | None, scores: Array) -> sparse.csr_array:
    """The sparse (N, N) Hessian of the comparisons' loss at the (N,) `scores`."""
    differences = incidence(np.asarray(pairs), len(scores))
    return laplacian(differences, curvature(differences @ scores) * (1 if weight is None else weight))


def weight_hessian(features: Array, hessian: sparse.csr_array) -> Array:
    """`features.T @ hessian @ features`, (R, R), built in blocks of the features' own precision."""
    features = np.ascontiguousarray(features)
    hessian = hessian.astype(np.result_type(features, np.float32))
    total = np.zeros((features.shape[1],) * 2)
    for first in range(0, len(features), _BLOCK):
        rows = slice(first, first + _BLOCK)
        total += features[rows].T @ (hessian[rows] @ features)
    return (total + total.T) / 2


def posterior_covariance(features: Array, pairs: Array, weight: Array | None, scores: Array, gamma: float) -> Array:
    """The (R, R) covariance of the weights `features.T @ beta`, given the fitted (N,) `scores`.

    A track with features x has the score variance `x @ covariance @ x`. Comparisons say nothing about a
    shift of all scores, so subtract a reference, such as the mean features, from x first.
    """
    root = posterior_root(features, pairs, weight, scores, gamma)
    return root @ root.T


def posterior_root(features: Array, pairs: Array, weight: Array | None, scores: Array, gamma: float) -> Array:
    """A square root of `posterior_covariance`, which is the inverse of the objective's Hessian."""
    hessian = weight_hessian(features, loss_hessian(pairs, weight, scores))
    diagonal = np.maximum(hessian.diagonal(), 0) + 2 * gamma
    np.fill_diagonal(hessian, diagonal)
    size = np.sqrt(diagonal)  # divided out, or the rounding of one large column would drown the others
    hessian /= np.outer(size, size)
    least = max(2 * gamma / diagonal.max(), np.finfo(float).eps * len(size))  # of its eigenvalues, but for rounding
    if (root := inverse_factor(hessian, 0.9 * least)) is not None:  # quicker than the eigenvectors
        return root / size[:, None]
    values, vectors = np.linalg.eigh(hessian)
    return vectors / np.outer(size, np.sqrt(np.maximum(values, least)))


def score_covariance(
    K: Kernel, pairs: Array, weight: Array, scores: Array, gamma: float, tracks: Array | slice = slice(None)
) -> Array:
    """The covariance of the scores of `tracks`, which may have no comparisons: (K L + 2γI)⁻¹ K."""
    count = len(scores[tracks]) if isinstance(K, LowRank) else len(K)
    require_memory(24 * count**2, f"the covariance of {count:,} tracks' scores", "hold out fewer tracks at a time")
    hessian = loss_hessian(pairs, weight, scores)
    if isinstance(K, LowRank) or gamma < 1e-7 * hessian.multiply(K).sum():  # too singular to solve directly
        features = LowRank.of(K, np.unique(pairs)).features.astype(np.float64, copy=False)
        rows = features[tracks]
        covariance = rows @ posterior_covariance(features, pairs, weight, scores, gamma) @ rows.T
        if not isinstance(K, LowRank):
            covariance += (K[tracks][:, tracks] - rows @ rows.T) / (2 * gamma)
        return covariance
    matrix = (hessian @ K).T
    matrix[np.diag_indices_from(matrix)] += 2 * gamma
    factors = linalg.lu_factor(matrix, overwrite_a=True, check_finite=False)
    return linalg.lu_solve(factors, K[tracks].T, check_finite=False)[tracks]


def standard_errors(K: Kernel, pairs: Array, weight: Array, scores: Array, gamma: float) -> Array:
    """The (N,) standard error of each score's distance from the mean score."""
    if isinstance(K, LowRank):
        centred = K.features - K.features.mean(axis=0)
        variance = (centred @ posterior_covariance(K.features, pairs, weight, scores, gamma) * centred).sum(axis=1)
    else:
        covariance = score_covariance(K, pairs, weight, scores, gamma)
        variance = covariance.diagonal() - 2 * covariance.mean(axis=0) + covariance.mean()
    return np.sqrt(np.maximum(variance, 0))


def moderate(margin: Array, variance: Array) -> Array:
    """The log odds of winning, averaged over a Gaussian margin: MacKay's form, within 0.02 in the chance."""
    return margin / np.sqrt(1 + np.pi / 8 * np.maximum(variance, 0))
