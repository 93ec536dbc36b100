"""The layouts, units and data frames that series come in, through every representation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import affetto

ESTIMATORS = [
    *(affetto.Mean(), affetto.Gaussian(), affetto.DAR(), affetto.VAR(), affetto.GMM(2), affetto.GMM(2, "diag")),
    *(affetto.VQ(16), affetto.Markov(), affetto.HMM(8, 2)),
]
pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


@pytest.fixture
def series(rng):
    return rng.normal(size=(6, 120, 3)) + 0.3 * rng.normal(size=(6, 1, 3))


def gram(estimator, X):
    return affetto.log_gram(estimator.fit_transform(X))


def test_the_units_of_the_columns_do_not_matter(estimator, series):
    standard = series / series.std(axis=(0, 1))
    assert_allclose(gram(estimator, series * [1e-3, 1, 2e3]), gram(estimator, standard), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("flat", [np.s_[:0], np.s_[:, :50], np.s_[:, :110], np.s_[:4], np.s_[..., 1]], ids=str)
def test_a_unit_that_all_columns_share_does_not_matter_wherever_series_are_flat(estimator, series, flat):
    series[flat] = 0
    kernels = [affetto.PPK().fit_transform(estimator.fit_transform(series * 2.0**power)) for power in (0, -20, 30)]
    assert_allclose(kernels[1:], [kernels[0]] * 2, atol=1e-5)


@pytest.mark.parametrize("constant", [0, 3])
def test_a_column_that_was_constant_in_training_is_heard_in_any_unit(series, constant):
    known = series.copy()
    known[..., 1] = constant
    grams = [affetto.log_gram(affetto.DAR(2).fit(known * unit).transform(series * unit)) for unit in (1, 1e-6)]
    assert_allclose(*grams, atol=1e-9)


def test_a_column_that_varies_in_few_of_many_tracks_gets_its_own_size(rng):
    tracks = rng.normal(size=(4, 60_000, 2)) * [1, 1e-6]
    tracks[::2, :, 1] = 0
    assert_allclose(affetto.Mean().fit(tracks).length_scale_, tracks.std(axis=(0, 1)))


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize(
    "estimator", [affetto.VQ(12), affetto.Markov(12), affetto.Markov(19), affetto.HMM(12)], ids=repr
)
def test_each_symbol_gets_a_codeword_of_its_own(rng, estimator, columns):
    shares = 0.5 ** np.arange(11)
    symbols = rng.choice(11, (3, 70_000), p=shares / shares.sum())
    symbols[2, -1] = 11
    tracks = symbols[..., None] * [1, 0.1, -7.3][:columns]
    assert_array_equal(estimator.fit(tracks).encode(tracks), symbols)
    assert estimator.codebook_.shape == (estimator.n_codewords, columns)


def test_a_mixture_and_its_objective_are_in_the_frames_units(series):
    raw, gmm = series * [1e-3, 1, 2e5], affetto.GMM(1, "diag")
    fitted = gmm.fit_transform(raw)
    assert_allclose([fitted.mean[:, 0], fitted.covariance[:, 0]], [raw.mean(axis=1), raw.var(axis=1)])
    expected = -np.log(2 * np.pi * np.e * raw.var(axis=1)).sum(axis=1) / 2
    assert_allclose([values[-1] for values in gmm.objective_], expected)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_chain_hears_a_small_column_beside_a_large_one_if_it_standardises(rng, standardize):
    kind, noise = np.arange(20) % 2, rng.normal(size=(20, 601, 2))
    series = noise[:, 1:] * [1, 2000]
    series[..., 0] += (2 * kind[:, None] - 1) * noise[:, :-1, 0]
    chains = affetto.Markov(standardize=standardize).fit_transform(series)
    assert (kind[affetto.nearest_neighbours(chains, k=3)[0]] == kind[:, None]).all() == standardize


def test_series_of_one_column_need_no_last_axis(estimator, series):
    rows = series[..., 0]
    expected = gram(estimator, rows[..., None])
    for X in (rows, rows.tolist(), map(pd.Series, rows), pd.DataFrame(rows), pd.DataFrame(rows).add_prefix("t")):
        assert_allclose(gram(estimator, X), expected)
    ragged = [row[10 * i :] for i, row in enumerate(rows)]
    assert_allclose(gram(estimator, ragged), gram(estimator, [row[:, None] for row in ragged]))


def test_channels_first_is_refused_with_the_remedy(estimator, series):
    turned = series.transpose(0, 2, 1)
    for X in (turned, turned[:, :1], [x[:, 10 * i :] for i, x in enumerate(turned)]):
        with pytest.raises(ValueError, match="channels_first=True"):
            estimator.fit_transform(X)
    with pytest.raises(ValueError, match="channels_first=True"):
        estimator.fit(series).transform(turned)


def test_channels_first_gives_the_same_densities(estimator, series):
    turned = pickle.loads(pickle.dumps(clone(clone(estimator).set_params(channels_first=True))))
    ragged = [x[10 * i :] for i, x in enumerate(series)]
    assert_array_equal(gram(turned, series.transpose(0, 2, 1)), gram(estimator, series))
    assert_array_equal(gram(turned, series[..., 0]), gram(estimator, series[..., 0]))
    assert_array_equal(gram(turned, [x.T for x in ragged]), gram(estimator, ragged))
    tables = [pd.DataFrame(x.T, index=list("abc")) for x in ragged]
    assert_array_equal(gram(turned, tables[:1] + [table[::-1] for table in tables[1:]]), gram(estimator, ragged))


@pytest.mark.parametrize("columns", [12, 13, 24])
def test_series_with_no_more_frames_than_columns_must_say_which_way_round_they_are(rng, estimator, columns):
    X = rng.normal(size=(4, 12, columns))
    with pytest.raises(ValueError, match=r"channels_first=True.*False"):
        estimator.fit(X)
    with pytest.warns(UserWarning, match="channels_first=True"):
        estimator.fit(list(X))
    assert estimator.set_params(channels_first=False).fit(X).n_features_in_ == columns
    assert estimator.set_params(channels_first=True).fit(X).n_features_in_ == 12
    with pytest.raises(ValueError, match="must be True, False or None"):
        estimator.set_params(channels_first="no").fit(X)


def test_a_list_of_short_wide_tracks_is_refused_only_where_it_cannot_be_meant(rng):
    wide = list(rng.normal(size=(5, 4, 60)))
    with pytest.raises(ValueError, match="only 4 frames, of 60 columns"):
        affetto.DAR().fit(wide)
    with pytest.warns(UserWarning, match="only 4 frames, of 60 columns"):
        affetto.Gaussian("diag").fit(wide)
    assert_allclose(affetto.Mean(channels_first=False).fit_transform(wide).mean, np.mean(wide, axis=1))
    assert len(affetto.DAR(1).fit_transform([track[i % 2 :] for i, track in enumerate(wide)])) == 5


def test_the_columns_of_data_frames_are_matched_by_name(rng, estimator, series):
    expected = gram(estimator, series)
    frames = [pd.DataFrame(track, columns=list("abc")) for track in series]
    shuffled = [frame.iloc[:, rng.permutation(3)] for frame in frames]
    assert_allclose(gram(estimator, frames[:1] + shuffled[1:]), expected)
    both = affetto.log_gram(estimator.transform(shuffled), estimator.transform(frames))
    assert_allclose(both, expected, atol=1e-9)
    with pytest.raises(ValueError, match='track 1: no column is named "c"'):
        estimator.transform([frames[0], frames[1].rename(columns={"c": "d"})])


def test_a_data_frame_with_a_row_for_each_frame_is_not_taken_for_many_series(series):
    stacked = pd.concat(map(pd.DataFrame, series), keys=range(len(series)))
    for X in (stacked, pd.DataFrame(series[0], columns=list("abc"))):
        with pytest.raises(ValueError, match="where each series is"):
            affetto.DAR().fit(X)
