"""`vggloc summary`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from vggloc.cli import options


def command(
    configuration: Annotated[
        str | None,
        typer.Argument(help="The paper's A, A-LRN, B, C, D or E, or vgg11 to vgg19. By default D (VGG16)."),
    ] = None,
    classes: Annotated[int, typer.Option(help="The number of classes.")] = 1000,
    side: Annotated[int, typer.Option(help="The input's side, in pixels.")] = 224,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Print each VGG layer's shape, parameters, multiply-adds, memory and receptive field."""
    from vggloc.api.summary import summary
    from vggloc.report.text import format_table

    layers = summary(configuration, classes, side, recipe, overrides or ())
    columns = ("parameters", "multiply_adds", "memory")
    totals = {name: sum(getattr(layer, name) for layer in layers) for name in columns}
    if as_json:
        described = [asdict(layer) | {"memory": layer.memory} for layer in layers]
        print(json.dumps({"layers": described, **totals}))
        return
    rows = [["layer", "output", "parameters", "multiply-adds", "memory", "receptive field"]]
    for layer in layers:
        counts = _counts(layer.parameters, layer.multiply_adds, layer.memory)
        rows.append([layer.name, "x".join(map(str, layer.shape)), *counts, str(layer.receptive_field)])
    print(format_table([*rows, ["total", "", *_counts(*totals.values()), ""]]))
    print("Memory is the size of each layer's output, for one image in float32.")
    print(f"The weights take {4 * totals['parameters'] / 1e6:,.0f} MB.")


def _counts(parameters: int, multiply_adds: int, memory: int) -> tuple[str, str, str]:
    return f"{parameters:,}", f"{multiply_adds:,}", f"{memory / 1e6:.3f} MB"
