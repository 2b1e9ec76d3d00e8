"""Timing other processes."""

import json
import os
import subprocess
import sys
import time
from itertools import batched
from pathlib import Path

VGGLOC = (sys.executable, "-m", "vggloc")


def measure(*command: object, **variables: object) -> tuple[float, float, str]:
    """Seconds, the peak memory in GB as Linux counts it, and what it printed."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    began = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        printed = process.stdout.read()
        memory = _peak_memory(process)
    return time.perf_counter() - began, memory, printed


def in_turns(sides: list[tuple[tuple, list[Path]]], turn: int) -> list[tuple[float, float, list]]:
    """The seconds, peak memory and answers of each side: a command like warm.py, and its photos.

    The sides take turns of so many photos, so that a slow spell of the machine slows them all alike.
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(list(map(str, command)), **pipes) for command, _ in sides]
    for process, (_, photos) in zip(processes, sides, strict=True):
        _ask(process, photos[:8])
    turns = zip(*(batched(photos, turn, strict=False) for _, photos in sides), strict=True)
    replies = [list(map(_ask, processes, each)) for each in turns]
    results = []
    for process, own in zip(processes, zip(*replies, strict=True), strict=True):
        process.stdin.close()
        answers = [answer for _, found in own for answer in found or []]
        results.append((sum(seconds for seconds, _ in own), _peak_memory(process), answers))
    return results


def _ask(process: subprocess.Popen, photos: list[Path]) -> list:
    time.sleep(0.3)  # the other side's idle threads spin for a moment
    print(json.dumps(photos, default=str), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline() or sys.exit(f"{process.args} failed"))


def _peak_memory(process: subprocess.Popen) -> float:
    """In GB, once the process has ended."""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{process.args} failed")
    return usage.ru_maxrss * 1024 / 1e9
