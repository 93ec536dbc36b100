"""The codec between dataclasses and the content of model files."""

from dataclasses import dataclass

import numpy as np
import pytest

from affetto._types import Array
from affetto.files.archive import read_model, write_model
from affetto.files.codec import from_content, to_content


@dataclass
class Line:
    slope: float


@dataclass
class Points:
    rows: Array


@dataclass
class Whole:
    _names: tuple[str, ...]
    parts: dict[str, Line | Points]
    weights: Array | None


def test_a_dataclass_is_stored_by_its_fields_and_comes_back_with_its_types(tmp_path):
    content = to_content(Whole(("a",), {"z": Line(2), "a": Points(np.ones(1))}, None))
    assert content == {"names": ["a"], "parts": [["z", {"slope": 2}], ["a", {"rows": 1}]], "weights": None}
    write_model(tmp_path / "whole", content)
    whole = read_model(tmp_path / "whole", lambda content: from_content(Whole, content))
    assert repr(whole) == repr(Whole(("a",), {"z": Line(2.0), "a": Points(np.ones(1))}, None))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weights": [1, 2]}, "a list in place of an array"),
        ({"parts": [["a", {"rows": None}]]}, "in place of an array"),
        ({"parts": [["a", {}]]}, "it lacks 'slope'"),
        ({"parts": [["a", {"slope": "steep"}]]}, "steep"),
    ],
)
def test_content_of_another_type_is_refused(tmp_path, change, cause):
    write_model(tmp_path / "odd", {"names": [], "parts": [], "weights": None} | change)
    with pytest.raises(ValueError, match=f"odd: not an Affetto model.*{cause}"):
        read_model(tmp_path / "odd", lambda content: from_content(Whole, content))
