"""The kernels that training and evaluation learn from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from affetto import Gaussians
from affetto.models.views.front_end import TrackDensities
from affetto.models.views.kernel_set import LandmarkKernels, negative_part
from affetto.models.views.recipe import KernelRecipe


@pytest.mark.parametrize("negative", [0, 1, 7, 30])
@pytest.mark.parametrize("null", [0, 20])
def test_the_negative_part_takes_the_negative_eigenvalues_to_zero(rng, negative, null):
    vectors, values = np.linalg.qr(rng.normal(size=(60, 60)))[0], rng.uniform(0.5, 3, 60)
    values[:negative] *= -0.1
    values[60 - null :] = 0
    kernel = ((vectors * values) @ vectors.T).astype(np.float32)
    factor = negative_part(kernel)
    assert factor.shape == (60, negative)
    assert_allclose(kernel + factor @ factor.T, (vectors * values.clip(0)) @ vectors.T, atol=1e-5)


@pytest.mark.parametrize("spec", ["gaussian-diag", "gaussian-diag,mean"])
def test_a_fold_learns_on_the_kernel_that_training_would_use(rng, spec):
    recipe, seen = KernelRecipe.of(spec), np.arange(20) < 15
    densities = {view: Gaussians(rng.normal(size=(40, 5)), np.ones((40, 5))) for view in recipe.views}
    tracks, weights = TrackDensities(densities, np.full(20, 2)), np.full(len(recipe.choices), 1 / len(recipe.choices))
    fold = LandmarkKernels(tracks, recipe, folds=4).trained_on(seen).kernel(weights)
    features = LandmarkKernels(tracks, recipe).trained_on(seen).kernel(weights).features
    assert_allclose(fold[seen], features[seen] @ features.T, atol=1e-4)
