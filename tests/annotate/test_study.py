"""Study files, and the page's ratings and curves."""

import csv
import io
import re
import shutil
import tomllib
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.sparse.csgraph import connected_components

import affetto
from affetto.datasets.synthetic import write_music
from affetto.web.annotate.lists import TrialList
from affetto.web.annotate.stimuli import Stimuli
from affetto.web.annotate.study import Question, StudyDesign
from affetto.web.annotate.study_file import read_study
from audio_files import write
from listening import Page

CONSENT = "2026-05-04T12:00:00+02:00"
TUNES = [f"tune-0-00{number}.wav" for number in range(8)]
TWO_QUESTIONS = '[[question]]\ndimension = "valence"\n[[question]]\ndimension = "Arousal"\ntext = "Livelier?"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("tunes")
    write_music(root, 8, seconds=4)
    return root


@pytest.fixture
def design(tmp_path):
    def design(text):
        (tmp_path / "study.toml").write_text(text, "utf-8-sig")
        return read_study(tmp_path / "study.toml")

    return design


@pytest.fixture
def start(folder, design, tmp_path):
    return lambda text, music=folder: Page(music, design(f"start = 1\nseconds = 2\n{text}"), tmp_path / "answers.csv")


def listed(tmp_path, count, **settings):
    for number in range(count):
        (tmp_path / f"{number}.wav").touch()
    study = StudyDesign(file="study.toml", **settings)
    return TrialList(study, Stimuli(tmp_path, study, print))


def numbers(item):
    return tuple(int(track.path.stem) for track in item)


def rows(page):
    return list(csv.DictReader(page.table.path.read_text("utf-8").splitlines()))


@pytest.mark.parametrize(("tracks", "trials"), [(2, 1), (7, 21), (8, None), (20, 19), (20, 60), (41, 100)])
def test_the_pairs_are_distinct_even_and_linked(tmp_path, tracks, trials):
    pairs = np.array([numbers(item) for item in listed(tmp_path, tracks, trials=trials).main])
    assert len({frozenset(pair) for pair in pairs}) == len(pairs) == (trials or 28)
    met = np.zeros((tracks, tracks), int)
    met[pairs, pairs[:, ::-1]] = 1
    assert not met.trace() and np.ptp(met.sum(axis=0)) <= 2 and connected_components(met)[0] == 1
    assert (met @ met @ met).trace() or len(pairs) < 3 * tracks


def test_a_seed_gives_the_same_trials_for_good(tmp_path):
    trials = listed(tmp_path, 6, trials=4, repeats=1, practice=1, seed=7).of("Ann")
    assert [numbers(trial.tracks) for trial in trials] == [(1, 0), (4, 2), (5, 4), (2, 1), (2, 4), (5, 0)]
    assert listed(tmp_path, 6, trials=4, repeats=1, practice=1, seed=8).of("Ann") != trials


def test_all_hear_the_same_pairs_in_their_own_order_and_on_their_own_sides(tmp_path):
    plan = listed(tmp_path, 12, trials=30, repeats=5, practice=3)
    everyone = [[(trial.phase, numbers(trial.tracks)) for trial in plan.of(f"p{n}")] for n in range(200)]
    assert len({tuple(trials) for trials in everyone}) == 200 and plan.of(" ANN") == plan.of("ann")
    assert len({frozenset((phase, frozenset(pair)) for phase, pair in trials) for trials in everyone}) == 1
    for trials in everyone:
        assert Counter(phase for phase, _ in trials[3:]) == {"main": 30, "repeat": 5}
        assert len({frozenset(pair) for _, pair in trials}) == 33
        lags = [i - trials.index(("main", pair[::-1])) for i, (phase, pair) in enumerate(trials) if phase == "repeat"]
        assert lags == [18] * 5
    sides = Counter(pair for trials in everyone for phase, pair in trials if phase == "main")
    assert len(sides) == 60 and min(sides.values()) > 70 and max(sides.values()) < 130


def test_listed_tracks_are_used_and_those_for_practice_are_kept_for_it(tmp_path):
    plan = listed(tmp_path, 6, practice=[["0", "1.wav"]])
    assert sorted(sorted(numbers(item)) for item in plan.main) == [list(pair) for pair in combinations(range(2, 6), 2)]
    plan = listed(tmp_path, 6, collect="ratings", trials=["1", "2", "3", "4"], practice=2, repeats=4)
    assert sorted(map(numbers, plan.practice)) == [(0,), (5,)] and len(plan.of("ann")) == 10


@pytest.mark.parametrize(
    ("collect", "tracks", "trials"), [("comparisons", 20, 40), ("comparisons", 6, 14), ("ratings", 23, 10)]
)
def test_different_lists_cover_all_trials_evenly_after_any_number(tmp_path, collect, tracks, trials):
    plan = listed(tmp_path, tracks, collect=collect, trials=trials, repeats=3, same_trials=False)
    counts = Counter(dict.fromkeys(map(frozenset, combinations(range(tracks), 1 + (collect == "comparisons"))), 0))
    lists = set()
    for number in range(1, 61):
        own = [(trial.phase, frozenset(numbers(trial.tracks))) for trial in plan.of("ann", number)]
        main = frozenset(item for phase, item in own if phase == "main")
        assert len(main) == trials == len(own) - 3 and main == {item for _, item in own}
        counts.update(main)
        lists.add(main)
        assert max(counts.values()) - min(counts.values()) <= 1
    assert len(lists) == 60 or tracks == 6


def test_participants_keep_their_own_lists_across_restarts(start):
    text = "trials = 7\nlisten = 0\n"
    page = start(text + "same_trials = false")
    for state in [page.post("state", participant=name) for name in ("ann", "bob", "cy")]:
        page.answer(state)
    page = start(text)
    for name in ("dee", "CY", "ann", "bob"):
        state = page.post("state", participant=name)
        while not state["finished"]:
            state = page.answer(state)
    table = rows(page)
    lists = {(row["participant"].lower(), row["list"], row["planned"]) for row in table}
    assert lists == {("ann", "1", "7"), ("bob", "2", "7"), ("cy", "3", "7"), ("dee", "4", "7")}
    assert sorted(sorted([row["a"], row["b"]]) for row in table) == list(map(list, combinations(TUNES, 2)))
    with pytest.raises(ValueError, match="began with same_trials = false"):
        start(text + "same_trials = true")
    with pytest.raises(ValueError, match="does not ask for"):
        start("trials = 6")


def test_catch_trials_are_spread_out_on_random_sides_and_their_tracks_are_kept_for_them(tmp_path):
    catch = [["0", "1"], ["2", "1"]]
    plan = listed(tmp_path, 10, trials=20, practice=1, questions=[Question(catch=catch)])
    places, sides = Counter(), Counter()
    for trials in (plan.of(f"p{n}") for n in range(200)):
        first, second = (i for i, trial in enumerate(trials) if trial.phase == "catch")
        assert len(trials) == len(plan) == 23 and 1 < first <= 11 < second
        assert all(min(numbers(trial.tracks)) > 2 for trial in trials if trial.phase != "catch")
        for trial in trials[first], trials[second]:
            assert numbers(trial.tracks)["ab".index(*trial.passing)] in (0, 2)
            sides.update(trial.passing)
        places.update([first, second])
    assert len(places) == 20 and 160 < sides["a"] < 240


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("collect", ["comparisons", "ratings"])
def test_a_catch_trial_is_marked_in_the_table_and_not_on_the_page(start, collect):
    catch = TUNES[:2] if collect == "comparisons" else [TUNES[0], 8, 9]
    page = start(f'collect = "{collect}"\ntrials = 4\nlisten = 0\n[[question]]\ncatch = [{catch}]')
    for name, is_careful in ("ann", True), ("bob", False):
        state = page.post("state", participant=name)
        fields = set(state)
        while not state["finished"]:
            assert set(state) == fields and "catch" not in str(state)
            if state["pair"]:
                is_first = page.stimuli.find(state["pair"][0]["id"]).name == TUNES[0]
                state = page.answer(state, "a" if is_first == is_careful else "b")
            else:
                state = page.answer(state, 8 if is_careful else 7)
    marked = [row for row in rows(page) if row["phase"] == "catch" or row["expected"] or row["correct"]]
    assert [(row["participant"], row["correct"]) for row in marked] == [("ann", "1"), ("bob", "0")]
    assert all(row[row["expected"]] == TUNES[0] if "a" in row else row["expected"] == "8 9" for row in marked)
    labels = affetto.read_labels(page.table.path)
    assert TUNES[0] not in labels.tracks and labels.dimensions == ["valence"]


def test_short_files_are_played_as_they_were_prepared(design, tmp_path, rng):
    (music := tmp_path / "music").mkdir()
    loud = rng.integers(-(2**15), 2**15, (15 * 8000, 1), np.int16) * np.int16([1, -1])  # the channels cancel
    prepared = {"loud.flac": (loud, 8000), "soft.wav": (loud // 10, 8000), "mono.wav": (loud[:48_000, 0], 48_000)}
    for name, (samples, rate) in prepared.items():
        write(music / name, samples, rate)

    def played(text, table):
        page = Page(music, design(text), tmp_path / table)
        replies = {t.name: page.client().get(f"/audio/{t.id}").data for t in page.stimuli.tracks.values()}
        return page, {name: soundfile.read(io.BytesIO(data), dtype="int16") for name, data in replies.items()}

    for text, table in ("seconds = 15", "fits.csv"), ("listen = 15", "whole.csv"):
        page, heard = played(text, table)
        assert all(np.array_equal(heard[name][0], x) and heard[name][1] == rate for name, (x, rate) in prepared.items())
    state = page.post("state", participant="ann")
    page.answer(state, status=400, played=[14, 14])
    while not state["finished"]:
        state = page.answer(state, played=[15, 15])
    assert {row["sound"] for row in rows(page)} == {"original"}
    assert sorted(affetto.read_labels(page.table.path).excerpts) == [(0, 1), (0, 15), (0, 15)]
    with pytest.raises(ValueError, match="began with sound = original"):
        played('sound = "levelled"', "whole.csv")

    for text in "seconds = 10", "start = 2", 'sound = "levelled"':
        assert played(text, "cut.csv")[1]["soft.wav"][0].shape == (10 * 22_050,)
    write(music / "long.wav", np.tile(loud, (5, 1)), 8000)
    assert played("", "long.csv")[1]["soft.wav"][0].shape == (10 * 22_050,)
    assert played('sound = "original"', "long.csv")[1]["long.wav"][0].shape == (75 * 8000, 2)
    with pytest.raises(ValueError, match=r"long\.wav: lasts over 15 s"):
        played('sound = "original"\nseconds = 15', "long.csv")


def test_a_study_runs_to_its_end_across_restarts_and_records_each_trial(start):
    text = f'trials = 4\npractice = 1\nrepeats = 1\nlisten = 1\nconsent = "May we?"\n{TWO_QUESTIONS}'
    before, shown = datetime.now(UTC) - timedelta(seconds=1), []
    state = start(text).post("state", participant="ann")
    while not state["finished"]:
        page = start(text)
        assert page.post("state", participant=" Ann")["trial"] == state["trial"]
        shown.append((state["part"], state.get("practice"), state["answered"], state["question"]))
        state = page.answer(state, played=[1, 2.5], response_time=3.25, consented_at=CONSENT)
    assert (state["answered"], state["goal"], state["pair"]) == (10, 10, None)
    assert [step[:3] for step in shown[5:8]] == [([1, 2], None, 4), ([2, 2], [1, 1], 5), ([2, 2], None, 5)]
    assert {step[3] for step in shown} == {"Which sounds more positive?", "Livelier?"}
    assert ".wav" not in str([state, page.post("rules"), page.post("state", participant="bob")])

    table = rows(page)
    assert [row["trial"] for row in table] == [str(number) for number in range(1, 13)]
    assert Counter(row["phase"] for row in table) == {"practice": 2, "main": 8, "repeat": 2}
    logged = {(row["played_a"], row["played_b"], row["response_time"], row["consented_at"]) for row in table}
    assert logged == {("1", "2.5", "3.25", "2026-05-04T10:00:00.000Z")}
    assert all(before <= datetime.fromisoformat(row["answered_at"]) <= datetime.now(UTC) for row in table)
    labels = affetto.read_labels(page.table.path)
    assert len(labels.pairs) == 10 and sorted(labels.dimensions) == ["arousal", "valence"]


def test_the_server_holds_the_rules(start):
    page = start('trials = 3\nlisten = 1.5\nconsent = "May we?"')
    state, good = page.post("state", participant="ann"), {"played": [2, 1.5], "consented_at": CONSENT}
    for bad, cause in [
        ({"choice": "tie"}, "no tie or skip"),
        ({"choice": "skip"}, "no tie or skip"),
        ({"played": [2, 1]}, "Listen for longer"),
        ({"consented_at": None}, "consent"),
        ({"consented_at": "yes"}, "consent"),
    ]:
        assert cause in page.answer(state, status=400, **good | bad)["error"]
    assert "name" in page.answer(page.post("state"), status=400, **good)["error"]
    page.answer(state, status=404, participant="bob", **good)
    assert not page.table.read()
    after = page.answer(state, **good)
    assert page.answer(state, **good) == after
    assert "first answer stands" in page.answer(state, "b", **good)["notice"]
    assert "taken back" in page.post("undo", 400, participant="ann", last=after["last"])["error"]
    assert [row["choice"] for row in rows(page)] == ["a"]


def test_a_study_may_allow_ties_skips_and_undo(start):
    page = start("trials = 3\nlisten = 0\nforced = false\nundo = true")
    second = page.answer(page.post("state", participant="ann"), "tie")
    third = page.answer(second, "skip")
    assert (third["answered"], third["skipped"], third["goal"]) == (1, 1, 2)
    assert page.post("undo", participant="ann", last=third["last"]) == second


def test_a_study_that_has_changed_since_its_first_answers_is_refused(start, folder, tmp_path):
    copy, text = shutil.copytree(folder, tmp_path / "copy"), "trials = 5\nlisten = 0\n"
    page = start(text, copy)
    state = page.post("state", participant="ann")
    while not state["finished"]:
        state = page.answer(state)
    saved = page.table.path.read_bytes()
    assert start(text + 'instructions = "A typo mended"', copy).post("state", participant="ann")["finished"]
    with pytest.raises(ValueError, match="does not ask for"):
        start(text + "seed = 1", copy)
    write(copy / rows(page)[0]["a"], affetto.load(copy / rows(page)[0]["a"])[:55_000])
    with pytest.raises(ValueError, match="not with those excerpts"):
        start(text, copy)
    (copy / rows(page)[0]["a"]).unlink()
    with pytest.raises(ValueError, match="does not ask for"):
        start(text, copy)
    assert page.table.path.read_bytes() == saved


def test_a_bad_track_stops_a_study_but_is_only_left_out_of_free_ratings(start, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    write(copy / "silent.wav", np.zeros(50_000, np.float32))
    (copy / "broken.mp3").write_text("no music")
    with pytest.raises(ValueError, match=r"(?s)(?=.*silent.wav: is silent)(?=.*broken.mp3)"):
        start("", copy)
    assert not (tmp_path / "answers.csv").exists()
    page = Page(copy, StudyDesign("ratings"), tmp_path / "answers.csv")
    state = page.post("state")
    while not state["finished"]:
        state = page.answer(state, 1)
    assert (state["answered"], state["goal"], len(page.skipped)) == (8, 8, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trials = = 3", "not valid TOML.*line 1"),
        pytest.param("a" + ".a" * 20_000 + " = 1", "over 100 dots", id="dotted key"),
        pytest.param('x = {t = """a"""", ' + '"#".' * 20_000 + "a = 1}", "over 100 dots", id="quoted dotted key"),
        pytest.param("trials = " + "[" * 20_000 + "]" * 20_000, "nested too deeply", id="nested lists"),
        pytest.param("trials = " + "{a = " * 20_000, "nested too deeply", id="nested tables"),
        ("repeat = 3", 'did you mean "repeats"'),
        ('dimension = "arousal"', r"under a line \[\[question"),
        ("[[question]]\nseed = 3", "above the first"),
        ("[question]", "must be a section"),
        ('question = ["Which?"]', "must be a section"),
        ("question = []", "at least one question"),
        ("[[question]]\n[[question]]", "a dimension of its own"),
        ('collect = "pairs"', "one of comparisons, ratings, curves"),
        ('forced = "no"', "true or false"),
        ("trials = true", "a whole number or a list"),
        ("trials = 0", "from 1 to 10,000"),
        ("trials = []", "from 1 to 10,000"),
        ("trials = 29", "asks for 29, and only 28"),
        ("trials = 3\nrepeats = 4", "repeats asks for 4, and only 3"),
        (f"trials = 28\npractice = {[TUNES[:2]]}", "only 15 are possible .tracks kept for catch trials or practice: 2"),
        ("practice = 29", "practice asks for 29, and only 28"),
        ("listen = 11\nseconds = 10", "from 0 to the 10 seconds"),
        ('listen = 11\nsound = "levelled"', "from 0 to the 10 seconds"),
        ("listen = nan", "from 0 to the 60 seconds"),
        ('sound = "loud"', "original or levelled"),
        ('sound = "original"\nstart = 1', "plays whole files"),
        ("same_trials = false", "needs the number"),
        ('completion = "javascript:alert(1)"', "begins with https"),
        ("participants = 0", "from 1 to 10,000"),
        ("catch = []", r"under a line \[\[question"),
        ('[[question]]\ncatch = ["x", "y"]', "item 1 of catch for valence must be two names"),
        ('[[question]]\ncatch = [["x", "y"]]', "item 1 of catch for valence: no audio"),
        ('collect = "ratings"\n[[question]]\ncatch = [["x", 10]]', "points from 1 to 9 that pass"),
        ('collect = "curves"\n[[question]]\ncatch = [["x"]]', "does not apply to curves"),
        ("points = 5", "does not apply to comparisons"),
        ('collect = "curves"\nlisten = 5', "does not apply to curves"),
        ('trials = ["x", "y"]', "item 1 of trials must be two names"),
        ('collect = "ratings"\npractice = [["x"]]', "item 1 of practice must be a name"),
        ('trials = [["tune-0-000", "tune-0-0001.wav"]]', 'item 1 of trials: no audio.*closest: "tune-0-001.wav"'),
        (f'trials = [["tune-0-000", "{TUNES[0]}"]]', "compared with itself"),
        (f"trials = {[TUNES[:2], TUNES[1::-1]]}", "item 2 of trials: is in the list already"),
    ],
)
def test_a_mistake_in_a_study_file_is_named(design, folder, tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"study.toml.*{cause}"):
        Page(folder, design(text), tmp_path / "answers.csv")
    assert not (tmp_path / "answers.csv").exists()


def test_texts_and_comments_may_hold_any_number_of_dots(design, rng):
    pieces = ["." * 101, '"', "'", '""', "''", "#", "\\\\", '\\"', "\n", " "]
    valid = 0
    for mark in ['"', "'", '"""', "'''"] * 100:
        setting = f"{mark}{''.join(rng.choice(pieces, 4))}{mark} # it's {pieces[0]}\nlisten = 0.5\n"
        try:
            title = tomllib.loads(f"title = {setting}")["title"]
        except tomllib.TOMLDecodeError:
            continue
        valid += 1
        assert design(f"title = {setting}").title == title
        with pytest.raises(ValueError, match="over 100 dots"):
            design(f"title = {setting}" + "a." * 101 + "a = 1")
    assert valid > 100


def test_the_manuals_study_files_are_valid(design):
    pages = Path(__file__).parents[2].glob("docs/*/*.md")
    texts = [page.read_text("utf-8") for page in pages if page.stem in ("listening", "study-files")]
    examples = re.findall(r"^```toml\n(.*?)^```", "".join(texts), re.M | re.S)
    assert len([design(example) for example in examples]) >= 2
    study, online = (next(each for each in examples if word in each) for word in ("consent", "PROLIFIC_PID"))
    assert design(online + study).participants == 80  # the guide adds the one to the other


@pytest.mark.filterwarnings("error")
def test_ratings_train_on_the_excerpts_that_were_heard(start, folder, tmp_path):
    page = start('collect = "ratings"\npoints = 5\npractice = 1\nrepeats = 2\nlisten = 0')
    points = {name: number % 5 + 1 for number, name in enumerate(TUNES)}
    state = page.post("state", participant="ann")
    for bad in (0, 6, 2.5, True, "a", None):
        page.answer(state, bad, 400)
    while not state["finished"]:
        state = page.answer(state, 1 if "practice" in state else points[page.stimuli.find(state["track"]["id"]).name])
    labels = affetto.read_labels(page.table.path)
    assert dict(zip(labels.tracks, labels.values[:, 0], strict=True)) == {n: (p - 3) / 2 for n, p in points.items()}

    (tmp_path / "cut").mkdir()
    for name in TUNES:
        write(tmp_path / "cut" / name, affetto.load(folder / name)[22_050 : 3 * 22_050], subtype="FLOAT")
    plain = {"track": labels.tracks, "valence": labels.values[:, 0]}
    ours = affetto.train(folder, page.table.path, representation="dar:2")
    on_cut = affetto.train(tmp_path / "cut", plain, representation="dar:2")
    assert ours.score(folder)["valence"] == pytest.approx(on_cut.score(folder)["valence"], abs=1e-6)


@pytest.mark.filterwarnings("error::UserWarning")
def test_curves_are_saved_whole_undone_whole_and_read_as_they_are(folder, tmp_path):
    page = Page(folder, StudyDesign("curves", start=1, seconds=3), tmp_path / "answers.csv")
    state, ramp = page.post("state"), [i / 50 - 0.2 for i in range(30)]
    for bad, played in [(ramp, 2), (ramp[:20], 3), ([2] * 30, 3), ([None] * 30, 3), (5, 3)]:
        page.answer(state, bad, 400, played=[played])
    assert page.post("undo", last=page.answer(state, ramp, played=[3])["last"]) == state and not rows(page)
    state = page.answer(state, "skip")
    while not state["finished"]:
        state = page.answer(state, [*ramp, 0], played=[3])
    labels = affetto.read_labels(page.table.path)
    assert len(labels.tracks) == 7 and labels.dimensions == ["valence"]
    assert labels.times[0].tolist() == [1, 1.5, 2, 2.5, 3, 3.5]
    assert labels.values[0][:, 0] == pytest.approx(np.reshape(ramp, (6, 5)).mean(axis=1))
