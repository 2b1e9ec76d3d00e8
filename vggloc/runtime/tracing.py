"""From a Paddle layer to an ONNX graph, so that each network is written once.

The layer's own `forward` runs on `Node`s, which record what is done to them. Only the layers at the
leaves need a translation. Whatever has none is refused, so a graph never differs from its layer in silence.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, partialmethod
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vggloc.core.errors import VgglocError
from vggloc.model.layers import Dense, Join, StoredDense
from vggloc.model.network import Signature
from vggloc.model.tensors import blocks_of_rows
from vggloc.system.framework import Tensor, nn

OPSET, IR_VERSION = 18, 8


class TracingError(VgglocError):
    """A layer does something that has no translation to ONNX here."""


class Graph:
    """With `ranges`, the largest input of each named convolution or pooling, those run in 8 bits.

    Matrices of at least `quantise_from` numbers are stored in 8 bits.
    """

    def __init__(self, ranges: Mapping[str, float], quantise_from: float = math.inf) -> None:
        self.ranges, self.quantise_from = ranges, quantise_from
        self.model = helper.make_model(
            onnx.GraphProto(name="vggloc"),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )
        self.scope = self.model.graph  # which gets the operations: inside a loop or a branch, its body
        self.known: dict[object, str] = {}  # so that what several views share is recorded once
        self.constants: dict[object, str] = {}
        self.matrix_inputs: list[Node] = []  # in an export, those of matrix products and of whole networks
        self.names = (f"value_{number}" for number in count())

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> "Node":
        names = [self.node(value).name for value in inputs]
        key = (operator, *names, repr(attributes))
        if key not in self.known:
            self.known[key] = next(self.names)
            self.add(operator, names, [self.known[key]], **attributes)
        return Node(self, self.known[key])

    def add(self, operator: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> None:
        # ONNX lets a node go without a name, but onnxruntime 1.20 and 1.21 then fail to load the graph.
        self.scope.node.append(
            helper.make_node(operator, inputs, outputs, f"{operator}_{outputs[0]}", **attributes)
        )

    def node(self, value: Any) -> "Node":
        if isinstance(value, Node):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, int | float) else None, order="C")
        key = (array.dtype, array.shape, hashlib.sha256(array.reshape(-1).data).digest())
        if key not in self.constants:
            self.constants[key] = next(self.names)
            self.model.graph.initializer.append(numpy_helper.from_array(array, self.constants[key]))
        return Node(self, self.constants[key])

    def input(self, name: str, dtype: str, shape: Sequence[int | str | None]) -> "Node":
        self.scope.input.append(value_info(name, dtype, shape))
        return Node(self, name)

    @contextmanager
    def inside(self, body: onnx.GraphProto) -> Iterator[None]:
        """A body repeats the operations that it needs, since runtimes fuse none across its boundary."""
        outer = self.scope, self.known, self.matrix_inputs
        self.scope, self.known, self.matrix_inputs = body, {}, []
        yield
        self.scope, self.known, self.matrix_inputs = outer

    def product(self, rows: "Node", read: Callable[[], Tensor]) -> "Node":
        """With a constant matrix that is [outputs, inputs], as OpenVINO's fast kernels want it."""
        if np.prod(read().shape) < self.quantise_from:
            return rows @ self.node(np.asarray(read(), np.float32)).T
        return self.quantised_product(rows, read)

    def quantised_product(self, rows: "Node", read: Callable[[], Tensor]) -> "Node":
        levels, steps = quantised(read)
        return rows @ (self.apply("Cast", levels, to=onnx.TensorProto.FLOAT) * steps[:, None]).T


class Node:
    """The part of Paddle's tensor interface that our layers use."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Node":
        return self.graph.apply(operator, self, *others, **attributes)

    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __truediv__ = partialmethod(apply, "Div")
    __gt__ = partialmethod(apply, "Greater")
    __mul__ = partialmethod(apply, "Mul")
    sqrt = partialmethod(apply, "Sqrt")
    exp = partialmethod(apply, "Exp")
    abs = partialmethod(apply, "Abs")

    def __bool__(self) -> bool:
        raise TracingError("a traced layer cannot branch on a value")

    def __eq__(self, other: object) -> bool:
        raise TracingError("a traced layer cannot test values for equality")

    def __getitem__(self, index: Any) -> "Node":
        result = self
        for axis, item in enumerate(index if isinstance(index, tuple) else (index,)):
            if not isinstance(item, slice) or item.step not in (None, 1):
                raise TracingError(f"a traced layer can take only plain slices, not {item!r}")
            if (item.start, item.stop) != (None, None):
                bounds = (item.start or 0, 2**31 if item.stop is None else item.stop, axis)
                result = result.apply("Slice", *(np.array([each], np.int64) for each in bounds))
        return result

    def __matmul__(self, other: Any) -> "Node":
        if isinstance(other, Node):
            return self.apply("MatMul", other)
        return self.graph.product(self, lambda: other.T)

    @property
    def T(self) -> "Node":
        return self.transpose([1, 0])

    def astype(self, dtype: str) -> "Node":
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, shape: Sequence[int]) -> "Node":
        return self.apply("Reshape", np.array(shape, np.int64))

    def transpose(self, order: Sequence[int]) -> "Node":
        return self.apply("Transpose", perm=order)

    def _reduce(self, operator: str, axis: int | Sequence[int], keepdim: bool = False) -> "Node":
        return self.apply(operator, np.array(axis, np.int64).reshape(-1), keepdims=int(keepdim))

    sum = partialmethod(_reduce, "ReduceSum")
    mean = partialmethod(_reduce, "ReduceMean")
    max = partialmethod(_reduce, "ReduceMax")


def to_onnx(
    layer: nn.Layer,
    signature: Signature,
    ranges: Mapping[str, float] | None = None,
    quantise_from: float = math.inf,
) -> onnx.ModelProto:
    graph = Graph(ranges or {}, quantise_from)
    inputs = [graph.input(f"input_{index}", *each) for index, each in enumerate(signature)]
    graph.scope.output.extend(value_info(node.name, "float32", None) for node in trace(graph, layer, inputs))
    return graph.model


def value_info(name: str, dtype: str, shape: Sequence[int | str | None] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def trace(graph: Graph, layer: nn.Layer, inputs: Sequence[Node]) -> tuple[Node, ...]:
    def translate(name: str, leaf: nn.Layer, *values: Any) -> Node:
        return _TRANSLATIONS[type(leaf)](name, leaf, *map(graph.node, values))

    leaves = [
        (name, leaf) for name, leaf in layer.named_sublayers(include_self=True) if type(leaf) in _TRANSLATIONS
    ]
    for name, leaf in leaves:
        vars(leaf)["forward"] = partial(translate, name, leaf)
    try:
        outputs = layer(*inputs)
    except (AttributeError, TypeError, ValueError) as error:  # Paddle got a Node, or a Node lacks a method
        raise TracingError(f"{type(layer).__name__} does something that cannot be traced: {error}") from error
    finally:
        for _, leaf in leaves:
            del vars(leaf)["forward"]
    return outputs if isinstance(outputs, tuple) else (outputs,)


def quantised(read: Callable[[], Tensor], highest: int = 127) -> tuple[np.ndarray, np.ndarray]:
    """Signed bytes, and the size of their step for each output."""
    levels, steps = np.empty(read().shape, np.int8), list[float]()
    for block in blocks_of_rows(read):
        rows = block.reshape(len(block), -1)
        step = np.maximum(np.abs(rows).max(axis=1), 1e-12) / highest
        levels[len(steps) : len(steps) + len(rows)] = np.rint(rows / step[:, None]).reshape(block.shape)
        steps += step.tolist()
    return levels, np.array(steps, np.float32)


def _in_8_bits(name: str, maps: Node) -> Node:
    """Unchanged, unless the graph has a range for the input of the layer with that name."""
    if name not in maps.graph.ranges:
        return maps
    scale = (maps.graph.ranges[name] / 255, np.uint8(0))
    return maps.apply("QuantizeLinear", *scale).apply("DequantizeLinear", *scale)


def _dense(rows: Node, read: Callable[[], Tensor], bias: Tensor) -> Node:
    return rows.graph.product(rows, read) + np.asarray(bias, np.float32)


def _require(layer: nn.Layer, **translated: object) -> None:
    """Refuse a layer unless these of its options have these values."""
    for option, value in translated.items():
        if (found := getattr(layer, option)) != value:
            raise TracingError(f"{type(layer).__name__} with {option.lstrip('_')}={found!r} cannot be traced")


def _convolution(name: str, layer: nn.Conv2D, maps: Node) -> Node:
    _require(layer, _stride=[1, 1], _groups=1, _padding_mode="zeros", _data_format="NCHW")
    if not isinstance(layer._padding, int):
        raise TracingError(f"Conv2D with padding={layer._padding!r} cannot be traced")
    graph, weight = maps.graph, layer.weight
    if name in graph.ranges:
        maps = _in_8_bits(name, maps)
        weight = graph.apply("DequantizeLinear", *quantised(lambda: layer.weight), axis=0)
    bias = [] if layer.bias is None else [layer.bias]
    return maps.apply("Conv", weight, *bias, pads=[layer._padding] * 4, dilations=layer._dilation)


def _max_pool(name: str, layer: nn.MaxPool2D, maps: Node) -> Node:
    _require(layer, stride=None, padding=0, ceil_mode=False, return_mask=False, data_format="NCHW")
    if not isinstance(layer.ksize, int) or getattr(layer, "dilation", 1) != 1:
        raise TracingError("MaxPool2D can be traced only with a square, undilated kernel")
    return _in_8_bits(name, maps).apply("MaxPool", kernel_shape=[layer.ksize] * 2, strides=[layer.ksize] * 2)


def _group_norm(_: str, layer: nn.GroupNorm, maps: Node) -> Node:
    _require(layer, _data_format="NCHW")
    unit = np.ones(layer._num_groups, np.float32)
    grouped = maps.reshape([0, len(unit), -1])
    grouped = grouped.apply("InstanceNormalization", unit, 0 * unit, epsilon=layer._epsilon)
    scale, shift = (each.numpy()[:, None, None] for each in (layer.weight, layer.bias))
    return grouped.apply("Reshape", maps.apply("Shape")) * scale + shift


def _response_norm(_: str, layer: nn.LocalResponseNorm, maps: Node) -> Node:
    _require(layer, data_format="NCHW")
    return maps.apply("LRN", size=layer.size, alpha=layer.alpha, beta=layer.beta, bias=layer.k)


def _layer_norm(_: str, layer: nn.LayerNorm, rows: Node) -> Node:
    _require(layer, _normalized_shape=list(layer.weight.shape[-1:]))
    return rows.apply("LayerNormalization", layer.weight, layer.bias, epsilon=layer._epsilon)


def _softmax(_: str, layer: nn.Softmax, rows: Node) -> Node:
    _require(layer, _axis=-1)
    return rows.apply("Softmax", axis=-1)


def _gelu(_: str, layer: nn.GELU, rows: Node) -> Node:
    _require(layer, _approximate=False)
    return rows * ((rows / math.sqrt(2)).apply("Erf") + 1) * 0.5


_TRANSLATIONS: dict[type, Callable[..., Node]] = {
    nn.Conv2D: _convolution,
    nn.MaxPool2D: _max_pool,
    nn.GroupNorm: _group_norm,
    nn.LocalResponseNorm: _response_norm,
    nn.LayerNorm: _layer_norm,
    nn.Softmax: _softmax,
    nn.GELU: _gelu,
    nn.ReLU: lambda _, layer, maps: maps.apply("Relu"),
    Dense: lambda _, layer, rows: _dense(rows, lambda: layer.weight, layer.bias),
    StoredDense: lambda _, layer, rows: _dense(rows, lambda: layer.weights["weight"], layer.weights["bias"]),
    Join: lambda _, layer, first, *others: first.apply("Concat", *others, axis=1),
}
