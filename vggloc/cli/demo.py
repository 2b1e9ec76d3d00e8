"""`vggloc demo`."""

from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options


def command(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. By default runs/demo.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Generate a small data set, train on it, score the model on new images and draw its boxes."""
    from vggloc.api.demo import demo
    from vggloc.report.text import format_evaluation
    from vggloc.system.allocator import keep_freed_memory

    keep_freed_memory()
    evaluation, sheet = demo(out, device)
    print(format_evaluation(evaluation))
    print(f"\nDrawn boxes: {sheet}")
    print("On your own photos:\n  vggloc predict PHOTO --draw boxes\n  vggloc train DATA")
