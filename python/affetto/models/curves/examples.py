"""Labelled tracks, analysed for learning curves."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..._runtime import Runtime
from ..._types import STEP, Array, StrPath
from ...audio.each import each_checked_track
from ...audio.errors import AudioError
from ...datasets.kinds import Curves
from .features import FeatureSet, Steps, analyse


@dataclass(frozen=True)
class Example:
    """A track, its `group`, and the (L, dimensions) `values` at its (L,) `labelled` steps."""

    path: StrPath
    group: int
    steps: Steps
    labelled: Array
    values: Array

    def heard(self) -> tuple[Array, Array]:
        """The labelled steps that are sounding, as rows of the features, and their values."""
        sounding = self.steps.sounding
        inside = (self.labelled >= sounding.start) & (self.labelled < sounding.stop)
        return self.labelled[inside] - sounding.start, self.values[inside]


def load_examples(
    paths: Sequence[StrPath],
    curves: Curves,
    feature_sets: Iterable[FeatureSet],
    groups: ArrayLike | None,
    runtime: Runtime,
) -> list[Example]:
    """Analyse the file of each track of `curves`.

    Labels past the end of the audio are dropped, with a warning if by more than one step. Raises ValueError
    for a dimension whose labels are all the same.
    """
    if isinstance(paths, str | Path):
        raise ValueError("give the file of each of the curves' tracks; `train` takes a folder")
    labels = np.arange(len(paths)) if groups is None else np.asarray(groups)
    if not labels.shape == (len(paths),) == (len(curves.tracks),):
        raise ValueError(
            f"the curves have {len(curves.tracks)} tracks, and each needs one path and one group; "
            f"there are {len(paths)} paths and {labels.size} groups"
        )
    _refuse_constant(curves.dimensions, curves.values)
    examples, overruns, group_of = [], [], np.unique(labels, return_inverse=True)[1]
    for index, steps in each_checked_track(partial(analyse, feature_sets=list(feature_sets)), paths, runtime):
        path, group, times, values = paths[index], group_of[index], curves.times[index], curves.values[index]
        labelled = np.rint(times / STEP).astype(np.intp)
        inside = labelled < steps.count
        example = Example(path, int(group), steps, labelled[inside], values[inside])
        span = f"its labels run from {times[0]:g} to {times[-1]:g} s, and its audio ends at {steps.count * STEP:g} s"
        if not inside.any():
            runtime.on_skip(AudioError(path, span))
        elif not len(example.heard()[0]):
            runtime.on_skip(AudioError(path, "is silent wherever it is labelled"))
        else:
            examples.append(example)
            if labelled[-1] > steps.count:
                overruns.append(f"{path}: {span}")
    if overruns:
        more = f", as in {len(overruns) - 1} more tracks" if len(overruns) > 1 else ""
        warnings.warn(f"{overruns[0]}; the later labels are left out{more}", stacklevel=3)
    if len(examples) > 1:
        _refuse_constant(curves.dimensions, [example.heard()[1] for example in examples])
    return examples


def _refuse_constant(dimensions: Sequence[str], values: Sequence[Array]) -> None:
    """Raise if a dimension has one value throughout, but for the rounding of means."""
    if not values:
        return
    for name, column in zip(dimensions, np.concatenate(values).T, strict=True):
        if np.allclose(column, column[0], rtol=1e-12, atol=0):
            raise ValueError(
                f'every usable label of "{name}" is {column[0]:g}, so there is nothing to learn; '
                "check that column, or leave it out"
            )
