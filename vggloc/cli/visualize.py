"""`vggloc visualize`."""

from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options


def command(
    data: options.OptionalData = None,
    model: options.Models = None,
    backbone: options.Backbone = None,
    split: options.Split = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to draw. By default boxes/ or windows/ in the run folder."),
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many images to draw.")] = 24,
    order: Annotated[
        str, typer.Option(help="Which images: the worst, the best, or an even spread from best to worst.")
    ] = "spread",
    windows: Annotated[
        bool,
        typer.Option(
            "--windows", help="Show the dense protocol at work: every window's box, and what they merge into."
        ),
    ] = False,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    images: options.Images = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = None,
) -> None:
    """Draw predicted and true boxes, on each image and on one contact sheet.

    With no DATA and no --model, it draws the newest run in runs/, on that run's own data.
    """
    from vggloc.api.evaluate import evaluate, newest_run
    from vggloc.api.loading import load
    from vggloc.api.visualize import check_arguments, visualize
    from vggloc.runs.finding import results_folder

    check_arguments(out, count, order)
    source = model or (None if data else newest_run())
    localizer = load(source, recipe, overrides or (), device, bulk=True, backbone=backbone)
    evaluation = evaluate(
        data, localizer, split=split, protocol="dense", images=images, skip_unreadable=skip_unreadable
    )
    out = out or results_folder(evaluation.model) / ("windows" if windows else "boxes")
    print(visualize(evaluation, out, count, order, windows_of=localizer if windows else None))
