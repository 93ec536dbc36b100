"""A stand-in for `kernels.cuda.card.Card` that builds the GPU's code for the processor, and runs it slowly.

It checks the kernels, their drivers and the Python around them where there is no GPU. It cannot check CuPy's calls,
the real instructions or the order of work between streams.
"""

import ctypes
import hashlib
import subprocess
from pathlib import Path

import numpy as np

from affetto.kernels.cuda.card import HEADERS


class EmulatedCard:
    name = "emulated card"
    tensor_cores = True

    def __init__(self, folder):
        self.folder = folder

    def compile(self, source, names):
        entry = 'extern "C" void run_{0}(const std::uint64_t* words) {{ emulated::launch(affetto::{0}, words); }}\n'
        source += "".join(map(entry.format, names))
        library = self.folder / f"{hashlib.sha256(source.encode()).hexdigest()}.so"
        options = ["-std=c++20", "-O1", "-w", "-shared", "-fPIC", "-fno-strict-aliasing", "-D__CUDACC_RTC__"]
        command = ["c++", *options, f"-I{Path(__file__).parent}", f"-I{HEADERS}", "-xc++", "-", "-o", library]
        subprocess.run(command, input=source.encode(), check=True)
        return [getattr(ctypes.CDLL(library), f"run_{name}") for name in names]

    def require_memory(self, size, functions, what):
        """There is no limit."""

    def queue(self):
        return self

    def empty(self, size, dtype=np.float64, byte=0x7F):
        return np.full(8 * size, byte, np.uint8).view(dtype)

    pinned = empty

    def upload(self, array):
        return array.flatten()

    def download(self, array, pinned=None):
        if pinned is None:
            return array.copy()
        pinned[:] = array
        return pinned

    def launch(self, function, blocks, threads, *arguments):
        words = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in (*(*blocks, 1)[:2], threads, *arguments)]
        function(
            b"".join(np.array(word, np.float64 if isinstance(word, float) else np.int64).tobytes() for word in words)
        )

    def mark(self):
        """Work is done as soon as it is queued."""

    def wait(self, mark=None):
        """See `mark`."""
