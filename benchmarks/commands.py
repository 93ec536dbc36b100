"""The time and peak memory of whole commands on real music and on a large library, for docs/speed.md.

python -m benchmarks.commands DATA
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

RUNS, SECONDS = 5, 3  # no run starts after that many seconds
LARGE_LIBRARY = "from benchmarks.suite.library import LargeLibrary; LargeLibrary().setup_cache()"
COMMANDS = (
    "--help",
    "score {song} --no-cache",
    "curve {song}",
    "explain {song}",
    "curve {deam}/clips",
    "gram {deam}/excerpts -o gram.npz",
    "train {deam}/excerpts {deam}/comparisons.csv -o default.affetto",
    "train {deam}/excerpts {deam}/comparisons.csv --representation dar:10 -o dar.affetto",
    "train {deam}/excerpts {deam}/excerpt_curves.csv -o curves.affetto",
    "evaluate {deam}/excerpts {deam}/comparisons.csv --representation dar:10",
    "score large -o scores.csv",
    "playlist large --mood calm --minutes 120",
    "playlist large --like song.flac --by sound -n 100",
)


def measure(*arguments: str) -> tuple[float, float]:
    """The seconds and the megabytes of one run of Python. A child's peak starts at its parent's, which stays small."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {shlex.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    deam = Path(sys.argv[1], "deam").resolve()
    song = min((deam / "originals").glob("*.mp3"))
    os.environ |= {"AFFETTO_CACHE": "cache", "AFFETTO_DATA": "data"}
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])
    print("| Command | Time | Peak memory |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        measure("-c", LARGE_LIBRARY)
        for command in COMMANDS:
            runs: list[tuple[float, float]] = []
            while len(runs) < RUNS and sum(seconds for seconds, _ in runs) < SECONDS:
                runs.append(measure("-m", "affetto", *(word.format(song=song, deam=deam) for word in command.split())))
            print("| `{}` | {:.3g} s | {:.0f} MB |".format(command, *min(runs)), flush=True)


if __name__ == "__main__":
    main()
