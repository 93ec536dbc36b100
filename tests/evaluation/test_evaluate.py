import base64
import json
import re
import weakref
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import affetto
from affetto.datasets.labels import read_labels
from affetto.evaluation.candidates import Candidates
from affetto.evaluation.plots import plot_map
from affetto.evaluation.protocols import baseline_margins, leave_out_margins
from affetto.kernels.lowrank import LowRank
from affetto.learners.kglm import choose_gamma
from pairwise_reference import eigen_features, judge, problem, random_pairs, reference_scores

LEAVE_OUT = "leave-one-excerpt-out"
PROTOCOLS = ["unseen-tracks", LEAVE_OUT]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def table(tmp_path):
    """Read rows of a, b, choice, dimension, participant, count. Also gives each track's own number."""

    def read(rows):
        path = tmp_path / "pairs.csv"
        lines = [",".join(map(str, row)) for row in rows]
        path.write_text("\n".join(["a,b,choice,dimension,participant,count", *lines]))
        labels = read_labels(path)
        return labels, np.array(labels.tracks, int)

    return read


def test_unseen_tracks_equals_a_plain_loop_over_the_given_folds(rng):
    K, pairs, _ = problem(rng, 60, 700)
    folds = rng.integers(3, size=60)
    study = affetto.evaluate({"model": K}, pairs, groups=folds, folds=3).study()
    wrong = []
    for fold, choice in enumerate(study["model"].choices):
        train, test = pairs[(folds[pairs] != fold).all(axis=1)], pairs[(folds[pairs] == fold).all(axis=1)]
        assert choice["gamma"] == pytest.approx(choose_gamma(K, train, groups=folds)[0], rel=1e-3)
        scores = reference_scores(eigen_features(K), train, None, choice["gamma"])
        wrong += list(scores[test[:, 0]] < scores[test[:, 1]])
    assert (study["model"].error, study.tested) == (pytest.approx(np.mean(wrong)), len(wrong))
    assert study.baseline.error == pytest.approx(0.5)
    assert study["model"].p_baseline < 0.01


def test_test_labels_do_not_reach_the_tuning_of_their_fold(rng):
    K, pairs, _ = problem(rng, 60, 500)
    folds, other = np.arange(60) % 3, problem(rng, 60, 1)[0]
    flipped = np.where((folds[pairs] == 0).any(axis=1)[:, None], pairs[:, ::-1], pairs)
    models = {"best": {"K": K, "other": other}, "sum": Candidates({"K": K, "other": other}, combine=True)}
    before, after = (affetto.evaluate(models, labels, groups=folds).study() for labels in (pairs, flipped))
    for name in models:
        assert before[name].choices[0] == after[name].choices[0]
        assert before[name].choices[1] != after[name].choices[1]
    assert {choice["kernel"] for choice in before["best"].choices} == {"K"}
    assert all(choice["weights"]["K"] > 0.6 for choice in before["sum"].choices)


def test_leave_out_uses_one_gamma_and_counts_each_comparison_once(rng):
    K, pairs, _ = problem(rng, 40, 300)
    result = affetto.evaluate({"model": K}, pairs, protocol=LEAVE_OUT)
    (choice,) = result.study()["model"].choices
    margins = affetto.leave_one_excerpt_out(K, pairs, gamma=choice["gamma"])
    assert result.study()["model"].error == pytest.approx((margins < 0).mean())
    assert result.study().tested == 300
    assert "One cross-validated gamma" in str(result).replace("\n", " ")


@pytest.mark.parametrize("n_tracks", [15, 200])
def test_batches_of_weights_equal_one_leave_out_each(rng, n_tracks):
    K, pairs, _ = problem(rng, n_tracks, 300)
    weights = rng.poisson([0.05, 1], (300, 2)).astype(float)
    margins = leave_out_margins(K, pairs, weights, 0.2)
    for column in range(2):
        expected = affetto.leave_one_excerpt_out(K, pairs, gamma=0.2, weight=weights[:, column])
        np.testing.assert_allclose(margins[:, :, column], expected, atol=1e-3)


def test_the_baseline_counts_wins_in_the_training_fold(rng):
    pairs, weights = random_pairs(rng, 6, 40), rng.integers(3, size=(40, 2)).astype(float)
    margins = baseline_margins(pairs, weights)
    for row, side, column in np.ndindex(margins.shape):
        weight = weights[:, column] * (pairs != pairs[row, side]).all(axis=1)
        wins = np.bincount(pairs[:, 0], weight, 6) - np.bincount(pairs[:, 1], weight, 6)
        assert margins[row, side, column] == wins[pairs[row, 0]] - wins[pairs[row, 1]]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_learning_curves_fall_to_the_full_error_and_follow_the_seed(rng, protocol):
    K, pairs, _ = problem(rng, 50, 500)

    def run(seed):
        return affetto.evaluate(
            {"a": K, "b": K},
            pairs,
            protocol=protocol,
            fractions=[1, 0.001, 0.02, 0.3],
            repetitions=5,
            seed=seed,
        )

    result = run(0)
    row = result.study()["a"]
    assert [point.fraction for point in row.curve] == [0.02, 0.3, 1]
    assert any("no learning curve point at 0.1%" in note for note in result.notes)
    assert row.curve[0].error > row.curve[1].error + 0.05
    assert row.curve[0].deviation > 0
    assert row.curve[2].error == pytest.approx(row.error)
    assert row.curve == result.study()["b"].curve == run(0).study()["a"].curve != run(1).study()["a"].curve


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_participants_who_disagree_need_a_model_each(rng, table, protocol):
    X = rng.normal(size=(24, 2))
    rows = [(0, 1, "a", "taste", "passer-by", 1)]
    for name, taste in (("ann", 5), ("bo", -5)):
        rows += [(a, b, "a", "taste", name, 1) for a, b in judge(rng, taste * X[:, 0], random_pairs(rng, 24, 300))]
    labels, order = table(rows)
    result = affetto.evaluate({"linear": LowRank(X[order])}, labels, protocol=protocol, fractions=[0.2], repetitions=2)
    separate = result.study("taste", "per participant")["linear"]
    assert result.study("taste")["linear"].error > 0.35
    assert max(separate.error, separate.curve[0].error) < 0.2
    assert any("1 of 3 participants" in note for note in result.notes)


def test_ties_are_not_scored_and_counts_are(table):
    rows = [(a, b, "a", "x", "", 3) for a in range(8) for b in range(a)]
    rows += [(0, 7, "a", "x", "", 2), (1, 6, "tie", "x", "", 5)]
    labels, order = table(rows)
    study = affetto.evaluate({"rank": LowRank(order[:, None])}, labels, protocol=LEAVE_OUT).study()
    assert (study.tested, study["rank"].error) == (86, pytest.approx(2 / 86))
    assert "91 comparisons (5 ties)" in study.labels


def test_more_splits_test_more_comparisons(rng):
    K, pairs, _ = problem(rng, 30, 200)
    once, often = (affetto.evaluate({"model": K}, pairs, splits=splits).study() for splits in (1, 8))
    assert once.tested < 60 < 130 < often.tested <= 200


def test_ratings_give_pair_error_and_r_squared(rng):
    K, _, truth = problem(rng, 120, 1)
    values, folds = truth.round(1), np.arange(120) % 4
    values[:5] = np.nan
    study = affetto.evaluate({"model": K}, values, groups=folds, fractions=[0.1, 1], repetitions=2).study()
    predicted, wrong = np.full(120, np.nan), []
    for fold in range(4):
        train, test = (np.flatnonzero(~np.isnan(values) & mask) for mask in (folds != fold, folds == fold))
        learner = affetto.KernelRatings().fit(K[np.ix_(train, train)], values[train], groups=folds[train])
        predicted[test] = learner.predict(K[np.ix_(test, train)])
        wrong += [predicted[a] < predicted[b] for a in test for b in test if values[a] > values[b]]
    row = study["model"]
    assert row.error == pytest.approx(np.mean(wrong))
    assert row.r_squared == pytest.approx(1 - np.nanmean((predicted - values) ** 2) / np.nanvar(values))
    assert row.curve[0].error > row.curve[1].error == pytest.approx(row.error)
    assert study.baseline.r_squared < 0 < row.r_squared


def test_kernels_are_made_once_and_only_the_best_is_kept(rng, table):
    K, pairs, _ = problem(rng, 40, 300)
    labels, order = table([(a, b, "a", dimension, "", 1) for a, b in pairs for dimension in "xy"])
    made = []

    def make():
        assert sum(kernel() is not None for kernel in made) <= 1
        kernel = K[np.ix_(order, order)]
        made.append(weakref.ref(kernel))
        return kernel

    affetto.evaluate(dict.fromkeys("abcd", make), labels, folds=2)
    assert len(made) == 4


def test_a_dimension_with_too_few_comparisons_is_named_and_the_rest_done(rng, table):
    K, pairs, _ = problem(rng, 30, 200)
    labels, order = table([(0, 1, "a", "rare", "", 1), *((a, b, "a", "usual", "", 1) for a, b in pairs)])
    result = affetto.evaluate({"model": K[np.ix_(order, order)]}, labels)
    assert [study.dimension for study in result.studies] == ["usual"]
    assert 'dimension "rare": too few comparisons' in result.skipped[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [[0, 1], [1, 2]]}, "too few comparisons"),
        ({"labels": [[0, 1], [1, 0]], "protocol": LEAVE_OUT}, "one pair of tracks"),
        ({"labels": [[0, 1], [4, 4]]}, "row 1: track 4 is compared with itself"),
        ({"labels": np.arange(12.0), "protocol": LEAVE_OUT}, "protocol for comparisons"),
        ({"labels": np.ones(12)}, "not all rated the same"),
        ({"labels": np.arange(13.0)}, "model eye: needs kernels over the labels' 13 tracks"),
        ({"groups": np.zeros(12)}, "one group"),
        ({"groups": [1, 2]}, "groups must have shape"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 12}, "too few comparisons"),
        ({"fractions": [5]}, "at most 100%"),
        ({"protocol": "random"}, "the protocol is"),
        ({"source": {"baseline": np.eye(12)}}, "none named"),
        ({"source": np.eye(12)}, "dict of named kernels"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"source": {"eye": np.eye(12)}, "labels": np.column_stack(np.triu_indices(12, 1))}
    with pytest.raises(ValueError, match=message):
        affetto.evaluate(**arguments | change)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.words = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href") or name.startswith("on")]

    def handle_data(self, data):
        self.words.append(data)


def test_text_json_and_report_agree_and_names_stay_text(rng, table, tmp_path):
    K, pairs, _ = problem(rng, 30, 300)
    odd = '"><script>$\\frac$ _ⓐ\x1b</script>'  # ⓐ needs a second font, which comes with matplotlib
    labels, order = table([(a, b, "a", dimension, "", 1) for a, b in pairs for dimension in "xy"])
    labels = replace(labels, tracks=[odd + name for name in labels.tracks], dimensions=["valence", odd])
    models = {"dar:10": K[np.ix_(order, order)], "mean": np.eye(30), odd: K}
    result = affetto.evaluate(models, labels, fractions=[0.1, 1], repetitions=2, seed=7)
    result.write_report(tmp_path / "report.html")
    page, content = Page((tmp_path / "report.html").read_text(encoding="utf-8")), json.loads(result.to_json())

    error = f"{content['studies'][0]['models'][0]['error']:.3f}"
    assert error in page.words
    assert re.search(rf"dar:10 +{error}", str(result))
    assert "Best temporal model: dar:10" in str(result)
    assert content["settings"]["seed"] == 7
    assert min(content["scores"]["valence"]["standard_error"]) > 0
    assert "\x1b" not in str(result)
    assert odd in page.words
    assert not page.tags & {"script", "link"}
    assert len(page.addresses) == 7
    for address in page.addresses:
        ElementTree.fromstring(base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")))


def test_the_map_draws_every_track_and_names_those_that_fit():
    ax = plot_map([-1, 1, 1, 0.2], [1, -1, -1, 0], ["a", "b", "twin", "c"], ax=Figure().subplots())
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), [[-1, 1], [1, -1], [1, -1], [0.2, 0]])
    assert len(ax.texts) == 3
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("valence", "arousal")
