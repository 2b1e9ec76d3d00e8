"""Checks of `vggloc serve`. Options that are not known here, such as --model, go to `serve` and `predict`.

`rate`: its photos a second with eight clients, beside those of `predict` on the same folder.
`memory`: its resident memory (Linux) over many requests, of which a quarter are bad.
"""

import argparse
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from vggloc.media.images import find_images

CLIENTS, WARM_UP = 8, 16
VGGLOC = [sys.executable, "-m", "vggloc"]


@contextmanager
def serving(*options: str) -> Iterator[tuple[httpx.Client, int]]:
    command = [*VGGLOC, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (found := re.search(r"http://[\d.:]+", line := process.stderr.readline())):
                print(line or sys.exit("the server did not start"), end="", file=sys.stderr)
            with httpx.Client(base_url=found[0], timeout=120, trust_env=False) as client:
                yield client, process.pid
        finally:
            process.terminate()


def steady_rate(results: Iterator[object]) -> float:
    """Results a second, without the first few, which wait for the model to load."""
    times = [time.perf_counter() for _ in results][WARM_UP:]
    return (len(times) - 1) / (times[-1] - times[0])


def rate() -> None:
    with subprocess.Popen(
        [*VGGLOC, "predict", "--json", *photos, *options], stdout=subprocess.PIPE
    ) as process:
        folder = steady_rate(process.stdout)
    with serving(*options) as (client, _), ThreadPoolExecutor(CLIENTS) as pool:
        replies = pool.map(lambda photo: client.post("/predict", content=photo.read_bytes()), photos)
        served = steady_rate(reply.raise_for_status() for reply in replies)
    print(f"predict {folder:.1f}, serve {served:.1f} photos a second: {served / folder:.0%}")


def request(number: int) -> dict[str, Any]:
    photo = photos[number % len(photos)].read_bytes()
    good = [{"content": photo}, {"files": {"file": photo}}, {"url": "/crop?size=128", "content": photo}]
    bad = [
        {"content": photo[: len(photo) // 3]},
        {"content": b"not a photo"},
        {"content": bytes(1_100_000)},
        {"content": b"nonsense", "headers": {"content-type": "multipart/form-data; boundary=x"}},
        {"url": "/predict?top=9", "content": photo},
    ]
    return {"url": "/predict"} | (good[number % 4] if number % 4 < 3 else bad[number % len(bad)])


def memory() -> None:
    statuses, step = Counter[int](), arguments.requests // 10
    with serving("--max-body", "1", *options) as (client, pid), ThreadPoolExecutor(CLIENTS) as pool:
        for start in range(0, 10 * step, step):
            statuses.update(
                pool.map(lambda n: client.post(**request(n)).status_code, range(start, start + step))
            )
            kilobytes = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
            print(f"{start + step:>7,} requests: {int(kilobytes) / 1024:.0f} MB", dict(statuses), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("check", choices=["rate", "memory"])
    parser.add_argument("folder", type=Path, help="of photos")
    parser.add_argument("--photos", type=int, default=400)
    parser.add_argument("--requests", type=int, default=10_000)
    arguments, options = parser.parse_known_args()
    photos = find_images(arguments.folder)[: arguments.photos]
    {"rate": rate, "memory": memory}[arguments.check]()
