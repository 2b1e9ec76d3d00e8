"""An ONNX graph, operation by operation, as a Paddle inference model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vggloc.system.framework import Tensor, functional, paddle

_SMALLEST_PARAMETER = 1024  # smaller constants are written into the program


def save_paddle_model(model: onnx.ModelProto, prefix: Path) -> None:
    """Writes PREFIX.json and PREFIX.pdiparams."""
    program, scope = paddle.static.Program(), paddle.static.Scope()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program, paddle.static.Program()), paddle.static.scope_guard(scope):
            image = paddle.static.data("image", [None, None, 3], "uint8")
            values = {each.name: _constant(each, scope) for each in model.graph.initializer}
            outputs = _replay(model.graph, values, [image])
            executor = paddle.static.Executor(paddle.CPUPlace())
            paddle.static.save_inference_model(str(prefix), [image], outputs, executor, program=program)
    finally:
        paddle.disable_static()


def _constant(tensor: onnx.TensorProto, scope: Any) -> Any:
    """Integers are shapes, axes and indices, which Paddle wants as plain numbers."""
    array = numpy_helper.to_array(tensor)
    if array.dtype == np.int64:
        return array.tolist()
    if array.size < _SMALLEST_PARAMETER:
        return paddle.assign(array)
    scope.var(tensor.name).get_tensor().set(array, paddle.CPUPlace())
    zeros = paddle.nn.initializer.Constant(0.0)
    return paddle.static.create_parameter(array.shape, "float32", tensor.name, default_initializer=zeros)


def _replay(graph: onnx.GraphProto, outer: dict[str, Any], inputs: list[Any]) -> list[Tensor]:
    values = outer | {each.name: value for each, value in zip(graph.input, inputs, strict=True)}
    for node in graph.node:
        operands = [values[name] for name in node.input]
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "Loop":
            results = _loop(attributes["body"], values, operands[1:])
        elif node.op_type == "If":
            branches = (
                partial(_replay, attributes[f"{name}_branch"], values, []) for name in ("then", "else")
            )
            results = paddle.static.nn.cond(operands[0], *branches)
        else:
            results = _OPERATIONS[node.op_type](*operands, **attributes)
        values.update(zip(node.output, results if len(node.output) > 1 else [results], strict=True))
    return [values[each.name] for each in graph.output]


def _loop(body: onnx.GraphProto, values: dict[str, Any], start: list[Tensor]) -> list[Tensor]:
    """The first value says whether to go on."""
    return paddle.static.nn.while_loop(
        lambda going, *_: going, lambda *state: _replay(body, values, [None, *state]), start
    )[1:]


def _gather(values: Tensor, indices: Any, axis: int) -> Tensor:
    axis, indices = axis % values.ndim, paddle.to_tensor(indices, "int64")
    if indices.ndim < 2:
        return paddle.gather(values, indices, axis)
    return paddle.unflatten(paddle.gather(values, indices.flatten(), axis), axis, paddle.shape(indices))


def _instance_norm(groups: Tensor, _scale: Tensor, _shift: Tensor, epsilon: float) -> Tensor:
    centred = groups - groups.mean(axis=2, keepdim=True)
    return centred / ((centred * centred).mean(axis=2, keepdim=True) + epsilon).sqrt()


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda values, axes=None, *, keepdims: function(values, axes, keepdim=bool(keepdims))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": paddle.add,
    "Sub": paddle.subtract,
    "Mul": paddle.multiply,
    "Div": paddle.divide,
    "Neg": paddle.neg,
    "Min": paddle.minimum,
    "Max": paddle.maximum,
    "Abs": paddle.abs,
    "Floor": paddle.floor,
    "Ceil": paddle.ceil,
    "Sqrt": paddle.sqrt,
    "Exp": paddle.exp,
    "Log": paddle.log,
    "Erf": paddle.erf,
    "Softmax": functional.softmax,
    "LayerNormalization": lambda rows, weight, bias, epsilon: functional.layer_norm(
        rows, weight.shape, weight, bias, epsilon
    ),
    "Relu": functional.relu,
    "MatMul": paddle.matmul,
    "Equal": paddle.equal,
    "Less": paddle.less_than,
    "Greater": paddle.greater_than,
    "LessOrEqual": paddle.less_equal,
    "Identity": paddle.assign,
    "Cast": lambda values, to: values.astype(helper.tensor_dtype_to_np_dtype(to).name),
    "Shape": paddle.shape,
    "Range": lambda start, stop, step: paddle.arange(start, stop.astype("int32"), step, "int32"),
    "Reshape": paddle.reshape,
    "Transpose": paddle.transpose,
    "Unsqueeze": paddle.unsqueeze,
    "Concat": lambda *parts, axis: paddle.concat(parts, axis),
    "Slice": lambda values, starts, ends, axes: paddle.slice(values, axes, starts, ends),
    "Gather": _gather,
    "ReduceSum": _reduction(paddle.sum),
    "ReduceMean": _reduction(paddle.mean),
    "ReduceMax": _reduction(paddle.max),
    "ReduceMin": _reduction(paddle.min),
    "ArgMax": lambda values, axis, keepdims: paddle.argmax(values, axis),
    "ArgMin": lambda values, axis, keepdims: paddle.argmin(values, axis),
    "TopK": lambda values, _, largest: (None, paddle.argsort(values, stable=True)),
    "Conv": lambda *operands, pads, dilations: functional.conv2d(
        *operands, padding=pads[0], dilation=dilations
    ),
    "MaxPool": lambda maps, kernel_shape, strides: functional.max_pool2d(maps, kernel_shape, strides),
    "InstanceNormalization": _instance_norm,
    "LRN": lambda maps, size, alpha, beta, bias: functional.local_response_norm(
        maps, size, alpha, beta, bias
    ),
}
