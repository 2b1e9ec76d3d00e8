"""Running a network on arrays: through OpenVINO on a CPU, and through Paddle on a GPU."""

import inspect
import math
import os
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vggloc.core.errors import InputError, VgglocError
from vggloc.model.network import Forward, NetworkSpec
from vggloc.runtime.batching import Batcher
from vggloc.runtime.graph_cache import kept_graph
from vggloc.runtime.openvino_library import core
from vggloc.system.machine import cache_folder, cores, has_instructions
from vggloc.system.threads import MAX_THREADS

if TYPE_CHECKING:
    from vggloc.system.framework import nn

PRECISIONS = ("int8", "bf16", "f32")
_SPELLINGS = {"fp32": "f32", "float32": "f32", "bfloat16": "bf16", "i8": "int8", "auto": None}
_paddle_lock = threading.RLock()  # Paddle's modes are global
_processes_with_workers: set[int] = set()  # in which OpenVINO has started threads of its own


class Runtime:
    """With `bulk`, several images run in parallel, for higher throughput and higher latency.

    `threads` limits the networks' threads on a CPU, of which there is otherwise one for each core.
    """

    def __init__(
        self,
        device: str | None = None,
        precision: str | None = None,
        bulk: bool = False,
        threads: int | None = None,
    ) -> None:
        if threads is not None and not (isinstance(threads, int) and threads >= 1):
            raise InputError(f"threads must be a positive integer, not {threads!r}")
        self.arguments, self.threads = (device, precision, bulk, threads), threads
        self.streams = min(threads or cores(), MAX_THREADS) if bulk else 1
        self._batcher = Batcher(self.streams)
        self.device = _default_device() if device in (None, "auto") else str(device).lower()
        if self.device != "cpu" or _has_gpu_build():  # that build puts layers on the GPU unless told not to
            from vggloc.system.framework import use_device

            use_device(self.device)
        precision = precision and _SPELLINGS.get(precision.lower(), precision.lower())
        if precision not in (None, *PRECISIONS):
            raise InputError(f"precision {precision!r} is not one of {', '.join(PRECISIONS)}")
        if self.device != "cpu" and precision not in (None, "f32"):
            raise InputError(f"precision {precision} is for the CPU; a GPU runs in f32")
        # On Arm, 8-bit arithmetic is only simulated.
        self.precision = precision or ("int8" if self.device == "cpu" and has_instructions("AVX2") else "f32")

    @property
    def is_exact(self) -> bool:
        """Whether results must match an export's, so that JPEGs are decoded at full size."""
        return (self.device, self.precision) == ("cpu", "f32")

    def quantisation(self, spec: NetworkSpec) -> tuple[Mapping[str, float], float]:
        """The ranges of its 8-bit convolutions, and the size from which its matrices are stored in 8 bits."""
        if self.precision == "int8":
            return spec.ranges, 2**17 if spec.heavy else 2**20
        # A large matrix takes longer to read than to multiply by, so bf16 stores it in 8 bits too.
        return {}, 2**20 if self.precision == "bf16" and not spec.heavy else math.inf

    def compile(self, spec: NetworkSpec) -> Forward:
        if self.device != "cpu":
            return run_in_paddle(spec.build())
        _refuse_after_fork()
        compress = self.precision != "f32"
        ranges, quantise_from = self.quantisation(spec)

        def trace() -> bytes:
            try:
                from vggloc.runtime.tracing import to_onnx
            except ModuleNotFoundError as error:
                raise VgglocError(
                    f"{cache_folder()} has no graph for this model and precision, and building one needs "
                    f"{error.name}. For a small install, set VGGLOC_CACHE to the cache that was built with it"
                ) from None
            with _paddle_lock:
                return to_onnx(spec.build(), spec.signature, ranges, quantise_from).SerializeToString()

        source = Path(inspect.getfile(spec.build))  # which may lie outside this package
        code = source.read_bytes() if source.is_file() else None
        graph = kept_graph((spec.identity, spec.signature, ranges, quantise_from, code), trace)
        in_integers = compress and _has_vnni()
        in_bf16 = compress and spec.heavy and not ranges and _has_bf16()
        options: dict[str, object] = {
            "INFERENCE_PRECISION_HINT": "bf16" if in_bf16 else "f32",
            "ENABLE_CPU_PINNING": False,
            # The inputs of 8-bit matrices go into 8 bits too, where there are instructions for that.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": (128 if spec.heavy else 256) if in_integers else 0,
        }
        if self.threads:
            options["INFERENCE_NUM_THREADS"] = self.threads
        if self.streams > 1:
            options["NUM_STREAMS"] = self.streams
            _processes_with_workers.add(os.getpid())
        if spec.heavy:
            return self._batcher.counted(_compiled(graph, options))
        # Only in whole numbers are a row's last bits the same in a batch of any size.
        if spec.by_rows and in_integers and _has_only_8_bit_matrices(graph):
            return self._batcher.batched(_compiled(graph, options))
        if not spec.static_shapes:
            return _compiled(graph, options)

        @cache
        def compiled_for(*shapes: tuple[int, ...]) -> Forward:
            fixed = graph.clone()
            fixed.reshape(dict(enumerate(map(list, shapes))))
            return _compiled(fixed, options)

        return lambda *inputs: compiled_for(*(each.shape for each in inputs))(*inputs)


class Networks(Mapping[str, Forward]):
    """Named networks, each compiled when it is first asked for."""

    def __init__(self, specs: Mapping[str, NetworkSpec], runtime: Runtime) -> None:
        self._specs, self._runtime, self._lock = specs, runtime, threading.Lock()
        self._compiled: dict[str, Forward] = {}

    def __getitem__(self, name: str) -> Forward:
        if name not in self._compiled:
            with self._lock:
                self._compiled[name] = self._compiled.get(name) or self._runtime.compile(self._specs[name])
        return self._compiled[name]

    def __contains__(self, name: object) -> bool:
        return name in self._specs

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)


def run_in_paddle(layer: "nn.Layer") -> Forward:
    from vggloc.system.framework import paddle

    device = paddle.get_device()  # a model that is loaded later may choose another

    def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        with _paddle_lock, paddle.no_grad():
            layer.eval()
            outputs = layer(*(paddle.to_tensor(each, place=device) for each in inputs))
            return tuple(each.numpy() for each in (outputs if isinstance(outputs, tuple) else [outputs]))

    return run


def _compiled(graph: Any, options: Mapping[str, object]) -> Forward:
    """Each thread has a request of its own."""
    _refuse_after_fork()
    compiled, local = core().compile_model(graph, "CPU", options), threading.local()

    def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        _refuse_after_fork()
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        return local.request.infer(inputs, share_inputs=True).to_tuple()

    return run


def _has_only_8_bit_matrices(graph: Any) -> bool:
    kinds = [(op.get_type_name(), op.get_output_element_type(0).get_type_name()) for op in graph.get_ops()]
    return kinds.count(("Constant", "i8")) == kinds.count(("MatMul", "f32"))


def _refuse_after_fork() -> None:
    """A fork copies no threads, so a child would wait for OpenVINO's workers for ever."""
    if _processes_with_workers and os.getpid() not in _processes_with_workers:
        raise VgglocError(
            "this process was forked from one that ran vggloc in bulk (train, evaluate, a folder, or "
            "bulk=True), and OpenVINO's threads do not survive a fork. Fork before that (in gunicorn, leave "
            "out --preload), or use multiprocessing's 'spawn' method"
        )


def _default_device() -> str:
    """The GPU, if Paddle's GPU build is installed and finds one. Otherwise Paddle is not even imported."""
    if not _has_gpu_build():
        return "cpu"
    from vggloc.system.framework import paddle

    return "gpu" if paddle.device.cuda.device_count() else "cpu"


def _has_gpu_build() -> bool:
    return any(metadata.distributions(name="paddlepaddle-gpu"))


def _has_vnni() -> bool:
    return has_instructions("AVX512VNNI") and "ONEDNN_MAX_CPU_ISA" not in os.environ


def _has_bf16() -> bool:
    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
