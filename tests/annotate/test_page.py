"""Whole rounds in a real browser."""

import csv
import signal
from contextlib import ExitStack
from functools import partial
from time import sleep
from urllib.parse import urlsplit

import numpy as np
import pytest
from selenium.webdriver.common.keys import Keys

import affetto
from affetto.datasets.synthetic import write_music
from affetto.web.annotate.stimuli import Stimuli
from affetto.web.annotate.study_file import read_study
from browser import running

MARKUP = "<img src=x onerror=alert(1)>"
STUDY = f"""
title = "{MARKUP}"
instructions = '''
Two tunes
are played.

{MARKUP}'''
consent = "We keep your answers."
thanks = "Please fetch the researcher."
start = 1
seconds = 2
trials = 9
practice = 1
repeats = 1
listen = 0.2

[[question]]
dimension = "arousal"
"""
# Of the keys that are pressed after A alone, only the one that plays B may do anything.
LISTEN = """
const done = arguments[0], sides = [...document.querySelectorAll("audio")];
const heard = async (side) => {
  while (side.currentTime < 0.25) await new Promise((resolve) => setTimeout(resolve, 10));
};
heard(sides[0]).then(() => {
  for (const key of "atsu2") document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  return heard(sides[1]);
}).then(() => done(sides.map((side) => side.src)));
"""


def audio_of(browser, side, name):
    return browser.find(f"#side-{side} audio").get_property(name)


def wait_for_count(browser, count):
    browser.wait(lambda: browser.find("#count").text.startswith(f"{count} of"))


def open_in_another_tab(browser, url):
    first = browser.current_window_handle
    browser.switch_to.new_window("tab")
    browser.get(url)
    browser.close()
    browser.switch_to.window(first)


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as servers:

        def start(*options, again=None):
            port = urlsplit(again).port if again else 0
            arguments = "annotate", "music", "-o", "answers.csv", "--port", port, *options
            return servers.enter_context(running(tmp_path, *arguments))

        yield start


def test_listen_answer_undo_kill_restart_and_train(browser, serve, command, tmp_path):
    music, table = tmp_path / "music", tmp_path / "answers.csv"
    moods = write_music(music, 5, seconds=4)
    arousal = {f"{MARKUP}{track}.wav": value for track, value in zip(moods["track"], moods["arousal"], strict=True)}
    for path in list(music.iterdir()):
        path.rename(path.with_name(MARKUP + path.name))

    find, wait, press = browser.find, browser.wait, browser.press
    audio, counted = partial(audio_of, browser), partial(wait_for_count, browser)
    options = "--start", "1", "--seconds", "2", "--dimension", "arousal"

    def shown():
        return [find(f"#side-{side} .name").text for side in "ab"]

    def rows():
        return list(csv.reader(table.read_text().splitlines()))[1:]

    def calmer():
        return "ab"[int(arousal[shown()[0]] > arousal[shown()[1]])]

    server, url = serve(*options)
    browser.get(url)
    wait(lambda: find("#library").text == "5 tracks." and find("#choose-a").is_enabled())
    find("#participant").send_keys("=Ada", Keys.ENTER)
    find("#play-a").click()
    wait(lambda: audio("a", "currentTime") > 0)
    assert find("#play-a").accessible_name == "Pause A" and find("#side-a .span").text == "0:01 to 0:03"
    press(Keys.SPACE)
    wait(lambda: audio("b", "currentTime") > 0 and audio("a", "paused"))

    pair = shown()
    press("t")
    counted(1)
    assert [row[:8] for row in rows()] == [[*pair, "tie", "arousal", "'=Ada", "1", "1", "2"]]
    press("u")
    counted(0)
    assert rows() == [] and shown() == pair
    for count in (1, 2):
        find(f"#choose-{calmer()}").click()
        counted(count)
    assert len(browser.find_elements("css selector", "#ranking li")) == 5
    assert not browser.find_elements("css selector", "main img") and not browser.get_log("browser")

    server.kill()
    server.wait()
    pair = shown()
    press(calmer())
    wait(lambda: find("#problem").text.startswith("Not saved."))
    assert len(rows()) == 2 and shown() == pair

    server, url = serve(*options, again=url)
    press(calmer())
    wait(lambda: "in a new tab" in find("#problem").text)
    open_in_another_tab(browser, url)
    press(calmer())
    counted(3)
    assert rows()[2][:2] == pair and not find("#problem").text
    browser.refresh()
    counted(3)
    find("#reveal").click()
    assert MARKUP not in find("body").text
    find("#reveal").click()
    assert browser.fits_a_phone()
    for count in range(4, 11):
        wait(find("#choose-a").is_enabled)
        press({"a": Keys.LEFT, "b": Keys.RIGHT}[calmer()])
        counted(count)
    assert "last pair" in find("#finish").text
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0

    for options in ([], ["--start-from", "bundled"]):
        assert command("train", music, table, "-o", tmp_path / "mine.affetto", *options).status == 0
        scores = affetto.load_model(tmp_path / "mine.affetto").score(music)["arousal"]
        assert scores[moods["arousal"].argmin()] > scores[moods["arousal"].argmax()]


def read(table):
    return list(csv.DictReader(table.read_text("utf-8").splitlines()))


def test_three_participants_go_from_consent_to_the_report(browser, serve, command, tmp_path):
    music, table, study = tmp_path / "music", tmp_path / "answers.csv", tmp_path / "study.toml"
    moods = write_music(music, 6, seconds=4)
    arousal = dict(zip(moods["track"], moods["arousal"], strict=True))
    study.write_text(STUDY)
    tracks = Stimuli(music, read_study(study), print).tracks
    find, wait, press = browser.find, browser.wait, browser.press

    def arrive(name):
        wait(lambda: find("#welcome").is_displayed())
        assert find("#title").text == MARKUP and find("#welcome-text").text == f"Two tunes are played.\n\n{MARKUP}"
        find("#name").send_keys(name, Keys.ENTER)
        assert find("#welcome").is_displayed()  # not without consent
        find("#agree").click()
        find("#begin").click()
        return go_on()

    def go_on():
        wait(lambda: find("#intro").is_displayed())
        text = find("#intro").text
        press(Keys.ENTER)
        return text

    def answer():
        count = find("#count").text
        a, b = (tracks[url.rpartition("/")[2]].path.stem for url in browser.execute_async_script(LISTEN))
        press("a" if arousal[a] > arousal[b] else "b")
        wait(lambda: find("#count").text != count)

    server, url = serve("--study", "study.toml")
    browser.get(url)
    for name in ("ann", "bob", "cy"):
        assert "practice" in arrive(name)
        answer()
        assert "answers count" in go_on()
        for count in range(10):
            if (name, count) == ("ann", 3):
                browser.refresh()
                assert "Welcome back" in go_on()
            if (name, count) == ("bob", 5):
                server.kill()
                server.wait()
                server, url = serve("--study", "study.toml", again=url)
                browser.switch_to.new_window("tab")
                browser.get(url)
                assert "Welcome back" in arrive("Bob") and browser.fits_a_phone()
            wait_for_count(browser, count)
            answer()
        assert find("#finish").text == "Please fetch the researcher." and not find("#pair").is_displayed()
        assert "tune" not in browser.page_source.replace("Two tunes", "")
        assert not browser.find_elements("css selector", "main img")
        browser.refresh()
        browser.wait(lambda: find("#finish").text == "Please fetch the researcher.")
        find("#leave").click()
    find("#name").send_keys("ann")
    find("#agree").click(), find("#begin").click()
    browser.wait(lambda: "That was the last pair" in find("#finish").text)  # a name alone does not open the thanks
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0

    rows = read(table)
    heard = [[(row["phase"], *sorted([row["a"], row["b"]])) for row in rows[i : i + 11]] for i in (0, 11, 22)]
    assert len(rows) == 33 and len(set(map(tuple, heard))) == 3 and len(set(map(frozenset, heard))) == 1
    for row in rows:
        played = float(row["played_a"]), float(row["played_b"])
        assert min(played) >= 0.2 and sum(played) <= float(row["response_time"]) + 0.1
        assert "" < row["consented_at"] < row["answered_at"]
        assert (arousal[row["a"][:-4]] > arousal[row["b"][:-4]]) == (row["choice"] == "a")
    report = tmp_path / "report.html"
    result = command("evaluate", music, table, "--representation", "mean", "--folds", 2, "--report", report)
    assert result.status == 0 and "warning" not in result.err.lower()
    assert "arousal" in report.read_text("utf-8")


def test_ratings_by_key_and_by_click_count_what_was_played_again(browser, serve, tmp_path):
    write_music(tmp_path / "music", 2, seconds=1.5)
    browser.get(serve("--collect", "ratings", "--blind")[1])
    browser.wait(lambda: browser.find("#name").is_displayed())
    browser.press("ann", Keys.ENTER)
    wait_for_count(browser, 0)
    browser.press("9", Keys.SPACE)
    browser.wait(lambda: audio_of(browser, "a", "ended"))
    browser.press(Keys.SPACE)
    browser.wait(lambda: audio_of(browser, "a", "ended") and browser.find("#hint").text == "You can answer now.")
    browser.press("7")
    wait_for_count(browser, 1)
    assert browser.fits_a_phone()
    browser.wait(browser.find("#points button").is_enabled)
    browser.find("#points button").click()
    wait_for_count(browser, 2)
    first, second = read(tmp_path / "answers.csv")
    assert (first["rating"], second["rating"], first["duration"]) == ("0.5", "-1", "1.5")
    assert float(first["played"]) == pytest.approx(3, abs=0.05) and not browser.get_log("browser")


def test_slider_samples_keep_to_the_audios_clock_and_survive_a_dead_server(browser, serve, tmp_path):
    write_music(tmp_path / "music", 2, seconds=5)
    options = "--collect", "curves", "--start", "2", "--seconds", "3"
    server, url = serve(*options)
    browser.get(url)
    browser.wait(lambda: audio_of(browser, "a", "duration") == 3)
    # Move number n sets the slider to n / 100 - 1, so each sample tells which move it saw last.
    browser.execute_script("""
        const [audio, slider] = ["audio", "#slider"].map((selector) => document.querySelector(selector));
        window.moves = [];
        window.mover = setInterval(() => {
          if (audio.paused || moves.length > 200) return;
          slider.value = moves.length / 100 - 1;
          moves.push(audio.currentTime);
          slider.dispatchEvent(new Event("input"));
          if (moves.length === 10) audio.pause();
        }, 20);
    """)
    browser.press(Keys.SPACE)
    browser.wait(lambda: browser.execute_script("return moves.length") == 10)
    sleep(0.3)  # the pause must not shift what follows
    browser.press(Keys.SPACE)
    wait_for_count(browser, 1)
    moves = np.array([*browser.execute_script("clearInterval(mover); return moves"), np.inf])
    time, rating = np.array([(row["time"], row["rating"]) for row in read(tmp_path / "answers.csv")], float).T
    assert time == pytest.approx(2 + np.arange(30) / 10)
    later = time - 2 > moves[0]
    seen, time = np.round(100 * (rating[later] + 1)).astype(int), time[later] - 2
    assert len(set(seen)) > 1 and (moves[seen] <= time + 0.05).all() and (moves[seen + 1] >= time - 0.05).all()

    browser.wait(lambda: audio_of(browser, "a", "readyState") == 4)
    server.kill()
    server.wait()
    browser.press(Keys.RIGHT, Keys.RIGHT, Keys.UP, Keys.LEFT, Keys.SPACE)
    browser.wait(browser.find("#save").is_displayed)
    assert browser.find("#problem").text.startswith("Not saved.") and browser.fits_a_phone()
    open_in_another_tab(browser, serve(*options, again=url)[1])
    browser.press(Keys.SPACE, Keys.RIGHT)  # neither touches the curve that waits
    browser.find("#save").click()
    wait_for_count(browser, 2)
    assert affetto.read_labels(tmp_path / "answers.csv").values[1] == pytest.approx(np.full((6, 1), 0.2))
