"""The listening page: choosing a pair, the whole step from an answer to the next pair, and adjusting a model."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import affetto
from affetto._runtime.threads import one_blas_thread
from affetto.datasets.synthetic import compare, write_music
from affetto.kernels.lowrank import LowRank
from affetto.web.annotate.gate import Gate
from affetto.web.annotate.guide import Guide
from affetto.web.annotate.lists import TrialList
from affetto.web.annotate.routes import create_app
from affetto.web.annotate.session import Session
from affetto.web.annotate.stimuli import Snapshot, Stimuli
from affetto.web.annotate.study import StudyDesign
from affetto.web.answer import COLUMNS, STUDY_COLUMNS
from affetto.web.excerpts import excerpt_wav

LOG = "1,main,2026-05-04T10:00:00.000Z,9,"


def random_pairs(tracks, count, rng):
    first = rng.integers(tracks, size=count)
    return np.column_stack([first, (first + rng.integers(1, tracks, count)) % tracks])


def opened(session):
    app = create_app(session)
    client = app.test_client()
    client.get(f"/?token={app.config['TOKEN']}").close()
    return client


class NextPair:
    params = (0, 100, 2000)
    param_names = ("answers",)

    def setup(self, answers):
        rng = np.random.default_rng(0)
        self.K = LowRank((rng.normal(size=(5000, 256)) / np.arange(1, 257) ** 0.5).astype(np.float32))
        self.pairs = random_pairs(5000, answers, rng)

    def time_next_pair_of_5000_tracks(self, _):
        affetto.next_pair(self.K, self.pairs, seed=0)


class AnswerToNextPair:
    """One request: save and sync an answer, refit, rank and choose. The tracks are blends of bundled landmarks."""

    params = ((600, 5000), (100, 2000))
    param_names = ("tracks", "answers")

    def setup(self, tracks, answers):
        rng, study, model = np.random.default_rng(0), StudyDesign(), affetto.load_model()
        self.folder = tempfile.TemporaryDirectory()
        root = Path(self.folder.name)
        for number in range(tracks):
            (root / f"{number}.wav").touch()
        pairs = random_pairs(tracks, answers, rng)
        rows = (f"{a}.wav,{b}.wav,a,valence,,30,30,10,10,10,4,4,{LOG}\n" for a, b in pairs)
        (root / "answers.csv").write_text(",".join(COLUMNS["comparisons"]) + "\n" + "".join(rows))
        stimuli, guide = Stimuli(root, study, print), Guide(model)
        values = guide.measure(model.landmarks.as_tracks().take(np.arange(min(300, len(model.landmarks)))))
        values = values[rng.integers(len(values), size=(2, tracks))].mean(axis=0).astype(np.float32)
        ready = Snapshot(list(stimuli.tracks.values()), values, guide, 0)
        stimuli.snapshot, stimuli.start, stimuli.duration = lambda: ready, lambda _: 30, lambda _: 10
        self.client = opened(Session(study, stimuli, root / "answers.csv"))
        self.state = self.client.post("/api/state", json={}).json
        self.blas = one_blas_thread()
        self.blas.__enter__()

    def teardown(self, *_):
        self.blas.__exit__(None, None, None)
        self.folder.cleanup()

    def time_answer(self, *_):
        a, b = (track["id"] for track in self.state["pair"])
        self.state = self.client.post("/api/answer", json={"a": a, "b": b, "choice": "a"}).json


class StudyAnswer:
    """One answer in a study of 60 trials, whose table holds those of earlier participants. A curve lasts 45 s."""

    params = (("comparisons", "ratings", "curves"), (0, 10))
    param_names = ("kind", "participants")
    number = 1

    def setup(self, kind, participants):
        self.folder = tempfile.TemporaryDirectory()
        root = Path(self.folder.name)
        for number in range(60):
            (root / f"{number}.wav").touch()
        study = StudyDesign(kind, file="study.toml", trials=60)
        stimuli = Stimuli(root, study, print)
        stimuli.start, stimuli.duration = lambda _: 30, lambda _: study.seconds
        self.client = opened(Session(study, stimuli, root / "answers.csv"))
        self.choice = {"comparisons": "a", "ratings": 3, "curves": [i % 100 / 100 for i in range(450)]}[kind]
        self.played = [study.seconds] * (2 if kind == "comparisons" else 1)
        self.begin("first")
        while not self.state["finished"]:
            self.time_answer()
        header, _, rows = (root / "answers.csv").read_text().partition("\n")
        table = header + "\n" + "".join(rows.replace(",first,", f",p{n},") for n in range(participants))
        for name in ("answers.csv", "answers.csv.backup"):
            (root / name).write_text(table)
        self.begin("last")

    def teardown(self, *_):
        self.folder.cleanup()

    def begin(self, participant):
        self.state = self.client.post("/api/state", json={"participant": participant}).json

    def time_answer(self, *_):
        body = {name: self.state[name] for name in ("participant", "trial")}
        self.state = self.client.post("/api/answer", json=body | {"choice": self.choice, "played": self.played}).json


class OnlineAnswer:
    """One answer in a public study of 40 pairs each, whose table has this many rows. The cost must not grow."""

    params = (0, 2000, 20_000)
    param_names = ("rows",)
    number = 1

    def setup(self, rows):
        self.folder = tempfile.TemporaryDirectory()
        root = Path(self.folder.name)
        for number in range(20):
            (root / f"{number}.wav").touch()
        study = StudyDesign(file="study.toml", trials=40, online=True)
        stimuli, lines = Stimuli(root, study, print), [",".join(STUDY_COLUMNS["comparisons"])]
        stimuli.start, stimuli.duration = lambda _: 30, lambda _: 10
        lists = TrialList(study, stimuli)
        for n in range(1, rows // 40 + 1):
            heard = f"a,valence,p{n},30,30,10,10,10,4,4,levelled,{n},40,,,{LOG}"
            lines += [f"{a.name},{b.name},{heard}" for a, b in lists.items(n)[0]]
        (root / "answers.csv").write_text("\n".join(lines) + "\n")
        session = Session(study, stimuli, root / "answers.csv")
        self.gate, self.own = Gate(study, session.roster, session.table), {"code": "0" * 12}
        self.client = create_app(session, self.gate).test_client()
        self.post("join")
        self.state = self.post("state")

    def teardown(self, _):
        self.gate.close()
        self.folder.cleanup()

    def post(self, action, **body):
        return self.client.post(f"/{self.gate.secret}/api/{action}", json=self.own | body).json

    def time_answer(self, _):
        self.state = self.post("answer", trial=self.state["trial"], choice="a", played=[4, 4])


class SmallLibrary:
    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name)
        compare(write_music(self.root, 24), 25).write(self.root / "pairs.csv")
        self.model = affetto.load_model()

    def teardown(self):
        self.folder.cleanup()

    def time_analyse(self):
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, AFFETTO_CACHE=cache):
            Stimuli(self.root, StudyDesign(), print).analyse(Guide(self.model))

    def time_excerpt(self):
        excerpt_wav(self.root / "tune-0-000.wav", 0, 10)

    def time_start_from_bundled(self):
        affetto.train(self.root, self.root / "pairs.csv", start_from=self.model)

    def peakmem_start_from_bundled(self):
        self.time_start_from_bundled()
