import shutil
import weakref

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.audio.decode import RATE
from affetto.datasets.join import join
from affetto.learners.posterior import Posterior
from affetto.models.scores.heads import LOG_ODDS, Head
from affetto.models.views import corpus, front_end, landmarks
from affetto.models.views.corpus import Corpus


def agreement(table, truth, name):
    return np.corrcoef(table[name], truth[name])[0, 1]


@pytest.mark.parametrize(
    "spec",
    [
        *("mean", "mean+raw", "gaussian-diag", "gaussian-full", "gmm-diag", "gmm-full:2", "dar:cv", "var:1"),
        *("dar:1+raw", "vq:32", "markov:8", "hmm:8", "mean,chroma/var:1", "combined"),
    ],
)
def test_every_representation_learns_and_survives_its_file(music, tmp_path, spec):
    model = affetto.train(music.audio, music.pairs, representation=spec)
    table = model.score(music.new)
    assert agreement(table, music.truth, "arousal") > 0.6
    model.save(tmp_path / "model")
    again = affetto.load_model(tmp_path / "model").score(music.new)
    assert list(again)[:6] == ["track", "path", "valence", "arousal", "valence_se", "arousal_se"]
    for name in table:
        assert_array_equal(again[name], table[name])


def test_a_model_is_the_public_pipeline(music):
    joined = join(affetto.read_labels(music.pairs), music.audio)
    model = affetto.train(music.audio, music.pairs, representation="gaussian-diag", gamma=0.1)
    known, new = (
        next(iter(Corpus(paths, front_end=model.front_end).tracks.densities.values()))
        for paths in (joined.paths, sorted(music.new.iterdir()))
    )
    kernel = affetto.PPK()
    K = kernel.fit_transform(known)
    learner = affetto.PairwiseKGLM(gamma=0.1).fit(K, joined.labels.of("valence").pairs)
    rows, table = kernel.transform(new), model.score(music.new)
    assert_allclose(table["valence"], learner.decision_function(rows) - learner.decision_function(K).mean(), atol=2e-3)
    assert_allclose(table["valence_se"], learner.standard_error(rows, np.ones(len(rows))), rtol=2e-3)


def test_a_heads_variance_is_the_posteriors(rng):
    basis, rows, centre = rng.standard_normal((9, 5)) / 9, rng.random((4, 9)), rng.standard_normal(5)
    covariance = np.linalg.inv(np.eye(5) / 3 + np.cov(rng.standard_normal((5, 20))))
    posterior = Posterior(weights=np.zeros(5), covariance=covariance, prior_variance=3, centre=centre, noise=0.2)
    head = Head.from_posterior(LOG_ODDS, np.ones(1), basis, posterior)
    features = rows @ basis
    expected = np.diag((features - centre) @ covariance @ (features - centre).T) + 3 * (1 - (features**2).sum(1)) + 0.2
    assert_allclose(head.variance(rows), expected, rtol=1e-5)
    assert_allclose(posterior.variance(features, 1), expected)


def test_ratings_give_scores_on_their_scale_and_mood_words(music):
    table = affetto.train(music.audio, music.ratings).score(music.new)
    for name in ("valence", "arousal"):
        assert np.abs(table[name] - music.truth[name]).mean() < 0.3
    assert table["mood"][music.truth["arousal"].argmax()] in ("excited", "energetic", "angry")


@pytest.mark.parametrize("spec", ["dar:2", "dar:2,mean"])
def test_above_the_limit_only_landmarks_are_kept(music, monkeypatch, spec):
    monkeypatch.setattr(landmarks, "EXACT_LIMIT", 20)
    monkeypatch.setattr(landmarks, "LANDMARKS", 15)
    monkeypatch.setattr("affetto.models.views.kernel_set.EXACT_LIMIT", 20)
    monkeypatch.setattr("affetto.models.views.kernel_set.CHUNK", 7)
    model = affetto.train(music.audio, music.pairs, representation=spec)
    assert len(model.landmarks) == 15
    assert agreement(model.score(music.new), music.truth, "arousal") > 0.8


def test_level_and_silence_do_not_move_a_score(music, tmp_path):
    model = affetto.load_model(music.model)
    samples = affetto.load(min(music.new.iterdir()))
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    soundfile.write(tmp_path / "b.wav", samples * 10**-0.5, RATE)
    soundfile.write(tmp_path / "c.wav", np.pad(samples, (RATE + 77, 3 * RATE)), RATE)
    variants, others = model.score(tmp_path), model.score(music.new)
    for name in model.dimensions:
        assert np.ptp(variants[name]) < 0.02 * np.ptp(others[name])


def test_a_long_track_scores_the_mean_of_its_windows(music, tmp_path):
    model = affetto.load_model(music.model)
    parts = [np.resize(affetto.load(path), 10 * RATE) for path in sorted(music.new.iterdir())[:3]]
    soundfile.write(tmp_path / "long.wav", np.concatenate(parts), RATE)
    tracks = Corpus([tmp_path / "long.wav"], front_end=model.front_end).tracks
    assert tracks.counts.tolist() == [3]
    windows = model.predict(front_end.TrackDensities(tracks.densities, np.ones(3, int)))[0]
    assert model.score(tmp_path)["arousal"][0] == pytest.approx(windows[:, 1].mean())


def test_only_a_samples_frames_are_held_and_each_file_is_decoded_once(music, monkeypatch):
    monkeypatch.setattr(corpus, "SAMPLE_TRACKS", 5)
    monkeypatch.setattr(corpus, "_JOIN_CHUNK", 4)
    frames, alive, original = [], [], front_end.extract_each

    def extract(windows, names):
        streams = original(windows, names)
        frames.append(weakref.ref(streams["mfcc"][0]))
        alive.append(sum(reference() is not None for reference in frames))
        return streams

    monkeypatch.setattr(front_end, "extract_each", extract)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    paths = sorted(music.audio.iterdir())
    found = Corpus(paths, ["mean"])
    assert len(frames) == len(paths)
    assert max(alive) <= 8
    in_order = Corpus(paths, front_end=found.front_end)
    assert_array_equal(*(next(iter(c.tracks.densities.values())).mean for c in (found, in_order)))


def test_saved_densities_are_used_until_a_file_changes(music, tmp_path, monkeypatch):
    audio = shutil.copytree(music.audio, tmp_path / "audio")
    options = {"representation": "hmm:8,dar:2", "densities": tmp_path / "densities"}
    expected = affetto.train(audio, music.pairs, **options).score(music.new)["valence"]
    with monkeypatch.context() as patch:
        patch.setattr(front_end, "track_windows", None)
        model = affetto.train(audio, music.pairs, **options)
    assert_array_equal(model.score(music.new)["valence"], expected)
    del model
    next((tmp_path / "densities").rglob("0.npy")).unlink()
    assert_array_equal(affetto.train(audio, music.pairs, **options).score(music.new)["valence"], expected)
    shutil.copy(min(music.new.iterdir()), min(audio.iterdir()))
    assert (affetto.train(audio, music.pairs, **options).score(music.new)["valence"] != expected).all()


@pytest.mark.parametrize("table", ["tune-0-000,tune-0-001", "track,fun\ntune-0-000,1\ntune-0-001,9"])
def test_two_tracks_are_enough(music, tmp_path, table):
    (tmp_path / "labels.csv").write_text(table)
    scores = affetto.train(music.audio, tmp_path / "labels.csv").score(music.new)
    assert all(np.isfinite(column).all() for column in list(scores.values())[2:4])


@pytest.mark.parametrize("table", ["a,b,choice\ntune-0-000,tune-0-001,tie", "track,fun\ntune-0-000,3\ntune-0-001,3"])
def test_labels_that_order_nothing_get_a_warning(music, tmp_path, table):
    (tmp_path / "labels.csv").write_text(table)
    with pytest.warns(UserWarning, match="no track above another"):
        affetto.train(music.audio, tmp_path / "labels.csv", representation="mean")


def test_answers_against_the_prior_keep_standard_errors_on_the_scale(music, tmp_path):
    base = affetto.load_model().score(music.audio)
    order = base["track"][base["valence"].argsort()]
    for count in (2, 4, 8):
        affetto.Table({"winner": order[:count], "loser": order[-count:], "dimension": ["valence"] * count}).write(
            tmp_path / "j.csv"
        )
        adjusted = affetto.train(music.audio, tmp_path / "j.csv", start_from="bundled")
        assert adjusted.score(music.new)["valence_se"].max() < 0.6  # twice the spread of the scores


def test_a_long_silence_inside_a_track_has_a_neutral_curve(music, tmp_path):
    samples = affetto.load(min(music.new.iterdir()))
    soundfile.write(tmp_path / "gap.wav", np.concatenate([samples, np.zeros(8 * RATE), samples]), RATE)
    curve = affetto.load_model().curve(tmp_path / "gap.wav")
    assert_array_equal(curve["arousal"] == 0, (curve["time"] >= 3) & (curve["time"] < 11))
