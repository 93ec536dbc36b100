import pytest

from affetto.datasets.synthetic import synthesize
from audio_files import set_tags, write

TAGS = {
    "a.flac": {"artist": "<img src=x onerror=alert(1)>", "title": "<b>Bold</b> &amp; </script>", "album": "Markup"},
    "b.mp3": {"artist": "東京の音", "title": "夜の雨", "album": "Éclats"},
    "c.ogg": {"artist": "فرقة الصدى", "title": "=SUM(A1:A9)", "album": "Formulas"},
    "d.flac": {"artist": "Two\nlines", "title": "First\n#EXTINF:1,second", "album": "Breaks"},
    "=e.aiff": {},
}
MOODS = [(0.8, 0.8), (-0.8, 0.8), (0.8, -0.8), (-0.8, -0.8), (0.0, 0.1)]


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    """The place of the user's own model, which must not outlast the test that makes it."""
    monkeypatch.setenv("AFFETTO_DATA", str(tmp_path / "data"))
    return tmp_path / "data" / "mine.affetto"


@pytest.fixture
def folder(tmp_path):
    """Five tunes, far apart on the map, with tags that must stay text. Browsers cannot play the last one's format."""
    (folder := tmp_path / "music").mkdir()
    for seed, ((name, tags), mood) in enumerate(zip(TAGS.items(), MOODS, strict=True)):
        write(folder / name, synthesize(*mood, 8, seed))
        if tags:
            set_tags(folder / name, **tags)
    return folder
