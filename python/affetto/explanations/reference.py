"""The music that a model's accounts are fitted to: its own training windows, or tracks that the user names."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._runtime import Runtime
from .._runtime.threads import parallel_map
from .._types import Array, Paths
from ..audio.each import each_checked_track
from ..kernels.nystrom import draw_landmarks
from ..models.scores.model import ScoreModel
from ..models.views.front_end import TrackDensities
from .account import LEAST_ITEMS, Reference
from .measuring import hear, measure
from .properties import Formula

MOST_ITEMS = 1024
"""Of more windows or tracks than this, a seeded sample is taken."""

LEAST_OWN_TRACKS = 15
"""A dimension that was adjusted on this many tracks is explained on those, and not on the base model's music."""

_CHUNK = 256


def own_windows(model: ScoreModel) -> dict[str, Reference]:
    """For each dimension, the windows that the model keeps of the music that it learned that dimension from."""
    references, measured = {}, {}
    for d, (name, head) in enumerate(model.heads.items()):
        windows, whose = _learned_from(model, name)
        windows = windows[draw_landmarks(len(windows), MOST_ITEMS)]
        if (key := windows.tobytes()) not in measured:
            tracks = model.landmarks.take(windows).as_tracks()
            measured[key] = measure(model.front_end, tracks), _scores(model, tracks)
        properties, scores = measured[key]
        reference = Reference(f"{len(windows):,} windows {whose}", properties, scores[:, d])
        references[name] = reference.without(head.coefficients[:, windows].sum(axis=0))
    return references


def named_music(
    model: ScoreModel, formulas: dict[str, Formula], paths: Paths, runtime: Runtime
) -> dict[str, Reference]:
    """For each dimension, the tracks under `paths`."""
    from ..library.sources import find_files  # the one call upwards: `paths` may name playlists

    files, skipped = find_files(paths)
    files = [files[index] for index in draw_landmarks(len(files), MOST_ITEMS)]
    work = partial(hear, model.front_end, formulas)
    heard = [result for _, result in each_checked_track(work, files, replace(runtime, on_skip=skipped.append))]
    if len(heard) < LEAST_ITEMS:
        problem = f"an account needs at least {LEAST_ITEMS} usable tracks, and the music named has {len(heard)}"
        raise ValueError("\n".join([problem, *map(str, skipped)]))
    for error in skipped:
        runtime.on_skip(error)
    tracks, values = zip(*heard, strict=True)
    properties = {name: np.array([track[name] for track in values]) for name in formulas}
    scores = zip(model.dimensions, _scores(model, TrackDensities.join(tracks)).T, strict=True)
    return {name: Reference(f"{len(heard):,} of your tracks", properties, column) for name, column in scores}


def _learned_from(model: ScoreModel, dimension: str) -> tuple[Array, str]:
    """The indices of a dimension's landmarks, and the words for them."""
    about = model.about
    base, added = np.split(np.arange(len(model.landmarks)), [about.get("base_landmarks", len(model.landmarks))])
    if len(added) >= LEAST_ITEMS and dimension in about["dimensions"] and about["tracks"] >= LEAST_OWN_TRACKS:
        return added, "of the tracks it was adjusted on"
    return base if len(base) >= LEAST_ITEMS else np.append(base, added), "of training music"


def _scores(model: ScoreModel, tracks: TrackDensities) -> Array:
    return np.concatenate([scores for scores, _ in parallel_map(model.predict, tracks.chunks(_CHUNK))])
