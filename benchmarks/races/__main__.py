"""Race Affetto against its peers, and print a Markdown table. Exits with 1 if a target is missed."""

import argparse
import importlib
from collections.abc import Callable, Iterable

from .harness import Race

AREAS = ("audio", "fits", "kernels", "learners", "curves", "pipeline", "peers")


def select(name: str) -> list[Callable[[], Iterable[Race]]]:
    area, _, race = name.partition(".")
    members = vars(importlib.import_module(f"{__package__}.{area}")) if area in AREAS else {}
    found = [job for key, job in members.items() if key.startswith("race_") and race in ("", key[5:])]
    if not found:
        raise SystemExit(f"no race named {name}; the areas are {', '.join(AREAS)}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.races", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="AREA[.RACE]", default=AREAS, help=", ".join(AREAS))
    makers = [make for name in parser.parse_args().names for make in select(name)]
    print("| job | Affetto | peer | its time | ratio | target |\n|---|--:|---|--:|--:|--:|")
    missed = False
    for race in (race for make in makers for race in make()):
        ours, theirs = race.run()
        short = theirs / ours < race.target
        missed |= short
        cells = race.name, _time(ours), race.peer_name, _time(theirs), f"{theirs / ours:.3g}×", f"{race.target:.3g}×"
        print(f"| {' | '.join(cells)}{' MISSED' * short} |", flush=True)
    return missed


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.3g} s" if seconds < 999 else f"{seconds:.0f} s"


raise SystemExit(main())
