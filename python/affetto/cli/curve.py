"""Follow audio files, and those under folders, over time: one row for each 500 ms of each track."""

import argparse

from .console import progress_bars, report_skipped
from .options import check_output
from .output import add_output_arguments, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help="audio files, or folders to search")
    parser.add_argument("--model", metavar="MODEL", help="from `affetto train` on curves (default: the bundled model)")
    add_output_arguments(parser)
    parser.add_argument("--plot", metavar="OUT.png", help="also draw the curves, a panel for each track")


def run(options: argparse.Namespace) -> int:
    from ..models.loading import load_curve_model

    for output in (options.output, options.plot):
        check_output(output, [*options.paths, options.model])
    if options.plot:
        from .curve_plot import check_curves, save_curves

        check_curves(options.plot)
    model = load_curve_model(options.model)
    with progress_bars() as progress:
        table = model.curve(options.paths, progress=progress)
    status = report_skipped(table.skipped)
    if not len(table["track"]):
        raise ValueError(f"no usable audio was found in {', '.join(options.paths[:3])}")
    write_output(table, options)
    if options.plot:
        save_curves(options.plot, table)
    return status
