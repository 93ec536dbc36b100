"""Ties, participants and calibration on MusAV, with its five published features.

python -m benchmarks.accuracy.musav DATA
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import affetto
from affetto.datasets.labels import read_labels
from affetto.evaluation.settings import PROTOCOLS
from affetto.kernels.lowrank import LowRank


def main(data):
    labels = read_labels(data / "musav" / "comparisons.csv")
    table = {row[0]: row[1:] for row in csv.reader((data / "musav" / "features.csv").read_text().splitlines())}
    X = np.array([table[track] for track in labels.tracks], float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    distance = cdist(X, X)
    models = {"linear": LowRank(X), "exponential": np.exp(-distance / np.median(distance))}
    # With whole triplets in a fold, every comparison is tested.
    graph = coo_array((labels.weight, tuple(labels.pairs.T)), distance.shape)
    triplets = connected_components(graph, directed=False)[1]
    for protocol in PROTOCOLS:
        result = affetto.evaluate(models, labels, groups=triplets, protocol=protocol)
        print(result, end="\n\n")
        for study in result.studies:
            for row in study.models:
                for kind, fit in row.calibration.items():
                    print(f"{study.dimension}, {row.model}, {kind}: log loss {fit.log_loss:.3f}, gap {fit.gap:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
