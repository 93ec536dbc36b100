"""Synthetic comparisons, and a slow, plain kGLM to hold the fast one against."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit


def random_pairs(rng, n_tracks, n_pairs):
    first = rng.integers(n_tracks, size=n_pairs)
    return np.column_stack([first, (first + rng.integers(1, n_tracks, n_pairs)) % n_tracks])


def judge(rng, scores, pairs):
    """Order each pair as winner, loser, by a Bradley-Terry draw."""
    upset = rng.random(len(pairs)) > expit(scores[pairs[:, 0]] - scores[pairs[:, 1]])
    return np.where(upset[:, None], pairs[:, ::-1], pairs)


def problem(rng, n_tracks, n_pairs, *, strength=1.5):
    """A kernel, comparisons, and the true scores, which the kernel explains in part."""
    points = rng.normal(size=(n_tracks, 6))
    scores = strength * (points[:, 0] + np.sin(2 * points[:, 1]) + 0.3 * rng.normal(size=n_tracks))
    K = np.exp(-cdist(points, points) / 3.3)
    return K, judge(rng, scores, random_pairs(rng, n_tracks, n_pairs)), scores


def eigen_features(K):
    values, vectors = np.linalg.eigh(K)
    kept = values > 1e-13 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])


def reference_scores(features, pairs, weight, gamma, prior=None):
    """The optimum's scores, by damped Newton steps with the dense Hessian of the weights."""
    prior = np.zeros(len(features)) if prior is None else prior
    weight = np.ones(len(pairs)) if weight is None else weight
    X, offset = features[pairs[:, 0]] - features[pairs[:, 1]], prior[pairs[:, 0]] - prior[pairs[:, 1]]

    def objective(w):
        return weight @ np.logaddexp(0, -(X @ w + offset)) + gamma * w @ w

    w = np.zeros(X.shape[1])
    for _ in range(200):
        margin = X @ w + offset
        hessian = (X.T * weight * expit(margin) * expit(-margin)) @ X + 2 * gamma * np.eye(len(w))
        step = np.linalg.solve(hessian, X.T @ (weight * expit(-margin)) - 2 * gamma * w)
        while objective(w + step) > objective(w) * (1 + 1e-12):
            step /= 2
        w += step
        if np.abs(X @ step).max(initial=0) < 1e-9:
            break
    return prior + features @ w


HARD_CASES = ("usual", "separable", "sparse", "disconnected", "duplicates", "star", "linear", "identity")


def hard_case(rng, name, n_tracks=40):
    """Features and comparisons."""
    K, pairs, scores = problem(rng, n_tracks, 6 * n_tracks)
    features, tracks = eigen_features(K), np.arange(n_tracks)
    unscaled = np.column_stack([scores, rng.normal(size=(n_tracks, 14))]) * np.logspace(-1, 1.5, 15) + 20
    return {
        "usual": (features, pairs),
        "separable": (features, judge(rng, 1e9 * scores, pairs)),
        "sparse": (features, pairs[: n_tracks // 2]),
        "disconnected": (features, pairs[pairs[:, 0] % 4 == pairs[:, 1] % 4]),
        "duplicates": (features[tracks // 2], pairs),
        "star": (features, judge(rng, scores, np.column_stack([0 * tracks, tracks])[1:])),
        "linear": (unscaled, pairs),
        "identity": (np.eye(n_tracks), pairs),
    }[name]
