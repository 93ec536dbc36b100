"""Running a model over the tracks that some paths name, for a table of their scores or of their curves."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import attrgetter

import numpy as np

from .._runtime import Runtime
from .._types import STEP, Client, Paths, Progress, StrPath, no_progress
from ..audio.each import each_checked_track, each_track
from ..audio.errors import AudioError
from ..files.archive import digest
from ..files.table import Table
from ..models.model import Model
from ..models.scores.model import PEAK, ScoreModel
from ..models.views.front_end import TrackDensities
from .analysis import track_densities
from .catalogue import SCORES, Catalogue
from .sources import find_files, find_tracks
from .styles import style_maker
from .tracks import Library, Track, file_columns, track_table

_BATCH_TRACKS = 48  # share the cost of preparing the landmarks


def scan(
    model: Model,
    paths: Paths,
    *,
    cache: bool | StrPath = False,
    client: Client | None = None,
    progress: Progress = no_progress,
    cues: bool = True,
) -> Library:
    """As `Model.score`, with the track of each row. Without `cues`, cue sheets do not split their files."""
    skipped: list[AudioError] = []
    runtime, maker = Runtime(client, progress, skipped.append), digest(model.content()) if cache else ""
    with Catalogue(cache) as catalogue:
        tracks = find_tracks(paths, catalogue, runtime, cues)
        found = catalogue.get(SCORES, maker, tracks)
        new = [track for track in tracks if track.key not in found]
        if isinstance(model, ScoreModel):
            names, rows = model.value_names, _scores(model, new, catalogue, runtime)
        else:
            names, rows = model.dimensions, _means_of_curves(model, new, runtime)
        for track, row in rows:
            found[track.key] = row
            catalogue.put(SCORES, maker, track, row)
    tracks = [track for track in tracks if track.key in found]
    data, size = np.frombuffer(b"".join(found[track.key] for track in tracks), np.int8), 8 * len(names)
    data = data.reshape(len(tracks), -1 if tracks else size)
    columns = dict(zip(names, data[:, :size].view(float).T.copy(), strict=True))
    unshown = {"style": data[:, size:]} | ({"peak": columns[PEAK]} if PEAK in columns else {})
    columns = model.with_words(columns) if isinstance(model, ScoreModel) else columns
    return Library(tracks, Table(track_table(tracks, columns), skipped), unshown)


def curve_table(model: Model, paths: Paths, client: Client | None, progress: Progress) -> Table:
    """The table of `Model.curve`."""
    dimensions, follow = model.follower()
    found, skipped = find_files(paths)
    files, curves = [], []
    for index, (values, sounding) in each_checked_track(follow, found, Runtime(client, progress, skipped.append)):
        if not sounding:
            warnings.warn(f"{found[index]}: is silent, so its curve is neutral", stacklevel=3)
        files.append(found[index])
        curves.append(values)
    counts = np.array(list(map(len, curves)), np.intp)
    # The names are objects, so that one that is repeated for every step is stored once.
    columns = {name: np.repeat(column, counts) for name, column in file_columns(files, object).items()}
    columns["time"] = (np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)) * STEP
    values = np.vstack([np.empty((0, len(dimensions))), *curves])
    return Table(columns | dict(zip(dimensions, values.T, strict=True)), skipped)


def _scores(
    model: ScoreModel, tracks: Sequence[Track], catalogue: Catalogue, runtime: Runtime
) -> Iterator[tuple[Track, bytes]]:
    """Yield each usable track with its values as doubles, followed by its style."""
    if not tracks:
        return
    styles = style_maker(model)
    described = track_densities(model.front_end, tracks, catalogue, runtime)
    while batch := list(islice(described, _BATCH_TRACKS)):
        done, densities = zip(*batch, strict=True)
        joined = TrackDensities.join(densities)
        for track, values, style in zip(done, model.values(joined), styles(joined), strict=True):
            yield track, values.astype(float).tobytes() + style.tobytes()


def _means_of_curves(model: Model, tracks: Sequence[Track], runtime: Runtime) -> Iterator[tuple[Track, bytes]]:
    _, follow = model.follower()
    files = [list(parts) for _, parts in groupby(tracks, attrgetter("path"))]
    for index, (values, sounding) in each_track(follow, [parts[0].path for parts in files], runtime):
        for track in files[index]:
            start, duration = track.excerpt or (0, np.inf)
            if steps := [step for step in sounding if 0 <= step * STEP - start < duration]:
                yield track, values[steps].mean(axis=0, dtype=float).tobytes()
            else:
                runtime.on_skip(AudioError(track.path, "is silent"))
