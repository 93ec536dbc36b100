"""Pair error of the models that `affetto train` makes from DEAM's comparisons, on artists they have not heard.

python -m benchmarks.accuracy.trained DATA [SPEC...]
"""

import sys
from pathlib import Path

import numpy as np

import affetto
from affetto.datasets.join import join, read_groups

from .scores import pair_error


def main(data: Path, specs: list[str]) -> None:
    audio = data / "deam/excerpts"
    rated = join(affetto.read_labels(data / "deam/ratings.csv"), audio)
    comparisons = affetto.read_labels(data / "deam/comparisons.csv")
    folds, paths = read_groups(data / "deam/folds.csv", rated.paths), np.array(rated.paths)
    for spec in specs:
        scores = np.empty_like(rated.labels.values)
        for fold in np.unique(folds):
            held_out = folds == fold
            training = comparisons.keep(np.isin(comparisons.tracks, np.array(rated.labels.tracks)[~held_out]))
            table = affetto.train(audio, training, representation=spec).score(paths[held_out])
            scores[held_out] = np.column_stack([table[name] for name in rated.labels.dimensions])
        errors = (pair_error(*columns, folds) for columns in zip(scores.T, rated.labels.values.T, strict=True))
        print(f"| `{spec}` | {' | '.join(f'{error:.3f}' for error in errors)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["mean", "dar:10", "dar:10+raw"])
