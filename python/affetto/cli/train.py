"""Learn a model from a folder of audio and a table of comparisons, ratings or curves."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..files.guard import MODEL, check_output
from .columns import add_columns
from .console import progress_bars, report_skipped, say
from .garbage import large_imports
from .options import add_densities, add_exclude, add_force, add_scheduler, add_window

if TYPE_CHECKING:
    from ..datasets.sources import Source

_SETTINGS = ("groups", "categories", "weight", "copies")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", metavar="AUDIO", help="the folder of audio files")
    add("labels", metavar="LABELS", nargs="+", help="tables of comparisons, ratings or curves")
    add(
        "--source",
        metavar=("AUDIO", "LABELS"),
        nargs="+",
        action="append",
        default=[],
        help="a further study, with its own audio and scale; repeat it for each. After any tables you may write "
        "groups=FILE, categories=FILE, weight=N, copies=FOLDER and column:ROLE=NAME",
    )
    add_columns(parser)
    add("-o", "--output", metavar="MODEL", required=True, help="the model file to write")
    add(
        "--representation",
        "--preset",
        metavar="SPEC",
        action="append",
        help="such as dar:10 or hmm:16; repeat it to combine several (default: combined). With curves, a preset",
    )
    add_window(parser)
    add("--start-from", metavar="bundled|MODEL", help="adjust this model with comparisons or ratings, even a few")
    add("--groups", metavar="FILE", help="a table of track and group, such as artist; tuning never splits a group")
    add_exclude(parser)
    add("--gamma", type=float, help="the penalty, for comparisons (default: cross-validated over tracks)")
    add("--landmarks", metavar="N", type=int, help="training windows to keep (default: all up to 2048, else 1024)")
    add_force(parser)
    add_densities(parser)
    add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    with large_imports():
        from .._runtime.cluster import connected
        from ..datasets.sources import Source
        from ..models.train import train

    sources = [_source(words) for words in ([options.audio, *options.labels], *options.source)]
    sources[0]["columns"] |= options.columns
    sources[0].setdefault("groups", options.groups)
    tables = [
        table for source in sources for table in (*source["labels"], source.get("groups"), source.get("categories"))
    ]
    check_output(options.output, MODEL, options.force, [*tables, options.start_from])
    studies = [_read(Source(**source)) for source in sources]
    problems: list[str] = []
    try:
        with connected(options.scheduler) as client, progress_bars() as progress:
            model = train(
                studies,
                representation=",".join(options.representation) if options.representation else None,
                window=options.window,
                start_from=options.start_from,
                exclude=options.exclude,
                gamma=options.gamma,
                landmarks=options.landmarks,
                densities=options.densities,
                client=client,
                progress=progress,
                on_skip=problems.append,
            )
    finally:
        status = report_skipped(problems)
    model.save(options.output)
    say(f"wrote {options.output}: a model of {', '.join(model.dimensions)}")
    return status


def _read(source: "Source") -> "Source":
    """Read a source's labels, and say how. Only the columns for its table of groups stay named."""
    labels = source.read()
    say(labels.reading)
    columns = {role: name for role, name in (source.columns or {}).items() if role.lower() in ("track", "group")}
    return replace(source, labels=labels, categories=None, columns=columns if source.groups else None)


def _source(words: list[str]) -> dict[str, Any]:
    """The arguments of a `Source`, from its folder, its tables and its settings."""
    source: dict[str, Any] = {"audio": words[0], "labels": [], "columns": {}}
    for word in words[1:]:
        name, equals, value = word.partition("=")
        if equals and name.startswith("column:"):
            source["columns"][name.removeprefix("column:")] = value
        elif equals and name in _SETTINGS:
            source[name] = value
        else:
            source["labels"].append(word)
    if not source["labels"]:
        raise ValueError(f"{words[0]}: name its table of labels after the folder")
    try:
        return source | {"weight": float(source.get("weight", 1))}
    except ValueError:
        raise ValueError(f"{words[0]}: the weight must be a number, not {source['weight']!r}") from None
