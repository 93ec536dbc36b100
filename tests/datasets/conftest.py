import pytest

import affetto


@pytest.fixture
def table(tmp_path):
    """Reads a table from text or bytes, given the names of audio files or not, with keywords as the columns."""

    def table(content, files=None, **columns):
        (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "music").mkdir(exist_ok=True)
        for name in files or ():
            (tmp_path / "music" / f"{name}.wav").touch()
        return affetto.read_labels(tmp_path / "labels.csv", columns=columns, audio=files and tmp_path / "music")

    return table
