"""What this computer offers."""

import os
from pathlib import Path

import platformdirs
from numpy._core._multiarray_umath import __cpu_features__


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def has_instructions(name: str) -> bool:
    return bool(__cpu_features__.get(name))


def cache_folder() -> Path:
    return Path(os.environ.get("VGGLOC_CACHE") or platformdirs.user_cache_dir("vggloc"))
