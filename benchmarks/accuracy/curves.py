"""Curves on DEAM's 113 whole clips, with other artists' clips and excerpts to train on.

python -m benchmarks.accuracy.curves DATA [PRESET]...   by default, the paper's runs and the default
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from tools.bundled_curves import DIMENSIONS, read_sliders

from affetto.datasets.groups import read_groups
from affetto.evaluation.curves.api import expand_presets, held_out_curves, measure_curves
from affetto.models.curves.presets import PRESETS
from affetto.reports.curves import difference


def load(deam, inputs):
    """The clips and then the other tracks' excerpts; each one's fold; the number of clips."""
    examples, clips = read_sliders(deam, inputs)
    return examples, read_groups(deam / "folds.csv", [example.path for example in examples]), clips


def measure(examples, predicted, fold, part):
    return measure_curves(examples[part], DIMENSIONS, {name: p[part] for name, p in predicted.items()}, fold[part])


def report(examples, predicted, fold, clips):
    # The controls learn from whole clips only: on the excerpts, the ramp would take the wrong sign for valence.
    controls = held_out_curves(examples[:clips], DIMENSIONS, [], fold[:clips])
    on_clips = measure(examples, predicted | controls, fold, slice(clips))
    print(f"WHOLE CLIPS\n{on_clips}\n\nEXCERPTS\n{measure(examples, predicted, fold, slice(clips, None))}\n")
    if "default" not in predicted:
        return
    others = [name for name in predicted if name != "default"]
    for other in others:
        differences = (
            f"{dimension} {metric} " + difference(vars(on_clips.estimate("default", dimension, metric, against=other)))
            for dimension in DIMENSIONS
            for metric in ("correlation", "rmse")
        )
        print(f"default minus {other}: {'; '.join(differences)}")

    # If the model knew the position in a clip, its curves would share a shape, and would be worse without it.
    curves = predicted["default"][:clips]
    shared = np.mean([curve - curve.mean(axis=0) for curve in curves if len(curve) == 60], axis=0)
    without = measure(examples, {"default": [c - shared[: len(c)] for c in curves]}, fold, slice(clips))
    for dimension in DIMENSIONS:
        print(f"{dimension} without the clips' mean curve: {without.estimate('default', dimension, 'correlation')}")

    ours, theirs = (
        np.array([t.mean(axis=0) for t in ts]) for ts in (predicted["default"], [e.values for e in examples])
    )
    print(
        "valence with arousal, between tracks: {:.2f} predicted, {:.2f} labelled".format(
            *(np.corrcoef(m.T)[0, 1] for m in (ours, theirs))
        )
    )
    for signs in product((1, -1), repeat=2):
        inside = (theirs * signs > 0.1).all(axis=1)
        right = (ours[inside] * signs > 0).mean(axis=0).round(2)
        print(f"labels beyond 0.1 with signs {signs}: {inside.sum()} tracks, signs right {right}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("presets", nargs="*", default=["default", "runs", "svr", "knn"])
    options = parser.parse_args()
    names = expand_presets(options.presets)
    examples, fold, clips = load(options.data / "deam", [each for name in names for each in PRESETS[name].inputs])
    report(examples, held_out_curves(examples, DIMENSIONS, names, fold), fold, clips)


if __name__ == "__main__":
    main()
