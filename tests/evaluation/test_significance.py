import numpy as np
import pytest
from scipy import stats

import affetto
from affetto.evaluation.figures import Calibration, Figures, Study
from affetto.evaluation.significance import PairSample, holm, mcnemar
from affetto.learners.kglm import fit_kglm
from affetto.reports.studies import headline
from pairwise_reference import judge, problem, random_pairs


def test_within_separate_units_the_test_and_the_interval_are_the_classical_ones():
    loss, other = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [210, 160, 300, 1330], axis=0).T
    sample, classical = PairSample(np.arange(4000).reshape(-1, 2), np.ones(2000)), stats.chi2.sf(50**2 / 370, 1)
    assert mcnemar((loss - other)[:, None], np.ones(2000)) == pytest.approx(classical)
    assert sample.difference(loss, other, trained=False).p == pytest.approx(classical, rel=0.02)
    same = sample.difference(loss, loss)  # the models may yet disagree as often as Wilson allows for none in 2000
    most = stats.binomtest(0, 2000).proportion_ci(method="wilson").high
    assert same.p == 1 and same.interval == pytest.approx((-most, most), rel=0.01)
    wilson = stats.binomtest(510, 2000).proportion_ci(method="wilson")
    assert sample.interval(loss, trained=False) == pytest.approx(wilson, abs=1e-4)


def test_a_gain_over_a_rival_has_the_ends_that_a_score_test_gives():
    counts = np.array([9, 1, 1990])  # of the differences 1, -1 and 0
    net = np.repeat([1, -1, 0], counts)
    sample = PairSample(np.arange(4000).reshape(-1, 2), np.ones(2000))
    for end in sample.difference(1.0 * (net > 0), 1.0 * (net < 0), trained=False).interval:
        negative = np.geomspace(1e-5, 0.1, 100_000)
        chances = np.array([negative + end, negative, 1 - 2 * negative - end])
        likeliest = chances[:, np.argmax(counts @ np.log(chances))]
        assert stats.chisquare(counts, 2000 * likeliest).statistic == pytest.approx(3.84, rel=0.01)


def test_the_verdict_and_the_intervals_never_disagree(rng):
    claims = 0
    for _ in range(300):
        pairs = random_pairs(rng, 12, rng.integers(1, 15))
        wrong = rng.random((9, len(pairs))) < rng.beta(1, 3, len(pairs))
        loss, listener = wrong.ravel(), np.repeat(np.arange(9), len(pairs))
        sample = PairSample(np.tile(pairs, (9, 1)), np.ones(len(loss)), listener)
        gain, (low, high) = sample.difference(np.full(len(loss), 0.5), loss), sample.interval(loss)
        assert (gain.p < 0.05) == (not low <= 0.5 <= high) == (not gain.interval[0] <= 0 <= gain.interval[1])
        assert 0 <= low <= sample.error(loss) <= high <= 1
        claims += gain.p < 0.05
    assert 30 < claims < 270


@pytest.mark.parametrize(
    ("interval", "p", "words"),
    [
        (
            (0.0002, 0.2),
            0.049,
            "Significantly better than the baseline's 0.500. The gain is 0.100 (95% interval 0.0002",
        ),
        ((0.01, 0.2), 0.08, "Better than the baseline's 0.500, but not significantly so as the best of 2 models."),
        ((-0.01, 0.2), 0.2, "Not significantly better than the baseline's 0.500."),
    ],
)
def test_the_headline_says_what_its_interval_shows(interval, p, words):
    best, baseline = (
        Figures("a", 0.4, (0, 1), p, [], gain=0.1, gain_interval=interval),
        Figures("", 0.5, (0, 1), None, []),
    )
    assert headline(Study("", "", "", "", 9, "tracks", [best, baseline], baseline, [])).startswith(words)


def test_luck_with_a_few_listeners_is_not_evidence(rng):
    """Each of eight listeners sides with the model or against it, on pairs of 200 tracks."""
    listener, claims = np.repeat(np.arange(8), 100), np.zeros(2)
    pairs = random_pairs(rng, 200, 800)
    samples = PairSample(pairs, np.ones(800), listener), PairSample(pairs, np.ones(800))
    for _ in range(300):
        loss = 1.0 * (rng.random(800) < rng.normal(0.5, 0.15, 8)[listener])
        claims += [sample.difference(loss, 0.5, trained=False).p < 0.05 for sample in samples]
    assert 5 <= claims[0] <= 25 < 100 < claims[1]


def test_the_papers_test_counts_a_comparison_once_for_each_of_its_tracks(rng):
    K, pairs, _ = problem(rng, 12, 60)
    study = affetto.evaluate({"model": K}, pairs, protocol="leave-one-excerpt-out").study()
    gamma, net = study["model"].choices[0]["gamma"], []
    for track in range(12):
        held = (pairs == track).any(axis=1)
        scores = K @ fit_kglm(K, pairs[~held], gamma=gamma)
        wins = np.bincount(pairs[~held, 0], minlength=12) - np.bincount(pairs[~held, 1], minlength=12)
        net += [(np.sign(scores[a] - scores[b]) - np.sign(wins[a] - wins[b])) / 2 for a, b in pairs[held]]
    assert len(net) == 120
    assert study["model"].p_paper == pytest.approx(stats.chi2.sf(sum(net) ** 2 / np.square(net).sum(), 1))


def test_repeating_every_comparison_adds_no_evidence(rng):
    pairs, (loss, other) = random_pairs(rng, 30, 200), rng.integers(2, size=(2, 200))
    once, tenfold = PairSample(pairs, np.ones(200)), PairSample(np.tile(pairs, (10, 1)), np.ones(2000))
    assert tenfold.difference(np.tile(loss, 10), np.tile(other, 10)).p == pytest.approx(once.difference(loss, other).p)
    assert tenfold.interval(np.tile(loss, 10)) == pytest.approx(once.interval(loss))


@pytest.mark.parametrize("n_tracks", [6, 20])
def test_a_small_study_holds_its_level_and_can_show_a_good_model(rng, n_tracks):
    first, second = np.triu_indices(n_tracks, 1)
    sample, guess = PairSample(np.column_stack([first, second]), np.ones(len(first))), np.full(len(first), 0.5)
    p_values = {}
    for signal in 0, 2:
        truth = rng.normal(size=(400, n_tracks))
        scores = signal * truth + rng.normal(size=truth.shape)
        losses = (scores[:, first] > scores[:, second]) != (truth[:, first] > truth[:, second])
        p_values[signal] = np.array([sample.difference(1.0 * loss, guess, trained=False).p for loss in losses])
    assert np.mean(p_values[0] < 0.05) < 0.07
    assert n_tracks < 20 or np.mean(18 * p_values[2] < 0.05) > 0.9  # as the best of the paper's eighteen


def test_luck_with_a_few_tracks_is_not_evidence(rng):
    """Two equally good models, each with its own error on each track, on all pairs of 30 tracks."""
    first, second = np.triu_indices(30, 1)
    sample = PairSample(np.column_stack([first, second]), np.ones(len(first)))
    claims, naive_claims, covered = 0, 0, 0
    for _ in range(200):
        truth = rng.normal(size=30)
        guesses = truth + rng.normal(size=(2, 30))
        loss, other = 1.0 * ((guesses[:, first] > guesses[:, second]) != (truth[first] > truth[second]))
        claims += sample.difference(loss, other, trained=False).p < 0.05
        naive_claims += (loss - other).sum() ** 2 > 3.84 * np.abs(loss - other).sum()
        low, high = sample.interval(loss, trained=False)
        covered += low < 0.25 < high  # arccos(1/√2) / π
    assert claims <= 16 < 50 < naive_claims
    assert 184 <= covered <= 196


def test_no_errors_in_a_few_pairs_is_not_certainty():
    interval = PairSample(np.arange(20).reshape(10, 2), np.ones(10)).interval(np.zeros(10))
    assert interval == pytest.approx(
        stats.binomtest(0, 10).proportion_ci(2 * stats.norm.cdf(stats.t.isf(0.025, 9)) - 1, "wilson")
    )


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm([0.01, 0.04, 0.03, 0.005, 0.9]), [0.04, 0.09, 0.09, 0.025, 0.9])


@pytest.mark.parametrize("protocol", ["unseen-tracks", "leave-one-excerpt-out"])
def test_shuffled_winners_give_chance_and_no_claims(rng, protocol):
    K, pairs, _ = problem(rng, 40, 400)
    rows = [
        affetto.evaluate({"model": K}, judge(rng, np.zeros(40), pairs), protocol=protocol, folds=3, seed=seed).study()[
            "model"
        ]
        for seed in range(20)
    ]
    assert np.mean([row.error for row in rows]) == pytest.approx(0.5, abs=0.03)
    assert sum(row.interval[0] < 0.5 < row.interval[1] for row in rows) >= 19
    assert sum(row.p_baseline < 0.05 for row in rows) <= 1


def test_calibration_tells_true_chances_from_overconfident_ones(rng):
    scores = rng.normal(size=200)
    pairs = judge(rng, scores, random_pairs(rng, 200, 20_000))
    margin, weight = scores[pairs[:, 0]] - scores[pairs[:, 1]], np.ones(20_000)
    true, bold = Calibration.of(margin, weight), Calibration.of(3 * margin, weight)
    assert true.gap < 0.015 < 0.1 < bold.gap
    assert true.log_loss == pytest.approx(np.logaddexp(0, -margin).mean())
