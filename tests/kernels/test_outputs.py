"""The plain outputs of the kernel transformers, in scikit-learn's pipelines."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import affetto

KERNELS = {
    "ppk": lambda output: [affetto.DAR(2), affetto.PPK(output=output)],
    "ppk with landmarks": lambda output: [affetto.DAR(2), affetto.PPK(output=output, n_landmarks=30)],
    "multiscale": lambda output: [affetto.MultiscalePPK(output)],
}
every_kernel = pytest.mark.parametrize("steps", KERNELS.values(), ids=KERNELS)


def two_classes(count=60, seed=0):
    noise, y = np.random.default_rng(seed).standard_normal((count, 101)), np.arange(count) % 2
    return noise[:, 1:] + np.where(y, 0.6, -0.6)[:, None] * noise[:, :-1], y


@pytest.fixture(scope="module")
def tracks():
    return affetto.DAR(2).fit_transform(two_classes(300)[0])


@every_kernel
@pytest.mark.parametrize(
    ("output", "learner"),
    [
        ("kernel", SVC(kernel="precomputed")),
        ("distance", KNeighborsClassifier(metric="precomputed")),
        ("features", LogisticRegression()),
    ],
)
def test_each_output_suits_its_learners(steps, output, learner):
    assert cross_val_score(make_pipeline(*steps(output), learner), *two_classes(), cv=3).mean() > 0.95


@pytest.mark.parametrize("landmarks", [None, 20])
@pytest.mark.parametrize("shaping", ["sqrt", None])
def test_the_kernel_is_what_the_learners_get(tracks, landmarks, shaping):
    def both(output):
        kernel = affetto.PPK(shaping=shaping, output=output, n_landmarks=landmarks)
        return kernel.fit_transform(tracks[:40]), kernel.transform(tracks[40:])

    training, new = both(None)
    if landmarks:
        training, new = training.features @ training.features.T, new.features @ training.features.T
    for found, expected in zip(both("kernel"), (training, new), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3 if landmarks else 0)
    if not landmarks:
        first, second = both("features")
        np.testing.assert_allclose(first @ first.T, training, atol=1e-3)
        np.testing.assert_allclose(second @ first.T, new, atol=0.01)


@pytest.mark.parametrize("landmarks", [None, 20])
@pytest.mark.parametrize("shaping", ["sqrt", None])
def test_distances_follow_the_exact_kernel(tracks, landmarks, shaping):
    kernel = affetto.PPK(shaping=shaping, output="distance", n_landmarks=landmarks)
    own, new = kernel.fit_transform(tracks[:40]), kernel.transform(tracks[40:])
    shaped = np.exp(-np.sqrt(-affetto.log_gram(tracks[40:], tracks[:40]) / kernel.scale_))
    np.testing.assert_allclose(new, np.sqrt(2 - 2 * shaped), atol=1e-9)
    assert own.shape == (40, 40)
    assert (own == own.T).all()
    assert not own.diagonal().any()


@pytest.mark.parametrize(("output", "columns"), [("kernel", 300), ("distance", 300), ("features", 51)])
def test_the_type_does_not_change_with_the_size(tracks, output, columns, monkeypatch):
    monkeypatch.setattr("affetto.kernels.estimator.DENSE_LIMIT", 100)
    monkeypatch.setattr("affetto.kernels.estimator.LANDMARKS", 50)
    result = affetto.PPK(output=output).fit_transform(tracks)
    assert (type(result), result.shape) == (np.ndarray, (300, columns))


@every_kernel
@pytest.mark.parametrize("planted", [0, 5], ids=["new", "among the training series"])
def test_an_isolation_forest_finds_gross_outliers(steps, planted):
    X = np.random.default_rng(0).standard_normal((310, 100))
    X[150 - planted : 160] *= np.geomspace(20, 1000, 10 + planted)[:, None]
    detector = make_pipeline(*steps("features"), IsolationForest(random_state=0)).fit(X[:150])
    assert roc_auc_score(np.arange(160) < 10, -detector.score_samples(X[150:])) > 0.95


@every_kernel
def test_features_can_be_a_data_frame(steps):
    X = two_classes(20)[0]
    pipeline = make_pipeline(*steps("features"))
    expected = pipeline.fit_transform(X)
    frame = pipeline.set_output(transform="pandas").fit_transform(X)
    assert isinstance(pipeline.transform(X[:3]), pd.DataFrame)
    assert list(frame.columns) == list(pipeline[-1].get_feature_names_out())
    np.testing.assert_array_equal(frame, expected)


def test_a_global_wish_for_data_frames_leaves_a_low_rank_kernel_alone(tracks):
    with sklearn.config_context(transform_output="pandas"):
        assert isinstance(affetto.PPK(n_landmarks=5).fit_transform(tracks), affetto.LowRank)


@every_kernel
@pytest.mark.parametrize("output", ["distances", ""])
def test_an_unknown_output_is_refused(steps, output):
    with pytest.raises(ValueError, match='"kernel", "distance" or "features"'):
        make_pipeline(*steps(output)).fit(two_classes(10)[0])


@every_kernel
def test_another_output_needs_another_fit(steps):
    X = two_classes(10)[0]
    pipeline = make_pipeline(*steps("features")).fit(X)
    pipeline[-1].set_params(output="kernel")
    with pytest.raises(ValueError, match="fitted with output='features'; fit it again"):
        pipeline.transform(X)
    assert pipeline.fit(X).transform(X).shape == (10, 10)


@pytest.mark.parametrize("change", [{"q": 1}, {"steps": 3}, {"shaping": None}])
def test_another_kernel_needs_another_fit(tracks, change):
    with pytest.raises(ValueError, match="fit it again"):
        affetto.PPK().fit(tracks[:9]).set_params(**change).transform(tracks)
