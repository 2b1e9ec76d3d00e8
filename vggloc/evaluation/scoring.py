"""From outcomes to figures. docs/scoring.md defines each of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.baseline import mean_box_ious
from vggloc.data.overlaps import passes
from vggloc.evaluation.outcomes import Outcome
from vggloc.evaluation.statistics import Interval, auroc, wilson_interval
from vggloc.evaluation.verdicts import Kind, Verdict, judge

THRESHOLDS = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True, kw_only=True)
class BoxMetrics:
    """What is measured on any group of images. Those that need guesses are None without them."""

    images: int
    accuracy_50: float
    accuracy_75: float
    mean_iou: float
    localization_error: float  # the paper's figure: 1 - accuracy_50
    mean_box_accuracy_50: float
    mean_box_accuracy_75: float
    mean_box_mean_iou: float
    mean_box_localization_error: float
    top1_error: float | None = None
    top5_error: float | None = None
    class_accuracy: float | None = None
    class_error: float | None = None


@dataclass(frozen=True, kw_only=True)
class PerClassBoxMetrics(BoxMetrics):
    category: Category

    def to_dict(self) -> dict[str, Any]:
        return {"label": self.category.name, "class_id": self.category.id, **_numbers(self)}


@dataclass(frozen=True)
class Confusion:
    """A cell of the confusion matrix that is not zero."""

    true: Category
    guessed: Category | None  # None where there was no guess
    images: int

    def to_dict(self) -> dict[str, Any]:
        return {"true": self.true.id, "guessed": self.guessed and self.guessed.id, "images": self.images}


@dataclass(frozen=True, kw_only=True)
class Scores(BoxMetrics):
    kit_rule: bool
    images_without_object: int
    images_on_ignored_object: int
    score_auroc: float | None
    intervals: dict[str, Interval]  # 95%, by the figure's name
    accuracy_by_threshold: dict[float, float]
    mean_box_accuracy_by_threshold: dict[float, float]
    errors: dict[str, int]
    per_class: tuple[PerClassBoxMetrics, ...]
    confusion: tuple[Confusion, ...]
    verdicts: tuple[Verdict, ...] = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        figures = _numbers(self) | {
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "accuracy_by_threshold": {f"{at:.2f}": rate for at, rate in self.accuracy_by_threshold.items()},
            "errors": self.errors,
            "per_class": [figures.to_dict() for figures in self.per_class],
        }
        if self.confusion:
            figures["score_auroc"] = self.score_auroc
            figures["confusion"] = [cell.to_dict() for cell in self.confusion]
        return figures


def score(
    outcomes: Sequence[Outcome], classes: Sequence[Category], mean_box: ArrayLike, kit_rule: bool = False
) -> Scores:
    """Score one protocol's outcomes. `mean_box` is the baseline, in fractions of an image's sides."""
    verdicts = judge(outcomes, classes, kit_rule)
    if not verdicts:
        raise InputError(
            f"nothing to score: the {len(outcomes)} images have no objects, or only ignored ones"
        )
    guessed = any(outcome.guesses is not None for outcome in outcomes)
    table = _table(verdicts, mean_box, kit_rule, guessed)
    rates = _rates(table, kit_rule)

    rows_of_class = defaultdict(list)
    for row, verdict in enumerate(verdicts):
        rows_of_class[verdict.label].append(row)
    per_class = []
    for label, rows in sorted(rows_of_class.items()):
        part = _rates({name: column[rows] for name, column in table.items()}, kit_rule)
        per_class.append(PerClassBoxMetrics(category=classes[label], **_figures(part)))

    kinds = Counter(verdict.kind for verdict in verdicts)
    return Scores(
        **_figures(rates),
        kit_rule=kit_rule,
        images_without_object=len(outcomes) - len(verdicts),
        images_on_ignored_object=len(verdicts) - len(rates["mean_iou"]),
        score_auroc=_score_auroc(outcomes, verdicts),
        intervals={
            name: wilson_interval(_mean(values), len(values))
            for name, values in rates.items()
            if not name.endswith("mean_iou")
        },
        accuracy_by_threshold=_by_threshold(rates["mean_iou"], kit_rule),
        mean_box_accuracy_by_threshold=_by_threshold(rates["mean_box_mean_iou"], kit_rule),
        errors={kind.value: kinds[kind] for kind in Kind if kind not in (Kind.RIGHT, Kind.IGNORED)},
        per_class=tuple(per_class),
        confusion=_confusion(verdicts, classes) if guessed else (),
        verdicts=tuple(verdicts),
    )


def _table(
    verdicts: list[Verdict], mean_box: ArrayLike, kit_rule: bool, guessed: bool
) -> dict[str, np.ndarray]:
    """A value per image, which is NaN where the box matched only an ignored object."""
    samples = [verdict.outcome.sample for verdict in verdicts]
    table = {
        "mean_iou": np.array([verdict.iou for verdict in verdicts], dtype=float),
        "mean_box_mean_iou": mean_box_ious(mean_box, samples, kit_rule),
    }
    if guessed:
        unnamed = (Kind.WRONG_CLASS, Kind.NO_ANSWER)
        table["top1_error"] = 1 - np.array([verdict.top1 for verdict in verdicts], dtype=float)
        table["top5_error"] = 1 - np.array([verdict.top5 for verdict in verdicts], dtype=float)
        table["class_accuracy"] = np.array([verdict.kind not in unnamed for verdict in verdicts], dtype=float)
        table["class_error"] = 1 - table["class_accuracy"]
    return table


def _rates(table: dict[str, np.ndarray], kit_rule: bool) -> dict[str, np.ndarray]:
    """For each figure, the values whose mean it is."""
    rates = {name: column[~np.isnan(column)] for name, column in table.items()}
    for prefix in ("", "mean_box_"):
        for percent in (50, 75):
            rates[f"{prefix}accuracy_{percent}"] = passes(rates[f"{prefix}mean_iou"], percent / 100, kit_rule)
        rates[f"{prefix}localization_error"] = ~rates[f"{prefix}accuracy_50"]
    return rates


def _figures(rates: dict[str, np.ndarray]) -> dict[str, Any]:
    return {"images": len(rates["mean_iou"])} | {name: _mean(values) for name, values in rates.items()}


def _mean(values: np.ndarray) -> float:
    return float(values.sum() / max(len(values), 1))


def _numbers(figures: BoxMetrics) -> dict[str, Any]:
    return {name: value for name, value in vars(figures).items() if isinstance(value, int | float)}


def _by_threshold(ious: np.ndarray, kit_rule: bool) -> dict[float, float]:
    return {threshold: _mean(passes(ious, threshold, kit_rule)) for threshold in THRESHOLDS}


def _score_auroc(outcomes: Sequence[Outcome], verdicts: list[Verdict]) -> float | None:
    scores: dict[bool | None, list[float]] = defaultdict(list)
    for verdict in verdicts:
        if guess := verdict.outcome.first_guess:
            scores[verdict.top1].append(guess.score)
    # Any guess on an image that is known to be empty is wrong.
    scores[False] += [
        each.guesses[0].score for each in outcomes if each.guesses and not len(each.sample.labels)
    ]
    return auroc(scores[True], scores[False])


def _confusion(verdicts: list[Verdict], classes: Sequence[Category]) -> tuple[Confusion, ...]:
    by_key = {category.key: category for category in classes}
    cells: Counter[tuple[int, Category | None]] = Counter()
    for verdict in verdicts:
        guess = verdict.outcome.first_guess
        cells[verdict.label, by_key.get(guess.category.key, guess.category) if guess else None] += 1
    return tuple(Confusion(classes[label], guessed, count) for (label, guessed), count in cells.most_common())
