"""Write the scores and the mood into the tags of MP3, FLAC, Ogg, Opus and M4A files. Nothing else in them changes."""

import argparse
from pathlib import Path

from .._runtime import Runtime
from .._types import Progress
from ..audio.errors import AudioError
from .console import progress_bars, report_skipped, say
from .options import add_model, add_paths, usual_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument("--dry-run", action="store_true", help="list the changes, and make none")
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--grouping", action="store_true", help="also put the mood and an energy from 1 to 10 into an empty Grouping"
    )
    either.add_argument("--remove", action="store_true", help="take out the tags that this command wrote")
    add_model(parser)
    parser.set_defaults(model=None)  # --remove uses no model, and must announce none


def run(options: argparse.Namespace) -> int:
    from ..library.sources import find_files
    from ..library.tagging import retag

    with progress_bars() as progress:
        if options.remove:
            paths, skipped = find_files(options.paths)
            files: dict[Path, dict[str, str]] = {path: {} for path in paths}
        else:
            files, skipped = _scores_as_tags(options, progress)
        runtime = Runtime(None, progress, skipped.append)
        results = dict(retag(files, runtime, dry_run=options.dry_run, fill=options.grouping))
    status = report_skipped(skipped)
    if not results:
        raise ValueError(f"no file could be tagged in {', '.join(options.paths[:3])}")
    changed = {path: changes for path, changes in results.items() if changes}
    if options.dry_run:
        for path, changes in changed.items():
            print(f"{path}:", ", ".join(f"{name}={text}" if text else f"no {name}" for name, text in changes.items()))
    say(f"{'would change' if options.dry_run else 'changed'} {len(changed)} of {len(results) + len(skipped)} files")
    return status


def _scores_as_tags(
    options: argparse.Namespace, progress: Progress
) -> tuple[dict[Path, dict[str, str]], list[AudioError]]:
    from ..library.scanning import scan
    from ..library.tagging import grouping, tag_names
    from ..models.loading import load_model
    from ..models.scores.model import ScoreModel

    model = load_model(usual_model() if options.model is None else options.model)
    has_moods = isinstance(model, ScoreModel) and model.has_moods
    if options.grouping and not has_moods:
        raise ValueError(f"{options.model}: --grouping needs a model of whole tracks' valence and arousal on −1..1")
    names = tag_names([*model.dimensions, "mood"])
    table = scan(model, options.paths, cache=not options.no_cache, progress=progress, cues=False).table
    files = {
        Path(row["path"]): {tag: _text(row[column]) for column, tag in names.items() if column in row}
        | (grouping(row["mood"], row["arousal"]) if has_moods else {})
        for row in table.rows()
    }
    return files, table.skipped


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:z.3f}"
