"""The CPU's cores and instruction sets, memory, and the cache folder."""

import ctypes
import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
from numpy._core._multiarray_umath import __cpu_features__


def cores() -> int:
    """The CPU cores that this process may use: its share, where Paddle's launcher has started several."""
    count = min([os.process_cpu_count() or 1, *cpu_quotas()])
    return max(count // int(os.environ.get("PADDLE_LOCAL_SIZE", 1)), 1)


@cache
def cpu_quotas(root: Path = Path("/")) -> tuple[int, ...]:
    """The limits in cores, rounded up, on this process's cgroup and those above it (v1 and v2)."""
    quotas = []
    with suppress(OSError, ValueError):  # there are no cgroups outside Linux
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            group = Path(name.lstrip("/"))
            for each in (group, *group.parents):  # a container may see its own group as the top one
                folder = root / "sys/fs/cgroup" / ("cpu" if controllers else "") / each
                with suppress(OSError, ValueError):  # no such group, or the quota is "max"
                    quota, period = map(int, " ".join((folder / file).read_text() for file in files).split())
                    quotas += [math.ceil(quota / period)] if quota > 0 else []
    return tuple(quotas)


def has_instructions(name: str) -> bool:
    return bool(__cpu_features__.get(name))


def release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread alone. This changes none of malloc's settings."""
    with suppress(OSError, AttributeError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def cache_folder() -> Path:
    return Path(os.environ.get("VGGLOC_CACHE") or platformdirs.user_cache_dir("vggloc"))
