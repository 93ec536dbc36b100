"""How often each mood word is right about the signs of valence and arousal, for artists that the model has not heard.

python -m benchmarks.accuracy.mood_words DATA WORK

The borders were chosen with the labels of the first three of the five folds, so the last two are the test. The share
of the quadrants that `sad` covers needs no labels, and was set on all five. WORK keeps the rendered audio, the
densities and the held-out scores for the next run.
"""

import sys
from pathlib import Path

import numpy as np

from affetto.models.moods import NEUTRAL, WORDS, mood_words

from .scores import Study

SIGNS = {  # of valence and arousal, as each word claims them; 0 is no claim
    "happy": (1, 0),
    "excited": (1, 1),
    "energetic": (0, 1),
    "angry": (-1, 1),
    "gloomy": (-1, 0),
    "sad": (-1, -1),
    "quiet": (0, -1),
    "calm": (1, -1),
    "content": (1, 0),
    NEUTRAL: (0, 0),
}
RATED = "quadrants", "deam", "emopia", "emotify"
"""The film music's labels have no neutral point, and no listener placed the words of `moods` on the plane."""


def held_out(data, work):
    """Each track's held-out scores, its labels, its corpus, and whether it had a part in choosing the borders."""
    kept = work / "held-out.npz"
    if not kept.exists():
        study = Study(data, work)
        corpus, choosing = np.empty(len(study.folds), "U16"), np.empty(len(study.folds), bool)
        for name, members in study.members.items():
            folds = study.folds[members]
            corpus[members], choosing[members] = name, folds <= np.unique(folds)[2]
        np.savez(kept, study.held_out(study.folds), study.ratings, corpus, choosing)
    return np.load(kept).values()


def report(title, scores, ratings):
    print(f"{title}, {len(scores)} tracks: word, tracks, share, right about valence and arousal")
    words = mood_words(*scores.T)
    for word in (*WORDS, NEUTRAL):
        chosen = words == word
        right = [
            f"{np.mean(np.sign(labels) == sign):5.0%}" if sign and chosen.any() else "    -"
            for labels, sign in zip(ratings[chosen].T, SIGNS[word], strict=True)
        ]
        print(f"  {word:10} {chosen.sum():4} {chosen.mean():6.1%}", *right)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    scores, ratings, corpus, choosing = held_out(Path(sys.argv[1]), Path(sys.argv[2]))
    for corpora in RATED, ["quadrants"], ["deam"]:
        inside = np.isin(corpus, corpora)
        for folds, rows in ("test folds", inside & ~choosing), ("all folds", inside):
            report(f"{', '.join(corpora)}; {folds}", scores[rows], ratings[rows])
