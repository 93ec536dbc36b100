"""Kernels and groups that a caller brings, put in the order of the labels' tracks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._names import Names, match_columns, match_rows, positions, row_names
from .._units import Units
from ..densities import Batch
from ..kernels.lowrank import LowRank, restrict, table_of, track_names
from ..learners.pairs import check_rows
from .candidates import Candidates


class TrackOrder:
    """Matches data frames by name to `tracks`, those of a label table, or else to the index of the `labels`.

    Labels that are a bare array name no tracks. Data frames then keep their order, and must agree on it.
    """

    def __init__(self, tracks: Sequence[str] | None, labels: Any = None) -> None:
        ratings = row_names(labels) if getattr(labels, "ndim", None) == 1 else None
        self._tracks: Names = ratings if tracks is None else np.array(tracks, object)
        self._first: Names = None

    def groups(self, groups: Any) -> Any:
        """`groups` in the tracks' order, if it is a series; anything else as it is."""
        self._require_agreement(row_names(groups), "groups")
        return match_rows(groups, self._tracks, "groups")

    def candidates(self, name: str, model: Any) -> Candidates:
        """The kernels of a model in any of the forms that `evaluate` takes."""
        model = model() if callable(model) else model
        if isinstance(model, Batch):
            raise ValueError("a model is a kernel, not densities; PPK().fit_transform makes one")
        if not isinstance(model, Candidates):
            model = Candidates(model if isinstance(model, Mapping) else {"": model})
        return replace(model, kernels={part: self._kernel(K, f"model {name}") for part, K in model.kernels.items()})

    def _kernel(self, K: Any, what: str) -> Any:
        self._require_agreement(names := track_names(K), what)
        order = positions(names, self._tracks, what, "row")
        if not isinstance(K, LowRank):
            return K if order is None else restrict(np.asarray(match_columns(K, row_names(K), what)), np.array(order))
        kernel = LowRank(check_rows(table_of(K), f"{what}: features")[slice(None) if order is None else order])
        return LowRank(Units.of(kernel.features)(kernel.features)) if kernel.is_raw() else kernel

    def _require_agreement(self, names: Names, what: str) -> None:
        if isinstance(self._tracks, np.ndarray) or not isinstance(names, np.ndarray):
            return
        self._first = names if self._first is None else self._first
        if positions(names, self._first, what, "row") is not None:
            raise ValueError(
                f"{what}: its tracks are in another order than in an earlier data frame, and labels that are an "
                "array do not say which order is theirs. Give all in the order of the labels"
            )
