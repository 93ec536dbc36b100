"""`train`: from a folder of audio and tables of labels to a model."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .._checks import positive_number, whole_number
from .._runtime import Runtime, warn_of_skip
from .._types import Client, Progress, StrPath, no_progress
from ..audio.names import loose_name
from ..datasets.data_frames import DataFrame
from ..datasets.kinds import Comparisons, Curves, Labels, Ratings
from ..datasets.labels import Tables
from ..datasets.roles import Columns
from ..datasets.sources import Source, Sources, join_sources
from .loading import load_score_model
from .participants import KEYWORDS, Participant, listed_names, participant_names, screen
from .scores.adapting import GAMMA, adapt, check_adaptable
from .scores.correcting import check_ratings, correct, unrated_sample
from .scores.fitting import check_labels, fit_score_model
from .scores.model import ScoreModel
from .views.corpus import Corpus
from .views.recipe import COMBINED, KernelRecipe, Window

if TYPE_CHECKING:
    from .curves.model import CurveModel


def train(
    audio: StrPath | Sequence[Source],
    labels: Tables | Labels | None = None,
    *,
    columns: Columns | None = None,
    representation: str | None = None,
    window: Window = None,
    start_from: StrPath | ScoreModel | None = None,
    groups: StrPath | DataFrame | None = None,
    exclude: str | Sequence[str] = (),
    gamma: float | None = None,
    landmarks: int | None = None,
    densities: StrPath | None = None,
    client: Client | None = None,
    progress: Progress = no_progress,
    on_skip: Callable[[str], None] = warn_of_skip,
) -> ScoreModel | CurveModel:
    """Learn a model of the tracks under the folder `audio` from comparisons, ratings or curves.

    Parameters
    ----------
    audio
        The folder, or a list of `Source`s that each have their own. Sources share one function, which gives the
        scores, and each has a smaller one of its own. The scores have the scale of the first source of ratings.
    labels
        One or more label tables of one kind (files, data frames or dicts of columns), or what `read_labels` made.
    columns
        Which column is which, such as {"track": "stimulus", "valence": "response"}; see `read_labels`. The role
        "group" is for the table of groups.
    representation
        How to describe the sound: a name such as "dar:10", or several joined by commas to combine them. The default
        is "combined". With curves, it names a preset.
    window
        The seconds of audio that each density describes, or "whole" for one density a track. The default is 10, but
        "whole" for a representation with "+raw". The model then scores new tracks in the same way.
    start_from
        A model for comparisons or ratings to adjust: "bundled", a model file or a loaded model. Its representation
        and its other dimensions are kept, and its curves follow its new scores. Ratings must be on its scale.
    groups
        A table of track and group, such as artist. Tuning never splits a group.
    exclude
        The participants whose answers to leave out. "flagged" stands for those whom `evaluate` would flag, and
        "dropped-out" for those who did not finish.
    gamma
        The kGLM's penalty, for comparisons; by default it is cross-validated over tracks, or fixed with `start_from`.
    landmarks
        How many training windows the model keeps: by default all up to 2048, and 1024 of any more.
    densities
        A folder that keeps the tracks' densities, so that the next run on the same files decodes nothing.
    client
        A Dask client whose workers analyse the tracks and compute their kernel rows.
    on_skip
        Called with a message for each file or label that is left out; by default it warns.

    Examples
    --------
    >>> model = affetto.train("music/", "pairs.csv", representation="dar:10")
    >>> model.dimensions
    ['valence', 'arousal']
    >>> model.save("mood.affetto")
    """
    gamma = None if gamma is None else positive_number(gamma, "gamma")
    landmarks = None if landmarks is None else whole_number(landmarks, "the number of landmarks")
    sources = _sources(audio, labels, columns, groups)
    tables = [source.read() for source in sources]
    base = None if start_from is None else _base(start_from, tables, representation, window)
    runtime = Runtime(client, progress, lambda problem: on_skip(str(problem)))
    joined = join_sources(sources, tables, on_skip)
    table, people = _screened(joined.labels, listed_names(exclude))
    for person in people:
        if person.excluded and person.flag:
            warnings.warn(f"{person.participant} is left out of {person.dimension}: {person.flag}", stacklevel=2)
    if isinstance(table, Curves):
        from .curves.fitting import fit_curve_model

        if any(option is not None for option in (window, gamma, landmarks, densities)):
            raise ValueError("a window, gamma, landmarks and saved densities do not apply to labels that are curves")
        return fit_curve_model(joined.paths, table, representation, joined.groups, runtime)

    spec = representation or COMBINED
    recipe = KernelRecipe.of(spec)
    if base is not None and isinstance(table, Ratings):
        check_ratings(base, table, gamma)
    else:
        check_labels(table, gamma)
    front_end = None if base is None else base.front_end
    corpus = Corpus(
        joined.paths,
        [spec],
        joined.excerpts,
        window=window,
        front_end=front_end,
        store=densities,
        copies=joined.copies,
        runtime=runtime,
    )
    table = table.keep(corpus.kept)
    if base is not None and isinstance(table, Comparisons):
        check_labels(table, gamma)
        return adapt(base, corpus.tracks, table, gamma=gamma or GAMMA, n_landmarks=landmarks, runtime=runtime)
    if base is not None and isinstance(table, Ratings):
        unrated = unrated_sample(base, sources[0].audio, joined.paths, runtime)
        return correct(base, corpus.tracks, table, unrated, n_landmarks=landmarks, runtime=runtime)
    kept = None if joined.groups is None else joined.groups[corpus.kept]
    return fit_score_model(
        corpus.front_end, corpus.tracks, table, recipe, groups=kept, gamma=gamma, n_landmarks=landmarks, runtime=runtime
    )


def _sources(
    audio: StrPath | Sequence[Source], labels: Tables | Labels | None, columns: Columns | None, groups: DataFrame | None
) -> list[Source]:
    if isinstance(audio, str | os.PathLike):
        if labels is None:
            raise ValueError(f"{audio}: no labels were given for this audio")
        return [Source(audio, labels, columns=columns, groups=groups)]
    sources = list(audio) if isinstance(audio, list | tuple) else []
    if not (sources and all(isinstance(source, Source) for source in sources)):
        raise ValueError("give a folder of audio with its labels, or a list of affetto.Source")
    if labels is not None or columns or groups is not None:
        raise ValueError("with a list of sources, the labels, columns and groups belong in each Source")
    return sources


def _screened(labels: Labels | Sources, exclude: list[str]) -> tuple[Labels | Sources, list[Participant]]:
    """The labels without the participants in `exclude`, each of whom may belong to any of the sources."""
    if not exclude:
        return labels, []
    if not isinstance(labels, Sources):
        return screen(labels, exclude)
    known = [
        {*map(loose_name, names), *KEYWORDS} if names else set() for names in map(participant_names, labels.labels)
    ]
    if unknown := [name for name in exclude if not any(loose_name(name) in names for names in known)]:
        raise ValueError(f'no source has a participant "{unknown[0]}" to exclude')
    screened = [
        screen(own, [name for name in exclude if loose_name(name) in names])
        for own, names in zip(labels.labels, known, strict=True)
    ]
    return replace(labels, labels=[own for own, _ in screened]), [row for _, rows in screened for row in rows]


def _base(
    start_from: StrPath | ScoreModel, tables: list[Labels], representation: str | None, window: Window
) -> ScoreModel:
    if len(tables) > 1:
        raise ValueError("only one source can adjust an existing model")
    if representation is not None or window is not None:
        raise ValueError("a model to start from has its representation and window already; give one or the other")
    if not isinstance(start_from, ScoreModel):
        start_from = load_score_model(start_from)
    check_adaptable(start_from, tables[0])
    return start_from
