"""What a new run begins with: its backbone, the model that it goes on from, and its untrained model."""

import logging
from collections.abc import Sequence

from vggloc.config import Settings
from vggloc.core.errors import InputError
from vggloc.core.results import ONLY_CLASS
from vggloc.data.baseline import mean_box
from vggloc.data.dataset import Sample
from vggloc.data.leaks import fingerprint
from vggloc.model.backbones import DEFAULT_BACKBONE, backbone_named
from vggloc.model.backbones.backbone import Backbone
from vggloc.model.heads import head_named
from vggloc.model.heads.head import BoxHead
from vggloc.model.metadata import ModelMetadata
from vggloc.model.model import Model
from vggloc.model.saved import load_model, load_shipped_model
from vggloc.training.data import TrainingData

logger = logging.getLogger(__name__)


def starting_point(settings: Settings, samples: Sequence[Sample]) -> tuple[Backbone, Model | None]:
    """The backbone, and the model to go on from, if there is one."""
    start, network, head = settings.train.start, settings.network, head_named(settings.head.kind)
    if start in ("auto", "none"):
        donor = load_model(network.from_a) if network.from_a else None
        backbone = backbone_named(network.backbone).create(
            settings, samples, donor.backbone if donor else None
        )
        if start == "auto" and backbone.is_published and backbone.shipped_head:
            shipped = load_shipped_model(backbone.kind)
            return backbone, shipped if head.can_start_from(shipped.head) else None
        return backbone, donor
    model = load_shipped_model(network.backbone) if start == "shipped" else load_model(start)
    if not head.can_start_from(model.head):
        raise InputError(
            f"train.start={start}: the {head.title()} cannot start from its {model.head.title()}"
        )
    if network.backbone not in (model.backbone.kind, DEFAULT_BACKBONE):
        raise InputError(
            f"train.start={start} was trained on {model.backbone.kind}, not on {network.backbone}"
        )
    # If the photos that it held out are here again, they can be held out again, and learned last again.
    if set(model.metadata.validated_on) <= {fingerprint(sample.path) for sample in samples}:
        model = model.before_refit()
    return model.backbone, model


def new_model(settings: Settings, data: TrainingData, backbone: Backbone, start: Model | None) -> Model:
    """With no weights of its own yet."""
    kind, classes, scale = head_named(settings.head.kind), data.dataset.classes, settings.train.scale
    finds_boxes = issubclass(kind, BoxHead)
    outputs = backbone.outputs_for(classes) if finds_boxes else None
    # Beside classes that the backbone knows, boxes that are just called "object" train only the head.
    if issubclass(kind, BoxHead) and kind.takes_close_ups and classes[1:] and classes[-1].key == ONLY_CLASS:
        classes = classes[:-1] if not outputs and (outputs := backbone.outputs_for(classes[:-1])) else classes
    head = kind.create(settings, backbone, data.samples, bool(outputs))
    if start and settings.train.start not in ("auto", "none", "shipped"):
        keys = {category.key for category in classes}
        if lost := [category.name for category in start.metadata.classes if category.key not in keys]:
            logger.warning(
                f"{start.name} knows {len(lost):,} classes that this data lacks ({', '.join(lost[:5])}), "
                "and the new model will not. To keep them, name its data too: vggloc train OLD NEW"
            )
    learned, judged = (start.metadata.trained_on, start.metadata.validated_on) if start else ((), ())
    held_out = {fingerprint(each.path) for each in data.held_out}
    # What the start held out and this run does not has shaped the weights, and so counts as trained on.
    trained_on = {*learned, *judged, *(fingerprint(each.path) for each in data.samples)} - held_out
    metadata = ModelMetadata(
        classes=classes,
        pretrained_outputs=outputs,
        knows_background=finds_boxes and not outputs and any(not len(each.labels) for each in data.samples),
        scale=round(sum(scale) / len(scale)),
        test=head.test_settings(settings, backbone, data.samples),
        calibrations=start.metadata.calibrations if start else {},
        mean_box=mean_box(data.samples),
        trained_on=tuple(sorted(trained_on)),
        validated_on=tuple(sorted(held_out)),
    )
    return Model(head, backbone, metadata)
