"""An array that records the NumPy calls made on it as ONNX operations.

Every value is a finite float32, even booleans and indices, so no types need tracking.
"""

from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.lib.stride_tricks import sliding_window_view

from vggloc.runtime.tracing import Graph, Node, value_info

_END = 2**30
_MATRIX = (None, None)
_ARITHMETIC = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.negative: "Neg",
    np.minimum: "Min",
    np.maximum: "Max",
    np.absolute: "Abs",
    np.floor: "Floor",
    np.ceil: "Ceil",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.matmul: "MatMul",
}
_COMPARISONS = {np.equal: "Equal", np.less: "Less", np.greater: "Greater", np.less_equal: "LessOrEqual"}
_COMPOUNDS: dict[np.ufunc, Callable[..., Any]] = {
    # Of whole numbers. The half keeps a rounding error from losing one.
    np.floor_divide: lambda first, second: np.floor((first + 0.5) / second),
    np.remainder: lambda first, second: first - first // second * second,
    np.logaddexp: lambda first, second: (
        np.maximum(first, second) + np.log(1 + np.exp(-np.abs(first - second)))
    ),
}


class Symbol(NDArrayOperatorsMixin):
    __hash__ = object.__hash__  # a recorded class label is a key, as a real one is

    def __init__(self, node: Node) -> None:
        self.node, self.graph = node, node.graph

    def __bool__(self) -> bool:
        raise TypeError("code that is exported cannot branch on a value")

    def __iter__(self) -> Any:
        raise TypeError("code that is exported cannot iterate over an array")

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any) -> Any:
        if (function, method) == (np.minimum, "accumulate"):
            number = _arange(self.shape[0])
            return np.where(number <= number[:, None], self, _END).min(axis=1)  # type: ignore[call-overload]
        if method != "__call__":
            return NotImplemented
        if function in _COMPOUNDS:
            return _COMPOUNDS[function](*inputs)
        operands = [self.lift(each).node for each in inputs]
        if function is np.matmul:
            self.graph.matrix_inputs += operands
        if function in _COMPARISONS:
            return _floats(self.graph.apply(_COMPARISONS[function], *operands))
        return Symbol(self.graph.apply(_ARITHMETIC[function], *operands))

    def __array_function__(self, function: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
        if function in (np.stack, np.concatenate):  # any of whose operands may be the symbol
            args = (self, *args)
        return _FUNCTIONS[function](*args, **options)

    def __getitem__(self, index: Any) -> "Symbol":
        """Slices, new axes, and at most one index, which may be an array."""
        items = index if isinstance(index, tuple) else (index,)
        gap = next((place for place, item in enumerate(items) if item is Ellipsis), len(items))
        result = self
        # From the inside out, so that a change of rank does not move the axes still to come.
        for place in reversed(range(gap)):
            result = result._indexed(items[place], sum(item is not None for item in items[:place]))
        for place in range(gap + 1, len(items)):
            result = result._indexed(items[place], -1 - sum(item is not None for item in items[place + 1 :]))
        return result

    def _indexed(self, item: Any, axis: int) -> "Symbol":
        if item is None:
            return Symbol(self.node.apply("Unsqueeze", np.array([axis], np.int64)))
        if not isinstance(item, slice):
            return Symbol(self.node.apply("Gather", self._integers(item), axis=axis))
        if item.start is None and item.stop is None:
            return self
        bounds = (item.start or 0, _END if item.stop is None else item.stop, axis)
        return Symbol(self.node.apply("Slice", *(self._integers(np.stack([each])) for each in bounds)))

    @property
    def shape(self) -> "Symbol":
        return _floats(self.node.apply("Shape"))

    def lift(self, value: Any) -> "Symbol":
        return value if isinstance(value, Symbol) else Symbol(self.graph.node(np.asarray(value, np.float32)))

    def item(self) -> "Symbol":
        return self

    def astype(self, dtype: Any, order: str = "C") -> Any:
        return np.floor(self) if dtype is int else self

    def reshape(self, *shape: Any) -> "Symbol":
        return Symbol(self.node.apply("Reshape", self._integers(np.stack(shape))))

    def transpose(self, *order: int) -> "Symbol":
        return Symbol(self.node.transpose(order))

    def _reduce(self, operator: str, axis: int | None = None, keepdims: bool = False) -> "Symbol":
        axes = [] if axis is None else [np.array([axis], np.int64)]
        return Symbol(self.node.apply(operator, *axes, keepdims=int(keepdims)))

    sum = partialmethod(_reduce, "ReduceSum")
    mean = partialmethod(_reduce, "ReduceMean")
    max = partialmethod(_reduce, "ReduceMax")
    min = partialmethod(_reduce, "ReduceMin")

    def repeat_while(
        self,
        condition: Callable[..., "Symbol"],
        step: Callable[..., Sequence["Symbol"]],
        state: Sequence[Any],
    ) -> tuple["Symbol", ...]:
        """OpenVINO up to 2026.2 returns uninitialised memory from a loop that runs zero times.

        So the first step always runs, and is discarded if the condition was false from the start.
        """
        graph, start = self.graph, [self.lift(each) for each in state]
        is_entered, body = condition(*start), onnx.GraphProto(name=next(graph.names))
        controls = [graph.node(np.int64(_END)), np.ones_like(is_entered).node.astype("bool")]  # type: ignore[attr-defined]
        with graph.inside(body):
            graph.input(next(graph.names), "int64", [])
            graph.input(next(graph.names), "bool", [])
            after = step(*(Symbol(graph.input(next(graph.names), "float32", _MATRIX)) for _ in state))
            goes_on = condition(*after) * is_entered
            body.output.append(value_info(goes_on.node.astype("bool").name, "bool", []))
            body.output.extend(value_info(each.node.name, "float32", _MATRIX) for each in after)
        names = [next(graph.names) for _ in state]
        graph.add(
            "Loop", [each.name for each in controls] + [each.node.name for each in start], names, body=body
        )
        ends = (Symbol(Node(graph, name)) for name in names)
        return tuple(
            is_entered * end + (1 - is_entered) * first for end, first in zip(ends, start, strict=True)
        )

    def only_if(
        self, compute: Callable[[], dict[str, "Symbol"]], otherwise: dict[str, "Symbol"]
    ) -> dict[str, "Symbol"]:
        graph = self.graph

        def branch(values_of: Callable[[], dict[str, Symbol]]) -> onnx.GraphProto:
            body = onnx.GraphProto(name=next(graph.names))
            with graph.inside(body):
                values = values_of()
                for key in otherwise:
                    value = values[key] + float32_anchor(graph)
                    body.output.append(value_info(value.node.name, "float32", None))
            return body

        branches = {"then_branch": branch(compute), "else_branch": branch(lambda: otherwise)}
        names = [next(graph.names) for _ in otherwise]
        graph.add("If", [self.node.astype("bool").name], names, **branches)
        return {key: Symbol(Node(graph, name)) for key, name in zip(otherwise, names, strict=True)}

    def _integers(self, value: Any) -> Node | np.ndarray:
        return value.node.astype("int64") if isinstance(value, Symbol) else np.asarray(value, np.int64)


def symbol_input(graph: Graph, name: str, dtype: str, shape: Sequence[int | str]) -> Symbol:
    return _floats(graph.input(name, dtype, shape))


def float32_anchor(graph: Graph) -> Any:
    """A zero that keeps sizes and coordinates in float32. bfloat16 cannot count past 256.

    On a CPU that has bfloat16, OpenVINO uses it by default for every operation but those that reach an
    output without passing a convolution or matrix product. This zero gives all our geometry such a path.
    """
    firsts = [Symbol(node.reshape([-1]))[:1] for node in graph.matrix_inputs]
    return np.concatenate(firsts).max() * 0 if firsts else 0  # type: ignore[arg-type]


def _floats(node: Node) -> Symbol:
    return Symbol(node.astype("float32"))


def _concatenate(like: Symbol, parts: Sequence[Any], axis: int = 0) -> Symbol:
    return Symbol(like.graph.apply("Concat", *(like.lift(each).node for each in parts), axis=axis))


def _stack(like: Symbol, parts: Sequence[Any], axis: int = 0) -> Symbol:
    return _concatenate(like, [like.lift(each)._indexed(None, axis) for each in parts], axis)


def _arange(stop: Symbol) -> Symbol:
    return _floats(stop.graph.apply("Range", np.int64(0), stop.node.astype("int64"), np.int64(1)))


def _argsort(values: Symbol, kind: str) -> Symbol:
    """Of a vector. ONNX puts equal values in the order of their indices, as a stable sort does."""
    graph = values.graph
    names = [next(graph.names), next(graph.names)]
    graph.add("TopK", [values.node.name, values.node.apply("Shape").name], names, largest=0)
    return _floats(Node(graph, names[1]))


def _place_of(operator: str, values: Symbol) -> Symbol:
    return _floats(values.node.apply(operator, axis=0, keepdims=0))


def _windows(maps: Symbol, sides: Sequence[int], axis: Sequence[int]) -> Symbol:
    """Only of [channels, rows, columns], along its last two axes."""
    rows, columns = (
        _arange(maps.shape[along] - side + 1)[:, None] + np.arange(side)
        for along, side in zip(axis, sides, strict=True)
    )
    return maps[:, :, columns][:, rows].transpose(0, 1, 3, 2, 4)


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.where: lambda condition, yes, no: condition * yes + (1 - condition) * no,
    np.arange: _arange,
    np.argsort: _argsort,
    np.argmax: partial(_place_of, "ArgMax"),
    np.argmin: partial(_place_of, "ArgMin"),
    np.clip: lambda values, least, most: np.minimum(np.maximum(values, least), most),
    np.ones_like: lambda values: values * 0 + 1,
    np.linalg.norm: lambda values, axis: np.sqrt((values * values).sum(axis=axis)),
    sliding_window_view: _windows,
}
