"""The map's server with 50,000 tracks, and learning from its ratings. `benchmarks/map.py` times the page itself."""

import tempfile
from pathlib import Path

import numpy as np

import affetto
from affetto.datasets.synthetic import write_music
from affetto.files.table import Table
from affetto.library import tracks as library  # asv would take `track_table` itself for a benchmark
from affetto.library.tracks import Library, Tags, Track
from affetto.web.map.corrections import Corrections
from affetto.web.map.session import MapSession

from .commands import command

AXES = "valence", "arousal"


class Server:
    """100 of the tracks have been rated."""

    def setup(self) -> None:
        self.folder, self.rows = tempfile.TemporaryDirectory(), list(range(50_000))
        root, scores = Path(self.folder.name), np.random.default_rng(0).uniform(-1, 1, (2, len(self.rows)))
        tracks = [Track(root / f"{n}.mp3", Tags("Artist", f"Song {n}", "Album", 200), f"{n:x}", "") for n in self.rows]
        words = np.where(scores[0] > 0, "happy", "sad")
        table = Table(library.track_table(tracks, dict(zip(AXES, scores, strict=True)) | {"mood": words}))
        corrections = Corrections(root / "ratings.csv", AXES)
        corrections.attach(tracks)
        for row in range(100):
            corrections.put(row, [0.5, 0.5])
        self.session = MapSession(Library(tracks, table), affetto.load_model(), corrections, corrections.folder)

    def teardown(self) -> None:
        self.folder.cleanup()

    def time_contents(self) -> None:
        self.session.contents()

    def time_rate(self) -> None:
        self.session.rate(0, [0.1, 0.2])

    def time_playlist_of_all(self) -> None:
        self.session.playlist(self.rows)


class Learning:
    timeout = 240
    number, repeat, rounds, warmup_time = 1, 3, 1, 0
    params, param_names = (1, 200), ("ratings",)

    def setup_cache(self) -> None:
        moods = write_music("music", 250, seconds=10)
        for count in self.params:
            Table({name: column[:count] for name, column in moods.items()}).write(f"{count}.csv")

    def time_in_python(self, count: int) -> None:
        affetto.train("music", f"{count}.csv", start_from="bundled")

    def time_command(self, count: int) -> None:
        command("train", "music", f"{count}.csv", "--start-from", "bundled", "-o", "mine.affetto")
