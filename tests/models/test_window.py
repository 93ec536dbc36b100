"""`--window`: how much of a track each density describes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto.models.views.corpus import Corpus
from audio_files import write


@pytest.fixture(scope="module")
def long_tracks(tmp_path_factory):
    """Three tracks of 25 s whose noise changes colour half way, with ratings."""
    folder, rng = tmp_path_factory.mktemp("long"), np.random.default_rng(0)
    for track in range(3):
        halves = [np.convolve(rng.normal(0, 0.1, 275_000), [1, tilt]) for tilt in (0.9, -0.4 * track)]
        write(folder / f"{track}.wav", np.concatenate(halves))
    (folder / "ratings.csv").write_text("track,x\n0,1\n1,2\n2,3\n")
    return folder


@pytest.mark.parametrize(
    ("spec", "window", "count"),
    [("dar:2", None, 3), ("dar:2+raw", None, 1), ("dar:2+raw", 10, 3), ("dar:2", "whole", 1), ("dar:2", 5, 5)],
)
def test_a_model_keeps_its_window_for_scoring(long_tracks, tmp_path, spec, window, count):
    affetto.train(long_tracks, long_tracks / "ratings.csv", representation=spec, window=window).save(tmp_path / "m")
    model = affetto.load_model(tmp_path / "m")
    assert len(model.landmarks) == 3 * count
    assert Corpus([long_tracks / "0.wav"], front_end=model.front_end).tracks.counts.tolist() == [count]


@pytest.mark.parametrize("options", ["gaussian-diag --window whole", "gaussian-diag+raw"])
def test_a_whole_window_gives_the_kernel_of_all_frames(long_tracks, tmp_path, command, options):
    assert command("gram", long_tracks, "-o", tmp_path / "g.npz", "--representation", *options.split()).status == 0
    audio = [affetto.load(path) for path in sorted(long_tracks.glob("*.wav"))]
    frames = [affetto.mfcc(0.1 * samples / samples.std()) for samples in audio]
    expected = affetto.log_gram(affetto.Gaussian(covariance="diag").fit_transform(frames))
    assert_allclose(np.load(tmp_path / "g.npz")["log_gram"], expected, rtol=0.03, atol=1e-6)


@pytest.mark.parametrize("options", ["0.5", "601", "nan", "half", "5 --start-from bundled"])
def test_a_bad_window_is_refused(music, tmp_path, command, options):
    result = command("train", music.audio, music.pairs, "-o", tmp_path / "m", "--window", *options.split())
    assert (result.status, "window" in result.err) == (2, True)
