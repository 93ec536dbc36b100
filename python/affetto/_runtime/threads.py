"""Per-track work on all cores."""

import ctypes
import math
import os
import platform
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from .limits import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def fork_safe_lock(in_child: Callable[[], object] = object) -> "threading.Lock":
    """A lock that no other thread holds during a fork. A child, which has no other threads, calls `in_child`."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
        os.register_at_fork(after_in_child=in_child)
    return lock


def _forget_other_holders() -> None:
    _blas_holders[:] = [holder for holder in _blas_holders if holder == threading.get_ident()]


_worker = threading.local()
_blas_lock = fork_safe_lock(_forget_other_holders)
_blas_limit = ExitStack()
_blas_holders: list[int] = []  # their threads


def thread_count() -> int:
    """Threads to use here: `OMP_NUM_THREADS` or the usable cores, and one inside parallel work."""
    if getattr(_worker, "active", False):
        return 1
    environment = _environment_before_dask() if _is_from_dask(os.environ) else os.environ
    asked = environment.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _allowed_cores()))


_allowed_cores = cache(allowed_cores)


def _is_from_dask(environment: Mapping[str, str]) -> bool:
    """A local Dask cluster sets these for its workers, in the process that starts it, and never takes them back."""
    settings = map(environment.get, ("OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_"))
    return "distributed" in sys.modules and tuple(settings) == ("1", "65536")


@cache
def _environment_before_dask() -> Mapping[str, str]:
    """As the process began. A worker began with Dask's; Windows forgets the beginning."""
    import multiprocessing

    import psutil

    began = psutil.Process().environ()
    return {} if _is_from_dask(began) and not multiprocessing.parent_process() else began


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """The loaded libraries that have one. The search takes a millisecond, so it is repeated only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its own pool slows small solves and fights with ours.

    The limit is process-wide, so holders are counted and the last one out lifts it.
    """
    holder = threading.get_ident()
    with _blas_lock:
        if not _blas_holders:
            _blas_limit.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        _blas_holders.append(holder)
    try:
        yield
    finally:
        with _blas_lock:
            with suppress(ValueError):  # a forked child has forgotten it
                _blas_holders.remove(holder)
            if not _blas_holders:
                _blas_limit.close()


@cache
def keep_freed_memory() -> None:
    """Let glibc reuse freed memory, by setting the limits that it would grow to after freeing one large block.

    Otherwise each track's temporary arrays fault their pages in again. That costs a tenth of the time of scoring,
    and half of it on a Dask worker, which starts with glibc told to hand memory back at once.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 64 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def run_alone(function: Callable[[Item], Result], item: Item, abandoned: threading.Event | None = None) -> Result:
    """Call `function` as one of several workers, so that it starts no threads of its own."""
    before = vars(_worker).copy()
    _worker.active, _worker.abandoned = True, abandoned
    try:
        return function(item)
    finally:
        _worker.active, _worker.abandoned = before.get("active", False), before.get("abandoned")


def stop_if_abandoned(*_: object) -> None:
    """Raise in a worker whose result is no longer wanted. A long task passes this as its `Progress`."""
    abandoned = getattr(_worker, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 4) -> Iterator[Result]:
    """Yield `function(item)` in order, using all cores and holding at most `ahead` results for each."""
    keep_freed_memory()
    threads = thread_count()
    if threads == 1 or (isinstance(items, Sized) and len(items) == 1):
        with one_blas_thread():  # here too, or its rounding would depend on the thread count
            yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    abandoned = threading.Event()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(run_alone, function, item, abandoned))
                if len(pending) >= ahead * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
