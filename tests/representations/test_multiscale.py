"""The multiscale kernel, against a slow count of its histograms and the general kernel between histograms."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline

import affetto
from affetto.kernels.nystrom import draw_landmarks

UCR = Path(__file__).parents[3] / "shared/data/ucr"


def walks(count=12, channels=1, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((rng.integers(40, 90), channels)).cumsum(axis=0) for _ in range(count)]


def taken(values, columns, dilation):
    """The columns of a bank, with every second one late."""
    late = np.arange(len(values))[:, None] - np.arange(len(columns)) % 2 * dilation
    return values[late.clip(0), columns]


def slow_filters(standard, dilation, differenced, columns, mix, taps):
    """(2, T, 16): the outputs of one bank's filters."""
    values = np.diff(standard, axis=0, prepend=standard[:1]) if differenced else standard
    series = taken(values, columns, dilation) @ mix
    frames = np.pad(series, [(4 * dilation,) * 2, (0, 0)])[np.arange(len(series))[:, None] + dilation * np.arange(9)]
    return np.einsum("tkq,fkq->ftq", frames, taps)


def slow_histograms(banks, track):
    """(stretches, 4, 16), in double precision and one bank at a time."""
    time, present, result = np.arange(len(track)), ~np.isnan(track), []
    bridged = np.column_stack(
        [np.interp(time, time[seen], x[seen]) for x, seen in zip(track.T, present.T, strict=True)]
    )
    standard = (bridged - banks.centre) / banks.unit
    for (dilation, stretches, differenced), columns, mix, taps, thresholds in zip(*banks[2:], strict=True):
        first, second = slow_filters(standard, dilation, differenced, columns, mix, taps) > thresholds[:, None]
        counts = ((first + 2 * second)[:, None] == np.arange(4)[:, None]) * (
            taken(present, columns, dilation) @ mix**2
        )[:, None]
        for part in np.split(counts, len(track) * np.arange(1, stretches) // stretches):
            own = np.where(part.sum(axis=(0, 1)) < 0.5, counts.sum(axis=0), part.sum(axis=0))
            result.append(own / own.sum(axis=0))
    return np.array(result)


@pytest.mark.parametrize("channels", [1, 3, 11])
@pytest.mark.parametrize("length", [1, 3, 57, 300])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_histograms_are_counts_of_patterns(channels, length, missing):
    rng = np.random.default_rng(length)
    banks = affetto.MultiscalePPK().fit(walks(channels=channels)).banks_
    track = rng.standard_normal((length, channels)).cumsum(axis=0)
    track[1:][rng.random((length - 1, channels)) < missing] = np.nan
    track[length // 4 + 1 : int(length * 2 * missing)] = np.nan  # a whole stretch
    error = abs(banks.roots([track], [0])[0] ** 2 - slow_histograms(banks, track))
    assert np.mean(error > 1e-5) < 1e-3  # rounding can move a frame over a threshold


def test_the_kernel_is_a_centred_sum_of_product_kernels():
    series = walks(5)
    kernel = affetto.MultiscalePPK("kernel").fit(series)
    shares = kernel.banks_.roots(series, range(5)).astype(float) ** 2 * kernel.scale_.astype(float) ** 2
    total = shares[0].sum()  # side by side, the weighted histograms make one large one
    joined = affetto.Histograms(shares.reshape(5, -1) / shares.sum(axis=(1, 2, 3))[:, None])
    centring = np.eye(5) - 1 / 5
    expected = centring @ np.exp(affetto.log_gram(joined, normalize=False)) @ centring * total
    np.testing.assert_allclose(kernel.transform(series), expected, atol=0.02)


@pytest.mark.parametrize("output", ["kernel", "distance", "features"])
def test_a_series_gets_one_row_however_it_is_given(output):
    series = walks(channels=2)
    fitted = affetto.MultiscalePPK(output)
    rows = fitted.fit_transform(series)
    padded = np.array([np.pad(x, [(0, 90 - len(x)), (0, 0)], constant_values=np.nan).T for x in series])
    assert type(rows) is np.ndarray
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).transform(series[3:4]), rows[3:4], atol=0.01)
    np.testing.assert_array_equal(clone(fitted).set_params(channels_first=True).fit_transform(padded), rows)


@pytest.mark.parametrize("landmarks", [1024, 5])
def test_the_three_outputs_agree(landmarks):
    training, new = walks(), walks(300, seed=1)
    fitted = {
        output: affetto.MultiscalePPK(output, n_landmarks=landmarks).fit(training)
        for output in ("kernel", "distance", "features")
    }
    features, kernel = fitted["features"].transform(training), fitted["kernel"].transform(training)
    chosen = draw_landmarks(12, landmarks)
    products = fitted["features"].transform(new) @ features[chosen].T
    np.testing.assert_allclose(products, fitted["kernel"].transform(new)[:, chosen], atol=0.02)
    values, vectors = np.linalg.eigh(kernel)
    points = vectors * np.sqrt(values.clip(0))
    distance = fitted["distance"].fit_transform(training)
    np.testing.assert_allclose(distance, cdist(points, points), atol=1e-5)
    assert not distance.diagonal().any()
    assert (distance == distance.T).all()
    assert features.shape[1] <= min(landmarks, 12) + 1


def test_the_units_of_each_channel_do_not_matter():
    series = walks(channels=2)
    expected = affetto.MultiscalePPK("distance").fit_transform(series)
    other = affetto.MultiscalePPK("distance").fit_transform([x * [1e-9, 1e7] + [1e-3, -1e12] for x in series])
    np.testing.assert_allclose(other, expected, atol=0.05)


@pytest.mark.parametrize("start", [1e-3, 1e-160])
def test_a_channel_that_starts_at_rest_does_not_drown_the_others(start):
    X = np.random.default_rng(0).standard_normal((6, 400, 2))
    X[:, :50, 0] *= start
    np.testing.assert_allclose(affetto.MultiscalePPK().fit(X).banks_.unit, X.std(axis=(0, 1)), rtol=0.1)


def test_a_drawn_threshold_is_a_filter_of_a_training_frame():
    (track,) = walks(1, channels=3)
    banks = affetto.MultiscalePPK().fit([track]).banks_
    standard = (track - banks.centre) / banks.unit
    for (dilation, _, differenced), columns, mix, taps, thresholds in zip(*banks[2:], strict=True):
        outputs = slow_filters(standard, dilation, differenced, columns, mix, taps)
        assert abs(outputs - thresholds[:, None]).min(axis=1)[:, 10:].max() < 1e-4


def test_the_masks_of_separate_channels_count():
    X = np.ma.masked_greater(np.random.default_rng(0).standard_normal((4, 2, 30)), 1)
    kernel = affetto.MultiscalePPK(channels_first=True)
    np.testing.assert_array_equal(kernel.fit_transform(list(map(list, X))), kernel.fit_transform(X.filled(np.nan)))


def test_what_is_no_series_is_explained():
    with pytest.raises(ValueError, match="not Autoregressions; to compare densities, use PPK"):
        affetto.MultiscalePPK().fit(affetto.DAR().fit_transform(walks()))
    with pytest.raises(ValueError, match='track 0: its column "time" must hold real numbers'):
        affetto.MultiscalePPK().fit([pd.DataFrame({"x": np.arange(9.0), "time": pd.date_range("2020", periods=9)})])
    with pytest.raises(ValueError, match='the data frame: its column "label" must hold real numbers'):
        affetto.MultiscalePPK().fit(pd.DataFrame(np.eye(4, 9)).assign(label="a"))


@pytest.mark.parametrize("series", [np.zeros((3, 20)), np.ones((1, 1)), [np.arange(5.0)], [[1.0], [2.0, 1e140]]])
@pytest.mark.parametrize("output", ["kernel", "distance", "features"])
def test_degenerate_series_give_finite_numbers(series, output):
    fitted = affetto.MultiscalePPK(output)
    assert np.isfinite(fitted.fit_transform(series)).all()
    assert np.isfinite(fitted.transform([np.arange(30.0)])).all()


@pytest.mark.parametrize(("value", "cause"), [(np.inf, "infinity"), (np.nan, "only 0 of the")])
def test_a_faulty_series_is_named(value, cause):
    series = walks(300, channels=2)
    series[290][:, 1] = value
    with pytest.raises(ValueError, match=f"track 290: .*{cause}"):
        affetto.MultiscalePPK().fit(series[:5]).transform(series)
    with pytest.raises(ValueError, match=f"track 290: .*{cause}"):
        affetto.MultiscalePPK().fit(series)


@pytest.mark.parametrize("difference", ["order", "level", "size", "correlation", "lead"])
def test_it_sees_how_classes_differ(difference):
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    X = rng.standard_normal((160, 100, 3))
    X[:, 10:30, 0] += 2
    if difference == "lead":
        X[:, :, 2] = np.roll(X[:, :, 1], 2, axis=1)
    changed = X[y == 1]
    X[y == 1] = {
        "order": changed[:, ::-1],
        "level": changed + 1,
        "lead": changed[:, :, [0, 2, 1]],
        "size": changed * 1.6,
        "correlation": changed @ [[1, 0, 0], [0, 1, 0.8], [0, 0, 0.6]],
    }[difference]
    classifier = make_pipeline(affetto.MultiscalePPK(), RidgeClassifierCV()).fit(X[:80], y[:80])
    assert classifier.score(X[80:], y[80:]) > 0.9


@pytest.mark.skipif(not UCR.is_dir(), reason="needs the UCR sets in ../shared/data")
@pytest.mark.parametrize("missing", [0, 0.1])
def test_it_classifies_real_shapes(missing):
    rng, scores = np.random.default_rng(0), []
    for name in "ArrowHead", "FaceFour", "ToeSegmentation1", "UMD":
        data = np.load(UCR / f"{name}.npz")
        train, test = (np.where(rng.random(x.shape) < missing, np.nan, x) for x in (data["X_train"], data["X_test"]))
        classifier = make_pipeline(affetto.MultiscalePPK(), RidgeClassifierCV()).fit(train, data["y_train"])
        scores.append(classifier.score(test, data["y_test"]))
    assert np.mean(scores) > 0.93  # MiniRocket gets 0.95, and one density for each series 0.65
