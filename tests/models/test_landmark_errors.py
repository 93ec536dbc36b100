import numpy as np

from affetto.datasets.kinds import Ratings
from affetto.models.scores.fitting import fit_score_model
from affetto.models.views.front_end import FrontEnd, TrackDensities
from affetto.models.views.recipe import KernelRecipe


def test_standard_errors_match_the_error_with_few_landmarks(rng):
    points = rng.normal(size=(900, 1, 6))
    values = np.sin(points).sum(axis=2) + 0.3 * rng.normal(size=(900, 1))
    plan, frames = KernelRecipe.of("key/mean,tempo/mean"), [{"key": [p], "tempo": [p[:, :2]]} for p in points]
    front_end = FrontEnd(tuple(plan.views)).fitted(frames)
    tracks = TrackDensities.join([front_end.describe(track) for track in frames])
    labels = Ratings([str(track) for track in range(400)], ["score"], values[:400])
    model = fit_score_model(front_end, tracks.take(np.arange(400)), labels, plan, n_landmarks=100)
    scores, errors = model.predict(tracks.take(np.arange(400, 900)))
    assert 0.85 < np.std((scores - values[400:]) / errors) < 1.15
