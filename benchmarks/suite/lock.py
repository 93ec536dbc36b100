"""How much of a scan holds Python's lock, which limits what more cores can gain. It needs py-spy, and Linux."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .audio import write_noise

JOBS = {
    "score": "affetto.load_model().score(paths)",
    "curve": "affetto.load_model().curve(paths)",
    "train": "from affetto.models.views.corpus import Corpus; Corpus(paths, ['combined'])",
}
COPIES = {45: 200, 240: 50}  # of a file of so many seconds
_SCRIPT = """
import glob, affetto
paths = sorted(glob.glob('{folder}/*'))
{job}
"""


def worker_samples(script: str, *options: str) -> int:
    """How often py-spy finds a thread of the scan at work, imports aside."""
    spy = ["py-spy", "record", "--nonblocking", "--rate", "200", "--format", "raw", "--output", "stacks", *options]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([*spy, "--", sys.executable, "-c", script], check=False, capture_output=True, env=environment)
    stacks = Path("stacks").read_text().splitlines()
    Path("stacks").unlink()
    return sum(int(stack.rsplit(" ", 1)[1]) for stack in stacks if "run_alone" in stack and "importlib" not in stack)


class Lock:
    timeout = 240
    params, param_names = (tuple(JOBS), tuple(COPIES)), ("job", "seconds")
    unit = "%"

    def setup_cache(self):
        for seconds, copies in COPIES.items():
            Path(str(seconds)).mkdir()
            write_noise(f"{seconds}/0.mp3", seconds)
            for copy in range(1, copies):
                shutil.copy(f"{seconds}/0.mp3", f"{seconds}/{copy}.mp3")

    def setup(self, job, seconds):
        if sys.platform != "linux" or not shutil.which("py-spy"):
            raise NotImplementedError  # which asv takes as a skip

    def track_share_held(self, job, seconds):
        script = _SCRIPT.format(folder=seconds, job=JOBS[job])
        return 100 * worker_samples(script, "--gil") / worker_samples(script)
