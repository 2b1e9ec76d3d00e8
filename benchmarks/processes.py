"""Timing a whole command."""

import os
import subprocess
import sys
import time

VGGLOC = (sys.executable, "-m", "vggloc")


def measure(*command: object, **variables: object) -> tuple[float, float, str]:
    """Seconds, the peak memory in GB as Linux counts it, and what it printed."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    began = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, printed
