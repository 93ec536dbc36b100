import numpy as np
import pytest
from scipy.signal import find_peaks

import affetto
from affetto._runtime.native import core
from affetto.audio.descriptors.extract import GROUPS, INTERMEDIATES
from affetto.audio.descriptors.series import Series
from audio_files import music

RATE = 22050
EVERYTHING = [*GROUPS, *INTERMEDIATES]


def tones(frequencies, seconds=1.0):
    t = np.arange(round(seconds * RATE)) / RATE
    return sum(0.2 * np.sin(2 * np.pi * f * t) for f in frequencies)


def median(y, name):
    return np.median(affetto.descriptors(y, name)[name].values, axis=0)


def test_every_reference_value_of_mirtoolbox_is_matched(data):
    reference = dict(np.load(data / "mirtoolbox.npz"))
    settings = affetto.DescriptorSettings.like_mirtoolbox()
    series = affetto.descriptors(reference.pop("signal"), EVERYTHING, settings=settings)
    ours = {name: each.values for name, each in series.items()}
    ours["low_energy"], ours["fluctuation_spectrum"] = ours["low_energy"].mean(), ours["fluctuation_spectrum"][0]
    assert len(reference) == 22
    for name, expected in reference.items():
        tolerance = 2e-6 if name in ("key_clarity", "mode") else 1e-9  # the key profiles have six decimals
        np.testing.assert_allclose(ours[name], expected, rtol=0, atol=tolerance * np.abs(expected).max(), err_msg=name)


def test_the_table_has_27_descriptors_and_102_statistics():
    series = affetto.descriptors(music(3))
    assert [len(group) for group in GROUPS.values()] == [4, 3, 15, 5]
    assert len(series) == 27
    assert np.column_stack(list(affetto.window_statistics(series, [0, 0.5], 0.5).values())).shape == (2, 102)


def test_a_descriptor_is_the_same_alone_and_in_single_precision():
    y = music(4) + np.random.default_rng(0).normal(0, 0.003, 4 * RATE).astype(np.float32)
    together, double = affetto.descriptors(y, EVERYTHING), affetto.descriptors(y.astype(float), EVERYTHING)
    for name, (times, values) in together.items():
        assert len(times) == len(values)
        assert (np.diff(times) > 0).all()
        np.testing.assert_array_equal(affetto.descriptors(y, name)[name].values, values)
        assert np.abs(values - double[name].values).mean() < 1e-3 * np.abs(values).mean(), name


def test_a_tone_and_noise_have_their_textbook_values(rng):
    tone, noise = tones([2000]), rng.normal(0, 0.1, 2 * RATE)
    assert median(tone, "rms") == pytest.approx(0.2 / np.sqrt(2), rel=0.01)
    for name in ("zero_crossing_rate", "centroid", "rolloff85"):
        assert median(tone, name) == pytest.approx(2000, rel=0.05)
    assert median(tone, "brightness") > 0.95
    assert median(tone, "flatness") < 0.05
    assert median(noise, "centroid") == pytest.approx(RATE / 4, rel=0.02)
    assert median(noise, "spread") == pytest.approx(RATE / 2 / np.sqrt(12), rel=0.02)
    assert median(noise, "skewness") == pytest.approx(0, abs=0.03)
    assert median(noise, "kurtosis") == pytest.approx(1.8, rel=0.02)
    assert median(noise, "rolloff95") == pytest.approx(0.95 * RATE / 2, rel=0.01)
    assert median(noise, "flatness") == pytest.approx(0.8455, rel=0.02)  # of Rayleigh magnitudes
    assert median(tones([1000, 1070]), "roughness") > 20 * median(tones([1000, 2000]), "roughness")


def test_flux_runs_on_across_blocks():
    y = music(8).astype(float)
    spectra = np.abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(y, 1024)[::525] * np.hamming(1024)))
    expected = np.linalg.norm(np.diff(spectra, axis=0), axis=1)
    np.testing.assert_allclose(affetto.descriptors(y, "flux")["flux"].values, expected)


@pytest.mark.parametrize("tempo", [45, 60, 72, 90, 100, 120, 137, 150, 175, 195])
def test_tempo_of_a_click_track(tempo, rng):
    phase = np.arange(12 * RATE) / RATE % (60 / tempo)
    y = rng.normal(0, 0.3, len(phase)) * np.exp(-60 * phase)
    np.testing.assert_allclose(affetto.descriptors(y, "tempo")["tempo"].values, tempo, rtol=0.015)


def test_fluctuation_finds_a_tremolo(rng):
    t = np.arange(8 * RATE) / RATE
    noise = rng.normal(0, 0.1, len(t))
    slow, fast = (noise * 10 ** (np.sin(2 * np.pi * rate * t) / 2) for rate in (3, 7))
    assert median(slow, "fluctuation_spectrum").argmax() * 42 / 256 == pytest.approx(3, abs=0.17)
    assert median(slow, "fluctuation_peak") > 10 * median(noise, "fluctuation_peak")
    assert median(slow, "fluctuation_centroid") < 4.5 < 5.5 < median(fast, "fluctuation_centroid")


@pytest.mark.parametrize("attack", [0.05, 0.1, 0.2, 0.4])
def test_attacks_of_straight_ramps(attack):
    t = np.arange(4 * RATE) / RATE
    y = tones([880], 4) * np.interp(t % 1, [0.2, 0.2 + attack, 0.7, 0.9], [0, 1, 1, 0])
    series = affetto.descriptors(y, "dynamics")
    np.testing.assert_allclose(series["attack_time"].times, np.arange(4) + 0.2 + 0.9 * attack, atol=0.012)
    np.testing.assert_allclose(series["attack_time"].values, attack, atol=0.012)
    np.testing.assert_allclose(series["attack_slope"].values, 0.2 / np.sqrt(2) / attack, rtol=0.2)


def test_low_energy_is_the_quiet_share():
    t = np.arange(8 * RATE) / RATE
    y = tones([440], 8) * np.where(t % 1 < 0.25, 1, 0.1)
    assert affetto.descriptors(y, "low_energy")["low_energy"].values.mean() == pytest.approx(0.73, abs=0.03)


@pytest.mark.parametrize("key", range(24))
def test_the_key_of_a_triad(key):
    root, minor = 60 + key % 12, key >= 12
    y = tones(440 * 2 ** ((root + np.array([-12, 0, 3 if minor else 4, 7]) - 69) / 12))
    assert median(y, "key_strength").argmax() == key
    assert (median(y, "mode") < 0) == minor
    assert median(y, "key_clarity") > 0.6


def test_pitch_and_harmonic_change():
    assert median(tones([440]), "chromagram_peak") == 69
    assert median(tones([440]), "chromagram_centroid") == pytest.approx(69, abs=0.2)
    times, change = affetto.descriptors(np.append(tones([262, 330, 392]), tones([370, 466, 554])), "hcdf")["hcdf"]
    assert times[change.argmax()] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("settings", [affetto.DescriptorSettings(), affetto.DescriptorSettings.like_mirtoolbox()])
@pytest.mark.parametrize("samples", [0, 1, 100, 1500, 3000, 30_000])
def test_silence_gives_zeros_and_short_signals_finite_values(samples, settings, rng):
    signals = (np.zeros(samples, np.float32), rng.normal(0, 0.1, samples), np.ones(samples, np.float32))
    for y in signals:
        series = affetto.descriptors(y, EVERYTHING, settings=settings)
        statistics = np.column_stack(list(affetto.window_statistics(series, [0, 9], 0.5).values()))
        assert np.isfinite(statistics).all()
        assert not statistics[1].any()
        assert y.any() or settings.mirtoolbox or not statistics.any()


def test_strided_and_read_only_signals():
    y = music(2)
    strided = np.repeat(y, 2)[::2]
    strided.flags.writeable = False
    np.testing.assert_array_equal(affetto.descriptors(strided)["mfcc"].values, affetto.descriptors(y)["mfcc"].values)


@pytest.mark.parametrize(
    ("y", "names", "message"),
    [
        (np.zeros((9, 2)), None, "one channel"),
        (np.zeros(9, np.int16), None, "floating-point"),
        (np.array([0, np.nan]), None, "not finite"),
        (np.array([0, -np.inf]), None, "not finite"),
        (np.zeros(9), "colour", '"colour"'),
        (np.zeros(9), [], "at least one"),
    ],
)
def test_bad_input_is_refused(y, names, message):
    with pytest.raises(ValueError, match=message):
        affetto.descriptors(y, names)


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="hop must be"):
        affetto.DescriptorSettings(hop=0)
    with pytest.raises(ValueError, match="frame must be"):
        affetto.DescriptorSettings(frame=1000.5)


@pytest.mark.parametrize("prominence", [0.01, 0.3, 0.9])
def test_peaks_match_scipy(prominence, rng):
    rows = np.abs(np.cumsum(rng.normal(0, 0.2, (30, 200)), axis=1))
    for values in rows:
        expected = find_peaks(np.pad(values, 1), prominence=prominence)[0] - 1
        np.testing.assert_array_equal(core.prominent_peaks(values, prominence), expected)


def test_roughness_and_irregularity_match_their_sums_over_pairs(rng):
    y = music(0.3) + rng.normal(0, 0.03, round(0.3 * RATE))
    series = affetto.descriptors(y, ["roughness", "irregularity"])
    for i, frame in enumerate(np.lib.stride_tricks.sliding_window_view(y, 1024)[::525]):
        magnitude = np.abs(np.fft.rfft(frame * np.hamming(1024)))
        bins = find_peaks(np.pad(magnitude, 1), prominence=0.01 * magnitude.max())[0] - 1
        f, a = bins * RATE / 1024, magnitude[bins]
        z = 0.24 * np.abs(f[:, None] - f) / (0.0207 * np.minimum(f[:, None], f) + 18.96)
        assert series["roughness"].values[i] == pytest.approx(a @ (np.exp(-3.51 * z) - np.exp(-5.75 * z)) @ a / 2)
        near = np.maximum(f[:, None], f) < np.minimum(f[:, None], f) * 2 ** (1 / 12)
        a = a[~(near & (a[:, None] < a)).any(axis=1)]
        assert series["irregularity"].values[i] == pytest.approx(np.sum(np.diff(a) ** 2) / np.sum(a**2))


def test_window_statistics_match_slices(rng):
    times, values = np.sort(rng.uniform(0, 20, 800)), 1e6 + rng.normal(size=(800, 3))
    starts, lengths = rng.uniform(-1, 18, 50), rng.uniform(1.5, 8, 50)
    statistics = affetto.window_statistics({"x": Series(times, values)}, starts, lengths)
    for i, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        inside = values[(times >= start) & (times < start + length)]
        np.testing.assert_allclose(statistics["x_mean"][i], inside.mean(axis=0), rtol=1e-12)
        np.testing.assert_allclose(statistics["x_std"][i], inside.std(axis=0, ddof=1), rtol=1e-8)
    with pytest.raises(ValueError, match="lengths must be positive"):
        affetto.window_statistics({}, starts, 0)
