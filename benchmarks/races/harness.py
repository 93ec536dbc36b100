"""Timing two ways of doing one job, in turns."""

import time
from collections.abc import Callable
from dataclasses import dataclass

ROUNDS = 5
SECONDS = 20.0


@dataclass(frozen=True)
class Race:
    name: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    target: float
    """How many times faster than the peer Affetto should be."""
    peer_scale: float = 1.0
    """Multiplies the peer's time, where it does only a share of the job."""

    def run(self) -> tuple[float, float]:
        """Both best times, from up to `ROUNDS` alternating runs; no round starts after `SECONDS`."""
        end = time.perf_counter() + SECONDS
        rounds: list[tuple[float, float]] = []
        while len(rounds) < ROUNDS and time.perf_counter() < end:
            rounds.append((seconds(self.ours), seconds(self.peer)))
        ours, theirs = zip(*rounds, strict=True)
        return min(ours), min(theirs) * self.peer_scale


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start
