import numpy as np
import pytest

import affetto
from affetto.audio.mfcc import mel_bank
from audio_files import music


def reference(y, n_coefficients, window, hop):
    """The MA toolbox's steps, one frame and one band at a time, in float64."""
    hertz = np.arange(20, 16001)
    mel = 1127.01048 * np.log(1 + hertz / 700)
    edges = [hertz[abs(mel - target).argmin()] for target in np.linspace(1, mel[-1], 42)]
    assert edges[:3] == [20, 57, 118]
    frequency = np.arange(window // 2 + 1) * 22050 / window
    bands = [edges[i : i + 3] for i in range(40) if edges[i + 1] <= 11025]
    bank = [np.interp(frequency, band, [0, 2 / (band[2] - band[0]), 0]) for band in bands]
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window) / (window - 1))
    n = len(bands)
    dct = np.sqrt(2 / n) * np.cos(np.outer(np.arange(n_coefficients), np.arange(n) + 0.5) * np.pi / n)
    dct[0] /= np.sqrt(2)
    frames = []
    for start in range(0, len(y) - window + 1, hop):
        spectrum = np.fft.fft(y[start : start + window].astype(float) * 10 ** (96 / 20) * hann)
        power = abs(2 * spectrum[: len(frequency)] / hann.sum()) ** 2
        frames.append(dct @ [10 * np.log10(max(triangle @ power, 1)) for triangle in bank])
    return np.array(frames)


@pytest.mark.parametrize(
    ("n", "window", "hop"), [(20, 512, 256), (13, 256, 128), (36, 1024, 700), (1, 4, 999), (5, 8, 701)]
)
def test_matches_the_definition(rng, n, window, hop):
    y = music(3) + rng.normal(size=3 * 22050) * np.geomspace(1e-6, 0.1, 3 * 22050)
    frames = affetto.mfcc(y, n_coefficients=n, window=window, hop=hop)
    assert frames.dtype == np.float32
    np.testing.assert_allclose(frames, reference(y, n, window, hop), atol=2e-4)


def test_36_bands_lie_under_nyquist():
    assert mel_bank(512).shape == (257, 36)


@pytest.mark.parametrize(("samples", "frames"), [(0, 0), (511, 0), (512, 1), (767, 1), (768, 2)])
def test_silence_gives_whole_frames_of_zeros(samples, frames):
    np.testing.assert_array_equal(affetto.mfcc(np.zeros(samples)), np.zeros((frames, 20)))


def test_a_strided_read_only_signal():
    y = np.repeat(music(1), 2)[::2]
    y.flags.writeable = False
    np.testing.assert_array_equal(affetto.mfcc(y), affetto.mfcc(music(1)))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.zeros((2, 999)), {}, "mono"),
        (np.zeros(999, np.int16), {}, "floating-point"),
        (np.full(999, np.nan), {}, "not finite"),
        (np.full(999, np.inf), {}, "not finite"),
        (np.zeros(999), {"n_coefficients": 37}, "1 to 36"),
        (np.zeros(999), {"hop": 0}, "hop"),
        (np.zeros(999), {"window": 441}, "power of two"),
    ],
)
def test_bad_input_is_refused(y, options, message):
    with pytest.raises(ValueError, match=message):
        affetto.mfcc(y, **options)
