"""What ratings do to a model that they adjust: how far a dragged track moves, and the tracks round it.

python -m benchmarks.accuracy.corrections DATA [--densities FOLDER]

The starting model hears what the bundled one hears, but is trained on three of DEAM's folds. So it knows none of the
libraries' artists, as with a user's own music.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

import affetto
from affetto.audio.scan import find_audio
from affetto.datasets.join import join, read_groups
from affetto.datasets.kinds import Ratings
from affetto.models.moods import mood_words
from affetto.models.scores.adjustment import kernel_mix
from affetto.models.scores.correcting import UNRATED, correct
from affetto.models.scores.fitting import fit_score_model
from affetto.models.views.corpus import Corpus
from affetto.models.views.landmarks import Landmarks
from affetto.models.views.recipe import KernelRecipe

RUNS = 10
NEAREST = 3


def corrected(base, tracks, rated, values, rng):
    """The library's scores after `affetto train --start-from` on the `values` of the `rated` tracks."""
    others = rng.permutation(np.delete(np.arange(len(tracks)), rated))[:UNRATED]
    labels = Ratings(list(map(str, rated)), base.dimensions, values)
    return correct(base, tracks.take(rated), labels, [tracks.take(others)]).predict(tracks)[0]


def drags(base, libraries):
    """Tracks from the outer half of the map go to the opposite side. Moves are shares of the mean drag."""
    print("| Library | Drags | Those tracks | Their three nearest | The rest: median, 95% | Mood words kept |")
    for (name, tracks), count in product(libraries.items(), (1, 5)):
        before, rng, rows = base.predict(tracks)[0], np.random.default_rng(0), []
        (kernel,) = Landmarks(tracks.densities, base.landmarks.terms).track_rows(kernel_mix(base)[None], tracks)
        kernel = tracks.track_means(kernel.T) - np.eye(len(tracks))
        for _ in range(RUNS):
            rated = rng.choice(np.argsort(np.hypot(*before.T))[len(tracks) // 2 :], count, replace=False)
            after, drag = corrected(base, tracks, rated, -before[rated], rng), -2 * before[rated]
            near = np.argsort(-kernel[rated])[:, :NEAREST]
            rest = np.setdiff1d(np.arange(len(tracks)), [*rated, *near.ravel()])
            along = (after - before) @ drag.T / np.square(drag).sum(axis=1)
            moved = np.hypot(*(after - before)[rest].T) / np.hypot(*drag.T).mean()
            kept = np.mean(mood_words(*after[rest].T) == mood_words(*before[rest].T))
            own = np.arange(count)
            rows.append([along[rated, own].mean(), along[near.T, own].mean(), *np.quantile(moved, [0.5, 0.95]), kept])
        print("| {} | {} | {:.0%} | {:.0%} | {:.1%}, {:.1%} | {:.0%} |".format(name, count, *np.mean(rows, axis=0)))


def errors(base, tracks, ratings):
    """The RMSE on the tracks that were not rated, over both dimensions, before and after."""
    before = base.predict(tracks)[0]
    print("\n| Listener | The 10 worst | The 50 worst | 50 at random | 200 at random |")
    for name, truth in ("DEAM's mean ratings", ratings), ("The same, valence reversed", ratings * [-1, 1]):
        rng, worst, cells = np.random.default_rng(0), np.argsort(-np.hypot(*(truth - before).T)), []
        drawn = [[rng.permutation(len(tracks))[:count] for _ in range(RUNS // 2)] for count in (50, 200)]
        for runs in [worst[:10]], [worst[:50]], *drawn:
            gaps = [
                [
                    np.delete(scores - truth, rated, axis=0)
                    for scores in (before, corrected(base, tracks, rated, truth[rated], rng))
                ]
                for rated in runs
            ]
            cells.append("{:.3f} → {:.3f}".format(*np.sqrt(np.square(gaps).mean(axis=(0, 2, 3)))))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(data, store):
    front_end = affetto.load_model().front_end

    def described(paths):
        return Corpus(paths, front_end=front_end, store=store).tracks

    joined = join(affetto.read_labels(data / "deam/ratings.csv"), data / "deam/excerpts")
    deam, fold = described(joined.paths), read_groups(data / "deam/folds.csv", joined.paths)
    known, unknown = np.flatnonzero(fold < 3), np.flatnonzero(fold >= 3)
    recipe = KernelRecipe.of(",".join(map(str, front_end.views)))
    base = fit_score_model(front_end, deam.take(known), joined.labels.keep(known), recipe, groups=fold[known])
    libraries = {"DEAM's other folds": deam.take(unknown)}
    libraries |= {name: described(find_audio(data / name)[0]) for name in ("quadrants", "soundtracks")}
    drags(base, {f"{name} ({len(tracks)})": tracks for name, tracks in libraries.items()})
    errors(base, deam.take(unknown), joined.labels.values[unknown])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--densities")
    options = parser.parse_args()
    main(options.data, options.densities)
