"""With each winner chosen by a coin, how often the interval misses 0.5 and significance is claimed.

python -m benchmarks.accuracy.shuffled DATA
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from affetto._types import no_progress
from affetto.datasets.join import join
from affetto.datasets.labels import read_labels
from affetto.evaluation.run import Experiment
from affetto.evaluation.settings import PROTOCOLS, EvaluationSettings
from affetto.models.views.corpus import Corpus
from affetto.models.views.kernel_set import LandmarkKernels
from affetto.models.views.recipe import KernelRecipe

SETS = [
    ("sonancia/sounds", "sonancia/Arousal_Preferences.csv", ["dar:10", "gaussian-diag"], 200),
    ("deam/excerpts", "deam/comparisons.csv", ["dar:10"], 10),
]


def main(data):
    for audio, table, specs, shuffles in SETS:
        joined = join(read_labels(data / table), data / audio)
        corpus = Corpus(joined.paths, specs)
        labels = joined.labels.keep(corpus.kept).of(joined.labels.dimensions[0])
        kernels = {spec: LandmarkKernels(corpus.tracks, KernelRecipe.of(spec), folds=5) for spec in specs}
        models = {spec: partial(kernels.get, spec) for spec in specs}
        for protocol in PROTOCOLS:
            studies = []
            for seed in range(shuffles):
                swap = np.random.default_rng([1, seed]).random((len(labels.pairs), 1)) < 0.5
                shuffled = replace(labels, pairs=np.where(swap, labels.pairs[:, ::-1], labels.pairs))
                settings = EvaluationSettings(protocol, seed=seed)
                studies.append(Experiment(shuffled, None, settings).run(models, no_progress).study())
            rows = [study[specs[0]] for study in studies]
            print(
                f"{audio}, {protocol}, {shuffles} shuffles: mean error {np.mean([row.error for row in rows]):.3f},",
                f"intervals without 0.5: {sum(not row.interval[0] <= 0.5 <= row.interval[1] for row in rows)},",
                f"claims against the baseline: {sum(min(r.p_baseline for r in s.models) < 0.05 for s in studies)},",
                f"between the models: {sum(c.p < 0.05 for s in studies for c in s.contrasts)}",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
