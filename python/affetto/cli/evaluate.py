"""Test representations, stored models or your own features on your comparisons, ratings or curves."""

import argparse

from .._runtime import Runtime
from ..evaluation.settings import LEAVE_OUT, PAPER_FRACTIONS, PROTOCOLS, UNSEEN, EvaluationSettings
from ..files.cells import command_line
from ..files.guard import REPORT, check_output
from .columns import add_columns, column_words
from .console import progress_bars, report_skipped, say
from .garbage import large_imports
from .options import add_densities, add_exclude, add_force, add_scheduler, add_window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", metavar="AUDIO", help="the folder of audio files")
    add("labels", metavar="LABELS", nargs="+", help="tables of comparisons, ratings or curves")
    add_columns(parser)
    add(
        "--representation",
        metavar="SPEC",
        action="append",
        help="such as dar:10; repeat it to compare, or say `all` for the paper's eighteen "
        "(default: combined). With curves, a preset",
    )
    add_window(parser)
    add(
        "--model",
        metavar="bundled|MODEL",
        action="append",
        help="test this model as it is; repeat it to compare. Alone, it is tested on all the labels",
    )
    add(
        "--features",
        metavar="TABLE",
        help="a table of track and columns of numbers, tested alone and together with each representation",
    )
    add_exclude(parser)
    add("--groups", metavar="FILE", help="a table of track and group, such as artist; a group stays in one fold")
    add("--protocol", choices=PROTOCOLS, default=UNSEEN, help="default: %(default)s")
    add("--folds", metavar="K", type=int, default=5, help="folds of unseen tracks (default: 5)")
    add("--splits", metavar="N", type=int, default=1, help="deal the folds N times, to test more of the pairs")
    add("--learning-curves", action="store_true", help="also train on 1, 5, 10, 20, 40 and 80%% of the labels")
    add("--fractions", metavar="P,P,...", type=_percentages, help="learning curves at these percentages instead")
    add("--repetitions", metavar="N", type=int, help="draws at each point of the learning curves (default: 10)")
    add("--pooled-only", action="store_true", help="train no model for each participant")
    add("--seed", type=int, default=0, help="fixes the folds, draws and intervals (default: 0)")
    add("--report", metavar="OUT.html", help="also write a self-contained page with tables and plots")
    add("--tables", metavar="FOLDER", help="also write results.csv, predictions.csv, participants.csv and more")
    add("--json", action="store_true", help="print JSON instead of tables")
    add_force(parser)
    add_densities(parser)
    add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    with large_imports():
        from .._runtime.cluster import connected
        from ..datasets.sources import Source
        from ..evaluation.api import evaluate_source
        from ..evaluation.lineup import Lineup
        from ..evaluation.results import Evaluation
        from ..reports.tables import check_folder

    wants_curves = options.learning_curves or options.repetitions is not None
    settings = EvaluationSettings(
        protocol=options.protocol,
        folds=options.folds,
        splits=options.splits,
        fractions=options.fractions or (PAPER_FRACTIONS if wants_curves else ()),
        repetitions=10 if options.repetitions is None else options.repetitions,
        per_participant=not options.pooled_only,
        seed=options.seed,
        window=options.window,
        exclude=tuple(options.exclude),
    )
    inputs = [*options.labels, options.groups, options.features, *(options.model or ())]
    check_output(options.report, REPORT, options.force, inputs)
    check_folder(options.tables, options.force, inputs)
    source = Source(options.audio, options.labels, columns=options.columns, groups=options.groups)
    labels = source.read()
    say(labels.reading)
    lineup = Lineup(options.representation, options.model, options.features, options.columns, options.densities)
    with connected(options.scheduler) as client, progress_bars() as progress:
        result = evaluate_source(source, labels, lineup, settings, Runtime(client, progress))
    command = _command(options, settings, curves=not isinstance(result, Evaluation))
    if isinstance(result, Evaluation):
        result.source["command"] = command
    status = report_skipped(result.skipped)
    try:
        if options.tables:
            result.write_tables(options.tables, force=options.force)
        if options.report:
            result.write_report(options.report, command)
    finally:  # the figures are not lost if the report cannot be written
        print(result.to_json() if options.json else result)
    if options.json and isinstance(result, Evaluation):
        for note in result.notes:
            say(f"note: {note}")
    return status


def _percentages(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part.strip().removesuffix("%")) / 100 for part in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of percentages, such as 10,50,100") from None


def _command(options: argparse.Namespace, settings: EvaluationSettings, curves: bool) -> str:
    """Return a command line that gives the same figures."""
    words = ["affetto", "evaluate", options.audio, *options.labels, *column_words(options)]
    for name in ("representation", "window", "model", "features", "exclude", "groups"):
        given = getattr(options, name) or []
        for value in given if isinstance(given, list) else [given]:
            text = f"{value:g}" if isinstance(value, float) else value
            words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    if curves:
        return command_line([*words, "--folds", settings.folds, "--seed", settings.seed])
    words += ["--protocol", settings.protocol]
    if settings.protocol != LEAVE_OUT:
        words += ["--folds", settings.folds, "--splits", settings.splits]
    if settings.fractions:
        percentages = ",".join(f"{100 * fraction:g}" for fraction in settings.fractions)
        words += ["--fractions", percentages, "--repetitions", settings.repetitions]
    if options.pooled_only:
        words.append("--pooled-only")
    return command_line([*words, "--seed", settings.seed])
