"""`evaluate`: the whole evaluation, from audio or from kernels."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import Runtime
from .._types import Array, Client, Progress, StrPath, no_progress
from ..datasets.features import read_features
from ..datasets.frames import Frame, is_frame
from ..datasets.groups import label_columns, read_groups
from ..datasets.headings import heading
from ..datasets.join import join
from ..datasets.kinds import Comparisons, Curves, Labels, Ratings
from ..datasets.labels import Tables, as_labels
from ..datasets.roles import Columns
from ..learners.pairs import check_comparisons
from ..models.participants import listed_names, screen
from ..views.recipe import Window
from .candidates import Candidates
from .given import TrackOrder
from .lineup import FEATURES, Lineup, evaluate_audio, feature_kernels
from .results import Evaluation
from .run import Experiment
from .settings import UNSEEN, EvaluationSettings
from .stored import Models


def evaluate(
    source: StrPath | Mapping[str, Any],
    labels: Tables | Comparisons | Ratings | ArrayLike,
    *,
    columns: Columns | None = None,
    representations: str | Sequence[str] | None = None,
    window: Window = None,
    model: Models = None,
    features: StrPath | Frame | None = None,
    groups: StrPath | Frame | ArrayLike | None = None,
    exclude: str | Sequence[str] = (),
    protocol: str = UNSEEN,
    folds: int = 5,
    splits: int = 1,
    fractions: Sequence[float] = (),
    repetitions: int = 10,
    per_participant: bool = True,
    seed: int = 0,
    densities: StrPath | None = None,
    client: Client | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Cross-validate models on comparisons or ratings.

    Parameters
    ----------
    source
        A folder of audio, or a dict of named models over the labels' tracks. A model is an (N, N) kernel, a
        `LowRank`, a dict of kernels to choose among, `Candidates`, or a function that returns one of these.
    labels
        One or more label tables (files, data frames or dicts of columns), or what `read_labels` made of them.
        With kernels, also an (M, 2) array of winner and loser, or (N,) ratings. A data frame of only `winner` and
        `loser`, as numbers, is then such an array.
    columns
        Which column is which, such as {"track": "stimulus", "valence": "response"}; see `read_labels`. The role
        "group" is for the table of groups.
    representations
        With audio: SPECs such as "dar:10", "combined" (the default), "all" for the paper's eighteen, or
        "all+raw" for those with the paper's unshaped kernel.
    window
        With audio: the seconds that each density describes, or "whole", as in `train`.
    model
        With audio: "bundled", a model file or a loaded model to test as it is, or a list of them. Unless
        representations or features are given too, nothing is trained and every label is tested.
    features
        A table of track and columns of numbers, such as embeddings. It gives the model "features", and with audio
        a weighted sum with each representation, such as "combined+features".
    exclude
        The participants whose answers to leave out. "flagged" stands for all who are flagged.
    groups
        A table of track and group, or a group for each of the labels' tracks. A group stays in one fold.
    protocol
        "unseen-tracks", or the paper's "leave-one-excerpt-out".
    folds, splits
        Unseen tracks are dealt into `folds`, `splits` times over; more splits test more of the comparisons.
    fractions, repetitions
        The shares of the training labels on the learning curves, and the random draws at each.
    per_participant
        Whether to add the studies of participants' own models, if the labels name several.
    densities, client
        With audio: a folder that keeps the densities for the next run, and a Dask client to analyse on.

    Examples
    --------
    >>> result = affetto.evaluate("music/", "ratings.csv", representations=["mean", "dar:10"], folds=2)
    >>> result.study("arousal")["dar:10"].error < 0.5  # better than guessing
    True
    """
    names = tuple(listed_names(exclude))
    settings = EvaluationSettings(
        protocol, folds, splits, tuple(fractions), repetitions, per_participant, seed, window, names
    )
    named = label_columns(columns, _is_table(groups))
    if not isinstance(source, Mapping):
        if not isinstance(source, str | os.PathLike):
            raise ValueError('the source is a folder of audio, or a dict of named kernels such as {"dar": K}')
        table = _table(labels, named, source)
        if table is None:
            raise ValueError("with audio, the labels must be a table, which names the tracks")
        joined = join(table, source)
        if _is_table(groups):
            groups = read_groups(groups, joined.paths, columns)
        elif groups is not None:
            ordered = _groups(TrackOrder(table.tracks).groups(groups), table.tracks)
            group_of = dict(zip(table.tracks, ordered, strict=True))
            groups = np.array([group_of[name] for name in joined.labels.tracks])
        lineup = Lineup.of(representations, model, features, columns)
        return evaluate_audio(joined, lineup, groups, settings, Runtime(client, progress), densities)
    if any(option is not None for option in (representations, window, model)):
        raise ValueError("representations, a window and stored models are for audio; kernels are evaluated as they are")
    labels = labels if named else _index_pairs(labels)
    table = _table(labels, named, None)
    order = TrackOrder(None if table is None else table.tracks, labels)
    models: dict[str, Any] = {str(name): partial(order.candidates, name, kernel) for name, kernel in source.items()}
    table = table or _from_array(labels, models)
    grouping = (
        None
        if groups is None
        else _groups(groups if _is_table(groups) else order.groups(groups), table.tracks, columns)
    )
    table, people = screen(table, settings.exclude)
    experiment = Experiment(table, grouping, settings)
    if features is not None:
        values, lacking = read_features(features, table.tracks, columns)
        if lacking or FEATURES in models:
            raise ValueError(next(iter(lacking.values()), f'two models are named "{FEATURES}"'))
        models[FEATURES] = partial(feature_kernels, values, Runtime(client, progress), experiment.n_folds)
    return experiment.run(models, progress, people)


def _is_table(table: Any) -> bool:
    return isinstance(table, str | os.PathLike) or is_frame(table)


def _table(labels: Any, columns: Columns, audio: StrPath | None) -> Comparisons | Ratings | None:
    """The labels, read if they are tables, or None if they are a bare array."""
    tables = labels if isinstance(labels, list | tuple) and len(labels) else [labels]
    if not isinstance(labels, Labels) and not all(map(_is_table, tables)):
        if columns:
            raise ValueError("columns are for tables; an array has none")
        return None
    table = as_labels(labels, columns, audio)
    if isinstance(table, Curves):
        raise ValueError("these labels are curves; use `evaluate_curves`")
    return table


def _index_pairs(labels: Any) -> Any:
    """A data frame of winners and losers that are indices into the kernels, as an array. Others are unchanged."""
    names = [heading(str(name)) for name in getattr(labels, "columns", ())]
    if sorted(names) not in (["loser", "winner"], ["0", "1"]) or (array := np.asarray(labels)).dtype.kind not in "iuf":
        return labels
    return array[:, ::-1] if names == ["loser", "winner"] else array


def _from_array(labels: Any, models: Mapping[str, Callable[[], Candidates]]) -> Comparisons | Ratings:
    array = np.asarray(labels)
    if array.ndim == 1 and array.size:
        if np.isinf(values := array.astype(np.float64)).any():
            raise ValueError("ratings must be finite, or NaN where they are missing")
        return Ratings([str(track) for track in range(len(array))], ["score"], values[:, None])
    count = next((len(K) for make in models.values() for K in make().kernels.values()), 0)
    if not count:
        raise ValueError("give at least one kernel")
    pairs, weight = check_comparisons(labels, None, count)
    first = np.zeros(len(pairs), np.intp)
    tracks = [str(track) for track in range(count)]
    return Comparisons(tracks, ["score"], pairs, weight, first, first, [""], np.arange(len(pairs)), [None] * count)


def _groups(groups: Any, tracks: list[str], columns: Columns | None = None) -> Array:
    if _is_table(groups):
        return read_groups(groups, tracks, columns)
    if np.shape(groups) != (len(tracks),):
        raise ValueError(f"groups must have shape ({len(tracks)},), one for each track; got {np.shape(groups)}")
    return np.asarray(groups)
