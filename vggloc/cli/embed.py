"""`vggloc embed`."""

from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options
from vggloc.cli.console import console

_OUT = Path("descriptors.npy")


def command(
    paths: options.Photos,
    out: Annotated[
        Path,
        typer.Option(metavar="FILE.npy", help="The descriptors, one in each row. FILE.csv names the rows."),
    ] = _OUT,
    model: options.Model = None,
    boxes: Annotated[
        bool,
        typer.Option(
            "--boxes",
            help="Read PATH as labelled data. Each box gets a row: its image's descriptor, then its own.",
        ),
    ] = False,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Write the paper's 4096-D descriptor of each photo."""
    from vggloc.api.embed import embed

    done = embed(paths, out, model, recipe, overrides or (), boxes=boxes, device=device, precision=precision)
    for failure in done.failures:
        console.print(f"error: {failure.error}")
    print(done.descriptors, done.index, sep="\n")
    if done.failures:
        raise typer.Exit(2)
