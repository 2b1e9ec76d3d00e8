"""A model for other runtimes."""

import json
from dataclasses import asdict
from pathlib import Path

from vggloc.api.loading import models_and_settings
from vggloc.config import Overrides
from vggloc.core.errors import InputError
from vggloc.system.files import check_new, creating

FORMATS = ("onnx", "openvino", "paddle")


def export(
    model: str | Path | None = None,
    out: str | Path = "exported",
    to: str = "onnx",
    recipe: str | Path | None = None,
    overrides: Overrides = (),
    *,
    backbone: str | None = None,
    precision: str = "f32",
) -> Path:
    """Write the model and its class names into the new folder `out`. Returns the model's file."""
    out, to, precision = Path(out), to.lower(), precision.lower()
    if to not in FORMATS:
        raise InputError(f"format {to!r} is not one of {', '.join(FORMATS)}")
    if precision not in (allowed := ("f32",) if to == "paddle" else ("f32", "int8")):
        raise InputError(
            f"the precision of an export to {to} must be {' or '.join(allowed)}, not {precision!r}"
        )
    check_new(out, folder=True)
    (loaded,), settings = models_and_settings(model, recipe, overrides, backbone)

    from vggloc.exporting.paddle_program import save_paddle_model
    from vggloc.exporting.recording import record
    from vggloc.runtime.openvino_library import save_for_openvino

    graph = record(loaded, settings, precision, to)
    classes = json.dumps([asdict(category) for category in loaded.metadata.classes], indent=1)
    graph.metadata_props.add(key="classes", value=classes)
    with creating(out, folder=True) as scratch:
        file = Path(scratch, {"onnx": "model.onnx", "openvino": "model.xml", "paddle": "model.json"}[to])
        if to == "onnx":
            file.write_bytes(graph.SerializeToString())
        elif to == "openvino":
            save_for_openvino(graph.SerializeToString(), file, {"classes": classes})
        else:
            save_paddle_model(graph, file.with_suffix(""))
        Path(scratch, "classes.json").write_text(classes)
    return out / file.name
