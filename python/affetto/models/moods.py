"""Words for the regions of the valence-arousal plane, after Russell's circumplex."""

import numpy as np

from .._types import Array

SECTORS = {  # in degrees, anticlockwise from high valence at neutral arousal
    "happy": (0, 40),
    "excited": (40, 75),
    "energetic": (75, 110),
    "angry": (110, 160),
    "gloomy": (160, 185),
    "sad": (185, 255),
    "quiet": (255, 275),
    "calm": (275, 320),
    "content": (320, 360),
}
WORDS = tuple(SECTORS)
NEUTRAL = "neutral"
NOT_MUSIC = "not music"
"""The mood of speech, noise, hum and tones. Such tracks are nobody's neighbours, and stay out of playlists."""

DOUBTFUL_VALENCE = -0.17, 0.125
"""Between these the sign of valence is too often wrong, so a track gets a word for its arousal alone. The range is
lopsided because quiet, pleasant music tends to score below 0. `benchmarks.accuracy.mood_words` measures the borders."""

DOUBTFUL_AROUSAL = 0.15
"""Within this of 0, a track of doubtful valence is neutral."""

_TYPICAL_RADIUS = 0.5


def mood_words(valence: Array, arousal: Array) -> Array:
    """The word for each point on −1..1: that of its sector, unless its valence is doubtful."""
    starts = [start for start, _ in SECTORS.values()]
    sector = np.searchsorted(starts, np.degrees(np.arctan2(arousal, valence)) % 360, side="right") - 1
    doubtful = (valence > DOUBTFUL_VALENCE[0]) & (valence < DOUBTFUL_VALENCE[1])
    return np.select(
        [~doubtful, arousal >= DOUBTFUL_AROUSAL, arousal <= -DOUBTFUL_AROUSAL],
        [np.array(WORDS)[sector], "energetic", "quiet"],
        NEUTRAL,
    )


def mood_point(word: str, radius: float = _TYPICAL_RADIUS) -> tuple[float, float]:
    """The valence and arousal of a clear case of `word`."""
    if word == NEUTRAL:
        return 0.0, 0.0
    angle = np.radians(np.mean(SECTORS[word]))
    return float(radius * np.cos(angle)), float(radius * np.sin(angle))


def mood_distance(word: str, valence: Array, arousal: Array) -> Array:
    """How far each point is from the strongest case of `word`, plus 1 if it has another word.

    So the points that have the word come first, and among them the strongest.
    """
    across, up = mood_point(word, 1.0)
    return np.hypot(valence - across, arousal - up) + (mood_words(valence, arousal) != word)
