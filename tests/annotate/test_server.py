import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import combinations
from urllib.parse import urlsplit

import numpy as np
import pytest

import affetto
from affetto.datasets.join import join
from affetto.models.views.corpus import Corpus
from affetto.web.annotate.guide import Guide
from affetto.web.annotate.study import Question, StudyDesign
from affetto.web.server import listen, local_app, send_wav, serving
from audio_files import music, write
from listening import Page

NAMES = ["x.wav", "deep/x.wav", '=1+1, "<b>".wav', "two\nlines.wav", " é.flac"]
if os.name == "nt":  # which forbids some of those characters
    NAMES[2:4] = "=1+1, 'b'.wav", " two lines.wav"


@pytest.fixture(scope="module")
def model():
    return affetto.load_model()


@pytest.fixture(scope="module")
def guide(model):
    return Guide(model)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("music")
    (root / "deep").mkdir()
    for seed, name in enumerate(NAMES):
        write(root / name, music(2.5 + seed, seed=seed))
    write(root / "silent.wav", np.zeros(50_000, np.float32))
    (root / "broken.mp3").write_text("no music")
    return root


@pytest.fixture
def start(folder, guide, tmp_path):
    def start(music=folder, dimension="valence", **options):
        study = StudyDesign(start=2, seconds=2, questions=[Question(dimension)], **options)
        page = Page(music, study, tmp_path / "answers.csv")
        page.early = page.post("state")
        page.stimuli.analyse(guide)
        return page

    return start


@pytest.mark.parametrize("strategy", ["active", "random", "all"])
def test_all_pairs_are_asked_across_a_restart_and_train_finds_what_was_heard(start, folder, model, guide, strategy):
    page = start(strategy=strategy)
    assert page.early["pair"] is None and not page.early["finished"]
    assert sorted(error.path.name for error in page.skipped) == ["broken.mp3", "silent.wav"]
    state = page.answer(page.answer(page.post("state"), "skip"), "tie")
    page = start(strategy=strategy)
    while not state["finished"]:
        state = page.answer(state, "b")
    assert (state["answered"], state["skipped"], state["goal"], state["ready"]) == (9, 1, 9, 5)
    ready = page.stimuli.snapshot()
    names = [track.name for track in ready.tracks]
    assert sorted(sorted(x.tracks) for x in page.table.read()) == sorted(map(sorted, combinations(names, 2)))

    joined = join(affetto.read_labels(page.table.path), folder)
    assert dict(zip(joined.paths, joined.labels.excerpts, strict=True)) == {
        folder / name: (min(seed, 2), 2) for seed, name in enumerate(NAMES)
    }
    trained_on = Corpus(joined.paths, excerpts=joined.labels.excerpts, front_end=model.front_end).tracks
    order = [[track.path for track in ready.tracks].index(path) for path in joined.paths]
    assert guide.measure(trained_on) == pytest.approx(ready.values[order], abs=1e-4)


def test_the_ranking_follows_the_participants_own_answers(start):
    page = start(dimension=" Liking")
    state = page.post("state", participant="ann")
    assert state["ranking"] == [] and state["question"] == "Which do you like more?"
    while state["pair"]:
        state = page.answer(state, "a" if state["pair"][0]["name"] < state["pair"][1]["name"] else "b")
    ranked = [row["name"] for row in state["ranking"]]
    assert ranked == sorted(ranked) and len(ranked) == 5
    assert page.post("state", participant="bob")["ranking"] == []


def test_repeats_tabs_and_participants_lose_and_double_nothing(start):
    page, other = start(), start()
    tabs = [page.post("state", participant=name) for name in ("ann", "ann", "ann", "bob")]
    assert len({frozenset(track["id"] for track in tab["pair"]) for tab in tabs[:3]}) == 3
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Page.answer, [page, other, page] * 4, [tab for tab in tabs for _ in range(3)]))
    assert sorted(answer.cells["participant"] for answer in page.table.read()) == ["ann", "ann", "ann", "bob"]


def test_undo_shows_the_pair_again_and_is_safe_to_repeat(start):
    page = start()
    first = page.answer(page.post("state", participant="ann"))
    second = page.answer(first)
    page.answer(page.post("state", participant="bob"))
    assert page.post("undo", participant="bob", last=second["last"])["answered"] == 1
    assert "another tab" in page.post("undo", participant="ann", last=first["last"])["notice"]
    assert page.post("undo", participant="ann", last=second["last"])["pair"] == first["pair"]
    page.post("undo", participant="ann", last=second["last"])
    assert [answer.cells["participant"] for answer in page.table.read()] == ["ann", "bob"]


def test_a_page_from_a_run_with_another_question_cannot_answer(start):
    state, page = start().post("state"), start(dimension="arousal")
    assert "Reload" in page.answer(state, status=404)["error"]
    assert "Reload" in page.answer(page.post("state"), status=404, trial="of a study")["error"]
    assert not page.table.read()


def test_a_blind_study_sends_no_names(start, folder):
    page = start(blind=True)
    sent = str([page.post("rules"), page.answer(page.post("state", participant="ann"), played=[2, 2])])
    assert not any(text in sent for text in (".wav", ".flac", folder.name))


def test_a_blind_answer_needs_a_name_and_some_listening(start):
    page = start(blind=True)
    assert "name" in page.answer(page.post("state", participant=" "), status=400, played=[2, 2])["error"]
    state = page.post("state", participant="ann")
    for played in ([None, None], [0, 0], [9, 1.5]):
        assert "Listen" in page.answer(state, "tie", status=400, played=played)["error"]
    assert not page.table.read()
    assert page.answer(state, "skip", played=[0, 0])["skipped"] == 1


def test_a_short_clip_is_recorded_with_its_own_length(folder, guide, tmp_path):
    page = Page(folder, StudyDesign(seconds=5, blind=True, listen=5, strategy="all"), tmp_path / "answers.csv")
    page.stimuli.analyse(guide)
    lengths = {folder / name: min(2.5 + seed, 5) for seed, name in enumerate(NAMES)}
    state = page.post("state", participant="ann")
    while state["pair"]:
        state = page.answer(state, played=[lengths[page.stimuli.find(track["id"]).path] for track in state["pair"]])
    for cells in (answer.cells for answer in page.table.read()):
        assert cells["duration"] == max(cells["duration_a"], cells["duration_b"])
        assert (cells["played_a"], cells["played_b"]) == (cells["duration_a"], cells["duration_b"])
    joined = join(affetto.read_labels(page.table.path), folder)
    assert len(joined.paths) == 5 and [lengths[path] for path in joined.paths] == [e[1] for e in joined.labels.excerpts]


def test_the_analysis_is_remembered_until_a_file_changes(start, folder, guide, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("silent*"))
    start(copy)
    write(copy / "x.wav", music(3, seed=9))
    write(copy / "two lines.wav", music(3))
    described, describe = [], guide.describe
    monkeypatch.setattr(guide, "describe", lambda path, part: described.append(path.name) or describe(path, part))
    page = start(copy)
    assert sorted(described) == ["two lines.wav", "x.wav"]
    assert (page.skipped[0].path.name, page.skipped[0].cause[-9:]) == (NAMES[3], "rename it")
    state = page.post("state")
    page.stimuli.tracks[state["pair"][0]["id"]].path.unlink()
    assert page.client().get(f"/audio/{state['pair'][0]['id']}").status_code == 404
    assert page.answer(state, "skip")["skipped"] == 1


def test_audio_is_served_by_id_alone_and_in_ranges(start):
    page = start()
    client, url = page.client(), f"/audio/{page.post('state')['pair'][0]['id']}"
    whole, part = client.get(url), client.get(url, headers={"Range": "bytes=100-199"})
    assert whole.mimetype == "audio/wav" and whole.data[:4] == b"RIFF"
    assert part.status_code == 206 and part.data == whole.data[100:200]
    for other in ("/audio/x.wav", "/audio/0", "/audio/../x.wav", "/static/../server.py", "/static/%2e%2e/server.py"):
        assert client.get(other).status_code == 404
    assert "default-src 'none'" in whole.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "music.example"},
        {"Host": "localhost.example"},
        {"Host": "music.example", "Origin": "http://music.example"},
        {"Origin": "http://music.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(start, headers):
    page = start()
    client, (a, b) = page.client(), (track["id"] for track in page.post("state")["pair"])
    assert client.post("/api/answer", json={"a": a, "b": b, "choice": "a"}, headers=headers).status_code == 403
    assert {client.get(url, headers=headers).status_code for url in ("/", f"/audio/{a}", "/static/page.js")} == {403}
    assert not page.table.read()


def test_bad_requests_write_nothing(start):
    page = start()
    client, (a, b) = page.client(), (track["id"] for track in page.post("state")["pair"])
    good = {"a": a, "b": b, "choice": "a"}
    for bad in ({"b": a}, {"choice": "c"}, {"choice": []}, {"participant": 3}, {"participant": "x" * 81}):
        page.post("answer", 400, **good | bad)
    for bad in ({"played": 3}, {"played": [1]}, {"played": [1, "=1"]}, {"response_time": -1}, {"response_time": 1e999}):
        page.post("answer", 400, **good | bad)
    page.post("answer", 404, **good | {"a": [a]})
    assert client.post("/api/answer", data=good).status_code == 415
    assert client.post("/api/answer", json=[]).status_code == 400
    assert not page.table.read()
    page.post("answer", participant=" =cmd\r\n\ud800 ", **good)
    assert page.table.read()[0].cells["participant"] == "=cmd \\ud800"


def test_the_command_refuses_what_it_cannot_do(folder, tmp_path, command):
    ratings, out = tmp_path / "ratings.csv", tmp_path / "out.csv"
    ratings.write_text("track,valence\nx,1\n")
    with listen(0) as taken:
        assert taken.family == socket.AF_INET and taken.getsockname()[0] == "127.0.0.1"
        for arguments, cause in [
            ((folder, "-o", ratings), "another layout"),
            ((folder, "-o", folder / "x.wav"), "audio file"),
            ((folder / "deep", "-o", out), "at least 2"),
            ((folder / "absent", "-o", out), "no such folder"),
            ((folder, "-o", out, "--seconds", 0), "length"),
            ((folder, "-o", out, "--dimension", "track"), "cannot be named"),
            ((folder, "-o", out, "--collect", "ratings", "--strategy", "all"), "does not apply to ratings"),
            ((folder, "-o", out, "--study", ratings, "--seconds", 5), "--seconds cannot be given with --study"),
            ((folder, "-o", out, "--study", tmp_path / "absent.toml"), "absent.toml"),
            ((folder, "-o", ratings, "--study", ratings), "is an input"),
            ((folder, "-o", out, "--public", "https://lab.example"), "needs --study"),
            ((folder, "-o", out, "--public", "lab.example/music"), "begins with https"),
            ((folder, "-o", out, "--public", "https://lab.example/?id=1"), "without ?"),
            ((folder, "-o", out, "--port", taken.getsockname()[1]), "--port"),
        ]:
            result = command("annotate", *arguments, *(() if "--port" in arguments else ("--port", 0)))
            assert result.status == 2 and cause in result.err
    assert ratings.read_text() == "track,valence\nx,1\n" and not out.exists()
    for name in ("1.wav", "2.wav"):
        (tmp_path / name).write_text("no music")
    result = command("annotate", tmp_path, "-o", out, "--port", 0)
    assert result.status == 2 and "at least 2" in result.err


def test_without_a_port_a_busy_usual_one_gives_way(monkeypatch):
    with listen(0) as taken:
        monkeypatch.setattr("affetto.web.server.USUAL_PORT", taken.getsockname()[1])
        with listen(None) as other:
            assert other.getsockname() != taken.getsockname()


def test_the_page_needs_the_token_of_its_address(start):
    page, earlier = start(), start().app.config["TOKEN"]
    a, b = (track["id"] for track in page.post("state")["pair"])
    with listen(0) as listener, serving(page.app, listener) as url:
        query = url[url.index("/?") :]
    owner, other = page.app.test_client(), page.app.test_client()
    paths = "/", "/?token=é", f"/?token={earlier}", "/shared/style.css", f"/audio/{a}"
    assert {other.get(path).status_code for path in paths} == {403}
    for action in "rules", "state", "answer", "undo":
        assert other.post(f"/api/{action}", json={"a": a, "b": b, "choice": "a"}).status_code == 403
    assert {owner.get(path).status_code for path in (query, *paths)} == {200} and not page.table.read()


def test_json_of_any_depth_is_refused(start):
    page = start()
    for depth in (*range(900, 1000, 4), 30_000):
        for action, name in ("state", "participant"), ("answer", "a"), ("undo", "participant"):
            body = f'{{"{name}": {"[" * depth}{"]" * depth}}}'
            reply = page.client().post(f"/api/{action}", data=body, content_type="application/json")
            assert reply.status_code in (400, 404) and reply.json["error"]


def test_the_pages_start_without_pandas():
    modules = "affetto.web.annotate.routes, affetto.web.map.routes, affetto.cli.annotate, affetto.cli.map"
    script = f"import sys, affetto, {modules}; affetto.load_model(); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("start", [None, 1000])  # Waitress gets a whole file at once, and a range in pieces
def test_a_slow_listener_gets_all_of_a_reply_that_outgrows_the_buffers(start):
    app, data = local_app(__name__, largest_request=1), np.random.default_rng(0).bytes(30_000_000)
    app.get("/long")(lambda: send_wav(data))
    with listen(0) as listener, serving(app, listener) as url:
        address = urlsplit(url)
        with closing(HTTPConnection(address.netloc, timeout=60)) as connection:
            for _ in range(2):
                connection.request(
                    "GET", f"/long?{address.query}", headers={"Range": f"bytes={start}-"} if start else {}
                )
                reply = connection.getresponse()
                time.sleep(0.2)
                assert reply.status == (206 if start else 200)
                assert reply.read() == data[start:]
