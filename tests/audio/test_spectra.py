"""The shared spectra, and the core's steps on levels and curves, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fft import dct
from scipy.spatial.distance import cdist

from affetto._runtime.native import core
from affetto.audio.spectra import cosines, frame_starts, row_magnitudes, spectra
from affetto.audio.streams import STREAMS, extract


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
    return rng.uniform(size=(37, 50)).astype(np.float32)


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_mixing_is_the_mean_of_the_channels(x, channels):
    block = x[:, :channels] + 3 * x[:, -1:]
    assert_allclose(core.Mixer().mix(np.ascontiguousarray(block).T), block.mean(axis=1), rtol=1e-6)


def test_an_inverted_channel_is_turned_back_in_the_same_places_whatever_the_size_of_a_block(rng):
    sound = rng.normal(size=3 << 17).astype(np.float32)
    block = np.column_stack([sound, np.append(-sound[: 1 << 17], 3 * sound[1 << 17 :])])
    mixer, expected = core.Mixer(), np.append(sound[: 1 << 17], 2 * sound[1 << 17 :])
    assert_allclose(core.Mixer().mix(block.T), expected, rtol=1e-6)
    assert_allclose(np.hstack([mixer.mix(part.T) for part in np.split(block, 3)]), expected, rtol=1e-6)


def test_rounding_does_not_depend_on_where_an_array_lies(rng):
    samples = rng.normal(size=30_000).astype(np.float32)

    def results(shift):
        moved = np.append(np.zeros(shift, np.float32), samples)[shift:]
        parts = core.hop_powers(moved, 99), core.levelled(moved, 2), *extract(moved, STREAMS).values()
        return np.concatenate(parts, axis=None)

    for shift in range(1, 8):
        assert_array_equal(results(shift), results(0))


def test_hop_powers_leave_out_offsets_and_the_last_part(x):
    assert_allclose(core.hop_powers(x.ravel()[:-30] + 10, 50), [*x[:-1].var(axis=1), 0], rtol=1e-4)


def test_powers_that_are_fed_in_blocks_fill_up_the_last_part(x):
    powers = core.HopPowers(50)
    for block in np.split(x.ravel()[:-30] + 10, [7, 7, 50, 333]):
        powers.add(block)
    assert powers.samples == x.size - 30
    assert_allclose(powers.powers(), [*x[:-1].var(axis=1), x[-1, :20].var() * 20 / 50], rtol=1e-4)


def test_a_run_of_zeros_is_found_wherever_it_lies(rng):
    for _ in range(500):
        data = bytes((rng.uniform(size=rng.integers(60)) < 0.2).tolist())
        assert core.has_zeros(data, 8) == (bytes(8) in data)


def test_levels_are_smoothed_over_windows_that_are_near_and_alike(rng):
    values, summaries, centres = rng.normal(size=(2, 30)), rng.normal(size=(5, 30)), np.sort(rng.integers(99, size=30))
    apart, distance = (centres[:, None] - centres) / 7, np.sqrt(cdist(summaries.T, summaries.T, "sqeuclidean") / 5)
    weights = np.exp(-0.5 * apart**2 - (distance / 1.2) ** 8) * ((apart >= -4) & (apart < 4))
    assert_allclose(core.smoothed_levels(values, centres, summaries, 7, 1.2), values @ weights / weights.sum(axis=0))


def test_a_level_jumps_where_the_features_do_and_glides_where_they_do_not():
    levels, centres, typical = np.array([[1.0, 3.0]]), np.array([2, 6]), np.array([[0.0, 9.0]])
    jumping, flat = np.array([[0.0] * 5 + [9.0] * 3]), np.full((1, 8), 4.5)
    assert_allclose(core.between_windows(levels, centres, jumping, typical), [[1] * 5 + [3] * 3])
    assert_allclose(core.between_windows(levels, centres, flat, typical), [[1, 1, 1.4, 1.8, 2.2, 2.6, 3, 3]])


def test_momentary_and_gated_powers(rng):
    powers = rng.uniform(size=90) ** 20
    moments = np.convolve(powers, np.full(8, 1 / 8))
    gate = 0.01 * np.average(moments, weights=moments)
    assert_allclose(core.momentary_powers(powers), moments)
    assert_allclose(core.gated_power(powers), np.average(moments, weights=moments**2 / (moments**2 + gate**2)))


def test_the_onset_is_where_the_variance_of_a_hop_first_passes_the_threshold(rng):
    samples = (5 + rng.normal(size=600) * np.linspace(0, 1, 600) ** 2).astype(np.float32)
    expected = 63 + np.argmax(sliding_window_view(samples, 64).var(axis=1) > 0.1)
    assert core.onset(samples, 64, 0.1, False) == core.onset(samples[::-1], 64, 0.1, True) == expected


def test_levelling_takes_out_the_offset(x):
    assert_allclose(core.levelled(x.ravel(), 3), 3 * (x - x.mean(dtype=float)).ravel(), atol=1e-6)
