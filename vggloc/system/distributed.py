"""The processes that `paddle.distributed.launch` starts for one job. Without it, there is only this one."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from itertools import count
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vggloc.system.framework import Tensor


_SECONDS_BETWEEN_POLLS = 0.002
_gather_numbers = count()


def size() -> int:
    return int(os.environ.get("PADDLE_TRAINERS_NUM", 1))


def rank() -> int:
    return int(os.environ.get("PADDLE_TRAINER_ID", 0))


def is_main() -> bool:
    """Only the main process writes files."""
    return rank() == 0


def on_main[**Arguments](write: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """In the other processes, the decorated function does nothing."""

    @wraps(write)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if is_main():
            write(*args, **kwargs)

    return guarded


def is_own(place: int) -> bool:
    return place % size() == rank()


def share[Item](items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: size()]


def map_distributed[Item](
    work: Callable[[Sequence[Item]], Sequence[Any]], items: Sequence[Item]
) -> list[Any]:
    """Each process works on its share of the items, and all get every result, in order, by way of JSON."""
    shares = all_gather(work(share(items)))
    return [shares[index % size()][index // size()] for index in range(len(items))]


def barrier() -> None:
    all_gather(None)


def all_gather(value: Any) -> list[Any]:
    """Wait for every process, and return the values of all.

    It goes as JSON through the launcher's store: Paddle's own gathering uses pickle, and on CPUs
    gives up on a process that is 30 seconds late.
    """
    if size() == 1:
        return [value]
    store, key = _store(), f"vggloc/{next(_gather_numbers)}"
    store.set(f"{key}/{rank()}", json.dumps(value, default=lambda array: array.tolist()))

    def arrive(awaited: int) -> None:
        arrivals = store.add(key, 1)
        while arrivals < awaited:
            time.sleep(_SECONDS_BETWEEN_POLLS)
            arrivals = store.add(key, 0)

    arrive(size())
    values = [json.loads(store.get(f"{key}/{each}")) for each in range(size())]
    arrive(2 * size() if is_main() else 0)  # the store lives in the main process, which must not end too soon
    return values


def sum_gradients(parameters: Iterable["Tensor"]) -> None:
    from vggloc.system.framework import paddle

    for parameter in parameters if size() > 1 else ():
        if parameter.grad is not None:
            if not parameter.grad.is_contiguous():  # after a single backward pass, it may be a view
                parameter.grad = parameter.grad.contiguous()
            paddle.distributed.all_reduce(parameter.grad)


@cache
def _store() -> Any:
    from vggloc.system.framework import paddle

    paddle.distributed.init_parallel_env()
    return paddle.base.core.create_or_get_global_tcp_store()
