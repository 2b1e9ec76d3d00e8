"""What is drawn on an image, and in which colour, whether as pixels or in a page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vggloc.core import boxes
from vggloc.core.results import Category, Guess, Prediction
from vggloc.data.dataset import Sample
from vggloc.evaluation.outcomes import Outcome
from vggloc.evaluation.verdicts import Kind, Verdict

# Okabe and Ito's colours, which stay apart for people who confuse red and green.
TRUE, IGNORED, RIGHT, WRONG = "#f0e442", "#bbbbbb", "#56b4e9", "#ff7f3f"
GUESS_COLOURS = (RIGHT, "#e69f00", "#2fc79e", "#e59ac4", IGNORED)
CANDIDATE = "#00ffc8"
MAX_CANDIDATES = 500
_OPACITIES = 0.2, 0.6  # of a weightless candidate and of the heaviest: where many agree, they add up


@dataclass(frozen=True)
class Mark:
    box: boxes.Box
    text: str
    colour: str
    is_truth: bool = False  # its text goes below the box, so that it does not cover a guess's text
    opacity: float | None = None  # set for a candidate box, which has a thin line and no text


@dataclass(frozen=True)
class Panel:
    """One copy of an image, with its marks."""

    marks: Sequence[Mark]
    caption: str = ""


def prediction_marks(prediction: Prediction, top: int = 1) -> list[Mark]:
    """The best guess comes last, so that it is drawn over the others."""
    ranked = zip(prediction.guesses[:top], GUESS_COLOURS, strict=False)
    return [Mark(guess.box, guess_text(guess), colour) for guess, colour in ranked][::-1]


def label_marks(sample: Sample, classes: Sequence[Category]) -> list[Mark]:
    return [
        Mark(boxes.as_box(box), classes[label].name, IGNORED if ignored else TRUE, is_truth=True)
        for box, label, ignored in zip(sample.boxes, sample.labels, sample.ignored, strict=True)
    ]


def outcome_marks(outcome: Outcome, verdict: Verdict | None, classes: Sequence[Category]) -> list[Mark]:
    """The true boxes, then the predicted one. `verdict` is None for an image that is not scored."""
    marks = label_marks(outcome.sample, classes)
    if outcome.answer_box is not None:
        text = [guess_text(outcome.first_guess)] if outcome.first_guess else []
        text += [f"IoU {verdict.answer_iou:.2f}"] if verdict else []
        is_ignored = verdict.kind is Kind.IGNORED if verdict else len(outcome.sample.labels) > 0
        colour = IGNORED if is_ignored else RIGHT if verdict and verdict.kind is Kind.RIGHT else WRONG
        marks.append(Mark(outcome.answer_box, ", ".join(text), colour))
    return marks


def candidate_marks(corners: np.ndarray, weights: np.ndarray) -> list[Mark]:
    """The heaviest boxes, each the more opaque the more it weighs. The heaviest of all comes last."""
    opacities = np.interp(weights, (0, weights.max()), _OPACITIES)
    order = np.argsort(weights, kind="stable")[-MAX_CANDIDATES:]
    return [Mark(boxes.as_box(corners[at]), "", CANDIDATE, opacity=float(opacities[at])) for at in order]


def guess_text(guess: Guess) -> str:
    return f"{guess.label} {guess.score:.2f}"
