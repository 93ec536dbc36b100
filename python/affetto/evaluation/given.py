"""Evaluating the kernels that a caller brings, with labels and groups that may be bare arrays."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._names import Names, match_columns, names_of_rows, positions
from .._runtime import Runtime
from .._types import Array, StrPath
from .._units import Units
from ..datasets.data_frames import is_frame
from ..datasets.features import read_features
from ..datasets.groups import label_columns, read_groups
from ..datasets.headings import heading
from ..datasets.kinds import Comparisons, Curves, Labels, Ratings
from ..datasets.labels import as_labels
from ..datasets.roles import Columns
from ..densities import Batch
from ..kernels.lowrank import LowRank, restrict, track_names
from ..learners.folds import check_groups
from ..learners.pairs import check_comparisons, check_kernel, check_rows
from ..models.participants import screen
from .candidates import Candidates
from .lineup import FEATURES, feature_kernels
from .results import Evaluation
from .run import Experiment
from .settings import EvaluationSettings


def evaluate_kernels(
    kernels: Mapping[str, Any],
    labels: Any,
    columns: Columns | None,
    groups: Any,
    features: Any,
    settings: EvaluationSettings,
    runtime: Runtime,
) -> Evaluation:
    named = label_columns(columns, is_table(groups))
    labels = labels if named else _index_pairs(labels)
    table = read_table(labels, named, None)
    order = TrackOrder(None if table is None else table.tracks, labels)
    table = table or _from_array(labels, (order.candidates(*entry) for entry in kernels.items()))
    count = len(table.tracks)
    if groups is not None:
        groups = read_groups(groups, table.tracks, columns) if is_table(groups) else order.groups(groups, count)
    table, people = screen(table, settings.exclude)
    experiment = Experiment(table, groups, settings)
    models: dict[str, Any] = {str(name): partial(order.candidates, name, K, count) for name, K in kernels.items()}
    if features is not None:
        values, lacking = read_features(features, table.tracks, columns)
        if lacking:
            raise ValueError(lacking[min(lacking)])
        if FEATURES in models:
            raise ValueError(f'two models are named "{FEATURES}"')
        models[FEATURES] = partial(feature_kernels, values, runtime, experiment.n_folds)
    return experiment.run(models, runtime.progress, people)


def is_table(table: Any) -> bool:
    return isinstance(table, str | os.PathLike) or is_frame(table)


def read_table(labels: Any, columns: Columns, audio: StrPath | None) -> Comparisons | Ratings | None:
    """The labels, read if they are tables, or None if they are a bare array."""
    tables = labels if isinstance(labels, list | tuple) and len(labels) else [labels]
    if not isinstance(labels, Labels) and not all(map(is_table, tables)):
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


def _from_array(labels: Any, models: Iterable[Candidates]) -> Comparisons | Ratings:
    """(N,) ratings, or (M, 2) comparisons of as many tracks as the first kernel has."""
    array = np.asarray(labels)
    if array.ndim == 1 and array.size:
        if np.isinf(values := array.astype(np.float64)).any():
            raise ValueError("ratings must be finite, or NaN where they are missing")
        return Ratings([str(track) for track in range(len(array))], ["score"], values[:, None])
    count = next((len(K) for model in models for K in model.kernels.values()), 0)
    if not count:
        raise ValueError("give at least one kernel")
    pairs, weight = check_comparisons(labels, None, count)
    first = np.zeros(len(pairs), np.intp)
    tracks = [str(track) for track in range(count)]
    return Comparisons(tracks, ["score"], pairs, weight, first, first, [""], np.arange(len(pairs)), [None] * count)


class TrackOrder:
    """Matches data frames by name to `tracks`, those of a label table, or else to the index of the `labels`.

    Labels that are a bare array name no tracks. Data frames then keep their order, and must agree on it.
    """

    def __init__(self, tracks: Sequence[str] | None, labels: Any = None) -> None:
        ratings = names_of_rows(labels) if getattr(labels, "ndim", None) == 1 else None
        self._tracks: Names = ratings if tracks is None else np.array(tracks, object)
        self._first: Names = None

    def groups(self, groups: Any, count: int) -> Array:
        """The groups of the `count` tracks. A series is put in their order."""
        self._require_agreement(names_of_rows(groups), "groups")
        return check_groups(groups, count, self._tracks)

    def candidates(self, name: str, model: Any, count: int | None = None) -> Candidates:
        """The kernels of a model in any of the forms that `evaluate` takes. Given a `count` of tracks, check them."""
        model = model() if callable(model) else model
        if isinstance(model, Batch):
            raise ValueError("a model is a kernel, not densities; PPK().fit_transform makes one")
        if not isinstance(model, Candidates):
            model = Candidates(model if isinstance(model, Mapping) else {"": model})
        kernels = {str(part): self._kernel(K, f"model {name}") for part, K in model.kernels.items()}
        if count is None:
            return Candidates(kernels)
        try:
            kernels = {part: check_kernel(K) for part, K in kernels.items()}
            if set(sizes := list(map(len, kernels.values()))) != {count}:
                raise ValueError(f"needs kernels over the labels' {count} tracks; got sizes {sizes}")
            if model.combine and any(isinstance(K, LowRank) for K in kernels.values()):
                raise ValueError("kernels to combine must be dense")
        except ValueError as error:
            raise ValueError(f"model {name}: {error}") from None
        return Candidates(kernels, model.combine)

    def _kernel(self, K: Any, what: str) -> Any:
        self._require_agreement(names := track_names(K), what)
        order = positions(names, self._tracks, what, "row")
        if isinstance(K, LowRank):
            kernel = LowRank(check_rows(K.features, f"{what}: features")[slice(None) if order is None else order])
            return LowRank(Units.of(kernel.features)(kernel.features)) if kernel.is_raw() else kernel
        return K if order is None else restrict(np.asarray(match_columns(K, names_of_rows(K), what)), np.array(order))

    def _require_agreement(self, names: Names, what: str) -> None:
        if isinstance(self._tracks, np.ndarray) or not isinstance(names, np.ndarray):
            return
        self._first = names if self._first is None else self._first
        if positions(names, self._first, what, "row") is not None:
            raise ValueError(
                f"{what}: its tracks are in another order than in an earlier data frame, and labels that are an "
                "array do not say which order is theirs. Give all in the order of the labels"
            )
