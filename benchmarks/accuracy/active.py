"""Simulated listeners on DEAM: active against random pairs, and a few answers with and without a prior.

python -m benchmarks.accuracy.active DATA [selection] [large] [prior] [contrary] [--densities FOLDER]

A listener has a true value for each track, and prefers a to b with the chance 1 / (1 + exp(−sharpness · (a − b))),
with the values in standard deviations. The library is one fold of folds.csv. The model that guides the page and
serves as the prior is trained on the ratings of the other folds, so it has heard none of the library's artists.
Errors are shares of pairs in the wrong order, against the listener's true values.

`contrary` instead adjusts the bundled model, on other corpora, with a few answers that all contradict it.
"""

import argparse
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import affetto
from affetto._runtime.threads import one_blas_thread
from affetto.audio.scan import find_audio
from affetto.datasets.join import join, read_groups
from affetto.datasets.labels import Comparisons, read_labels
from affetto.learners.active import next_pair
from affetto.models.moods import mood_words
from affetto.models.scores.adapting import GAMMA, adapt
from affetto.models.scores.fitting import fit_score_model
from affetto.models.views.corpus import Corpus
from affetto.models.views.recipe import COMBINED, KernelRecipe
from affetto.web.annotate.guide import Guide

SHARPNESS = 2.5
DIMENSIONS = ("valence", "arousal")


class Deam:
    def __init__(self, data, densities):
        joined = join(read_labels(data / "deam/ratings.csv"), data / "deam/excerpts")
        self.corpus = Corpus(joined.paths, [COMBINED], store=densities)
        self.ratings = joined.labels.keep(self.corpus.kept)
        self.fold = read_groups(data / "deam/folds.csv", joined.paths)[self.corpus.kept]
        self.artist = read_groups(data / "deam/artists.csv", joined.paths)[self.corpus.kept]
        self.standard = dict(zip(self.ratings.dimensions, map(standardised, self.ratings.values.T), strict=True))
        self.base = cache(self._base)

    def _base(self, *folds):
        """A model of the ratings of `folds`."""
        tracks = np.flatnonzero(np.isin(self.fold, folds))
        return self.train(tracks, self.ratings.keep(tracks), self.artist[tracks])

    def train(self, tracks, labels, groups=None):
        described = self.corpus.tracks.take(tracks)
        return fit_score_model(self.corpus.front_end, described, labels, KernelRecipe.of(COMBINED), groups=groups)

    def from_answers(self, library, dimension, pairs, base=None):
        """What `affetto train` makes of the answers, which knows only the tracks that they name."""
        heard, labels = as_labels(dimension, pairs)
        if base is None:
            return self.train(library[heard], labels)
        return adapt(base, self.corpus.tracks.take(library[heard]), labels)

    def error(self, model, dimension, tracks, truth):
        scores = model.predict(self.corpus.tracks.take(tracks))[0][:, model.dimensions.index(dimension)]
        order = np.sign(np.subtract.outer(truth[tracks], truth[tracks]))
        return (1 - (order * np.sign(np.subtract.outer(scores, scores)))[order != 0].mean()) / 2

    def guided(self, base, library):
        """For a dimension, the kernel and the prior that the page would use."""
        guide = Guide(base)
        values = guide.measure(self.corpus.tracks.take(library))
        return lambda dimension: guide.problem(dimension, values)


def as_labels(dimension, pairs):
    """The tracks that `pairs` name, and the comparisons among those."""
    heard, pairs = np.unique(pairs, return_inverse=True)
    zeros = np.zeros(len(pairs), int)
    columns = pairs, zeros + 1.0, zeros, zeros, [""], np.arange(len(pairs)), [None] * len(heard)
    return heard, Comparisons(list(map(str, heard)), [dimension], *columns)


def standardised(values):
    return (values - values.mean()) / values.std()


@one_blas_thread()
def listen(problem, truth, strategy, count, rng, sharpness=SHARPNESS):
    """(count, 2): the winner and loser of each answer. No pair is asked twice."""
    kernel, prior = problem
    pairs = []
    while len(pairs) < count:
        if strategy == "active":
            a, b = next_pair(kernel, pairs, gamma=GAMMA, prior=prior, seed=rng)
        else:
            a, b = rng.choice(len(truth), 2, replace=False).tolist()
            if (a, b) in pairs or (b, a) in pairs:
                continue
        pairs.append((a, b) if rng.logistic() < sharpness * (truth[a] - truth[b]) else (b, a))
    return np.array(pairs)


def show(title, errors, reference):
    """The mean of each row, and its paired difference from the row `reference`, with the standard error."""
    print(f"\n{title}\n")
    for name, rows in errors.items():
        gaps = np.array(rows) - errors[reference]
        margins = gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps))
        cells = map("{:.3f} ({:+.3f} ± {:.3f})".format, np.mean(rows, axis=0), gaps.mean(axis=0), margins)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def race(deam, title, splits, sharpness, active_counts):
    """Each split is the folds of the base, of the library and of the unheard tracks, and a dimension."""
    errors, against = defaultdict(list), []
    for seed, (base, heard, unheard, dimension) in enumerate(splits):
        library, others = (np.flatnonzero(np.isin(deam.fold, folds)) for folds in (heard, unheard))
        problem, truth = deam.guided(deam.base(*base), library)(dimension), deam.standard[dimension]
        for strategy, counts in (("random", (600, 1000)), ("active", active_counts)):
            pairs = listen(problem, truth[library], strategy, counts[-1], np.random.default_rng(seed), sharpness)
            if strategy == "random":
                against.append(np.mean(np.diff(truth[library][pairs]) > 0))
            for count in counts:
                model = deam.from_answers(library, dimension, pairs[:count])
                errors[f"{count} {strategy}"].append(
                    [deam.error(model, dimension, t, truth) for t in (library, others)]
                )
    runs = f"{len(splits)} runs, {np.mean(against):.0%} of random answers against the ratings"
    show(f"{title}, sharpness {sharpness}, {runs}: error in the library, and on other artists", errors, "1000 random")


def others(fold):
    return [other for other in range(5) if other != fold]


def selection(deam):
    splits = [(others(fold), [fold], [(fold + 1) % 5], name) for fold in range(5) for name in DIMENSIONS]
    race(deam, "One fold", splits, SHARPNESS, (500, 600))
    race(deam, "One fold", splits[::3], 1.25, (600,))


def large(deam):
    splits = [([fold], others(fold)[1:], others(fold)[:1], DIMENSIONS[fold % 2]) for fold in range(4)]
    race(deam, "Three folds", splits, SHARPNESS, (600,))


def prior(deam):
    valence, arousal = (deam.standard[name] for name in DIMENSIONS)
    cepstra = next(batch for view, batch in deam.corpus.tracks.densities.items() if view.stream == "cepstrum")
    listeners = {
        "valence as rated": valence,
        "valence − arousal / 2": standardised(valence - arousal / 2),
        "valence + spectral tilt": standardised(valence + standardised(cepstra.mean[:, 1])),
    }
    for name, truth in listeners.items():
        errors = defaultdict(list)
        for fold in range(5):
            library, base = np.flatnonzero(deam.fold == fold), deam.base(*others(fold))
            problem = deam.guided(base, library)("valence")
            for seed in range(2):
                pairs = listen(problem, truth[library], "active", 50, np.random.default_rng([fold, seed]))
                unheard = np.delete(library, pairs.ravel())
                models = {
                    "the prior alone": base,
                    "50 answers from nothing": deam.from_answers(library, "valence", pairs),
                }
                for count in (10, 20, 50):
                    models[f"{count} answers from the prior"] = deam.from_answers(
                        library, "valence", pairs[:count], base
                    )
                for kind, model in models.items():
                    errors[kind].append([deam.error(model, "valence", t, truth) for t in (library, unheard)])
        show(f"{name}: error in the library, and on its unheard tracks", errors, "50 answers from the prior")


def contrary(data):
    """The lower track wins each pair: the most distant pairs, random pairs, or the lowest track against the highest."""
    model, rng, kept = affetto.load_model(), np.random.default_rng(0), defaultdict(list)
    for corpus in ("emotify", "moods", "quadrants", "sonancia", "soundtracks"):
        paths = find_audio(data / corpus)[0]
        tracks = Corpus([paths[i] for i in rng.permutation(len(paths))[:100]], front_end=model.front_end).tracks
        before = model.predict(tracks)[0]
        for (column, dimension), count in product(enumerate(model.dimensions), (1, 2, 5, 10)):
            order = before[:, column].argsort()
            distant = np.column_stack([order, order[::-1]])[:count]
            drawn = order[np.sort(rng.choice(len(order), (count, 2), replace=False))]
            star = np.column_stack([order[[0] * count], distant[:, 1]])
            for pairs in (distant, drawn, star):
                heard, labels = as_labels(dimension, pairs)
                after = adapt(model, tracks.take(heard), labels).predict(tracks)[0]
                spread = after[:, column].std() / before[:, column].std()
                kept[count].append([spread, np.mean(mood_words(*after.T) == mood_words(*before.T))])
    print("\nContrary answers: the share of the spread and of the mood words that remains, median and least\n")
    for count, rows in kept.items():
        cells = map("{:.2f}, {:.2f}".format, np.median(rows, axis=0), np.min(rows, axis=0))
        print(f"| {count} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["selection", "large", "prior", "contrary"])
    parser.add_argument("--densities")
    options = parser.parse_args()
    deam = cache(lambda: Deam(options.data, options.densities))
    for part in options.parts:
        if part == "contrary":
            contrary(options.data)
        else:
            {"selection": selection, "large": large, "prior": prior}[part](deam())
