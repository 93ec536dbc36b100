"""Public studies: who gets in, what they can reach, and what they meet on the way."""

import csv
import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest

from affetto.datasets.synthetic import write_music
from affetto.web.annotate import gate, roster
from affetto.web.annotate.stimuli import Stimuli
from affetto.web.annotate.study_file import read_study
from affetto.web.server import listen
from browser import running
from crowd import through_kills
from listening import Page

ANN, BOB, CY = "ABCDEFGH1230", "B" * 12, "C" * 12
ENDING = 'thanks = "Your code is 7HX2."\ncompletion = "https://lab.example/done?cc=7HX2&id={participant}"\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("tunes")
    write_music(root, 6, seconds=2)
    return root


@pytest.fixture
def start(folder, tmp_path):
    with ExitStack() as last:

        def start(text='parameter = "id"'):
            last.close()
            (tmp_path / "study.toml").write_text(f"trials = 3\nlisten = 0\n{ENDING}{text}")
            page = Page(folder, read_study(tmp_path / "study.toml", online=True), tmp_path / "answers.csv")
            last.callback(page.close)
            return page

        yield start


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.monotonic(), monotonic=lambda: clock.now)
    for module in gate, roster:
        monkeypatch.setattr(module, "time", clock)
    return clock


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_nothing_is_served_without_the_secret_which_lasts(start):
    secret, page = start().gate.secret, start()
    client, track = page.client(), next(iter(page.stimuli.tracks))
    for root in "", "/music", f"/music/{secret[:-1]}", f"/music/{secret}0", "/music/é":
        for path in "/", "/static/page.js", "/shared/style.css", f"/audio/{track}", "/api/rules":
            for reply in client.get(root + path), client.post(root + path, json={}):
                assert reply.status_code == 404 and "whole link" in reply.text
    for root in "", "/music", "/a/b":  # a proxy may take its part of the path off
        with client.get(f"{root}/{secret}/") as reply:
            assert reply.status_code == 200 and "Set-Cookie" not in reply.headers
    assert client.get(f"/music/{secret}?id=7").location == f"{secret}/?id=7"
    assert os.name != "posix" or page.gate.path.stat().st_mode & 0o77 == 0


def test_audio_comes_in_the_ranges_that_safari_asks_for_and_is_fetched_once(start):
    page = start()
    client, url = page.client(), f"{page.root}/audio/{next(iter(page.stimuli.tracks))}"
    whole, probe = client.get(url), client.get(url, headers={"Range": "bytes=0-1"})
    assert (probe.status_code, probe.data) == (206, b"RI")
    assert probe.headers["Content-Range"] == f"bytes 0-1/{len(whole.data)}"
    assert whole.cache_control.private and not whole.cache_control.no_store
    assert client.get(url, headers={"If-None-Match": whole.headers["ETag"]}).status_code == 304


def test_a_name_opens_nothing_and_a_code_resumes(start):
    page = start()
    for _ in range(2):  # as if the first reply were lost
        assert page.post("join", participant="=Ann&co", code=ANN) == {"participant": "=Ann&co"}
    page.post("join", participant="bob", code=BOB)
    state, seen = page.post("state", code=ANN), [page.post("rules")]
    while not state["finished"]:
        seen.append(state)
        page.answer(state, "b", 404, code=BOB)
        state = page.answer(state, code=ANN)

    page = start()
    for name in "=Ann&co", " =ANN&CO":
        seen.append(page.post("state", participant=name, code=BOB))
        assert "another browser" in page.post("join", 403, participant=name, code=CY)["error"]
        assert "another ID" in page.post("join", 403, participant=name, code=BOB)["error"]
        for action, code in zip(("state", "answer", "undo"), (None, "", CY), strict=True):
            page.post(action, 403, participant=name, code=code)
    assert "7HX2" not in str(seen)
    page.post("join", participant="=Ann&co", code="abcd-efgh-l23o", resume=True)
    state = page.post("state", code=ANN)
    assert state["thanks"] == "Your code is 7HX2." and state["completion"].endswith("cc=7HX2&id=%3DAnn%26co")
    assert [row["participant"] for row in rows(page.table.path)] == ["'=Ann&co"] * 3

    page.gate.path.unlink()
    page = start()
    assert "send you the code" in page.post("join", 403, participant="=Ann&co", code=CY)["error"]
    code = json.loads(page.gate.path.read_text())["participants"]["=Ann&co"]["code"]
    assert start().post("state", code=code)["answered"] == 3


def test_a_placeholder_is_no_id_and_without_a_parameter_names_are_random(start):
    page = start()
    for name in "{{%PROLIFIC_PID%}}", "${e://Field/id}", "%SURVEY_CODE%", "[id]", " ", None, "x" * 81:
        page.post("join", 400, participant=name, code=ANN)
    page = start("")
    assert "not known" in page.post("join", 403, code=ANN, resume=True)["error"]
    names = [page.post("join", participant="ann", code=code)["participant"] for code in (ANN, BOB, ANN)]
    assert names[0] == names[2] != names[1] and all(re.fullmatch("p[0-9a-f]{12}", name) for name in names)


def test_only_those_who_answer_keep_a_place(start, clock):
    page = start("participants = 2")
    assert not page.post("rules")["refusal"]
    for code in ANN, BOB:
        page.post("join", code=code)
    page.answer(page.post("state", code=BOB), code=BOB)
    assert "all the participants" in page.post("rules")["refusal"] == page.post("join", 403, code=CY)["error"]
    clock.now += roster.HOLD + 1
    page.post("join", code=CY)
    page = start("participants = 2")
    assert "Reload" in page.post("state", 403, code=ANN)["error"]
    page.post("join", 403, code=ANN)
    for code in CY, BOB:
        page.answer(page.post("state", code=code), code=code)
    assert [row["list"] for row in rows(page.table.path)] == ["2", "1", "2"]
    start("participants = 3").post("join", code=ANN)


def test_a_rush_fills_each_place_once(start):
    page = start("participants = 5")
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: page.client().post(f"{page.root}/api/join", json={"code": f"{n:012}"}), range(24))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [403] * 19
    places = json.loads(page.gate.path.read_text())["participants"].values()
    assert sorted(place["list"] for place in places) == [1, 2, 3, 4, 5]


def test_a_rate_holds_back_only_those_who_pass_it(start, clock, monkeypatch):
    monkeypatch.setattr(gate, "_REQUESTS", 3)
    page = start("arrivals = 2")
    for code, status in (ANN, 200), (BOB, 200), (CY, 429), (ANN, 200):
        page.post("join", status, code=code)
    for code, status in (ANN, 200), (ANN, 200), (ANN, 429), (BOB, 200):
        page.post("state", status, code=code)
    clock.now += 61
    page.post("join", code=CY)
    page.post("state", code=ANN)


def test_a_fault_in_the_table_is_told_to_the_researcher_alone(start):
    page = start()
    page.post("join", participant="ann", code=ANN)
    state, whole = page.post("state", code=ANN), page.table.path.read_bytes()
    for content in b"", b"bob's row\n", whole + b"bob's row\n":
        page.table.path.write_bytes(content)
        with pytest.warns(UserWarning, match="participants are waiting.*answers.csv"):
            assert page.answer(state, status=503, code=ANN) == {"error": "The server cannot save answers just now."}
    page.table.path.write_bytes(whole)
    assert page.answer(state, code=ANN)["answered"] == 1


def test_a_second_server_or_a_damaged_file_of_codes_is_refused(start, folder, tmp_path):
    page = start()
    with pytest.raises(ValueError, match="online already"):
        Page(folder, read_study(tmp_path / "study.toml", online=True), page.table.path)
    page.gate.path.write_text('{"secret": "", "participants": {}}')
    with pytest.raises(ValueError, match=r"answers\.csv\.online: is damaged"):
        start()


def test_no_acknowledged_answer_is_lost_or_doubled_by_kills(folder, tmp_path):
    (tmp_path / "music").symlink_to(folder)
    saved, table, backup = through_kills(tmp_path, 12, 10, 3, thinking=(0, 0.01), pause=0.01, with_audio=False)
    assert sorted(answer.row for answer in saved) == sorted(table) == sorted(backup) and len(table) == 120
    assert any(answer.failures for answer in saved)


STUDY = """
consent = "We keep your answers."
trials = 5
listen = 0.1
participants = 3
parameter = "PROLIFIC_PID"
completion = "%s/complete?cc=7HX2&id={participant}"

[[question]]
dimension = "arousal"
catch = [%s]
"""
# A begins by itself. B is played after it, and the side whose track has the higher of the given values is chosen.
CHOOSE = """
const [values, done] = arguments, sides = [...document.querySelectorAll("audio")];
const until = async (condition) => {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 10));
};
until(() => sides[0].currentTime > 0.1).then(async () => {
  document.getElementById("play-b").click();
  const [a, b] = sides.map((side) => values[side.src.split("/").pop()]);
  const button = document.getElementById(a > b ? "choose-a" : "choose-b");
  await until(() => !button.disabled);
  done(button.click());
});
"""
LOSE_A_REPLY = """
const send = fetch;
window.fetch = async (...request) => {
  window.fetch = send;
  await send(...request);
  throw new TypeError("the reply is lost");
};
"""


def test_participants_on_phones_go_through_the_guides_nginx_to_the_report(browser, nginx, command, tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "guides" / "listening.md").read_text("utf-8")
    block = re.search(r"^```nginx\n(.*?)^```", guide, re.M | re.S)[1]
    port = int(re.search(r"--public https://lab.example/music/ --port (\d+)", guide)[1])
    try:
        listen(port).close()
    except ValueError:  # only then is the block changed
        with listen(0) as free:
            block, port = block.replace(f":{port};", f":{free.getsockname()[1]};"), free.getsockname()[1]
    site, logs = nginx(block)
    music, table, study = tmp_path / "music", tmp_path / "answers.csv", tmp_path / "answers.toml"
    moods = write_music(music, 8, seconds=3)
    arousal = dict(zip(moods["track"], moods["arousal"], strict=True))
    calmest, *middle, liveliest = sorted(map(str, arousal), key=arousal.get)
    study.write_text(STUDY % (site, [liveliest, calmest]))
    tracks = Stimuli(music, read_study(study), print).tracks
    options = "annotate", "music", "--study", study, "--public", f"{site}/music/", "--port", port
    find, wait = browser.find, browser.wait

    def tap(selector):
        element = find(selector)
        wait(element.is_displayed)
        element.click()

    def arrive(name):
        """In a browser that has never seen the study."""
        browser.execute_cdp_cmd("Storage.clearDataForOrigin", {"origin": site, "storageTypes": "local_storage"})
        browser.get(f"{link}?PROLIFIC_PID={name}&STUDY_ID=1")
        tap("#agree")

    def choose(is_careful=True):
        values = {id: arousal[track.path.stem] * (1 if is_careful else -1) for id, track in tracks.items()}
        browser.execute_async_script(CHOOSE, values)

    def answer(counts, is_careful=True):
        for count in counts:
            choose(is_careful)
            wait(lambda count=count: find("#count").text == f"{count + 1} of 6 answered")

    with ExitStack() as servers:
        server, link = servers.enter_context(running(tmp_path, *options))
        browser.emulate(320, 640, mobile=True)
        arrive("ann")
        tap("#begin"), tap("#continue"), answer(range(2))
        browser.refresh()
        tap("#continue")
        browser.execute_script(LOSE_A_REPLY)
        answer([2])
        first, address = browser.current_window_handle, browser.current_url
        browser.switch_to.new_window("tab")
        browser.get(address)
        tap("#continue"), answer([3])
        browser.close()
        browser.switch_to.window(first)
        browser.execute_script("document.querySelector('audio').play()")
        answer([3], is_careful=False)
        assert "Your first answer stands" in find("#problem").text
        answer(range(4, 6))
        assert browser.fits_a_phone()
        wait(lambda: "/complete" in browser.current_url)
        assert find("body").text == "cc=7HX2&id=ann"

        arrive("{{%PROLIFIC_PID%}}")
        find("#name").send_keys("bob")
        tap("#begin"), tap("#continue"), answer(range(2))
        code = find("#own-code").text
        arrive("bob")
        tap("#begin")
        wait(lambda: "another browser" in find("#refusal").text)
        tap("#returning summary")
        find("#code").send_keys(code)
        tap("#begin"), tap("#continue")
        wait(lambda: all(find(f"#side-{side} audio").get_property("readyState") == 4 for side in "ab"))
        server.kill()
        server.wait()
        choose()
        wait(lambda: "keep this page open" in find("#connection").text)
        server, _ = servers.enter_context(running(tmp_path, *options))
        wait(lambda: find("#count").text == "3 of 6 answered" and not find("#connection").text)
        answer(range(3, 6))

        arrive("cy")
        tap("#begin"), tap("#continue"), answer(range(6), is_careful=False)
        arrive("dee")
        assert "all the participants" in find("#refusal").text and browser.fits_a_phone()
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0

    answers = rows(table)
    caught = [(row["participant"], row["correct"]) for row in answers if row["phase"] == "catch"]
    assert caught == [("ann", "1"), ("bob", "1"), ("cy", "0")]
    pairs = sorted(sorted([row["a"][:-4], row["b"][:-4]]) for row in answers if row["phase"] == "main")
    assert pairs == sorted(map(sorted, combinations(middle, 2)))
    for file in (*logs.glob("*.log"), *tmp_path.glob("answers.csv*")):
        assert "127.0.0.1" not in file.read_text("utf-8"), file
    report = tmp_path / "report.html"
    result = command("evaluate", music, table, "--representation", "mean", "--folds", 2, "--report", report)
    assert result.status == 0 and "arousal" in report.read_text("utf-8")
    assert re.findall(r"^ *(\w+) .* failed catch trials", result.out, re.M) == ["cy"]
