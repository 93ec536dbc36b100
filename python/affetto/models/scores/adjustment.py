"""The frame for adjusting a score model: `adapting` fills it from comparisons, and `correcting` from ratings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._runtime import Runtime
from ..._runtime.resources import require_memory
from ..._types import Array
from ...kernels.nystrom import draw_landmarks, landmark_order
from ..views.front_end import TrackDensities
from ..views.landmarks import Landmarks, as_saved, landmark_count
from .heads import Head
from .model import ScoreModel

_CHUNK = 1024


class Adjustment:
    """A `base` model, with up to `n_landmarks` windows from each of `parts` added. The first part has the labels.

    Attributes
    ----------
    model : the base with those windows after its own landmarks. Its scores are still the base's.
    tracks, owners : the tracks of all the parts, and the track of each added landmark.
    used, landmarks : the indices of the anchors and then of the added landmarks, and those landmarks. The anchors are
        at most `n_anchors` of the base's landmarks, and stand for other music.
    """

    def __init__(
        self, base: ScoreModel, parts: list[TrackDensities], n_anchors: int, n_landmarks: int | None, runtime: Runtime
    ) -> None:
        self.tracks, self._runtime = TrackDensities.join(parts), runtime
        self._about = {"tracks": len(parts[0]), "started_from": base.about, "base_landmarks": len(base.landmarks)}
        windows, first, old = np.empty(0, int), 0, base.landmarks
        for part in parts:
            windows = np.append(windows, first + _drawn_windows(part.track_of_window, n_landmarks))
            first += int(part.counts.sum())
        size = (32 * len(self.tracks) + 64 * len(windows)) * len(windows)
        require_memory(size, f"learning with {len(windows):,} landmarks", "use fewer")
        densities = {v: batch + as_saved(self.tracks.densities[v][windows]) for v, batch in old.densities.items()}
        heads = {name: head.padded(len(windows)) for name, head in base.heads.items()}
        self.model = replace(base, landmarks=Landmarks(densities, old.terms), heads=heads)
        self.owners = self.tracks.track_of_window[windows]
        self.used = np.append(draw_landmarks(len(old), n_anchors), len(old) + np.arange(len(windows)))
        self.landmarks = self.model.landmarks.take(self.used)

    def measure(self, dimension: str, tracks: TrackDensities, columns: Array) -> tuple[Array, Array]:
        """The `scores_and_rows` of `tracks` in a dimension's kernel, with only the landmarks at `columns`."""
        work = partial(scores_and_rows, self.model, kernel_mix(self.model, dimension), columns=columns)
        scores, rows = zip(*self._runtime.map(work, tracks.chunks(_CHUNK)), strict=True)
        return np.concatenate(scores), np.concatenate(rows)

    def placed(self, basis: Array) -> Array:
        """A `basis` on the last of the used landmarks, with rows of 0 for all the model's other landmarks."""
        whole = np.zeros((len(self.model.landmarks), basis.shape[1]))
        whole[self.used[-len(basis) :]] = basis
        return whole

    def adjusted(self, dimensions: Sequence[str], learn: Callable[[str], tuple[Head, dict[str, Any]]]) -> ScoreModel:
        """The model with the head that `learn` gives for each of `dimensions`, beside a record for `about`."""
        heads, about = dict(self.model.heads), {}
        for done, name in enumerate(dimensions):
            self._runtime.progress("learning", done, len(dimensions))
            heads[name], about[name] = learn(name)
        return replace(self.model, heads=heads, about={**self._about, "dimensions": about})


def _drawn_windows(owners: Array, asked: int | None) -> Array:
    """The sorted indices of random windows, of which no track has two while another has none."""
    order = landmark_order(len(owners))
    firsts = np.sort(np.unique(owners[order], return_index=True)[1])
    return np.sort(np.append(order[firsts], np.delete(order, firsts))[: landmark_count(len(owners), asked)])


def kernel_mix(model: ScoreModel, dimension: str | None = None) -> Array:
    """The (V,) kernel weights of a dimension; for one that the model lacks, the mean of its dimensions'."""
    if dimension in model.heads:
        return model.heads[dimension].weights
    return np.mean([head.weights for head in model.heads.values()], axis=0)


def scores_and_rows(
    model: ScoreModel, weights: Array, tracks: TrackDensities, columns: Array | slice = slice(None)
) -> tuple[Array, Array]:
    """The unclipped (N, D) scores of `tracks`, and their (N, L) rows in the kernel with the (V,) `weights`."""
    scores, (kernel,) = model.window_scores(tracks, [weights])
    return tracks.track_means(scores), tracks.track_means(kernel[:, columns])
