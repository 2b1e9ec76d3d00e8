"""`vggloc convert`."""

from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options
from vggloc.cli.console import console


def command(
    data: options.SeveralData,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="voc, coco, yolo or csv.")],
    out: Annotated[
        Path, typer.Option(help="A new folder. For coco or csv, it may also be a new .json or .csv file.")
    ],
    images: options.Images = None,
    copy_images: Annotated[
        bool, typer.Option("--copy-images", help="Copy the images into that folder too.")
    ] = False,
) -> None:
    """Write labelled data in another format."""
    from vggloc.api.convert import convert

    dataset = convert(data or [], to, out, images, copy_images)
    samples = dataset.distinct_samples
    console.print(f"Wrote {sum(len(s.boxes) for s in samples):,} boxes of {len(samples):,} images to {out}")
