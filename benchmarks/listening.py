"""How soon the real server answers, while it is still analysing a library of 5000 tracks.

python -m benchmarks.listening FOLDER

The library is made of links to the audio files in FOLDER.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

TRACKS, ANSWERS = 5000, 60


def timed(url, path, body=None):
    """The reply's bytes, and the milliseconds that it took."""
    started, connection = time.perf_counter(), HTTPConnection(urlsplit(url).netloc)
    path += f"?{urlsplit(url).query}"
    if body is None:
        connection.request("GET", path)
    else:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    reply = connection.getresponse().read()
    connection.close()
    return reply, 1000 * (time.perf_counter() - started)


def run(title, root):
    command = [sys.executable, "-m", "affetto", "annotate", root / "music", "-o", root / "answers.csv", "--port", "0"]
    started, environment = time.perf_counter(), os.environ | {"AFFETTO_CACHE": str(root / "cache")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = server.stdout.readline().strip()
            print(f"{title}: address after {time.perf_counter() - started:.2f} s")
            while not (state := json.loads(timed(url, "/api/state", {})[0]))["pair"]:
                time.sleep(0.05)
            print(f"  first pair after {time.perf_counter() - started:.2f} s")
            time.sleep(3)
            steps, excerpts = [], []
            for _ in range(ANSWERS):
                a, b = (track["id"] for track in state["pair"])
                excerpts += [timed(url, f"/audio/{track}")[1] for track in (a, b)]
                reply, step = timed(url, "/api/answer", {"a": a, "b": b, "choice": "a"})
                state = json.loads(reply)
                steps.append(step)
            for name, times in (("answer to next pair", steps), ("an excerpt", excerpts)):
                print(f"  {name}: median {np.median(times):.0f} ms, longest {max(times):.0f} ms")
            print(f"  {state['ready']} tracks ready after {time.perf_counter() - started:.1f} s")
        finally:
            server.terminate()


def main(folder):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "music").mkdir()
        for number, source in zip(range(TRACKS), cycle(sorted(folder.resolve().iterdir()))):
            (root / "music" / f"{number}{source.suffix}").symlink_to(source)
        run("first start", root)
        run("restart", root)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
