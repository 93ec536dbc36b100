import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from matplotlib.figure import Figure
from scipy.stats import pearsonr

import affetto
from affetto.cli import main
from affetto.datasets.synthetic import synthesize
from affetto.evaluation.curves.api import expand_presets
from affetto.evaluation.curves.results import CurveEvaluation, curve_metrics
from affetto.files.archive import write_model
from affetto.models.curves import features as curve_features
from affetto.models.curves.default import Level, balancing_weights
from affetto.models.curves.features import FeatureSet, analyse
from affetto.models.curves.presets import PRESETS
from affetto.models.curves.sections import Sections, find_sections
from affetto.models.loading import load_curve_model
from audio_files import encode, music, write
from renditions import renditions

RATE = 22050


def hiss(seed, arousal):
    """Noise over notes, louder at each step where `arousal` is higher."""
    noise = np.random.default_rng(seed).normal(size=len(arousal) * RATE // 2)
    return music(len(arousal) / 2, seed=seed) / 8 + noise * np.repeat(0.02 * 10**arousal, RATE // 2)


def values(table):
    return np.column_stack([table[name] for name in list(table)[3:]])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Tracks of 6 to 21 s. Arousal follows the noise at once, and drift only falls with time."""
    folder, rng = tmp_path_factory.mktemp("curves"), np.random.default_rng(0)
    lines, paths = ["track,time,arousal,drift"], []
    for i, blocks in enumerate([4, 5, 6, 14, 4, 5, 6, 14]):
        arousal = np.repeat(rng.uniform(-0.7, 0.7, blocks), 3)
        paths.append(write(folder / f"t{i}.wav", hiss(i, arousal)))
        lines += [f"t{i},{step / 2},{a},{5 - step / 50}" for step, a in enumerate(arousal)]
    (folder / "curves.csv").write_text("\n".join(lines))
    unseen = np.repeat(rng.uniform(-0.7, 0.7, 10), 3)
    return SimpleNamespace(
        folder=folder,
        paths=paths,
        table=folder / "curves.csv",
        curves=affetto.read_labels(folder / "curves.csv"),
        unseen=unseen,
        unseen_path=write(tmp_path_factory.mktemp("unseen") / "new.wav", hiss(99, unseen)),
    )


@pytest.fixture(scope="module")
def model(corpus):
    return affetto.train_curves(corpus.paths, corpus.curves)[0]


@pytest.fixture(scope="module")
def bundled():
    return load_curve_model(None)


@pytest.mark.parametrize("preset", expand_presets(["default", "runs", "regressors", "Spectral+harmony"]))
def test_presets_learn_save_and_load(preset, corpus, tmp_path):
    arousal = replace(corpus.curves, dimensions=["arousal"], values=[v[:, :1] for v in corpus.curves.values])
    model, skipped = affetto.train_curves(corpus.paths, arousal, preset=preset)
    model.save(tmp_path / "model")
    table = affetto.load_model(tmp_path / "model").curve(corpus.unseen_path)
    assert not skipped
    assert list(table) == ["track", "path", "time", "arousal"]
    np.testing.assert_array_equal(table["time"], np.arange(30) / 2)
    np.testing.assert_array_equal(table["arousal"], model.curve([corpus.unseen_path])["arousal"])
    assert pearsonr(table["arousal"], corpus.unseen)[0] > 0.8


def test_the_papers_feature_counts(corpus):
    inputs = [PRESETS[name].inputs[0] for name in ("spectral", "dynamics+rhythm+spectral+harmony", "run2", "run3")]
    features = analyse(corpus.paths[0], inputs).features
    assert [features[each].shape[1] for each in inputs] == [78, 102, 184, 26]
    assert [len(PRESETS[name].inputs) for name in ("run4", "run5")] == [5, 3]


@pytest.mark.parametrize(("name", "rate"), [("a.wav", 22_050), ("a.mp3", 44_100), ("a.mp3", 22_050), ("a.m4a", 48_000)])
def test_an_event_at_20_s_lands_on_the_20_s_step(name, rate, model, tmp_path):
    y = soxr.resample(hiss(7, np.where(np.arange(50) == 40, 0.7, -0.6)), RATE, rate)
    path = tmp_path / name
    path = encode(path, y, rate, "libmp3lame", bit_rate=64_000) if name == "a.mp3" else write(path, y, rate)
    table = model.curve(path)
    rise = table["arousal"] - np.median(table["arousal"])
    assert table["time"][rise.argmax()] == 20.0
    assert np.abs(rise[[39, 41]]).max() < 0.2 * rise.max()


def test_the_bundled_model_follows_new_music_and_does_not_anticipate_it(bundled, tmp_path):
    y = np.append(synthesize(0, -1, 20) / 4, synthesize(0, 1, 20))
    arousal = bundled.curve(write(tmp_path / "mix.wav", y))["arousal"]
    rise = arousal[-1] - arousal[39]
    assert rise > 0.2
    assert np.ptp(arousal[20:40]) < 0.1 * rise < arousal[44] - arousal[39]


def test_steady_sound_gives_no_ramp(bundled, model, tmp_path):
    path = write(tmp_path / "steady.wav", np.tile(hiss(0, np.zeros(1)), 90))
    assert np.ptp(values(bundled.curve(path)), axis=0).max() < 0.003
    assert np.ptp(model.curve(path)["drift"][2:-2]) < 0.03  # its labels fell by 0.02 each step


def test_the_bundled_curve_does_not_depend_on_codec_rate_level_or_silence(bundled, data, tmp_path):
    source = data / "deam" / "originals" / "125.mp3"
    expected = values(bundled.curve(source))
    np.testing.assert_allclose(values(bundled.curve(data / "deam" / "clips" / "125.ogg")), expected, atol=0.03)
    short = write(tmp_path / "short.wav", affetto.load(source)[: 12 * RATE] * 0.8)
    expected = values(bundled.curve(short))
    for name, path in renditions(short, tmp_path).items():
        curve = values(bundled.curve(path))[7 if "silence" in name else 0 :][: len(expected) - 1]
        np.testing.assert_allclose(curve, expected[:-1], atol=0.05, err_msg=name)


def test_the_bundled_curve_imports_nothing_slow(corpus):
    code = "import sys; from affetto.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code, "curve", corpus.unseen_path], capture_output=True, text=True)
    assert done.stdout.startswith("track,path,time,valence,arousal\nnew,")
    assert not {"sklearn", "librosa", "matplotlib", "scipy"} & set(done.stderr.split())


def test_blocks_and_a_second_decoding_change_nothing(tmp_path, monkeypatch):
    path = write(tmp_path / "a.wav", np.append(np.zeros(6 * RATE), synthesize(0.5, 0.5, 31.2)))
    sets = [*PRESETS["default"].inputs, FeatureSet(("mfcc",), (8.0,), frame=256)]
    whole = analyse(path, sets)
    monkeypatch.setattr(curve_features, "_CHUNK_STEPS", 9)
    monkeypatch.setattr("affetto.audio.track._TRACK_BYTES", RATE)
    pieces = analyse(path, sets)
    assert (pieces.count, pieces.sounding) == (74, range(12, 74))
    for each in sets:
        np.testing.assert_allclose(pieces.features[each], whole.features[each], rtol=1e-3, atol=1e-3)


def test_silence_is_neutral_and_gets_no_score(bundled, model, corpus, tmp_path):
    silent = write(tmp_path / "silent.wav", np.zeros(3 * RATE))
    with pytest.warns(UserWarning, match="silent.wav: is silent"):
        np.testing.assert_array_equal(values(bundled.curve(silent)), np.zeros((6, 2)))
    np.testing.assert_allclose(model.neutral, [0, np.vstack(corpus.curves.values)[:, 1].mean()])
    y = music(5)
    plain, padded = write(tmp_path / "a.wav", y), write(tmp_path / "b.wav", np.pad(y, (2 * RATE, RATE)))
    expected = np.pad(values(bundled.curve(plain)), ((4, 2), (0, 0)))
    np.testing.assert_allclose(values(bundled.curve(padded)), expected, atol=1e-3)
    scores = model.score([plain, silent, padded])
    assert [str(problem) for problem in scores.skipped] == [f"{silent}: is silent"]
    np.testing.assert_allclose(scores["arousal"], [model.curve(plain)["arousal"].mean()] * 2, atol=1e-3)


def test_a_gap_of_hiss_is_neutral_like_a_silent_one(bundled, tmp_path, rng):
    y = music(5)
    gap = rng.normal(0, y.std() / 60, 12 * RATE)
    curve = values(bundled.curve(write(tmp_path / "a.wav", np.concatenate([y, gap, y]))))
    first = 2 * len(y) // RATE
    np.testing.assert_array_equal(curve[first + 2 : first + 22], 0)
    assert curve[:first].all() and curve[first + 25 :].all()


@pytest.mark.filterwarnings("ignore:.* is silent")
@pytest.mark.parametrize("samples", [2, 200, 5000, 17_000])
def test_very_short_clips_and_inner_silence_stay_on_the_scale(samples, bundled, tmp_path, rng):
    y = rng.normal(0, 0.2, samples)
    for signal, steps in ((y, max(1, round(samples / 11025))), (np.concatenate([y, np.zeros(30 * RATE), y]), None)):
        curve = values(bundled.curve(write(tmp_path / "a.wav", signal)))
        assert (np.abs(curve) <= 1).all()
        assert steps in (None, len(curve))


def test_the_level_does_not_memorise_noise(rng):
    tracks = [list(rng.normal(size=(2, 20, 4))) for _ in range(200)]
    values = [np.full((20, 1), rng.normal()) for _ in range(100)]
    level = Level.fit(tracks[:100], values, list(range(100)), np.arange(100) % 4)[-1]
    whole = Sections(np.array([0, 20]), np.empty(0))
    assert np.std([level.predict(track, whole)[0] for track in tracks[100:]]) < 0.3


def test_balancing_weights_loosen_correlated_dimensions_only(rng):
    Y = rng.multivariate_normal([3, 0], [[1, 0.6], [0.6, 1]], 5000)
    covariance = np.cov(Y.T, aweights=balancing_weights(Y))
    assert 0.25 < covariance[0, 1] / np.sqrt(covariance.diagonal().prod()) < 0.45
    np.testing.assert_allclose(balancing_weights(Y[:, :1]), 1, atol=1e-5)


def test_sections_cut_at_a_large_change_only_and_smoothing_stops_there(rng):
    features = rng.normal(0, 0.5, (200, 30))
    assert find_sections(features).edges.tolist() == [0, 200]
    features[77:] += 1.5
    assert find_sections(features).edges.tolist() == [0, 77, 200]
    x, t, depth = rng.normal(size=60), np.arange(60), np.repeat([0, 0.7, 20.7], [25, 15, 20])
    weights = np.exp(-0.5 * ((t[:, None] - t) / 9) ** 2 - np.abs(depth[:, None] - depth))
    smoothed = Sections(np.array([0, 25, 40, 60]), np.array([0.7, 20])).smooth(x, 9)
    np.testing.assert_allclose(smoothed, weights @ x / weights.sum(axis=1), atol=1e-4)


@pytest.mark.parametrize("preset", ["default", "run3"])
def test_untidy_labels_are_handled_or_named(preset, corpus, tmp_path):
    times, paths = list(corpus.curves.times), list(corpus.paths)
    times[0], times[1], times[2] = times[0] + 60, times[1] + 3, times[2] + 0.5
    labels = list(corpus.curves.values)
    times[3], labels[3] = np.delete(times[3], [4, 6, 7, 20]), np.delete(labels[3], [4, 6, 7, 20], axis=0)
    times[4], labels[4] = times[4][:1], labels[4][:1]
    paths[5], paths[6] = write(tmp_path / "silent.wav", np.zeros(9 * RATE)), tmp_path / "missing.wav"
    with pytest.warns(
        UserWarning, match=r"t1.wav: its labels run from 3 to 10 s, and its audio ends at 7.5 s; .* out$"
    ):
        model, skipped = affetto.train_curves(paths, replace(corpus.curves, times=times, values=labels), preset=preset)
    assert [problem.path.name for problem in skipped] == ["t0.wav", "silent.wav", "missing.wav"]
    assert np.isfinite(values(model.curve(corpus.unseen_path))).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", ["default", "run4", "knn"])
def test_two_tracks_of_one_group_with_constant_labels(preset, corpus):
    two = corpus.curves.keep([0, 3])
    flat = replace(two, values=[np.full_like(v, 7.0) for v in two.values])
    paths, options = [corpus.paths[0], corpus.paths[3]], {"preset": preset, "groups": ["x", "x"]}
    with pytest.raises(ValueError, match="nothing to learn"):
        affetto.train_curves(paths, flat, **options)
    model, _ = affetto.train_curves(paths, replace(flat, values=[flat.values[0], flat.values[1] + 1]), **options)
    np.testing.assert_allclose(values(model.curve(corpus.unseen_path)), 7.5, atol=0.51)


def test_impossible_training_is_refused(corpus):
    with pytest.raises(ValueError, match="at least 2 usable tracks"):
        affetto.train_curves(corpus.paths[:1], corpus.curves.keep([0]))
    with pytest.raises(ValueError, match="there are 2 paths"):
        affetto.train_curves(corpus.paths[:2], corpus.curves)
    with pytest.raises(ValueError, match=r'"dar:10"; choose from default, run1'):
        affetto.train_curves(corpus.paths, corpus.curves, preset="dar:10")
    with pytest.raises(ValueError, match="of other groups"):
        affetto.evaluate_curves(corpus.paths, corpus.curves, groups=[0] * 8)


def test_a_model_whose_parts_do_not_fit_is_refused(model, tmp_path):
    write_model(tmp_path / "odd", model.content() | {"dimensions": ["one"]})
    with pytest.raises(ValueError, match=r"odd: .*do not fit"):
        affetto.load_model(tmp_path / "odd")


def test_metrics_match_scipy_and_are_0_for_a_constant(rng):
    a, b = rng.normal(size=(2, 60, 1))
    correlation, rmse = curve_metrics(a, b)
    assert correlation == pytest.approx(pearsonr(a, b)[0])
    assert rmse == pytest.approx(np.linalg.norm(a - b) / np.sqrt(60))
    assert curve_metrics(np.full_like(a, 0.1), b)[0] == curve_metrics(a, np.full_like(a, 0.1))[0] == 0


def test_intervals_are_paired_and_resample_groups(rng):
    errors = np.repeat(rng.uniform(1, 2, 40), 10)
    predicted = {"model": list(errors[:, None, None]), "ramp": list(errors[:, None, None] + 0.01)}
    tracks = [""] * 400, np.repeat(np.arange(40), 10), np.zeros(400), [], [np.zeros((1, 1))] * 400
    result = CurveEvaluation(["x"], *tracks, predicted, seed=0, skipped=[])
    width = np.ptp(result.estimate("model", "x", "rmse").interval)
    assert width == pytest.approx(2 * 1.96 * errors.std() / np.sqrt(40), rel=0.1)
    assert result.estimate("model", "x", "rmse", against="ramp").interval == pytest.approx((-0.01, -0.01))


def test_evaluation_holds_tracks_out(corpus, rng):
    offsets = replace(corpus.curves, values=[v * 0 + rng.normal(size=2) for v in corpus.curves.values])
    changed = replace(offsets, values=[offsets.values[0] + 9, *offsets.values[1:]])
    groups = [0, 0, 1, 1, 2, 2, 3, 3]
    a, b = (affetto.evaluate_curves(corpus.paths, c, "run3", groups=groups, folds=2) for c in (offsets, changed))
    assert (a.folds[::2] == a.folds[1::2]).all()
    for system in ("run3", "constant"):
        same = [np.array_equal(*pair) for pair in zip(a.predicted[system], b.predicted[system], strict=True)]
        assert same == (a.folds == a.folds[0]).tolist()
    assert a.estimate("run3", "arousal", "rmse").interval is None


def test_evaluate_command(corpus, tmp_path, capsys):
    command = ["evaluate", str(corpus.folder), str(corpus.table), "--folds", "2"]
    assert main([*command, "--json", "--report", str(tmp_path / "report.html")]) == 0
    rows = {(row["dimension"], row["model"]): row for row in json.loads(capsys.readouterr().out)["results"]}
    assert rows["arousal", "default"]["correlation"]["minus_ramp"]["interval"][0] > 0.3
    assert rows["drift", "ramp"]["correlation"]["mean"] == pytest.approx(1)
    assert rows["drift", "constant"]["correlation"]["mean"] == 0
    assert (tmp_path / "report.html").read_text().count("<img") == 6
    assert main([*command, "--representation", "run3"]) == 0
    assert {"run3", "constant", "ramp", "RMSE"} <= set(capsys.readouterr().out.split())


def test_train_and_curve_commands_on_deams_wide_files(corpus, tmp_path, capsys):
    header = ",".join(["song_id", *(f"sample_{500 * step}ms" for step in range(2, 42))])
    rows = [",".join([f"t{i}", *map(str, v[2:, 0])]) for i, v in enumerate(corpus.curves.values)]
    (tmp_path / "arousal.csv").write_text("\n".join([header, *rows]))
    (tmp_path / "broken.mp3").write_bytes(b"no music")
    model, picture = str(tmp_path / "model"), tmp_path / "curve.png"
    assert main(["train", str(corpus.folder), str(tmp_path / "arousal.csv"), "-o", model]) == 0
    capsys.readouterr()
    paths = [str(corpus.unseen_path), str(tmp_path / "broken.mp3")]
    assert main(["curve", *paths, "--model", model, "--plot", str(picture)]) == 1
    out, err = capsys.readouterr()
    assert pearsonr([float(row["arousal"]) for row in csv.DictReader(io.StringIO(out))], corpus.unseen)[0] > 0.9
    assert "broken.mp3" in err
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert main(["curve", paths[1]]) == 2
    assert main(["curve", paths[0], "--plot", str(tmp_path / "curve.txt")]) == 2
    assert main(["curve", paths[0], "-o", paths[0]]) == 2


def test_plot_curve_draws_the_named_track(model, corpus):
    table = model.curve(corpus.paths[:2])
    ax = affetto.plot_curve(table, "t1", ax=Figure().subplots())
    np.testing.assert_array_equal(ax.lines[0].get_ydata()[:-1], table["arousal"][table["track"] == "t1"])
    with pytest.raises(ValueError, match="has 2 tracks"):
        affetto.plot_curve(table)


@pytest.mark.parametrize(("level", "low", "high"), [(0.2, -1, 1), (5, 0, 5)])
def test_a_small_drift_is_drawn_on_the_full_axis(level, low, high):
    table = {"track": ["a"] * 9, "path": ["a"] * 9, "time": np.arange(9) / 2, "x": level + np.arange(9) / 100}
    bottom, top = affetto.plot_curve(table, ax=Figure().subplots()).get_ylim()
    assert low - 0.2 < bottom <= low and high <= top < high + 0.3
