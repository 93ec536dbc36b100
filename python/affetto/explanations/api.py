"""`explain`: the account of a stored model, and of one song's scores."""

import os
from pathlib import Path

from .._runtime import Runtime
from .._types import Paths, Progress, StrPath, no_progress
from ..audio.length import find_damage, warn_of_damage
from ..audio.streams import STREAMS
from ..models.loading import load_score_model
from ..models.model import Model
from ..models.moods import NOT_MUSIC
from ..models.scores.model import ScoreModel
from .account import LEAST_ITEMS
from .measuring import hear, kept_streams
from .properties import Formula, formulas_for
from .reference import named_music, own_windows
from .results import ExplainedTrack, Explanation

_REMEDY = "name music to measure on with --among FOLDER"


def explain(
    song: StrPath | None = None,
    *,
    model: StrPath | Model | None = None,
    among: Paths | None = None,
    progress: Progress = no_progress,
) -> Explanation:
    """Tell which musical properties move a model's scores, in which direction, and how much of the scores they cover.

    Parameters
    ----------
    song
        An audio file whose scores to take apart. Without one, only the model as a whole is explained.
    model
        A model of whole tracks, or its file. The default is the bundled model.
    among
        Audio files, folders or playlists to fit the account to. By default it is fitted to the windows of training
        music that the model keeps. A model without summary streams, such as "dar:10", needs this.

    Returns
    -------
    Explanation
        Print it for the tables. `accounts` holds each dimension's `coverage` and `factors`, and `track.accounts` the
        song's `contributions`.

    Examples
    --------
    >>> slopes = {factor.property: factor.slope for factor in affetto.explain().accounts["valence"].factors}
    >>> slopes["mode"] > 0  # a major key raises valence
    True
    >>> len(affetto.explain("song.wav").track.accounts["arousal"].contributions)
    11
    """
    scorer = load_score_model(model)
    formulas = _own_formulas(scorer, model) if among is None else formulas_for(STREAMS)
    if song is not None and Path(song).is_dir():
        raise ValueError(f"{song}: is a folder; name one song, or explain the model on this music with --among")
    track, values = (None, {}) if song is None else hear(scorer.front_end, formulas, song)
    if song is not None:
        warn_of_damage(song, find_damage(song))
    skipped: list[object] = []
    runtime = Runtime(progress=progress, on_skip=skipped.append)
    references = own_windows(scorer) if among is None else named_music(scorer, formulas, among, runtime)
    accounts = {name: reference.account() for name, reference in references.items()}
    notes = [note for reference in references.values() for note in reference.notes(_REMEDY, values)]
    explained = None
    if track is not None:
        row = scorer.columns(track)
        parts = {name: references[name].track_account(accounts[name], values, float(row[name][0])) for name in accounts}
        mood = str(row["mood"][0]) if "mood" in row and "mood" not in accounts else None
        if mood == NOT_MUSIC:
            notes.insert(0, "this does not sound like music, so its scores and their accounts mean little")
        explained = ExplainedTrack(str(song), mood, parts)
    return Explanation(accounts, explained, list(dict.fromkeys(notes)), list(map(str, skipped)))


def _own_formulas(model: ScoreModel, source: StrPath | Model | None) -> dict[str, Formula]:
    """The formulas that can be applied to the model's own windows. Raises ValueError if those give no account."""
    name, count = source if isinstance(source, str | os.PathLike) else "the model", len(model.landmarks)
    if not (formulas := formulas_for(kept_streams(model.front_end))):
        views = ", ".join(map(str, model.front_end.views))
        raise ValueError(f"{name}: musical properties cannot be read from its representation ({views}); {_REMEDY}")
    if count < LEAST_ITEMS:
        raise ValueError(f"{name}: keeps only {count} windows of music, and an account needs {LEAST_ITEMS}; {_REMEDY}")
    return formulas
