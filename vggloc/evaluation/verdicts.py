"""The rule that says whether a box or a guess is right, and what kind of mistake a wrong one is."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from vggloc.core import boxes
from vggloc.core.boxes import Box
from vggloc.core.results import MAX_GUESSES, Category
from vggloc.data.overlaps import best_ious, passes
from vggloc.evaluation.outcomes import Outcome

MOSTLY_INSIDE = 0.8
LEAST_LOOSE_IOU = 0.1
NO_BOX = (0.0, 0.0, -1.0, -1.0)  # has no area even where widths count the last pixel, as ILSVRC's do


class Kind(StrEnum):
    RIGHT = "right"
    IGNORED = "an ignored object"
    NO_ANSWER = "no answer"
    WRONG_CLASS = "wrong class"
    SEVERAL = "several objects in one box"
    PART = "a part"
    LOOSE = "loose box"
    ELSEWHERE = "wrong place"


@dataclass(frozen=True, slots=True)
class Verdict:
    """One image with an object, judged. A field is None where the box matched only an ignored object."""

    outcome: Outcome
    label: int
    iou: float | None  # of the true class's box
    answer_iou: float  # of `outcome.answer_box`
    top1: bool | None
    top5: bool | None
    kind: Kind


def judge(outcomes: Sequence[Outcome], classes: Sequence[Category], kit_rule: bool = False) -> list[Verdict]:
    """A verdict for each outcome whose image has a main object."""
    labelled = [(outcome, label) for outcome in outcomes if (label := outcome.sample.main_label) is not None]
    if not labelled:
        return []
    keys = [category.key for category in classes]
    candidates = np.tile(NO_BOX, (len(labelled), 1 + MAX_GUESSES, 1))  # the true class's box, then guesses
    class_right = np.zeros(candidates.shape[:2], dtype=bool)
    for row, (outcome, label) in enumerate(labelled):
        if outcome.true_class_box is not None:
            candidates[row, 0], class_right[row, 0] = outcome.true_class_box, True
        for column, guess in enumerate((outcome.guesses or ())[:MAX_GUESSES], 1):
            candidates[row, column], class_right[row, column] = guess.box, guess.category.key == keys[label]

    samples, labels = [outcome.sample for outcome, _ in labelled], [label for _, label in labelled]
    ious, excused = best_ious(np.nan_to_num(candidates), samples, labels, kit_rule)
    right, excused = passes(ious, 0.5, kit_rule) & class_right, excused & class_right

    verdicts = []
    rows = zip(labelled, ious.tolist(), class_right.tolist(), right.tolist(), excused.tolist(), strict=True)
    for (outcome, label), overlaps, named, hits, on_ignored in rows:
        answer = 0 if outcome.guesses is None else 1
        if outcome.answer_box is None:
            kind = Kind.NO_ANSWER
        elif not named[answer]:
            kind = Kind.WRONG_CLASS
        elif hits[answer] or on_ignored[answer]:
            kind = Kind.RIGHT if hits[answer] else Kind.IGNORED
        else:
            kind = _kind_of_miss(outcome.answer_box, outcome.sample.boxes_of(label), overlaps[answer])
        top1, top5 = (_any_right(hits[1 : 1 + top], on_ignored[1 : 1 + top]) for top in (1, MAX_GUESSES))
        iou = None if on_ignored[0] else overlaps[0]
        verdicts.append(Verdict(outcome, label, iou, overlaps[answer], top1, top5, kind))
    return verdicts


def _any_right(hits: list[bool], on_ignored: list[bool]) -> bool | None:
    return any(hits) or (None if any(on_ignored) else False)


def _kind_of_miss(box: Box, instances: np.ndarray, iou: float) -> Kind:
    shared = boxes.intersection_area(box, instances)
    enclosed = int((shared > MOSTLY_INSIDE * boxes.area(instances)).sum())
    if enclosed > 1:
        return Kind.SEVERAL
    if shared.max() > MOSTLY_INSIDE * boxes.area(box):
        return Kind.PART
    return Kind.LOOSE if enclosed or iou > LEAST_LOOSE_IOU else Kind.ELSEWHERE
