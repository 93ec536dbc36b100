import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import RBF

from affetto.learners import weights
from affetto.learners.weights import kernel_weights


def views(rng, count):
    """Four kernels, and ratings that depend on the first alone."""
    points = rng.normal(size=(4, count, 2))
    return [RBF(1.0)(p) for p in points], np.sin(2 * points[0]).sum(axis=1) + 0.3 * rng.normal(size=count)


def test_weights_maximise_the_posterior(rng, monkeypatch):
    monkeypatch.setattr(weights, "TOLERANCE", 1e-6)
    monkeypatch.setattr(weights, "MAX_STEPS", 50)
    kernels, values = views(rng, 60)
    target = (values - values.mean()) / values.std()

    def loss(logs):
        covariance = np.tensordot(np.exp(logs[:4]), kernels, 1)
        covariance += (np.exp(logs[4]) + weights.JITTER) * np.eye(60)
        prior = 4 * logs[:4].var() / weights.SPREAD**2
        prior += ((logs[:4].mean() - np.log(1 / 4)) / 2) ** 2 + ((logs[4] - np.log(0.15)) / 3) ** 2
        return prior / 2 - multivariate_normal.logpdf(target, cov=covariance)

    best = np.exp(minimize(loss, np.zeros(5)).x[:4])
    np.testing.assert_allclose(kernel_weights(kernels, values=values), best / best.sum(), atol=2e-3)


def test_the_informative_kernel_wins_from_ratings_and_from_comparisons(rng):
    kernels, values = views(rng, 200)
    pairs = rng.integers(200, size=(1000, 2))
    pairs = np.where((values[pairs[:, 0]] > values[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])
    for found in kernel_weights(kernels, values=values), kernel_weights(kernels, pairs=pairs):
        assert found[0] > 0.7
        assert found.min() > 0
        assert found.sum() == pytest.approx(1)


def test_few_labels_keep_the_weights_near_equal(rng):
    kernels, values = views(rng, 200)
    samples = [np.where(np.arange(200) // 10 == k, values, np.nan) for k in range(20)]
    assert np.median([kernel_weights(kernels, values=few).max() for few in samples]) < 0.5
    np.testing.assert_array_equal(kernel_weights(kernels, pairs=np.array([[0, 1]])), 0.25)
    np.testing.assert_array_equal(kernel_weights(kernels, pairs=np.empty((0, 2))), 0.25)
    np.testing.assert_array_equal(kernel_weights(kernels, values=np.ones(200)), 0.25)


def test_recognising_the_artist_earns_less_once_groups_are_known(rng):
    kernels, values = views(rng, 200)
    groups = np.arange(200) // 5
    values = values + 2 * rng.normal(size=40)[groups]
    kernels = [kernels[0], (groups[:, None] == groups).astype(float)]
    blind = kernel_weights(kernels, values=values)
    assert kernel_weights(kernels, values=values, groups=groups)[1] < blind[1] - 0.1


def test_a_sample_decides_for_many_tracks(rng, monkeypatch):
    monkeypatch.setattr(weights, "MAX_TRACKS", 100)
    kernels, values = views(rng, 300)
    assert kernel_weights(kernels, values=values)[0] > 0.7


def test_bad_input_is_refused(rng):
    kernels, values = views(rng, 20)
    with pytest.raises(ValueError, match="either"):
        kernel_weights(kernels)
    with pytest.raises(ValueError, match="one size"):
        kernel_weights([kernels[0], np.eye(3)], values=values)
    with pytest.raises(ValueError, match="as many ratings"):
        kernel_weights(kernels, values=values[:5])
    with pytest.raises(ValueError, match="semi-definite"):
        kernel_weights([kernels[0], -5 * kernels[1]], values=values)
