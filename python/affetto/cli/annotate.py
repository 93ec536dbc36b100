"""Collect comparisons, ratings or curves on a listening page. It runs until Ctrl-C, and can be resumed."""

from __future__ import annotations

import argparse
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..files.guard import ANSWERS, check_output
from .console import progress_bars, say
from .options import add_server

if TYPE_CHECKING:
    from ..web.annotate.stimuli import Stimuli
    from ..web.annotate.study import StudyDesign

_DESIGN = ("collect", "dimension", "question", "strategy", "start", "seconds", "goal")  # what a study file settles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", metavar="AUDIO", help="the folder of audio files")
    add("-o", "--output", metavar="TABLE.csv", help="the answers, to make or to continue (with --study: FILE.csv)")
    add("--study", metavar="FILE.toml", help="run the study that this file describes")
    add("--public", metavar="URL", help="put the study online, at this address of your proxy or tunnel")
    add("--participant", metavar="NAME", default="", help="the name that the page begins with")
    add("--blind", action="store_true", help="hide track names and the ranking; ask for a name and 2 s of listening")
    add_server(parser)

    add = parser.add_argument_group("without a study file").add_argument
    add("--collect", choices=("comparisons", "ratings", "curves"), help="the kind of labels (default: comparisons)")
    add("--dimension", metavar="NAME", help="what is judged; any name (default: valence)")
    add("--question", metavar="TEXT", help="what the page asks; the chosen track counts as the higher")
    add(
        "--strategy",
        choices=("active", "random", "all"),
        help="ask the most informative pair, any pair, or all pairs evenly (default: active)",
    )
    add("--start", metavar="S", type=int, help="the second at which excerpts begin (default: 30)")
    add("--seconds", metavar="S", type=int, help="the length of an excerpt (default: 10, or 45 for curves)")
    add("--goal", metavar="N", type=int, help="the answers that fill the progress bar (default: 100 pairs, or all)")


def run(options: argparse.Namespace) -> int:
    from .._runtime import Runtime
    from .._runtime.threads import one_blas_thread
    from ..datasets.trials import CATCH, PRACTICE
    from ..web.annotate.gate import Gate
    from ..web.annotate.pairs import OpenPairs
    from ..web.annotate.routes import create_app
    from ..web.annotate.session import Session
    from ..web.annotate.stimuli import Stimuli
    from ..web.answer import FIRST_COLUMNS
    from ..web.server import USUAL_PORT, listen, serving

    if options.output is None and options.study:
        options.output = str(Path(options.study).with_suffix(".csv"))
        say(f"answers go to {options.output}")
    if options.output in (None, "-"):
        raise ValueError("answers need a file, to undo and to resume; name one with -o")
    check_output(options.output, ANSWERS, force=False, inputs=[options.study])
    study = _design(options)
    stimuli = Stimuli(options.audio, study, lambda error: say(f"skipped {error}"))
    port = USUAL_PORT if study.online and options.port is None else options.port  # a proxy would miss another
    with listen(port) as listener, one_blas_thread():
        with progress_bars() as progress:
            session = Session(study, stimuli, options.output, options.restore, Runtime(progress=progress))
        table = session.table
        if options.restore:
            say(f"answers put back into {options.output}: {len(table.restored):,}")
        if table.columns == FIRST_COLUMNS:
            say(f"{options.output} keeps its columns; only a new table records times and what was played")
        with (
            closing(Gate(study, session.roster, table)) if study.online else nullcontext() as gate,
            serving(create_app(session, gate), listener, options.public) as url,
            suppress(KeyboardInterrupt),
        ):
            print(url, flush=True)
            say(f"{'give out' if gate else 'open'} that address {session.asker.summary()}; Ctrl-C stops")
            if gate:
                named = f"are named by ?{study.parameter}=ID after it" if study.parameter else "get random names"
                say(f"up to {study.participants:,} participants {named}")
                say(f"your proxy must forward {options.public} to port {listener.getsockname()[1]} of 127.0.0.1")
                if not url.startswith("https:"):
                    say("warning: without https://, others on the way can read the link and the answers")
            if isinstance(session.asker, OpenPairs):
                _analyse(stimuli, {name for answer in table.read() for name in answer.tracks})
            while True:
                time.sleep(3600)
    if count := sum(not answer.skipped and answer.phase not in (PRACTICE, CATCH) for answer in table.read()):
        say(f"answers in {options.output}: {count:,}. The next step:\n  {session.next_command()}")
    return 1 if stimuli.left_out else 0


def _design(options: argparse.Namespace) -> StudyDesign:
    from ..web.annotate.study import Question, StudyDesign, web_address
    from ..web.annotate.study_file import read_study

    given = {name: value for name in _DESIGN if (value := getattr(options, name)) is not None}
    if options.public is not None:
        web_address(options.public, "--public")
        if "?" in options.public or "#" in options.public:
            raise ValueError("--public takes an address without ? or #; add parameters to the link that is printed")
        if options.study is None or options.participant:
            raise ValueError("--public needs --study, and cannot be given with --participant")
    if options.study is not None:
        if given:
            raise ValueError(f"--{min(given)} cannot be given with --study; {options.study} settles what is asked")
        return read_study(options.study, options.participant, online=options.public is not None)
    if "strategy" in given and options.collect not in (None, "comparisons"):
        raise ValueError(f"--strategy chooses pairs, and does not apply to {options.collect}")
    question = Question(given.pop("dimension", "valence"), given.pop("question", ""))
    return StudyDesign(**given, questions=[question], participant=options.participant, blind=options.blind)


def _analyse(stimuli: Stimuli, first: set[str]) -> None:
    from .._runtime.threads import run_alone
    from ..models.loading import load_score_model
    from ..web.annotate.guide import Guide

    run_alone(lambda model: stimuli.analyse(Guide(model), first), load_score_model(None))
