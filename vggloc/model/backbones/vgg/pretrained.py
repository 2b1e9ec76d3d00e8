"""VGG's weights: the hub's, those in a user's file, and random ones."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vggloc.core.errors import InputError
from vggloc.model.backbones.vgg.architecture import FC_CHANNELS, KERNELS, Architecture
from vggloc.model.backbones.vgg.pdparams import read_pdparams
from vggloc.model.hub import HubWeights
from vggloc.model.tensors import LazyArrays, TensorFile

HUB = HubWeights(
    title="VGG16",
    repository="timm/vgg16.tv_in1k",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    megabytes=553,
    variable="VGGLOC_WEIGHTS",
)

# What 8-bit arithmetic takes as each convolution's largest input: the 90th percentile of an image's
# maximum, over ILSVRC photos. tools/measure_ranges.py measures them. The first layer stays in float.
HUB_RANGES = {
    "conv1_2": 15.24,
    "conv2_1": 24.63,
    "conv2_2": 34.19,
    "conv3_1": 50.86,
    "conv3_2": 74.88,
    "conv3_3": 79.56,
    "conv4_1": 100.64,
    "conv4_2": 112.66,
    "conv4_3": 76.76,
    "conv5_1": 62.44,
    "conv5_2": 46.25,
    "conv5_3": 35.2,
}

_FC_NAMES = ("fc6", "fc7", "fc8")


def random_weights(architecture: Architecture, seed: int, initialisation: str) -> dict[str, np.ndarray]:
    random, weights = np.random.default_rng(seed), {}
    for name, shape in _shapes(architecture).items():
        weights[f"{name}.weight"] = random_weight(shape, initialisation, random)
        weights[f"{name}.bias"] = np.zeros(shape[0], np.float32)
    return weights


def random_weight(shape: tuple[int, ...], initialisation: str, random: np.random.Generator) -> np.ndarray:
    """The paper has `normal` and `glorot`. `he` keeps the signal alive through nineteen layers."""
    inputs, outputs = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
    variance = {"he": 2 / inputs, "glorot": 2 / (inputs + outputs), "normal": 1e-4}[initialisation]
    return random.standard_normal(shape, np.float32) * variance**0.5


def _shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    fc = architecture.fc_channels
    shapes: dict[str, tuple[int, ...]] = {
        each.name: (each.outputs, each.inputs, each.kernel, each.kernel)
        for each in architecture.convolutions()
    }
    return shapes | {"fc6": (fc, architecture.window_size), "fc7": (fc, fc)}


def read_weights(path: Path) -> tuple[Architecture, Mapping[str, np.ndarray]]:
    """Of any depth, from timm, torchvision, paddle.vision or PaddleClas, under our names.

    The network is recognised by its layers' order and shapes, which every library's naming keeps.
    """
    paddle_file = path.suffix.lower() == ".pdparams"
    if not paddle_file and path.suffix.lower() != ".safetensors":
        raise InputError(f"{path}: weights must be a .safetensors or .pdparams file")
    tensors = read_pdparams(path) if paddle_file else TensorFile(path)
    shapes = tensors.shapes if isinstance(tensors, TensorFile) else {n: t.shape for n, t in tensors.items()}
    layers = sorted(
        (name.removesuffix(".weight") for name in tensors if name.endswith(".weight")), key=_order
    )
    convolutions, dense = layers[:-3], layers[-3:]
    found = [shapes[f"{name}.weight"] for name in convolutions]
    found += [_matrix_shape(shapes[f"{name}.weight"], paddle_file) for name in dense]

    for configuration in KERNELS if len(found) > 3 and 0 < found[-2][0] <= FC_CHANNELS else ():
        architecture = Architecture(
            configuration, f"{layers[0]}.bias" in tensors, FC_CHANNELS // found[-2][0]
        )
        if found[:-1] == list(_shapes(architecture).values()):
            break
    else:
        raise InputError(
            f"{path}: not the weights of VGG A to E (networks with batch norm are not among them)"
        )

    ours = [each.name for each in architecture.convolutions()] + list(_FC_NAMES)
    theirs = dict(zip(ours, layers, strict=True))

    def read(name: str) -> np.ndarray:
        layer, kind = name.split(".")
        key = f"{theirs[layer]}.{kind}"
        if name == "fc6.weight" and isinstance(tensors, TensorFile):
            value = tensors.mapped(key)
        else:
            value = tensors[key]
        if layer in _FC_NAMES and kind == "weight":
            return value.T if paddle_file else value.reshape(len(value), -1)
        return value

    names = [f"{n}.{kind}" for n in ours for kind in ("weight", "bias") if f"{theirs[n]}.{kind}" in tensors]
    return architecture, LazyArrays(lambda: names, read)


def _order(layer: str) -> tuple[int, list[int]]:
    stage = 0 if re.search("features|conv", layer) else 2 if layer.startswith("head") else 1
    return stage, [int(number) for number in re.findall(r"\d+", layer)]


def _matrix_shape(shape: tuple[int, ...], transposed: bool) -> tuple[int, ...]:
    return shape[::-1] if transposed else (*shape[:1], int(np.prod(shape[1:])))
