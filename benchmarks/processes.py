"""Timing a whole command."""

import os
import subprocess
import sys
import time

VGGLOC = (sys.executable, "-m", "vggloc")


def measure(*command: object, **variables: object) -> tuple[float, float]:
    """Seconds, and the peak memory in GB as Linux counts it."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    began = time.perf_counter()
    with subprocess.Popen(
        [str(word) for word in command], env=environment, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9
