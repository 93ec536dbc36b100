"""Running some work on each of many audio files, on all cores or on a Dask cluster."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from .._runtime import Runtime
from .._runtime.threads import Result
from .._types import StrPath
from .errors import AudioError
from .length import find_damage, warn_of_damage

Key = TypeVar("Key")

_CLUSTER_CHUNK = 8  # files in one task, to share the cost of scheduling it
_AHEAD = 8  # results held for each thread: enough to go on while the caller computes kernels


def each_track(
    work: Callable[..., Result], paths: Sequence[StrPath], runtime: Runtime, *columns: Sequence[Any]
) -> Iterator[tuple[int, Result]]:
    """Yield the index of each usable path, in order, with `work(path, ...)`; the others go to `runtime.on_skip`.

    Each of `columns` holds one more argument for each path.
    """
    if runtime.client is None or not paths:
        results = runtime.map(partial(attempt, work), list(zip(paths, *columns, strict=True)), _AHEAD)
    else:
        from .._runtime.cluster import require_visible

        absolute = [Path(path).absolute() for path in paths]
        require_visible(runtime.client, absolute)
        rows = list(zip(absolute, *columns, strict=True))
        chunks = (rows[first : first + _CLUSTER_CHUNK] for first in range(0, len(rows), _CLUSTER_CHUNK))
        results = chain.from_iterable(runtime.map(partial(_attempt_all, work), chunks))
    for index, result in enumerate(results):
        if isinstance(result, AudioError):
            runtime.on_skip(AudioError(paths[index], result.cause))
        else:
            yield index, result
        runtime.progress("audio", index + 1, len(paths))


def each_checked_track(
    work: Callable[..., Result], paths: Sequence[StrPath], runtime: Runtime, *columns: Sequence[Any]
) -> Iterator[tuple[int, Result]]:
    """As `each_track`, with a warning for each file of which only a part can be read."""
    named: set[StrPath] = set()
    for index, (result, damage) in each_track(partial(_with_damage, work), paths, runtime, *columns):
        if damage and paths[index] not in named:
            named.add(paths[index])
            warn_of_damage(paths[index], damage)
        yield index, result


def _with_damage(work: Callable[..., Result], path: StrPath, *arguments: Any) -> tuple[Result, str]:
    return work(path, *arguments), find_damage(path)


def attempt(work: Callable[..., Result], arguments: tuple[Any, ...]) -> Result | AudioError:
    """The result of `work`, or the error that it raised."""
    try:
        return work(*arguments)
    except AudioError as error:
        return AudioError(error.path, error.cause)  # without the traceback, which holds the samples


def _attempt_all(work: Callable[..., Result], rows: Sequence[tuple[Any, ...]]) -> list[Result | AudioError]:
    return [attempt(work, arguments) for arguments in rows]


def in_batches(results: Iterable[tuple[Key, Result]], size: int, seconds: float) -> Iterator[dict[Key, Result]]:
    """Gather results until there are `size` of them or `seconds` have passed, whichever comes first."""
    batch, due = {}, time.monotonic() + seconds
    for key, result in results:
        batch[key] = result
        if len(batch) == size or time.monotonic() > due:
            yield batch
            batch, due = {}, time.monotonic() + seconds
    if batch:
        yield batch
