"""Take docs/guides/map.png, a screenshot of `affetto map` on synthetic music, with `python -m tools.map_picture`."""

import io
import os
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image
from tests.browser import Browser, running

from affetto.audio.decode import RATE
from affetto.datasets.synthetic import synthesize

FIRST_WORDS = "Paper Slow Copper Winter Salt Glass Quiet Electric Amber Northern Hollow Velvet Last Open".split()  # noqa: SIM905
LAST_WORDS = "Lanterns Harbour Staircase Orchard Signals Weather Tramline Meadow Engines Tide Kites Rooftops".split()  # noqa: SIM905
ALBUMS = ("Sine Studies", "Arpeggios by Night", "Test Pressings", "Six Harmonics")
SHOWN = "Paper Lanterns"


def played(valence: float, arousal: float, seconds: float, seed: int) -> np.ndarray:
    """A tune. A lively one gets drums and distortion, or all would lie in the calm half of the map."""
    tune, drive = synthesize(valence, arousal, seconds, seed), max(0, arousal + 0.4)
    time, noise = np.arange(len(tune)) / RATE, np.random.default_rng(seed).normal(size=len(tune))
    beat = time % (0.55 - 0.1 * drive)
    drums = np.sin(2 * np.pi * 70 * beat) * np.exp(-15 * beat) + 0.4 * noise * np.exp(
        -25 * (time % (0.275 - 0.05 * drive))
    )
    return 0.4 * np.tanh(tune * (1 + 12 * drive**2 * (1 - valence) ** 2)) + 0.12 * drive * drums


def write_library(folder: Path) -> None:
    """Tunes with random moods and invented titles. The one that is `SHOWN` swells and fades."""
    rng = np.random.default_rng(0)
    for seed, words in enumerate(product(FIRST_WORDS, LAST_WORDS)):
        title = " ".join(words)
        moods = [(0.6, -0.6), (0.8, 0.1), (0.9, 0.7), (0.7, -0.2)] if title == SHOWN else rng.uniform(-1, 1, (1, 2))
        seconds = 20 if title == SHOWN else rng.uniform(8, 14)
        with soundfile.SoundFile(folder / f"{seed:03}.flac", "w", RATE, 1) as file:
            file.title, file.album = title, rng.choice(ALBUMS)
            file.write(np.concatenate([played(*map(float, mood), seconds, seed) for mood in moods]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AFFETTO_CACHE"] = os.environ["AFFETTO_DATA"] = folder
        write_library(Path(folder))
        with running(folder, "map", ".", "--port", "0") as (_, address), Browser() as browser:
            browser.emulate(1366, 650)
            browser.get(address)
            browser.wait(lambda: "tracks" in browser.find("#count").text)
            browser.find("#list button").click()
            browser.wait(lambda: browser.find("#curve-0").get_dom_attribute("points"))
            browser.find("#seek").click()
            browser.act().pause(0.5).perform()
            picture = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
    small = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    small.save(Path(__file__).parents[1] / "docs/guides/map.png", optimize=True)


if __name__ == "__main__":
    main()
