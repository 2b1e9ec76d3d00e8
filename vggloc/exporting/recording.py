"""Running the pipeline once on symbols, which leaves its whole work as an ONNX graph."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import onnx

from vggloc.config import TestSettings
from vggloc.exporting.resampling import ResampledImage
from vggloc.exporting.symbols import Symbol, float32_anchor, symbol_input
from vggloc.inference.compiling import compile_models
from vggloc.inference.pipeline import Pipeline, check_finds_boxes
from vggloc.model.model import Model
from vggloc.model.network import Forward, NetworkSpec
from vggloc.runtime.runtime import Runtime
from vggloc.runtime.tracing import Graph, Node, quantised, trace, value_info


class _IntegerGraph(Graph):
    """OpenVINO puts the inputs of an 8-bit matrix into 8 bits by itself. For onnxruntime, the graph does."""

    def quantised_product(self, rows: Node, read: Callable[[], Any]) -> Node:
        # Without VNNI, onnxruntime adds pairs of products in 16 bits, which must hold 2 * 255 * highest.
        levels, steps = quantised(read, highest=64)
        row_steps = rows.abs().max(axis=-1, keepdim=True) / 127 + 1e-20
        middle = np.uint8(128)  # the fast kernels take unsigned inputs
        in_8_bits = (rows / row_steps).apply("QuantizeLinear", 1.0, middle)
        return in_8_bits.apply("MatMulInteger", levels.T, middle).astype("float32") * steps * row_steps


class _Recorder(Runtime):
    """In place of running a layer, it adds the layer to the graph."""

    def __init__(self, image: Symbol, precision: str) -> None:
        super().__init__("cpu", precision)
        self.image = image

    def compile(self, spec: NetworkSpec) -> Forward:
        built, graph = cache(spec.build), self.image.graph

        def run(*inputs: Any) -> Any:
            nodes = [self.image.lift(each).node for each in inputs]
            graph.matrix_inputs += nodes
            ranges, graph.quantise_from = self.quantisation(spec)
            graph.ranges = ranges and {**ranges, **spec.export_ranges}
            return tuple(map(Symbol, trace(graph, built(), nodes)))

        return run


def record(model: Model, settings: TestSettings, precision: str, to: str) -> onnx.ModelProto:
    """From `image` to `boxes`, `scores` and `labels`: see docs/deployment.md."""
    check_finds_boxes([model])
    graph = _IntegerGraph({}) if to == "onnx" else Graph({})
    image: Any = symbol_input(graph, "image", "uint8", ["height", "width", 3])
    pipeline = Pipeline(compile_models([model], _Recorder(image, precision), True), settings, full_size=True)
    raw = pipeline.dense(ResampledImage(image))
    count = len(raw.ranking)
    outputs: dict[str, tuple[Any, str, list[int]]] = {
        "boxes": (np.stack([raw.merged[label].box for label in raw.ranking]), "float32", [count, 4]),
        "scores": (pipeline.scores(raw) + float32_anchor(graph), "float32", [count]),
        "labels": (np.stack(raw.ranking), "int64", [count]),
    }
    for name, (symbol, dtype, shape) in outputs.items():
        graph.add("Identity", [symbol.node.astype(dtype).name], [name])
        graph.scope.output.append(value_info(name, dtype, shape))
    return graph.model
