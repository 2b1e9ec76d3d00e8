"""What every head offers. docs/architecture.md tells how to add one.

A head holds only its options, as pydantic fields, which are saved with the model. It imports Paddle lazily,
since prediction from kept graphs runs without it. Recorded by export: see core/arrays.py.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from vggloc.config import Settings, TestSettings
from vggloc.core import views
from vggloc.core.candidates import Candidates
from vggloc.core.errors import InputError
from vggloc.core.views import View
from vggloc.data.dataset import Sample
from vggloc.data.training_view import TrainingView
from vggloc.media.lazy_image import LazyImage
from vggloc.model.backbones.backbone import Backbone
from vggloc.model.compiled import CompiledModel, ViewOutput
from vggloc.model.model import Model
from vggloc.model.network import NetworkSpec

if TYPE_CHECKING:
    from vggloc.model.heads.task import ClassTask, Task

# The probability of each class, for an image and perhaps its object's box.
ClassScorer = Callable[[LazyImage, np.ndarray | None], np.ndarray]


class Head(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: ClassVar[str]  # its key in HEADS
    can_tune_backbone: ClassVar[bool] = False
    can_take_box: ClassVar[bool] = False

    @classmethod
    def title(cls) -> str:
        """Its name in messages."""
        return f"{cls.kind.upper()} head"

    @classmethod
    def check(cls, settings: Settings) -> None:
        """Refuse settings that it cannot follow, before any work starts."""
        if settings.train.layers == "all" and not cls.can_tune_backbone:
            raise InputError(
                "train.layers=all needs head.kind scr, pcr or classifier, as in the recipe pcr-all"
            )
        if settings.head.with_box and not cls.can_take_box:
            raise InputError("head.with_box needs head.kind=svm, as in the recipe svm")

    @classmethod
    def create(
        cls, settings: Settings, backbone: Backbone, samples: Sequence[Sample], knows_classes: bool
    ) -> "Head":
        """Choose the options for this data. With `knows_classes`, the backbone's classifier names it."""
        return cls()

    @classmethod
    def can_start_from(cls, other: "Head") -> bool:
        """A trained classifier is a backbone, and can start any head."""
        return isinstance(other, cls | ClassHead)

    @classmethod
    def last_layer_size(cls, classes: int) -> int:
        """The outputs of VGG's last fully connected layer under this head, for `summary`."""
        return classes

    def test_settings(
        self, settings: Settings, backbone: Backbone, samples: Sequence[Sample]
    ) -> TestSettings:
        """With whatever it chooses from the data filled in."""
        return settings.test

    @property
    def needs_box(self) -> bool:
        """To name an image's class."""
        return False

    def networks(self, model: Model, for_boxes: bool) -> dict[str, NetworkSpec]:
        """Beyond the backbone's: those for naming a class, and with `for_boxes` those for finding it."""
        return {"classifier": model.classifier_spec()}

    def default_method(self, model: Model) -> str:
        """The way of testing classes, where the settings name none."""
        return "dense" if model.backbone.window_stride else "whole"


class FittedHead(Head):
    """Names classes, and is fitted in one go, without the training loop."""

    @abstractmethod
    def fit(
        self, compiled: CompiledModel, settings: Settings, samples: Sequence[Sample]
    ) -> dict[str, np.ndarray]:
        """The model's weights."""

    @abstractmethod
    def scorer(self, compiled: CompiledModel) -> tuple[ClassScorer, int]:
        """And the shorter side that it needs images decoded at."""


@dataclass(frozen=True)
class TaskInputs:
    settings: Settings
    compiled: CompiledModel  # with cached features, and no weights of the head yet
    views: Sequence[TrainingView]
    start: Model | None  # the checkpoint, or the model to go on from


class LoopHead(Head):
    """Is trained by the training loop."""

    def variety(self, settings: Settings) -> float:
        """A head with more kinds of view gets this many times the views, and its root times the steps."""
        return 1.0

    @abstractmethod
    def training_view(self, sample: Sample, number: int, model: Model, settings: Settings) -> TrainingView:
        """The image's view of that number, whose features will be cached."""

    @abstractmethod
    def task(self, inputs: TaskInputs) -> "Task":
        """Its layers with their starting weights, and its loss."""


class ClassHead(LoopHead):
    """Trains the backbone's own classifier."""

    @abstractmethod
    def task(self, inputs: TaskInputs) -> "ClassTask": ...


class BoxHead(LoopHead):
    """Finds boxes. Each layer of its task has a network of the same name in `networks`."""

    takes_close_ups: ClassVar[bool] = False  # it was trained for the stages that zoom in

    @property
    def depends_on_class(self) -> bool:
        """False if every class gets the same candidates."""
        return True

    @abstractmethod
    def propose(self, compiled: CompiledModel, output: ViewOutput, labels: Sequence[int]) -> list[Candidates]:
        """Candidates for each of the classes. This is recorded by export."""

    def scales(self, model: Model, settings: TestSettings) -> Sequence[int]:
        """The shorter sides that it runs densely at. With none, it takes the image as one square input."""
        return ()

    def single_view(self, model: Model, image: LazyImage) -> View:
        """For the paper's first protocol."""
        return views.squeezed(image.width, image.height, model.backbone.input_size)


def mixes_classes(samples: Sequence[Sample]) -> bool:
    """Whether any image holds objects of several classes."""
    return any(len(set(sample.labels[~sample.ignored])) > 1 for sample in samples)
