"""VGG as a backbone: the hub's VGG16, a user's file, or random weights.

Recorded by export: see core/arrays.py.
"""

import hashlib
import json
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import TypeAdapter

from vggloc.config import NetworkSettings, Settings
from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.colours import colours_of
from vggloc.data.dataset import Sample
from vggloc.model.backbones.backbone import Backbone
from vggloc.model.backbones.vgg.architecture import WINDOW_CELLS, Architecture
from vggloc.model.backbones.vgg.pretrained import HUB, HUB_RANGES, random_weights, read_weights
from vggloc.model.hub import sha256_of
from vggloc.model.network import Features, Forward, NetworkSpec, floats
from vggloc.model.tensors import LazyArrays, part
from vggloc.system.disk_cache import digest

if TYPE_CHECKING:
    from vggloc.system.framework import nn


@dataclass(frozen=True, eq=False)
class Vgg(Backbone):
    """A whole classification network. Its weights are called `conv1_1.weight` to `fc8.bias`."""

    kind = "vgg16"
    input_size, grid, window_stride = 224, 14, 32
    shipped_head = Path(__file__).with_name("head.safetensors")

    architecture: Architecture
    identity: str
    weights: Mapping[str, np.ndarray]
    classes: tuple[str, ...] | None = None  # the keys of FC8's outputs, if it was trained here
    has_hub_convolutions: bool = False  # so its activation ranges are known

    @classmethod
    def create(cls, settings: Settings, samples: Sequence[Sample], donor: Backbone | None) -> "Vgg":
        network, seed = settings.network, settings.train.seed
        if donor:
            return deepened(donor, network, seed)
        wanted = Architecture.of(network)
        if network.mean_from_data:
            wanted = replace(wanted, mean=tuple(colours_of(samples).mean(axis=0).tolist()))
        if network.weights == "none":
            return random_vgg(wanted, seed, network.initialisation)
        if network.weights != "hub":
            return file_vgg(Path(network.weights).expanduser(), wanted)
        if wanted != Architecture():
            raise InputError(
                "the hub has weights only for VGG16 (network.configuration=D) as it was published. Name a "
                "file with -o network.weights=FILE, or ask for random weights with -o network.weights=none"
            )
        return hub_vgg()

    @classmethod
    def restore(cls, options: dict[str, Any], weights: Mapping[str, np.ndarray]) -> "Vgg":
        if options["identity"] == HUB.sha256:
            return hub_vgg()
        architecture = TypeAdapter(Architecture).validate_python(options["architecture"])
        classes = options["classes"] and tuple(options["classes"])
        return cls(architecture, options["identity"], weights, classes, options["has_hub_convolutions"])

    def options(self) -> dict[str, Any]:
        options = {name: value for name, value in vars(self).items() if name != "weights"}
        return options | {"architecture": asdict(self.architecture)}

    @property
    def is_published(self) -> bool:
        return self.identity == HUB.sha256

    @property
    def cell_channels(self) -> int:
        return 2 * self.architecture.channels

    @property
    def embedding_size(self) -> int:
        return self.architecture.fc_channels

    @property
    def guidance_channels(self) -> int:
        return self.architecture.channels

    def networks(self) -> dict[str, NetworkSpec]:
        ranges = HUB_RANGES if self.has_hub_convolutions else {}
        return {
            "convolutions": self.convolutions_spec(self.identity, self.weights, ranges),
            "fc6": self._fully_connected_spec("fc6", self.architecture.window_size),
        }

    def features(self, networks: Mapping[str, Forward], pixels: np.ndarray) -> Features:
        """The embedding is FC6's output. `pool5` is for the paper's heads."""
        pool5, cells = networks["convolutions"](pixels[None])
        return {"cells": cells[0], "pool5": pool5[0], "embedding": networks["fc6"](flat_windows(pool5[0]))[0]}

    def convolutions_spec(
        self, identity: str, weights: Mapping[str, np.ndarray], ranges: Mapping[str, float]
    ) -> NetworkSpec:
        def build() -> "nn.Layer":
            from vggloc.model.backbones.vgg.layers import Convolutions
            from vggloc.model.layers import set_weights

            return set_weights(Convolutions(self.architecture), weights)

        spec = NetworkSpec(
            ("convolutions", identity, self.architecture), build, [floats(1, None, None, 3)], heavy=True
        )
        if not ranges:
            return spec
        # Rounding commutes with pooling, which is quicker in 8 bits. The cells are finer with pool4
        # unrounded, but onnxruntime runs a convolution in 8 bits only if its output is rounded too.
        pools = {f"pool{block}": ranges[f"conv{block + 1}_1"] for block in (1, 2, 3)}
        return replace(spec, ranges={**ranges, **pools}, export_ranges={"pool4": ranges["conv5_1"]})

    def fc7_spec(self) -> NetworkSpec:
        return self._fully_connected_spec("fc7", self.embedding_size)

    def _fully_connected_spec(self, name: str, inputs: int) -> NetworkSpec:
        def build() -> "nn.Layer":
            from vggloc.model.layers import StoredDense
            from vggloc.system.framework import nn

            return nn.Sequential(StoredDense(part(self.weights, name)), nn.ReLU())

        return NetworkSpec((name, self.identity), build, [floats(None, inputs)], by_rows=True)

    def outputs_for(self, classes: Sequence[Category]) -> tuple[int, ...] | None:
        """A thousand outputs of unknown classes are taken to be ILSVRC's."""
        keys = self.classes or json.loads(Path(__file__).with_name("ilsvrc_ids.json").read_bytes())
        output_of = {key: index for index, key in enumerate(keys)}
        if any(category.key not in output_of for category in classes):
            return None
        if not self.is_published and len(self.weights.get("fc8.bias", ())) != len(keys):
            return None
        return tuple(output_of[category.key] for category in classes)

    def weights_for(self, outputs: Sequence[int]) -> Mapping[str, np.ndarray]:
        """Its weights, with only these outputs of FC8."""
        chosen = {name: self.weights[name][list(outputs)] for name in ("fc8.weight", "fc8.bias")}
        return ChainMap(chosen, self.weights)  # type: ignore[arg-type]

    def classifier_layer(self, outputs: Sequence[int]) -> "nn.Layer":
        from vggloc.model.backbones.vgg.classifier_layers import PretrainedClassifier
        from vggloc.model.layers import set_weights

        return set_weights(PretrainedClassifier(self.architecture, len(outputs)), self.weights_for(outputs))

    def guidance_layer(self, classifier: "nn.Layer") -> "nn.Layer":
        from vggloc.model.backbones.vgg.classifier_layers import ChannelWeights

        return ChannelWeights(self.architecture, classifier, lambda: self.weights["fc6.weight"])


def as_vgg(backbone: Backbone, user: str) -> Vgg:
    """For what the paper defines on VGG's own layers."""
    if not isinstance(backbone, Vgg):
        raise InputError(f"{user} needs the backbone {Vgg.kind}, not {backbone.kind}")
    return backbone


def windows_of(pool5: np.ndarray) -> np.ndarray:
    """FC6's inputs as [rows, columns, channels, 7, 7], in the order of `View.windows`. Nothing is copied."""
    return sliding_window_view(pool5, (WINDOW_CELLS, WINDOW_CELLS), axis=(1, 2)).transpose(1, 2, 0, 3, 4)


def flat_windows(pool5: np.ndarray) -> np.ndarray:
    return windows_of(pool5).astype(np.float32, order="C").reshape(-1, pool5.shape[0] * WINDOW_CELLS**2)


def hub_vgg() -> Vgg:
    """The pretrained VGG16. Nothing is fetched or opened until a weight is needed."""
    opened = cache(lambda: read_weights(HUB.file())[1])
    weights = LazyArrays(opened, lambda name: opened()[name])
    return Vgg(Architecture(), HUB.sha256, weights, has_hub_convolutions=True)


def file_vgg(path: Path, wanted: Architecture) -> Vgg:
    found, weights = read_weights(path)
    # Normalisation has no weights, so only the settings can tell A-LRN from A.
    with_lrn = (found.configuration, wanted.configuration) == ("A", "A-LRN")
    found = replace(found, mean=wanted.mean, std=wanted.std)
    found = replace(found, configuration="A-LRN") if with_lrn else found
    identity = sha256_of(path)
    if identity == HUB.sha256 and found != Architecture():
        identity += "-other-preprocessing"
    return Vgg(found, identity, weights, has_hub_convolutions=identity == HUB.sha256)


def random_vgg(architecture: Architecture, seed: int, initialisation: str = "he") -> Vgg:
    identity = hashlib.sha256(f"{architecture} {seed} {initialisation}".encode()).hexdigest()
    return Vgg(architecture, identity, random_weights(architecture, seed, initialisation))


def deepened(donor: Backbone, network: NetworkSettings, seed: int) -> Vgg:
    """The paper's start for a deep network: the first four convolutions and the FC layers of a trained A."""
    shallow = as_vgg(donor, "network.from_a")
    if not shallow.classes or shallow.architecture.configuration not in ("A", "A-LRN"):
        raise InputError(f"network.from_a={network.from_a}: not a classifier of configuration A")
    architecture = replace(shallow.architecture, configuration=network.configuration)
    fresh = random_vgg(architecture, seed, network.initialisation)
    copied = [each.name for each in shallow.architecture.convolutions()[:4]] + ["fc6", "fc7", "fc8"]
    weights = {name: value for name, value in shallow.weights.items() if name.split(".")[0] in copied}
    identity = digest(fresh.identity, shallow.identity)
    return Vgg(architecture, identity, {**fresh.weights, **weights}, shallow.classes)
