"""The rules for recorded code, and the helpers that NumPy cannot dispatch by itself.

`export` runs the prediction code once on symbolic arrays, which record what is done to them as a graph.
Code that they pass through says "Recorded by export" in its module's docstring, which a test checks. It
must not branch on an array's value, iterate over an array or assign to an element.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

State = tuple[np.ndarray, ...]
Named = Mapping[str, np.ndarray]


def as_array(values: Any) -> np.ndarray:
    return values if hasattr(values, "__array_function__") else np.asarray(values)


def count_to(number: Any) -> np.ndarray:
    return np.arange(number, like=as_array(number))


def repeat_while(condition: Callable[..., Any], step: Callable[..., State], state: State) -> State:
    """Each array of the state is a matrix, since a recorded loop has to know their ranks."""
    if recorded := getattr(state[0], "repeat_while", None):
        return recorded(condition, step, state)
    while condition(*state):
        state = step(*state)
    return state


def only_if(condition: Any, compute: Callable[[], Named], otherwise: Named) -> Named:
    """Both give arrays of the same names and shapes. A graph skips `compute` too, if the condition is 0."""
    if recorded := getattr(condition, "only_if", None):
        return recorded(compute, otherwise)
    return compute() if condition else otherwise


def may_hold(condition: Any) -> bool:
    """False only if the condition is known to be false: a recorded one is known only when the graph runs."""
    return hasattr(condition, "repeat_while") or bool(condition)
