"""The map's button, through `affetto map` and the requests that its page makes; and the commands that follow it."""

import csv
import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import affetto
from affetto.audio.windows import track_windows
from affetto.cli import map as map_command
from affetto.datasets.synthetic import synthesize
from affetto.models.moods import mood_words
from affetto.models.scores.adjustment import _drawn_windows
from affetto.models.views import front_end
from affetto.web import server
from audio_files import music as tune
from audio_files import write
from tag_layouts import shown_by_ffmpeg

HAPPY, ANGRY = [0.6, 0.2], [-0.5, 0.45]


class Page:
    def __init__(self, app):
        self.client = app.test_client()
        self.client.get(f"/?token={app.config['TOKEN']}").close()
        self.contents = self.client.post("/api/contents", json={}).json

    def post(self, action, status=200, **body):
        response = self.client.post(f"/api/{self.contents['opening']}/{action}", json=body)
        assert response.status_code == status, response.json
        return response.json

    def rate(self, title, place):
        return self.post("rate", row=self.contents["titles"].index(title), place=place)

    def rated(self):
        return {self.contents["titles"][row]: place for row, place, _ in self.contents["rated"]}


@pytest.fixture
def on_map(command, monkeypatch, tmp_path):
    """Runs `affetto map` in the working directory `at`, and calls `use` with its page in place of serving it."""

    def run(use, *arguments, at="."):
        @contextmanager
        def serving(app, *_, **__):
            results.append(use(Page(app)))
            yield "address"

        def interrupt(_):
            raise KeyboardInterrupt

        results = []
        (tmp_path / at).mkdir(exist_ok=True)
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path / at)
            patch.setattr(server, "serving", serving)
            patch.setattr(map_command, "time", type("Clock", (), {"sleep": interrupt}))
            result = command("map", *arguments, "--port", 0)
        assert result.status == 0, result.err
        result.value = results[0]
        return result

    return run


def teach(**places):
    def use(page):
        for title, place in places.items():
            page.rate(title, place)
        return page.post("learn")

    return use


@pytest.fixture
def jazz(tmp_path):
    (folder := tmp_path / "jazz").mkdir()
    for seed, name in enumerate("abcdef"):
        write(folder / f"{name}.flac", synthesize(seed / 3 - 0.9, -0.8, 3, seed))
    return folder


@pytest.fixture
def rock(tmp_path):
    """A track, and a disc of two."""
    (folder := tmp_path / "rock").mkdir()
    write(folder / "x.flac", synthesize(0, 0.8, 3, 9))
    write(folder / "disc.flac", tune(6))
    cues = (f'TRACK {n} AUDIO\nTITLE "{name}"\nINDEX 01 00:0{3 * n - 3}:00\n' for n, name in enumerate("yz", 1))
    (folder / "disc.cue").write_text('FILE "disc.flac" WAVE\n' + "".join(cues))
    return folder


def scores(folder, model=None):
    rows = affetto.score(folder, model=model).rows()
    return {row["title"] or row["track"]: [row["valence"], row["arousal"]] for row in rows}


def near(place):
    return pytest.approx(place, abs=1e-4)


@pytest.mark.parametrize("options", [[], ["--no-cache"]])
def test_a_step_over_a_border_is_learned_without_decoding_and_only_once(on_map, jazz, own, monkeypatch, options):
    def use(page):
        monkeypatch.setattr(front_end, "track_windows", None)
        assert page.rate("a", [-0.169, -0.9])["own"] == {"shown": False, "rated": 1, "new": 1}
        first, model = page.post("learn"), own.read_bytes()
        assert page.post("learn") == first | {"changed": 0} and own.read_bytes() == model
        monkeypatch.setattr(front_end, "track_windows", track_windows)
        return page.contents, first

    before, after = on_map(use, jazz, *options).value
    assert after["own"] == {"shown": True, "rated": 1, "new": 0}
    assert after["moods"][0] == mood_words(*np.array([-0.169, -0.9])) == "quiet"
    assert after["moods"] == affetto.score(jazz, model=own)["mood"].tolist()
    assert after["changed"] == np.sum(np.array(before["moods"]) != after["moods"])
    assert np.median(np.abs(np.subtract(after["scores"], before["scores"]))) < 0.02


def test_commands_use_it_and_say_so_but_python_and_evaluate_do_not(on_map, jazz, own, command):
    before, song = scores(jazz), jazz / "a.flac"
    assert command("tag", song, "--grouping").err == "changed 1 of 1 files\n"
    on_map(teach(a=ANGRY), jazz)
    assert scores(jazz) == before and scores(jazz, affetto.own_model_path())["a"] == near(ANGRY)
    for arguments in (
        ["score", song],
        ["curve", song],
        ["explain", song],
        ["similar", jazz, "--mood", "angry"],
        ["playlist", jazz, "--range", "arousal=..0.4"],
        ["tag", song, "--dry-run"],
    ):
        mine, bundled = command(*arguments), command(*arguments, "--model", "bundled")
        assert mine.err.splitlines()[0] == f"using your own model, {own}; --model bundled does without it"
        assert (mine.err.count("own model"), bundled.err.count("own model"), mine.out != bundled.out) == (1, 0, True)
    assert next(csv.DictReader(io.StringIO(command("score", song).out)))["mood"] == "angry"
    command("tag", song)
    assert [shown_by_ffmpeg(song)[0][name] for name in ("MOOD", "GROUPING")] == ["angry", "angry, energy 09"]
    assert "own model" not in command("tag", song, "--remove").err
    for arguments in ["evaluate", "music", "labels.csv"], ["train", "music", "labels.csv", "-o", "model.affetto"]:
        assert "own model" not in command(*arguments).err


def test_ratings_of_other_folders_and_other_tables_stay_until_they_are_removed(on_map, jazz, rock, own):
    assert "only once you press Learn on the map: 1" in on_map(lambda page: page.rate("z", HAPPY), rock).err
    on_map(teach(a=ANGRY, b=HAPPY), jazz)
    away = rock.rename(rock.with_name("away"))
    assert on_map(teach(b=ANGRY, c=HAPPY), jazz, at="other").value["missing"] == 0
    learned = scores([jazz, away], own)
    assert [learned[name] for name in "abcz"] == [near(ANGRY), near(ANGRY), near(HAPPY), near(HAPPY)]

    assert on_map(Page.rated, jazz, at="third").value == {"a": ANGRY, "b": ANGRY, "c": HAPPY}
    assert on_map(lambda page: page.rate("a", None), jazz, at="third").value["own"]["new"] == 1
    on_map(teach(), jazz, at="third")
    assert on_map(teach(), jazz).value["changed"] == 0  # the first table has the older ratings
    learned = scores(jazz, own)
    assert (learned["a"], learned["b"]) == (pytest.approx(scores(jazz)["a"], abs=0.15), near(ANGRY))


def test_going_back_keeps_the_ratings_and_removing_the_last_goes_back(on_map, jazz, own, command):
    on_map(teach(a=ANGRY), jazz)
    model = own.read_bytes()
    reply = on_map(lambda page: page.post("learn", go_back=True), jazz).value
    assert (reply["moods"], command("score", jazz).err) == (affetto.score(jazz)["mood"].tolist(), "")
    on_map(teach(), jazz, at="other")
    assert own.read_bytes() == model
    assert not on_map(teach(a=None), jazz).value["own"]["shown"] and not own.exists()


def test_a_damaged_model_stops_the_commands_and_the_map_mends_it(on_map, jazz, own, command):
    on_map(teach(a=ANGRY), jazz)
    model = own.read_bytes()
    own.write_bytes(model[:5000])
    result = command("tag", jazz)
    assert (result.status, f"{own}: not an Affetto model, or a damaged one" in result.err) == (2, True)
    assert "showing the bundled model" in on_map(teach(), jazz, at="other").err and own.read_bytes() == model
    own.with_suffix(".ratings").write_text("damaged")
    assert "press the button on their maps" in on_map(teach(), jazz).err and own.read_bytes() == model


def test_the_map_of_another_model_gives_a_command_and_its_scale_is_refused(on_map, jazz, own, music):
    def use(page):
        page.post("learn", 400)
        return page.rate("a", [page.contents["limits"][0][1] - 0.01, 0])

    reply = on_map(use, jazz, "--model", music.model).value
    assert reply["own"] is None and reply["command"].startswith("affetto train ")
    assert "a.flac is " in on_map(lambda page: page.post("learn", 400), jazz).value["error"]
    assert not own.parent.exists()


def test_a_rated_file_that_is_gone_is_counted_and_copies_share_a_rating(on_map, jazz, rock):
    on_map(lambda page: page.rate("x", HAPPY), rock)
    shutil.rmtree(rock)
    shutil.copy(jazz / "a.flac", jazz / "copy.flac")
    reply = on_map(teach(a=ANGRY), jazz).value
    assert (reply["missing"], [place for _, place, _ in reply["rated"]]) == (1, [ANGRY, ANGRY])
    assert on_map(lambda page: page.rate("copy", None), jazz).value["rated"] == []


def test_another_encoding_shares_a_rating_even_if_it_comes_later_or_is_on_another_map(on_map, jazz, rock, own):
    others = {name: place for name, place in scores(jazz).items() if name != "a"}
    on_map(teach(a=ANGRY), jazz)
    write(jazz / "a.mp3", affetto.load(jazz / "a.flac"))
    on_map(teach(), jazz)
    on_map(teach(x=HAPPY), rock, at="other")
    assert scores(jazz / "a.mp3", own)["a"] == pytest.approx(ANGRY, abs=1e-3)
    assert all(scores(jazz, own)[name] != pytest.approx(ANGRY, abs=0.2) for name in others)
    on_map(teach(a=None), jazz)
    assert scores(jazz / "a.mp3", own)["a"] == pytest.approx(scores(jazz / "a.mp3")["a"], abs=0.15)


def test_a_playlist_takes_no_copy_that_a_rating_has_left_behind(on_map, jazz, own, command, rng):
    on_map(teach(a=ANGRY), jazz)
    samples = affetto.load(jazz / "a.flac")
    write(jazz / "a.ogg", samples + rng.normal(0, 0.03 * samples.std(), len(samples)))
    assert scores(jazz / "a.ogg", own)["a"] != pytest.approx(ANGRY, abs=0.2)
    listed = command("playlist", jazz, "--no-cache").out
    assert "a.flac" in listed
    assert "a.ogg" not in listed


def test_a_rated_track_is_music_and_other_noise_is_not(on_map, jazz, command, rng):
    for name in "drone", "hiss":
        write(jazz / f"{name}.flac", rng.normal(0, 0.1, 3 * 22050))
    assert on_map(teach(drone=ANGRY), jazz).value["moods"].count("not music") == 1
    assert "drone.flac" in command("playlist", jazz, "--mood", "angry", "--no-cache").out


def test_every_rated_track_has_a_landmark_before_any_has_two():
    owners = np.repeat(np.arange(50), np.arange(50) % 8 + 1)
    assert owners[_drawn_windows(owners, 50)].tolist() == list(range(50))
    assert _drawn_windows(owners, None).tolist() == list(range(len(owners)))
