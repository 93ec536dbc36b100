"""The model file: a zip of one JSON header and .npy arrays, with a version and a digest."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .._types import Array, StrPath
from .atomic import replacing

FORMAT_VERSION = 3
"""Each version only adds keys, so an older file is read as it is."""
NEEDS_VERSION = "needs_version"
"""The key by which content asks to be written as a version above 2, which older programs refuse."""
MAX_BYTES = 4 << 30
HEADER = "model.json"

Built = TypeVar("Built")


def digest(content: Mapping[str, Any]) -> str:
    """SHA-256 of a tree of JSON values and arrays: equal exactly when the content is."""
    return _digest(*_split(content))


def write_model(path: StrPath, content: Mapping[str, Any]) -> None:
    """Write `content`, a tree of dicts and lists whose leaves are JSON values or numeric arrays."""
    tree, arrays = _split(content)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError(f"{path}: not written, because the model has values that are not finite; is gamma too small?")
    version = content.get(NEEDS_VERSION, 2)
    header = {"format": "affetto", "version": version, "sha256": _digest(tree, arrays), "model": tree}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: StrPath, build: Callable[[dict[str, Any]], Built]) -> Built:
    """Return `build(content)` for what `write_model` stored; any fault is a ValueError naming the file."""
    with Path(path).open("rb") as file:
        try:
            size = file.seek(0, io.SEEK_END)
            if size > MAX_BYTES:
                raise ValueError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
            with zipfile.ZipFile(file) as archive:
                return build(_read_content(archive, size))
        except _NewerFormatError as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # damaged bytes surface as almost any exception type
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path}: not an Affetto model, or a damaged one ({cause})") from error


class _NewerFormatError(Exception):
    pass


def _read_content(archive: zipfile.ZipFile, size: int) -> dict[str, Any]:
    members = archive.infolist()
    if any(m.compress_type != zipfile.ZIP_STORED for m in members):
        raise ValueError("it has compressed members")
    if sum(max(m.file_size, m.compress_size) for m in members) > size:
        raise ValueError("it claims more data than it holds")
    if HEADER not in archive.namelist():
        raise ValueError(f"it lacks {HEADER}")
    header = json.loads(archive.read(HEADER))
    if header["format"] != "affetto":
        raise ValueError("it belongs to another program")
    if header["version"] > FORMAT_VERSION:
        raise _NewerFormatError(
            f"written in model format {header['version']}, newer than the format {FORMAT_VERSION} "
            "that this Affetto reads; upgrade Affetto"
        )
    arrays = {m.filename: _read_array(archive.read(m)) for m in members if m.filename != HEADER}
    if header["version"] < 1 or _digest(header["model"], arrays) != header["sha256"]:
        raise ValueError("its checksum does not match")

    def restore(node: dict[str, Any]) -> Any:
        return arrays[node["$array"]] if node.keys() == {"$array"} else node

    return json.loads(json.dumps(header["model"], allow_nan=False), object_hook=restore)


def _read_array(data: bytes) -> Array:
    """As `np.load`, but as a view of `data`, so that a false shape allocates nothing."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError(f"it has an array of type {dtype}")
    array = np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("it has an array that is not finite")
    return array


def _split(content: Mapping[str, Any]) -> tuple[Any, dict[str, Array]]:
    """Take the arrays out of `content`, leaving references to them."""
    arrays: dict[str, Array] = {}

    def reference(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"{len(arrays)}.npy"
        arrays[name] = np.asarray(value, order="C")
        return {"$array": name}

    return json.loads(json.dumps(content, default=reference)), arrays


def _digest(tree: Any, arrays: Mapping[str, Array]) -> str:
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    total = hashlib.sha256(json.dumps([tree, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        total.update(arrays[name].data)
    return total.hexdigest()
