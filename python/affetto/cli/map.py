"""Show a library as a map on a local page, to search, listen, save playlists and correct scores. Ctrl-C stops it."""

import argparse
import tempfile
import time
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..files.cells import command_line
from ..files.guard import ANSWERS, check_output
from .console import progress_bars, say
from .options import add_model, add_paths, add_server
from .output import report_tracks

if TYPE_CHECKING:
    from ..models.scores.model import ScoreModel

_USUAL_TABLE = "affetto-ratings.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)
    add_model(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="TABLE.csv",
        help=f"the table of your ratings, to make or to continue (default: {_USUAL_TABLE})",
    )
    add_server(parser)


def run(options: argparse.Namespace) -> int:
    from ..library.scanning import scan
    from ..reports.plane import map_axes
    from ..web.map.corrections import Corrections
    from ..web.map.own_model import OwnModel
    from ..web.map.routes import create_app
    from ..web.map.session import MapSession
    from ..web.server import listen, serving

    if options.output == "-":
        raise ValueError("ratings need a file; name one with -o")
    check_output(options.output, ANSWERS, force=False, inputs=[*options.paths, options.model])
    model, source = _model(options.model)
    axes = map_axes(model.dimensions)
    # Learning scores the tracks again, so their densities are kept while the map is open.
    passing = tempfile.TemporaryDirectory(ignore_cleanup_errors=True) if options.no_cache else nullcontext(None)
    with listen(options.port) as listener, passing as folder:
        cache = folder or True
        corrections = Corrections(options.output or _USUAL_TABLE, axes, options.restore)
        if options.restore:
            say(f"rows put back into {corrections.path}: {corrections.restored:,}")
        with progress_bars() as progress:
            library = scan(model, options.paths, cache=cache, progress=progress)
        status = report_tracks(library.table, options)
        if moved := corrections.attach(library.tracks, cache=not options.no_cache):
            say(f"rows of {corrections.path} that now name a file in its new place: {moved:,}")
        for name in corrections.displaced():
            say(f"{name}: is not the audio that was rated, so the rating in {corrections.path} is not shown")

        def next_command() -> str:
            start = ["--start-from", options.model or "bundled"]
            return command_line(["affetto", "train", corrections.folder(), corrections.path, *start, "-o", _unused()])

        own = OwnModel(options.paths, cache, is_shown=source == "own") if source != "file" else None
        session = MapSession(library, model, corrections, next_command, own, cache)
        with serving(create_app(session), listener) as url, suppress(KeyboardInterrupt):
            print(url, flush=True)
            say(f"open that address to see the map ({len(library.tracks):,} tracks); Ctrl-C stops")
            while True:
                time.sleep(3600)
    left = session.ratings()
    if left["command"]:
        say(f"tracks rated in {corrections.path}: {len(left['rated']):,}. To learn from them:\n  {left['command']}")
    elif own and left["own"]["new"] and (own.is_shown or not own.path.exists()):
        say(f"ratings that count only once you press Learn on the map: {left['own']['new']:,}")
    return status


def _model(path: str | None) -> tuple["ScoreModel", Literal["bundled", "own", "file"]]:
    """A model, and whose it is. The map does without a damaged own model, since its button makes a new one."""
    from ..models.loading import load_score_model, own_model_path

    if path is None or path == "bundled":
        return load_score_model(None), "bundled"
    if Path(path).resolve() != own_model_path().resolve():
        return load_score_model(path), "file"
    try:
        model = load_score_model(path)
    except ValueError as error:
        say(f"{error}\nshowing the bundled model; press Learn on the map to make your own again")
        return _model(None)
    return model, "own" if model.has_moods else "file"


def _unused() -> str:
    """A name for the next model, under which it replaces none."""
    names = ("mine.affetto" if number == 1 else f"mine-{number}.affetto" for number in count(1))
    return next(name for name in names if not Path(name).exists())
