"""How much of each kind of sound is called "not music", in four folds that keep artists and packages apart.

python -m benchmarks.accuracy.not_music DATA SOUNDS
"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import expit
from tools.bundled_detector import fit_detector, summaries
from tools.sounds.examples import examples

import affetto
from affetto.learners.folds import assign_folds
from affetto.models.scores.detector import MUSIC_SHARE

FOLDS = 4


def report(listed, X):
    kind, group, music, plain = (np.array([getattr(e, f) for e in listed]) for f in ("kind", "group", "music", "plain"))
    fold = np.arange(len(listed)) % FOLDS  # every synthetic sound is a new one
    for part in kind == "speech", kind == "surroundings", music & (kind != group):
        fold[part] = assign_folds(np.unique(group[part], return_inverse=True)[1], FOLDS, np.random.default_rng(0))
    flagged = np.empty(len(listed), bool)
    for each in range(FOLDS):
        held = fold == each
        flagged[held] = expit(fit_detector(X[~held], music[~held]).log_odds(X[held])) < MUSIC_SHARE
    parts = {"ALL CORPORA": plain, "ALL THAT IS NOT MUSIC": ~music} | {k: kind == k for k in dict.fromkeys(kind)}
    for name, part in (parts | {name: group == name for name in group[~music]}).items():
        print(f"{name:44} {part.sum():5} {flagged[part].mean():6.1%}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    listed = examples(*map(Path, sys.argv[1:]))
    report(listed, summaries(affetto.load_model().front_end, listed))
