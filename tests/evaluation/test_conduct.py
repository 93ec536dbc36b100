"""Catch trials, haste and dropping out, from the listening page's log to the report."""

import json

import numpy as np
import pandas as pd
import pytest

import affetto
from affetto.datasets.trials import DESIGN
from affetto.models.participants import screen

pytestmark = pytest.mark.filterwarnings("error")

PAIRS = [(a, b) for a in range(8) for b in range(a)]


def study(kind="comparisons"):
    """Everyone agrees. Each has a practice trial, four catch trials and 28 more, unless they stop."""
    trials = [("practice", 0, 1), *[("catch", "tone", "hush")] * 4, *(("main", *pair) for pair in PAIRS)]
    failures, stops, rows = {"slip": 1, "asleep": 2}, {"gone": 20, "shy": 1}, []
    for name in "ann", "bob", "slip", "asleep", "hasty", "gone", "shy":
        for trial, (phase, a, b) in enumerate(trials[: stops.get(name)], 1):
            sides = {"a": a, "b": b, "choice": "a"} if trial % 2 else {"a": b, "b": a, "choice": "b"}
            answer = sides if kind == "comparisons" else {"track": a, "rating": a / 8 if phase == "main" else -1}
            log = {"sound": "original", "list": 1, "planned": len(trials), "expected": "", "correct": ""}
            if phase == "catch":
                log |= {"expected": "a", "correct": int(trial - 1 > failures.get(name, 0))}
            seconds = 3 if name == "hasty" or (name, trial) == ("bob", 9) or phase != "main" else 10
            log |= {"trial": trial, "phase": phase, "answered_at": "", "response_time": seconds, "consented_at": ""}
            rows.append(answer | {"dimension": "valence", "participant": name} | log)
    return pd.DataFrame(rows)


def people(table, exclude=()):
    return {person.participant: person for person in screen(affetto.read_labels(table), exclude)[1]}


@pytest.mark.parametrize("kind", ["comparisons", "ratings"])
def test_the_log_feeds_the_flags_and_nothing_else(kind):
    table = study(kind)
    labels, found = affetto.read_labels(table), people(table)
    assert labels.dimensions == ["valence"]
    assert not {"tone", "hush"} & set(labels.tracks)
    assert {name: p.flag for name, p in found.items() if p.flag} == {
        "asleep": "failed catch trials",
        "hasty": "too quick",
    }
    assert [name for name, p in found.items() if p.dropped_out] == ["gone", "shy"]
    assert [found[name].answers for name in ("ann", "gone", "shy")] == [28, 15, 0]
    assert [found[name].too_quick for name in ("ann", "bob", "hasty", "shy")] == [0, 1, 28, None]
    assert (found["slip"].catch_failed, found["slip"].catch_trials) == (1, 4)


@pytest.mark.parametrize(
    ("word", "out"), [("flagged", ["asleep", "hasty"]), ("dropped-out", ["gone", "shy"]), ("shy", ["shy"])]
)
def test_each_kind_can_be_left_out(word, out):
    labels, found = screen(affetto.read_labels(study()), [word])
    assert [person.participant for person in found if person.excluded] == out
    assert len(labels.pairs) == sum(person.answers for person in found if not person.excluded)


def test_a_table_without_the_plan_is_read_as_far_as_it_goes():
    old = study().drop(columns=list(DESIGN)).query("phase != 'catch'")
    found = people(old)
    assert [name for name, p in found.items() if p.dropped_out] == ["gone", "shy"]
    assert (found["hasty"].flag, found["ann"].dropped_out, found["ann"].catch_trials) == ("too quick", False, None)
    # People who annotate freely get pairs of their own, and stop when they like.
    old.loc[old["participant"] == "gone", "a"] = "another"
    assert people(old)["gone"].dropped_out is None


def test_a_spoilt_log_is_unknown():
    found = people(study().assign(response_time="0:0x", trial="", correct="?"))
    assert {(p.flag, p.dropped_out, p.too_quick, p.catch_trials) for p in found.values()} == {("", None, None, None)}


def test_the_report_and_its_tables_have_it_all(tmp_path):
    result = affetto.evaluate({"none": np.eye(8)}, study(), folds=2, per_participant=False)
    (tmp_path / "participants.csv").write_text(  # as an earlier version wrote it
        "participant,dimension,answers,agreement,flag,excluded,repeats,self_agreement,triads,circular_triads,side_a,side_p\n"
    )
    result.write_tables(tmp_path)
    result.write_report(tmp_path / "report.html")
    assert "7 participants, 2 flagged, 2 dropped out" in str(result)
    assert "<strong>gone</strong>: dropped out" in (tmp_path / "report.html").read_text()
    assert json.loads(result.to_json())["panels"][0]["participants"][1]["doubtful"][0]["trial"] == 9
    everyone, answers, scores = (
        pd.read_csv(tmp_path / f"{n}.csv") for n in ("participants", "flagged_answers", "scores")
    )
    assert everyone.query("dropped_out")["participant"].tolist() == ["gone", "shy"]
    assert answers.query("participant == 'bob'").values.tolist() == [["bob", "valence", 9, 3, "too quick"]]
    assert answers["flag"].value_counts().to_dict() == {"too quick": 29, "failed catch trial": 3}
    kinds = scores.value_counts(["model", "interval_of"]).to_dict()
    assert kinds == {("Bradley-Terry", "listeners' value"): 8, ("none", "model's output only"): 8}
    assert scores.query("model == 'Bradley-Terry'").sort_values("score")["track"].tolist() == list(range(8))
