"""Score audio files, and those under folders: one row for each track."""

import argparse

from ..files.guard import PICTURE, SCORES, check_output
from .console import progress_bars
from .options import add_model, add_paths, add_scheduler
from .output import add_output_arguments, write_tracks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)
    add_model(parser)
    add_output_arguments(parser)
    parser.add_argument("--plot", metavar="MAP.png", help="also draw the tracks on a valence-arousal map")
    add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    from .._runtime.cluster import connected
    from ..models.loading import load_model
    from ..models.scores.model import ScoreModel

    for output, kind in ((options.output, SCORES), (options.plot, PICTURE)):
        check_output(output, kind, options.force, [*options.paths, options.model])
    model = load_model(options.model)
    if options.plot:
        from ..reports.plane import map_axes
        from .pictures import check_picture, save_map

        check_picture(options.plot)
        axes = map_axes(model.dimensions)
    with connected(options.scheduler) as client, progress_bars() as progress:
        table = model.score(options.paths, cache=not options.no_cache, client=client, progress=progress)
    status = write_tracks(table, options)
    if options.plot:
        save_map(options.plot, table, axes, isinstance(model, ScoreModel) and model.has_moods)
    return status
