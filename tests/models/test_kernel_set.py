"""Repairing a kernel's spectrum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from affetto.models.views.kernel_set import negative_part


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
