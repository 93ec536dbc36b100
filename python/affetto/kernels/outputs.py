"""What the kernel transformers share: their three outputs, and the names of their columns."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np
from scipy.fft import dct
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._runtime.resources import require_memory
from .._runtime.threads import parallel_map
from .._types import Array

Output = Literal["kernel", "distance", "features"]

_CHUNK = 256  # rows at a time: few enough to stay in the cache, and to share out among the cores


class KernelTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer whose `output` is a kernel, distances or features. Its fit sets `_n_features_out`."""

    _fitted_with: tuple[tuple[str, object], ...] = ()  # the parameters that `fit` and `transform` must agree on

    @available_if(lambda self: self.output is not None)  # a LowRank cannot become a data frame
    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the class's name in lower case, numbered for each column."""
        return super().get_feature_names_out()

    def _freeze(self, *names: str) -> None:
        self._fitted_with = tuple((name, getattr(self, name)) for name in names)

    def _check_fit(self) -> None:
        check_is_fitted(self)
        for name, value in self._fitted_with:
            if (now := getattr(self, name)) != value:
                raise ValueError(f"it was fitted with {name}={value!r}; fit it again to use {name}={now!r}")

    def _in_chunks(self, rows: Callable[[slice], Array], count: int) -> Array:
        """Return the output for `count` tracks, which `rows` gives for a slice of them."""
        shape = count, self._n_features_out
        require_memory(8 * count * shape[1], f"a {count:,} × {shape[1]:,} result", 'use output="features"')
        result, chunks = np.empty(shape), [slice(first, first + _CHUNK) for first in range(0, count, _CHUNK)]
        for chunk, part in zip(chunks, parallel_map(rows, chunks, ahead=2), strict=True):
            result[chunk] = part
        return result


def check_output(output: object) -> None:
    if output not in get_args(Output):
        raise ValueError(f'output must be "kernel", "distance" or "features", not {output!r}')


def distances(kernel: Array, own: Array | float, others: Array | float) -> Array:
    """Turn `kernel` into sqrt(k(x, x) + k(y, y) − 2 k(x, y)), given the `own` kernels of its rows and its columns'."""
    kernel *= -2
    kernel += np.reshape(own, (-1, 1)) + others
    return np.sqrt(np.maximum(kernel, 0, out=kernel), out=kernel)


def plain_features(rows: Array, basis: Array, length: Array | float) -> Array:
    """The (n, R + 1) features of tracks with these kernel `rows` against the landmarks, and sqrt k(x, x) = `length`.

    The Nyström features of a track that is like no landmark are near 0, in the middle of the others. So one more
    feature holds the length that they lack. A rotation, which changes no distance or product, spreads it over all
    columns, where methods that look at one column at a time can see it.
    """
    features = rows @ basis
    return dct(np.column_stack([features, length - np.linalg.norm(features, axis=1)]), norm="ortho")
