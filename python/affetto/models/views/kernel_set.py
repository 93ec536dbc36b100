"""The kernels of a recipe among some tracks, in the form that training and evaluation both learn from."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg

from ..._runtime import LOCAL, Runtime
from ..._runtime.resources import require_memory
from ..._runtime.threads import fork_safe_lock, parallel_map
from ..._types import Array
from ...kernels.gram import log_gram
from ...kernels.lowrank import Kernel, LowRank
from ...kernels.nystrom import CHUNK, feature_basis, landmark_order, nystrom_features
from ...kernels.settings import KernelSettings
from ...kernels.shaping import distance_scale, shape
from .front_end import TrackDensities
from .landmarks import EXACT_LIMIT, Landmarks, ShapedKernel, as_saved, landmark_count, mean_log_gram
from .recipe import KernelRecipe
from .specs import View, unusual

_CLEARLY_POSITIVE = 0.01  # an eigenvalue far above the damping of `feature_basis`
_repairing = fork_safe_lock()


class LandmarkKernels:
    """Each kernel of `recipe`, computed once among a sample of the tracks' windows.

    The sample is what the kernels' weights are learned on, and the landmarks are its first windows. A track's
    features come from its kernel with the landmarks. With `folds`, enough is kept for `trained_on` to serve
    every fold of a cross-validation without computing a kernel again.
    """

    def __init__(
        self,
        tracks: TrackDensities,
        recipe: KernelRecipe,
        n_landmarks: int | None = None,
        runtime: Runtime = LOCAL,
        folds: int | None = None,
    ) -> None:
        self.names, self.combine = list(map(str, recipe.choices)), recipe.combine
        self._tracks, self._runtime, self._asked, self._flip = tracks, runtime, n_landmarks, False
        self.n_windows = total = int(tracks.counts.sum())
        wanted = max(landmark_count(total, n_landmarks), EXACT_LIMIT)
        order = landmark_order(total)[: wanted if folds is None else wanted * folds // (folds - 1)]
        size = (12 * len(self.names) + 48) * len(order) ** 2
        require_memory(size, f"learning with {len(order):,} landmarks", "use fewer")
        windows = np.sort(order)
        self._drawn, self._owner = windows.searchsorted(order), tracks.track_of_window[windows]
        self._windows, self._kernels = _shaped_kernels(tracks, windows, recipe, runtime)
        self._cache: dict[tuple[bytes, bytes | None], list[Array]] = {}
        self._indefinite = [v for v, choice in enumerate(recipe.choices) if choice.view.family != "mean"]
        self._for_folds = folds is not None
        self._dtype = np.float32 if folds or len(order) < total else np.float64
        # Each track's kernel rows against the sampled windows `_columns`, where they are worth keeping.
        self._rows: Array | None = None
        self._columns = np.arange(len(order))
        if len(order) == total:
            is_single = total == len(tracks)
            self._rows = self._kernels if is_single else np.array([tracks.track_means(K) for K in self._kernels])
        elif folds is not None:
            self._columns = np.sort(self._drawn[: len(order) // 2])
            size = 8 * len(self.names) * len(tracks) * len(self._columns)
            require_memory(size, f"evaluating on {len(tracks):,} tracks", "use fewer tracks, or one representation")
            chunks = self._mean_rows(self._windows.take(self._columns), np.eye(len(self.names)))
            self._rows = np.concatenate(list(chunks), axis=1)
        self._draw(np.ones(len(tracks), bool))

    @property
    def diagonal(self) -> Array:
        """(N,): the least kernel that a track can have with itself, since each of its windows has 1."""
        return 1 / self._tracks.counts

    @property
    def is_whole(self) -> bool:
        """Whether every track's kernel rows are at hand, so that learning computes no more of them."""
        return self._rows is not None

    def __len__(self) -> int:
        return len(self._tracks)

    def trained_on(self, seen: Array) -> Self:
        """The same kernels, with the sample and the landmarks drawn from the tracks of the (N,) mask `seen` alone."""
        part = copy(self)
        part._draw(seen)
        return part

    def flipped(self) -> Self:
        """With the negative eigenvalues of an exact kernel made positive, where training drops them.

        Leave-one-excerpt-out needs one kernel for all its folds. Dropping eigenvalues would leave a null space
        that ties a held-out track's score to the others'.
        """
        part = copy(self)
        part._flip, part._cache = self._exact, {}
        return part

    @property
    def landmarks(self) -> Landmarks:
        return self._windows.take(self._chosen)

    def sample(self) -> tuple[list[Array], Array]:
        """Each kernel among S windows, and the (S,) track of each window, or −1 for one outside the sample.

        Within the sample the kernels are positive semi-definite.
        """
        key = self._sampled.tobytes(), None
        with _repairing:  # the dimensions ask at once, and need the same
            if key not in self._cache:
                self._cache[key] = [negative_part(_among(self._kernels[v], self._sampled)) for v in self._indefinite]
        parts, owner = list(self._kernels), np.full(len(self._owner), -1)
        owner[self._sampled] = self._owner[self._sampled]
        for v, factor in zip(self._indefinite, self._cache[key], strict=True):
            if factor.size:
                padded = np.zeros((len(owner), factor.shape[1]), factor.dtype)
                padded[self._sampled] = factor
                parts[v] = parts[v] + padded @ padded.T
        return parts, owner

    def basis(self, weights: Array) -> Array:
        """The (L, R) basis of the features, for the sum of the kernels with the (V,) `weights`."""
        key = self._chosen.tobytes(), weights.tobytes()
        if key not in self._cache:
            basis = feature_basis(_among(_sum(self._kernels, weights), self._chosen), self._flip)
            self._cache[key] = [basis.astype(np.float32) if self._for_folds else basis]
        return self._cache[key][0]

    def kernel(self, weights: Array) -> Kernel:
        """That sum among all tracks. A track's features are the mean over its windows."""
        if self._rows is None:
            chunks = self._mean_rows(self.landmarks.only(weights > 0), weights[None, weights > 0])
            return LowRank(nystrom_features((rows for (rows,) in chunks), len(self), self.basis(weights)))
        rows = _sum(self._rows, weights)
        if self._for_folds and self._exact and self._is_valid(weights):
            # The features would only give this matrix back, and a fold needs no more.
            return self._tracks.track_means(rows.T.astype(float, order="C"))
        rows = rows.take(self._columns.searchsorted(self._chosen), axis=1).astype(self._dtype, copy=False)
        return LowRank(nystrom_features([rows], len(self), self.basis(weights), self._dtype))

    def outside_rows(self, weights: Array) -> Array:
        """The (S − L, L) kernel rows of the sampled windows that are not landmarks."""
        return _sum(self._kernels, weights)[np.ix_(np.setdiff1d(self._sampled, self._chosen), self._chosen)]

    def _is_valid(self, weights: Array) -> bool:
        """Whether this sum of the kernels needs no repair of its spectrum."""
        return not weights[self._indefinite].any() or _exceeds(_sum(self._kernels, weights), _CLEARLY_POSITIVE)

    def _draw(self, seen: Array) -> None:
        count = landmark_count(int(self._tracks.counts[seen].sum()), self._asked)
        drawn = self._drawn[seen[self._owner[self._drawn]]]
        self._sampled = np.sort(drawn[: max(count, EXACT_LIMIT)])
        self._chosen = np.sort(drawn[np.isin(drawn, self._columns)][:count])
        self._exact = len(self._drawn) == self._tracks.counts.sum() and len(self._chosen) == len(drawn)
        # A landmark is not like a new track, even when it is held out, because it has a feature of its own.
        # So where most tracks are not landmarks, only those judge a fit.
        outside = seen & (np.bincount(self._owner[self._chosen], minlength=len(self)) == 0)
        self.judged = outside if outside.sum() >= seen.sum() / 2 else None

    def _mean_rows(self, landmarks: Landmarks, mixes: Array) -> Iterator[Array]:
        needed = {view: self._tracks.densities[view] for view in landmarks.densities}
        chunks, done = TrackDensities(needed, self._tracks.counts).chunks(CHUNK), 0
        for rows in self._runtime.map(partial(landmarks.track_rows, mixes), chunks):
            yield rows
            done += rows.shape[1]
            self._runtime.progress("features", done, len(self))


def _shaped_kernels(
    tracks: TrackDensities, windows: Array, recipe: KernelRecipe, runtime: Runtime
) -> tuple[Landmarks, Array]:
    """The `windows` as landmarks, and the recipe's (V, S, S) float32 kernels among them."""
    densities = {view: as_saved(tracks.densities[view][windows]) for view in recipe.views}
    kernels, terms = np.empty((len(recipe.choices), len(windows), len(windows)), np.float32), {}

    def build(gram: tuple[View, KernelSettings]) -> None:
        view, settings = gram
        if view.family == "mean":
            values = mean_log_gram(densities[view], densities[view])
            np.fill_diagonal(values, 0)
        else:
            values = log_gram(densities[view], **unusual(settings), progress=runtime.progress)
        values = values.astype(np.float32)
        median = distance_scale(values)
        for v, choice in enumerate(recipe.choices):
            if (choice.view, choice.settings) == gram:
                scale = 1.0 if choice.width is None else choice.width * median
                terms[v] = ShapedKernel(view, scale, choice.power, settings)
                kernels[v] = shape(values, scale, choice.power)

    grams = dict.fromkeys((choice.view, choice.settings) for choice in recipe.choices)
    means = [gram for gram in grams if gram[0].family == "mean"]
    list(parallel_map(build, means))
    for gram in grams:
        if gram not in means:  # `log_gram` uses the cores itself
            build(gram)
    return Landmarks(densities, [terms[v] for v in sorted(terms)]), kernels


def negative_part(kernel: Array) -> Array:
    """The (N, R) factor F for which `kernel` + F Fᵀ is the nearest positive semi-definite matrix, but for rounding."""
    rounding = 100 * np.finfo(kernel.dtype).eps * kernel.diagonal().max()
    if _exceeds(kernel, -rounding):
        return kernel[:, :0]
    values, vectors = linalg.eigh(kernel, subset_by_value=(-np.inf, -rounding))
    return vectors * np.sqrt(-values)


def _exceeds(kernel: Array, least: float) -> bool:
    """Whether all the eigenvalues are over `least`, by Cholesky."""
    shifted = np.array(kernel.T, order="F")
    shifted[np.diag_indices_from(shifted)] -= least
    return not linalg.get_lapack_funcs("potrf", [shifted])(shifted, overwrite_a=True, clean=False)[1]


def _sum(kernels: Array, weights: Array) -> Array:
    if weights.max() == 1:
        return kernels[weights.argmax()]
    return np.tensordot(weights.astype(np.float32), kernels, 1)


def _among(kernel: Array, indices: Array) -> Array:
    return kernel if len(indices) == len(kernel) else kernel.take(indices, axis=0).take(indices, axis=1)
