"""What a SPEC asks a model to be made of."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass

from ...audio.streams import STREAMS
from .specs import KernelChoice, View, parse_spec

COMBINED = "combined"
MOOD = "mood"
WHOLE = "whole"
USUAL_WINDOW = 10.0
LONGEST_WINDOW = 600.0
"""Seconds. Of a longer track, `WHOLE` takes this much from the middle."""

Window = float | str | None
"""How much audio a density describes: a number of seconds, `WHOLE`, or None for what the SPEC usually has."""

_SUMMARIES = (
    *("levels", "contrast", "partials"),
    *("crest", "attacks", "swings", "modulation", "ripples", "synchrony"),
    *("pulse", "tempo", "metre", "repetition"),
    *("register", "melody", "chords", "key"),
)

DEFAULT_VIEWS: tuple[str, ...] = (
    "cepstrum/dar:10",
    "onsets/var:2",
    *(f"{stream}/mean" for stream in _SUMMARIES),
)
"""Each is STREAM/SPEC: a stream of `audio.streams` and the representation fitted to it."""

MOOD_VIEWS: tuple[str, ...] = (
    "levels+partials+attacks+modulation+ripples+pulse+pulse+metre+melody+melody"
    "+degrees+fundamentals+intervals+intervals+intonation+voice+voice/mean:256",
    "levels+partials+crest+crest+attacks+swings+modulation+ripples+pulse+melody+intonation/mean:128",
)
"""The bundled model's two blends. Valence draws mostly on the first, and arousal on both."""

_NAMED = {COMBINED: DEFAULT_VIEWS, MOOD: MOOD_VIEWS}


@dataclass(frozen=True)
class KernelRecipe:
    """Kernels to add up with learned weights if `combine`, or else to choose among by cross-validation."""

    choices: list[KernelChoice]
    combine: bool

    @staticmethod
    def of(spec: str) -> "KernelRecipe":
        """Parse `combined`, `mood`, one SPEC, or several joined by commas, of which each gives its usual kernel."""
        texts = [text for part in spec.split(",") for text in _NAMED.get(part.strip().lower(), [part])]
        parsed = [parse_spec(text) for text in texts]
        for choices, text in zip(parsed, texts, strict=True):
            if not set(choices[0].view.streams) <= set(STREAMS):
                raise ValueError(f"representation {text!r}: no such stream; choose from {', '.join(STREAMS)}")
        if len(parsed) == 1:
            return KernelRecipe(parsed[0], combine=False)
        return KernelRecipe(list(dict.fromkeys(choices[0] for choices in parsed)), combine=True)

    @property
    def views(self) -> list[View]:
        return list(dict.fromkeys(choice.view for choice in self.choices))


def window_layout(window: Window, specs: Iterable[str] = ()) -> tuple[float, int]:
    """Return the seconds in a window, and the most windows that a track gets.

    Madsen et al. fit one density to each whole excerpt, so that is the default with their kernel, `+raw`.
    """
    if window is None:
        window = WHOLE if any("+raw" in spec.lower() for spec in specs) else USUAL_WINDOW
    if window == WHOLE:
        return LONGEST_WINDOW, 1
    if isinstance(window, bool) or not isinstance(window, numbers.Real) or not 1 <= float(window) <= LONGEST_WINDOW:
        raise ValueError(f'the window is "{WHOLE}" or from 1 to {LONGEST_WINDOW:g} seconds, not {window!r}')
    return float(window), 8
