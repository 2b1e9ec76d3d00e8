"""`vggloc eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options
from vggloc.cli.console import console
from vggloc.core.errors import InputError

_PROTOCOL_HELP = """\
How to test the model. By default both gt-class and dense.

gt-class: give it the true class and a single view (the central crop, for SCR and PCR).

dense: it sees the whole image and also guesses the class, as in predict.

classify: score only the classes, and no boxes.

scr or pcr: both gt-class and dense, for a model with that head. Without --model, the newest such run.
"""


def command(
    data: options.SeveralData = None,
    model: options.Models = None,
    backbone: options.Backbone = None,
    split: options.Split = None,
    protocol: Annotated[str | None, typer.Option(help=_PROTOCOL_HELP)] = None,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
    per_class: Annotated[bool, typer.Option("--per-class", help="Print each class's figures.")] = False,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html",
            help="Where to write the report, which holds copies of the photos and their paths. "
            "By default in the run folder, or else in runs/.",
        ),
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Score this file of predictions, instead of a model.")
    ] = None,
    ids: Annotated[
        Path | None, typer.Option(help="The COCO annotations or map_clsloc.txt whose ids --predictions uses.")
    ] = None,
    kit_rule: Annotated[
        bool,
        typer.Option(
            "--kit-rule",
            help="Score as ILSVRC's development kit does: IoU >= 0.5, with inclusive pixel widths.",
        ),
    ] = False,
    blacklist: Annotated[
        Path | None, typer.Option(help="A text file of images to leave out, one on each line.")
    ] = None,
    include_trained: Annotated[
        bool, typer.Option("--include-trained", help="Also score images that the model trained on.")
    ] = False,
    images: options.Images = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Measure a model's localization error and accuracy, beside the mean-box baseline.

    With no DATA and no --model, it scores the newest run in runs/, on that run's own data.
    """
    from vggloc.api.evaluate import evaluate, write_evaluation_report
    from vggloc.report.pictures.image_files import safe_name
    from vggloc.report.text import format_evaluation
    from vggloc.runs.finding import results_folder
    from vggloc.system.files import replaceable_name

    evaluation = evaluate(
        data,
        model,
        split=split,
        protocol=protocol,
        recipe=recipe,
        overrides=overrides or (),
        backbone=backbone,
        images=images,
        skip_unreadable=skip_unreadable,
        predictions=predictions,
        ids=ids,
        kit_rule=kit_rule,
        blacklist=blacklist,
        include_trained=include_trained,
        report=report,
        device=device,
        precision=precision,
    )
    text = json.dumps(evaluation.to_dict()) if as_json else format_evaluation(evaluation, per_class)
    print(text, flush=True)
    name = safe_name(f"eval-{Path(evaluation.data).resolve().stem}-{evaluation.split}")
    try:
        if not report:
            report = replaceable_name(results_folder(evaluation.model) / f"{name}.html", "page")
            write_evaluation_report(evaluation, report)
        console.print(f"Report: {report}")
    except (OSError, InputError) as error:
        console.print(f"warning: no report was written ({error}); name a place for it with --report")
