"""Machines that get killed, fill up and are shared."""

import errno
import os
import random
import signal
import subprocess
import sys

import numpy as np
import pytest

import vggloc
from vggloc.core.errors import InputError
from vggloc.model import saved
from vggloc.model.saved import load_model

# Forked from one parent that has imported everything, so that twenty lives cost little.
LIVES = """
import os, signal, sys, threading
import vggloc, vggloc.api.train, vggloc.training.box_trainer, vggloc.model.heads.regression.training
import sklearn.linear_model
from vggloc.model import saved
from vggloc.training import loop

def live(out, steps_allowed, seconds, writes_allowed):
    real_save, real_step = saved.save_file, loop.Loop._step
    left = {"steps": steps_allowed, "writes": writes_allowed}
    def die():
        os.kill(os.getpid(), signal.SIGKILL)
    def save(arrays, path, metadata):
        real_save(arrays, path, metadata)
        left["writes"] -= 1
        if left["writes"] == -1:
            os.truncate(path, os.path.getsize(path) // 2)
            die()
    def step(self, rate):
        left["steps"] -= 1
        if left["steps"] == -1:
            threading.Timer(seconds, die).start()
        return real_step(self, rate)
    saved.save_file, loop.Loop._step = save, step
    vggloc.train(sys.argv[1], out, "pcr-all", sys.argv[2:], resume=True)

for line in sys.stdin:
    if not (child := os.fork()):
        out, steps, seconds, writes = line.split()
        live(out, int(steps), float(seconds), int(writes))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_twenty_kills_lose_nothing(shapes, tiny, tmp_path):
    settings = tiny | {"narrowing": 32, "steps": 60, "validations": 30, "batch_size": 2, "lr": 1e-5}
    settings |= {"colour_shift": 0.1, "schedule": "linear", "holdout": 0.04, "views": 1, "max_images": 10}
    settings |= {"dropout_gain": False}  # fitting it at each validation would take most of the time
    command = [sys.executable, "-c", LIVES, shapes, *(f"{key}={value}" for key, value in settings.items())]
    draw, run = random.Random(0), tmp_path / "killed"
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    ) as parent:

        def live(out, steps=-1, seconds=0, writes=-1):
            print(out, steps, seconds, writes, file=parent.stdin, flush=True)
            return int(parent.stdout.readline())

        for life in range(20):
            when = {"writes": life // 4 % 2} if life % 4 == 0 else {"steps": draw.randrange(3)}
            assert live(run, seconds=draw.uniform(0, 0.01), **when) == -signal.SIGKILL
            if life == 0:
                with pytest.raises(InputError, match="no model yet"):
                    load_model(run)
            for file in run.glob("[!.]*.safetensors"):
                load_model(file)
        assert load_model(run / "last.safetensors").extra["state"]["step"] > 0
        assert (live(run), live(tmp_path / "unbroken")) == (0, 0)
    for name in ("last.safetensors", "best.safetensors"):
        ours, theirs = (load_model(folder / name).weights for folder in (run, tmp_path / "unbroken"))
        assert all(np.array_equal(ours[key], theirs[key]) for key in theirs)
    assert not list(run.glob(".*"))


def test_a_full_disk_keeps_the_last_checkpoint(shapes, tiny, tmp_path, cli, monkeypatch):
    real, writes = saved.save_file, iter(range(3, -99, -1))

    def save(arrays, path, metadata):
        if next(writes) <= 0:
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        real(arrays, path, metadata)

    command = (
        "train",
        shapes,
        "--out",
        tmp_path / "run",
        *(f"-o{key}={value}" for key, value in tiny.items()),
    )
    with monkeypatch.context() as patch:
        patch.setattr(saved, "save_file", save)
        status, _, message = cli(*command)
    assert (status, "No space left" in message, list((tmp_path / "run").glob(".*"))) == (1, True, [])
    assert cli(*command, "--resume")[0] == 0


def test_training_writes_nothing_beside_the_data(shapes, tiny, tmp_path):
    def listing():
        return {file: file.stat().st_mtime_ns for file in [shapes, *shapes.rglob("*")]}

    before = listing()
    vggloc.evaluate(shapes, vggloc.train(shapes, tmp_path / "run", None, tiny))
    assert listing() == before


FIRST_CALLS = """
import sys, threading, numpy, vggloc
from concurrent.futures import ThreadPoolExecutor
network, ready = vggloc.load(sys.argv[1]).pipeline.models[0], threading.Barrier(8)
def call(_):
    ready.wait()
    return network.networks["classifier"](numpy.ones((1, 256), "float32"))[0].tolist()
print(len(set(map(str, ThreadPoolExecutor(8).map(call, range(8))))))
"""


def test_two_processes_build_one_cache_and_their_threads_start_at_once(tiny_runs, tmp_path):
    command = [sys.executable, "-c", FIRST_CALLS, tiny_runs["default"]]
    environment = os.environ | {"VGGLOC_CACHE": str(tmp_path)}
    both = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        assert [each.communicate(timeout=90)[0] for each in both] == ["1\n", "1\n"]
    finally:
        for each in both:
            each.kill()
    assert subprocess.check_output(command, env=environment, timeout=90, text=True) == "1\n"
