from pathlib import Path

import numpy as np
import pytest

from affetto.audio.decode import RATE, load
from affetto.audio.mfcc import mfcc
from affetto.audio.streams import STREAMS, SUMMARIES, column_names, extract
from affetto.audio.streams.constants import BEAT_MULTIPLES, FRAME_RATE, GAPS, STEPS, TRICHORDS, constants

TIME = np.arange(10 * RATE) / RATE
MAJOR_CADENCE = [(48, 60, 64, 67), (41, 60, 65, 69), (43, 59, 62, 67), (48, 60, 64, 67)]
MINOR_CADENCE = [(48, 60, 63, 67), (41, 60, 65, 68), (43, 58, 62, 67), (48, 60, 63, 67)]


def stream(samples, name):
    return extract(samples, [name])[name].squeeze()


def tones(*notes, time=TIME):
    return sum(np.sin(2 * np.pi * 440 * 2 ** ((note - 69) / 12) * time) for note in notes)


def progression(chords, shift=0.0):
    time = TIME[: len(TIME) // len(chords)]
    return np.concatenate([tones(*np.add(c, shift), time=time) * np.hanning(len(time)) for c in chords])


def drum(rng, times, levels=1.0):
    hits = np.zeros(len(TIME))
    hits[(np.asarray(times) * RATE).astype(int)] = levels
    size = 2 * len(TIME)
    envelope = np.fft.irfft(np.fft.rfft(hits, size) * np.fft.rfft(np.exp(-TIME / 0.04), size))[: len(TIME)]
    return (envelope + 0.01) * rng.normal(size=len(TIME))


def beats(tempo):
    return np.arange(0.1, 9.9, 60 / tempo)


def divided_beat(rng, tempo, division):
    times = beats(tempo * division)
    return drum(rng, times, np.where(np.arange(len(times)) % division, 0.3, 1))


@pytest.fixture
def music(rng):
    return progression(MAJOR_CADENCE) + drum(rng, beats(120))


@pytest.mark.parametrize("seconds", [0, 0.01, 1, 2.9, 3.1, 31])
@pytest.mark.parametrize("kind", ["silence", "offset", "click", "noise", "treble"])
def test_any_window_gives_finite_frames_of_the_usual_width(rng, seconds, kind):
    index = np.arange(int(seconds * RATE))
    samples = {
        "silence": 0.0 * index,
        "offset": 0.0 * index + 0.5,
        "click": 1.0 * (index == len(index) // 2),
        "noise": rng.normal(size=len(index)),
        "treble": (-1.0) ** index,
    }[kind]
    usual = extract(rng.normal(size=RATE), STREAMS)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        streams = extract(samples, STREAMS)
    for name, frames in streams.items():
        assert (frames.dtype, frames.shape[1]) == (np.float32, usual[name].shape[1]), name
        assert np.isfinite(frames).all(), name
        assert (len(frames) == 1) == (name in SUMMARIES), name


@pytest.mark.parametrize(("window", "part"), [("long", slice(None)), ("short", slice(50_000, 83_333))])
def test_the_streams_keep_the_values_that_stored_models_were_trained_on(window, part):
    """The stored values are every 37th frame, from an earlier implementation in NumPy."""
    tests = Path(__file__).parents[1]
    with np.load(tests / "audio/stored_streams.npz") as stored:
        for name, frames in extract(load(tests / "models/stored/audio/long.flac")[part], STREAMS).items():
            np.testing.assert_allclose(frames[::37], stored[f"{window}/{name}"], rtol=1e-3, atol=1e-3, err_msg=name)


@pytest.mark.parametrize("steps", [3, 10_000])
def test_the_quantiles_of_crest_are_numpys_even_among_many_ties(rng, steps):
    peaks = rng.integers(1, steps, 101) / steps
    samples = np.outer(peaks, (-1.0) ** np.arange(512)).ravel()
    expected = np.quantile(peaks / np.sqrt(np.mean(peaks**2)) + 0.02, [0.5, 0.75, 0.9, 0.97, 0.995])
    np.testing.assert_allclose(np.exp(stream(samples, "crest")[:5]), expected, rtol=1e-5)


def test_a_stream_is_the_same_alone_and_the_window_is_only_read(music):
    music = music.astype(np.float32)
    music.flags.writeable = False
    together = extract(music, STREAMS)
    for name in STREAMS:
        np.testing.assert_allclose(extract(music, [name])[name], together[name], atol=1e-5, err_msg=name)
    np.testing.assert_array_equal(together["mfcc"], mfcc(music))


def test_level_and_the_top_of_the_spectrum_do_not_matter(music):
    names = [name for name in STREAMS if name not in ("mfcc", "crest")]
    whistle = np.sin(2 * np.pi * 10_000 * TIME)
    plain, changed = extract(music, names), extract(0.01 * (music + whistle), names)
    for name in names:
        np.testing.assert_allclose(changed[name], plain[name], atol=0.01, err_msg=name)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="no stream named 'lyrics'"):
        extract(TIME, ["lyrics"])
    for samples in np.zeros((RATE, 2)), np.full(RATE, np.nan):
        with pytest.raises(ValueError, match="finite mono"):
            extract(samples, ["levels"])


def test_cepstral_tilt_is_positive_for_bass_and_negative_for_treble():
    assert stream(tones(45), "cepstrum")[:, 1].min() > 0 > stream(tones(115), "cepstrum")[:, 1].max()


def test_levels_measure_a_step_of_20_decibels(rng):
    levels = stream(rng.normal(size=len(TIME)) * np.where(TIME < 7, 1, 10), "levels").reshape(5, 16)
    np.testing.assert_allclose(levels[3, 8:], np.log(100), atol=0.2)


def test_contrast_tells_steady_tones_from_drums(rng):
    steady = stream(tones(69), "contrast").reshape(3, 3, 8)[:, 0, 2]
    hits = stream(drum(rng, beats(300)), "contrast").reshape(3, 3, 8)[:, 0, 2]
    assert steady[0] > hits[0] + 1
    assert steady[1] < 0.01 < hits[1]
    assert steady[2] > 0.98 > 0.7 > hits[2]


def test_partials_of_a_tone_last_and_those_of_noise_do_not(rng):
    np.testing.assert_allclose(stream(tones(69), "partials").reshape(10, 8)[4:, 2], 1, atol=0.02)
    np.testing.assert_allclose(stream(rng.normal(size=len(TIME)), "partials").reshape(10, 8)[6:], 0, atol=0.1)


def test_crest_of_a_sine_is_root_two_and_of_a_square_wave_one():
    np.testing.assert_allclose(np.exp(stream(0.01 * tones(69), "crest")[:5]), np.sqrt(2), atol=0.03)
    np.testing.assert_allclose(np.exp(stream(np.sign(tones(69)), "crest")[:5]), 1, atol=0.03)


@pytest.mark.parametrize("name", ["attacks", "swings"])
def test_playing_drums_backwards_flips_only_the_asymmetry(rng, name):
    hits = drum(rng, beats(120))[: 857 * 256 + 1024]
    forward, backward = (stream(samples, name).reshape(-1, 3, 8) for samples in (hits, hits[::-1]))
    assert forward[:2, 1].min() > 0.1
    np.testing.assert_allclose(backward, forward * [[1], [-1], [1]], atol=1e-3)


@pytest.mark.parametrize("band", [3, 6, 9])
def test_modulation_and_ripples_peak_at_the_rate_of_a_tremolo(rng, band):
    rate = np.geomspace(0.25, 45, 13)[band + 1]
    tremolo = rng.normal(size=len(TIME)) * (1 + 0.8 * np.sin(2 * np.pi * rate * TIME))
    assert (stream(tremolo, "modulation").reshape(12, 8)[:11].argmax(axis=0) == band).all()
    assert stream(tremolo, "ripples").reshape(11, 8)[:, 0].argmax() == band


def test_synchrony_is_high_for_drums_and_nil_between_distant_bands_of_noise(rng):
    assert stream(drum(rng, beats(120)), "synchrony").min() > 0.8
    assert np.abs(stream(rng.normal(size=len(TIME)), "synchrony")[2:7]).max() < 0.15


def test_onsets_fall_on_the_hits(rng):
    strongest = stream(drum(rng, [4.0]), "onsets").argmax(axis=0)
    np.testing.assert_allclose(strongest / FRAME_RATE, 4, atol=0.06)


@pytest.mark.parametrize("tempo", [80, 100, 120])
def test_tempo_is_found(rng, tempo):
    assert np.exp(stream(divided_beat(rng, tempo, 2), "metre")[-2]) == pytest.approx(tempo, rel=0.1)
    hits = drum(rng, beats(tempo))
    rates = np.geomspace(0.5, 16, 32)[1:-1]
    below_the_overtones = stream(hits, "tempo").reshape(2, 30)[1, rates < 1.5 * tempo / 60]
    assert 60 * rates[below_the_overtones.argmax()] == pytest.approx(tempo, rel=0.07)


def test_metre_tells_triplets_from_quavers(rng):
    def correlations(division):
        metre = stream(divided_beat(rng, 110, division), "metre")
        return dict(zip(BEAT_MULTIPLES, metre[11:22], strict=True))

    quavers, triplets = correlations(2), correlations(3)
    assert quavers[1 / 2] > 0.2 > 0 > quavers[1 / 3]
    assert triplets[1 / 3] > 0.2 > 0 > triplets[1 / 2]


def test_pulse_is_clear_for_a_steady_beat_only(rng):
    def clarity(times):
        return np.exp(stream(drum(rng, times), "pulse").reshape(-1, 4)[2, 1]) - 0.1

    assert clarity(beats(120)) > 0.85
    assert clarity(rng.uniform(0, 10, 20)) < 0.35


def test_repetition_hears_a_loop_of_noise(rng):
    def peaks(samples):
        return np.exp(stream(samples, "repetition").reshape(3, 12, 3)[:, 3]) - 0.1

    assert peaks(np.tile(rng.normal(size=100 * 256), 9)).min() > 0.9
    assert peaks(rng.normal(size=len(TIME))).max() < 0.1


@pytest.mark.parametrize("offset", [0, 0.3, -0.4])
def test_the_tuning_is_found(offset):
    agreement, with_concert_pitch = stream(tones(57 + offset, 76 + offset), "melody")[-2:]
    np.testing.assert_allclose([agreement, with_concert_pitch], [1, np.cos(2 * np.pi * offset)], atol=0.1)


def test_register_rises_with_pitch():
    assert [stream(tones(note), "register")[:14].argmax() for note in (44, 76, 92)] == [2, 8, 11]


@pytest.mark.parametrize("step", [2, 5])
def test_melody_hears_the_interval_of_a_trill(step):
    trill = np.where(TIME % 0.75 < 0.375, tones(72), tones(72 + step))
    assert stream(trill, "melody")[30:40].argmax() == 2 + step


@pytest.mark.parametrize("notes", [(0, 4, 7), (0, 3, 7), (0, 6, 11), (0, 2, 7)])
def test_chords_are_the_autocorrelations_of_the_notes_played(notes):
    played = np.isin(np.arange(12), notes) - 1 / 4
    played /= np.linalg.norm(played)
    shapes = [(0, interval) for interval in range(1, 7)] + TRICHORDS
    expected = [sum(played[np.add(shape, root) % 12].prod() for root in range(12)) for shape in shapes]
    found = stream(tones(*np.add(notes, 70)), "chords").reshape(3, 25)
    np.testing.assert_allclose(found, np.tile(expected, (3, 1)), atol=0.05)


def test_key_tells_major_from_minor_and_counts_from_the_tonic():
    major, minor = (stream(progression(chords, 5), "key") for chords in (MAJOR_CADENCE, MINOR_CADENCE))
    assert major[:15].reshape(3, 5)[:, :2].min() > 0.2
    assert minor[:15].reshape(3, 5)[:, :2].max() < -0.2
    assert set(stream(progression(MAJOR_CADENCE, 5), "chroma")[25].argsort()[-3:]) == {0, 4, 7}
    assert set(stream(progression(MINOR_CADENCE, 5), "chroma")[25].argsort()[-3:]) == {0, 3, 7}


@pytest.mark.parametrize("shift", [1, 2.3])
def test_harmony_survives_transposition(shift):
    for name in "chords", "key":
        moved = stream(progression(MAJOR_CADENCE, shift), name)
        np.testing.assert_allclose(moved, stream(progression(MAJOR_CADENCE), name), atol=0.08, err_msg=name)


def test_bands_share_each_inner_bin_out_exactly():
    np.testing.assert_allclose(constants()["short_bank"][5:-25, 1:].sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("name", ["degrees", "fundamentals"])
@pytest.mark.parametrize("shift", [0, 3, 7.3])
def test_degrees_count_from_the_major_tonic_in_any_key(name, shift):
    def triads(cadence):
        return stream(progression(cadence, shift), name).reshape(7, 12)[:2]

    major, minor = triads(MAJOR_CADENCE), triads(MINOR_CADENCE)
    assert (major.argmax(), minor.argmax()) == (0, 12 + 9)  # the chords I and vi
    assert set(major[0].argsort()[-3:]) == {0, 5, 7}


@pytest.mark.parametrize("gap", [3, 7, 12])
def test_intervals_peak_at_the_gap_between_two_tones(gap):
    together = stream(tones(69, 69 + gap), "intervals").reshape(len(GAPS), 4)[:, 1]
    assert GAPS[3 + together[3:].argmax()] == gap * STEPS


def test_intonation_hears_a_sharp_note_among_true_ones():
    true, sharp = (stream(tones(48, 55, 60, 64, note), "intonation")[:30].reshape(5, 6) for note in (86, 86.33))
    assert true[2, 4] > 0.95 and sharp[2, 4] < 0.2 and sharp[4, 4] > 0.8


def test_voice_finds_a_pitch_and_its_vibrato_but_none_in_noise(rng):
    def sung(hertz, depth=0):
        phase = 2 * np.pi * np.cumsum(hertz * (1 + depth * np.sin(2 * np.pi * 5 * TIME))) / RATE
        return stream(sum(np.sin(k * phase) / k for k in range(1, 12)), "voice")

    low, high, wavering = sung(110), sung(140), sung(110, 0.04)
    assert low[0] > stream(rng.normal(size=len(TIME)), "voice")[3] + 1
    assert low[4:10].argmax() == 5 and high[4:10].argmax() == 4
    assert wavering[10:].argmax() > low[10:].argmax() + 1


def test_every_column_has_a_name_of_its_own(music):
    for name, frames in extract(music, STREAMS).items():
        assert len(column_names(name)) == len(set(column_names(name))) == frames.shape[1], name
    with pytest.raises(ValueError, match="no stream named 'pace'"):
        column_names("pace")


def strongest(samples, name, prefix, suffix=""):
    values = dict(zip(column_names(name), stream(samples, name), strict=True))
    return max((column for column in values if column.startswith(prefix) and column.endswith(suffix)), key=values.get)


def test_the_names_say_what_the_columns_hold(rng):
    tremolo = (1 + np.sin(2 * np.pi * 8 * TIME)) * rng.normal(size=len(TIME))
    assert strongest(np.sin(2 * np.pi * 2200 * TIME), "levels", "mean power") == "mean power, 2.2 kHz"
    assert strongest(tremolo, "modulation", "modulation,").startswith("modulation, at 8 Hz")
    assert strongest(tremolo, "ripples", "ripple") == "ripple, at 8 Hz, cepstral coefficient 0"
    assert strongest(tones(60), "register", "mean salience") == "mean salience, C4"
    assert strongest(tones(68, 73), "intervals", "gap") == "gap, 5 semitones, G#4"
    assert strongest(tones(60, 63, 67), "chords", "chord", "phrase") == "chord 0-3-7, over a phrase"
    assert strongest(progression(MINOR_CADENCE), "degrees", "minor root") == "minor root, degree 6"
    assert strongest(divided_beat(rng, 100, 2), "metre", "tempo share") == "tempo share, 100 bpm"
    assert strongest(tones(57, 69, 76), "voice", "leading pitch") == "leading pitch, 230 Hz"
