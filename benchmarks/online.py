"""How soon a public study saves the answers of 200 participants at once, while its server is killed three times.

PYTHONPATH=tests python -m benchmarks.online

Each participant is a thread that does as the page does. It fetches both stimuli of a trial, which are 15 s from a CD,
and answers after 2 to 4 s, which is sooner than a person may. An answer that meets a dead server is sent again after
a pause; its time is that of the attempt which is acknowledged.
"""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

from crowd import through_kills

PEOPLE, TRIALS, TRACKS, KILLS = 200, 12, 20, 3


def main():
    with tempfile.TemporaryDirectory() as name:
        root, rng = Path(name), np.random.default_rng(0)
        (root / "music").mkdir()
        for number in range(TRACKS):
            soundfile.write(root / "music" / f"{number}.wav", rng.normal(0, 0.1, (15 * 44_100, 2)), 44_100)
        saved, table, backup = through_kills(root, PEOPLE, TRIALS, KILLS, thinking=(2, 4), pause=1, with_audio=True)
    acknowledged = {answer.row for answer in saved}
    for title, rows in ("table", table), ("backup", backup):
        lost, doubled = len(acknowledged - set(rows)), len(rows) - len({row[:2] for row in rows})
        print(f"{title}: {len(rows)} rows for {len(saved)} acknowledged answers; {lost} lost, {doubled} doubled")
    times = 1000 * np.array([answer.seconds for answer in saved])
    print(
        f"median {np.median(times):.0f} ms, 99% within {np.quantile(times, 0.99):.0f} ms, longest {times.max():.0f} ms"
    )
    print(f"{sum(answer.failures > 0 for answer in saved)} answers met a dead server, and were sent again")


if __name__ == "__main__":
    main()
