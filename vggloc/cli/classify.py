"""`vggloc classify`."""

from typing import Annotated

import typer

from vggloc.cli import options
from vggloc.cli.listing import print_results


def command(
    paths: options.Photos,
    model: options.Models = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    top: Annotated[int, typer.Option(min=1, max=5, help="How many guesses to print. --json prints all.")] = 1,
    as_json: options.Json = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Name each photo's class, without a box.

    -o method=NAME chooses what the network sees: dense, central, multi-crop, both or whole.
    """
    from vggloc.api.classify import classify

    print_results(classify(paths, model, recipe, overrides or (), device, precision), as_json, top)
