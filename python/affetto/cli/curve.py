"""Follow audio files, and those under folders, over time: one row for each 500 ms of each track."""

import argparse

from ..files.guard import CURVES, PICTURE, check_output
from .console import progress_bars
from .options import add_model_choice, add_paths, add_scheduler
from .output import add_output_arguments, write_tracks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)
    add_model_choice(parser)
    add_output_arguments(parser)
    parser.add_argument("--plot", metavar="OUT.png", help="also draw the curves, a panel for each track")
    add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    from .._runtime.cluster import connected
    from ..models.loading import load_curve_model

    for output, kind in ((options.output, CURVES), (options.plot, PICTURE)):
        check_output(output, kind, options.force, [*options.paths, options.model])
    if options.plot:
        from .pictures import check_picture, save_curves

        check_picture(options.plot)
    model = load_curve_model(options.model)
    with connected(options.scheduler) as client, progress_bars() as progress:
        table = model.curve(options.paths, client=client, progress=progress)
    status = write_tracks(table, options)
    if options.plot:
        save_curves(options.plot, table)
    return status
