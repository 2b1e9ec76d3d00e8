"""Drawing predicted boxes beside the true ones."""

from collections.abc import Sequence
from pathlib import Path

from vggloc.api.loading import Models, load
from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.dataset import Sample
from vggloc.evaluation.evaluation import Evaluation
from vggloc.inference.localizer import Localizer
from vggloc.inference.protocols import run_protocol
from vggloc.report.pictures import sheets
from vggloc.report.pictures.windows import window_panels
from vggloc.system.files import check_writable, replaceable_name

ORDERS = ("spread", "worst", "best")


def check_arguments(out: str | Path | None, count: int, order: str) -> None:
    if order not in ORDERS or count < 1:
        raise InputError(f"the count must be positive, and the order one of {', '.join(ORDERS)}")
    if out is not None:
        check_writable(Path(out))


def visualize(
    evaluation: Evaluation,
    out: str | Path,
    count: int = 24,
    order: str = "spread",
    *,
    windows_of: Localizer | Models = None,
) -> Path:
    """Write single images, and return a sheet of them all. `spread` goes evenly from best to worst.

    `windows_of` is the model that was evaluated. Each picture then shows the box of every window of the
    dense protocol, beside what they merge into. An evaluation does not keep those, so the model runs again.
    """
    check_arguments(out, count, order)
    if not evaluation.scores:
        raise InputError(
            f"{evaluation.model} was scored on classes alone, so there are no boxes to draw;"
            " its report has the confusion matrix"
        )
    verdicts = list(evaluation.scores.values())[-1].verdicts
    ranked = [
        each.outcome for each in sorted(verdicts, key=lambda each: each.answer_iou, reverse=order != "worst")
    ]
    if order == "spread" and count < len(ranked):
        ranked = [ranked[round(place * (len(ranked) - 1) / max(count - 1, 1))] for place in range(count)]
    if windows_of:
        localizer = windows_of if isinstance(windows_of, Localizer) else load(windows_of)
        pictures = _window_pictures(localizer, [each.sample for each in ranked[:count]], evaluation.classes)
    else:
        pictures = sheets.outcome_pictures(ranked[:count], evaluation.classes)
    sheets.write_images(pictures, Path(out))
    sheet = replaceable_name(Path(out, "sheet.jpg"), sheets.STAMP)
    sheets.write_sheet(pictures, sheet)
    return sheet


def _window_pictures(
    localizer: Localizer, samples: Sequence[Sample], classes: Sequence[Category]
) -> list[sheets.Picture]:
    pictures = []
    for outcome, raw in run_protocol(localizer.pipeline, "dense", samples, classes):
        ((sample, (answer,)),) = sheets.outcome_pictures([outcome], classes)
        candidates = raw.merged[raw.ranking[0]].candidates
        pictures.append((sample, window_panels(candidates, localizer.settings, answer.marks)))
    return pictures
