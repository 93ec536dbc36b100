"""The map's server and its table of ratings, through the requests that the page makes."""

import io
import os
import shutil
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import soundfile
from matplotlib.path import Path as Polygon

import affetto
from affetto.datasets.join import join
from affetto.library.scanning import scan
from affetto.models.moods import NOT_MUSIC, WORDS, mood_words
from affetto.reports.plane import map_axes, mood_regions
from affetto.web import answer_file
from affetto.web.map import session
from affetto.web.map.corrections import Corrections
from affetto.web.map.routes import create_app
from audio_files import music as tune
from audio_files import set_tags, write
from rated_music import write_rated_music

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, and any character in a file's name")


@pytest.fixture(scope="module")
def model():
    return affetto.load_model()


@pytest.fixture
def table(tmp_path):
    return tmp_path / "mine.csv"


@pytest.fixture
def opened(model, table):
    class Page:
        def __init__(self, paths, restore=False, model=model):
            self.library = scan(model, paths, cache=True)
            self.rows = {track.name: row for row, track in enumerate(self.library.tracks)}
            self.corrections = Corrections(table, map_axes(model.dimensions), restore)
            self.moved = self.corrections.attach(self.library.tracks)
            self.session = session.MapSession(self.library, model, self.corrections, lambda: "train")
            self.app = create_app(self.session)
            self.client = self.app.test_client()
            self.client.get(f"/?token={self.app.config['TOKEN']}").close()
            self.contents = self.client.post("/api/contents", json={}).json

        def post(self, action, status=200, **body):
            response = self.client.post(f"/api/{self.contents['opening']}/{action}", json=body)
            assert response.status_code == status, response.json
            return response.json

        def rate(self, name, place, status=200):
            return self.post("rate", status, row=self.rows[name], place=place)

        def audio(self, path, **headers):
            return self.client.get(f"/api/{self.contents['opening']}/audio/{path}", headers=headers, buffered=True)

        def rated(self):
            return {self.library.tracks[row].name: place for row, place, _ in self.session.ratings()["rated"]}

    return Page


def learned(table, folder):
    """What `train` makes of the table: each file's ratings."""
    joined = join(affetto.read_labels(table), folder)
    assert joined.labels.dimensions == ["valence", "arousal"] and not joined.problems
    return {path.name: values.tolist() for path, values in zip(joined.paths, joined.labels.values, strict=True)}


def test_the_regions_hold_exactly_the_points_that_have_their_words(rng):
    points = rng.uniform(-1, 1, (4000, 2)) * rng.uniform(0, 1, (4000, 1))
    words = mood_words(*points.T)
    for word, _, outline, point in mood_regions():
        assert np.mean(Polygon(outline).contains_points(points) != (words == word)) < 0.001
        assert Polygon(outline).contains_point(point)


def test_the_picture_names_the_moods_only_of_a_model_that_has_them(folder, music, command, tmp_path):
    for name, options in ("bundled", []), ("other", ["--model", music.model]):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            assert command("score", folder / "a.flac", "--plot", tmp_path / f"{name}.svg", *options).status == 0
        picture = (tmp_path / f"{name}.svg").read_text("utf-8")
        assert [f">{word}<" in picture for word in WORDS] == [name == "bundled"] * len(WORDS)


def test_only_the_page_of_this_start_is_answered(opened, folder, table):
    page = opened(folder)
    api = f"/api/{page.contents['opening']}"
    stranger, body = page.app.test_client(), {"row": 0, "place": [0, 0]}
    assert stranger.get(f"{api}/audio/0").status_code == stranger.post("/api/contents", json={}).status_code == 403
    for headers in {"Origin": "http://example.test"}, {"Host": "example.test"}:
        assert page.client.post(f"{api}/rate", json=body, headers=headers).status_code == 403
    assert page.client.post(f"{api}/rate", data=body).status_code == 415
    assert "started again" in opened(folder).client.post(f"{api}/rate", json=body).json["error"]
    for row in -1, 5, 1.0, True, "0", None:
        page.post("rate", 400, row=row, place=[0, 0])
        page.post("playlist", 400, rows=[row])
    for place in [1.01, 0], [0], [0, None], [0, "1"], [float("nan"), 0], [True, 0], "00":
        page.rate("a", place, 400)
    page.post("rate", 400, row=0)
    assert page.client.post(f"{api}/rate", data="[" * 4000, content_type="application/json").status_code == 400
    page.post("playlist", 413, rows=[0] * 5000)
    assert page.audio(5).status_code == 400 and not list(table.parent.glob("*.csv*"))


def test_a_track_has_only_its_last_rating_and_train_reads_it(opened, folder, table):
    page = opened(folder)
    for name, place in ("a", [0.1, 0.2]), ("=e", [1, -1]), ("b", [0, 0]), ("a", [-0.5, 0.5]), ("b", None):
        reply = page.rate(name, place)
    assert reply["rated"] == [
        [page.rows["=e"], [1, -1], mood_words(*np.array([1, -1]))],
        [page.rows["a"], [-0.5, 0.5], "angry"],
    ]
    assert learned(table, folder) == {"=e.aiff": [1, -1], "a.flac": [-0.5, 0.5]}
    assert opened(folder).contents["rated"] == reply["rated"] and not reply["notice"]


def test_ratings_that_an_editor_saves_over_come_back_as_they_last_were(opened, folder, table):
    page = opened(folder)
    page.rate("b", [0.3, 0.3])
    old = table.read_bytes()
    for name, place in ("a", [0.1, 0.1]), ("a", [0.2, 0.2]), ("a", [0.1, 0.1]), ("c", [0, 0]), ("c", None):
        page.rate(name, place)
    table.write_bytes(old)
    with pytest.warns(UserWarning, match="no longer holds 2"):
        assert "--restore" in page.rate("d", [0.4, 0.4])["notice"]
    table.unlink()
    assert opened(folder, restore=True).rated() == {"b": [0.3, 0.3], "a": [0.1, 0.1], "d": [0.4, 0.4]}


@pytest.mark.filterwarnings("ignore:.*no longer holds")
@pytest.mark.parametrize("moved", [False, True])
def test_a_changed_rating_that_an_older_copy_takes_back_is_noticed_and_restored(opened, folder, table, moved):
    page = opened(folder)
    page.rate("a", [0.1, 0.1])
    old = table.read_bytes()
    page.rate("a", [0.1, 0.9])
    table.write_bytes(old)
    if moved:
        folder = folder.rename(folder.with_name("elsewhere"))
    assert "no longer holds 1 " in opened(folder).contents["notice"]
    for _ in range(2):
        page = opened(folder, restore=True)
        assert page.rated() == {"a": [0.1, 0.9]} and not page.contents["notice"]
        assert learned(table, folder) == {"a.flac": [0.1, 0.9]}
        table.write_bytes(old)


@pytest.mark.filterwarnings("ignore:.*no longer holds")
@pytest.mark.parametrize("moved", [False, True])
def test_a_removed_rating_that_an_older_copy_brings_back_is_noticed_and_removed(opened, folder, table, moved):
    page = opened(folder)
    page.rate("a", [0.1, 0.1])
    page.rate("d", [0.2, 0.2])
    old = table.read_bytes()
    assert not page.rate("a", None)["notice"]
    table.write_bytes(old)
    if moved:
        folder = folder.rename(folder.with_name("elsewhere"))
    assert "no longer holds 2 " in opened(folder).contents["notice"]
    page = opened(folder, restore=True)
    assert not page.contents["notice"] and learned(table, folder) == {"d.flac": [0.2, 0.2]}
    assert not page.rate("a", [0.1, 0.1])["notice"]
    assert opened(folder, restore=True).rated() == {"a": [0.1, 0.1], "d": [0.2, 0.2]}


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_rating_that_is_edited_in_the_table_stands(opened, folder, table):
    opened(folder).rate("a", [0.1, 0.2])
    table.write_text(table.read_text("utf-8").replace(",0.2,", ",0.7,"), "utf-8")
    assert opened(folder).rated() == opened(folder, restore=True).rated() == {"a": [0.1, 0.7]}


def test_a_rating_stays_with_its_song_when_another_takes_its_path(opened, folder, table):
    opened(folder).rate("a", [0.1, 0.2])
    away = (folder / "a.flac").rename(folder.with_name("away.flac"))
    (folder / "d.flac").rename(folder / "a.flac")
    page = opened(folder)
    assert page.contents["rated"] == [] and page.corrections.displaced() == [str(folder / "a.flac")]
    page.rate("a", [0.3, 0.4])
    joined = join(affetto.read_labels(table), folder)
    assert (joined.paths, joined.labels.values.tolist()) == ([folder / "a.flac"], [[0.3, 0.4]])
    away.rename(folder / "back.flac")
    set_tags(folder / "a.flac", title="Retagged")
    page = opened(folder)
    assert page.rated() == {"back": [0.1, 0.2], "a": [0.3, 0.4]} and not page.contents["notice"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("change", ["none", "moved", "renamed", "replaced"])
def test_a_table_of_version_0_2_keeps_its_ratings(opened, table, tmp_path, change):
    write_rated_music(folder := tmp_path / "rated")
    stored = Path(__file__).with_name("ratings-0.2.csv").read_text("utf-8")
    table.write_text(stored.replace("MUSIC/", f"{folder}{os.sep}"), "utf-8")
    names = "disc @0:00", "disc @0:06", "long", "short", "twin-1", "twin-2"
    expected = {name: [number / 10, -number / 10] for number, name in enumerate(names, 1)}
    if change == "moved":
        folder = folder.rename(tmp_path / "elsewhere")
    if change == "renamed":
        for old, new in (
            ("long.wav", "x.wav"),
            ("short.flac", "y.flac"),
            ("twin-1.wav", "b.wav"),
            ("twin-2.wav", "a.wav"),
        ):
            expected[Path(new).stem] = expected.pop((path := folder / old).stem)
            path.rename(folder / new)
    if change == "replaced":
        write(folder / "long.wav", tune(3))
        del expected["long"]
    assert opened(folder).rated() == expected
    assert opened(folder.rename(tmp_path / "once more")).rated() == expected
    assert len(table.read_text("utf-8").splitlines()) == len(stored.splitlines())


def test_a_full_disk_is_reported_and_leaves_the_earlier_rating(opened, folder, monkeypatch):
    page = opened(folder)
    page.rate("a", [0.1, 0.1])

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(answer_file.os, "fsync", full)
        assert "No space" in page.rate("a", [0.9, 0.9], 500)["error"]
    assert opened(folder).rated() == {"a": [0.1, 0.1]}


def test_ratings_follow_files_that_are_moved_or_change_names(opened, folder, table):
    page = opened(folder)
    page.rate("a", [0.1, 0.2])
    page.rate("d", [0.3, 0.4])
    for old, new in "ax", "da", "xd":
        (folder / f"{old}.flac").rename(folder / f"{new}.flac")
    assert opened(folder).rated() == {"d": [0.1, 0.2], "a": [0.3, 0.4]}
    page = opened(moved := folder.rename(folder.with_name("elsewhere")))
    assert page.moved == 4 and not page.contents["notice"] and page.corrections.folder() == str(moved)
    assert learned(table, moved) == {"d.flac": [0.1, 0.2], "a.flac": [0.3, 0.4]}


def test_one_table_serves_folders_whose_files_have_the_same_names(opened, folder, table):
    (other := folder.with_name("other")).mkdir()
    (folder / "d.flac").rename(other / "a.flac")
    opened(folder).rate("a", [0.1, 0.2])
    page = opened(other)
    assert page.rated() == {}
    page.rate("a", [0.3, 0.4])
    assert opened(folder).rated() == {"a": [0.1, 0.2]}
    assert join(affetto.read_labels(table), page.corrections.folder()).paths == [folder / "a.flac", other / "a.flac"]


@posix_only
def test_odd_file_names_can_be_played_rated_and_learned_through_a_link(opened, folder, table):
    (folder / "a.flac").rename(folder / 'two\nlines, "quoted".flac')
    page = opened(folder)
    page.rate(name := 'two\nlines, "quoted"', [0.1, 0.2])
    assert page.audio(page.rows[name]).status_code == 200 and opened(folder).rated() == {name: [0.1, 0.2]}
    assert learned(table, folder) == {f"{name}.flac": [0.1, 0.2]}
    page.rate(name, None)
    page.rate("d", [0.3, 0.4])
    (link := folder.with_name("link")).symlink_to(folder)
    assert learned(table, link) == learned(table, folder / ".." / "music") == {"d.flac": [0.3, 0.4]}


def test_a_file_is_sent_as_it_is_and_a_part_of_a_disc_in_pieces(opened, folder, table, monkeypatch):
    monkeypatch.setattr(session, "_PIECE_SECONDS", 4)
    write(folder / "disc.flac", samples := tune(14))
    cues = (f'TRACK {n} AUDIO\nTITLE "Part {n}"\nINDEX 01 00:{start:02}:00\n' for n, start in enumerate((0, 3, 9), 1))
    (folder / "disc.cue").write_text('FILE "disc.flac" WAVE\n' + "".join(cues))
    page = opened(folder)
    assert page.audio(page.rows["b"], Range="bytes=10-99").data == (folder / "b.mp3").read_bytes()[10:100]
    row = page.rows["disc @0:03"]
    assert row in page.contents["in_pieces"] and page.contents["titles"][row] == "Part 2"
    heard = soundfile.read(io.BytesIO(page.audio(f"{row}/1").data))[0]
    assert np.corrcoef(heard, samples[7 * 22050 : 9 * 22050])[0, 1] > 0.98
    assert page.audio(f"{row}/2").status_code == 404
    assert page.post("curve", row=row)["times"] == (np.arange(12) / 2).tolist()
    page.rate("disc @0:03", [0.5, 0.5])
    assert affetto.read_labels(table).excerpts == [(3, 6)] and opened(folder).rated() == {"disc @0:03": [0.5, 0.5]}
    (folder / "a.flac").unlink()
    assert "no longer be read" in page.post("curve", 404, row=page.rows["a"])["error"]


def test_a_playlist_keeps_its_order_without_copies_or_what_is_not_music(opened, folder):
    shutil.copy(folder / "a.flac", folder / "copy.flac")
    page = opened(folder)
    page.library.table["mood"] = np.where(page.library.table["track"] == "c", NOT_MUSIC, "calm")
    listing = session.MapSession(page.library, affetto.load_model(), page.corrections, str)

    def listed(*names):
        lines = listing.playlist([page.rows[name] for name in names])["text"].splitlines()
        return [os.path.basename(line) for line in lines if line[0] != "#"]  # noqa: PTH119

    assert listed("d", "a", "c", "copy", "b") in (["d.flac", name, "b.mp3"] for name in ("a.flac", "copy.flac"))
    with pytest.raises(ValueError, match="None of these tracks is music"):
        listed("c")
    page.rate("c", [0, 0])
    assert listed("c") == ["c.ogg"]


def test_a_model_without_moods_or_curves_has_a_plain_map(opened, folder, music):
    page = opened(folder, model=affetto.load_model(music.model))
    assert page.contents["regions"] == [] and page.post("curve", row=0)["times"] == []
    highest = page.contents["limits"][0][1]
    assert highest > max(page.contents["scores"][0])
    assert page.rate("a", [highest, 0])["rated"] == [[page.rows["a"], [round(highest, 3), 0], ""]]


def test_the_command_refuses_what_it_cannot_use_and_touches_nothing(folder, table, command, model, tmp_path):
    table.write_text("track,valence\na,1\n")
    replace(model, heads={"valence": model.heads["valence"]}, curves=None).save(tmp_path / "one.affetto")
    (tmp_path / "empty").mkdir()
    for arguments, cause in [
        ([folder, "-o", table], "has another layout"),
        ([folder, "-o", folder / "a.flac"], "is an audio file"),
        ([folder, "-o", "-"], "need a file"),
        ([folder, "--model", tmp_path / "one.affetto"], "needs two dimensions"),
        ([tmp_path / "empty", "-o", tmp_path / "new.csv"], "no usable audio"),
    ]:
        result = command("map", *arguments, "--port", 0)
        assert result.status == 2 and cause in result.err
    assert table.read_text() == "track,valence\na,1\n" and list(tmp_path.glob("*.csv*")) == [table]
