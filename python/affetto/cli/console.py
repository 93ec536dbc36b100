"""What commands say on standard error: messages and progress bars."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._types import Progress, no_progress


def say(message: object) -> None:
    print(message, file=sys.stderr)


def report_skipped(skipped: Sequence[object]) -> int:
    """Name each skipped file with its cause, and return the exit status."""
    for problem in skipped:
        say(f"skipped {problem}")
    return 1 if skipped else 0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield a `Progress` that draws the current stage's bar, on a terminal only."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from tqdm import tqdm

    with tqdm(leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

        def show(stage: str, done: int, total: int) -> None:
            if stage != bar.desc or done < bar.n or total != bar.total:
                bar.desc = stage
                bar.reset(total)
            bar.update(done - bar.n)

        yield show
