"""Loading a model to predict with."""

import os
from collections.abc import Sequence
from pathlib import Path

from vggloc.config import Overrides, Settings, TestSettings, changed, read_changes
from vggloc.core.errors import InputError
from vggloc.inference.classifier import Classifier
from vggloc.inference.localizer import Localizer
from vggloc.model.model import Model
from vggloc.model.saved import load_model, load_shipped_model
from vggloc.runtime.runtime import Runtime

Models = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


def load(
    model: Models = None,
    recipe: str | Path | None = None,
    overrides: Overrides = (),
    device: str | None = None,
    precision: str | None = None,
    bulk: bool = False,
    *,
    backbone: str | None = None,
    label: str | None = None,
    threads: int | None = None,
) -> Localizer:
    """Open a run folder or a model file; several, to fuse them; or with none, the one shipped for `backbone`.

    The `test` settings of `recipe` and `overrides` replace those that the model was saved with.
    With `bulk`, several images run in parallel, for higher throughput and higher latency.
    With `label`, every box gets that name, and the score is the box's alone.
    `threads` limits the CPU threads that run the networks.
    """
    if label is not None and not (label.strip() and label.isprintable()):
        raise InputError(f"the label {label!r:.60} is empty, or holds a control character")
    models, settings = models_and_settings(model, recipe, overrides, backbone)
    return Localizer(models, settings, Runtime(device, precision, bulk, threads), label and label.strip())


def load_classifier(
    model: Models = None,
    recipe: str | Path | None = None,
    overrides: Overrides = (),
    device: str | None = None,
    precision: str | None = None,
    bulk: bool = False,
    *,
    backbone: str | None = None,
) -> Classifier:
    """As `load`, for the classes alone. Any model serves, and several make an ensemble."""
    return Classifier(
        *models_and_settings(model, recipe, overrides, backbone), Runtime(device, precision, bulk)
    )


def models_and_settings(
    model: Models, recipe: str | Path | None, overrides: Overrides, backbone: str | None = None
) -> tuple[list[Model], TestSettings]:
    for key in read_changes(None, overrides):
        if not key.startswith("test."):
            raise InputError(f"{key} is a training setting; only test.* applies to a trained model")
    changes = {
        key: value for key, value in read_changes(recipe, overrides).items() if key.startswith("test.")
    }
    sources = [model] if isinstance(model, str | os.PathLike) else model or []
    models = [load_model(source) for source in sources] or [load_shipped_model(backbone)]
    if other := next((each for each in models if backbone and each.backbone.kind != backbone.lower()), None):
        raise InputError(f"{other.name} was trained on {other.backbone.kind}, and cannot run on {backbone}")
    # Unless scales are named, each model is run at its own.
    settings = changed(Settings(test=models[0].metadata.test), {"test.scales": ()} | changes).test
    return models, settings
