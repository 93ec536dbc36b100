"""Feature streams: the named sets of frames that a window of audio is turned into.

Their formulas are in the core's dsp/streams/.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from ..._runtime.native import core
from ..._types import Array
from ..decode import RATE
from ..mfcc import mfcc
from .columns import column_names as column_names
from .constants import constants

STREAMS = ("mfcc", *core.stream_names)
SUMMARIES = frozenset(STREAMS) - {"mfcc", "cepstrum", "chroma", "onsets"}
"""The streams that have one frame for a window."""

_NUMBERS = {name: number for number, name in enumerate(core.stream_names)}


def extract(window: Array, names: Iterable[str]) -> dict[str, Array]:
    """Compute the named streams of `window`, which is mono at 22,050 Hz. Each is (T, D), float32 and finite.

    A window of under one second is padded with silence.
    """
    samples = np.asarray(window, np.float32)
    if samples.ndim != 1 or not np.isfinite(np.vdot(samples, samples)):
        raise ValueError(f"a window must be finite mono samples; this one has shape {samples.shape}")
    names = list(names)
    if unknown := [name for name in names if name not in STREAMS]:
        raise ValueError(f"no stream named {unknown[0]!r}; choose from {', '.join(STREAMS)}")
    return {name: frames for name, (frames,) in extract_each([samples], names).items()}


def extract_each(windows: Sequence[Array], names: Sequence[str]) -> dict[str, list[Array]]:
    """For each of the named streams, what `extract` gives for each of some float32 windows."""
    windows = [np.pad(window, (0, RATE - len(window))) if len(window) < RATE else window for window in windows]
    numbers = [_NUMBERS[name] for name in names if name != "mfcc"]
    frames = iter(_streams().extract(windows, numbers) if numbers else ())
    return {name: list(map(mfcc, windows)) if name == "mfcc" else next(frames) for name in names}


@cache
def _streams() -> "core.Streams":
    return core.Streams(constants())
