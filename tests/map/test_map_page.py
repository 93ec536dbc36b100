"""The map in a real browser."""

import csv
import signal

import numpy as np
import pytest
from selenium.webdriver.common.keys import Keys

import affetto
from affetto.reports.plane import axis_span
from browser import running


class Map:
    """The page, with where its dots should be, worked out from the scores."""

    def __init__(self, browser, server, folder):
        self.browser, self.server, self.folder = browser, server, folder
        self.canvas = browser.find("#plane")
        scores = affetto.score(folder)
        self.places = dict(zip(scores["track"], np.column_stack([scores["valence"], scores["arousal"]]), strict=True))
        self.moods = dict(zip(scores["track"], scores["mood"], strict=True))
        halves = [axis_span(scores[name], True)[1] for name in ("valence", "arousal")]
        self.scale = np.array([self.canvas.size["width"], -self.canvas.size["height"]]) / 2 / halves

    def at(self, place, shift=(0, 0)):
        """The pixel of a place, from the middle of the map."""
        return (self.scale * place + shift).round().astype(int).tolist()

    def point(self, place, shift=(0, 0)):
        return self.browser.act().move_to_element_with_offset(self.canvas, *self.at(place, shift))

    def drag(self, start, end):
        self.point(start).click_and_hold().move_to_element_with_offset(self.canvas, *self.at(end)).release().perform()

    def text(self, selector):
        text = self.browser.execute_script("return document.querySelector(arguments[0])?.textContent ?? ''", selector)
        return text.replace("\u2068", "").replace("\u2069", "")

    def says(self, selector, start):
        self.browser.wait(lambda: self.text(selector).startswith(start))

    def plays(self, seconds=0.05):
        self.browser.wait(lambda: self.browser.find("audio").get_property("currentTime") > seconds)

    def ratings(self):
        with (self.folder.parent / "affetto-ratings.csv").open(encoding="utf-8") as file:
            return {(row["track"], row["dimension"]): float(row["rating"]) for row in csv.DictReader(file)}

    def playlist(self):
        self.browser.wait(lambda: list(self.folder.parent.glob("*.m3u8")))
        return next(self.folder.parent.glob("*.m3u8")).read_text("utf-8").splitlines()


@pytest.fixture
def page(browser, folder):
    with running(folder.parent, "map", "music", "--port", 0) as (server, address):
        browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder.parent)}
        )
        browser.get(address)
        browser.wait(lambda: browser.find("#count").text.startswith("5 tracks"))
        yield Map(browser, server, folder)


def test_by_mouse_hover_listen_select_save_and_correct(page, browser, folder):
    places = page.places
    page.point(places["a"]).perform()
    page.says("#tip-title", "<b>Bold</b> &amp; </script>")
    assert page.text("#tip-tags") == "<img src=x onerror=alert(1)> · Markup"
    assert page.text("#tip-mood").startswith(page.moods["a"])

    page.point(places["b"]).click().perform()
    page.plays()
    assert (page.text("#title"), page.text("#tags")) == ("夜の雨", "東京の音 · Éclats")
    browser.wait(lambda: browser.find("#curve-1").get_dom_attribute("points"))
    assert len(browser.find("#curve-1").get_dom_attribute("points").split()) == 16
    assert not list(folder.parent.glob("*affetto-ratings*"))

    low, high = np.sort([places["c"], places["d"]], axis=0) + np.array([[-0.01], [0.01]])
    inside = [name for name, place in places.items() if (low < place).all() and (place < high).all()]
    browser.find("#select").click()
    page.drag(low, high)
    page.says("#count", f"{len(inside)} tracks")
    browser.find("#save").click()
    lines = page.playlist()
    assert [line for line in lines if line[0] != "#"] == [str(next(folder.glob(f"{name}.*"))) for name in inside]
    assert {"#EXTINF:8,فرقة الصدى - =SUM(A1:A9)", "#EXTINF:8,Two lines - First #EXTINF:1,second"} <= {*lines}
    browser.find("#clear").click()

    target = -places["a"] / 2
    page.drag(places["a"], target)
    page.says("#status", "Saved in affetto-ratings.csv")
    assert list(page.ratings()) == [(str(folder / "a.flac"), name) for name in ("valence", "arousal")]
    assert list(page.ratings().values()) == pytest.approx(target, abs=0.01)
    first = page.ratings()
    browser.execute_script("document.querySelector('#status').textContent = ''")
    page.drag(target, target + 0.1)
    page.says("#status", "Saved")
    assert list(page.ratings().values()) == pytest.approx(target + 0.1, abs=0.01)
    browser.find("#undo").click()
    browser.wait(lambda: page.ratings() == first)

    browser.refresh()
    page.says("#state", "1 rating is not learned yet")
    page.canvas = browser.find("#plane")
    empty = -0.95 * np.array([page.canvas.size["width"], 0]) / 2 / page.scale
    page.point(empty).click_and_hold().move_by_offset(30, 20).release().perform()
    page.point(target, shift=(30, 20)).perform()
    page.says("#tip-title", "<b>Bold</b>")
    assert not browser.find_elements("css selector", "main :is(img, b, script)") and not browser.get_log("browser")

    page.server.kill()
    page.server.wait()
    page.point(target, shift=(30, 20)).click_and_hold().move_by_offset(40, 0).release().perform()
    page.says("#problem", "The change was not saved")
    assert page.ratings() == first and page.text("#status") == ""
    moved = affetto.train(folder, folder.parent / "affetto-ratings.csv", start_from="bundled").score(folder / "a.flac")
    assert [moved["valence"][0], moved["arousal"][0]] == pytest.approx(target, abs=0.1)


def test_by_keyboard_search_listen_rate_select_and_save(page, browser, folder):
    def tab_to(name):
        for _ in range(30):
            if browser.switch_to.active_element.get_dom_attribute("id") == name:
                return
            browser.press(Keys.TAB)
        pytest.fail(f"Tab does not reach {name}")

    def search(text):
        browser.find("#search").send_keys(Keys.ESCAPE, text)

    browser.press("/", "ECLATS 雨")
    page.says("#count", "1 track")
    assert page.text("#list bdi") == "夜の雨"
    search("no such thing")
    page.says("#count", "No track fits")
    search("=e music")
    browser.press(Keys.ARROW_DOWN, Keys.ENTER)
    page.plays()
    assert page.text("#title") == "=e"
    search("")

    tab_to("seek")
    browser.press(Keys.ARROW_RIGHT)
    page.plays(5)
    browser.press(Keys.SPACE)
    assert browser.find("audio").get_property("paused")
    tab_to("slider-0")
    browser.press(Keys.HOME, Keys.ARROW_RIGHT, Keys.TAB, Keys.END)
    page.says("#status", "Saved in")
    browser.wait(lambda: list(page.ratings().values()) == [-0.99, 1])
    page.says("#mood", "angry")
    browser.press(Keys.TAB, Keys.ENTER)
    page.says("#status", "Removed from")
    assert page.ratings() == {}

    tab_to("plane")
    titles = {"a": "<b>Bold", "b": "夜の雨", "c": "=SUM", "d": "First\n#", "=e": "=e"}
    top = max(page.places, key=lambda name: page.places[name][1])
    browser.press(*[Keys.ARROW_UP] * 4, "+", "-", Keys.ENTER)
    page.says("#spoken", titles[top])
    page.says("#title", titles[top])
    browser.act().key_down(Keys.SHIFT).send_keys(Keys.ARROW_UP, Keys.ARROW_RIGHT).key_up(Keys.SHIFT).perform()
    page.says("#count", "1 track")
    tab_to("save")
    browser.press(Keys.ENTER)
    assert page.playlist()[2:] == [str(next(folder.glob(f"{top}.*")))]

    assert browser.fits_a_phone() and not browser.get_log("browser")
    page.server.send_signal(signal.SIGINT)
    assert page.server.wait(30) == 0


def test_one_press_takes_a_dragged_track_out_of_the_next_playlist(page, browser, folder, command):
    def listed(*options):
        return command("playlist", folder, "--mood", page.moods["d"], *options).out

    assert "d.flac" in listed() and not browser.find("#learn").is_displayed()
    page.drag(page.places["d"], -page.places["d"])
    page.says("#state", "1 rating is not learned yet")
    assert "d.flac" in listed()
    browser.find("#learn").click()
    browser.wait(lambda: "The commands now use your own model" in page.text("#learned"))
    after = affetto.score(folder, model=affetto.own_model_path())["mood"]
    assert int(page.text("#learned").split()[0]) == np.sum(after != list(page.moods.values())) > 0
    assert "d.flac" not in listed() and "d.flac" in listed("--model", "bundled")
    assert page.text("#state") == "This is your own model, from 1 rating."
    browser.find("#go-back").click()
    browser.wait(lambda: "The commands now use the bundled model" in page.text("#learned"))
    assert "d.flac" in listed() and not browser.get_log("browser")

    browser.emulate(1366, 650)  # what a browser's bars leave of 1366 × 768
    assert browser.find("#list").size["height"] >= 9 * browser.find("#list li").size["height"]
    titles = [title.get_property("textContent") for title in browser.find_elements("css selector", "#list bdi")]
    browser.find("#list button").click()
    for press, index in ("#previous", 0), ("#next", 1), ("n", 2), ("p", 1), ("#previous", 0):
        browser.find(press).click() if press.startswith("#") else browser.press(press)
        assert page.text("#title") == page.text("#list [aria-current=true] bdi") == titles[index]

    browser.find_elements("css selector", "#list button")[3].click()  # learning changes the order of its neighbours
    browser.find("#like").click()
    page.says("#seed-title", titles[3])
    browser.find("#learn").click()  # the list follows the new model
    browser.wait(lambda: "The commands now use your own model" in page.text("#learned"))
    browser.find("#save").click()
    song, *others = [line for line in page.playlist() if line[0] != "#"]
    assert others == [
        line for line in command("similar", folder, "--like", song, "--m3u").out.splitlines() if line[0] != "#"
    ]
