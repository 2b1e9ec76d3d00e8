"""`vggloc train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options

_DEMO_TIME_LIMIT = "8m"


def command(
    context: typer.Context,
    data: options.SeveralData = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="The run folder, which must be new. By default in runs/."),
    ] = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    backbone: options.Backbone = None,
    time_limit: Annotated[
        str | None, typer.Option(help="Shorten training to fit this time: 90s, 10m, 2h.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue a stopped run, or extend a finished one.")
    ] = False,
    images: options.Images = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Train a localizer or a classifier on labelled photos.

    With no DATA, it trains on the demo's generated images.
    """
    from vggloc.api.demo import demo_data
    from vggloc.api.train import train
    from vggloc.model.heads import head_named
    from vggloc.model.heads.head import BoxHead
    from vggloc.report.text import format_evaluation
    from vggloc.runs.run_folder import RunFolder
    from vggloc.system.allocator import keep_freed_memory

    if not data and resume and out:
        data = RunFolder(out).data()[0]
    if context.obj and not recipe and not resume:  # a script's own defaults
        recipe = context.obj["recipe" if data else "demo_recipe"]
    if not data:
        data, time_limit = [demo_data()], time_limit or _DEMO_TIME_LIMIT
    keep_freed_memory()
    run = train(
        data,
        out,
        recipe,
        overrides or (),
        backbone=backbone,
        images=images,
        skip_unreadable=skip_unreadable,
        time_limit=time_limit,
        resume=resume,
        device=device,
        precision=precision,
    )
    if run.held_out:
        print(format_evaluation(run.held_out))
        print(f"\nReport: {RunFolder(run.folder).report}")
    model, folder = ["--model", str(run.folder)], ["--images", str(images)] if images else []
    print("Next:\n  vggloc eval", shlex.join([*map(str, data), *folder, *model]))
    if issubclass(head_named(RunFolder(run.folder).settings().head.kind), BoxHead):
        print("  vggloc predict PHOTOS", shlex.join([*model, "--draw", "boxes"]))
    else:
        print("  vggloc classify PHOTOS", shlex.join(model))
    for note in run.notes:
        print(f"\nNote: {note}.")
