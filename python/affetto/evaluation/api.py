"""`evaluate`: the whole evaluation, from audio or from kernels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import Runtime
from .._types import Client, Progress, StrPath, no_progress
from ..datasets.data_frames import DataFrame
from ..datasets.groups import label_columns
from ..datasets.kinds import Comparisons, Curves, Labels, Ratings
from ..datasets.labels import Tables
from ..datasets.roles import Columns
from ..datasets.sources import Source, join_sources
from ..models.participants import listed_names
from ..models.views.recipe import Window
from .given import TrackOrder, evaluate_kernels, is_table, read_table
from .lineup import Lineup, evaluate_audio
from .results import Evaluation
from .settings import UNSEEN, EvaluationSettings
from .stored import Models

if TYPE_CHECKING:
    from .curves.results import CurveEvaluation


def evaluate(
    source: StrPath | Mapping[str, Any],
    labels: Tables | Comparisons | Ratings | ArrayLike,
    *,
    columns: Columns | None = None,
    representations: str | Sequence[str] | None = None,
    window: Window = None,
    model: Models = None,
    features: StrPath | DataFrame | None = None,
    groups: StrPath | DataFrame | ArrayLike | None = None,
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
        "all+raw" for those with the paper's unshaped kernel. "+q=1" and "+steps=50" set the kernel's options.
    window
        With audio: the seconds that each density describes, or "whole", as in `train`.
    model
        With audio: "bundled", a model file or a loaded model to test as it is, or a list of them. Unless
        representations or features are given too, nothing is trained and every label is tested.
    features
        A table of track and columns of numbers, such as embeddings. It gives the model "features", and with audio
        a weighted sum with each representation, such as "combined+features".
    exclude
        The participants whose answers to leave out. "flagged" and "dropped-out" stand for all who are.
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
    runtime = Runtime(client, progress)
    if isinstance(source, Mapping):
        if any(option is not None for option in (representations, window, model)):
            raise ValueError("representations, a window and stored models are for audio, and not for kernels")
        return evaluate_kernels(source, labels, columns, groups, features, settings, runtime)
    if not isinstance(source, str | os.PathLike):
        raise ValueError('the source is a folder of audio, or a dict of named kernels such as {"dar": K}')
    if (table := read_table(labels, label_columns(columns, is_table(groups)), source)) is None:
        raise ValueError("with audio, the labels must be a table, which names the tracks")
    group_of = None
    if groups is not None and not is_table(groups):
        group_of = dict(zip(table.tracks, TrackOrder(table.tracks).groups(groups, len(table.tracks)), strict=True))
    tables = Source(source, table, columns=columns, groups=None if group_of else groups)
    lineup = Lineup(representations, model, features, columns, densities)
    return cast(Evaluation, evaluate_source(tables, table, lineup, settings, runtime, group_of))


def evaluate_source(
    source: Source,
    labels: Labels,
    lineup: Lineup,
    settings: EvaluationSettings,
    runtime: Runtime,
    group_of: Mapping[str, Any] | None = None,
) -> "Evaluation | CurveEvaluation":
    """Join `labels` of any kind to their audio as `train` does, and evaluate. `group_of` gives each track's group."""
    problems: list[str] = []
    joined = join_sources([source], [labels], problems.append)
    labels, paths = cast(Labels, joined.labels), joined.paths
    groups = joined.groups if group_of is None else np.array([group_of[name] for name in labels.tracks])
    result: Evaluation | CurveEvaluation
    if not isinstance(labels, Curves):
        result = evaluate_audio(paths, labels, groups, lineup, settings, runtime)
    elif settings.protocol != UNSEEN or settings.fractions or settings.splits > 1 or lineup.densities:
        raise ValueError("--protocol, --splits, learning curves and --densities are not for curves")
    elif settings.window is not None or lineup.features or settings.exclude:
        raise ValueError("--window, --features and --exclude are not for curves")
    else:
        from .curves.api import evaluate_curves  # slow to import

        result = evaluate_curves(
            paths,
            labels,
            lineup.representations,
            model=lineup.model,
            groups=groups,
            folds=settings.folds,
            seed=settings.seed,
            client=runtime.client,
            progress=runtime.progress,
        )
    return replace(result, skipped=list(dict.fromkeys([*problems, *result.skipped])))
