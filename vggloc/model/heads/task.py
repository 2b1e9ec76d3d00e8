"""What a head hands to the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from vggloc.data.dataset import Sample
from vggloc.model.layers import weights_of
from vggloc.model.model import Model
from vggloc.model.network import Forward
from vggloc.system.framework import Tensor, nn

# An example's index, and a generator of its own: so no split of a batch over pieces or processes changes it.
Draw = tuple[int, np.random.Generator]


class Task(ABC):
    layers: nn.LayerDict
    largest_batch: int = 64  # that is computed at once
    progress: float = 0.0  # through the schedule, from 0 to 1; the loop sets it before each step

    @abstractmethod
    def __len__(self) -> int:
        """The number of examples."""

    @abstractmethod
    def loss(self, draws: Sequence[Draw]) -> Tensor:
        """The mean over the examples."""

    def for_testing(self) -> AbstractContextManager[None]:
        """Within it, the layers have the weights to validate and to keep, if those differ from training's."""
        return nullcontext()

    def trained(self, model: Model) -> Model:
        """The model, with the weights that the layers now have."""
        return Model(model.head, model.backbone, model.metadata, {**model.weights, **weights_of(self.layers)})


class ClassTask(Task):
    @abstractmethod
    def logits(self, networks: Mapping[str, Forward], sample: Sample) -> np.ndarray:
        """For validation. `networks` runs the layers, by their names."""


def dropout_mask(draws: Sequence[Draw], shape: tuple[int, ...], share: float) -> np.ndarray:
    return np.array([random.random(shape) >= share for _, random in draws], np.float32) / (1 - share)
