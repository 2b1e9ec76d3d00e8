"""FC6 and FC7, then four numbers for a box: one box for all classes (SCR), or one for each (PCR).

Recorded by export: see core/arrays.py.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from vggloc.config import Settings, TestSettings
from vggloc.core import boxes, views
from vggloc.core.candidates import Candidates
from vggloc.data.dataset import Sample
from vggloc.data.training_view import TrainingView
from vggloc.media.lazy_image import LazyImage
from vggloc.model.backbones.backbone import Backbone
from vggloc.model.backbones.vgg.backbone import as_vgg, flat_windows
from vggloc.model.compiled import CompiledModel, ViewOutput, softmax
from vggloc.model.heads.head import BoxHead, ClassHead, Head, TaskInputs
from vggloc.model.heads.paper_views import shifted_whole_view
from vggloc.model.model import Model
from vggloc.model.network import NetworkSpec, floats
from vggloc.model.tensors import part

if TYPE_CHECKING:
    from vggloc.model.heads.task import Task
    from vggloc.system.framework import nn


class RegressionHead(BoxHead):
    can_tune_backbone = True
    per_class: ClassVar[bool]

    @classmethod
    def create(
        cls, settings: Settings, backbone: Backbone, samples: Sequence[Sample], knows_classes: bool
    ) -> Head:
        as_vgg(backbone, f"the {cls.kind} head")
        return cls()

    @classmethod
    def can_start_from(cls, other: Head) -> bool:
        return isinstance(other, RegressionHead | ClassHead)

    @classmethod
    def last_layer_size(cls, classes: int) -> int:
        return 4 * classes if cls.per_class else 4

    def networks(self, model: Model, for_boxes: bool) -> dict[str, NetworkSpec]:
        vgg, specs = as_vgg(model.backbone, self.kind), super().networks(model, for_boxes)

        def build() -> "nn.Layer":
            from vggloc.model.heads.regression.training import Regressor
            from vggloc.model.layers import set_weights

            layer = Regressor(vgg.architecture, self.last_layer_size(len(model.metadata.classes)))
            return set_weights(layer, part(model.weights, "head"))

        if for_boxes:
            signature = [floats(None, vgg.architecture.window_size)]
            specs["head"] = NetworkSpec(("head", model.identity), build, signature, by_rows=True)
            # Once all layers are tuned for boxes, only the classifier uses the pretrained convolutions.
            if tuned := part(model.weights, "trunk"):
                specs["trunk"] = vgg.convolutions_spec(model.identity, tuned, {})
        return specs

    def scales(self, model: Model, settings: TestSettings) -> Sequence[int]:
        return model.metadata.scales_under(settings)

    def single_view(self, model: Model, image: LazyImage) -> views.View:
        whole = views.scaled(image.width, image.height, model.metadata.scale)
        return whole.central_crop(model.backbone.input_size)

    def propose(self, compiled: CompiledModel, output: ViewOutput, labels: Sequence[int]) -> list[Candidates]:
        pool5, view = output.features["pool5"], output.view
        if "trunk" in compiled.networks:
            pool5 = compiled.networks["trunk"](output.image.pixels(view)[None])[0][0]
        (codes,) = compiled.networks["head"](flat_windows(pool5))  # [windows, boxes, 4]
        windows, ratings = compiled.model.backbone.windows(view), softmax(output.logits)
        found = []
        for label in labels:
            corners = boxes.decode_from_window(codes[:, label if self.per_class else 0], windows)
            found.append(Candidates(view.to_image(corners), ratings[:, label], np.ones_like(corners)))
        return found

    def training_view(self, sample: Sample, number: int, model: Model, settings: Settings) -> TrainingView:
        return shifted_whole_view(sample, number, settings.train.scale)

    def task(self, inputs: TaskInputs) -> "Task":
        from vggloc.model.heads.regression.training import RegressionTask, starting_layers

        return RegressionTask(starting_layers(self, inputs), inputs)


class ScrHead(RegressionHead):
    kind = "scr"
    per_class = False


class PcrHead(RegressionHead):
    kind = "pcr"
    per_class = True
