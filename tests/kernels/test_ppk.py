import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import affetto
from affetto.kernels import estimator
from affetto.kernels.lowrank import LowRank
from random_densities import random_batch


def test_shaping_follows_its_definition_and_new_rows_share_the_eigenbasis(rng):
    batch = affetto.Histograms(rng.dirichlet(np.full(8, 0.1), 90))
    distance = np.maximum(-affetto.log_gram(batch), 0)
    shaped = np.exp(-np.sqrt(distance / np.median(distance[:80, :80][np.triu_indices(80, 1)])))
    values, vectors = np.linalg.eigh(shaped[:80, :80])
    assert values[0] < -1e-3
    projection = vectors[:, values > 0] @ vectors[:, values > 0].T

    kernel = affetto.PPK()
    assert_allclose(kernel.fit_transform(batch[:80]), shaped[:80, :80] @ projection, atol=1e-9)
    assert_allclose(pickle.loads(pickle.dumps(kernel)).transform(batch), shaped[:, :80] @ projection, atol=1e-9)


def test_the_raw_kernel_of_means_is_the_squared_exponential(rng):
    frames = [rng.standard_normal((5, 3)) for _ in range(8)]
    means = np.array([track.mean(0) for track in frames])
    K = affetto.PPK(q=1, shaping=None).fit_transform(affetto.Mean(length_scale=0.7).fit_transform(frames))
    assert_allclose(K, np.exp(-cdist(means, means, "sqeuclidean") / (4 * 0.7**2)))
    shaped = [affetto.PPK().fit_transform(affetto.Mean(scale).fit_transform(frames)) for scale in (0.1, 30)]
    assert_allclose(*shaped, atol=1e-10)


def test_duplicates_and_disjoint_tracks_stay_finite():
    K = affetto.PPK().fit_transform(affetto.Histograms([[1, 0], [1, 0], [0, 1]]))
    assert_allclose(K, [[1, 1, 0], [1, 1, 0], [0, 0, 1]], atol=1e-12)
    assert affetto.PPK().fit_transform(affetto.Histograms([[1.0]])).tolist() == [[1]]


def test_the_nystrom_form_is_exact_on_its_landmarks(rng):
    batch = affetto.Gaussians(rng.standard_normal((60, 3)), np.ones((60, 3)))
    kernel = affetto.PPK(n_landmarks=25).fit(batch)
    features, own = (kernel.transform(part).features for part in (batch, kernel.landmarks_))
    assert_allclose(features @ own.T, affetto.PPK().fit(kernel.landmarks_).transform(batch), atol=1e-4)


def test_the_nystrom_form_is_automatic_above_the_limit_and_feeds_the_learner(rng, monkeypatch):
    monkeypatch.setattr(estimator, "DENSE_LIMIT", 100)
    monkeypatch.setattr(estimator, "LANDMARKS", 40)
    batch = affetto.Gaussians(rng.standard_normal((400, 2)), np.ones((400, 2)))
    assert affetto.PPK().fit_transform(batch[:100]).shape == (100, 100)
    kernel = affetto.PPK()
    K = kernel.fit_transform(batch[:300])
    assert isinstance(K, LowRank)
    pairs = rng.permuted(np.tile(np.arange(300), (5, 1)), axis=1).reshape(-1, 2)
    pairs = np.take_along_axis(pairs, np.argsort(-batch.mean[pairs, 0], axis=1), 1)
    scores = affetto.PairwiseKGLM().fit(K, pairs).decision_function(kernel.transform(batch[300:]))
    assert np.corrcoef(scores, batch.mean[300:, 0])[0, 1] > 0.95


def test_grid_search_over_frames_and_over_densities(rng):
    memory = rng.uniform(-0.9, 0.9, 45)
    frames = []
    for strength in memory:
        noise = rng.standard_normal((rng.integers(300, 400), 2))
        frames.append((noise[1:] + strength * noise[:-1]) / np.hypot(1, strength))
    pipeline = make_pipeline(affetto.DAR(), affetto.PPK(), KernelRidge(kernel="precomputed", alpha=0.1))
    search = GridSearchCV(clone(pipeline), {"dar__order": [0, 1]}, cv=3, error_score="raise").fit(frames, memory)
    assert search.best_params_ == {"dar__order": 1}
    assert search.best_score_ > 0.8
    batch = affetto.DAR(1).fit_transform(frames)
    assert (
        GridSearchCV(pipeline[1:], {"ppk__q": [0.5, 1]}, cv=3, error_score="raise").fit(batch, memory).best_score_ > 0.8
    )


def test_bad_input(rng):
    batch = random_batch(rng, "dar", 4)
    with pytest.raises(ValueError, match="shaping"):
        affetto.PPK(shaping="cube").fit(batch)
    with pytest.raises(ValueError, match="at least one track"):
        affetto.PPK().fit(batch[:0])
    with pytest.raises(ValueError, match="differ"):
        affetto.PPK().fit(batch).transform(random_batch(rng, "var", 2))


def test_the_nystrom_form_serves_ratings_and_tells_other_learners_the_way_out(rng):
    batch = affetto.Gaussians(rng.standard_normal((60, 2)), np.ones((60, 2)))
    ratings = batch.mean[:40, 0] + 0.1 * rng.standard_normal(40)
    exact, low_rank = (
        make_pipeline(affetto.PPK(n_landmarks=count), affetto.KernelRatings()).fit(batch[:40], ratings)
        for count in (None, 40)
    )
    assert_allclose(
        low_rank.predict(batch[40:], return_std=True), exact.predict(batch[40:], return_std=True), atol=1e-3
    )
    assert exact.predict(batch[:40], return_std=True)[1].min() >= np.sqrt(exact[-1].loss_) / 2
    with pytest.raises(TypeError, match="set its output"):
        make_pipeline(affetto.PPK(n_landmarks=9), KernelRidge(kernel="precomputed")).fit(batch[:40], ratings)
