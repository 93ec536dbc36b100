"""A library of 50,000 tracks, and the cost of moving and tagging real-sized songs."""

import os
import shutil
from pathlib import Path

import numpy as np
import soundfile
from asv_runner.benchmarks.mark import skip_for_params

import affetto
from affetto._runtime import LOCAL
from affetto.datasets.synthetic import write_music
from affetto.files.archive import digest
from affetto.library.analysis import sound_maker
from affetto.library.catalogue import DENSITIES, SCORES, SOUNDS, Catalogue
from affetto.library.sources import find_tracks

from .commands import command

_FRAMES = b"TPE1", b"TALB", b"TIT2", b"TCON", b"TYER", b"TBPM"


def write_song(path: str, seconds: int, seed: int = 0) -> None:
    """A synthetic tune, repeated, in stereo at 44.1 kHz."""
    (name,) = write_music("tunes", 1, seconds=10, seed=seed)["track"]
    tune = np.repeat(affetto.load(f"tunes/{name}.wav"), 2)
    with soundfile.SoundFile(path, "w", 44100, 2) as file:
        for _ in range(seconds // 10):
            file.write(np.column_stack([tune, 0.8 * tune]))


def write_stand_ins(folder: Path, count: int) -> None:
    """Tagged MP3s of two frames each, whose headers claim 2 to 6 minutes."""
    rng = np.random.default_rng(0)
    for number in range(count):
        artist, album, title = f"Artist {number // 50}", f"Album {number // 10}", f"Song {number}"
        others = f"Genre {number % 7};Genre {number % 40}", str(1950 + number % 70), str(60 + number % 111)
        texts = zip(_FRAMES, (artist, album, title, *others), strict=True)
        tags = b"".join(name + (len(text) + 1).to_bytes(4) + bytes(3) + text.encode() for name, text in texts)
        header = (
            b"\xff\xfb\x90\0"
            + bytes(32)
            + b"Xing\0\0\0\3"
            + int(rng.integers(4600, 13800)).to_bytes(4)
            + (2 * 417).to_bytes(4)
        )
        (folder / artist / album).mkdir(parents=True, exist_ok=True)
        content = b"ID3\3\0\0" + len(tags).to_bytes(4) + tags + header + rng.bytes(365 + 417)
        (folder / artist / album / f"{title}.mp3").write_bytes(content)


class LargeLibrary:
    """The stand-ins have random scores and styles, and about the densities and timbre of one real song."""

    timeout = 300
    number, repeat, rounds, warmup_time = 1, 3, 1, 0

    def setup_cache(self) -> None:
        from affetto.models.scores.model import PEAK  # here, so that the other cases run on commits that lack it

        write_stand_ins(Path("large"), 50_000)
        write_song("song.flac", 90)
        model, rng = affetto.load_model(), np.random.default_rng(0)
        model.score("song.flac", cache="cache")
        scorer, front_end = digest(model.content()), digest(model.front_end.content())
        listener, names = sound_maker(model.front_end), model.value_names
        with Catalogue("cache") as catalogue:
            song = find_tracks("song.flac", catalogue, LOCAL, cues=False)
            scores, densities, sound = (
                catalogue.get(shelf, maker, song).get(song[0].key, b"")
                for shelf, maker in ((SCORES, scorer), (DENSITIES, front_end), (SOUNDS, listener))
            )
            for track in find_tracks("large", catalogue, LOCAL, cues=False):
                row, timbre = np.frombuffer(scores, count=len(names)).copy(), np.frombuffer(sound, "<f4").copy()
                row[:2] = rng.normal(0, 0.3, 2)
                row[names.index(PEAK)] = row[1] + rng.exponential(0.15)
                style = rng.integers(-127, 128, len(scores) - row.nbytes, np.int8)
                timbre[:20] += rng.normal(0, 5, 20)
                catalogue.put(SCORES, scorer, track, row.tobytes() + style.tobytes())
                catalogue.put(DENSITIES, front_end, track, densities)
                catalogue.put(SOUNDS, listener, track, timbre.tobytes())

    def time_rescan(self) -> None:
        command("score", "large", "-o", "scores.csv")

    def time_rescan_in_python(self) -> None:
        affetto.score("large", cache="cache")

    def time_playlist_of_a_mood(self) -> None:
        command("playlist", "large", "--mood", "calm", "--minutes", "120", "--per-artist", "2")

    def time_playlist_between_moods(self) -> None:
        command("playlist", "large", "--from", "sad", "--to", "excited", "-n", "100")

    def time_playlist_like_a_song(self) -> None:
        command("playlist", "large", "--like", "song.flac", "-n", "100", "--shuffle", "1")

    def time_playlist_through_a_song(self) -> None:
        command("playlist", "large", "--from", "calm", "--via", "song.flac", "--to", "sad", "--minutes", "400")

    def time_playlist_by_tags(self) -> None:
        conditions = "--where", "genre=genre 3", "--where", "artist!=Artist 7", "--range", "year=..1999"
        command("playlist", "large", "--mood", "happy", *conditions)

    def time_playlist_of_all(self) -> None:
        command("playlist", "large", "--from", "calm", "--via", "excited", "--to", "calm", "--all")

    def time_playlist_by_sound(self) -> None:
        command("playlist", "large", "--like", "song.flac", "--by", "sound", "-n", "100")

    def track_bytes_a_track(self) -> float:
        return Path("cache/catalogue.sqlite").stat().st_size / 50_000


class Songs:
    """Four songs of four minutes."""

    timeout = 300
    number, repeat, rounds, warmup_time = 1, 3, 1, 0
    params, param_names = ("mp3", "flac", "wav"), ("format",)

    def setup_cache(self) -> None:
        for suffix in self.params:
            Path(suffix).mkdir()
            for seed in range(4):
                write_song(f"{suffix}/{seed}.{suffix}", 240, seed)
            affetto.score(suffix, cache="cache")

    def setup(self, suffix: str) -> None:
        self.model, self.folder = affetto.load_model(), f"copy-{os.urandom(4).hex()}"
        shutil.copytree(suffix, self.folder)

    def teardown(self, suffix: str) -> None:
        shutil.rmtree(self.folder)

    def time_first_scan(self, suffix: str) -> None:
        self.model.score(self.folder, cache=Path(self.folder, "empty"))

    def time_scan_in_a_new_place(self, suffix: str) -> None:
        self.model.score(self.folder, cache="cache")

    @skip_for_params([("wav",)])  # which cannot be tagged
    def time_tag(self, suffix: str) -> None:
        command("tag", self.folder)


class Disc:
    """A cue sheet with a track for each 20 s of a file that cannot be sought. The cost should grow as the tracks do."""

    timeout = 300
    number, repeat, rounds, warmup_time = 1, 3, 1, 0
    params, param_names = (3, 30), ("tracks",)

    def setup_cache(self) -> None:
        write_song("song.wav", 20)
        samples, rate = soundfile.read("song.wav")
        for count in self.params:
            soundfile.write(f"{count}.wav", np.tile(samples, (count, 1)), rate, "IMA_ADPCM")
            tracks = (f"TRACK {n + 1} AUDIO\nINDEX 01 {n // 3}:{n % 3 * 20:02}:00\n" for n in range(count))
            Path(f"{count}.cue").write_text(f'FILE "{count}.wav" WAVE\n' + "".join(tracks))

    def time_score(self, tracks: int) -> None:
        affetto.score(f"{tracks}.cue", cache=False)
