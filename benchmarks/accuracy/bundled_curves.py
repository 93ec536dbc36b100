"""The bundled recipe's curves on DEAM's 113 whole clips: against the sliders, against the scores, and in mixes.

python -m benchmarks.accuracy.bundled_curves DATA WORK

The score model is fitted without any artist of the clips, and the movement in five folds that keep artists apart.
WORK is as for the benchmark of scores.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from tools.bundled_curves import DIMENSIONS, ENERGY, distances_within, fit_movement

import affetto
from affetto.audio.decode import RATE
from affetto.models.scores.fitting import fit_score_model
from affetto.models.views.recipe import MOOD, KernelRecipe

from .curves import load, measure
from .scores import Study


def model_without(study, tracks):
    """The bundled recipe's score model, without these tracks of DEAM."""
    joined, deam = study.joined, study.members["deam"]
    seen = np.setdiff1d(np.arange(len(joined.paths)), [i for i in deam if joined.paths[i].stem in tracks])
    known = study.corpus.tracks.take(seen)
    arguments = study.corpus.front_end, known, joined.labels.keep(seen), KernelRecipe.of(MOOD)
    return fit_score_model(*arguments, groups=joined.groups[seen], n_landmarks=int(known.counts.sum()))


def values(table):
    return np.column_stack([table[name] for name in DIMENSIONS])


def curves(model, paths):
    table = model.curve(paths)
    return [values(table)[table["path"] == str(path)] for path in paths]


def mixed(model, sounds):
    """Each sound's own score, and the mean of its part of the curve when all are played in a row."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:03}.wav") for number in range(len(sounds) + 1)]
        for path, y in zip(paths, [np.concatenate(sounds), *sounds], strict=True):
            soundfile.write(path, y, RATE, "FLOAT")
        table, scores = model.curve(paths[0]), values(model.score(paths[1:]))
    part = (table["time"] * RATE // len(sounds[0])).astype(int)
    return scores, np.array([values(table)[part == number].mean(axis=0) for number in range(len(sounds))])


def report(scorer, examples, fold, clips):
    paths = np.array([example.path for example in examples])
    distances, predicted, models = distances_within(scorer.front_end, paths[:clips]), {}, {}
    for each in np.unique(fold):
        seen, held = np.flatnonzero(fold != each), np.flatnonzero(fold == each)
        movement = fit_movement([examples[i] for i in seen], [distances[i] for i in seen[seen < clips]])
        models[each] = replace(scorer, curves=lambda movement=movement: movement)
        predicted |= zip(held, curves(models[each], paths[held]), strict=True)
    labelled = {"bundled": [predicted[i][example.labelled] for i, example in enumerate(examples)]}
    # An excerpt is one window. Its level is constant and has no part in r, so it may have been heard.
    for title, part, metrics in (
        ("clips", slice(clips), ("correlation", "rmse")),
        ("excerpts", slice(clips, None), ("correlation",)),
    ):
        result = measure(examples, labelled, fold, part)
        for metric in metrics:
            print(title, metric, *(result.estimate("bundled", name, metric) for name in DIMENSIONS), sep="\n  ")

    scores = np.array([values(scorer.score(path))[0] for path in paths[:clips]])
    gaps = np.abs([predicted[i].mean(axis=0) for i in range(clips)] - scores)
    print("from a curve's mean to the score: mean", gaps.mean(axis=0).round(3), "most", gaps.max(axis=0).round(3))

    order = np.random.default_rng(0).permutation(clips)
    sounds = {i: affetto.load(paths[i]) for i in order}
    for seconds in 43, 22:
        mixes = [
            mixed(models[each], [sounds[i][: seconds * RATE] for i in order if fold[i] == each]) for each in models
        ]
        own, heard = np.concatenate(mixes, axis=1)
        r, gap = np.corrcoef(own.T, heard.T).diagonal(2), np.abs(own - heard).mean(axis=0)
        print(f"mixes of {seconds} s parts: r", r.round(3), "mean difference", gap.round(3))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    data, work = map(Path, sys.argv[1:])
    examples, fold, clips = load(data / "deam", [ENERGY])
    artists = {example.group for example in examples[:clips]}
    theirs = {Path(example.path).stem for example in examples if example.group in artists}
    report(model_without(Study(data, work), theirs), examples, fold, clips)
