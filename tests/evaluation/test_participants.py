"""Participants' figures and flags, the noise ceiling, and leaving participants out."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import affetto
from affetto.datasets.join import join
from affetto.learners import personal
from affetto.models.participants import screen
from affetto.models.participants.flags import CONSTANT, GUESSES, ONE_SIDED, OPPOSES
from listeners import comparison_study, least_error, rating_study, tastes
from pairwise_reference import random_pairs, reference_scores

PANEL = ["honest"] * 8 + ["guesser"] * 2


def read(rows, header="a,b,choice,participant"):
    return affetto.read_labels(dict(zip(header.split(","), zip(*rows, strict=True), strict=True)))


def people(labels):
    return {person.participant: person for person in screen(labels)[1]}


def linear(truth):
    return {"truth": affetto.LowRank(truth[:, None])}


@pytest.mark.parametrize(
    ("study", "kinds", "design"),
    [
        (comparison_study, [*PANEL, "left", "right"], {"answers": 40}),
        (comparison_study, [*PANEL, "left"], {"answers": 100, "sharpness": (0.6, 2)}),
        (rating_study, PANEL, {}),
    ],
)
def test_guessers_and_one_sided_participants_are_flagged_and_honest_ones_are_not(study, kinds, design):
    rows = pd.DataFrame(
        p for seed in range(50) for p in screen(study(np.random.default_rng(seed), kinds, **design)[0])[1]
    )
    rate = (rows.flag != "").groupby(rows.participant.str.split().str[0]).mean()
    assert rate.pop("honest") <= 0.05
    assert rate.min() >= 0.9


def test_the_figures_of_a_small_study_are_those_counted_by_hand():
    rows = [(a, b, "a", name) for a, b in combinations("wxyz", 2) for name in ("p", "q")]
    rows += [(*pair, choice, "r") for pair, choice in (("wx", "a"), ("xy", "a"), ("wy", "b"), ("wz", "tie"))]
    rows += [("x", "w", "b", "R"), ("y", "z", "a", "r"), ("z", "y", "a", "r"), ("x", "z", "skip", "r")]
    r = people(read(rows))["r"]
    assert (r.answers, r.agreement) == (7, pytest.approx(4 / 6))
    assert (r.repeats, r.self_agreement, r.triads, r.circular_triads) == (2, 0.5, 1, 1)
    assert (r.side_a, r.side_p) == pytest.approx((4 / 6, stats.binomtest(4, 6).pvalue))
    assert people(read([("x", "y", "p")], "winner,loser,participant"))["p"].side_a is None


def test_each_habit_is_named_and_a_consistent_taste_of_ones_own_is_no_guessing(rng):
    pairs, taste = rng.permuted(list(combinations(range(16), 2)), axis=1), np.abs(np.arange(16) - 7.4)
    choose = {name: lambda a, b: "ab"[int(a < b)] for name in "pqrstu"}
    choose |= {"left": lambda a, b: "a", "right": lambda a, b: "b", "ties": lambda a, b: "tie"}
    choose |= {"reversed": lambda a, b: "ab"[int(a > b)], "own": lambda a, b: "ab"[int(taste[a] < taste[b])]}
    choose["coin"] = lambda a, b: rng.choice(["a", "b"])
    found = people(read([(a, b, rule(a, b), name) for name, rule in choose.items() for a, b in pairs]))
    flags = {name: person.flag for name, person in found.items() if person.flag}
    assert flags == {
        "left": ONE_SIDED[1],
        "right": ONE_SIDED[-1],
        "ties": CONSTANT,
        "reversed": OPPOSES,
        "coin": GUESSES,
    }
    assert abs(found["own"].agreement - 0.5) < 0.1


def test_a_list_with_the_higher_track_mostly_first_makes_nobody_one_sided(rng):
    pairs = [(b, a) if rng.random() < 0.9 else (a, b) for a, b in combinations(range(20), 2)]
    slips = {"sharp": 0, "p": 0.15, "q": 0.15, "r": 0.2}
    rows = [(a, b, "ab"[(a < b) != (rng.random() < slip)], name) for name, slip in slips.items() for a, b in pairs]
    found = people(read(rows + [(a, b, "a", "left") for a, b in pairs]))
    assert [name for name, person in found.items() if person.flag] == ["left"]


def test_nobody_is_flagged_when_the_task_is_impossible(rng):
    assert not any(person.flag for person in screen(comparison_study(rng, ["guesser"] * 12, answers=190)[0])[1])


def test_alpha_of_complete_comparisons_is_kendalls_coefficient_of_agreement(rng):
    labels, truth, _ = comparison_study(rng, ["honest"] * 6, answers=190)
    wins = np.zeros((20, 20))
    np.add.at(wins, tuple(labels.pairs.T), 1)
    u = 2 * (wins * (wins - 1) / 2).sum() / (15 * 190) - 1
    result = affetto.evaluate(linear(truth), labels, per_participant=False)
    assert result.panel().alpha == pytest.approx(u, abs=1e-3)
    assert f"Krippendorff's alpha {u:.2f} on 190 shared pairs" in str(result)


@pytest.mark.parametrize("sharpness", [(0.7, 1.5), (2, 4)])
def test_the_noise_ceiling_is_the_known_one(rng, sharpness):
    labels, truth, chances = comparison_study(rng, ["honest"] * 13, answers=190, sharpness=sharpness)
    result = affetto.evaluate(linear(truth), labels, protocol="leave-one-excerpt-out")
    study, known = result.study(), least_error(labels, truth, chances)
    assert study.ceiling.error == pytest.approx(known, abs=0.02)
    assert study.ceiling.error == pytest.approx(study["truth"].error, abs=0.01)
    assert result.study(scope="per participant").ceiling.error == pytest.approx(known, abs=0.02)
    assert f"noise ceiling  {study.ceiling.error:.3f}" in str(result)


@pytest.mark.parametrize("protocol", ["unseen-tracks", "leave-one-excerpt-out"])
def test_the_shared_model_is_about_as_good_as_the_better_of_the_other_two(rng, protocol):
    shares = []
    for own in 0, 3:
        study = tastes(rng, own, answers=100, people=6, n_tracks=30)
        result = affetto.evaluate(*study, protocol=protocol, folds=2, fractions=[0.2], repetitions=2)
        separate, shared = (result.study(scope=scope)["linear"] for scope in ("per participant", "shared and own"))
        better, worse = sorted([separate.error, separate.pooled_error])
        assert (better == separate.error, shared.pooled_error) == (own > 0, separate.pooled_error)
        assert shared.error < (better + worse) / 2
        assert shared.curve[0].error > shared.error
        shares.append(np.mean([choice["own"] for choice in shared.choices]))
    assert shares[0] < 0.5 < shares[1]


@pytest.mark.parametrize("dense", [True, False])
def test_the_shared_model_equals_a_fit_on_explicit_features(rng, monkeypatch, dense):
    monkeypatch.setattr(personal, "_DENSE_ITEMS", 1000 * dense)
    X, pairs, who = rng.normal(size=(15, 3)), random_pairs(rng, 15, 120), rng.integers(4, size=120)
    features = np.array([np.r_[x, np.kron(0.5 * np.eye(4)[p], x)] for p in range(4) for x in X])
    items = 15 * who[:, None] + pairs
    expected = reference_scores(features, items, None, 0.3)[items] @ [1, -1]
    for K in affetto.LowRank(X), X @ X.T:
        solver = personal.PersonalProblem(K, pairs, who).solver(own=0.25)
        np.testing.assert_allclose(solver.margins(solver.solve(np.ones((120, 1)), 0.3)[1])[:, 0], expected, atol=1e-4)


def test_test_answers_do_not_reach_the_shared_model(rng):
    models, labels = tastes(rng, 1, 80, people=4)
    folds = np.arange(40) % 3
    flipped = replace(
        labels, pairs=np.where((folds[labels.pairs] == 0).any(axis=1)[:, None], labels.pairs[:, ::-1], labels.pairs)
    )
    before, after = (
        affetto.evaluate(models, own, groups=folds).study(scope="shared and own") for own in (labels, flipped)
    )
    assert before["linear"].choices[0] == after["linear"].choices[0]
    assert after["linear"].error > before["linear"].error + 0.15


def test_there_is_no_ceiling_where_participants_share_no_tracks():
    rows = [(20 * p + a, 20 * p + b, "a", f"p{p}") for p in range(3) for a, b in combinations(range(20), 2)]
    result = affetto.evaluate({"eye": np.eye(60)}, read(rows), per_participant=False)
    assert (result.study().ceiling, result.panel().alpha, result.panel()["p0"].agreement) == (None, None, None)
    assert json.loads(result.to_json())["panels"][0]["participants"][0]["answers"] == 190


def test_ratings_have_agreement_and_a_ceiling_that_the_truth_reaches(rng):
    labels, truth = rating_study(rng, ["honest"] * 20, n_tracks=300, answers=90)
    result = affetto.evaluate(linear(truth - truth.mean()), labels)
    study = result.study()
    assert study.ceiling.r_squared == pytest.approx(study["truth"].r_squared, abs=0.03)
    assert study.ceiling.error == pytest.approx(study["truth"].error, abs=0.02)
    wide = pd.DataFrame(labels.singles._asdict()).pivot(index="track", columns="participant", values="value")
    assert result.panel()["honest 3"].agreement == pytest.approx(wide.pop(3).corr(wide.mean(axis=1)))


def test_repeated_and_constant_ratings():
    rows = [(t, t + shift, "twice") for t in range(12) for shift in (0, 0)] + [(t, 5, "flat") for t in range(12)]
    found = people(read(rows, "track,valence,participant"))
    assert (found["twice"].repeats, found["twice"].self_agreement, found["twice"].answers) == (12, 1, 24)
    assert (found["flat"].flag, found["flat"].agreement) == (CONSTANT, None)


def test_single_ratings_follow_their_tracks_through_a_join(music):
    first, second = sorted(path.stem for path in music.audio.iterdir())[:2]
    rows = [("absent", 9, 9, "p"), (second, 1, "", "p"), (second, 3, "", "q"), (first, 5, 6, "q")]
    labels = read([*rows, (f"{second}.wav", "", 7, "q")], "track,valence,arousal,participant")
    assert screen(join(labels, music.audio).labels, ["P"])[0].values.tolist() == [[3, 7], [5, 6]]


@pytest.fixture
def spoiled(music, tmp_path, rng):
    """The demo's comparisons from three participants, and with a fourth who always presses a."""
    pairs = pd.read_csv(music.pairs)
    swap = rng.random(len(pairs)) < 0.5
    a, b = np.where(swap, [pairs.loser, pairs.winner], [pairs.winner, pairs.loser])
    table = pd.DataFrame({"a": a, "b": b, "choice": np.where(swap, "b", "a"), "dimension": pairs.dimension})
    honest = pd.concat([table.assign(participant=name) for name in "pqr"])
    honest.to_csv(tmp_path / "honest.csv", index=False)
    pd.concat([honest, table.assign(participant="=<b>s", choice="a")]).to_csv(tmp_path / "all.csv", index=False)
    return tmp_path


def test_excluding_equals_deleting_the_rows(music, spoiled, command):
    def run(table, *options):
        common = music.audio, spoiled / table, "--representation", "dar:2", *options
        trained = command("train", *common, "-o", spoiled / "m")
        figures = command("evaluate", *common, "--json", "--pooled-only", "--tables", spoiled / "tables")
        return affetto.load_model(spoiled / "m").score(music.new)["valence"], json.loads(figures.out), trained.err

    scores, figures, _ = run("honest.csv")
    for name in "flagged", "=<b>s":
        own_scores, own_figures, messages = run("all.csv", "--exclude", name)
        np.testing.assert_allclose(own_scores, scores, atol=1e-6)
        assert own_figures["studies"] == figures["studies"]
        assert "=<b>s is left out of valence: nearly always side a" in messages
    table = pd.read_csv(spoiled / "tables/participants.csv", keep_default_na=False).query("dimension == 'valence'")
    assert table.participant.tolist() == ["p", "q", "r", "'=<b>s"]
    assert (table.flag != "").tolist() == table.excluded.tolist() == [False, False, False, True]


def test_the_report_names_the_flagged_as_text(spoiled):
    result = affetto.evaluate({"eye": np.eye(30)}, spoiled / "all.csv", per_participant=False)
    result.write_report(spoiled / "report.html")
    page = (spoiled / "report.html").read_text("utf-8")
    assert "<strong>=&lt;b&gt;s</strong>: nearly always side a" in page
    assert "<b>" not in page
    assert "--exclude flagged" in str(result)


@pytest.mark.parametrize(
    ("table", "exclude", "message"),
    [
        ("honest.csv", "z", 'no participant "z"'),
        ("honest.csv", list("pqr"), "every participant"),
        (None, "p", "name none"),
    ],
)
def test_a_bad_exclusion_is_refused(music, spoiled, table, exclude, message):
    with pytest.raises(ValueError, match=message):
        affetto.train(music.audio, spoiled / table if table else music.pairs, exclude=exclude)
