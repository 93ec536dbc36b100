import numpy as np
import pytest
import scipy.signal

import affetto
from affetto.cli import main
from affetto.datasets.synthetic import synthesize
from affetto.files.archive import write_model
from affetto.models.moods import NOT_MUSIC
from audio_files import music, write

RATE = 22050
TIME = np.arange(10 * RATE) / RATE


def talk(rng):
    """Syllables of uneven length, each with a sliding pitch, its own vowel, and a consonant or a pause."""
    parts = []
    while sum(map(len, parts)) < len(TIME):
        size = int(rng.uniform(0.08, 0.28) * RATE)
        vowel = np.diff(np.cumsum(np.linspace(*rng.uniform(95, 160, 2), size) / RATE) // 1, prepend=0)
        formants = rng.uniform([300, 900, 2300], [800, 2200, 3000])
        vowel = sum(scipy.signal.lfilter(*scipy.signal.iirpeak(f, f / 90, RATE), vowel) / f for f in formants)
        hiss = np.diff(rng.normal(size=int(rng.uniform(0.02, 0.12) * RATE))) * rng.choice([0, 0.1])
        parts += [hiss, vowel / vowel.std() * np.hanning(size) ** 0.5, np.zeros(rng.choice([0, 0, 0, 0, 7000]))]
    return np.concatenate(parts)[: len(TIME)]


def sounds():
    rng = np.random.default_rng(0)
    made = {
        "talk": talk(rng),
        "white noise": rng.normal(size=len(TIME)),
        "rumble": scipy.signal.lfilter([1], [1, -0.995], rng.normal(size=len(TIME))),
        "hum": sum(np.sin(2 * np.pi * 50 * k * TIME) / k for k in range(1, 8)),
        "tone": np.sin(2 * np.pi * 440 * TIME),
        "short tone": np.sin(2 * np.pi * 1000 * TIME[: 2 * RATE]),
        "sweep": scipy.signal.chirp(TIME, 20, 10, 10_000, "logarithmic"),
        "beeps": np.sin(2 * np.pi * 1000 * TIME) * (TIME % 1 < 0.2),
    }
    return {name: 0.5 * y / np.abs(y).max() for name, y in made.items()}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder, others = tmp_path_factory.mktemp("library"), sounds()
    song = synthesize(0.5, 0.3, 10)
    songs = {"lively": song, "slow": synthesize(-0.8, -0.9, 6), "notes": music(5)}
    songs["framed"] = np.concatenate([others["talk"], song, song, others["white noise"]])
    for name, y in (others | {f"song {name}": y for name, y in songs.items()}).items():
        write(folder / f"{name}.wav", y)
    return folder


def assert_only_songs_are_music(table):
    assert table["track"][table["mood"] == NOT_MUSIC].tolist() == [t for t in table["track"] if "song" not in t]


def test_only_songs_are_music_even_with_talk_and_noise_round_them(library, tmp_path):
    fresh, remembered = (affetto.score(library, cache=tmp_path) for _ in range(2))
    assert_only_songs_are_music(fresh)
    assert_only_songs_are_music(remembered)
    assert not [name for name in fresh if "music" in name]
    assert np.isfinite(fresh["valence"]).all()


def test_an_adjusted_model_keeps_the_detector_and_a_new_one_has_none(library, tmp_path):
    answers = {"winner": ["song lively"], "loser": ["song slow"], "dimension": ["valence"]}
    affetto.train(library, answers, start_from="bundled").save(tmp_path / "mine")
    assert_only_songs_are_music(affetto.load_model(tmp_path / "mine").score(library))
    ratings = {"track": ["talk", "hum", "tone"], "valence": [0.5, -0.5, 0.1], "arousal": [0.5, -0.5, 0.2]}
    assert NOT_MUSIC not in affetto.train(library, ratings, representation="mean").score(library / "hum.wav")["mood"]


@pytest.mark.parametrize("by", ["mood", "sound"])
def test_neighbours_are_music(by, library):
    found = affetto.similar(library, to=library / "song slow.wav", by=by)["track"]
    assert sorted(found) == ["song framed", "song lively", "song notes"]


def test_a_library_without_music_has_no_neighbours(library, capsys):
    assert main(["similar", str(library / "hum.wav"), "--mood", "sad"]) == 2
    assert "no music was found" in capsys.readouterr().err


def test_real_music_is_not_flagged(data):
    moods = affetto.score(sorted((data / "emotify" / "excerpts").glob("*.ogg"))[::2], cache=False)["mood"]
    assert np.mean(moods == NOT_MUSIC) <= 0.01


def test_a_detector_that_does_not_fit_is_refused(tmp_path):
    content = affetto.load_model().content()
    content["detector"]["weights"] = content["detector"]["weights"][1:]
    write_model(tmp_path / "odd", content)
    with pytest.raises(ValueError, match=r"odd: .*detector of music does not fit"):
        affetto.load_model(tmp_path / "odd")


def test_the_plot_leaves_it_out_and_a_search_from_it_warns(library, command, tmp_path):
    for path in library, library / "hum.wav":
        result = command("score", path, "--plot", tmp_path / "map.png")
        assert (result.status, "leaves out what is not music" in result.err) == (0, True)
    with pytest.warns(UserWarning, match=r"hum\.wav: is not music"):
        affetto.similar(library, to=library / "hum.wav")
