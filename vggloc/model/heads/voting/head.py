"""Each cell of the backbone proposes a box, and says how good it expects that box to be.

Recorded by export: see core/arrays.py.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from vggloc.config import Settings, TestSettings
from vggloc.core.candidates import Candidates
from vggloc.data.dataset import Sample
from vggloc.data.training_view import TrainingView
from vggloc.model.backbones.backbone import Backbone
from vggloc.model.compiled import CompiledModel, ViewOutput
from vggloc.model.heads.head import BoxHead, Head, TaskInputs, mixes_classes
from vggloc.model.heads.voting.views import basic_view, full_view, tiles_for
from vggloc.model.model import Model
from vggloc.model.network import NetworkSpec, floats
from vggloc.model.tensors import part

if TYPE_CHECKING:
    from vggloc.model.heads.task import Task
    from vggloc.system.framework import nn

VOTE_SHARPNESS = 4  # a cell's weight is its expected IoU to this power
SIDE_SHARPNESS = 3  # and its weight for one side is the inverse of its expected error there, to this power


class VotingHead(BoxHead):
    kind = "vote"
    takes_close_ups = True

    guided: bool = False  # it is told where the class is, so that each guess has a box of its own

    @classmethod
    def title(cls) -> str:
        return "voting head"

    @classmethod
    def create(
        cls, settings: Settings, backbone: Backbone, samples: Sequence[Sample], knows_classes: bool
    ) -> Head:
        # A classifier fitted to a few photos points to its classes too poorly to be worth it, unless
        # there are several to tell apart in one image.
        return cls(guided=bool(backbone.guidance_channels) and (knows_classes or mixes_classes(samples)))

    @property
    def depends_on_class(self) -> bool:
        return self.guided

    def test_settings(
        self, settings: Settings, backbone: Backbone, samples: Sequence[Sample]
    ) -> TestSettings:
        tiles = settings.test.tiles or tiles_for(samples, backbone.input_size)
        return settings.test.model_copy(update={"tiles": tiles})

    def default_method(self, model: Model) -> str:
        return super().default_method(model) if model.metadata.pretrained_outputs else "whole"

    def networks(self, model: Model, for_boxes: bool) -> dict[str, NetworkSpec]:
        backbone, specs = model.backbone, super().networks(model, for_boxes)

        def build() -> "nn.Layer":
            from vggloc.model.heads.voting.layers import VotingLayers
            from vggloc.model.layers import set_weights

            return set_weights(VotingLayers(backbone), part(model.weights, "head"))

        if not for_boxes:
            return specs
        inputs = [floats(1, backbone.cell_channels, backbone.grid, backbone.grid), floats(1, 1, 1, 1)]
        if self.guided:
            inputs.append(floats(None, backbone.guidance_channels))
            specs["guidance"] = replace(
                specs["classifier"],
                identity=("guidance", specs["classifier"].identity),
                build=lambda: backbone.guidance_layer(model.classifier_layer()),
                signature=[floats(None, backbone.embedding_size), floats(None, model.metadata.outputs)],
            )
        # Where shapes may vary, OpenVINO gets a convolution wrong that is added to a broadcast value.
        return specs | {"head": NetworkSpec(("head", model.identity), build, inputs, static_shapes=True)}

    def propose(self, compiled: CompiledModel, output: ViewOutput, labels: Sequence[int]) -> list[Candidates]:
        features, view = output.features, output.view
        inputs = [features["cells"][None], np.full((1, 1, 1, 1), output.close_up, np.float32)]
        inputs += [guidance(compiled, features["embedding"], labels)] if self.guided else []
        logits, corners, log_precisions = compiled.networks["head"](*inputs)
        weights = np.exp(-VOTE_SHARPNESS * np.logaddexp(0, -logits[:, 0].astype(float)))
        corners = view.to_image(corners.transpose(0, 2, 1) * view.width)
        sides = np.exp(SIDE_SHARPNESS * log_precisions.transpose(0, 2, 1).astype(float))
        sides = sides[..., [2, 1, 0, 3]] if view.flipped else sides
        return [Candidates(corners[row], weights[row], sides[row]) for row in range(len(labels))]

    def variety(self, settings: Settings) -> float:
        return 1.5 if settings.train.augmentation == "full" else 1.0

    def training_view(self, sample: Sample, number: int, model: Model, settings: Settings) -> TrainingView:
        if settings.train.augmentation == "basic":
            return basic_view(sample, number, model.backbone.input_size)
        return full_view(sample, number, model.backbone.input_size, model.metadata.test.tiles or 1)

    def task(self, inputs: TaskInputs) -> "Task":
        from vggloc.model.heads.voting.training import VotingTask

        return VotingTask(inputs, self.guided)


def guidance(compiled: CompiledModel, embedding: np.ndarray, labels: Sequence[int]) -> np.ndarray:
    """What tells the head where each class is: [labels, channels]."""
    one_hot = np.equal(np.stack(labels)[:, None], np.arange(compiled.model.metadata.outputs))
    return compiled.networks["guidance"](embedding.astype(np.float32), one_hot.astype(np.float32))[0]
