"""The processes that `paddle.distributed.launch` starts for one job. Without it, the team is this one."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from vggloc.model.framework import Tensor

Item = TypeVar("Item")


def size() -> int:
    return int(os.environ.get("PADDLE_TRAINERS_NUM", 1))


def rank() -> int:
    return int(os.environ.get("PADDLE_TRAINER_ID", 0))


def leads() -> bool:
    """Only the leader writes files."""
    return rank() == 0


def share(items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: size()]


def joined(own_share: Sequence[Any]) -> list[Any]:
    """The inverse of `share`: everyone's results, in the order of the items."""
    shares = gathered(own_share)
    return [shares[index % size()][index // size()] for index in range(sum(map(len, shares)))]


def gathered(value: Any) -> list[Any]:
    """Each process's value, once all have got here. It travels as JSON, since Paddle would pickle it."""
    if size() == 1:
        return [value]
    text = json.dumps(value).encode()
    longest = max(length.item() for length in _all_arrays(np.array([len(text)])))
    padded = np.frombuffer(text.ljust(longest), np.uint8).copy()
    return [json.loads(each.tobytes()) for each in _all_arrays(padded)]


def sum_gradients(parameters: Iterable["Tensor"]) -> None:
    for parameter in parameters if size() > 1 else ():
        if parameter.grad is not None:
            _paddle().distributed.all_reduce(parameter.grad)


def _all_arrays(array: np.ndarray) -> list[np.ndarray]:
    tensors: list[Tensor] = []
    _paddle().distributed.all_gather(tensors, _paddle().to_tensor(array))
    return [tensor.numpy() for tensor in tensors]


@cache
def _paddle() -> Any:
    from vggloc.model.framework import paddle

    paddle.distributed.init_parallel_env()
    return paddle
