"""How soon `affetto map` opens a library of 50,000 tracks in Chromium, and how smoothly the map then moves.

python -m benchmarks.map FOLDER

The library is that of `suite.library.LargeLibrary`. It is made in FOLDER, and used again by the next run.
"""

import os
import sys
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
from tests.browser import Browser, running

from .suite.library import LargeLibrary

RUNS = 3
SCREENS = (1366, 768, 1), (1920, 1080, 1), (1440, 900, 2)  # the width, the height and the pixel ratio

DRAWN = """
const done = arguments[0];
const look = () => requestAnimationFrame(document.querySelector("#list li") ? () => done(performance.now()) : look);
look();
"""
# One move of the pointer, or one turn of the wheel, in each frame. Gives the milliseconds between the frames.
MOVES = """
const [type, done] = arguments, canvas = document.querySelector("#plane"), times = [];
function frame(time) {
  const turn = times.push(time) / 10;
  const at = { clientX: 400 + 150 * Math.sin(turn), clientY: 300 + 100 * Math.cos(turn), deltaY: turn < 6 ? -20 : 20 };
  canvas.dispatchEvent(type === "wheel" ? new WheelEvent(type, at) : new PointerEvent(type, { ...at, pointerId: 1 }));
  if (times.length <= 120) requestAnimationFrame(frame);
  else done(times.slice(1).map((time, index) => time - times[index]));
}
requestAnimationFrame(frame);
"""
SEARCH = """
const search = document.querySelector("#search");
return [..."artist 12 song"].map((letter) => {
  const started = performance.now();
  search.value += letter;
  search.dispatchEvent(new Event("input"));
  return performance.now() - started;
});
"""


def show(title, milliseconds):
    print(
        f"{title}: median {np.median(milliseconds):.0f} ms, 95% under {np.quantile(milliseconds, 0.95):.0f}", flush=True
    )


def main(folder):
    folder.mkdir(exist_ok=True)
    if not (folder / "large").exists():
        with chdir(folder):
            LargeLibrary().setup_cache()
    os.environ["AFFETTO_CACHE"] = os.environ["AFFETTO_DATA"] = str(folder / "cache")
    with Browser() as browser:
        scans, pages = [], []
        for _ in range(RUNS):
            browser.emulate(*SCREENS[0])
            started = time.perf_counter()
            with running(folder, "map", (folder / "large").resolve(), "--port", 0) as (_, address):
                scans.append(1000 * (time.perf_counter() - started))
                browser.get(address)
                pages.append(browser.execute_async_script(DRAWN))
        show("From the command to the address", scans)
        show("From the address to the drawn map", pages)
        for screen in SCREENS:
            browser.emulate(*screen)
            browser.find("#home").click()
            browser.act().move_to_element(browser.find("#plane")).click_and_hold().perform()
            show(f"A frame of panning at {screen}", browser.execute_async_script(MOVES, "pointermove"))
            browser.act().release().perform()
            show(f"A frame of zooming at {screen}", browser.execute_async_script(MOVES, "wheel"))
        show("A letter of a search", browser.execute_script(SEARCH))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
