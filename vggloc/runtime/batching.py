"""Sharing one read of a large matrix between the images that are being predicted in parallel.

FC6 takes as long for eight rows as for one, since the time goes into reading its 100 MB.
"""

import threading
from concurrent.futures import Future

import numpy as np

from vggloc.model.network import Forward

_Request = tuple[np.ndarray, Future[tuple[np.ndarray, ...]]]


class Batcher:
    """A row waits for others only while every stream is busy with a heavy network, so no core ever idles."""

    def __init__(self, streams: int) -> None:
        self._streams, self._busy, self._changed = streams, 0, threading.Condition()

    def counted(self, heavy: Forward) -> Forward:
        def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            with self._changed:
                self._busy += 1
            try:
                return heavy(*inputs)
            finally:
                with self._changed:
                    self._busy -= 1
                    self._changed.notify_all()

        return run

    def batched(self, by_rows: Forward) -> Forward:
        """`by_rows` has one input and one output, and each output row depends only on its own input row."""
        waiting: list[_Request] = []

        def run(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            answer: Future[tuple[np.ndarray, ...]] = Future()
            with self._changed:
                waiting.append((rows, answer))
                self._changed.wait_for(
                    lambda: self._busy < self._streams or answer.running() or answer.done()
                )
                is_taken = answer.running() or answer.done()
                batch = [] if is_taken else [waiting.pop() for _ in range(len(waiting))]
                for _, each in batch:
                    each.set_running_or_notify_cancel()
                self._changed.notify_all()
            if batch:
                _answer(by_rows, batch)
            return answer.result()

        return run


def _answer(by_rows: Forward, batch: list[_Request]) -> None:
    try:
        (outputs,) = by_rows(np.concatenate([rows for rows, _ in batch]))
    except BaseException as error:  # raised again in each thread that waits
        for _, answer in batch:
            answer.set_exception(error)
        return
    ends = np.cumsum([len(rows) for rows, _ in batch])
    for (_, answer), part in zip(batch, np.split(outputs, ends[:-1]), strict=True):
        answer.set_result((part,))
