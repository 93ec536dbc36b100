"""Adjusting a score model to a listener's ratings, such as those given by dragging tracks on the map.

In a dimension that the base model has, the listener's score is the base's plus a Gaussian process g with the base's
kernel. Three kinds of observation shape g:

- At a rated track it is the rating less the base's score, so that even a step over a border changes its word.
- At the bystanders it is 0, with a little noise. Those are some unrated tracks of the same library, but for those
  that sound most like a rated track. Without them, one rating would move all of a library that is of one style.
- At the anchors, which are some of the base's landmarks, it is 0 with much noise. They hold other music in place.

Nothing is tuned on the ratings, and no shift or slope is fitted to them. People correct the tracks that are most
wrong, and a line through those would turn the whole library round.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import solve, solve_triangular

from ..._runtime import LOCAL, Runtime
from ..._types import Array, StrPath
from ...audio.each import each_track
from ...audio.scan import find_audio
from ...datasets.kinds import Ratings
from ...kernels.nystrom import draw_landmarks, feature_basis
from ...learners.ratings import fit_ratings
from ..views.front_end import TrackDensities
from .adjustment import Adjustment, kernel_mix
from .heads import BIPOLAR, Head, rating_scale
from .model import ScoreModel

ANCHORS = 512
"""The most that are drawn. The noise of each is then the kernel's own variance, and with fewer each is firmer."""

LOOSENING = 10
"""Every so many ratings add that much noise to the anchors again, so that a listener who rates a lot is followed."""

RATING_NOISE, BYSTANDER_NOISE = 1e-5, 0.05
"""As shares of g's variance at the track. A lone rated track goes 1 / (1 + the first) of the way."""

UNRATED = 48
"""How many of the library's unrated tracks are analysed."""

_NEAREST = 0.05  # the share of those that may follow each rated track
_CLOSE = 0.5  # of their median squared distance from it: any that are nearer may follow as well


def check_ratings(model: ScoreModel, labels: Ratings, gamma: float | None = None) -> None:
    """Raise ValueError unless `labels` can adjust `model`."""
    if gamma is not None:
        raise ValueError("gamma is for comparisons, and these labels are ratings")
    for name, values in zip(labels.dimensions, labels.values.T, strict=True):
        least = 1 if name in model.heads else 2
        if np.isfinite(values).sum() < least:
            raise ValueError(f'"{name}" needs ratings for at least {least} of the tracks with usable audio')
        if name in model.heads and model.heads[name].scale == BIPOLAR and (outside := abs(values) > 1).any():
            track = int(outside.argmax())
            raise ValueError(
                f'{labels.place(track)}: the {name} of "{labels.tracks[track]}" is {values[track]:g}, but the model '
                "to start from scores on −1..1; put the ratings on that scale, with 0 for neutral"
            )


def unrated_sample(model: ScoreModel, folder: StrPath, rated: Sequence[Path], runtime: Runtime) -> list[TrackDensities]:
    """Some of the other tracks under `folder`. One that cannot be read is passed over, since no label names it."""
    files = sorted(set(find_audio(folder)[0]).difference(rated))
    drawn = [files[index] for index in draw_landmarks(len(files), UNRATED)]
    quiet = Runtime(runtime.client, runtime.progress, lambda _: None)
    return [track for _, track in each_track(model.front_end.analyse, drawn, quiet)]


def correct(
    model: ScoreModel,
    tracks: TrackDensities,
    labels: Ratings,
    unrated: Sequence[TrackDensities] = (),
    *,
    n_landmarks: int | None = None,
    runtime: Runtime = LOCAL,
) -> ScoreModel:
    """`model` adjusted to `labels`, whose tracks its front end described as `tracks`, beside the `unrated` ones.

    Ratings of a known dimension are on the model's scale, and its standard errors stay as they are. A new dimension
    is learned from its ratings alone. A rated track is music, whatever the model's detector says.
    """
    check_ratings(model, labels)
    parts = [tracks, TrackDensities.join(unrated)] if unrated else [tracks]
    frame = Adjustment(model, parts, ANCHORS, n_landmarks, runtime)
    adjusted = frame.adjusted(labels.dimensions, partial(_learn, frame, labels))
    return replace(adjusted, detector=model.detector and model.detector.overruled(tracks))


def _learn(frame: Adjustment, labels: Ratings, name: str) -> tuple[Head, dict[str, Any]]:
    model, values = frame.model, labels.values[:, labels.dimensions.index(name)]
    weights, rated = kernel_mix(model, name), np.flatnonzero(np.isfinite(values))
    (gram,) = frame.landmarks.track_rows(weights[None], frame.landmarks.as_tracks())
    scores, rows = frame.measure(name, frame.tracks, frame.used)
    basis = feature_basis(gram)
    features, about = rows @ basis, {"ratings": len(rated)}
    if name not in model.heads:
        fit = fit_ratings(features[rated], values[rated])
        return Head.from_posterior(rating_scale(labels.values), weights, frame.placed(basis), fit), about
    head, anchors = model.heads[name], gram[: -len(frame.owners)] @ basis
    seen = np.append(rated, len(values) + _bystanders(features[rated], features[len(values) :]))
    gaps = np.pad(values[rated] - scores[rated, model.dimensions.index(name)], (0, len(seen) - len(rated)))
    noise = weights.sum() * len(anchors) / ANCHORS * (1 + len(rated) / LOOSENING)
    shares = np.where(seen < len(values), RATING_NOISE, BYSTANDER_NOISE)
    change = _change(anchors / noise**0.5, features[seen], gaps, shares, np.isin(seen, frame.owners))
    return replace(head, coefficients=head.coefficients + np.outer(weights, frame.placed(basis) @ change)), about


def _bystanders(rated: Array, unrated: Array) -> Array:
    """The indices of the unrated tracks that are to stay, from the features of both kinds."""
    from scipy.spatial.distance import cdist  # slow to import, and plain training does without it

    if not len(unrated):
        return np.empty(0, int)
    distances = cdist(rated, unrated, "sqeuclidean")
    nearest, median = np.quantile(distances, [_NEAREST, 0.5], axis=1, keepdims=True)
    return np.flatnonzero((distances > np.maximum(nearest, _CLOSE * median)).all(axis=0))


def _change(anchors: Array, features: Array, gaps: Array, shares: Array, is_landmark: Array) -> Array:
    """The (R,) weights of g, from the (N, R) `features` of tracks where it is `gaps`.

    `anchors` holds the anchors' features, divided by their noise's deviation. The tracks' noise is `shares` of
    g's variance.
    """
    precision = np.eye(features.shape[1]) + anchors.T @ anchors
    variance = np.square(solve_triangular(np.linalg.cholesky(precision), features.T, lower=True)).sum(axis=0)
    # The features miss what is special about a track that has no landmark of its own, so that counts as noise.
    noise = np.where(is_landmark, shares * variance, variance.max())
    weighted = features.T / noise
    return solve(precision + weighted @ features, weighted @ gaps, assume_a="pos")
