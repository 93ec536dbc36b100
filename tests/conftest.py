from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """The folder of real music, which is not distributed with the project."""
    if not DATA.is_dir():
        pytest.skip("needs the real music in ../shared/data")
    return DATA
