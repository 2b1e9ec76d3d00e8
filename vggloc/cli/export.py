"""`vggloc export`."""

from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options


def command(
    model: options.Model = None,
    to: Annotated[str, typer.Option("--to", "--format", help="onnx, openvino or paddle.")] = "onnx",
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")] = Path("exported"),
    precision: Annotated[str, typer.Option(help="f32, or int8 for a file a quarter of the size.")] = "f32",
    backbone: options.Backbone = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
) -> None:
    """Export a model to ONNX, OpenVINO or Paddle, as one graph from pixels to boxes."""
    from vggloc.api.export import export

    print(export(model, out, to, recipe, overrides or (), backbone=backbone, precision=precision))
