"""The codebook's k-means, against scikit-learn's and on data whose centres are known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import MiniBatchKMeans

from affetto.representations.codebook import fit_codebook


def distortion(frames, centres):
    return cdist(frames, centres, "sqeuclidean").min(axis=1).mean()


@pytest.mark.parametrize("size", [1, 16, 200])
def test_codewords_fit_as_closely_as_those_of_scikit_learn(rng, size):
    tracks = [rng.normal(size=6) + rng.uniform(0.3, 1, 6) * rng.normal(size=(300, 6)) for _ in range(30)]
    frames = np.concatenate(tracks)
    peer = MiniBatchKMeans(size, batch_size=2048, n_init=1, random_state=0).fit(frames).cluster_centers_
    assert distortion(frames, fit_codebook(tracks, size)) < 1.02 * distortion(frames, peer)


def test_each_of_some_distant_clusters_gets_a_codeword(rng):
    centres = 1e6 + 100 * rng.normal(size=(20, 4))
    tracks = [centre + rng.normal(size=(rng.integers(100, 900), 4)) for centre in centres]
    assert cdist([track.mean(axis=0) for track in tracks], fit_codebook(tracks, 20)).min(axis=1).max() < 0.1


def test_silence_does_not_waste_the_codewords(rng):
    codebook = fit_codebook([np.zeros((60_000, 3)), rng.normal(size=(200, 3))], 40)
    assert len(np.unique(codebook.round(6), axis=0)) == 40


def test_a_codebook_depends_on_its_seed_and_not_on_the_threads(rng, monkeypatch):
    tracks = [rng.normal(size=(3000, 20))]
    first = fit_codebook(tracks, 64)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(fit_codebook(tracks, 64), first)
    assert not np.allclose(fit_codebook(tracks, 64, seed=1), first)
