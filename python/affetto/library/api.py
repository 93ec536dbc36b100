"""`score`, `similar` and `playlist`: a library's jobs in one call, with the bundled model or your own."""

import os
import random
import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal

from .._runtime import warn_of_skip
from .._types import Client, Paths, Progress, StrPath, no_progress
from ..audio.scan import path_list
from ..files.guard import PLAYLIST, check_output
from ..files.table import Table
from ..models.loading import load_model
from ..models.model import Model
from ..models.scores.model import ScoreModel
from .conditions import Range
from .neighbours import Mood, searching
from .playlists import check_relative, write_playlist
from .requests import Waypoint, chosen, is_song, nearest
from .selection import Limits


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
    like: Paths | None = None,
    mood: Mood | None = None,
    count: int = 20,
    by: Literal["both", "mood", "sound"] | None = None,
    model: StrPath | ScoreModel | None = None,
    cache: bool | StrPath = True,
    progress: Progress = no_progress,
) -> Table:
    """Find the `count` tracks under `paths` that are most `like` some songs, or nearest `to` one or to a `mood`.

    A mood is a word such as "calm", or a value for each of the model's dimensions. `model` and `cache` are as in
    `score`, and so is the table, which has the nearest track first and leaves out the songs and all copies. It adds the
    column `distance`. That is `by` both mood and style for `like`, and between the scores for `to`, unless `by` says
    otherwise. With `by="sound"` it is sqrt(−log k), for the DAR(10) kernel on timbre.

    Examples
    --------
    >>> len(affetto.similar("music/", mood="calm", count=3)["path"])
    3
    """
    with searching(model, cache, progress) as search:
        return nearest(search, paths, to, like, mood, count, by).table


def playlist(
    paths: Paths,
    *,
    mood: Mood | None = None,
    from_mood: Waypoint | None = None,
    via: Waypoint | Sequence[Waypoint] | None = None,
    to_mood: Waypoint | None = None,
    like: Paths | None = None,
    by: Literal["both", "mood", "sound"] = "both",
    count: int | None = None,
    minutes: float | None = None,
    per_artist: int | None = None,
    ranges: Mapping[str, Range] | None = None,
    where: str | Sequence[str] = (),
    shuffle: bool | int = False,
    keep_all: bool = False,
    output: StrPath | None = None,
    relative: bool | StrPath = False,
    model: StrPath | ScoreModel | None = None,
    cache: bool | StrPath = True,
    progress: Progress = no_progress,
) -> Table:
    """Choose tracks under `paths` for a playlist: of one mood, along a path of moods or songs, or like some songs.

    Only tracks that fit are taken, and no recording twice. If too few fit, the playlist is shorter, with a warning.
    `model` and `cache` are as in `score`.

    Parameters
    ----------
    mood
        A word such as "calm", or a value for each of the model's dimensions.
    from_mood, via, to_mood
        Each is a mood, or a song that is played there. `via` may be a list of them.
    like
        One song or several, which are left out.
    by
        Whether tracks are compared by mood and style together, by mood alone, or with `like` by timbre alone.
    count, minutes
        The length. By default it is 20 tracks; with no mood or song, it is all that lie in the ranges.
    per_artist
        The most tracks by one artist.
    ranges
        The lowest and highest value of a dimension, `duration`, `year` or `bpm`, as in {"arousal": (0.2, None)}.
    where
        Conditions on the genre, artist, album or title, as in ["genre=jazz", "artist!=Mira Voss"].
    shuffle
        True draws afresh among the tracks that fit, favouring the best. A whole number is the seed of such a draw.
    keep_all
        Whether to put every track in order, fitting or not. Only `ranges` and `where` then leave any out.
    output
        An .m3u8 file to write. With `relative`, its paths lead from its own folder, or from the server's music
        folder that `relative` names.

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
    way = from_mood, *_listed(via), to_mood
    check_output(output, PLAYLIST, False, [*paths, *(like or ()), *(each for each in way if is_song(each))])
    check_relative(relative)
    seed = random.getrandbits(64) if shuffle is True else None if shuffle is False else shuffle
    limits = Limits(count, minutes, per_artist, ranges or {}, _listed(where), keep_all, seed)
    with searching(model, cache, progress) as search:
        library, shortfall = chosen(search, paths, mood, way, like, by, limits)
    if shortfall:
        warnings.warn(shortfall, stacklevel=2)
    if output is not None:
        write_playlist(output, library.tracks, relative=relative)
    return library.table


def _listed(items: Any) -> list[Any]:
    """A list, where one text, path or point may be given alone."""
    if items is None:
        return []
    return [items] if isinstance(items, str | os.PathLike) or any(isinstance(x, Real) for x in items) else list(items)
