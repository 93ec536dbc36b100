import numpy as np
import pytest

from affetto.explanations.account import Reference
from affetto.explanations.properties import PROPERTIES
from affetto.reports.explanations import cells, summary


def reference(scores, **properties):
    return Reference("some tracks", properties, scores)


def slopes(account):
    return {factor.property: factor.slope for factor in account.factors}


def test_independent_properties_get_their_slopes_and_their_shares_of_the_variance(rng):
    mode, tempo, attack, noise = rng.normal(size=(4, 4000))
    account = reference(3 + 2 * mode - tempo + noise, mode=mode, tempo=tempo, attack=attack).account()
    assert slopes(account) == pytest.approx({"mode": 2, "tempo": -1, "attack": 0}, abs=0.06)
    assert [factor.share for factor in account.factors] == pytest.approx([4 / 6, 1 / 6, 0], abs=0.03)
    assert [factor.higher_when for factor in account.factors[:2]] == ["more major", "slower"]
    assert (account.coverage, account.typical) == pytest.approx((5 / 6, 3), abs=0.06)
    assert sum(factor.share for factor in account.factors) == pytest.approx(account.coverage)


def test_correlated_properties_never_flip_each_others_signs(rng):
    flipped_by_least_squares = 0
    for _ in range(30):
        values = rng.normal(size=(40, 1)) + 0.3 * rng.normal(size=(40, len(PROPERTIES)))
        scores = values[:, :3].sum(axis=1) + 0.5 * rng.normal(size=40)
        flipped_by_least_squares += np.linalg.lstsq(values, scores)[0].min() < 0
        account = reference(scores, **dict(zip(PROPERTIES, values.T, strict=True))).account()
        assert min(slopes(account).values()) >= 0
        assert account.coverage > 0.9
    assert flipped_by_least_squares > 25


def test_a_property_that_lowers_the_score_is_not_said_to_raise_it(rng):
    tempo, own = rng.normal(size=(2, 500))
    attack = 0.8 * tempo + 0.6 * own
    found = slopes(reference(tempo - 0.5 * attack, tempo=tempo, attack=attack).account())
    assert found["attack"] <= 0 < found["tempo"]


def test_a_property_that_hardly_varies_gets_no_credit_however_closely_it_follows(rng):
    scores = rng.normal(size=50)
    account = reference(scores, brightness=scores + 0.1 * rng.normal(size=50), mode=0.02 * scores).account()
    assert (account.factors[0].property, account.factors[1].share < 0.01) == ("brightness", True)


def test_coverage_is_what_new_items_get(rng):
    values = rng.normal(size=(20, 2040, len(PROPERTIES)))
    claimed, found = [], []
    for items in values:
        scores = items[:, :2].sum(axis=1) + rng.normal(size=len(items))
        account = reference(scores[:40], **dict(zip(PROPERTIES, items[:40].T, strict=True))).account()
        predicted = account.typical + (items[40:] - items[:40].mean(axis=0)) @ [slopes(account)[p] for p in PROPERTIES]
        claimed.append(account.coverage)
        found.append(1 - np.mean((scores[40:] - predicted) ** 2) / scores[40:].var())
    assert np.mean(claimed) == pytest.approx(np.mean(found), abs=0.08)


@pytest.mark.parametrize("kind", ["unrelated", "equal scores", "equal properties"])
def test_nothing_is_named_where_there_is_nothing_to_find(rng, kind):
    scores, mode, tempo = rng.normal(size=(3, 200))
    scores, mode, tempo = scores * (kind != "equal scores"), *np.multiply([mode, tempo], kind != "equal properties")
    account = reference(scores, mode=mode, tempo=tempo).without(np.zeros(200)).account()
    assert (account.coverage, cells(account)[1:]) == (0, [])
    assert "do not account" in summary(account)


def test_training_windows_are_judged_as_if_each_had_been_left_out(rng):
    values = rng.normal(size=(400, 12))
    kernel = np.exp(-np.linalg.norm(values[:, None] - values, axis=2) / 5)
    labels = values[:, 0] + 0.7 * values[:, 1] + rng.normal(size=400)
    inverse = np.linalg.inv(kernel + 0.3 * np.eye(400))
    own = inverse @ labels
    left_out = reference(labels - own / inverse.diagonal(), mode=values[:, 0]).account()
    fitted = reference(kernel @ own, mode=values[:, 0])
    assert fitted.account().coverage < left_out.coverage - 0.08
    assert fitted.without(own).account().coverage == pytest.approx(left_out.coverage, abs=0.03)


def test_a_track_far_beyond_the_reference_counts_as_its_furthest_and_gets_a_note():
    tempo = np.linspace(-1, 1, 50)
    known = reference(2 * tempo, tempo=tempo)
    account = known.track_account(known.account(), {"tempo": 9.0}, 2.5)
    assert (account.contributions[0].change, account.unexplained) == pytest.approx((2, 0.5))
    assert str(account.contributions[0]) == "tempo: much faster"
    assert "far beyond" in known.notes("", {"tempo": 9.0})[-1]
    assert "far beyond" not in "".join(known.notes("", {"tempo": 1.5}))
