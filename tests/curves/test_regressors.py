import pickle

import numpy as np
import pytest
import sklearn.svm
from scipy.signal import lfilter
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import affetto
from affetto.learners.lag import fit_lagged, follow
from affetto.learners.svr import search_cost

pytestmark = pytest.mark.filterwarnings("error")


def problem(rng, rows=300, columns=6):
    X = rng.normal(size=(rows, columns)) + 2
    return X, X @ rng.normal(size=columns) + np.sin(2 * X[:, 0]) + 0.3 * rng.standard_t(3, rows)


@pytest.mark.parametrize("shape", [(300, 6), (30, 80), (1500, 2)])
@pytest.mark.parametrize(("C", "epsilon"), [(0.001, 0.1), (0.125, 0.1), (5.0, 0.0), (1.0, 50.0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_svr_reaches_the_objective_of_libsvm(shape, C, epsilon, dtype, rng):
    X, y = problem(rng, *shape)

    def objective(model):
        w = np.ravel(model.coef_)
        return w @ w / 2 + C * np.maximum(np.abs(y - X @ w - model.intercept_) - epsilon, 0).sum()

    exact = sklearn.svm.SVR(kernel="linear", C=C, epsilon=epsilon, tol=1e-5).fit(X, y)
    assert objective(affetto.SVR(C=C, epsilon=epsilon).fit(X.astype(dtype), y)) <= objective(exact) * (1 + 1e-4) + 1e-4


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernel_svr_predicts_as_libsvm(kernel, rng):
    X, y = problem(rng)
    exact = sklearn.svm.SVR(kernel=kernel, gamma=0.1, coef0=1, tol=1e-5).fit(X[:200] - 2, y[:200]).predict(X[200:] - 2)
    ours = affetto.SVR(kernel, 1.0, 0.1, gamma=0.1).fit(X[:200] - 2, y[:200])
    np.testing.assert_allclose(ours.predict(X[200:] - 2), exact, atol=0.02)
    sampled = affetto.SVR(kernel, 1.0, 0.1, gamma=0.1, n_landmarks=100).fit(X[:200] - 2, y[:200])
    assert np.std(sampled.predict(X[200:] - 2) - exact) < 0.1 * y.std()


def test_the_search_for_c_keeps_tracks_whole(rng):
    track = np.repeat(np.arange(40), 10)
    X, y = rng.normal(size=(40, 30))[track], rng.normal(size=40)[track]  # only remembering a track helps
    assert affetto.SVR(C="cv").fit(X, y, groups=track).C_ < affetto.SVR(C="cv").fit(X, y).C_
    assert affetto.KNN().fit(X, y, groups=track).n_neighbours_ > affetto.KNN().fit(X, y).n_neighbours_
    assert np.mean((search_cost(X, y, track % 4, epsilon=0.1)[1] - y) ** 2) > 0.9 * y.var()


def test_degenerate_rows():
    assert affetto.SVR().fit([[1.0, 2.0]], [3.0]).predict([[0.0, 0.0]]) == pytest.approx(3, abs=0.1)
    for kernel in ("linear", "rbf", "poly"):
        model = affetto.SVR(kernel, epsilon=0).fit(np.ones((9, 2)), np.arange(9.0))
        assert model.predict(np.ones((1, 2))) == pytest.approx(4, abs=1e-3)


def test_knn_predicts_as_scikit_learn(rng):
    X, y = problem(rng)
    expected = KNeighborsRegressor(7).fit(X[:200], y[:200]).predict(X[200:])
    np.testing.assert_allclose(affetto.KNN(7).fit(X[:200], y[:200]).predict(X[200:]), expected)
    np.testing.assert_allclose(affetto.KNN(999).fit(X, y).predict(X[:2]), y.mean())


@pytest.mark.parametrize(("name", "grid"), [("SVR", {"svr__C": [1e-4, 1.0]}), ("KNN", {"knn__n_neighbours": [150, 3]})])
def test_pipelines_grid_search_and_pickle(name, grid, rng):
    X, y = problem(rng)
    search = GridSearchCV(make_pipeline(StandardScaler(), getattr(affetto, name)()), grid, cv=3).fit(X, y)
    assert search.best_index_ == 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"C": 0}, "C must"), ({"epsilon": -1}, "epsilon"), ({"kernel": "cubic"}, "cubic"), ({"gamma": -1}, "gamma")],
)
def test_bad_options_are_refused(options, message, rng):
    with pytest.raises(ValueError, match=message):
        affetto.SVR(**options).fit(*problem(rng))


@pytest.mark.parametrize("time_constant", [0.0, 2.0, 16.0])
def test_follow_is_a_low_pass_that_starts_each_track_at_its_first_value(time_constant, rng):
    tracks = [rng.normal(size=(n, 2)) for n in (1, 900, 3)]
    a = np.exp(-1 / time_constant) if time_constant else 0.0
    expected = [lfilter([1 - a], [1, -a], x, axis=0, zi=a * x[:1])[0] for x in tracks]
    position = np.concatenate([np.arange(len(x)) for x in tracks])
    np.testing.assert_allclose(follow(np.vstack(tracks), position, time_constant), np.vstack(expected), atol=1e-12)


def test_lags_are_recovered_from_excerpts_with_unknown_levels_and_pasts(rng):
    weights, a = np.array([[1.0, 0.0], [-0.5, 0.0], [0.0, 2.0]]), np.exp(-1 / 8)
    features, targets = [], []
    for _ in range(80):
        X = rng.normal(size=(110, 3)) + rng.normal(size=3)
        late, prompt = (X @ weights).T
        y = np.column_stack([np.roll(lfilter([1 - a], [1, -a], late), 2), prompt])
        features.append(X[40:])
        targets.append(y[60:] + 3 * rng.normal(size=2) + rng.normal(0, 0.02, (50, 2)))
    fitted = fit_lagged(features, [np.arange(20, 70)] * 80, targets, np.arange(80) % 4, widths=[2, 3])
    assert [(each.time_constant, each.delay) for each in fitted] == [(8, 2), (0, 0)]
    np.testing.assert_allclose(np.transpose([each.weights for each in fitted]), weights, atol=0.25)
