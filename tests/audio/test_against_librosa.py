"""Spectra, mel banks and descriptors against librosa, with its options set to our conventions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto.audio.decode import RATE
from affetto.audio.mfcc import mel_bank as mfcc_bank
from affetto.audio.streams import extract
from affetto.audio.streams.constants import constants
from audio_files import music

librosa = pytest.importorskip("librosa")


@pytest.fixture(scope="module")
def y():
    return music(3) + np.random.default_rng(0).normal(0, 0.01, 3 * RATE).astype(np.float32)


def stft(y, taper, hop):
    return np.abs(librosa.stft(y.astype(float), n_fft=len(taper), hop_length=hop, window=taper, center=False))


def htk_bank(size, count, low, high, norm):
    return librosa.filters.mel(sr=RATE, n_fft=size, n_mels=count, fmin=low, fmax=high, htk=True, norm=norm)


def test_the_cepstrum_and_levels_of_the_streams(y):
    power, hertz = stft(y, np.hanning(1026)[1:-1], 256)[:417] ** 2, np.arange(417) * RATE / 1024
    mel = htk_bank(1024, 48, 30, 9000, None)[:, :417] @ power / np.mean(hertz**2 / (hertz**2 + 100**2) @ power) + 1e-6
    ours = extract(y, ["cepstrum", "levels"])
    assert_allclose(ours["cepstrum"], librosa.feature.mfcc(S=np.log(mel)).T, atol=1e-3)
    bands = mel.T @ constants()["16_groups"]
    ranked = np.sort(np.log(bands), axis=0)[(np.array([0.1, 0.5, 0.9, 0.98]) * len(bands)).astype(int)]
    expected = [np.log(bands.mean(axis=0)), np.log(bands).mean(axis=0), *np.diff(ranked, axis=0)]
    assert_allclose(ours["levels"].reshape(5, 16), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Empty filters")
def test_mfccs(y):
    """The MA toolbox rounds the bands' edges to whole hertz, and starts the first at 20 Hz."""
    bank = htk_bank(512, 40, 0.62, 16000, "slaney")[:36]
    assert_allclose(mfcc_bank(512).T[1:], bank[1:], atol=0.01 * bank[1].max())
    power = (stft(y, np.hanning(512), 256) * 2 * 10 ** (96 / 20) / np.hanning(512).sum()) ** 2
    decibels = librosa.power_to_db(mfcc_bank(512).T @ power, amin=1, top_db=None)
    assert_allclose(affetto.mfcc(y), librosa.feature.mfcc(S=decibels).T, atol=1e-3)


def test_descriptors(y):
    feature, S = librosa.feature, stft(y, np.hamming(1024), 525)
    frames = {"frame_length": 1024, "hop_length": 525, "center": False}
    ours = {name: series.values.T for name, series in affetto.descriptors(y, ["rms", "spectral", "mel_level"]).items()}
    theirs = {
        "rms": feature.rms(y=y, **frames),
        "zero_crossing_rate": feature.zero_crossing_rate(y, **frames) * RATE / 2,
        "centroid": feature.spectral_centroid(S=S),
        "spread": feature.spectral_bandwidth(S=S),
        "flatness": feature.spectral_flatness(S=S, power=1),
    }
    for name, values in theirs.items():
        assert_allclose(ours[name], values[0], rtol=1e-4, err_msg=name)
    for share in 85, 95:
        error = np.abs(ours[f"rolloff{share}"] - feature.spectral_rolloff(S=S, roll_percent=share / 100)[0])
        assert error.max() < 22, "more than a bin"
        assert np.mean(error > 0.01) < 0.03

    # librosa's form of Slaney's scale moves the edges by a fraction of a hertz.
    bank = librosa.filters.mel(sr=RATE, n_fft=1024, n_mels=40, fmin=133.33, fmax=6855.5)
    assert_allclose(ours["mel_level"], 20 * np.log10(bank @ S / 1e-4 + 1), atol=0.4)
    assert_allclose(ours["mfcc"], feature.mfcc(S=ours["mel_level"] / 20, n_mfcc=14)[1:], atol=1e-4)
    assert_allclose(ours["delta_mfcc"], feature.delta(ours["mfcc"], width=5)[:, 2:-2], atol=1e-5)
