"""Reading labels, joining them to audio, and writing results."""

import os
from pathlib import Path

import numpy as np

from affetto.datasets.join import join
from affetto.datasets.labels import read_labels
from affetto.files.table import Table

TRACKS = 10_000


def labels(kind, rows):
    rng = np.random.default_rng(0)
    row = np.arange(rows)
    if kind == "comparisons":
        a = rng.integers(TRACKS, size=rows)
        b = (a + rng.integers(1, TRACKS, size=rows)) % TRACKS
        choice, dimension = rng.choice(["a", "b", "tie"], rows), rng.choice(["valence", "arousal"], rows)
        return Table({"a": a, "b": b, "choice": choice, "dimension": dimension})
    if kind == "ratings":
        valence, arousal = rng.integers(1, 10, (2, rows))
        return Table({"participant": row % 100, "track": row // 100, "valence": valence, "arousal": arousal})
    valence, arousal = rng.uniform(-1, 1, (2, rows)).round(5)
    return Table({"track": row // 100, "time": row % 100 / 2, "valence": valence, "arousal": arousal})


class Labels:
    params = (("comparisons", "ratings", "curves"), (10_000, 1_000_000))
    param_names = ("kind", "rows")
    timeout = 180

    def setup_cache(self):
        for kind in self.params[0]:
            for rows in self.params[1]:
                labels(kind, rows).write(f"{kind}-{rows}.csv")

    def time_read(self, kind, rows):
        read_labels(f"{kind}-{rows}.csv")

    def peakmem_read(self, kind, rows):
        read_labels(f"{kind}-{rows}.csv")


class Join:
    def setup_cache(self):
        Path("music").mkdir()
        for track in range(100, TRACKS):  # with leading zeros, and some missing
            Path("music", f"{track:05}.mp3").touch()
        labels("comparisons", 50_000).write("pairs.csv")

    def setup(self):
        self.labels = read_labels("pairs.csv")

    def time_10000_files(self):
        join(self.labels, "music")


class Write:
    params = ("csv", "json")
    param_names = ("format",)

    def setup(self, format):
        self.table = labels("curves", 100_000)

    def time_100000_rows(self, format):
        self.table.write(os.devnull, format)
