import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
import pytest

from vggloc.model.layers import Dense, set_weights
from vggloc.model.network import NetworkSpec, floats
from vggloc.runtime.batching import Batcher
from vggloc.runtime.runtime import Runtime


@contextmanager
def busy(batcher):
    started, released = threading.Event(), threading.Event()
    thread = threading.Thread(target=batcher.counted(lambda: (started.set(), released.wait())))
    thread.start()
    started.wait()
    try:
        yield
    finally:
        released.set()
        thread.join()


def while_busy(network, inputs):
    """The answers to inputs that all arrive while the only stream is busy."""
    batcher = Batcher(streams=1)
    batched = batcher.batched(network)
    with ThreadPoolExecutor(len(inputs)) as pool, busy(batcher):
        answers = [pool.submit(batched, each) for each in inputs]
        while len(batcher._changed._waiters) < len(inputs):
            time.sleep(0.001)
    return answers


def test_rows_that_wait_go_through_together_and_each_gets_its_own_answer():
    sizes, inputs = [], [np.full((count, 2), count) for count in (1, 3, 2)]
    answers = while_busy(lambda rows: (sizes.append(len(rows)) or -rows,), inputs)
    assert sizes == [6]
    assert [each.result()[0].tolist() for each in answers] == [(-each).tolist() for each in inputs]


def test_a_failure_reaches_every_row_of_the_batch():
    for answer in while_busy(lambda rows: 1 / 0, [np.ones((1, 2))] * 3):
        with pytest.raises(ZeroDivisionError):
            answer.result()


def test_nothing_waits_while_a_stream_is_free():
    batcher = Batcher(streams=2)
    with busy(batcher):
        assert batcher.batched(lambda rows: (rows + 1,))(np.zeros((1, 1)))[0].tolist() == [[1]]


@pytest.mark.parametrize("without_vnni", [False, True])
@pytest.mark.parametrize(("inputs", "outputs"), [(3136, 256), (2048, 1024)], ids=["float32", "8 bits"])
def test_a_row_has_the_same_bits_alone_and_among_others(inputs, outputs, without_vnni, monkeypatch):
    if without_vnni:
        monkeypatch.setattr("vggloc.runtime.runtime._has_vnni", lambda: False)
    draw, runtime = np.random.default_rng(0), Runtime("cpu", threads=1)
    weights = {"weight": draw.normal(size=(outputs, inputs)), "bias": np.zeros(outputs)}
    layer, rows = set_weights(Dense(inputs, outputs), weights), draw.random((6, 1, inputs), np.float32)
    network = runtime.compile(NetworkSpec("rows", lambda: layer, [floats(None, inputs)], by_rows=True))
    alone = [network(row)[0] for row in rows]
    with ThreadPoolExecutor(len(rows)) as pool, busy(runtime._batcher):
        together = [pool.submit(network, row) for row in rows]
        wait(together, timeout=0.3)
    assert np.array_equal([each.result()[0] for each in together], alone)
