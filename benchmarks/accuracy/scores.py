"""Accuracy of the bundled score model's recipe, and of the combined model on DEAM.

python -m benchmarks.accuracy.scores DATA WORK [folds] [left_out] [renditions] [deam]

WORK keeps the rendered audio and the densities for the next run.
"""

import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from tools import corpora

import affetto
from affetto.datasets.join import join, read_groups
from affetto.datasets.sources import join_sources
from affetto.learners.folds import assign_folds
from affetto.models.moods import mood_words
from affetto.models.scores.fitting import fit_score_model, source_labels
from affetto.models.scores.learning import learn
from affetto.models.views.corpus import Corpus
from affetto.models.views.kernel_set import LandmarkKernels
from affetto.models.views.recipe import COMBINED, MOOD, KernelRecipe

DIMENSIONS = "valence", "arousal"


class Study:
    """The bundled model's corpora, described as `train` describes them. No label has a part in that."""

    def __init__(self, data, work):
        sources = corpora.sources(data, work)
        labels = [source.read() for source in sources.values()]
        self.joined = joined = join_sources(list(sources.values()), labels, sys.exit)
        self.corpus = Corpus(joined.paths, [MOOD], joined.excerpts, store=work / "densities", copies=joined.copies)
        assert len(self.corpus.kept) == len(joined.paths)
        tracks = self.corpus.tracks
        self.kernels = LandmarkKernels(tracks, KernelRecipe.of(MOOD), int(tracks.counts.sum()), folds=5)
        self.labels = {name: source_labels(joined.labels, name, joined.groups) for name in DIMENSIONS}
        self.members = dict(zip(sources, joined.labels.members, strict=True))
        self.ratings, self.folds = np.empty((len(tracks), 2)), np.empty(len(tracks), int)
        for members, labels in zip(joined.labels.members, joined.labels.labels, strict=True):
            self.ratings[members] = labels.values
            self.folds[members] = assign_folds(joined.groups[members], 5, np.random.default_rng(0))
        deam = self.members["deam"]
        self.folds[deam] = read_groups(data / "deam" / "folds.csv", [joined.paths[i] for i in deam])

    def held_out(self, parts):
        """Each track's (N, 2) scores from the shared function, as fitted and tuned without the track's part."""
        scores = np.empty(self.ratings.shape)
        for part in np.unique(parts):
            seen = parts != part
            labels = {
                name: replace(own, ratings=own.ratings.take(seen[own.ratings.track]))
                for name, own in self.labels.items()
            }
            for name, learned in learn(self.kernels.trained_on(seen), labels):
                features, fit = learned.tuned
                scores[~seen, DIMENSIONS.index(name)] = (features[~seen] - fit.centre) @ fit.weights + fit.intercept
        return scores

    def report(self, title, scores):
        print(f"{title}: Pearson's r for valence / arousal")
        for name, members in self.members.items():
            r = np.corrcoef(scores[members].T, self.ratings[members].T).diagonal(2)
            print(f"  {name:12} {len(members):5} {r[0]:.3f} / {r[1]:.3f}", flush=True)


study = cache(Study)


def folds(data, work):
    known = study(data, work)
    scores = known.held_out(known.folds)
    known.report("Five folds by artist or song", scores)

    found, signs = scores[known.members["quadrants"]], np.sign(known.ratings[known.members["quadrants"]])
    print(f"quadrants: {np.mean((np.sign(found) == signs).all(axis=1)):.1%} in the right one")
    print(f"  the scores correlate at {np.corrcoef(found.T)[0, 1]:.2f}, and their means are", found.mean(0).round(2))
    print("  their middle 90% runs", *np.quantile(found, [0.05, 0.95], axis=0).T.round(2))
    for quadrant in np.unique(signs, axis=0):
        inside = found[(signs == quadrant).all(axis=1)]
        words, counts = np.unique(mood_words(*inside.T), return_counts=True)
        print(" ", quadrant, f"{len(inside)} tracks, {np.mean((np.sign(inside) == quadrant).all(axis=1)):.0%} right:")
        print("    ", ", ".join(f"{word} {count}" for word, count in zip(words, counts, strict=True)))

    deam = known.members["deam"]
    errors = scores[deam] - known.ratings[deam]
    print("deam: root mean squared error", np.sqrt((errors**2).mean(axis=0)).round(3), "mean", errors.mean(0).round(3))
    print("  R²", (1 - (errors**2).mean(axis=0) / known.ratings[deam].var(axis=0)).round(2))
    # The bundled model has heard these tracks, so the errors are measured against its standard errors for new ones.
    new = affetto.load_model().score(data / "deam" / "clips")
    spread = np.array([new[f"{name}_se"].mean() for name in DIMENSIONS])
    for width in 1, 1.96:
        print(f"  within {width} times", spread.round(3), (abs(errors) < width * spread).mean(axis=0).round(3))


def left_out(data, work):
    known = study(data, work)
    parts = np.empty(len(known.ratings), int)
    for number, members in enumerate(known.members.values()):
        parts[members] = number
    known.report("Each corpus left out", known.held_out(parts))


def pair_error(scores, ratings, folds):
    """Over all pairs of one fold's tracks with different ratings; a tied score is an error."""
    higher = (ratings[:, None] > ratings) & (folds[:, None] == folds)
    return np.mean((scores[:, None] <= scores)[higher])


def deam(data, work):
    rated, compared = (
        join(affetto.read_labels(data / "deam" / name), data / "deam" / "excerpts")
        for name in ("ratings.csv", "comparisons.csv")
    )
    corpus, ratings = Corpus(rated.paths, [COMBINED], store=work / "densities"), rated.labels.values
    fold, artists = (read_groups(data / "deam" / name, rated.paths) for name in ("folds.csv", "artists.csv"))
    place = {path: number for number, path in enumerate(compared.paths)}
    print("The combined model on DEAM alone, for unseen artists:", *rated.labels.dimensions)
    for labels in rated.labels, compared.labels.keep([place[path] for path in rated.paths]):
        scores = np.empty(ratings.shape)
        for train, test in ((np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold)):
            known = corpus.tracks.take(train), labels.keep(train), KernelRecipe.of(COMBINED)
            model = fit_score_model(corpus.front_end, *known, groups=artists[train])
            columns = [model.dimensions.index(name) for name in rated.labels.dimensions]
            scores[test] = model.predict(corpus.tracks.take(test))[0][:, columns]
        errors = [f"{pair_error(s, r, fold):.3f}" for s, r in zip(scores.T, ratings.T, strict=True)]
        print(f"  from {type(labels).__name__.lower()}: pair error", *errors, flush=True)
        if labels is rated.labels:
            print("    R²", (1 - ((scores - ratings) ** 2).mean(axis=0) / ratings.var(axis=0)).round(2))


def renditions(data, work):
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from renditions import renditions as write_renditions

    model, deam = affetto.load_model(), data / "deam"

    def score(path):
        table = model.score(path)
        return np.array([table[name][0] for name in DIMENSIONS])

    originals = sorted((deam / "originals").glob("*.mp3"))
    excerpts = [*sorted((deam / "excerpts").iterdir())[::96], *sorted((data / "emotify" / "excerpts").iterdir())[::14]]
    for title, sources in ("45 s originals", originals), ("10 s excerpts", excerpts):
        changes = {}
        for source in sources:
            with tempfile.TemporaryDirectory() as folder:
                paths = write_renditions(source, Path(folder))
                if source in originals:
                    paths["Ogg Vorbis, 55 kbit/s, 22,050 Hz mono"] = deam / "clips" / f"{source.stem}.ogg"
                reference = score(source)
                for name, path in paths.items():
                    changes.setdefault(name, []).append(abs(score(path) - reference))
        print(f"{len(sources)} {title}: largest change of valence and arousal")
        for name, values in changes.items():
            print(f"  {name}:", np.max(values, axis=0).round(3), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (folds, left_out, renditions, deam)}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= parts.keys():
        sys.exit(__doc__)
    for chosen in sys.argv[3:] or parts:
        parts[chosen](Path(sys.argv[1]), Path(sys.argv[2]))
