"""Model files: stored versions keep their scores, and damaged ones are refused."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import affetto
from affetto.files import archive as file
from affetto.files.archive import read_model, write_model
from affetto.models.views.front_end import FrontEnd

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.affetto")))
def test_a_stored_model_gives_the_values_it_gave_when_written(name):
    """These files and values are never regenerated: users' models depend on every step from audio to score."""
    model = affetto.load_model(STORED / f"{name}.affetto")
    table = (model.curve if "curve" in name else model.score)(STORED / "audio")
    expected = json.loads((STORED / f"{name}.json").read_text())
    if "moods" in expected:
        assert table["mood"].tolist() == expected["moods"]
    for column, values in expected["values"].items():
        assert_allclose(table[column], values, atol=expected["tolerance"])


def test_only_new_front_ends_seek():
    old = affetto.load_model(STORED / "score-continuous.affetto").front_end
    new = FrontEnd(())
    assert [FrontEnd.from_content(each.content()).seek for each in (old, new)] == [False, True]


def rewritten(source, target, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def in_member(member, change):
    return lambda name, data: change(data) if name == member else data


def npy(array=None, shape=None):
    stream = io.BytesIO()
    if shape:
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    else:
        np.save(stream, array)
    return stream.getvalue()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (in_member("model.json", lambda data: data.replace(b'"version": 2', b'"version": 4')), "upgrade Affetto"),
        (in_member("model.json", lambda data: data.replace(b"valence", b"violence")), "checksum"),
        (in_member("model.json", lambda data: b"[" * 100_000), "damaged"),
        (in_member("1.npy", lambda data: data[:-4] + bytes(4)), "checksum"),
        (in_member("1.npy", lambda data: npy(shape=(10**6, 10**6))), "damaged"),
    ],
)
def test_an_altered_file_is_refused(music, tmp_path, change, message):
    with pytest.raises(ValueError, match=f"altered: .*{message}"):
        affetto.load_model(rewritten(music.model, tmp_path / "altered", change))


def test_no_pickle_is_run_and_nothing_is_inflated(music, tmp_path):
    trap = Trap(tmp_path / "sprung")
    (tmp_path / "pickle").write_bytes(pickle.dumps(trap))
    rewritten(music.model, tmp_path / "object", in_member("0.npy", lambda data: npy(np.array([trap]))))
    rewritten(music.model, tmp_path / "bomb", lambda name, data: data, zipfile.ZIP_DEFLATED)
    for name in ("pickle", "object", "bomb"):
        with pytest.raises(ValueError, match="not an Affetto model"):
            affetto.load_model(tmp_path / name)
    assert not trap.path.exists()


def test_a_file_past_the_limit_is_refused(music, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="larger than the limit"):
        affetto.load_model(music.model)


def test_fuzzed_bytes_are_refused_or_change_nothing(music, tmp_path, rng):
    data, path, refused = music.model.read_bytes(), tmp_path / "fuzzed", 0
    original = read_model(music.model, file.digest)
    for trial in range(400):
        fuzzed = bytearray(data[: rng.integers(len(data))] if trial % 8 == 0 else data)
        for place in rng.integers(-1200, 3000, rng.integers(1, 4)) if trial % 8 else ():
            fuzzed[place] = rng.integers(256)
        path.write_bytes(fuzzed)
        try:
            assert read_model(path, file.digest) == original
        except ValueError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 300


def leaves(node, trail=()):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield from leaves(value, (*trail, key)) if isinstance(value, dict | list) else [(*trail, key)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fuzzed_content_with_a_valid_checksum_is_refused_or_scores(music, tmp_path):
    clip, refused = min(music.new.iterdir()), 0
    for *trail, last in leaves(read_model(music.model, dict)):
        for value in (None, -1, 10**12, "text", np.zeros((2, 3))):
            content = node = read_model(music.model, dict)
            for key in trail:
                node = node[key]
            node[last] = value
            write_model(tmp_path / "fuzzed", content)
            try:
                model = affetto.load_model(tmp_path / "fuzzed")
            except ValueError:
                refused += 1
            else:
                table = model.score(clip)
                assert all(np.isfinite(table[name]).all() for name in model.dimensions)
    assert refused > 80


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(np, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_model(tmp_path / "model", {"array": np.ones(3)})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


def test_a_model_that_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(ValueError, match="not finite"):
        write_model(tmp_path / "model", {"array": np.array([np.inf])})
    assert not list(tmp_path.iterdir())
