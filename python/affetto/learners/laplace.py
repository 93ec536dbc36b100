"""The Laplace approximation to the kGLM's posterior.

The penalty γ βᵀKβ is a Gaussian prior on the scores with covariance K / 2γ. Around the optimum the
posterior is taken as Gaussian, with the objective's Hessian as its precision.
"""

import numpy as np
from scipy import linalg, sparse

from .._types import Array
from .pairs import curvature, incidence, laplacian, win_chance

_BLOCK = 4096


def loss_hessian(pairs: Array, weight: Array | None, scores: Array) -> sparse.csr_array:
    """The sparse (N, N) Hessian of the comparisons' loss at the (N,) `scores`."""
    differences = incidence(np.asarray(pairs), len(scores))
    return laplacian(differences, curvature(differences @ scores) * (1 if weight is None else weight))


def weight_hessian(features: Array, hessian: sparse.csr_array) -> tuple[Array, Array]:
    """Eigenvalues (R,) and eigenvectors (R, R) of `features.T @ hessian @ features`, built in blocks."""
    features = np.ascontiguousarray(features)
    hessian = hessian.astype(np.result_type(features, np.float32))
    total = np.zeros((features.shape[1],) * 2)
    for first in range(0, len(features), _BLOCK):
        rows = slice(first, first + _BLOCK)
        total += features[rows].T @ (hessian[rows] @ features)
    values, vectors = np.linalg.eigh((total + total.T) / 2)
    return np.maximum(values, 0), vectors


def posterior_covariance(
    features: Array, pairs: Array, weight: Array | None, scores: Array, gamma: float
) -> Array:
    """The (R, R) covariance of the weights `features.T @ beta`, given the fitted (N,) `scores`.

    A track with features x has the score variance `x @ covariance @ x`. Comparisons say nothing about a
    shift of all scores, so subtract a reference, such as the mean features, from x first.
    """
    values, vectors = weight_hessian(features, loss_hessian(pairs, weight, scores))
    root = vectors / np.sqrt(values + 2 * gamma)
    return root @ root.T


def newton_matrix(K: Array, hessian: sparse.csr_array, ridge: float) -> tuple[Array, Array]:
    """The LU factors of `K @ hessian + ridge I`."""
    matrix = (hessian @ K).T
    matrix[np.diag_indices(len(K))] += ridge
    return linalg.lu_factor(matrix, overwrite_a=True, check_finite=False)


def score_covariance(
    K: Array, hessian: sparse.csr_array, gamma: float, tracks: Array | slice = slice(None)
) -> Array:
    """The covariance of the scores of `tracks`, which may have no comparisons, under a dense K."""
    return linalg.lu_solve(newton_matrix(K, hessian, 2 * gamma), K[tracks].T, check_finite=False)[tracks]


def laplace_chance(margin: Array, variance: Array) -> Array:
    """The chance of winning, averaged over a Gaussian margin (MacKay's approximation, within 0.02)."""
    return win_chance(margin / np.sqrt(1 + np.pi / 8 * np.maximum(variance, 0)))
