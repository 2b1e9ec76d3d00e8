"""`vggloc predict`: boxes for new photos and videos."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vggloc.cli import options as shared
from vggloc.cli.listing import print_results
from vggloc.core.errors import InputError

if TYPE_CHECKING:
    from vggloc.inference.localizer import Localizer

_picture_option = partial(typer.Option, rich_help_panel="Drawings and crops")
_file_option = partial(typer.Option, rich_help_panel="Files of results")
_FORMATS = (
    "Write the results as pre-labels for a labelling tool (voc, coco, yolo), as csv, "
    "or as a submission (coco-results, ilsvrc, kaggle)."
)


def command(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH", help="Photos, folders of photos, and videos.")
    ],
    model: shared.Models = None,
    backbone: shared.Backbone = None,
    label: shared.Label = None,
    recipe: shared.Recipe = None,
    overrides: shared.Overrides = None,
    device: shared.Device = None,
    precision: shared.Precision = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each image.")] = False,
    min_score: Annotated[float, typer.Option(help="Drop guesses with a lower score than this.")] = 0.0,
    top: Annotated[
        int | None, typer.Option(help="How many guesses to print, draw and write: 1 to 5.")
    ] = None,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Split the files into N parts, and run only part I (1 to N).")
    ] = "1/1",
    every: Annotated[int, typer.Option(metavar="N", help="Take every N-th frame of a video.")] = 1,
    draw: Annotated[
        Path | None, _picture_option(metavar="DIR", help="Save each photo here, with its box drawn.")
    ] = None,
    crop: Annotated[
        Path | None, _picture_option(metavar="DIR", help="Save a crop of each photo's best box here.")
    ] = None,
    margin: Annotated[
        float, _picture_option(help="Add this fraction of the box's size to each side of a crop.")
    ] = 0.0,
    aspect: Annotated[str | None, _picture_option(metavar="W:H", help="The crops' aspect ratio.")] = None,
    size: Annotated[
        str | None,
        _picture_option(metavar="N|WxH", help="Resize crops to this longer side, or to this exact size."),
    ] = None,
    pad: Annotated[
        str | None,
        _picture_option(metavar="COLOUR", help="The colour of a crop's padding. By default black."),
    ] = None,
    cut: Annotated[
        bool, _picture_option("--cut", help="Never pad a crop: cut off part of the box if need be.")
    ] = False,
    to: Annotated[list[str] | None, _file_option(metavar="FORMAT", help=_FORMATS)] = None,
    out: Annotated[
        list[Path] | None,
        _file_option(metavar="PATH", help="The new file or folder that --to writes. Give one for each --to."),
    ] = None,
    copy_images: Annotated[
        bool, _file_option("--copy-images", help="Copy the photos beside their pre-labels.")
    ] = False,
    ids: Annotated[
        Path | None,
        _file_option(help="Take a submission's ids from this COCO annotation file or map_clsloc.txt."),
    ] = None,
    gallery: Annotated[
        Path | None,
        _file_option(
            metavar="FILE.html", help="Write a page of the photos and their paths, lowest score first."
        ),
    ] = None,
) -> None:
    """Find the main object in photos and videos: its class, a score and its box.

    With no --model, it uses the shipped model, which needs no training.
    """
    from vggloc.batch.job import predict_each
    from vggloc.batch.options import PredictOptions

    def load_model(bulk: bool) -> "Localizer":
        from vggloc.api.loading import load

        return load(
            model or None, recipe, overrides or (), device, precision, bulk, backbone=backbone, label=label
        )

    to, out = to or [], out or []
    if not len(to) == len(out) == len(set(to)):
        raise InputError("give each --to FORMAT once, with an --out PATH of its own")
    options = PredictOptions(
        min_score=min_score,
        top=top,
        draw=draw,
        crop=crop,
        margin=margin,
        aspect=aspect,
        size=size,
        pad=pad,
        cut=cut,
        write=dict(zip(to, out, strict=True)),
        copy_images=copy_images,
        ids=ids,
        gallery=gallery,
        shard=_shard(shard),
        every=every,
    )
    with closing(predict_each(paths, load_model, options)) as results:
        print_results(results, as_json, top or 1)


def _shard(text: str) -> tuple[int, int]:
    try:
        part, parts = map(int, text.split("/"))
    except ValueError:
        raise InputError(f"--shard {text}: expected something like 1/4") from None
    return part, parts
