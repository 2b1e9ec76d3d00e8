"""The one training loop. A step depends only on the seed, its number and the weights, so runs can resume."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from vggloc.config import TrainSettings
from vggloc.core.errors import InputError, VgglocError
from vggloc.model.heads.task import Task
from vggloc.system import distributed
from vggloc.system.framework import paddle
from vggloc.system.progress import track
from vggloc.training.plan import Plan
from vggloc.training.selection import Selection

SECONDS_BETWEEN_CHECKPOINTS = 300.0
_WARM_UP = 0.05  # of a linear schedule
_PATIENCE = 3  # validations without a new peak
_DROPS = 3  # of the rate by ten, as in the paper


@dataclass(frozen=True)
class Validation:
    stage: str  # what is being learned, for the curves
    figures: dict[str, np.ndarray]  # each for every held-out image; the first chooses the weights


@dataclass
class State:
    """All that a checkpoint needs beside the weights and the optimizer's arrays."""

    views: int = 0
    step: int = 0
    seconds: float = 0.0
    drops: int = 0
    stopped: bool = False
    losses: list[float] = field(default_factory=list)  # since the last validation
    history: list[dict[str, Any]] = field(default_factory=list)
    selection: Selection = field(default_factory=Selection)


class Loop:
    def __init__(self, task: Task, settings: TrainSettings, plan: Plan, state: State) -> None:
        self.task, self.settings, self.plan, self.state = task, settings, plan, state
        if plan.batch_size < distributed.size():
            raise InputError(
                f"a batch of {plan.batch_size} cannot be shared by {distributed.size()} processes"
            )
        self.parameters = {n: p for n, p in task.layers.named_parameters() if not p.stop_gradient}
        common = {"parameters": list(self.parameters.values()), "weight_decay": settings.weight_decay}
        if settings.optimizer == "sgd":
            self.optimizer = paddle.optimizer.Momentum(settings.lr, settings.momentum, **common)
        else:
            self.optimizer = paddle.optimizer.AdamW(settings.lr, settings.momentum, 0.99, **common)

    def run(
        self,
        validate: Callable[[], Validation],
        keep_best: Callable[[], None],
        keep_last: Callable[[], None],
        seconds: float,
    ) -> None:
        """The schedule speeds up to end within `seconds`."""
        state, steps, checks = self.state, self.plan.steps, self.settings.validations
        deadline = time.monotonic() + seconds

        def check(lr: float | None) -> None:
            self._check_weights()
            with self.task.for_testing():
                if self._judge(validate(), lr):
                    keep_best()
            keep_last()

        before = time.monotonic()
        if not state.history:
            check(None)
        began = clock = saved = time.monotonic()
        deadline -= began - before  # the last validation takes as long again
        done = first = state.step / steps
        with _deferred_interrupt() as interrupted:
            for _ in track(range(state.step, steps), "Training", max(steps - state.step, 0)):
                if state.stopped or done >= 1:
                    break
                lr, self.task.progress = self._learning_rate(done), done
                state.losses.append(self._step(lr))
                now = time.monotonic()
                state.step, state.seconds, clock = state.step + 1, state.seconds + now - clock, now
                by_time = first + (1 - first) * (now - began) / max(deadline - began, 1e-6)
                by_time, stopping = np.max(
                    distributed.all_gather([by_time, interrupted.is_set()]), axis=0
                ).tolist()
                earlier, done = done, max(state.step / steps, min(by_time, 1))
                if int(done * checks) > int(earlier * checks):
                    check(lr)
                elif now - saved > SECONDS_BETWEEN_CHECKPOINTS or stopping:
                    self._check_weights()
                    keep_last()
                    saved = now
                if stopping:
                    raise VgglocError(
                        f"interrupted, and saved at step {state.step} of {steps}. "
                        "To go on, repeat the command with --resume"
                    )

    def optimizer_arrays(self) -> dict[str, np.ndarray]:
        """By our names for the parameters: Paddle's own depend on what else the process has built."""
        arrays = {}
        for key, value in self.optimizer.state_dict().items():
            for name, parameter in self.parameters.items():
                if key.startswith(f"{parameter.name}_"):
                    arrays[f"{name}:{key.removeprefix(parameter.name)}"] = value.numpy()
        return arrays

    def restore_optimizer(self, arrays: Mapping[str, np.ndarray]) -> None:
        names = {key: key.split(":") for key in arrays}
        self.optimizer.set_state_dict(
            {
                self.parameters[name].name + kind: paddle.to_tensor(arrays[key])
                for key, (name, kind) in names.items()
            }
        )

    def _learning_rate(self, done: float) -> float:
        if self.settings.schedule == "plateau":
            return self.settings.lr / 10**self.state.drops
        return self.settings.lr * min((done + 1 / self.plan.steps) / _WARM_UP, 1) * (1 - done)

    def _step(self, lr: float) -> float:
        task, size, seed, step = self.task, self.plan.batch_size, self.settings.seed, self.state.step
        draws = []
        for place in distributed.share(range(step * size, (step + 1) * size)):
            order = _epoch_order(seed, place // len(task), len(task))
            draws.append((order[place % len(task)], np.random.default_rng([seed, 1, place])))
        total = 0.0
        for start in range(0, len(draws), task.largest_batch):
            piece = draws[start : start + task.largest_batch]
            loss = task.loss(piece) * (len(piece) / size)
            loss.backward()
            total += float(loss)
        total = sum(distributed.all_gather(total))
        if not math.isfinite(total):
            raise self._divergence(f"the loss is {total} at step {step + 1}")
        distributed.sum_gradients(self.parameters.values())
        self.optimizer.set_lr(lr)
        self.optimizer.step()
        self.optimizer.clear_grad(set_to_zero=False)
        return total

    def _check_weights(self) -> None:
        """A step can overflow although its loss was finite, and such weights must not be saved."""
        if not all(math.isfinite(float(each.detach().sum())) for each in self.parameters.values()):
            raise self._divergence(f"the weights have overflowed at step {self.state.step}")

    def _divergence(self, cause: str) -> VgglocError:
        return VgglocError(
            f"{cause}, so training has stopped. The best weights so far are kept. "
            f"Try a lower learning rate, such as -o lr={self.settings.lr / 10:g}"
        )

    def _judge(self, validation: Validation, lr: float | None) -> bool:
        """Record a validation, and say whether these are the weights to keep."""
        state, selection, figures = self.state, self.state.selection, validation.figures
        entry = {
            "stage": validation.stage,
            "step": state.step,
            "epoch": state.step * self.plan.batch_size / len(self.task),
            "seconds": state.seconds,
            "learning_rate": lr,
            "loss": float(np.mean(state.losses)) if state.losses else None,
        }
        state.history.append(entry)
        state.losses = []
        deciding = next(iter(figures.values())).astype(float)
        if not len(deciding):
            selection.step = state.step
            return True
        entry |= {name: float(values.mean()) for name, values in figures.items()}
        chosen = selection.chooses(deciding, state.step)
        if selection.stale >= _PATIENCE and self.settings.schedule == "plateau":
            state.stopped = state.drops == _DROPS
            state.drops, selection.stale = min(state.drops + 1, _DROPS), 0
        return chosen


@lru_cache(maxsize=2)
def _epoch_order(seed: int, epoch: int, size: int) -> list[int]:
    return np.random.default_rng([seed, 0, epoch]).permutation(size).tolist()


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM waits for the end of the step, when the weights are whole."""
    interrupted = threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()
    previous = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM) if is_main_thread}

    def note(number: int, _: object) -> None:
        interrupted.set()
        if number == signal.SIGINT:  # a second Ctrl-C does not wait
            signal.signal(signal.SIGINT, previous[signal.SIGINT])

    for number in previous:
        signal.signal(number, note)
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
