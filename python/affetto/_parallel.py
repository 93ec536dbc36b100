"""Per-track work on all cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_holders = 0


def thread_count() -> int:
    """Threads to use here: `OMP_NUM_THREADS` or the usable cores, and one inside parallel work."""
    if getattr(_worker, "active", False):
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its own pool slows small solves and fights with ours.

    The limit is process-wide, so holders are counted and the last one out lifts it.
    """
    global _blas_holders
    with _blas_lock:
        if not _blas_holders:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if not _blas_holders:
                _blas_limit.close()


def run_alone(function: Callable[[Item], Result], item: Item) -> Result:
    """Call `function` as one of several workers, so that it starts no threads of its own."""
    before, _worker.active = getattr(_worker, "active", False), True
    try:
        return function(item)
    finally:
        _worker.active = before


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order, computed on all cores, with few results held at a time."""
    threads = thread_count()
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(run_alone, function, item))
                if len(pending) >= 4 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
