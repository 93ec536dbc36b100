import numpy as np
import pytest

import affetto
from affetto.datasets.synthetic import synthesize
from affetto.models.loading import BUNDLED
from affetto.models.views.corpus import Corpus
from affetto.models.views.recipe import MOOD, KernelRecipe
from audio_files import write
from renditions import renditions


@pytest.fixture(scope="module")
def model():
    return affetto.load_model()


def scores(model, path):
    table = model.score(path)
    return np.array([table["valence"][0], table["arousal"][0]])


def assert_renditions_agree(model, source, folder):
    expected = scores(model, source)
    for name, path in renditions(source, folder).items():
        np.testing.assert_allclose(scores(model, path), expected, atol=0.05, err_msg=name)


def test_it_is_the_mood_recipe_and_small(model):
    assert list(model.front_end.views) == KernelRecipe.of(MOOD).views
    assert sum(path.stat().st_size for path in BUNDLED.glob("*.affetto")) < 15e6


def test_the_streams_are_those_it_was_trained_on(model, data):
    """Fails when a stream changes and the model is not rebuilt: a landmark's own audio must find it again."""
    paths = sorted((data / "deam" / "excerpts").glob("*.ogg"))[:12]
    tracks = Corpus(paths, front_end=model.front_end).tracks
    for term, rows in model.landmarks.rows(tracks):
        assert rows.max() > 0.98, model.landmarks.terms[term].view


def test_synthetic_music_is_ordered_by_its_mood(model, tmp_path):
    def heard(valence, arousal):
        return scores(model, write(tmp_path / "music.wav", synthesize(valence, arousal, 10)))

    happy, angry, sad, content = heard(1, 0.8), heard(-1, 0.8), heard(-1, -0.8), heard(1, -0.8)
    assert happy[0] > angry[0] + 0.05
    assert content[0] > sad[0] + 0.05
    assert min(happy[1], angry[1]) > max(sad[1], content[1]) + 0.1


def test_a_sine_tone_is_less_certain_than_music(model, tmp_path, data):
    tone = write(tmp_path / "tone.wav", 0.3 * np.sin(np.arange(220_500) / 8))
    music = data / "emotify" / "excerpts" / "1.ogg"
    assert model.score(tone)["valence_se"][0] > model.score(music)["valence_se"][0] > 0.1


def test_renditions_of_synthetic_music_get_one_score(model, tmp_path):
    assert_renditions_agree(model, write(tmp_path / "music.flac", synthesize(0.5, 0.3, 10)), tmp_path)


def test_renditions_of_real_music_get_one_score(model, tmp_path, data):
    assert_renditions_agree(model, data / "emotify" / "excerpts" / "101.ogg", tmp_path)
    original, clip = data / "deam" / "originals" / "35.mp3", data / "deam" / "clips" / "35.ogg"
    np.testing.assert_allclose(scores(model, clip), scores(model, original), atol=0.05)


def test_on_whole_clips_the_scale_and_the_standard_errors_suit_a_crowd(model, data):
    """The model has heard 10 s of each of these 45 s clips."""
    table = model.score(sorted((data / "deam" / "clips").iterdir())[::4])
    ratings = affetto.read_labels(data / "deam" / "ratings.csv")
    expected = ratings.values[[ratings.tracks.index(track) for track in table["track"]]]
    for name, rated in zip(ratings.dimensions, expected.T, strict=True):
        assert 0.5 < np.sqrt(np.mean(((table[name] - rated) / table[f"{name}_se"]) ** 2)) < 1.3


def test_on_balanced_music_the_scores_are_centred_wide_and_apart(model, data):
    table = model.score(sorted((data / "quadrants" / "excerpts").iterdir())[::12])
    found = np.array([table["valence"], table["arousal"]])
    assert abs(found.mean(axis=1)).max() < 0.15 and abs(np.corrcoef(found)[0, 1]) < 0.3
    assert np.diff(np.quantile(found, [0.05, 0.95], axis=1), axis=0).min() > 0.8
