import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import affetto
from affetto.cli import main
from affetto.datasets.synthetic import compare, write_music
from music_server import serving
from proxy import proxying

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def single_at_any_size(monkeypatch):
    """Compute in single precision when asked to, even where double is quicker."""
    monkeypatch.setattr("affetto.kernels.single.is_quicker", lambda *_: True)


@pytest.fixture(scope="session")
def data():
    """The folder of real music, which is not distributed with the project."""
    if not DATA.is_dir():
        pytest.skip("needs the real music in ../shared/data")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests neither read nor write the user's cache and own model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFETTO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("AFFETTO_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """Synthetic tracks to train on, with comparisons and ratings; new ones with their moods; and a DAR model."""
    folder = tmp_path_factory.mktemp("music")
    known = write_music(folder / "known", 30, seconds=3)
    known.write(folder / "ratings.csv")
    compare(known, 150).write(folder / "pairs.csv")
    affetto.train(folder / "known", folder / "pairs.csv", representation="dar:10").save(folder / "dar.affetto")
    return SimpleNamespace(
        audio=folder / "known",
        pairs=folder / "pairs.csv",
        ratings=folder / "ratings.csv",
        model=folder / "dar.affetto",
        new=folder / "new",
        truth=write_music(folder / "new", 12, seconds=3, seed=1),
    )


def require_programs(*names):
    if not all(map(shutil.which, names)):
        # CI must not pass over a test unnoticed, but the machines that build the wheels have none of the programs.
        required = os.environ.get("CI") and not os.environ.get("CIBUILDWHEEL")
        (pytest.fail if required else pytest.skip)(f"needs the programs {' and '.join(names)}")


@pytest.fixture
def mpd(tmp_path_factory):
    """Starts MPD on a folder of music, and gives its `MusicServer`."""
    require_programs("mpd", "mpc")
    with ExitStack() as stack:
        yield lambda music: stack.enter_context(serving(music, tmp_path_factory.mktemp("mpd")))


@pytest.fixture
def nginx(tmp_path_factory):
    """Starts nginx with TLS around a block of its settings, and gives its address and its folder."""
    require_programs("nginx", "openssl")
    with ExitStack() as stack:
        yield lambda block: stack.enter_context(proxying(block, tmp_path_factory.mktemp("nginx")))


@pytest.fixture
def browser():
    require_programs("chromium", "chromedriver")
    from browser import Browser

    with Browser() as browser:
        yield browser


@pytest.fixture
def command(capsys):
    """Runs `affetto` in this process, and gives its exit status, output and messages."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return run
