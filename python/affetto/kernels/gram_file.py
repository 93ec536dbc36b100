"""Writing a Gram matrix to a .npy file tile by tile, so that an interrupted run can go on.

While it is made, the matrix is NAME.partial, and NAME.progress holds a digest of the inputs and the number of
tiles that are safely on disk. Rows are written, not mapped, so memory does not grow with the matrix.
"""

import hashlib
import io
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .._runtime.resources import require_disk
from .._types import Array, StrPath
from ..files.atomic import check_writable, replacing
from ..files.replaced import keep_replaced
from .tiles import Tile, Tiling

_CHECKPOINT_SECONDS = 3.0
_BAND = 24


def write_gram(path: StrPath, tiling: Tiling, dtype: np.dtype) -> Array:
    """Compute the tiles that `path` still lacks, and return the matrix, memory-mapped."""
    from filelock import FileLock, Timeout

    check_writable(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path}: a Gram matrix in tiles needs an ordinary file")
    if target.exists() and target.stat().st_size and not _may_replace(target):
        raise ValueError(f"{path}: holds densities or other data, and will not be replaced; name another file")
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(f"{path}: another run is writing it now") from None
    try:
        _fill(path, tiling, dtype)
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
    return np.load(target, mmap_mode="r")


def _may_replace(file: Path) -> bool:
    """Whether it is an earlier matrix, or a .npy file that is too damaged to be anything."""
    try:
        held = np.lib.format.open_memmap(file, mode="r")
    except (ValueError, OSError):
        return file.suffix == ".npy"
    return held.ndim == 2 and held.dtype.kind == "f"


def _fill(path: StrPath, tiling: Tiling, dtype: np.dtype) -> None:
    unfinished, record = _working_files(path)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": tiling.shape})
    row_bytes = dtype.itemsize * tiling.shape[1]
    size = header.tell() + row_bytes * tiling.shape[0]

    inputs = _digest(tiling, dtype)
    done = _tiles_done(record, inputs, path) if is_unfinished(path) else 0
    if done and unfinished.stat().st_size != size:
        done = 0
    if not done:
        held = unfinished.stat().st_size if unfinished.exists() else 0
        require_disk(size - held, path, "use float32, another disk, or keep only each track's nearest neighbours")

    with unfinished.open("r+b" if done else "wb", buffering=0) as file, ThreadPoolExecutor(1) as background:

        def checkpoint(tiles: int) -> None:
            os.fsync(file.fileno())
            with replacing(record, keep=False) as note:
                note.write(json.dumps({"inputs": inputs, "tiles": tiles}).encode())

        _write_at(file, 0, header.getbuffer())
        file.truncate(size)
        if not done and hasattr(os, "posix_fallocate"):
            with suppress(OSError):  # only an economy: scattered writes cost less where the blocks exist
                os.posix_fallocate(file.fileno(), 0, size)
        checkpoint(done)
        saving: Future[None] | None = None  # a sync takes seconds, and must not hold up the tiles
        due = 0.0
        try:
            for tile, values in tiling.map(partial(np.asarray, dtype=dtype), skip=done):
                for top, left, block in _bands(tile, values):
                    corner = header.tell() + top * row_bytes + left * dtype.itemsize
                    for i, row in enumerate(block):
                        _write_at(file, corner + i * row_bytes, row.data)
                done += 1
                if saving and saving.done():
                    saving.result()  # raises what the checkpoint raised
                    saving = None
                if not saving and time.monotonic() >= due:
                    saving, due = background.submit(checkpoint, done), time.monotonic() + _CHECKPOINT_SECONDS
        except OSError as error:
            if error.errno and not error.filename:
                error.filename = str(path)
            raise
        finally:
            if saving:
                saving.result()
            checkpoint(done)
    target = Path(path).resolve()
    keep_replaced(target, unfinished)
    unfinished.replace(target)
    record.unlink()


def is_unfinished(path: StrPath) -> bool:
    """Whether an interrupted run left part of a matrix for `path`."""
    return all(file.exists() for file in _working_files(path))


def _working_files(path: StrPath) -> list[Path]:
    target = Path(path).resolve()
    return [target.with_name(target.name + suffix) for suffix in (".partial", ".progress")]


def _write_at(file: BinaryIO, position: int, data: memoryview) -> None:
    file.seek(position)
    data = data.cast("B")
    while data:  # an unbuffered write may be short
        data = data[file.write(data) :]


def _bands(tile: Tile, values: Array) -> Iterator[tuple[int, int, Array]]:
    """The top, left and contiguous rows of a tile, and of its mirror image in bands that stay in cache."""
    yield tile.rows.start, tile.columns.start, values
    if tile.mirrored:
        for first in range(0, values.shape[1], _BAND):
            yield tile.columns.start + first, tile.rows.start, values[:, first : first + _BAND].copy().T.copy()


def _tiles_done(record: Path, inputs: str, path: StrPath) -> int:
    try:
        note = json.loads(record.read_bytes())
        theirs, done = note["inputs"], int(note["tiles"])
    except (ValueError, KeyError, TypeError):
        return 0
    if done and theirs != inputs:
        raise ValueError(
            f"{path}: an unfinished Gram matrix of other tracks or settings is there, and cannot be resumed; "
            f"choose another name, or delete {record} to start again"
        )
    return done


def _digest(tiling: Tiling, dtype: np.dtype) -> str:
    total = hashlib.sha256(repr((tiling.batches, tiling.settings, tiling.side, dtype.str)).encode())
    for batch in tiling.batches:
        for first in range(0, len(batch), tiling.side):
            for array in batch[first : first + tiling.side].arrays:
                total.update(array.tobytes())
    return total.hexdigest()
