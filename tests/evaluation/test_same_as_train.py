"""A fold of `evaluate` learns what `train` learns from that fold's labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto.datasets.join import join
from affetto.evaluation import comparisons, ratings, task
from affetto.learners.kglm import fit_kglm
from affetto.models.views import kernel_set, landmarks
from affetto.models.views.front_end import FrontEnd


@pytest.mark.parametrize("labels", ["pairs", "ratings"])
@pytest.mark.parametrize("spec", ["dar:4,key/mean,pulse/mean", "mean"])
def test_a_fold_gives_the_scores_of_train(music, monkeypatch, labels, spec):
    # The steps that use no labels see all tracks in an evaluation, so here they are fixed. The windows are
    # short, so that a track has several.
    fitted, learn_fold, first, folds = FrontEnd.fitted, task.learn_fold, [], []
    monkeypatch.setattr(
        FrontEnd, "fitted", lambda *args: first[0] if first else first.append(fitted(*args)) or first[0]
    )
    monkeypatch.setattr(kernel_set, "distance_scale", lambda _: 5.0)

    def record(model, seen, own):
        folds.append((seen, own, (result := learn_fold(model, seen, own))[0]))
        return result

    for module in (comparisons, ratings):
        monkeypatch.setattr(module, "learn_fold", record)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    joined = join(affetto.read_labels(getattr(music, labels)), music.audio)
    affetto.evaluate(music.audio, joined.labels, representations=spec, window=1, folds=3)

    seen, own, learned = folds[0]
    model = affetto.train(music.audio, joined.labels.keep(seen), representation=spec, window=1)
    assert len(model.landmarks) > seen.sum() == 20
    trained = model.score([joined.paths[i] for i in np.flatnonzero(~seen)])[model.dimensions[0]]
    if labels == "pairs":
        scores = learned.kernel @ fit_kglm(learned.kernel, own.pairs, own.weight, gamma=learned.tuned)
        scores -= scores[seen].mean()
    else:
        features, fit = learned.tuned
        scores = (features @ fit.weights + fit.intercept).clip(-1, 1)
    assert_allclose(scores[~seen], trained, atol=2e-3 * trained.std())


def test_a_large_evaluation_keeps_rows_for_every_fold(music, monkeypatch):
    for module in (kernel_set, landmarks):
        monkeypatch.setattr(module, "EXACT_LIMIT", 12)
    monkeypatch.setattr(landmarks, "LANDMARKS", 6)
    recipe = kernel_set.KernelRecipe.of("dar:4,mean")
    tracks = affetto.models.views.corpus.Corpus(sorted(music.audio.iterdir()), ["dar:4,mean"]).tracks
    seen, weights = np.arange(30) % 3 > 0, np.array([0.3, 0.7])
    fold = kernel_set.LandmarkKernels(tracks, recipe, folds=3).trained_on(seen)
    own = fold.landmarks.track_rows(weights[None], tracks)[0]
    assert np.isclose(own[seen].max(axis=0), 1, atol=1e-2).all()
    assert own[~seen].max() < 0.95
    assert_allclose(fold.kernel(weights).features, own @ fold.basis(weights), atol=1e-2)


def test_flipping_makes_the_negative_eigenvalues_positive(rng):
    K = (K := rng.normal(size=(12, 12))) + K.T
    features = K @ kernel_set.feature_basis(K, flip=True)
    assert_allclose(np.linalg.eigvalsh(features @ features.T), np.sort(abs(np.linalg.eigvalsh(K))), atol=1e-5)
