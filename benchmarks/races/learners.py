"""The kGLM against scikit-learn's logistic regression on the kernel's eigen-features."""

import time
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from affetto.learners.kglm import fit_kglm
from affetto.learners.leave_out import leave_one_excerpt_out

from ..suite.learners import dense_problem
from .harness import Race

GAMMA = 0.3
FOLDS_TIMED = 3


def eigen_differences(K, pairs):
    values, vectors = np.linalg.eigh(K)
    features = vectors * np.sqrt(values.clip(0))
    return features[pairs[:, 0]] - features[pairs[:, 1]]


def logistic(differences, solver, tolerance, threads):
    """The margins at the optimum. Every other row is turned round, since there must be two classes."""
    sign = np.resize([1.0, -1.0], len(differences))
    model = LogisticRegression(C=1 / (2 * GAMMA), fit_intercept=False, solver=solver, tol=tolerance, max_iter=5000)
    with threadpool_limits(threads, "blas"):
        return differences @ model.fit(differences * sign[:, None], sign).coef_[0]


def best_peer(K, pairs):
    """The quickest solver and thread count, at the loosest tolerance that gives margins within 1e-4."""
    differences, scores = eigen_differences(K, pairs), K @ fit_kglm(K, pairs, gamma=GAMMA)
    optimum, timed = scores[pairs[:, 0]] - scores[pairs[:, 1]], []
    for solver in ("lbfgs", "newton-cg", "newton-cholesky"):
        for tolerance in (1e-6, 1e-7, 1e-8, 1e-9):
            if np.abs(logistic(differences, solver, tolerance, 1) - optimum).max() < 1e-4:
                for threads in (1, None):
                    fit = partial(logistic, solver=solver, tolerance=tolerance, threads=threads)
                    started = time.perf_counter()
                    fit(differences)
                    timed.append((time.perf_counter() - started, f"scikit-learn {solver}", fit))
                break
    return min(timed, key=lambda entry: entry[0])[1:]


def race_kglm():
    K, pairs = dense_problem()
    name, fit = best_peer(K, pairs)
    yield Race(
        "kGLM fit, N=1240 M=7752",
        lambda: fit_kglm(K, pairs, gamma=GAMMA),
        name,
        lambda: fit(eigen_differences(K, pairs)),
        5,
    )
    differences = eigen_differences(K, pairs)
    yield Race(
        "leave-one-excerpt-out, N=1240 M=7752",
        lambda: leave_one_excerpt_out(K, pairs, gamma=GAMMA),
        f"{name}, refits",
        lambda: [fit(differences[(pairs != track).all(axis=1)]) for track in range(FOLDS_TIMED)],
        300,
        peer_scale=len(K) / FOLDS_TIMED,
    )
