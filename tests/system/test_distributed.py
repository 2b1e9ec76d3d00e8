"""Two processes on loopback, as Paddle's launcher starts them."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import vggloc
from vggloc.model.saved import load_model
from vggloc.runs.run_folder import RunFolder

TOOLS = Path(__file__).parents[2] / "tools"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Paddle's Linux build has gloo")


def launch(folder, script, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    where = ["--ips", "127.0.0.1", "--host", "127.0.0.1", "--start_port", port, "--nproc_per_node", 2]
    command = [sys.executable, "-m", "paddle.distributed.launch", *where, TOOLS / script, *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, timeout=200
    )
    logs = [(folder / "log" / f"workerlog.{rank}").read_text() for rank in (0, 1)]
    assert done.returncode == 0, logs
    return logs


@pytest.mark.parametrize("recipe", ["default", "pcr-all"])
def test_two_processes_train_to_the_weights_of_one(recipe, shapes, tiny, tmp_path):
    # No close-ups: with random 8-bit features, moving one by a rounding error can change its box.
    settings = tiny | {"lr": 1e-4, "zoom": 0, "max_images": 14}
    alone = vggloc.train(shapes, tmp_path / "alone", recipe, settings).folder
    launch(tmp_path, "train_loc.py", shapes, "-c", recipe, *(f"-o{k}={v}" for k, v in settings.items()))
    (run,) = (tmp_path / "runs").iterdir()
    one, two = (load_model(each / "last.safetensors").weights for each in (alone, run))
    # The optimizer's arrays are sums of gradients, so a share that was lost or doubled would show in them.
    for name, value in one.items():
        assert np.linalg.norm(two[name] - value) <= 2e-3 * np.linalg.norm(value), name
    for ours, theirs in zip(RunFolder(run).history(), RunFolder(alone).history(), strict=True):
        for key in ("step", "loss", "val_mean_iou"):
            assert (ours[key] or 0) == pytest.approx(theirs[key] or 0, rel=1e-3)


def test_sharded_evaluation_counts_each_image_once(shapes, tiny_runs, tmp_path):
    logs = launch(tmp_path, "eval_loc.py", shapes, "--model", tiny_runs["pcr-fc"], "--json")
    (printed,) = [line for line in logs[0].splitlines() if line.startswith("{")]
    together, alone = json.loads(printed), vggloc.evaluate(shapes, tiny_runs["pcr-fc"]).scores
    for protocol, scores in alone.items():
        assert together[protocol]["images"] == 9
        assert together[protocol]["mean_iou"] == pytest.approx(scores.mean_iou, abs=1e-4)
    assert together["dense"]["top1_error"] == alone["dense"].top1_error
