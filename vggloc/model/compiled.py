"""A model whose networks are ready to run.

Recorded by export: see core/arrays.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vggloc.core.views import View
from vggloc.media.lazy_image import LazyImage
from vggloc.model.model import Model
from vggloc.model.network import Extract, Features, Forward


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class ViewOutput:
    """What the backbone and the classifier make of one view."""

    image: LazyImage
    view: View
    features: Features
    logits: np.ndarray  # [windows, classes]
    close_up: bool

    @property
    def probabilities(self) -> np.ndarray:
        return softmax(self.logits.mean(axis=0))


@dataclass(frozen=True, eq=False)
class CompiledModel:
    model: Model
    extract: Extract
    networks: Mapping[str, Forward]  # by the names in `Head.networks`

    def run(self, image: LazyImage, view: View) -> ViewOutput:
        return self.output(image, view, self.extract(image, view), close_up=False)

    def output(self, image: LazyImage, view: View, features: Features, close_up: bool) -> ViewOutput:
        (logits,) = self.networks["classifier"](features["embedding"].astype(np.float32))
        return ViewOutput(image, view, features, logits, close_up)
