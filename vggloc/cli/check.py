"""`vggloc check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vggloc.cli import options
from vggloc.core.errors import InputError

if TYPE_CHECKING:
    from vggloc.api.check import DataCheck

FILES_PER_KIND = 20


def command(
    data: options.SeveralData,
    images: options.Images = None,
    as_json: options.Json = False,
    sheet: Annotated[
        Path | None, typer.Option(help="Draw a sample of the labels, as they were read, in this image file.")
    ] = None,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Read only the images' headers. This misses damaged images and copies."),
    ] = False,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"List every problem, not {FILES_PER_KIND} of each kind.")
    ] = False,
) -> None:
    """Count the images, boxes and classes of labelled data, and list its problems."""
    from vggloc.api.check import check
    from vggloc.data.problems import describe

    result = check(data or [], images, sheet, quick)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        _print_counts(result)
        _print_problems(result, None if show_all else FILES_PER_KIND)
    if errors := result.errors:
        raise InputError(f"{len(errors):,} of the files cannot be read, such as {describe(errors[0])}")


def _print_counts(result: "DataCheck") -> None:
    from vggloc.report.text import format_table

    print(f"{result.source}: {result.format}")
    print(f"images: {result.images:,}, boxes: {result.boxes:,}, classes: {len(result.classes):,}\n")
    figures = {
        "images": ("images", ","),
        "images with no object": ("images_without_object", ","),
        "boxes": ("boxes", ","),
        "difficult or crowd boxes": ("ignored_boxes", ","),
        "mean box: accuracy, IoU > 0.5": ("mean_box_accuracy_50", ".1%"),
        "mean box: accuracy, IoU > 0.75": ("mean_box_accuracy_75", ".1%"),
        "mean box: mean IoU": ("mean_box_mean_iou", ".3f"),
    }
    splits = result.splits.values()
    totals, per_class = [["split", *result.splits]], [["boxes per class", *result.splits]]
    for title, (name, style) in figures.items():
        values = (getattr(split, name) for split in splits)
        totals.append([title, *("-" if value is None else format(value, style) for value in values)])
    for index, category in enumerate(result.classes):
        if any(counts := [split.class_boxes[index] for split in splits]):
            per_class.append([category.name, *(f"{count:,}" for count in counts)])
    if unused := len(result.classes) - len(per_class[1:]):
        per_class.append([f"({unused:,} classes have no box)", *[""] * len(splits)])
    print(format_table(per_class), format_table(totals), sep="\n\n")


def _print_problems(result: "DataCheck", limit: int | None) -> None:
    from vggloc.data.problems import by_kind, describe

    if not result.problems:
        print("\nNo problems.")
    for kind, problems in by_kind(result.problems).items():
        lines = [describe(problem) for problem in problems[:limit]]
        if len(lines) < len(problems):
            lines.append(f"and {len(problems) - len(lines):,} more (--all lists them)")
        print("\n  ".join([f"\n{kind}: {len(problems):,}", *lines]))
