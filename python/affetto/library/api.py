"""`score`, `similar` and `playlist`: a library's jobs in one call, with the bundled model or your own."""

import warnings
from collections.abc import Mapping
from typing import Literal

from .._runtime import warn_of_skip
from .._types import Client, Paths, Progress, StrPath, no_progress
from ..audio.scan import path_list
from ..files.guard import PLAYLIST, check_output
from ..files.table import Table
from ..models.loading import load_model
from ..models.model import Model
from ..models.scores.model import ScoreModel
from .neighbours import Mood, nearest, searching
from .playlists import write_playlist
from .selection import Limits, Range, chosen


def score(
    paths: Paths,
    *,
    model: StrPath | Model | None = None,
    cache: bool | StrPath = True,
    client: Client | None = None,
    progress: Progress = no_progress,
) -> Table:
    """Score audio files, folders, playlists and cue sheets, with the bundled model or your own.

    Parameters
    ----------
    model
        A model, or its file.
    cache
        Whether to use the catalogue, so that no audio is analysed twice. It may also name the catalogue's folder.

    Returns
    -------
    Table
        A row for each track, with its `track`, `path`, scores, standard errors, `mood`, `artist`, `title`, `album`
        and `duration`. The bundled model's `valence` and `arousal` lie within −1..1. Files that cannot be scored are
        in `.skipped`, with a warning.

    Examples
    --------
    >>> table = affetto.score("song.wav")
    >>> table["track"].tolist(), table["valence"].shape
    (['song'], (1,))
    """
    scorer = model if isinstance(model, Model) else load_model(model)
    table = scorer.score(paths, cache=cache, client=client, progress=progress)
    if table.skipped:
        warn_of_skip(f"{table.skipped[0]} ({len(table.skipped)} in all; see .skipped)")
    return table


def similar(
    paths: Paths,
    *,
    to: StrPath | None = None,
    mood: Mood | None = None,
    count: int = 20,
    by: Literal["mood", "sound"] = "mood",
    model: StrPath | ScoreModel | None = None,
    cache: bool | StrPath = True,
    progress: Progress = no_progress,
) -> Table:
    """Find the `count` tracks under `paths` that are nearest to the audio file `to`, or to a `mood`.

    A mood is a word such as "calm", or a value for each of the model's dimensions. `model` and `cache` are as in
    `score`, and so is the table, which has the nearest track first and leaves the song itself out. It adds the column
    `distance`, between the scores. With `by="sound"` that is instead sqrt(−log k), for the DAR(10) kernel on timbre.

    Examples
    --------
    >>> len(affetto.similar("music/", mood="calm", count=3)["path"])
    3
    """
    with searching(model, cache, progress) as search:
        return nearest(search, paths, to, mood, count, by).table


def playlist(
    paths: Paths,
    *,
    mood: Mood | None = None,
    from_mood: Mood | None = None,
    to_mood: Mood | None = None,
    like: Paths | None = None,
    by: Literal["mood", "sound"] = "mood",
    count: int | None = None,
    minutes: float | None = None,
    per_artist: int | None = None,
    ranges: Mapping[str, Range] | None = None,
    output: StrPath | None = None,
    relative: bool = False,
    model: StrPath | ScoreModel | None = None,
    cache: bool | StrPath = True,
    progress: Progress = no_progress,
) -> Table:
    """Choose tracks under `paths` for a playlist: of one mood, from one mood to another, or like some songs.

    Only tracks that fit are taken, and no recording twice. If too few fit, the playlist is shorter, with a warning.
    `model` and `cache` are as in `score`.

    Parameters
    ----------
    mood, from_mood, to_mood
        A word such as "calm", or a value for each of the model's dimensions.
    like
        One song or several. They are compared with the tracks `by` their mood or their sound, and are left out.
    count, minutes
        The length. By default it is 20 tracks; with no mood or song, it is all that lie in the ranges.
    per_artist
        The most tracks by one artist.
    ranges
        The lowest and highest value of a dimension, or of `duration`, as in {"arousal": (0.2, None)}.
    output
        An .m3u8 file to write. With `relative`, its paths lead from its own folder.

    Returns
    -------
    Table
        The rows of `score` for the chosen tracks, in the order of play.

    Examples
    --------
    >>> table = affetto.playlist("music/", ranges={"duration": (1, 60)}, count=3, output="three.m3u8")
    >>> len(table["path"])
    3
    """
    paths, like = path_list(paths), None if like is None else path_list(like)
    check_output(output, PLAYLIST, False, [*paths, *(like or ())])
    limits = Limits(count, minutes, per_artist, ranges or {})
    with searching(model, cache, progress) as search:
        library, shortfall = chosen(search, paths, mood, (from_mood, to_mood), like, by, limits)
    if shortfall:
        warnings.warn(shortfall, stacklevel=2)
    if output is not None:
        write_playlist(output, library.tracks, relative=relative)
    return library.table
