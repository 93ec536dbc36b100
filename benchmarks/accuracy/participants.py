"""How often simulated participants are flagged, how near the noise ceiling is, and which model suits them.

python -m benchmarks.accuracy.participants
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import affetto
from affetto.evaluation.figures import Ceiling
from affetto.models.participants import screen
from affetto.models.participants.agreement import ceiling_bounds, reliability

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from listeners import comparison_study, least_error, rating_study, tastes

STUDIES = 200
PANEL = ["honest"] * 10 + ["guesser", "guesser", "left", "right"]
NOISY = (0.7, 1.5)


def flags(title, study, kinds, **design):
    flagged, agreement = defaultdict(list), []
    for seed in range(STUDIES):
        for person in screen(study(np.random.default_rng(seed), kinds, **design)[0])[1]:
            kind = person.participant.split()[0].replace("left", "one-sided").replace("right", "one-sided")
            flagged[kind].append(bool(person.flag))
            agreement += [person.agreement] * (kind == "honest" and person.agreement is not None)
    rates = ", ".join(f"{kind} {np.mean(found):.1%}" for kind, found in flagged.items())
    print(f"{title}: {rates}; honest agreement {np.mean(agreement):.2f}", flush=True)


def ceiling(title, participants, **design):
    found = []
    for seed in range(STUDIES // 4):
        labels, *truth = comparison_study(np.random.default_rng(seed), ["honest"] * participants, **design)
        judge = labels.participant if participants > 1 else labels.row
        estimate = Ceiling.between(ceiling_bounds(labels.pairs, labels.weight, judge, labels.weight))
        found += [(least_error(labels, *truth), estimate.error, estimate.low, estimate.high)] if estimate else []
    print_ceilings(title, found)


def ceiling_of_ratings(title, participants, **design):
    found = []
    for seed in range(STUDIES // 4):
        labels, truth = rating_study(np.random.default_rng(seed), ["honest"] * participants, **design)
        rater, track, _, value = labels.singles
        higher = labels.values > labels.values.T
        found.append(
            (np.mean((truth[:, None] < truth)[higher]), Ceiling.of_reliability(reliability(track, rater, value)).error)
        )
    print_ceilings(title, found)


def models(own):
    errors = []
    for seed in range(STUDIES // 10):
        result = affetto.evaluate(*tastes(np.random.default_rng(seed), own, answers=50), folds=3)
        separate, shared = (result.study(scope=scope)["linear"] for scope in ("per participant", "shared and own"))
        errors.append((shared.pooled_error, separate.error, shared.error))
    print(f"tastes that vary by {own}: pooled, separate and shared", np.mean(errors, axis=0).round(3), flush=True)


def print_ceilings(title, found):
    if not found:
        print(f"{title}: no ceiling is given")
        return
    known, estimate, *bounds = np.transpose(found)
    miss = np.sqrt(np.mean((estimate - known) ** 2))
    print(f"{title}: true {known.mean():.3f}, estimated {estimate.mean():.3f}, RMS miss {miss:.3f}", end="")
    print(f", bounds {np.mean(bounds, axis=1).round(3)}" if bounds else "", f"({len(found)} studies)", flush=True)


if __name__ == "__main__":
    for answers in 20, 30, 60, 190:
        flags(f"{answers} pairs", comparison_study, PANEL, answers=answers)
    for answers in 60, 100, 190:
        flags(f"{answers} pairs, noisy listeners", comparison_study, PANEL, answers=answers, sharpness=NOISY)
    flags("100 own pairs of 100 tracks", comparison_study, PANEL, n_tracks=100, answers=100, fixed=False)
    flags("60 pairs, 5 participants", comparison_study, PANEL[7:11] + PANEL[-1:])
    for answers in 20, 40:
        flags(f"{answers} ratings", rating_study, PANEL[:12], answers=answers)
    ceiling("13 participants, all 190 pairs of 20 tracks", 13, answers=190)
    ceiling("the same, noisy listeners", 13, answers=190, sharpness=NOISY)
    ceiling("3 participants, 60 pairs", 3)
    ceiling("1 participant, 190 pairs", 1, answers=190)
    ceiling("10 participants, 100 own pairs of 100 tracks", 10, n_tracks=100, answers=100, fixed=False)
    ceiling("10 participants, 100 own pairs of 300 tracks", 10, n_tracks=300, answers=100, fixed=False)
    ceiling_of_ratings("10 raters, all 40 tracks", 10)
    ceiling_of_ratings("20 raters, 40 each of 200 tracks", 20, n_tracks=200)
    for own in 0, 0.6, 2:
        models(own)
