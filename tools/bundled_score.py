"""How the bundled score model is fitted: `train` on six corpora, with standard errors for a crowd's mean rating."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import affetto
from affetto.models.scores.adjustment import scores_and_rows
from affetto.models.scores.model import ScoreModel
from affetto.models.views.recipe import MOOD

from . import corpora

LANDMARKS = 5000
"""More than there are windows. Keeping 2048 of them costs about 0.01 of valence's correlation."""

CROWD_ERRORS = {"valence": 0.23, "arousal": 0.195}
"""The held-out root mean squared error against DEAM's ratings, from `benchmarks.accuracy.scores`. `train` gives
standard errors for the first source, whose labels are only signs, and so lie further from any score."""

VARIANCE_RANK = 48
"""Enough to tell unusual sound from usual, once the mean variance is set. More would slow loading and scoring."""

CREDIT = (
    "Trained on DEAM (Aljanaki, Yang and Soleymani 2017), Emotify (Aljanaki, Wiering and Veltkamp 2016), EMOPIA "
    "(Hung et al. 2021, CC BY-NC-SA 4.0), film music (Eerola and Vuoskoski 2011), and two sets of Panda et al. "
    "(2013, 2020). For non-commercial use; the model card has each corpus's terms."
)


def fit_bundled(data: Path, work: Path) -> ScoreModel:
    """The bundled model of the corpora under `data`. `work` keeps rendered audio and densities for the next run."""
    sources = list(corpora.sources(data, work).values())
    model = affetto.train(sources, representation=MOOD, landmarks=LANDMARKS, densities=work / "densities")
    assert isinstance(model, ScoreModel)
    heads = {}
    for name, head in model.heads.items():
        _, rows = scores_and_rows(model, head.weights, model.landmarks.as_tracks())
        factor = np.ascontiguousarray(head.variance_factor[:, -VARIANCE_RANK:])
        heads[name] = replace(head, variance_factor=factor).calibrated(rows, CROWD_ERRORS[name] ** 2)
    return replace(model, heads=heads, about={"credit": CREDIT, **model.about})
