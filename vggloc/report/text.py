"""An evaluation as plain text, and the rows that the HTML page shares with it."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from vggloc.evaluation import published
from vggloc.evaluation.class_scoring import ClassifierEvaluation
from vggloc.evaluation.evaluation import Evaluation
from vggloc.evaluation.scoring import Scores

Rows = list[list[str]]

_LINE_WIDTH = 80
_PROTOCOL_VIEWS = {
    "gt-class": "a single view (SCR and PCR: the central crop)",
    "dense": "the whole image, and the class is guessed too",
}
# Each metric's attribute, its title, and the attribute of its mean-box baseline.
_ERRORS = (
    ("localization_error", "localization error, true class given", "mean_box_localization_error"),
    ("top1_error", "top-1 localization error, class + box", "mean_box_localization_error"),
    ("top5_error", "top-5 localization error, class + box", "mean_box_localization_error"),
    ("class_error", "classification error, ignoring boxes", None),
)
_ACCURACIES = (
    ("accuracy_50", "localization accuracy, IoU > 0.5", "mean_box_accuracy_50"),
    ("accuracy_75", "localization accuracy, IoU > 0.75", "mean_box_accuracy_75"),
    ("mean_iou", "mean IoU", "mean_box_mean_iou"),
)
_PER_CLASS = (
    ("accuracy_50", "IoU > 0.5"),
    ("mean_box_accuracy_50", "mean box"),
    ("accuracy_75", "IoU > 0.75"),
    ("mean_box_accuracy_75", "mean box"),
    ("mean_iou", "mean IoU"),
    ("mean_box_mean_iou", "mean box"),
    ("top1_error", "top-1 loc. error"),
    ("top5_error", "top-5 loc. error"),
    ("class_error", "class error"),
)


def format_evaluation(evaluation: Evaluation, per_class: bool = False) -> str:
    lines = [f"{evaluation.model} on {evaluation.data} ({evaluation.split})"]
    for protocol, scores in evaluation.scores.items():
        errors, accuracies = headline_tables(evaluation, protocol)
        lines += ["", protocol_title(protocol, scores), "", format_table([*errors, [], *accuracies])]
        lines += _paragraph(protocol_notes(evaluation, protocol))
        if per_class:
            lines += ["", format_table(per_class_rows(scores))]
    if evaluation.classification:
        lines += ["", format_table(classification_rows(evaluation.classification))]
        mistakes = [cell for cell in evaluation.classification.confusion if cell.guessed != cell.true]
        rows = [[f"{c.true.name} -> {c.guessed and c.guessed.name}", str(c.images)] for c in mistakes]
        if rows:
            header = ["true class -> guessed class", "images"]
            lines += ["", format_table([header, *(rows if per_class else rows[:5])])]
    return "\n".join(lines + _paragraph(evaluation_notes(evaluation)))


def classification_rows(scores: ClassifierEvaluation) -> Rows:
    """A header, then each figure with its interval and baseline."""
    titles = {
        "top1_error": "top-1 error",
        "top5_error": "top-5 error",
        "mean_class_recall": "mean class recall",
        "mean_average_precision": "mean average precision",
    }
    return [[f"classification, {scores.images:,} images", "model", "95% interval", "commonest class"]] + [
        [title, _value(scores, name), _interval(scores, name), _value(scores.baseline, name)]
        for name, title in titles.items()
    ]


def protocol_title(protocol: str, scores: Scores) -> str:
    return f"{protocol} protocol, {scores.images:,} images: {_PROTOCOL_VIEWS[protocol]}"


def headline_tables(evaluation: Evaluation, protocol: str) -> tuple[Rows, Rows]:
    """The errors and the accuracies that were measured, each under a header."""
    scores, paper = evaluation.scores[protocol], evaluation.published.get(protocol)
    in_paper = {paper.metric: f"{paper.error:.1%}"} if paper and paper.matches else {}

    def table(heading: str, metrics: Sequence[tuple[str, str, str | None]]) -> Rows:
        rows = [[heading, "model", "95% interval", "mean box", "paper"]] + [
            [
                _title(title, scores),
                _value(scores, name),
                _interval(scores, name),
                _value(scores, baseline) if baseline else "",
                in_paper.get(name, ""),
            ]
            for name, title, baseline in metrics
            if getattr(scores, name) is not None
        ]
        return rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows]

    return table("Errors (lower is better)", _ERRORS), table(
        "Accuracy, with the true class given", _ACCURACIES
    )


def per_class_rows(scores: Scores) -> Rows:
    """A header, then a row for each class that has images."""
    columns = {name: title for name, title in _PER_CLASS if getattr(scores.per_class[0], name) is not None}
    return [["class", "images", *(_title(title, scores) for title in columns.values())]] + [
        [figures.category.name, str(figures.images), *(_value(figures, name) for name in columns)]
        for figures in scores.per_class
    ]


def evaluation_notes(evaluation: Evaluation) -> list[str]:
    notes = []
    if scores := next(iter(evaluation.scores.values()), None):
        rule = ", by the ILSVRC development kit's rule" if scores.kit_rule else ""
        notes += [
            f"A box counts as right if it has {_title('IoU > 0.5', scores)} with a true box{rule}.",
            "The mean box is a baseline that never looks at the image: it answers with the average "
            "training box, and is told the true class.",
        ]
    if evaluation.left_out:
        notes.append(f"Left out: {evaluation.left_out:,} images that the model trained on.")
    return notes


def protocol_notes(evaluation: Evaluation, protocol: str) -> list[str]:
    scores, notes = evaluation.scores[protocol], []
    if paper := evaluation.published.get(protocol):
        name = "top-5 localization error" if paper.metric == "top5_error" else "localization error"
        figure = f"{paper.error:.1%} {name} ({paper.setup}), on {published.DATA}"
        no_row = "The paper has no figure for this model under this protocol. Its closest is"
        notes.append(f"{'The paper reports' if paper.matches else no_row} {figure}.")
    if scores.score_auroc is not None:
        notes.append(f"Score AUROC (how well scores tell right guesses from wrong): {scores.score_auroc:.3f}")
    if evaluation.coco and protocol == "dense":
        precisions = ", ".join(f"{name} {value:.3f}" for name, value in evaluation.coco.items())
        notes.append(f"COCO average precision: {precisions}")
    left_out = {
        "with no object": scores.images_without_object,
        "whose box matches only an ignored object": scores.images_on_ignored_object,
    }
    return notes + [f"Not counted: {count:,} images {why}." for why, count in left_out.items() if count]


def _paragraph(notes: Sequence[str]) -> list[str]:
    return ["", *(textwrap.fill(note, _LINE_WIDTH) for note in notes)] if notes else []


def _interval(scores: Scores | ClassifierEvaluation, name: str) -> str:
    return "{:.1%} to {:.1%}".format(*scores.intervals[name]) if name in scores.intervals else ""


def _title(title: str, scores: Scores) -> str:
    return title.replace(">", ">=") if scores.kit_rule else title


def _value(figures: object, name: str) -> str:
    return format(getattr(figures, name), ".3f" if name.endswith("iou") else ".1%")


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left and the others right. A `rich` table would cut or wrap long names."""
    columns = max(map(len, rows))
    rows = [[*row, *[""] * (columns - len(row))] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
