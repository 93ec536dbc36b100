"""The whole round in a real browser."""

import csv
import os
import shutil
import signal
import subprocess
import sys

import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

import affetto
from affetto.datasets.synthetic import write_music

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the packages chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "mute-audio", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(port):
        arguments = [sys.executable, "-m", "affetto", "annotate", "music", "-o", "answers.csv", "--port", port]
        servers.append(
            subprocess.Popen(
                [*arguments, "--start", "1", "--seconds", "2", "--dimension", "arousal"],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
            )
        )
        return servers[-1], servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_listen_answer_undo_kill_restart_and_train(browser, serve, command, tmp_path):
    music, table = tmp_path / "music", tmp_path / "answers.csv"
    moods = write_music(music, 5, seconds=4)
    arousal = {f"{MARKUP}{track}.wav": value for track, value in zip(moods["track"], moods["arousal"], strict=True)}
    for path in list(music.iterdir()):
        path.rename(path.with_name(MARKUP + path.name))

    def find(selector):
        return browser.find_element("css selector", selector)

    def wait(condition):
        WebDriverWait(browser, 60, 0.02).until(lambda _: condition())

    def press(key):
        webdriver.ActionChains(browser, duration=0).send_keys(key).perform()

    def audio(side, name):
        return find(f"#side-{side} audio").get_property(name)

    def shown():
        return [find(f"#side-{side} .name").text for side in "ab"]

    def rows():
        return list(csv.reader(table.read_text().splitlines()))[1:]

    def counted(count):
        wait(lambda: find("#count").text.startswith(f"{count} of"))

    def calmer():
        return "ab"[int(arousal[shown()[0]] > arousal[shown()[1]])]

    server, url = serve("0")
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
    assert rows() == [[*pair, "tie", "arousal", "'=Ada", "1", "1", "2"]]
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

    server, _ = serve(url.rstrip("/").rpartition(":")[2])
    press(calmer())
    counted(3)
    assert rows()[2][:2] == pair and not find("#problem").text
    browser.refresh()
    counted(3)
    find("#reveal").click()
    assert MARKUP not in find("body").text
    find("#reveal").click()
    phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 320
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
