"""From a file to the windows that models see: trimmed, at the standard level, spread over the track."""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from .._checks import positive_number, whole_number
from .._runtime.native import core
from .._types import Array, Excerpt, StrPath
from .decode import RATE, AudioError, ExcerptReader, cut, load_excerpt, stream
from .errors import CannotSeek
from .hiss import SEGMENT, hiss_hops, is_faint_noise, silenced, touches_hiss
from .loudness import HOP, STANDARD_LEVEL, Loudness
from .seeking import SeekableTrack, seekable, sought_excerpt
from .track import Reader, measured

_TRIM = 10 ** (-34 / 10)  # power, relative to the track's, under which its ends are silence
_GAP = 10 ** (-50 / 10)  # the same inside the track, where quiet passages are music
_SEARCH = 16 * HOP  # how far outside the first and last loud hop the exact ends are sought
_LEFT_OVER = 0.27  # share of a window that may go unheard; odd, so that round lengths are far from a jump
_WORTH_SEEKING = 1.5  # a track's length over that of its windows, each with a second to spare
_GLANCES = 3  # half seconds, spread over a track, that give a first idea of its level
_END_SEARCHES = (1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # segments from an end within which the sound is sought


def track_windows(
    path: StrPath,
    seconds: float,
    limit: int,
    excerpt: Excerpt | None = None,
    *,
    seek: bool = False,
    reader: ExcerptReader | None = None,
) -> list[Array]:
    """At most `limit` float32 windows of `seconds` each, spread evenly over a track or its excerpt.

    Silence at the ends is trimmed to the sample, the whole track is brought to the standard level,
    and each window loses its constant offset. A gap of hiss is silenced, windows that fall in a
    silent gap are left out, and a track shorter than `seconds` is one shorter window. `excerpt` is
    (start, duration) in seconds.
    Raises `AudioError` for a track that is unreadable, silent or under 1 s.

    With `seek`, only the windows and the ends of a long track are decoded where that can be done exactly, and the level
    is that of the windows. With a `reader`, the excerpt comes from that instead.
    """
    width = max(1, round(positive_number(seconds, "seconds") * RATE))
    limit = whole_number(limit, "limit")
    shortest = _WORTH_SEEKING * limit * (seconds + 1)
    if seek and not reader and (excerpt is None or excerpt[1] >= shortest):
        with suppress(CannotSeek), seekable(path, shortest, excerpt) as track:
            return _sought_windows(track, width, limit)

    def decode() -> Iterable[Array]:
        if excerpt is None:
            return stream(path)
        return [reader.read(*excerpt) if reader else (sought_excerpt if seek else load_excerpt)(path, *excerpt)]

    with measured(decode) as (loudness, read):
        if loudness.samples < RATE:
            length = math.floor(100 * loudness.samples / RATE) / 100
            raise AudioError(path, f"too short: {length:.2f} s, and at least 1 s is needed")
        if loudness.is_silent():
            raise AudioError(path, "silent")
        windows = _cut_windows(read, loudness, width, limit)
    if len(windows[0]) < 0.9 * min(1, seconds) * RATE:
        raise AudioError(path, "too short: silent but for less than 1 s of sound")
    return windows


def _cut_windows(read: Reader, loudness: Loudness, width: int, limit: int) -> list[Array]:
    """Place the windows roughly from the hops' powers, read them with margins, then cut them exactly."""
    gain, powers = loudness.gain(), loudness.powers()
    level = (STANDARD_LEVEL / gain) ** 2
    hiss = hiss_hops(np.where(_between_loud(powers > _TRIM * level), powers, 0), level, read)
    powers[hiss] = 0
    loud = np.flatnonzero(powers > _TRIM * level)
    first, last = HOP * int(loud[0]), min(HOP * int(loud[-1] + 1), loudness.samples)
    centres = _centres(core.momentary_powers(powers) > _GAP * level, first, last, width, limit)

    spans = _around_ends(first, last)
    spans += [(max(0, s - _SEARCH), s + width + _SEARCH) for s in _starts(centres, first, last, width)]
    head, tail, *pieces = cut(silenced(read(), hiss) if hiss.any() else read(), spans)
    first, last = _exact_ends(spans, head, tail, _TRIM * level)
    return [
        core.levelled(piece[start - origin : min(start + width, max(last, first + 1)) - origin], gain)
        for start, (origin, _), piece in zip(_starts(centres, first, last, width), spans[2:], pieces, strict=True)
    ]


def _sought_windows(track: SeekableTrack, width: int, limit: int) -> list[Array]:
    """The windows of a track that has no gap where they fall. Raises `CannotSeek` if it may have one.

    The ends depend on the level, and the level is measured in windows that depend on the ends. So both are
    found from a few glances first, and then again from the windows.
    """
    first, last = 0, track.samples
    for count, length in (_GLANCES, RATE // 2), (limit, width):
        hops = _hops(_starts(_midpoints(count), first, last, length), length)
        first, last = _ends(track, _TRIM * _level(track, hops))
        if last - first < limit * width:
            raise CannotSeek
    starts = _starts(_midpoints(limit), first, last, width)
    hops, (whole,) = _hops(starts, width), _hops([first], last - first)
    level, powers = _level(track, hops), [track.powers(each.start, each.stop) for each in hops]
    if any(np.mean(core.momentary_powers(each) > _GAP * level) < 0.5 for each in powers):
        raise CannotSeek
    if any(touches_hiss(track, each, whole, level) for each in [whole[:SEGMENT], *hops, whole[-SEGMENT:]]):
        raise CannotSeek
    # If most of the windows lie in a gap, their level is the gap's and nothing in them looks quiet.
    typical = starts[np.argsort([each.mean() for each in powers])[limit // 2]] + width // 2
    if is_faint_noise(track.read(typical, typical + SEGMENT * HOP)):
        raise CannotSeek
    return [core.levelled(track.read(start, start + width), STANDARD_LEVEL / level**0.5) for start in starts]


def _hops(starts: Iterable[int], width: int) -> list[range]:
    return [range(start // HOP, -(-(start + width) // HOP)) for start in starts]


def _level(track: SeekableTrack, hops: list[range]) -> float:
    """The gated power of these hops. Raises `CannotSeek` if they could be a silent gap in a louder track."""
    powers = np.concatenate([track.powers(each.start, each.stop) for each in hops])
    if powers.mean() < _GAP:
        raise CannotSeek
    return core.gated_power(powers)


def _ends(track: SeekableTrack, threshold: float) -> tuple[int, int]:
    """Where a track's power first rises over `threshold`, and where it last falls under it."""
    total = track.samples // HOP

    def outermost_loud_hop(at_end: bool) -> int:
        for count in _END_SEARCHES:
            start = max(0, total - count * SEGMENT) if at_end else 0
            if len(loud := np.flatnonzero(track.powers(start, start + count * SEGMENT) > threshold)):
                return start + int(loud[-1] if at_end else loud[0])
        raise CannotSeek

    spans = _around_ends(HOP * outermost_loud_hop(False), HOP * (outermost_loud_hop(True) + 1))
    return _exact_ends(spans, track.read(*spans[0]), track.read(*spans[1]), threshold)


def _around_ends(first: int, last: int) -> list[tuple[int, int]]:
    """The spans in which the exact ends lie, if the loud hops begin at `first` and end at `last`."""
    return [(max(0, first - _SEARCH), first + HOP), (max(0, last - HOP), last + _SEARCH)]


def _exact_ends(spans: list[tuple[int, int]], head: Array, tail: Array, threshold: float) -> tuple[int, int]:
    before, after = core.onset(head, HOP, threshold, False), core.onset(tail, HOP, threshold, True)
    return spans[0][0] + before, spans[1][0] + len(tail) - after


def _between_loud(loud: Array) -> Array:
    """Mark the hops from the first loud one to the last."""
    return np.logical_or.accumulate(loud) & np.logical_or.accumulate(loud[::-1])[::-1]


def _centres(sounding: Array, first: int, last: int, width: int, limit: int) -> list[float]:
    """The middles of the windows, as shares of the trimmed track. `sounding` marks its hops."""

    def audible(centres: list[float]) -> list[float]:
        starts = _starts(centres, first, last, width)
        sounds = [np.count_nonzero(sounding[start // HOP + 1 : (start + width) // HOP + 1]) for start in starts]
        least = min(float(max(sounds)), width / HOP) / 4
        return [centre for centre, sound in zip(centres, sounds, strict=True) if sound and sound >= least]

    needed = max(1, math.ceil((last - first) / width - _LEFT_OVER))
    centres = _midpoints(min(needed, limit))
    if audible(centres) == centres or not (choices := audible(_midpoints(needed))):
        return centres
    return [choices[int(share * len(choices))] for share in _midpoints(min(len(choices), limit))]


def _midpoints(count: int) -> list[float]:
    return [(index + 0.5) / count for index in range(count)]


def _starts(centres: list[float], first: int, last: int, width: int) -> list[int]:
    length = last - first
    return [first + max(0, min(round(centre * length - width / 2), length - width)) for centre in centres]
