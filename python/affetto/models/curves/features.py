"""From an audio file to features each 500 ms, a block of audio at a time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np

from ..._runtime.native import core
from ..._runtime.threads import parallel_map
from ..._types import STEP, Array, StrPath
from ...audio.decode import RATE, stream
from ...audio.descriptors.extract import descriptors, expand_names
from ...audio.descriptors.series import Series, window_statistics
from ...audio.descriptors.settings import DescriptorSettings
from ...audio.hiss import hiss_hops
from ...audio.loudness import HOP, STANDARD_LEVEL, Loudness
from ...audio.track import Reader, measured
from ..views.front_end import FrontEnd, TrackDensities

_STEP_SAMPLES = round(STEP * RATE)
_HOPS = {256: 147, 512: 245, 1024: 525}  # near half the frame, and dividing a step
_CHUNK_STEPS = 120
_CHUNKS_AT_ONCE = 6  # bounds the memory, however many cores there are
_CONTEXT_STEPS = 6  # on each side of a window, for the descriptors that look around them
_LONGEST_WINDOW = 60.0
_LEFT_OVER = 0.25  # the share of a score model's window that may go unheard, about as in a score
_SILENCE = STANDARD_LEVEL / 1000
_LONGEST_REST = 4.0  # seconds of silence that are still part of the music
_SPILL = 0.1  # seconds of sound, such as a codec's pre-echo, that do not make a step sounding


def _logarithm(knee: float) -> Callable[[Array], Array]:
    return lambda values: np.log1p(values / knee)


def _bands(values: Array, count: int) -> Array:
    return values.reshape(len(values), count, -1)


def _interval_content(chromagram: Array) -> Array:
    """The chroma's Fourier magnitudes, which are the same in every key."""
    spectrum = np.abs(np.fft.rfft(_bands(chromagram[:, :60], 5).sum(axis=1)))
    return spectrum[:, 1:] / (spectrum[:, :1] + 1e-6)


_KNEES = {
    "rms": 1e-3,
    "flux": 0.1,
    "roughness": 0.1,
    "kurtosis": 1,
    "centroid": 100,
    "spread": 100,
    "rolloff85": 100,
    "rolloff95": 100,
    "zero_crossing_rate": 50,
    "attack_slope": 0.05,
    "attack_time": 0.01,
    "fluctuation_peak": 100,
    "tempo": 100,
}
DERIVED: dict[str, tuple[str, Callable[[Array], Array]]] = {
    **{f"log_{name}": (name, _logarithm(knee)) for name, knee in _KNEES.items()},
    "log_skewness": ("skewness", np.arcsinh),
    "band_level": ("mel_level", lambda mel: _bands(mel, 10).mean(axis=2)),
    "band_contrast": ("mel_level", lambda mel: _bands(mel, 5).std(axis=2)),
    "band_rise": (
        "mel_level",
        lambda mel: np.log1p(_bands(np.diff(mel, axis=0, prepend=mel[:1]).clip(0), 5).mean(axis=2)),
    ),
    "band_fluctuation": ("fluctuation_spectrum", lambda f: _bands(np.log1p(f[:, 1:61] / 100), 10).mean(axis=2)),
    "register": ("chromagram", lambda chromagram: _bands(chromagram[:, :60], 5).mean(axis=2)),
    "interval_content": ("chromagram", _interval_content),
}
"""Series made from a descriptor: heavy tails compressed, and wide series summed into a few bands."""


@dataclass(frozen=True)
class FeatureSet:
    """The `statistics` of the named series over `windows` (seconds) that end where a step ends.

    `names` are descriptors, groups or `DERIVED` series, and `frame` is the frames' length in samples.
    """

    names: tuple[str, ...]
    windows: tuple[float, ...] = (STEP,)
    frame: int = 1024
    statistics: tuple[str, ...] = ("mean", "std")

    def __post_init__(self) -> None:
        if max(self.windows) > _LONGEST_WINDOW:
            raise ValueError(f"it has a window of over {_LONGEST_WINDOW:g} s")

    @cached_property
    def series_names(self) -> list[str]:
        return [n for name in self.names for n in ([name] if name in DERIVED else expand_names(name))]


@dataclass(frozen=True)
class Windows:
    """A score model's windows over all of a track's sound. `spans`, (W, 2), are their starts and stops in steps."""

    spans: Array
    densities: TrackDensities


@dataclass(frozen=True)
class Steps:
    """A track of `count` steps, and the (steps, F) `features` of those that are `sounding`.

    Only the silence at the ends is left out. A track that is silent throughout has no features.
    """

    count: int
    sounding: range
    features: dict[FeatureSet, Array]
    gaps: tuple[slice, ...] = ()
    """The steps of each long silence between the ends."""
    windows: Windows | None = None

    def padded(self, curve: Array, neutral: Array) -> Array:
        """The whole track's curve from that of its sounding steps, with the `neutral` values in its silences."""
        values = np.tile(neutral, (self.count, 1))
        values[self.sounding.start : self.sounding.stop] = curve
        for gap in self.gaps:
            values[gap] = neutral
        return values


def analyse(path: StrPath, feature_sets: Iterable[FeatureSet], front_end: FrontEnd | None = None) -> Steps:
    """Decode a file, bring the whole of it to the standard level, and describe each step.

    Step i covers 0.5 i to 0.5 (i + 1) seconds; a last, partial one counts if half of it is there.
    A score model's `front_end` also describes its windows, in the same pass.
    """
    with measured(partial(stream, path)) as (loudness, read):
        return _steps(loudness, read, list(dict.fromkeys(feature_sets)), front_end)


def _steps(loudness: Loudness, read: Reader, sets: list[FeatureSet], front_end: FrontEnd | None) -> Steps:
    count, gain = max(1, int(loudness.samples / _STEP_SAMPLES + 0.5)), loudness.gain()
    if loudness.is_silent():
        return Steps(count, range(0), {})
    powers = loudness.powers()
    powers[hiss_hops(powers, (STANDARD_LEVEL / gain) ** 2, read)] = 0
    audible = np.flatnonzero(powers * gain**2 > _SILENCE**2) * (HOP / RATE)
    onset, end = float(audible[0]), float(audible[-1])
    breaks = np.flatnonzero(np.diff(audible) > _LONGEST_REST)
    gaps = tuple(slice(int((audible[i] - _SPILL) / STEP) + 1, int((audible[i + 1] + _SPILL) / STEP)) for i in breaks)
    first = min(int((onset + _SPILL) / STEP), count - 1)
    sounding = range(first, min(max(int((end - _SPILL) / STEP + 1), first + 1), count))

    history = _CONTEXT_STEPS + math.ceil(max((max(each.windows) for each in sets), default=0) / STEP)
    width = round(front_end.window_seconds / STEP) if front_end else 0
    spans = _window_spans(sounding, gaps, width) if front_end else np.empty((0, 2), int)

    def describe(chunk: tuple[Array, int, range]) -> tuple[list[Array], TrackDensities | None]:
        samples, origin, steps = chunk
        y = samples * np.float32(gain)
        inside = range(steps.start - origin, steps.stop - origin)
        features = step_features(y[: (inside.stop + _CONTEXT_STEPS) * _STEP_SAMPLES], inside, sets)
        own = spans[(steps.start <= spans[:, 0]) & (spans[:, 0] < steps.stop)]
        windows = [core.levelled(y[start:stop], 1) for start, stop in ((own - origin) * _STEP_SAMPLES).tolist()]
        return features, front_end.describe(front_end.frames(windows)) if front_end and windows else None

    chunks = _chunks(read(), sounding, history, max(_CONTEXT_STEPS, width))
    each = map if len(sounding) <= _CHUNK_STEPS else parallel_map
    results: list[tuple[list[Array], TrackDensities | None]] = []
    for _ in range(0, len(sounding), _CHUNK_STEPS * _CHUNKS_AT_ONCE):
        results += each(describe, islice(chunks, _CHUNKS_AT_ONCE))
    parts, described = zip(*results, strict=True)
    features = {s: np.concatenate([part[i] for part in parts]) for i, s in enumerate(sets)}
    if onset - first * STEP > _SPILL and len(sounding) > 1:  # a partly silent first step takes after the second
        for values in features.values():
            values[0] = values[1]
    windows = Windows(spans, TrackDensities.join([part for part in described if part])) if front_end else None
    return Steps(count, sounding, features, gaps, windows)


def _window_spans(sounding: range, gaps: Sequence[slice], width: int) -> Array:
    """Windows of `width` steps, spread evenly over each stretch of sound. A shorter stretch is one window."""
    edges = [0, *(edge for gap in gaps for edge in (gap.start, gap.stop)), sounding.stop]
    edges = [min(max(edge, sounding.start), sounding.stop) for edge in edges]
    spans = []
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        if (length := last - first) > 0:
            count = max(1, math.ceil(length / width - _LEFT_OVER))
            for window in range(count):
                start = first + max(0, min(round((window + 0.5) * length / count - width / 2), length - width))
                spans.append((start, min(start + width, last)))
    return np.array(spans or [(sounding.start, min(sounding.start + width, sounding.stop))])


def step_features(y: Array, steps: range, feature_sets: Sequence[FeatureSet]) -> list[Array]:
    """A (len(steps), F) float32 array for each set, from one pass over `y` for each frame length."""
    ends = np.arange(steps.start + 1, steps.stop + 1) * STEP
    statistics = {}
    for frame in {each.frame for each in feature_sets}:
        sets = [each for each in feature_sets if each.frame == frame]
        names = {name for each in sets for name in each.series_names}
        sources = [DERIVED[name][0] if name in DERIVED else name for name in names]
        series = descriptors(y, sources, settings=DescriptorSettings(frame, _HOPS[frame]))
        for name in names & DERIVED.keys():
            source, derive = DERIVED[name]
            series[name] = Series(series[source].times, derive(series[source].values))
        for window in {window for each in sets for window in each.windows}:
            wanted = {name: series[name] for each in sets if window in each.windows for name in each.series_names}
            statistics[frame, window] = window_statistics(wanted, ends - window, window)
    return [
        np.column_stack(
            [
                statistics[each.frame, window][f"{name}_{statistic}"]
                for window in each.windows
                for name in each.series_names
                for statistic in each.statistics
            ]
        ).astype(np.float32)
        for each in feature_sets
    ]


def _chunks(blocks: Iterable[Array], steps: range, history: int, future: int) -> Iterator[tuple[Array, int, range]]:
    """Overlapping pieces of the audio of `steps`, each with its first step and the steps that have their context."""
    blocks, buffer, offset = iter(blocks), np.empty(0, np.float32), 0
    for first in steps[::_CHUNK_STEPS]:
        last = min(first + _CHUNK_STEPS, steps.stop)
        origin = max(first - history, steps.start)
        start, stop = origin * _STEP_SAMPLES, min(last + future, steps.stop) * _STEP_SAMPLES
        pieces, end = [buffer[start - offset :]], offset + len(buffer)
        while end < stop and (block := next(blocks, None)) is not None:
            if end + len(block) > start:
                pieces.append(block[max(0, start - end) :])
            end += len(block)
        buffer, offset = np.concatenate(pieces), start
        yield buffer[: stop - start], origin, range(first, last)
