"""The plugin, in real beets."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import affetto
from audio_files import set_tags, write

pytest.importorskip("beets.autotag", exc_type=ImportError)  # one of its libraries does not load under Wine


@pytest.fixture
def beet(tmp_path):
    def run(*arguments, **settings):
        config = {"plugins": ["affetto"], "directory": str(tmp_path / "collection"), "affetto": settings}
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        environment = os.environ | {"BEETSDIR": str(tmp_path)}
        command = [sys.executable, "-m", "beets", *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    return run


@pytest.fixture
def album(music, tmp_path):
    (tmp_path / "album").mkdir()
    for number, path in enumerate(sorted(music.new.iterdir())[:5]):
        samples = affetto.load(path) * (number < 4)  # the last is silent
        set_tags(write(tmp_path / f"album/{number}.flac", samples), title=f"{{{number}}}", album="Tunes", date="1960")
    return tmp_path / "album"


def test_an_import_is_scored_and_can_be_queried_by_number(beet, album):
    result = beet("import", "--noautotag", album)
    assert (result.returncode, "4.flac: silent" in result.stderr) == (0, True)
    rows = sorted(affetto.load_model().score(album).rows(), key=lambda row: row["arousal"])
    middle = (rows[1]["arousal"] + rows[2]["arousal"]) / 2
    listed = beet("ls", "-f", "$title $valence $affetto_mood", f"arousal:{middle:.6f}..", "arousal+").stdout
    assert listed.splitlines() == [f"{row['title']} {row['valence']:.2f} {row['mood']}" for row in rows[2:]]


def test_the_guides_lines_work_although_a_track_has_no_score(beet, album):
    guide = (Path(__file__).parents[2] / "docs/guides/library.md").read_text("utf-8")
    lines = [shlex.split(line.split("|")[0], comments=True) for line in guide.splitlines() if line.startswith("beet ")]
    assert beet("import", "--noautotag", album, auto=False).returncode == 0
    _, _, by_arousal, paths = results = [beet(*line[1:]) for line in lines]
    assert [(result.returncode, "deprecated" in result.stderr) for result in results] == [(0, False)] * 4
    expected = sorted(affetto.load_model().score(sorted(album.iterdir())[:4])["arousal"], reverse=True)
    assert [line.split()[0] for line in by_arousal.stdout.splitlines()] == [f"{value:.2f}" for value in expected]
    assert [Path(path).exists() for path in paths.stdout.splitlines()] == [True] * 5


def test_the_command_scores_what_a_query_finds_and_writes_to_no_file(beet, album, music, tmp_path):
    assert beet("import", "--noautotag", album, auto=False).returncode == 0
    before = {path: path.read_bytes() for path in Path(tmp_path, "collection").rglob("*.flac")}
    assert "{0}: valence" in beet("affetto", "--pretend", model=str(music.model)).stderr
    assert beet("affetto", "title:1", model=str(music.model)).returncode == 0
    expected = affetto.score(album / "1.flac", model=music.model)["arousal"][0]
    assert beet("ls", "-f", "$title $arousal", "arousal:-99..").stdout == f"{{1}} {expected:.2f}\n"
    assert len(before) == 5
    assert before == {path: path.read_bytes() for path in before}


def test_the_users_own_model_is_used_unless_the_bundled_one_is_named(beet, album, music, tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_DATA", str(tmp_path))
    shutil.copy(music.model, affetto.own_model_path())
    assert beet("import", "--noautotag", album).stderr.count("using your own model") == 1
    mine, bundled = (affetto.score(album / "1.flac", model=model)["arousal"][0] for model in (music.model, None))
    assert beet("ls", "-f", "$arousal", "title:1").stdout == f"{mine:.2f}\n"
    said = beet("affetto", "--force", "--model", "bundled", "title:1", model=str(music.model)).stderr
    assert (f"arousal {bundled:.2f}" in said, "own model" in said) == (True, False)


def test_a_missing_model_stops_an_import_before_it_adds_anything(beet, album, tmp_path):
    result = beet("import", "--noautotag", album, model=str(tmp_path / "mistyped.affetto"))
    assert (result.returncode, "mistyped.affetto" in result.stderr, beet("ls").stdout) == (1, True, "")
