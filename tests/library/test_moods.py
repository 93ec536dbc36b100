"""The words for points of the plane."""

import numpy as np
import pytest

from affetto.models.moods import NEUTRAL, WORDS, mood_words


@pytest.mark.parametrize(
    ("arousal", "words"),
    [
        (0.5, "angry energetic energetic energetic excited excited"),
        (0.1, "gloomy neutral neutral neutral happy happy"),
        (-0.1, "sad neutral neutral neutral content content"),
        (-0.5, "sad quiet quiet quiet calm calm"),
    ],
)
def test_doubtful_valence_gets_a_word_for_arousal_alone(arousal, words):
    valence = np.array([-0.4, -0.15, -0.01, 0.1, 0.2, 0.4])
    assert mood_words(valence, np.full(6, arousal)).tolist() == words.split()


def test_the_quieter_a_track_the_lower_its_valence_must_be_for_sad():
    assert mood_words(np.array([-0.2, -0.2, -0.4]), np.array([-0.3, -0.9, -0.9])).tolist() == ["sad", "quiet", "sad"]


def test_no_word_claims_a_sign_of_valence_near_zero(rng):
    valence, arousal = rng.uniform(-1, 1, (2, 5000))
    words = mood_words(valence, arousal)
    assert set(words) == {*WORDS, NEUTRAL}
    assert valence[np.isin(words, ["angry", "gloomy", "sad"])].max() <= -0.17
    assert valence[np.isin(words, ["calm", "content", "happy", "excited"])].min() >= 0.125
