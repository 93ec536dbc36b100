import numpy as np
import pytest

from affetto.kernels.lowrank import LowRank
from affetto.learners import sources
from affetto.learners.kglm import fit_kglm
from affetto.learners.sources import OWN, SourceRatings, fit_sources, source_kernel


def dense(K):
    return K.features @ K.features.T if isinstance(K, LowRank) else K


def rated(*values):
    """Sources that rate one run of tracks after another."""
    source = np.repeat(np.arange(len(values)), [len(v) for v in values])
    return SourceRatings(np.arange(len(source)), source, np.concatenate(values), np.ones(len(source)))


def scores(fit, features):
    return (features - fit.centre) @ fit.weights + fit.intercept


@pytest.mark.parametrize(("rank", "low_rank"), [(2, True), (20, True), (20, False)])
def test_the_kernel_is_the_formula_in_every_form(rng, rank, low_rank):
    features = rng.normal(size=(30, rank))
    K, track, source = features @ features.T, rng.integers(30, size=50), rng.integers(3, size=50)
    found = source_kernel(LowRank(features) if low_rank else K, track, source, 0.3, 2)
    same = source[:, None] == source
    np.testing.assert_allclose(dense(found), K[np.ix_(track, track)] * (1 + 0.3 * same) + 2 * same, atol=1e-9)
    assert isinstance(found, LowRank) == (rank == 2)
    np.testing.assert_array_equal(K, features @ features.T)


def test_many_participants_with_few_comparisons_teach_the_shared_and_their_own_taste(rng):
    features, shared = rng.normal(size=(40, 3)), np.array([2.0, 0, 0])
    tastes = shared + rng.normal(size=(100, 3))
    who, pairs = np.arange(100).repeat(12), np.array([rng.choice(40, 2, replace=False) for _ in range(1200)])
    lost = ((features[pairs[:, 0]] - features[pairs[:, 1]]) * tastes[who]).sum(axis=1) < 0
    pairs[lost] = pairs[lost, ::-1]
    source, track = np.divmod(np.arange(-40, 4000), 40)  # source -1 answers nothing, so it has the shared taste
    K = source_kernel(LowRank(features), track, source)
    fitted = (K @ fit_kglm(K, pairs + 40 * (who[:, None] + 1), gamma=0.2)).reshape(101, 40)
    assert np.corrcoef(fitted[0], features @ shared)[0, 1] > 0.98
    assert np.corrcoef((fitted[1:] - fitted[0]).ravel(), ((tastes - shared) @ features.T).ravel())[0, 1] > 0.5


@pytest.mark.parametrize("rank", [4, 60])
def test_the_fit_is_the_gaussian_process(rng, monkeypatch, rank):
    noise, shared = np.array([0.2, 0.5, 0.9]), 0.7
    monkeypatch.setattr(sources, "_variances", lambda *_: (shared, noise.copy()))
    monkeypatch.setattr(sources, "BLOCK", 7)
    features = rng.normal(size=(30, rank))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    track, source = np.r_[:20, 10:30, :5], np.repeat([0, 1, 2], [20, 20, 5])
    ratings = SourceRatings(track, source, 3 * rng.normal(size=45) + 5 * source, rng.uniform(0.5, 2, 45))
    fit, _ = fit_sources(features, ratings, np.arange(30), np.array([2.0, 1, 1]))

    K, same = shared * features @ features.T, source[:, None] == source
    covariance = K[np.ix_(track, track)] * (1 + OWN * same) + 1e6 * same
    covariance += np.diag((noise / [2, 1, 1])[source] / ratings.precision)
    standard = np.concatenate([(v - v.mean()) / v.std() for v in np.split(ratings.value, [20, 40])])
    expected = K[:, track] @ np.linalg.solve(covariance, standard)
    first = ratings.value[:20]
    expected = first.mean() + first.std() * (expected - expected[:20].mean())
    np.testing.assert_allclose(scores(fit, features), expected, atol=1e-4)


def test_scales_do_not_matter_and_a_source_of_noise_does_little_harm(rng):
    features = rng.normal(size=(700, 20))
    truth = features[:, :4].sum(axis=1) / 2
    clean, signs = truth[:60] + 0.3 * rng.normal(size=60), np.sign(truth[60:200] + rng.normal(size=140))
    noise = rng.normal(size=300)

    def fitted(*values):
        return scores(fit_sources(features, rated(*values), np.arange(700))[0], features)[500:]

    found = fitted(clean, signs, noise)
    np.testing.assert_allclose(fitted(10 * clean + 3, 50 * signs - 7, noise / 9), 10 * found + 3, atol=1e-6)
    assert np.corrcoef(found, truth[500:])[0, 1] > 0.95


def test_the_variance_matches_the_error_on_new_tracks_of_the_first_source(rng):
    features = rng.normal(size=(2600, 60))
    values = features @ rng.normal(size=60) / 8 + 0.6 * rng.normal(size=2600)
    other = features[300:600] @ rng.normal(size=60) / 16 + values[300:600]
    fit, _ = fit_sources(features, rated(4 * values[:300], other), np.arange(2600))
    new = features[600:] - fit.centre
    variance = (new @ fit.covariance * new).sum(axis=1) + fit.noise
    assert np.mean((scores(fit, features[600:]) - 4 * values[600:]) ** 2 / variance) == pytest.approx(1, abs=0.2)


def test_sources_without_a_difference_are_left_out(rng):
    features, values = rng.normal(size=(20, 3)), rng.normal(size=10)
    fit, _ = fit_sources(features, rated(np.ones(9), values, np.ones(1)), np.zeros(20))
    assert scores(fit, features)[9:19].mean() == pytest.approx(values.mean())
    with pytest.raises(ValueError, match="no source puts one track above another"):
        fit_sources(features, rated(np.ones(9), np.zeros(3)), np.arange(20))
