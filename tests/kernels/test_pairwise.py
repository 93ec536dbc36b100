import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto


def test_it_is_the_inner_product_of_feature_differences(rng):
    x, y = rng.standard_normal((9, 4)), rng.standard_normal((6, 4))
    pairs, others = rng.integers(9, size=(131, 2)), rng.integers(6, size=(7, 2))
    left, right = x[pairs[:, 0]] - x[pairs[:, 1]], y[others[:, 0]] - y[others[:, 1]]
    assert_allclose(affetto.pairwise_kernel(x @ y.T, pairs, others), left @ right.T, atol=1e-12)
    square = affetto.pairwise_kernel(x @ x.T, pairs)
    assert_allclose(square, left @ left.T, atol=1e-12)
    assert_array_equal(affetto.pairwise_kernel(x @ x.T, pairs, pairs[:1]), square[:, :1])


def test_any_layout_and_type(rng):
    K, pairs = rng.integers(-9, 9, (8, 8)), rng.integers(4, size=(5, 2), dtype=np.uint8)
    view = K.astype(np.float32)[::-2, 1::2].T
    expected = affetto.pairwise_kernel(np.ascontiguousarray(view, float), pairs.tolist())
    assert_array_equal(affetto.pairwise_kernel(view, pairs), expected)
    assert_array_equal(affetto.pairwise_kernel(K[::-2, 1::2].T, np.asfortranarray(pairs)), expected)
    assert affetto.pairwise_kernel(K, []).shape == (0, 0)


@pytest.mark.parametrize(
    ("K", "pairs", "message"),
    [
        (np.eye(3), [[0, 1], [2, 3]], "row 1"),
        (np.eye(3), [[0, -1]], "outside"),
        (np.eye(3), [[0.5, 1]], "integers"),
        (np.ones((3, 2)), [[0, 1]], "square"),
        (np.diag([1, np.nan]), [[0, 1]], "track 1"),
    ],
)
def test_bad_input(K, pairs, message):
    with pytest.raises(ValueError, match=message):
        affetto.pairwise_kernel(K, pairs)
