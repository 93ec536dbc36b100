"""The shared spectra, and the core's steps of the streams, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fft import dct
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from affetto._runtime.native import core
from affetto.audio.spectra import cosines, frame_starts, row_magnitudes, spectra


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("length", "size"),
    [
        (1, 2),
        (4, 4),
        (5, 6),
        (11, 12),
        (16, 16),
        (33, 64),
        (507, 512),
        (856, 1296),
        (2310, 2310),
        (4410, 8192),
        (9, 2018),
    ],
)
def test_any_even_size_matches_numpy(rng, length, size, dtype):
    rows, taper = rng.normal(size=(7, 3, length)).astype(dtype), rng.uniform(size=length).astype(dtype)
    expected = np.abs(np.fft.rfft(rows * taper.astype(float), size))
    found = row_magnitudes(rows, size, taper)
    assert found.dtype == dtype
    assert_allclose(found, expected, atol=2000 * np.finfo(dtype).eps * expected.mean())


def test_fractional_hops_and_bands(rng):
    y, bank = rng.normal(size=1000), rng.normal(size=(20, 3)).clip(0) * [1, 0, 1]
    starts = frame_starts(len(y), 64, 37.5)
    assert (len(starts), *starts[:4], starts[-1]) == (25, 0, 37, 75, 112, 900)
    expected = np.abs(np.fft.rfft([y[start : start + 64] for start in starts]))
    magnitudes, bands = spectra(y, starts, np.ones(64), bins=5, bank=bank)
    assert_allclose(magnitudes, expected[:, :5])
    assert_allclose(bands, expected[:, :20] ** 2 @ bank)


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        (-1, {}, "outside the signal"),
        (93, {}, "outside the signal"),
        (0, {"size": 9}, "even"),
        (0, {"size": 6}, "hold a frame"),
        (0, {"bins": 6}, "that many bins"),
        (0, {"bank": np.ones((6, 1))}, "more rows"),
    ],
)
def test_bad_shapes_are_refused(start, options, message):
    with pytest.raises(ValueError, match=message):
        spectra(np.zeros(100), np.array([start]), np.ones(8), **options)


def test_cosines_are_the_dct(rng):
    x = rng.normal(size=(3, 40))
    assert_allclose(x @ cosines(40, np.float64), dct(x, norm="ortho"), atol=1e-12)


@pytest.fixture
def x(rng):
    return np.asfortranarray(rng.uniform(size=(40, 50)), np.float32)[:37]  # with spare rows, as from `spectra`


def test_band_textures(x, rng):
    bank, r = rng.normal(size=(50, 3)).clip(0), np.sqrt(2 * x + 0.1)
    terms = (r[2:] - r[:-2]).clip(0), r, r * r, np.min([r[:-8], r[4:-4], r[8:]], axis=0)
    for found, term in zip(core.band_textures(x, 2, 0.1, bank, True), terms, strict=True):
        assert_allclose(found, term @ bank, rtol=1e-5)
    assert_allclose(core.band_textures(x, 2, 0.1, bank, False), [terms[0] @ bank], rtol=1e-5)


def test_changes(x):
    for found, lag in zip(core.changes(x, [3, 64], 0.1).reshape(2, 3, -1), [3, 18], strict=True):
        change = x[lag:] - x[:-lag]
        size, power = np.abs(change).mean(0), (change**2).mean(0) + 0.01
        assert_allclose(
            found, [np.log(size + 0.1), (change * abs(change)).mean(0) / power, size / power**0.5], atol=1e-5
        )


def prominence(x):
    roots = np.sqrt(2 * x + 0.1)
    return roots, roots - uniform_filter1d(roots, 15, mode="mirror")


def test_band_partials(x, rng):
    (roots, heights), bank, lags = prominence(x), rng.normal(size=(50, 3)).clip(0), [0, 1, 2, 4, 8, 16, 36]
    products = [np.mean(heights[lag:] * heights[: len(x) - lag], axis=0) for lag in lags]
    for found, term in zip(core.band_partials(x, 2, 0.1, bank, lags), (roots, abs(heights), products), strict=True):
        assert_allclose(found, term @ bank, atol=1e-4)


def test_fine_pitch(x):
    roots, heights = prominence(x)
    peaks = [(t, k) for k in range(4, 41) for t in range(len(x)) if roots[t, k - 1 : k + 2].argmax() == 1]
    tops = [k + np.roots(np.polyder(np.polyfit([-1, 0, 1], roots[t, k - 1 : k + 2], 2)))[0] for t, k in peaks]
    frame, column = np.transpose(peaks)
    pitch, height = 69 + 12 * np.log2(np.multiply(tops, 100 / 440)), heights[frame, column].clip(0)
    mean = height**2 @ np.exp(2j * np.pi * pitch) / (height @ height + 1e-3)
    offset, expected = np.angle(mean) / (2 * np.pi), np.zeros((len(x), 60))
    shares = (1 - abs(2 * (pitch[:, None] - offset - 70) - np.arange(60))).clip(0)  # some lie off each end
    np.add.at(expected, frame, height[:, None] * shares)

    fine, tuning = core.fine_pitch(x, 2, 0.1, 4, 41, 100, 70, 2, 60)
    assert_allclose(tuning, [offset, abs(mean)], atol=1e-4)
    assert_allclose(fine, expected, atol=1e-3)


def test_mel_levels_rises_and_standardised(x, rng):
    power, bank = 2 * x + 0.1, rng.normal(size=(50, 3)).clip(0)
    assert_allclose(core.mel_levels(x, 2, 0.1), [power, np.log(power), power**0.25], atol=1e-6)
    assert_allclose(core.rises(x, bank), (x[2:] - x[:-2]).clip(0) @ bank, rtol=1e-5)
    assert_allclose(core.standardised(x, 0.1), (x - x.mean(0)) / (x.std(0) + 0.1), atol=1e-5)


def test_autocorrelation(x):
    expected = [np.vecdot(x, np.roll(x, lag, axis=1)) for lag in range(26)]
    assert_allclose(core.autocorrelation(abs(np.fft.rfft(x)) ** 2, 26), expected, rtol=1e-5)


@pytest.mark.parametrize("spans", [1, 2, 7])
def test_local_pulse(rng, spans):
    power = rng.uniform(size=(spans, 3, 257)) ** 8
    local, shares, later = np.fft.irfft(power), power[..., 4:90], min(3, spans - 1)
    local, shares = local / (local[..., :1] + 1e-3), shares / (shares.sum(-1, keepdims=True) + 1e-3)
    octaves = [local[..., lag : 2 * lag] for lag in (8, 16, 32, 64)]
    expected = [
        *(np.log(octave.max(-1).clip(0) + 0.1).mean(0) for octave in octaves),
        *(np.log(octave.std(-1) + 0.01).mean(0) for octave in octaves),
        np.vecdot(shares, np.log(shares + 1e-6)).mean(0),
        np.sqrt(shares[later:] * shares[: spans - later]).sum(-1).mean(0),
        *(octave.max(-1).std(0) for octave in octaves[2:]),
    ]
    assert_allclose(core.local_pulse(power.reshape(-1, 257) ** 0.5, 3), expected, atol=1e-5)


def test_together(x):
    expected = [np.pad((x.T @ x).diagonal(gap), (gap // 2, gap - gap // 2)) for gap in (0, 3, 49)]
    assert_allclose(core.together(x, [0, 3, 49]), expected, rtol=1e-5)


def test_unit_softmax_and_block_peaks(x):
    centred, blocks = x - x.mean(0), x - 0.6
    assert_allclose(core.unit(x, 0.5), centred / np.hypot(np.linalg.norm(centred, axis=0), 0.5), atol=1e-6)
    assert_allclose(core.softmax(x + 100, 5), softmax(5 * x, axis=0), rtol=1e-3)
    assert_allclose(core.block_peaks(blocks.ravel(), 50).T, [abs(blocks).max(1), (blocks**2).mean(1)], rtol=1e-5)


def test_moves(x):
    lags, steps, wide = [1, 2, 4, 8], [0, 1, 21], np.pad(x, ((0, 0), (0, 21)))
    expected = [
        [np.sum(wide[lag:] * (np.roll(wide, s, 1) + np.roll(wide, -s, 1))[:-lag]) for s in steps] for lag in lags
    ]
    assert_allclose(core.moves(x, lags, steps), expected, rtol=1e-5)


def test_mean_spread_skew_and_clarity(x):
    spread = x.std(0) + 1e-3
    expected = [x.mean(0), np.log(spread), ((x - x.mean(0)) ** 3).mean(0) / spread**3]
    assert_allclose(core.mean_spread_skew(x), expected, atol=1e-5)
    y = x - 0.9
    expected = [y[2:5].max(0).clip(0) + 0.1, y[5:].max(0).clip(0) + 0.1, y[2:5].std(0) + 0.01, y[5:].std(0) + 0.01]
    assert_allclose(core.clarity(y, [2, 5, 37]), np.log(expected), atol=1e-5)


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_mixing_and_energies(x, channels):
    block, weights = np.ascontiguousarray(x[:, :channels]), x[0, :channels]
    assert_allclose(core.mix(block.T, weights), block @ weights, rtol=1e-6)
    probe = block[::3] - block[::3].mean(0)
    expected = [np.sum(block**2), np.sum(probe.sum(1) ** 2), np.sum(probe**2)]
    assert_allclose(core.energies(block.T, 3), expected, rtol=1e-5)


def test_rounding_does_not_depend_on_where_an_array_lies(x):
    def results(shift):
        single = np.append(np.zeros(shift, np.float32), x)[shift:].reshape(x.shape).T
        parts = core.mean_spread_skew(single), core.clarity(single, [0, 50]), core.hop_powers(single.ravel("K"), 99)
        return np.concatenate([*parts, core.changes(single, [1], 0.1), core.together(single, [1])], axis=None)

    for shift in range(1, 8):
        assert_array_equal(results(shift), results(0))


def test_hop_powers_leave_out_offsets_and_the_last_part(x):
    assert_allclose(core.hop_powers(x.ravel()[:-1] + 10, 50), x[:-1].var(axis=1), rtol=1e-4)


def test_leading_pitch(x):
    periods, weights = np.arange(4, 60, 2), np.linspace(1, 0.1, 30)
    roots = np.sqrt(x[::2, :30] + 0.1) * weights
    strengths = roots @ np.cos(2 * np.pi / 128 * np.outer(np.arange(30), periods)) / roots.sum(1, keepdims=True)
    clarity = strengths.max(axis=1)
    shares = softmax(15 * strengths.clip(0) / clarity[:, None], axis=1)
    found = core.leading_pitch(x, 0.1, weights, 128, periods, 15)
    for values, expected in zip(found, (clarity, shares @ np.log(periods), clarity @ shares), strict=True):
        assert_allclose(values, expected, rtol=1e-4)
