"""What a container, or a job scheduler, allows this process: Linux's control groups, of either version."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def allowed_cores() -> float:
    """The processor time allowed, in cores; infinite without a limit."""
    cores = math.inf
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # the other version, or "max"
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                cores = min(cores, quota / period) if quota > 0 else cores
    return cores


def allowed_memory() -> float:
    """The bytes that may still be taken; infinite without a limit. Cached files count as free."""
    free = math.inf
    for group in _groups("memory"):
        for *names, prefix in (("max", "current", ""), ("limit_in_bytes", "usage_in_bytes", "total_")):
            with suppress(OSError, ValueError):
                limit, used = (int((group / f"memory.{name}").read_text()) for name in names)
                counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                cached = sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
                free = min(free, limit - used + cached)
    return free


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it. In a container, only the top one may exist."""
    membership = _MEMBERSHIP.read_text() if _MEMBERSHIP.exists() else ""
    for line in membership.splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(name.lstrip("/"))
            yield from (_ROOT / (controllers and controller) / group for group in (own, *own.parents))
