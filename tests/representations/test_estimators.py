"""Awkward and bad frames through every estimator, and the SPECs that name them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import affetto
from affetto.models.views.recipe import KernelRecipe
from affetto.models.views.specs import PAPER_SPECS

ESTIMATORS = [
    *(affetto.Mean(), affetto.Gaussian("diag"), affetto.Gaussian("full"), affetto.DAR(), affetto.VAR()),
    *(affetto.GMM("bic", "diag"), affetto.GMM("bic", "full"), affetto.GMM(6, "diag"), affetto.GMM(6, "full")),
    *(affetto.VQ(32), affetto.Markov(), affetto.HMM(), affetto.HMM(8, 5)),
]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


def awkward_tracks(rng):
    usual = rng.standard_normal((120, 4)).astype(np.float32)
    constant_column, sentinel, twin_columns = usual.copy(), usual.copy(), usual.copy()
    constant_column[:, 1], sentinel[::7], twin_columns[:, 2] = 3.3, 9999, usual[:, 0]
    two_valued = np.where(usual > 0, np.float32(9999), np.float32(0))
    constant = np.full((50, 4), 0.1, np.float32)
    return [usual, constant_column, sentinel, twin_columns, two_valued, constant, 0 * constant, usual[:1], usual[:3]]


def assert_valid(batch):
    type(batch)(*batch.arrays)
    gram = affetto.log_gram(batch)
    assert np.isfinite(gram).all()
    assert gram.max() < 1e-6


def test_awkward_frames_give_valid_models(rng, estimator):
    tracks = awkward_tracks(rng)
    assert_valid(estimator.fit_transform(tracks))
    assert_valid(estimator.fit(tracks[:1]).transform(tracks))
    for track in tracks[1:7]:
        assert_valid(estimator.fit_transform([track, track]))


def test_any_layout_and_type_gives_the_same_models(rng, estimator):
    whole = rng.integers(-40, 40, (3, 160, 6))
    expected = affetto.log_gram(estimator.fit_transform([track[::2, 1:4].astype(float) for track in whole]))
    frozen = whole.astype(np.float32)
    frozen.flags.writeable = False
    restored = pickle.loads(pickle.dumps(estimator))
    for tracks in (whole, frozen, whole.astype(">f8"), np.asfortranarray(whole, np.float16)):
        assert_allclose(affetto.log_gram(restored.transform(tracks[:, ::2, 1:4])), expected, atol=1e-12)
    assert len(restored.transform([])) == 0


@pytest.mark.parametrize(
    "bad",
    [np.full((9, 2), np.nan), [[0, 1]] * 600 + [[np.inf, 0]], np.ones((0, 2)), np.ones((5, 3)), [1, 2], [["a", "b"]]],
)
def test_bad_frames_name_their_track(rng, estimator, bad):
    good = [rng.standard_normal((40, 2)) for _ in range(2)]
    with pytest.raises(ValueError, match=r"^track 2: "):
        estimator.fit_transform([*good, bad])
    with pytest.raises(ValueError, match=r"^track 1: "):
        estimator.fit(good).transform([good[0], bad])


def test_nothing_to_fit_and_not_fitted(estimator):
    with pytest.raises(ValueError, match="at least"):
        estimator.fit([])
    with pytest.raises(NotFittedError):
        estimator.transform([np.ones((3, 2))])


@pytest.mark.parametrize(
    "estimator",
    [affetto.Mean(0), affetto.Gaussian("tied"), affetto.DAR(-1), affetto.VAR(1.5), affetto.GMM(0), affetto.VQ(1000)],
    ids=repr,
)
def test_bad_parameters(rng, estimator):
    with pytest.raises(ValueError, match=r"must be|need at least"):
        estimator.fit_transform([rng.standard_normal((30, 2))])


def test_the_paper_has_eighteen_distinct_representations():
    assert len({tuple(KernelRecipe.of(spec).views) for spec in PAPER_SPECS}) == 18


def test_specs():
    assert KernelRecipe.of(" DAR ") == KernelRecipe.of("mfcc/dar:10")
    assert [view.size for view in KernelRecipe.of("var:cv").views] == [4, 1, 2]
    assert [(o.power, o.width) for o in KernelRecipe.of("dar:3+raw").choices] == [(1, None)]
    assert {option.power for option in KernelRecipe.of("mean+raw").choices} == {1}
    mixed = KernelRecipe.of("mean,hmm:8")
    assert mixed.combine
    assert list(map(str, mixed.choices)) == ["mean", "hmm:8"]


@pytest.mark.parametrize("spec", ["", "arma", "dar:", "dar:-1", "dar:999", "vq:cv", "mean:3", "nothing/dar", "dar,"])
def test_bad_specs(spec):
    with pytest.raises(ValueError, match="representation"):
        KernelRecipe.of(spec)


def test_an_offset_such_as_a_timestamp_changes_nothing(rng, estimator):
    tracks = [np.round(8 * rng.standard_normal((150, 2)) + 9 * i) for i in range(3)]
    near, far = (affetto.log_gram(clone(estimator).fit_transform([x + o for x in tracks])) for o in (0, 2.0**34))
    assert_allclose(far, near, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("odd", [0, 1])
def test_tails_too_small_to_square_are_harmless(estimator, odd):
    t = np.arange(400) - np.array([[105], [105], [106]])
    bumps = t**odd * np.exp(-(t**2) / [[9], [9.1], [9.2]]) + 1e-160
    assert np.isfinite(affetto.log_gram(estimator.fit_transform(bumps))).all()


def test_unsquarable_frames_are_refused(rng, estimator):
    frames = rng.standard_normal((60, 2))
    for bad, message in (
        (1e-170 * frames, "squar"),
        (1e160 * frames, "squar"),
    ):
        with pytest.raises(ValueError, match=message):
            estimator.fit_transform([bad])
