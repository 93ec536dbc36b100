import shutil
import sys

import pytest

from affetto.kernels.cuda import card as cards
from emulated_card import EmulatedCard


@pytest.fixture(scope="session")
def real_card():
    try:
        return cards.open_card()
    except (ImportError, OSError) as error:
        pytest.skip(f"no GPU to test on: {error}")


@pytest.fixture(scope="session")
def emulated_card(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("c++"):
        pytest.skip("the emulated GPU needs Linux and a C++ compiler")
    return EmulatedCard(tmp_path_factory.mktemp("emulated"))


@pytest.fixture(params=["real_card", "emulated_card"])
def card(request, monkeypatch):
    """Runs a test on the GPU, and on the emulation of one."""
    card = request.getfixturevalue(request.param)
    monkeypatch.setattr(cards, "open_card", lambda: card)
    return card
