"""How well the accounts of `explain` hold on real music that neither they nor the model were fitted to.

python -m benchmarks.accuracy.explain DATA
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter, resample_poly

import affetto
from affetto._runtime.threads import parallel_map
from affetto.audio.decode import RATE
from affetto.explanations.measuring import hear, kept_streams
from affetto.explanations.properties import FORMULAS, formulas_for
from affetto.explanations.reference import own_windows
from affetto.models.views.front_end import TrackDensities

CHANGES = {
    "treble raised": lambda y: lfilter([1, -0.6], 1, y),
    "played a quarter faster": lambda y: resample_poly(y, 4, 5),
    "noise added": lambda y: (
        y + 0.02 * y.std() * lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=len(y)))
    ),
}


def accounted(model, files):
    """Each dimension's stated coverage, and its scores of the `files` beside what their accounts give."""
    work = partial(hear, model.front_end, formulas_for(kept_streams(model.front_end)))
    tracks, properties = zip(*parallel_map(work, files), strict=True)
    scores, found = model.columns(TrackDensities.join(tracks)), {}
    for name, reference in own_windows(model).items():
        account = reference.account()
        parts = map(partial(reference.track_account, account), properties, scores[name])
        found[name] = account.coverage, scores[name], scores[name] - [part.unexplained for part in parts]
    return found


def show(title, found):
    for name, (stated, scores, given) in found.items():
        reached = 1 - np.mean((scores - given) ** 2) / scores.var()
        print(f"{title}, {len(scores)} tracks, {name}: stated {stated:.2f}, reached {reached:.2f}", flush=True)


def bundled(data):
    """The model was trained on seconds 30 to 40 of these clips, so their first 20 s are heard."""
    model, clips = affetto.load_model(), [affetto.load(path)[: 20 * RATE] for path in (data / "deam/clips").iterdir()]
    with tempfile.TemporaryDirectory() as folder:

        def after(change):
            files = [Path(folder, f"{number}.wav") for number in range(len(clips))]
            for file, clip in zip(files, clips, strict=True):
                soundfile.write(file, change(clip), RATE, "FLOAT")
            return accounted(model, files)

        show("bundled", before := after(np.asarray))
        for title, change in CHANGES.items():
            for name, (_, scores, given) in after(change).items():
                real, told = scores - before[name][1], given - before[name][2]
                print(f"  {title}, {name}: moves by {real.mean():+.3f}, and the account by {told.mean():+.3f}")


def trained(data):
    """Trained on one of DEAM's folds, and heard on other artists and on another corpus."""
    ratings, folds = affetto.read_labels(data / "deam/ratings.csv"), (data / "deam/folds.csv").read_text().split()
    fold_of = dict(line.split(",") for line in folds)
    fold = np.unique([fold_of[track] for track in ratings.tracks], return_inverse=True)[1]
    model = affetto.train(data / "deam/excerpts", ratings.keep(fold == 0))
    others = [data / f"deam/excerpts/{track}.ogg" for track in ratings.keep(fold == 1).tracks]
    show("combined on one fold of DEAM, heard on another", accounted(model, others))
    show("the same on Emotify", accounted(model, sorted((data / "emotify/excerpts").iterdir())))


def deviations(data):
    """Each formula's standard deviation over five corpora, for `properties.py`."""
    formulas = {f"{each.property} by {', '.join(each.streams)}": each for each in FORMULAS}
    work = partial(hear, affetto.load_model().front_end, formulas)
    tracks = [values for _, values in parallel_map(work, sorted(data.glob("*/excerpts/*"))[::8])]
    for name, formula in formulas.items():
        print(
            f"{name}: {formula.deviation * np.std([track[name] for track in tracks]):.2g}, set to {formula.deviation}"
        )


if __name__ == "__main__":
    for part in sys.argv[2:] or ("bundled", "trained", "deviations"):
        globals()[part](Path(sys.argv[1]))
