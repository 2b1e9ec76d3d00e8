"""VGG's own FC layers, trained for a set of classes. The result can be the backbone of any other model."""

from typing import TYPE_CHECKING

from vggloc.config import Settings
from vggloc.data.dataset import Sample
from vggloc.data.training_view import TrainingView
from vggloc.model.backbones.vgg.backbone import as_vgg
from vggloc.model.heads.head import ClassHead, TaskInputs
from vggloc.model.heads.paper_views import shifted_whole_view
from vggloc.model.model import Model

if TYPE_CHECKING:
    from vggloc.model.heads.task import ClassTask


class ClassifierHead(ClassHead):
    kind = "classifier"
    can_tune_backbone = True

    @classmethod
    def title(cls) -> str:
        return "classifier head"

    def training_view(self, sample: Sample, number: int, model: Model, settings: Settings) -> TrainingView:
        as_vgg(model.backbone, "the classifier head")
        return shifted_whole_view(sample, number, settings.train.scale)

    def task(self, inputs: TaskInputs) -> "ClassTask":
        from vggloc.model.heads.classifier.training import ClassifierTask

        return ClassifierTask(inputs)
