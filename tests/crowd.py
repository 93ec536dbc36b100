"""Simulated participants in a public study whose server is killed under them. For a test, and for a benchmark."""

import csv
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from types import SimpleNamespace
from urllib.parse import urlsplit

from affetto.web.server import listen
from browser import running

PATIENCE = 60  # seconds


def take_part(link, name, saved, *, thinking, pause, with_audio):
    """Do as the page does: join, fetch each trial's audio, think, and send the answer until it is acknowledged."""
    rng, url, fetched = random.Random(name), urlsplit(link), {}

    def request(path, body=None, headers=()):
        """The reply, its data, the seconds that its last attempt took, and how many attempts failed."""
        deadline, failures = time.monotonic() + PATIENCE, 0
        while True:
            started = time.perf_counter()
            with suppress(OSError, HTTPException), closing(HTTPConnection(url.netloc, timeout=PATIENCE)) as connection:
                sent = {"Content-Type": "application/json", **dict(headers)}
                connection.request("POST" if body else "GET", url.path + path, body and json.dumps(body), sent)
                reply = connection.getresponse()
                data = reply.read()
                assert reply.status < 400, data
                return reply, data, time.perf_counter() - started, failures
            assert time.monotonic() < deadline, "the server did not come back"
            time.sleep(min(8, 2**failures) * pause * rng.uniform(0.5, 1))
            failures += 1

    time.sleep(rng.uniform(0, thinking[1]))
    own = {"code": f"{rng.randrange(10**12):012}"}
    request("api/join", own | {"participant": name})
    state = json.loads(request("api/state", own)[1])
    for number in count(1):
        if state["finished"]:
            return
        for track in state["pair"] if with_audio else ():
            reply = request(f"audio/{track['id']}", headers=fetched.get(track["id"], ()))[0]
            fetched[track["id"]] = {"If-None-Match": reply.headers["ETag"]}
        time.sleep(rng.uniform(*thinking))
        answer = {"trial": state["trial"], "choice": rng.choice("ab"), "played": [2, 2]}
        _, data, seconds, failures = request("api/answer", own | answer)
        saved.append(SimpleNamespace(row=(name, str(number), answer["choice"]), seconds=seconds, failures=failures))
        state = json.loads(data)


def through_kills(folder, people, trials, kills, **manner):
    """Run a study of `folder`/music. Returns the acknowledged answers, and the rows of the table and its backup."""
    (folder / "study.toml").write_text(f'trials = {trials}\nparticipants = {people}\nparameter = "id"')
    with listen(0) as free:
        port = free.getsockname()[1]
    options = "--study", "study.toml", "-o", "answers.csv", "--port", port, "--public", f"http://127.0.0.1:{port}/music"
    saved = []
    with ExitStack() as servers, ThreadPoolExecutor(people) as pool:
        server, link = servers.enter_context(running(folder, "annotate", "music", *options))
        crowd = [pool.submit(take_part, link, f"p{n}", saved, **manner) for n in range(people)]
        for kill in range(1, kills + 1):
            while len(saved) < people * trials * kill / (kills + 1) and not all(person.done() for person in crowd):
                time.sleep(0.002)
            server.kill()
            server.wait()
            server, same = servers.enter_context(running(folder, "annotate", "music", *options))
            assert same == link
        for person in crowd:
            person.result()
    tables = (
        csv.DictReader((folder / name).read_text().splitlines()) for name in ("answers.csv", "answers.csv.backup")
    )
    return saved, *([(row["participant"], row["trial"], row["choice"]) for row in table] for table in tables)
