"""Whole commands in a fresh process, and their Python counterparts, on synthetic music."""

import os
import subprocess
import sys
from pathlib import Path

import affetto
from affetto.datasets.synthetic import compare, write_music


def command(*arguments: str) -> None:
    environment = os.environ | {"AFFETTO_CACHE": "cache", "AFFETTO_DATA": "data"}
    subprocess.run([sys.executable, "-m", "affetto", *arguments], check=True, capture_output=True, env=environment)


class Commands:
    timeout = 240
    number, repeat, rounds, warmup_time = 1, 3, 1, 0

    def setup_cache(self) -> None:
        compare(write_music("music", 60, seconds=10), 300).write("pairs.csv")
        affetto.train("music", "pairs.csv", representation="dar:10").save("dar.affetto")
        command("score", "music")

    def time_help(self) -> None:
        command("--help")

    def time_score_one_clip(self) -> None:
        command("score", str(min(Path("music").iterdir())), "--no-cache")

    def time_score_folder(self) -> None:
        command("score", "music", "--no-cache")

    def time_score_folder_again(self) -> None:
        command("score", "music")

    def time_curve_folder(self) -> None:
        command("curve", "music")

    def time_similar(self) -> None:
        command("similar", "music", "--mood", "calm")

    def time_explain_song(self) -> None:
        command("explain", str(min(Path("music").iterdir())))

    def time_explain_among_music(self) -> None:
        affetto.explain(model="dar.affetto", among="music")

    def time_train_dar(self) -> None:
        command("train", "music", "pairs.csv", "--representation", "dar:10", "-o", "out.affetto")

    def time_train_combined(self) -> None:
        command("train", "music", "pairs.csv", "-o", "out.affetto")

    def time_evaluate(self) -> None:
        command("evaluate", "music", "pairs.csv", "--representation", "dar:10", "--report", "out.html")

    def time_gram(self) -> None:
        command("gram", "music", "-o", "out.npz")

    def time_demo(self) -> None:
        command("demo")

    def time_load_model(self) -> None:
        affetto.load_model()

    def time_score_with_dar(self) -> None:
        affetto.load_model("dar.affetto").score("music")

    def peakmem_score(self) -> None:
        affetto.score("music", cache=False)

    def peakmem_train(self) -> None:
        affetto.train("music", "pairs.csv")


class Studies:
    """The paper's table at the paper's size, and the default model on few tracks and on many."""

    timeout = 240
    number, repeat, rounds, warmup_time = 1, 3, 1, 0

    def setup_cache(self) -> None:
        compare(write_music("few", 20, seconds=15), 190).write("few.csv")
        compare(write_music("many", 800, seconds=3), 4000).write("many.csv")

    def time_papers_table(self) -> None:
        command("evaluate", "few", "few.csv", "--representation", "all+raw", "--protocol", "leave-one-excerpt-out")

    def time_train_on_few(self) -> None:
        command("train", "few", "few.csv", "-o", "out.affetto")

    def time_train_on_many(self) -> None:
        command("train", "many", "many.csv", "-o", "out.affetto")

    def time_evaluate_on_many(self) -> None:
        command("evaluate", "many", "many.csv")
