"""Curves with other steps than 500 ms."""

from dataclasses import replace

import numpy as np
import pytest

import affetto


def rows(times, values, lead="x"):
    return "".join(f"{lead},{time},{value}\n" for time, value in zip(times, values, strict=True))


@pytest.mark.parametrize(("step", "start"), [(10, 0), (40, 0), (100, 1000), (250, 0), (300, 70), (500, 200)])
def test_a_finer_curve_is_averaged_over_each_step(table, rng, step, start):
    times = np.arange(start, 6000, step)
    values = rng.normal(size=len(times))
    held = np.full(7000, np.nan)  # each millisecond
    held[start : start + step * len(times)] = np.repeat(values, step)
    steps = held.reshape(-1, 500)
    covered = np.flatnonzero(np.isfinite(steps).sum(axis=1) >= 250)
    curves = table("track,time,joy\n" + rows(times[::-1] / 1000, values[::-1]))
    np.testing.assert_array_equal(curves.times[0], covered / 2)
    np.testing.assert_allclose(curves.values[0][:, 0], np.nanmean(steps[covered], axis=1), atol=1e-9)


@pytest.mark.parametrize(("step", "start"), [(1, 0), (0.7, 0.1), (2, 15.25), (30, 0)])
def test_a_coarser_curve_is_interpolated(table, rng, step, start):
    times, values = start + step * np.arange(8), rng.normal(size=8)
    curves = table("track,time,joy\n" + rows(times, values))
    expected = np.arange(np.ceil(2 * start), np.floor(2 * times[-1] + 1e-9) + 1) / 2
    np.testing.assert_array_equal(curves.times[0], expected)
    np.testing.assert_allclose(curves.values[0][:, 0], np.interp(expected, times, values), atol=1e-9)


def test_gaps_stay_gaps(table):
    assert table("track,time,joy\n" + rows([0, 1, 2, 9, 10], range(5))).times[0].tolist() == [
        *(0, 0.5, 1, 1.5, 2),
        *(9, 9.5, 10),
    ]
    assert table("track,time,joy\n" + rows([0, 0.25, 4, 4.25], range(4))).times[0].tolist() == [0, 4]


def test_each_participant_counts_once_whatever_the_rate(table):
    fast, slow = rows(np.arange(35) / 10, [1] * 35, "ann,x"), rows(range(4), [3, 5, 7, 9], "bob,x")
    curves = table("rater,track,time,joy\n" + fast + slow)
    np.testing.assert_allclose(curves.values[0][:, 0], (1 + np.arange(3, 10)) / 2)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("track,time_ms,joy\nx,15000,1\nx,15500,2\nx,16000,3", {}),
        ("track,Time (ms),joy\nx,15000,1\nx,16000,3", {}),
        ("track,seconds,joy\nx,15,1\nx,16,3", {}),
        ("track,time [min],joy\nx,0.25,1\nx,0:16,3", {}),
        ("musicId,frameTime,joy,participant\nx,15,1,p\nx,15.5,2,p\nx,16,3,p", {}),
        ("track,time,dimension,value\nx,15,joy,1\nx,16,joy,3", {}),
        ("track,dimension,sample_15000ms,sample_16000ms\nx,joy,1,3", {}),
        ("track,Zeit,joy\nx,15000,1\nx,16000,3", {"time_ms": "Zeit"}),
        ("track,Zeit (ms),joy\nx,15000,1\nx,16000,3", {"time": "Zeit (ms)"}),
    ],
)
def test_names_and_units_of_time(table, text, columns):
    curves = table(text, **columns)
    assert (curves.dimensions, curves.times[0].tolist()) == (["joy"], [15, 15.5, 16])
    np.testing.assert_allclose(curves.values[0][:, 0], [1, 2, 3])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([0, 0.9, 4.1, 5.6, 12.3, 13], "no regular step"),
        (range(0, 4000, 40), "40 s apart.*time_ms="),
        ([0, 1, 1, 2], 'row 4: "x" has a second joy at 1 s'),
    ],
)
def test_doubtful_times_are_refused(table, times, message):
    with pytest.raises(ValueError, match=message):
        table("track,time,joy\n" + rows(times, range(len(times))))


def test_constant_curves_are_refused(table, music):
    paths = sorted(music.audio.iterdir())[:3]
    times = np.arange(4) / 2
    curves = table("track,time,joy\n" + "".join(rows(times, [0.1] * 4, path.stem) for path in paths))
    with pytest.raises(ValueError, match=r'every usable label of "joy" is 0\.1'):
        affetto.train(music.audio, curves)
    # The only other value comes after the end of the audio.
    late = replace(curves, times=[np.append(times, 60)] * 3, values=[np.array([[0.1]] * 4 + [[1]])] * 3)
    with pytest.warns(UserWarning, match="left out"), pytest.raises(ValueError, match="nothing to learn"):
        affetto.evaluate_curves(paths, late)
