import shutil

import pytest

from affetto.models.views import front_end


@pytest.fixture
def library(music, tmp_path):
    """A folder of 12 tracks that a test may change."""
    return shutil.copytree(music.new, tmp_path / "library")


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that have been decoded for a score."""
    names, original = [], front_end.track_windows

    def spy(path, *arguments, **options):
        names.append(path.name)
        return original(path, *arguments, **options)

    monkeypatch.setattr(front_end, "track_windows", spy)
    return names
